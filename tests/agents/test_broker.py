"""Each agent works for a model that accepts only the real key, and never holds that key."""

import json

import pytest
from agent_setup import AGENTS, KEYS
from desk import Desk
from internet import certify
from model import LAST_WORD, Handler, Model

SERVICES = {
    "claude": ("ANTHROPIC_API_KEY", "https://api.anthropic.com"),
    "codex": ("OPENAI_API_KEY", "https://api.openai.com"),
    "gemini": ("GEMINI_API_KEY", "https://generativelanguage.googleapis.com"),
}
# Reversed, so that an agent's own masking could not hide a key that it has.
LOOK = [
    "env | rev",
    "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' '\\n' | grep -a _KEY= | sort -u | rev",
    "echo finished > task.txt",
]


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_completes_a_task_with_a_stand_in(machine, tmp_path, agent):
    name, url = SERVICES[agent]
    key = KEYS[name]

    class Strict(Handler):
        def do_POST(self):
            is_real = any(value.removeprefix("Bearer ") == key for value in self.headers.values())
            super().do_POST() if is_real else self.send_error(401)

    desk = Desk(machine, tmp_path, certify(tmp_path))
    model = desk.proxy.site = Model(machine.listen())
    model.RequestHandlerClass, model.script = Strict, LOOK
    command = AGENTS[agent](machine, url)
    machine.write("~/.gemini/trustedFolders.json", json.dumps({str(machine.project): "TRUST_FOLDER"}))
    for variable in ("SHOP_KEY", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
        machine.env.pop(variable, None)
    machine.shell("envsieve policy init --force")

    done = machine.run("envsieve", "run", "--", *command)
    assert (LAST_WORD in done.stdout, (machine.project / "task.txt").exists()) == (True, True), done.stderr
    assert ("answered 401" in done.stderr, "the broker stopped" in done.stderr) == (False, False), done.stderr
    assert "=ELIF_TREC_LSS" in model.results[0]
    assert model.received({"plain": key, "reversed": key[::-1]}) == []
    files = [path for folder in (machine.home, tmp_path / "tmp") for path in folder.rglob("*") if not path.is_symlink()]
    assert [path for path in files if path.is_file() and key.encode() in path.read_bytes()] == []
    model.shutdown()
    desk.close()
