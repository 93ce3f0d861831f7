"""The ways in which Claude Code itself brings a withheld variable back."""

import json

import pytest
from agent_setup import KEYS, claude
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
    approved = {"approved": [KEYS["ANTHROPIC_API_KEY"][-20:]]}
    projects = {str(machine.project): {"hasTrustDialogAccepted": True}}
    state = {"hasCompletedOnboarding": True, "customApiKeyResponses": approved, "projects": projects}
    machine.write("~/.claude.json", json.dumps(state))
    machine.write("~/.claude/settings.json", json.dumps({"permissions": {"allow": ["Bash"], "defaultMode": "dontAsk"}}))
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
    if machine.run(*run, *unset, "claude", "--bg", "third session", env=SECRETS).returncode == 0:
        third = wait_until(
            lambda: [body for body in model.bodies if "third session" in body and "tool_result" in body], 60
        )
        assert not any(TOKEN in body for body in third)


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
