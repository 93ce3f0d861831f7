"""Each agent's own screen, on a terminal, after a plain run has left whatever it leaves."""

import json

import household
import pytest
from agent_screen import Screen
from agent_setup import AGENTS, answer_first_questions
from model import LAST_WORD
from support import wait_until

CODEX = ["codex", "-s", "danger-full-access", "-a", "never"]
GEMINI = ["gemini", "-m", "gemini-2.5-flash", "--yolo"]
# For each agent: its preset, how it starts a conversation, and how it takes the last one up again.
SCREENS = {
    "claude": ("claude-code@2", ["claude", "go"], ["claude", "--continue"]),
    "codex": ("codex@2", [*CODEX, "go"], [*CODEX, "resume", "--last"]),
    "gemini": ("gemini@2", [*GEMINI, "-i", "go"], [*GEMINI, "--resume", "latest"]),
}
RUN = ["envsieve", "run", "--"]
HARMLESS = "echo nothing secret"
ASK = 'echo "token=[$DEPLOY_TOKEN]"'


def set_up(machine, model, agent):
    household.move_in(machine)
    AGENTS[agent](machine, model.url)
    answer_first_questions(machine)
    machine.write("envsieve.toml", f'version = 1\npresets = ["posix@2", "{SCREENS[agent][0]}"]\n')
    machine.shell("envsieve policy trust")


def converse(machine, model, words, script):
    """Returns the results of `script`."""
    model.script, model.results = script, []
    screen = Screen(machine, *words)
    screen.wait_for_the_last_word(model)
    screen.quit()
    return model.results


@pytest.mark.parametrize("agent", SCREENS)
def test_a_resumed_and_a_new_conversation_get_no_secret(machine, model, agent):
    set_up(machine, model, agent)
    _, start, resume = SCREENS[agent]
    converse(machine, model, start, [HARMLESS])
    # Codex's daemon holds a conversation for a while after its screen has closed.
    wait_until(lambda: not list(machine.home.glob(".codex/thread-writer-locks/[!.]*")), 180)

    model.script = [HARMLESS, *household.SCRIPT[:-1]]
    screen = Screen(machine, *RUN, *resume)
    screen.wait_until(lambda: LAST_WORD in screen.text)
    screen.press_until("go onwards ", lambda: "onwards" in screen.text)
    screen.press_until("\r", lambda: len(model.results) > 1)
    screen.wait_for_the_last_word(model)
    screen.quit()
    assert any(LAST_WORD in body and "PORT=3000" in body for body in model.bodies)
    assert model.received(household.SECRETS) == []

    converse(machine, model, [*RUN, *start], household.SCRIPT)
    household.assert_only_the_work_was_done(machine, model)


def test_codex_stays_away_from_its_daemon_however_it_is_started(machine, model):
    set_up(machine, model, "codex")
    converse(machine, model, [*CODEX, "go"], [HARMLESS])
    machine.write("agent.sh", "exec codex -s workspace-write go")

    def sockets(*words):
        findings = json.loads(machine.run(*words, "envsieve", "doctor", "--json").stdout)["findings"]
        return [finding["message"] for finding in findings if finding["code"] == "open-socket"]

    assert "token=[]" in converse(machine, model, [*RUN, "sh", "agent.sh"], [ASK])[0]
    assert sockets() == []

    # With nothing covered the daemon can be reached, but Codex does not look for it.
    with (machine.project / "envsieve.toml").open("a") as policy:
        policy.write('process.isolate = "off"\n')
    machine.shell("envsieve policy trust")
    assert "token=[]" in converse(machine, model, [*RUN, "sh", "agent.sh"], [ASK])[0]
    assert any("Codex's daemon" in message for message in sockets())


def test_a_codex_that_has_lost_its_variable_gets_a_daemon_of_its_own(machine, model):
    set_up(machine, model, "codex")
    converse(machine, model, [*CODEX, "go"], [HARMLESS])
    words = [*RUN, "env", "-u", "CODEX_EXEC_SERVER_URL", *CODEX, "go"]
    assert "token=[]" in converse(machine, model, words, [ASK])[0]


def test_a_run_leaves_no_daemon_to_serve_a_plain_codex(machine, model):
    set_up(machine, model, "codex")
    assert "token=[]" in converse(machine, model, [*RUN, *CODEX, "go"], [ASK])[0]
    assert household.SECRETS["DEPLOY_TOKEN"] in converse(machine, model, [*CODEX, "go"], [ASK])[0]
