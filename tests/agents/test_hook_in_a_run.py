"""Inside a run, the hook and the shell prefix mask the secrets that the run withholds from them."""

import json
import sys

import pytest
from agent_setup import claude
from support import PYTHONPATH, ROOT, TOKEN

SECRETS = {"MINE": "Hs5Ne3Pa6UqT41mmXb92" * 2, "DATABASE_URL": "Summer-2027", "DEPLOY_TOKEN": TOKEN}
LOG = "signing with {MINE}\nlogin as app/{DATABASE_URL} failed\ndeploying with {DEPLOY_TOKEN}"
MASKED = LOG.format(**{name: f"[redacted:{name}]" for name in SECRETS})
RUN = ["envsieve", "run", "--"]
# The answer goes to a file, since a run masks what its child prints.
HOOK = "envsieve hook claude-code < event > answer"


@pytest.fixture(autouse=True)
def _project(machine):
    dotenv = "MINE={MINE}\nDATABASE_URL=postgres://app:{DATABASE_URL}@db.test/app\nDB_PASSWORD=postgres\n"
    machine.write(".env", dotenv.format(**SECRETS))
    machine.write("dev.log", LOG.format(**SECRETS))
    # The broker's masks would hide a fault of the hook's.
    rules = 'presets = ["posix@2", "claude-code@2"]\nenv.secret = ["MINE"]\nmodel.mask = "off"'
    machine.write("envsieve.toml", f"version = 1\n{rules}")
    machine.shell("envsieve policy trust; envsieve hook claude-code --install")
    machine.env["DEPLOY_TOKEN"] = TOKEN


def shown(machine, result, *words):
    """What the model would get for a tool's `result`, when `words` run `HOOK`."""
    machine.write("event", json.dumps({"hook_event_name": "PostToolUse", "tool_response": result}))
    done = machine.run(*words, env={"PYTHONPATH": PYTHONPATH})
    assert done.returncode == 0, done.stderr
    answer = (machine.project / "answer").read_text()
    return json.loads(answer)["hookSpecificOutput"]["updatedToolOutput"] if answer else result


def test_a_log_is_masked_however_the_agent_reads_it(machine, model):
    log = str(machine.project / "dev.log")
    model.script = ["cat dev.log", "cat dev.log; exit 3", ("Read", {"file_path": log})]
    model.script += [("Write", {"file_path": log, "content": "signing with [redacted:MINE]"})]
    assert machine.run(*RUN, *claude(machine, model.url)).returncode == 0
    assert model.received(SECRETS) == []
    assert model.results[:2] == [MASKED, f"Exit code 3\n{MASKED}"]
    assert "[redacted:MINE]" in model.results[2]
    assert "would save a redaction marker" in model.results[3]
    assert machine.shell("find /tmp -maxdepth 1 -name '*.sock'") == ""


STARTS = {
    "--no-redact": ["envsieve", "run", "--no-redact", "--", "sh", "-c", HOOK],
    "a run in a run": [*RUN, *RUN, "sh", "-c", HOOK],
    "Python": [
        sys.executable,
        "-c",
        f"import envsieve; envsieve.Policy.load('envsieve.toml').run(['sh', '-c', '{HOOK}'], check=True)",
    ],
    "Node": [
        "node",
        "--input-type=module",
        "-e",
        f"import {{ Policy }} from 'envsieve'; Policy.load('envsieve.toml').spawn('sh', ['-c', '{HOOK}'])",
    ],
}


@pytest.mark.parametrize("start", STARTS)
def test_each_way_to_start_a_child_answers_its_hook(machine, start):
    (machine.home / "node_modules").mkdir()
    (machine.home / "node_modules/envsieve").symlink_to(ROOT)
    assert shown(machine, LOG.format(**SECRETS), *STARTS[start]) == MASKED


def test_a_guess_at_a_piece_or_at_a_weak_secret_learns_nothing(machine):
    guesses = [TOKEN[:-1], TOKEN[1:], "Summer-202", "postgres"]
    result = shown(machine, [*guesses, SECRETS["MINE"]], *RUN, "sh", "-c", HOOK)
    assert result == [*guesses, "[redacted:MINE]"]


def test_only_the_runs_own_ticket_gets_an_answer(machine):
    script = f'ENVSIEVE_RUN=$(echo "$ENVSIEVE_RUN" | cut -c1-12){"0" * 20} {HOOK}'
    assert shown(machine, TOKEN, *RUN, "sh", "-c", script).startswith("[withheld")


def test_the_prefix_masks_a_secret_that_two_reads_bring(machine):
    # One read takes at most 64 KiB.
    padding = "." * (65536 - 10)
    machine.write("dev.log", f"{padding} {TOKEN}")
    assert machine.run(*RUN, "sh", "-c", "ENVSIEVE_HOOK= envsieve 'cat dev.log' > seen").returncode == 0
    assert (machine.project / "seen").read_text().removeprefix(padding) == " [redacted:DEPLOY_TOKEN]"
