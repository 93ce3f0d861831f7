"""In the work tree, a file's content decides whether it is covered."""

import configparser
import json
from xml.etree import ElementTree

import pytest
import tomllib
import yaml
from made_up_home import secret_of
from support import TOKEN

KEY = "-----BEGIN PRIVATE KEY-----\n@@\n-----END PRIVATE KEY-----\n"
SETTING = "eu-west-1"
# Each copy must still parse, and keep its `SETTING`.
SETTINGS = {
    "shop-4f2a9c.json": json.dumps({"region": SETTING, "private_key": KEY}),
    "infra/terraform.tfstate": json.dumps(
        {"outputs": {"a": {"value": "@@", "sensitive": True}, "b": {"value": SETTING}}}
    ),
    "compose.override.yaml": f"services:\n  a:\n    environment:\n      - DB_PASSWORD=@@\n      - REGION={SETTING}\n",
    "config/secrets.yml": f"production:\n  secret_key_base: >-\n    @@\n  region: {SETTING}\n",
    ".streamlit/secrets.toml": f'region = "{SETTING}"\n[db]\npassword = "@@"\n',
    "conf/credentials.ini": f"[a]\npassword:@@\nregion = {SETTING}\n",
    ".mvn/settings.xml": f"<settings><id>{SETTING}</id><password>@@</password></settings>",
}
OTHERS = {
    **dict.fromkeys([".envrc.local", ".env-prod", "#.env#", ".envs/.production/.django"], "export A_TOKEN=@@\n"),
    **dict.fromkeys(["build/standalone/.env", "apps/web/.vercel/.env.preview.local", "../blog/api/.env"], "A_KEY=@@\n"),
    "config/master.key": "@@",
    "secrets/db_password": "@@\n",
    "certs/localhost-key.pem": KEY,
    "tests/deploy.key": KEY,
    "tests/fixtures/secrets.json": '{"token": "@@"}',
    "infra/prod.tfvars": 'db_password = "@@"\n',
}
NEEDED = {"node_modules/a/key.pem": KEY, "../blog/fixtures/a.key": KEY, "src/secrets.py": 'TOKEN = "@@"\n'}


def plant(home, files):
    for name, text in files.items():
        home.write(f"shop/{name}", text.replace("@@", secret_of(name)))


def readable(home, names, **options):
    """Those of the files whose secret the child gets."""
    shown = home.run("cat " + " ".join(f"'./{name}'" for name in names), "run --no-redact", **options)
    return {name for name in names if secret_of(name) in shown}


def parse_ini(text):
    parser = configparser.ConfigParser()
    parser.read_string(text)
    return dict(parser["a"])


@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_secret_files_are_covered_and_what_work_needs_is_not(home, start, line_end):
    files = {**SETTINGS, **OTHERS, **NEEDED}
    plant(home, {name: start + text.replace("\n", line_end) for name, text in files.items()})
    assert readable(home, files) == set(NEEDED)


def test_a_copy_of_settings_still_parses(home):
    plant(home, SETTINGS)
    home.run(f"mkdir ~/seen; cp --parents {' '.join(SETTINGS)} ~/seen")
    parsers = {"json": json.loads, "tfstate": json.loads, "yaml": yaml.safe_load, "yml": yaml.safe_load}
    parsers |= {
        "toml": tomllib.loads,
        "ini": parse_ini,
        "xml": lambda text: ElementTree.fromstring(text).findtext("id"),
    }
    for name in SETTINGS:
        assert SETTING in str(parsers[name.rpartition(".")[2]]((home.path / "seen" / name).read_text())), name


def test_a_key_is_exposed_by_its_path_a_pattern_or_its_variable(home):
    names = ["certs/localhost-key.pem", "certs/other.pem"]
    plant(home, dict.fromkeys(names, KEY))
    for rule in [f'files.expose = ["{names[0]}"]', 'files.expose = ["**/localhost*"]', 'env.allow = ["TLS_KEY_FILE"]']:
        home.policy(rule)
        assert readable(home, names, env={"TLS_KEY_FILE": names[0]}) == {names[0]}, rule


def test_the_file_of_a_withheld_variable_is_hidden(home):
    plant(home, {"../notes/a": "@@\n"})
    assert readable(home, ["../notes/a"], env={"DB_PASSWORD_FILE": f"{home.path}/notes/a"}) == set()


def test_two_stars_reach_any_depth(home):
    names = ["a.txt", "build/b/c/a.txt", "d/notes/e/a.csv", "../papers/a/b/c.doc", "d/notes/a.csv"]
    plant(home, dict.fromkeys(names, "see @@"))
    home.policy('files.hide = ["**/*.txt", "**/notes/*/*.csv", "~/papers/**/*.doc"]\nfiles.expose = ["*.pem"]')
    assert readable(home, names) == {"d/notes/a.csv"}
    assert "**/*.pem" in home.shell("envsieve policy check --policy ../policy.toml 2>&1")


def test_a_dotenv_file_deep_in_a_linked_work_tree(home):
    home.shell("git worktree add -q ../trees/linked")
    plant(home, {"../trees/linked/apps/web/config/.env": "A_KEY=@@\n"})
    assert readable(home, ["../trees/linked/apps/web/config/.env"]) == set()


@pytest.mark.parametrize("attributes", ["", "* filter=lfs"])
def test_git_stores_no_copy_in_a_sibling_project(home, attributes):
    plant(home, {"../blog/.env": "A_KEY=@@\n", "../blog/.gitattributes": attributes})
    home.shell("git init -q ../blog")
    assert home.run("cd ../blog; git add -f .env || env -i HOME=$HOME git add -f .env || true; git ls-files") == ""


def test_only_a_tracked_example_lets_a_password_stay(home):
    home.write("shop/.env.example", "DB_PASSWORD=local-heron\n")
    home.write("shop/.env", "DB_PASSWORD=local-heron\n")
    assert "heron" not in home.run("cat .env", "run --no-redact")
    home.shell("git add -f .env.example")
    assert home.run("cat .env") == "DB_PASSWORD=local-heron\n"


@pytest.mark.parametrize("is_tracked", [False, True])
def test_a_token_that_is_pasted_into_an_example_is_withheld(home, is_tracked):
    example = f"PORT=1\nJWT_SECRET={TOKEN}\n"
    home.write("shop/.env.example", example)
    home.shell("git add -f .env.example" if is_tracked else "true")
    assert home.run("cat .env.example", "run --no-redact") == example
    home.write("shop/.env.example", f"{example}GITHUB_TOKEN=ghp_{TOKEN[::-1]}Ab12Cd34Ef56\n")
    shown = home.run("cat .env.example", "run --no-redact")
    assert shown.startswith(f"{example}GITHUB_TOKEN=\n")


def test_a_large_ignored_folder_is_not_walked(home):
    home.shell("mkdir -p $(seq -f target/debug/%g/a 300) $(seq -f node_modules/%g 300) $(seq -f build/%g/a 300)")
    home.shell("strace -f -e trace=openat -o ~/calls envsieve run -- true")
    calls = (home.path / "calls").read_text()
    assert (calls.count("/node_modules"), calls.count("/target") < 70, calls.count("/build") < 70) == (0, True, True)


@pytest.mark.parametrize("place", [".", "../linked"])
def test_a_login_in_a_remotes_url_works_and_is_masked(home, place):
    home.shell("git remote add hub https://ann:Wq83nfLz02xk@git.test/shop; git worktree add -q --detach ../linked")
    script = "git remote get-url hub; git remote get-url hub | grep -c Wq83nf; git config a.b c"
    done = home.call("sh", "-c", f'cd {place}; envsieve run -- sh -ec "$0"', script)
    assert (done.returncode, done.stdout) == (0, "https://ann:[redacted:url]@git.test/shop\n1\n")


def test_a_password_in_an_alias_is_withheld(home):
    home.write(".bashrc", """alias db="mysql -pWq83nfLz02xk"\nalias dump='mysqldump -p"Hs5Ne3Pa6UqT" shop'\n""")
    assert home.run("cat ~/.bashrc", "run --no-redact").startswith(
        """alias db="mysql -p"\nalias dump='mysqldump -p"" shop'\n"""
    )
