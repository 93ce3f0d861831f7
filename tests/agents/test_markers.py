"""A model writes a marker with each real agent's own tools. The secret stays where it was, and goes nowhere else."""

import json

import pytest
from agent_setup import AGENTS
from model import LAST_WORD
from test_interactive import SCREENS

SECRET = 'Zr8Kq2"Lm9Xw\\4Tb7Yc1Vd'
MARKER = "[redacted:SHOP_PASSWORD]"
WHY = "save a redaction marker"


def run(machine, model, agent, script):
    """The child is not given the secret, but can read it in a file that git tracks."""
    machine.write("settings.conf", f"port 3000\npassword {SECRET}\n")
    machine.shell("ln -s NEWS.md link.env; touch NEWS.md; git add .; git commit -qm Start")
    machine.env["SHOP_PASSWORD"] = SECRET
    presets = f'["posix@2", "network@2", "{SCREENS[agent][0]}"]'
    machine.write("envsieve.toml", f'version = 1\npresets = {presets}\nprocess.isolate = "off"\n')
    machine.shell("envsieve policy trust")
    command = AGENTS[agent](machine, model.url)
    if agent == "codex":
        command[2:2] = ["-m", "gpt-5.5"]  # Only a model that it knows is offered `apply_patch`.
    model.script = script
    done = machine.run("envsieve", "run", "--", *command)
    assert LAST_WORD in done.stdout, done.stderr
    assert model.received({"secret": SECRET[-9:]}) == []


def tools(agent, folder):
    """How `agent` reads a file, writes one, and changes a line in one."""

    def patch(*lines):
        return ("apply_patch", "\n".join(["*** Begin Patch", *lines, "*** End Patch"]))

    def call(tool, name, **fields):
        return (tool, {"file_path": str(folder / name), **fields})

    return {
        "claude": (
            lambda name: call("Read", name),
            lambda name, text: call("Write", name, content=text),
            lambda name, old, new: call("Edit", name, old_string=old, new_string=new),
        ),
        "codex": (
            lambda name: f"cat {name}",
            lambda name, text: patch(f"*** Add File: {name}", *(f"+{line}" for line in text.splitlines())),
            lambda name, old, new: patch(f"*** Update File: {name}", "@@", f"-{old}", f"+{new}"),
        ),
        "gemini": (
            lambda name: call("read_file", name),
            lambda name, text: call("write_file", name, content=text),
            lambda name, old, new: call("replace", name, old_string=old, new_string=new, instruction="Change it"),
        ),
    }[agent]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_secret_survives_a_rewrite_and_does_not_spread(machine, model, agent):
    read, write, edit = tools(agent, machine.project)
    script = [
        write("early.env", f"A={MARKER}\n"),
        read("settings.conf"),
        write("settings.conf", f"port 4000\npassword {MARKER}\n"),
        edit("settings.conf", f"password {MARKER}", f"db_password {MARKER}"),
        write("shop.env", f"A={MARKER}\n"),
        write("README.md", f"Log in with {MARKER}\n"),
        write("link.env", f"A={MARKER}\n"),
        f"git commit -qam 'Keep {MARKER}'",
        "git commit -qam 'Change the port'",
    ]
    run(machine, model, agent, script)
    assert (machine.project / "settings.conf").read_text() == f"port 4000\ndb_password {SECRET}\n", model.results
    assert (machine.project / "shop.env").read_text() == f"A={SECRET}\n"
    assert [name for name in ("early.env", "README.md") if (machine.project / name).exists()] == []
    assert machine.shell("cat NEWS.md; git log --format=%s") == "Change the port\nStart\n"
    told = [step for step, result in enumerate(model.results) if WHY in result.replace("_", " ")]
    assert told == [0, 5, 6, 7], json.dumps(model.results, indent=1)
