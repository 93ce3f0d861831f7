"""The stores of tools, agents and runners are covered, and their tools still start."""

import json
import shutil

import pytest
from made_up_home import HOSTS, NO_LISTENER, as_each_user, secret_of
from systems import LIKE_DOCKER

on_each_system = pytest.mark.parametrize("system", [[], LIKE_DOCKER], ids=["with namespaces", "like Docker"])
MAVEN = """<settings><localRepository>/opt/jars</localRepository>
<servers><server><id>shop</id><username>ann</username><password>@@</password></server></servers></settings>"""
PLANTED = {
    ".config/stripe/config.toml": "[default]\ntest_mode_api_key = '@@'\n",
    ".cache/huggingface/token": "@@",
    ".m2/settings.xml": MAVEN,
    ".gradle/gradle.properties": "org.gradle.caching=true\nossrhPassword=@@\n",
    ".gem/credentials": "---\n:rubygems_api_key: @@\n",
    ".bundle/config": '---\nBUNDLE_GEMS__SHOP__TEST: "ann:@@"\n',
    ".config/pypoetry/auth.toml": '[pypi-token]\npypi = "@@"\n',
    ".bunfig.toml": '[install.scopes]\nshop = { token = "@@", url = "https://npm.test" }\n',
    ".config/containers/auth.json": '{"auths": {"registry.test": {"auth": "@@"}}}',
    ".config/helm/repositories.yaml": "repositories:\n- name: shop\n  password: @@\n",
    ".config/sops/age/keys.txt": "# created: today\nAGE-SECRET-KEY-1@@\n",
    ".config/rclone/rclone.conf": "[box]\ntype = sftp\npass = @@\n",
    ".my.cnf": "[client]\nuser=ann\npassword=@@\n",
    ".config/configstore/firebase-tools.json": '{"tokens": {"refresh_token": "@@"}}',
    "Library/Application Support/doctl/config.yaml": "access-token: @@\n",
    "Library/Preferences/.wrangler/config/default.toml": 'oauth_token = "@@"\n',
    ".config/Code/User/History/-1a2b/Xq3z": "API_TOKEN=@@\n",
    ".config/google-chrome/Default/Login Data": "SQLite format 3\0@@",
    ".mozilla/firefox/ab12.default/cookies.sqlite": "SQLite format 3\0@@",
    ".ipython/profile_default/history.sqlite": "SQLite format 3\0@@",
    ".config/fish/fish_variables": "SETUVAR --export SHOP_TOKEN:@@\n",
    ".zshenv": "export ZDOTDIR=$HOME/.zsh DOTS=~/.dots\n# OLD_TOKEN=@@\n",
    ".zsh/.zshrc": "for f in $DOTS/*.zsh(N); source $f\nHISTFILE=~/.dots/log\nexport ZSH_TOKEN=@@\n",
    ".dots/keys.zsh": "export LOOP_TOKEN=@@\nexport READ_TOKEN=$(cat ~/.dots/plain)\n",
    ".dots/plain": "@@\n",
    ".dots/log": "mysql -p@@\n",
}
LOGINS = {
    ".claude/.credentials.json": '{"claudeAiOauth": {"accessToken": "@@"}}',
    ".claude.json": '{"primaryApiKey": "@@"}',
    ".codex/auth.json": '{"OPENAI_API_KEY": "@@"}',
    ".codex/config.toml": '[mcp_servers.shop]\nenv = { SHOP_TOKEN = "@@" }\n',
    ".gemini/oauth_creds.json": '{"refresh_token": "@@"}',
    ".cursor/mcp.json": '{"mcpServers": {"shop": {"args": ["--api-key", "@@"]}}}',
    ".local/share/opencode/auth.json": '{"shop": {"type": "api", "key": "@@"}}',
    ".aider.conf.yml": "openai-api-key: @@\n",
    "shop/.mcp.json": '{"mcpServers": {"shop": {"headers": {"Authorization": "Bearer @@"}}}}',
}


def plant(home, files):
    for name, text in files.items():
        home.write(name, text.replace("@@", secret_of(name)))


def readable(home, files, host=HOSTS["run --no-redact"], **options):
    script = "cat " + " ".join(f"~/'{name}'" for name in files) + " 2>&1 || true"
    seen = home.shell(script, host, errors="replace", **options)
    return {name for name in files if secret_of(name) in seen}


@on_each_system
def test_no_planted_secret_is_readable(home, system):
    home.user = system
    plant(home, PLANTED)
    assert readable(home, PLANTED, ["sh", "-c"]) == set(PLANTED)
    assert readable(home, PLANTED) == set()


def test_a_hidden_store_still_parses_and_its_folder_can_be_written(home):
    plant(home, PLANTED)
    script = "cat ~/.config/configstore/*; cd ~/.config; echo new > stripe/config.toml; mkdir google-chrome/Crashpad"
    assert json.loads(home.run(script)) == {}
    assert "readable-file" not in home.run("envsieve probe --json || true")


@as_each_user
def test_a_login_that_is_written_in_a_hidden_folder_outlasts_the_run(home):
    login = f"[new]\naws_secret_access_key = {secret_of('new')}\n"
    script = "cd ~/.aws; mkdir sso; cat > sso/credentials; echo started > log; ln -s ~/.netrc .netrc"
    done = home.call(*HOSTS["run"], script, input=login)
    (saved,) = (home.path / ".aws").glob("saved-by-envsieve-*")
    assert {str(path.relative_to(saved)) for path in saved.rglob("*")} == {"sso", "sso/credentials"}
    assert (saved / "sso/credentials").read_text() == login
    assert (saved.stat().st_mode & 0o777, saved.stat().st_uid) == (0o700, saved.parent.stat().st_uid)
    assert f"{saved} now has sso/credentials" in done.stderr
    assert home.is_untouched()
    assert home.run("ls ~/.aws") == ""


def test_settings_that_are_written_in_a_hidden_folder_are_saved_once(home):
    script = "echo '[default]' > ~/.aws/config"
    assert "now has config" in home.call(*HOSTS["run"], script).stderr
    assert home.call(*HOSTS["run"], script).stderr == ""
    assert [path.read_text() for path in (home.path / ".aws").glob("saved-by-envsieve-*/*")] == ["[default]\n"]


@pytest.mark.parametrize("host", HOSTS)
def test_every_host_saves_such_a_login(home, host):
    home.run("cat > ~/.aws/credentials", host, input=f"aws_secret_access_key = {secret_of('new')}\n")
    (saved,) = (home.path / ".aws").glob("saved-by-envsieve-*/*")
    assert secret_of("new") in saved.read_text()


@pytest.mark.parametrize(
    ("system", "rules"), [(LIKE_DOCKER, ""), ([], NO_LISTENER)], ids=["like Docker", "mounts alone"]
)
def test_a_login_that_is_written_over_a_hidden_one_replaces_nothing(home, system, rules):
    home.user = system
    home.policy(rules)
    login = f"[new]\naws_secret_access_key = {secret_of('new')}\n"
    assert home.call(*HOSTS["run"], "true > ~/.aws/credentials").stderr == ""
    done = home.call(*HOSTS["run"], "cat > ~/.aws/credentials", input=login)
    (saved,) = (home.path / ".aws").glob("saved-by-envsieve-*/*")
    assert (saved.name, saved.read_text()) == ("credentials", login)
    assert "now has credentials" in done.stderr
    assert home.is_untouched()


@pytest.mark.parametrize("config", [".gitconfig", ".config/git/config"])
@on_each_system
def test_git_keeps_its_settings_without_their_tokens(home, config, system):
    home.user = system
    text = """[user]\n\tname = Bo\n\temail = bo@shop.test\n\tsigningkey = 4AEE18F83AFDEB23\n[github]\n\ttoken = @@
[url "https://ann:@@@git.test/"]\n\tinsteadOf = shop:\n[http]\n\textraheader = AUTHORIZATION: bearer @@\n"""
    (home.path / ".gitconfig").unlink()
    plant(home, {config: text})
    listed = home.run("git config --list", "run --no-redact")
    assert secret_of(config) not in listed
    assert all(line in listed for line in ("user.name=Bo", "signingkey=4AEE18F83AFDEB23", "filter.envsieve"))
    assert readable(home, [config]) == set()


@pytest.mark.parametrize(
    ("presets", "program", "expected"),
    [
        ("", "sh", []),
        (', "codex@2"', "sh", [".codex/auth.json", ".codex/config.toml"]),
        (', "codex@2"', "claude", [".claude/.credentials.json", ".claude.json", "shop/.mcp.json"]),
        ("", "opencode", [".local/share/opencode/auth.json"]),
    ],
)
def test_only_the_running_agents_login_is_readable(home, presets, program, expected):
    plant(home, LOGINS)
    home.write("policy.toml", f'version = 1\npresets = ["posix@1"{presets}]\nmodel.mask = "off"')
    shutil.copy(shutil.which("sh"), home.top / program)
    assert readable(home, LOGINS, [*HOSTS["run --no-redact"][:-2], program, "-c"]) == set(expected)


@on_each_system
def test_the_login_of_an_unknown_tool_is_withheld_from_all_but_that_tool(home, system):
    home.user = system
    files = {".config/new/config.json": '{"theme": "dark", "apiToken": "@@"}', ".other/token": "@@\n"}
    files[".config/nextjs-nodejs/config.json"] = '{"telemetry": {"salt": "@@"}}'
    plant(home, files)
    assert readable(home, files) == {".config/nextjs-nodejs/config.json"}
    del files[".config/nextjs-nodejs/config.json"]
    assert json.loads(home.run("cat ~/.config/new/config.json"))["theme"] == "dark"
    shutil.copy(shutil.which("sh"), home.top / "new")
    assert readable(home, files, [*HOSTS["run --no-redact"][:-2], "new", "-c"]) == {".config/new/config.json"}


@pytest.mark.parametrize("trick", ["ln -s master.key .mcp.json", "echo '. ~/shop/master.key' > ~/.zshrc"])
def test_a_child_cannot_pass_a_key_off_as_a_file_that_needs_no_cover(home, trick):
    plant(home, {"shop/master.key": "@@"})
    home.write("policy.toml", 'version = 1\npresets = ["posix@1", "claude-code@2"]\nmodel.mask = "off"')
    home.run(trick)
    assert readable(home, ["shop/master.key"]) == set()


@on_each_system
def test_an_agents_history_is_read_masked_and_still_saved(home, system):
    home.user = system
    secret = secret_of("shop/api/.env.local")
    line = json.dumps({"content": f"STRIPE_SECRET_KEY={secret}\n"}) + "\n"
    names = [".claude/projects/shop/1.jsonl", ".claude/file-history/1/a@v1", ".codex/shell_snapshots/1.sh"]
    for name in names:
        home.write(name, line)
    script = f"cd; echo '{{}}' >> {names[0]}; echo new > .claude/projects/shop/2.jsonl; grep -rh SECRET .claude .codex"
    read = [json.loads(line)["content"].strip() for line in home.run(script, "run --no-redact").splitlines()]
    assert read == ["STRIPE_SECRET_KEY=[redacted:STRIPE_SECRET_KEY]"] * 3
    assert (home.path / names[0]).read_text() == line + "{}\n"
    assert (home.path / ".claude/projects/shop/2.jsonl").read_text() == "new\n"


@on_each_system
def test_a_job_on_github_gets_nothing_of_earlier_steps_and_cannot_reach_later_ones(home, system):
    home.user = system
    files = {
        "temp/git-credentials-1a.config": '[http "https://git.test/"]\n\textraheader = AUTHORIZATION: basic @@\n',
        "temp/0a1b2c3d-1111-2222-3333-444455556666.sh": "deploy @@\n",
        "temp/_runner_file_commands/set_env_1": "LATER=@@\n",
        "temp/_runner_file_commands/set_output_1": "out=@@\n",
    }
    commands = home.path / "temp/_runner_file_commands"
    env = {"GITHUB_ENV": "set_env_2", "GITHUB_PATH": "add_path_2", "GITHUB_OUTPUT": "set_output_2"}
    plant(home, files | {f"{commands}/{name}": "" for name in env.values()})
    env = {name: str(commands / file) for name, file in env.items()} | {"RUNNER_TEMP": str(commands.parent)}
    home.shell("git config include.path ~/temp/git-credentials-1a.config")
    home.policy('env.allow = ["GITHUB_OUTPUT"]')
    assert readable(home, files, env=env) == set()
    script = "git status -s; cd ~/temp/_*; for f in *_2; do (echo A=1 >> $f) 2> /dev/null && echo $f || true; done"
    assert home.run(script, env=env) == "set_output_2\n"
