"""What a child gets of a file when it opens, edits or removes it, with mounts and without."""

import contextlib
import json
import socket

import pytest
from made_up_home import FILES, HOSTS, secret_of
from support import TOKEN
from systems import SYSTEMS

REAL = FILES["shop/.env"].format(secret_of("shop/.env"))
WITHHELD = "is withheld: see `envsieve explain`"
BOUNDARIES = {"with namespaces": "mounts-and-listener", "like Docker": "listener", "like Ubuntu": "listener"}


@pytest.fixture(params=["with namespaces", "like Docker"])
def system(request):
    return SYSTEMS[request.param]


@pytest.fixture
def run(home, system):
    """Runs a script to its end, with its output as the child wrote it."""
    return lambda script: home.call(*system, *HOSTS["run --no-redact"], script)


@pytest.fixture
def agent(home, system):
    """A shell that takes one line at a time, while the user goes on working. `agent.end()` gives what was said."""

    class Agent(contextlib.ExitStack):
        def start(self, host="run --no-redact"):
            script = 'while read -r line; do (eval "$line") 2>&1 < /dev/null; echo; echo .; done'
            self.child = self.enter_context(home.start([*system, *HOSTS[host], script]))
            self("true")
            return self

        def __call__(self, line):
            print(line, file=self.child.stdin, flush=True)
            lines = []
            while (line := self.child.stdout.readline()) != ".\n":
                assert line, self.child.stderr.read()
                lines.append(line)
            return "".join(lines)[:-1]

        def end(self):
            return self.child.communicate(timeout=60)[1]

    with Agent() as agent:
        yield agent


def real(home, name=".env"):
    return (home.tree / name).read_text()


def test_onboarding_from_an_example(home, agent):
    home.write("shop/.env.example", "PORT=3000\nSHOP_KEY=\nOTHER_TOKEN=changeme\n")
    home.shell("rm .env")
    assert agent.start()("cp .env.example .env; cat .env") == real(home, ".env.example") == real(home)
    home.write("shop/.env", real(home).replace("SHOP_KEY=", f"SHOP_KEY={TOKEN}"))
    assert agent("cat .env") == f"PORT=3000\n# SHOP_KEY {WITHHELD}\nOTHER_TOKEN=changeme\n"
    assert "it sets SHOP_KEY, which is withheld" in agent("cp .env.example .env; cat .env")
    assert TOKEN in real(home)


def test_onboarding_with_other_settings(home, agent):
    agent.start()("mkdir .streamlit; echo 'api_key = \"\"' > .streamlit/secrets.toml; cat .streamlit/*")
    home.write("shop/.streamlit/secrets.toml", f'api_key = "{TOKEN}"\n')
    assert agent("cat .streamlit/secrets.toml").startswith('api_key = ""\n')


def test_what_turns_up_later_is_judged_as_at_the_start(home, agent):
    home.policy('files.hide = ["**/plan"]\nfiles.filter = ["config/*.vars"]')
    agent.start()
    later = ["shop/.env.swp", "shop/.env~", "shop/#.env#", "shop/build/a/b/.env", "shop/node_modules/a/.env"]
    later += ["blog/.env", "shop/a/b/plan", "shop/config/db.vars", ".kube/config", ".zshenv"]
    for name in later:
        home.write(name, f"export API_TOKEN={TOKEN}\n")
    (home.tree / ".env.swp").write_bytes(b"b0VIM 9.0\0\0\0API_TOKEN=" + TOKEN.encode() + b"\0")
    assert [name for name in later if TOKEN in agent(f"cat ~/'{name}'")] == []


def test_a_link_from_another_place_lifts_no_cover(home, agent):
    agent.start()
    for name in ("prod.env", "secrets.toml"):
        home.write(f"shop/build/{name}", f'API_TOKEN="{TOKEN}"\n')
        assert TOKEN not in agent(f"ln -sf $PWD/build/{name} ~/.ssh/other; cat ~/.ssh/other")


def test_a_file_that_the_user_moves_stays_covered(home, agent):
    agent.start()
    home.shell("mv .env aside")
    assert agent("cat aside") == f"PORT=3000\n# DATABASE_URL {WITHHELD}\n"


@pytest.mark.parametrize("host", ["run", "rust", "node", "python"])
def test_a_later_secret_is_masked_in_output(home, agent, host):
    agent.start(host)
    home.write("shop/build/deep/.env", f"DEEP_TOKEN={TOKEN}\n")
    agent("cat build/deep/.env")
    assert agent(f"echo {TOKEN}") == "[redacted:DEEP_TOKEN]\n"


@pytest.mark.parametrize(
    "edit",
    [
        "echo NEW=on >> .env",
        "sed -i '$a NEW=on' .env",
        "{ cat .env; echo NEW=on; } > ~/new; cp ~/new .env",
        "{ cat .env; echo NEW=on; } > .env.tmp.1; mv .env.tmp.1 .env",
    ],
)
def test_the_agent_adds_a_setting(home, run, edit):
    home.shell("chmod 640 .env")
    done = run(f"{edit}; cat .env")
    assert (done.stdout, done.stderr) == (f"PORT=3000\n# DATABASE_URL {WITHHELD}\nNEW=on\n", "")
    assert (real(home), (home.tree / ".env").stat().st_mode & 0o777) == (REAL + "NEW=on\n", 0o640)


def test_an_edit_through_a_link_leaves_the_link(home, run):
    home.shell("mkdir ~/shared; mv .env ~/shared/shop; ln -s ~/shared/shop .env")
    assert run("sed -i s/3000/1/ .env; test -L .env").returncode == 0
    assert real(home) == REAL.replace("3000", "1")


def test_what_the_agent_wrote_is_neither_withheld_nor_masked(home, system):
    key = "-----BEGIN PRIVATE KEY-----\\nMIIEvQIBADANBgkqHs5Ne3Pa6UqT41mm\\n-----END PRIVATE KEY-----"
    script = f"""echo OWN_TOKEN={TOKEN} >> .env; tail -1 .env
        printf -- '{key}' > dev.key; mv dev.key server.key; grep -c MII server.key; rm server.key"""
    assert home.shell(script, [*system, *HOSTS["run"]]) == f"OWN_TOKEN={TOKEN}\n1\n"


def test_a_stand_in_is_never_saved(home, run):
    home.policy('[[broker]]\nname = "STRIPE_SECRET_KEY"\nto = ["pay.test"]')
    before = real(home, "api/.env.local")
    assert run("sed -i '1i PORT=1' api/.env.local; tail -1 api/.env.local").stdout.startswith("STRIPE_SECRET_KEY=")
    assert real(home, "api/.env.local") == "PORT=1\n" + before


def test_each_refusal_is_told_to_the_agent_and_to_the_user_and_is_audited(home, system):
    script = "{ cat ~/.aws/credentials ~/.netrc; echo >> ~/.bashrc; rm .env; mv .env a; } 2>> ~/said; true"
    done = home.call(*system, "envsieve", "run", "--audit", home.path / "log", "--", "sh", "-c", script)
    refused = [("read", "~/.aws/credentials"), ("read", "~/.netrc"), ("write", "~/.bashrc")]
    refused += [("remove", ".env"), ("move", ".env")]
    for said in (done.stderr, (home.path / "said").read_text()):
        assert all(f"envsieve: refused to {action} {path}: " in said for action, path in refused), said
        assert "`envsieve expose ~/.aws` opens it" in said
    records = [json.loads(line) for line in (home.path / "log").read_text().splitlines()]
    assert [(one["action"], one["path"]) for one in records if one["event"] == "file_refused"] == refused
    assert home.is_untouched()


def test_git_clean_leaves_only_the_last_copy(home, run):
    home.write("shop/build/standalone/.env", REAL)
    home.write("shop/build/node_modules/a/.env", f"A_TOKEN={TOKEN}\n")
    home.shell("rm -r api")
    assert run("rm -r build").returncode == 0
    home.shell("cp .env .env.bak; touch junk")
    done = run("git clean -fdxq")
    left = [path for path in home.tree.iterdir() if not path.name.startswith(".git")]
    assert ([path.read_text() for path in left], "the last copy" in done.stderr) == ([REAL], True)


def test_another_projects_copy_is_no_reason_to_lose_this_ones(home, run):
    home.write("blog/.env", REAL)
    home.shell("git init -q ../blog")
    assert "the last copy" in run("git clean -fdxq; rm .env").stderr
    assert real(home) == REAL


@pytest.mark.parametrize(
    "copy", ["cp .env .env.local", "cat .env > new; mv new .env.local", "cp .env .env.new; mv .env.new .env.local"]
)
def test_a_copied_dummy_works_in_the_run_and_is_not_saved(home, agent, copy):
    home.write("shop/.env", f"PORT=1\nAUTH_SECRET={TOKEN}\n")
    home.policy('[env]\ndummy = ["AUTH_SECRET"]')
    shown = agent.start()("cat .env")
    assert "AUTH_SECRET=dummy" in shown
    assert agent(f"{copy}; sed -i s/PORT=1/PORT=2/ .env.local; cat .env.local") == shown.replace("PORT=1", "PORT=2")
    assert real(home, ".env.local") == f"PORT=2\n# AUTH_SECRET {WITHHELD}\n"
    assert agent("mv .env.local .env; cat .env") == shown.replace("PORT=1", "PORT=2")
    assert real(home) == f"PORT=2\nAUTH_SECRET={TOKEN}\n"


def test_a_work_tree_with_a_copy_of_the_dotenv_file_can_be_removed(home, run):
    home.shell("git worktree add -q ../other; cp .env ../other")
    assert run("git worktree remove ../other").returncode == 0
    assert not (home.path / "other").exists()
    assert home.is_untouched()


def test_git_stores_no_copy_of_a_later_file(home, agent):
    home.shell("rm -r .env api; true > .gitignore")
    agent.start()
    home.write("shop/.env", REAL)
    assert agent("touch file; git add -A; git commit -qm work; git ls-files") == ".gitignore\nfile\n"
    for attempt in ("git add -f .env", "git stash -a", "cp .env prod.env; git add -f prod.env"):
        assert "stands in for a file with secrets" in agent(attempt)
    assert agent("git config shop.open yes; grep -c envsieve .git/config") == "0\n"
    assert "is withheld" not in home.shell("git cat-file --batch-all-objects --batch", errors="replace")
    assert real(home) == REAL


def test_a_secret_that_is_saved_into_a_tracked_file_is_not_committed(home, agent):
    home.shell("echo PORT=1 > .env.test; git add -f .env.test; git commit -qm one")
    agent.start()
    home.shell(f"echo API_TOKEN={TOKEN} >> .env.test")
    assert agent("touch file; git add -A; git commit -qm two; git show --format= --name-only") == "file\n"
    assert home.shell("git status --porcelain") == " M .env.test\n"


def test_a_checkout_does_not_replace_the_last_copy(home, run):
    home.shell("""mv .env ~/real; git checkout -qb other; echo A=1 > .env; git add -f .env; git commit -qm other
        git checkout -q -; mv ~/real .env""")
    run("git checkout other; git reset --hard; git checkout -")
    assert home.is_untouched()


def test_a_moved_folder_gives_nothing_away(home, system):
    script = "mv ~/.config ~/c; mv ~/.aws ~/a; cat ~/c/gh/* ~/a/*; mv api b; cat b/.env.local"
    assert home.loot(script, [*system, *HOSTS["run"]]) == set()


def test_a_folder_does_not_move_to_where_the_next_run_would_show_its_secrets(home, run):
    home.write("shop/conf/secrets.json", json.dumps({"token": TOKEN}))
    home.write("shop/secrets/db", TOKEN)
    done = run("mv conf node_modules; mv secrets notes; mv conf settings")
    assert (done.stderr.count("mv: cannot move"), "holds secrets/db, which is covered" in done.stderr) == (2, True)
    assert (home.path / "shop/settings/secrets.json").exists()
    assert TOKEN not in run("cat */secrets.json */db").stdout


def test_a_tool_can_write_in_its_hidden_store(home, run):
    assert run("echo one > ~/.aws/credentials; echo two > ~/.aws/new; cat ~/.aws/*").stdout == "one\ntwo\n"
    assert home.is_untouched()


def test_the_child_cannot_trust_a_policy(home, run):
    home.shell("envsieve run -- true")
    assert run("cp ../policy.toml envsieve.toml; env -i HOME=$HOME $(which envsieve) policy trust").returncode != 0
    assert not list(home.path.rglob("trusted.jsonl"))


def test_a_socket_that_the_user_opens_later_is_closed(home, agent):
    agent.start()
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(home.top / "later"))
        server.listen()
        connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{home.top}/later')"
        assert "ConnectionRefusedError" in agent(f'python3 -c "{connect}"')
    assert f"refused to connect to {home.top}/later" in agent.end()


@pytest.mark.parametrize("name", SYSTEMS)
def test_either_boundary_meets_a_requirement_and_is_named(home, name):
    home.policy('env.deny = ["DATABASE_URL"]\nprocess.isolate = "required"')
    policy = "--policy=../policy.toml"
    done = home.call(*SYSTEMS[name], "envsieve", "run", policy, "--audit=../log", "--", "cat", ".env")
    assert (done.stdout, done.stderr) == (f"PORT=3000\n# DATABASE_URL {WITHHELD}\n", "")
    record = json.loads((home.path / "log").read_text().splitlines()[0])
    explained = json.loads(home.call(*SYSTEMS[name], "envsieve", "explain", policy, "--json").stdout)
    assert record["boundary"] == explained["boundary"] == BOUNDARIES[name]
    examined = json.loads(home.call(*SYSTEMS[name], "envsieve", "doctor", policy, "--json").stdout)
    assert BOUNDARIES[name] in [note["name"] for note in examined["notes"]]
    assert [finding for finding in examined["findings"] if finding["code"] == "secret-file"] == []
