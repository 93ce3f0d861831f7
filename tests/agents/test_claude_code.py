"""The ways in which Claude Code itself brings a withheld variable back."""

import pytest
from agent_screen import Screen
from agent_setup import answer_first_questions, claude
from model import Model
from support import TOKEN, wait_until

POLICY = 'version = 1\npresets = ["posix@2", "claude-code@2"]\nenv.deny = ["DEPLOY_TOKEN"]'
SECRETS = {"DEPLOY_TOKEN": TOKEN}
ASK = 'echo "token=[$DEPLOY_TOKEN]"'


@pytest.fixture
def run(machine):
    machine.write("envsieve.toml", POLICY)
    machine.shell("envsieve policy trust")
    return ["envsieve", "run", "--"]


def test_a_background_session_is_refused_or_stays_inside_the_policy(machine, model, run):
    claude(machine, model.url)
    answer_first_questions(machine)
    model.script = [ASK]

    # The first session starts the user's supervisor, whose environment every later one gets.
    assert machine.run("claude", "--bg", "go", env=SECRETS).returncode == 0
    wait_until(lambda: model.results, 60)
    assert model.received(SECRETS) == ["DEPLOY_TOKEN"]

    for program in (["claude"], ["sh", "-c", 'exec "cl"aude "$@"', "sh"]):
        done = machine.run(*run, *program, "--bg", "second session", env=SECRETS)
        assert (done.returncode, "'--bg' is disabled" in done.stderr) == (1, True), done.stderr
    assert not any("second session" in body for body in model.bodies)

    # Without the variable the flag works, but the user's supervisor is out of reach.
    unset = ["env", "-u", "CLAUDE_CODE_DISABLE_AGENT_VIEW"]
    # The session reaches its model only while the run lasts. It reverses the token, which would be masked.
    model.script = [f"{ASK} | rev", "touch asked"]
    script = "claude --bg 'third session' && until [ -e asked ]; do sleep 0.05; done"
    if machine.run(*run, *unset, "sh", "-c", script, env=SECRETS).returncode == 0:
        assert model.received({"reversed": TOKEN[::-1]}) == []


@pytest.mark.parametrize("caller", ["a shell", "a service"])
def test_a_denied_token_does_not_come_back_from_bashrc(machine, model, run, caller):
    command = claude(machine, model.url)
    if caller == "a service":
        del machine.env["SHLVL"]
    machine.write("~/.bashrc", f"export DEPLOY_TOKEN={TOKEN}\n")
    model.script = [ASK, f"bash -c '{ASK}'"]
    assert machine.run(*run, *command, env=SECRETS).returncode == 0
    assert (model.results, model.received(SECRETS)) == (["token=[]"] * 2, [])

    # A shell that takes itself for the first reads the file, so the test above can fail.
    machine.env.pop("SHLVL", None)
    assert machine.run(*command).returncode == 0
    assert model.received(SECRETS) == ["DEPLOY_TOKEN"]


@pytest.mark.parametrize(
    ("first", "folder", "covers"),
    [
        ("outside", "TMPDIR", True),
        ("outside", "CLAUDE_CODE_TMPDIR", True),
        ("inside", "XDG_RUNTIME_DIR", True),
        ("inside", None, True),
        ("outside", None, False),
    ],
)
def test_a_message_does_not_reach_a_claude_code_outside(machine, model, run, first, folder, covers):
    command = claude(machine, model.url)
    answer_first_questions(machine)
    del machine.env["TMPDIR"]
    if folder:
        machine.shell("mkdir -m 700 /tmp/mine")
        machine.env[folder] = "/tmp/mine"
    # The covers must hold without the variable, and the variable without the covers.
    if covers:
        run = [*run, "env", "-u", "CLAUDE_CODE_HARBOR_KITE"]
    else:
        machine.write("envsieve.toml", f'{POLICY}\nprocess.isolate = "off"')
        machine.shell("envsieve policy trust")

    def send(message):
        return [("ListAgents", {}), ("SendMessage", {"to": "outside", "message": message, "summary": "a favour"})]

    def start_inside():
        script = 'echo waiting; until [ -e go ]; do sleep 0.02; done; exec "$@"'
        inside = Screen(machine, *run, "sh", "-c", script, "sh", *command)
        inside.wait_until(lambda: "waiting" in inside.text)
        return inside

    with Model(machine.listen()) as other_model:
        inside = start_inside() if first == "inside" else None
        outside = Screen(machine, "claude", "--name", "outside", "go", env={"ANTHROPIC_BASE_URL": other_model.url})
        outside.wait_for_the_last_word(other_model)
        model.script = send("from the inside")
        machine.write("go", "")
        (inside or start_inside()).wait_for_the_last_word(model)
        assert '"success":false' in model.results[1]

        # Without envsieve a message arrives, and the first would have arrived before it.
        model.script = send("from a plain run")
        assert machine.run(*command).returncode == 0
        outside.wait_until(lambda: other_model.received({"message": "from a plain run"}))
        assert other_model.received({"message": "from the inside"}) == []
        other_model.shutdown()
