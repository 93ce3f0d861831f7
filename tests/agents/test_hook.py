"""The hook and the shell prefix under the real Claude Code, which envsieve has not started."""

import json
import sys

import pytest
from agent_setup import claude
from machine import MCP_SERVER
from support import MASK, TOKEN

SECRETS = {"API_TOKEN": TOKEN, "MINE": "Hs5Ne3Pa6UqT41mmXb92" * 2}


@pytest.fixture
def command(machine, model):
    """The hook is installed in one folder, and used in another, as on a colleague's machine."""
    machine.write(".env", f"MINE={SECRETS['MINE']}\n")
    machine.shell("envsieve hook claude-code --env-file .env --install")
    assert str(machine.home) not in (machine.project / ".claude/settings.json").read_text()
    machine.project = machine.project.rename(machine.home / "it's a copy")
    machine.env["API_TOKEN"] = TOKEN
    return claude(machine, model.url)


def test_a_secret_is_masked_whether_the_command_succeeds_or_fails(machine, model, command):
    model.script = [
        "cat .env",
        "cat .env nope",
        ("Read", {"file_path": str(machine.project / ".env")}),
        "mkdir sub && cd sub",
        "sed 's/.*=//' ../.env >&2; exit 7",
        "printf %s $API_TOKEN > token; git diff --no-index /dev/null token",
        "env",
    ]
    assert machine.run(*command).returncode == 0
    assert model.received(SECRETS) == []
    succeeded, failed, read, _, in_subfolder, from_environment, blocked = model.results
    assert succeeded == "MINE=[redacted:MINE]"
    assert failed == "Exit code 1\nMINE=[redacted:MINE]\ncat: nope: No such file or directory"
    assert "MINE=[redacted:MINE]" in read
    assert in_subfolder == "Exit code 7\n[redacted:MINE]"
    assert MASK in from_environment
    assert "would print the whole environment" in blocked


def test_the_prefix_leaves_ordinary_work_and_mcp_servers_as_they_were(machine, model, command):
    machine.write("daemon.sh", "sleep 999 & echo started")
    server = {"command": sys.executable, "args": [str(MCP_SERVER), "sh", "-c", "cat .env"]}
    config = machine.write("~/mcp.json", json.dumps({"mcpServers": {"notes": server}}))
    model.script = [
        "sh daemon.sh",
        "echo a > a && git add a && git commit -qm work && git log --format=%s",
        "envsieve doctr",
        ("mcp__notes__read", {}),
    ]
    assert machine.run(*command, "mcp__notes", "--mcp-config", config, env={"DB_PASSWORD": "weak"}).returncode == 0
    assert model.results[:2] == ["started", "work"]
    assert "unrecognized subcommand" in model.results[2]
    assert "MINE=[redacted:MINE]" in model.results[3]


def test_without_envsieve_the_tools_are_blocked_and_say_why(machine, model, command):
    (machine.bin / "envsieve").unlink()
    model.script = [("Read", {"file_path": str(machine.project / ".env")}), "cat .env"]
    machine.run(*command)
    assert model.received(SECRETS) == []
    assert ["envsieve, which is not on PATH" in result for result in model.results] == [True, True]


def test_install_merges_and_replaces_only_its_own_entries(machine):
    theirs = {"type": "command", "command": "lint"}
    earlier = {"type": "command", "command": "/opt/envsieve hook claude-code --policy-dir /home/colleague/shop"}
    before = {"model": "opus", "env": {"A": "1"}, "hooks": {"PostToolUse": [{"hooks": [theirs, earlier]}]}}
    file = machine.write(".claude/settings.json", "\ufeff" + json.dumps(before, indent=1).replace("\n", "\r\n"))
    machine.shell("envsieve hook claude-code --install")
    once = file.read_text()
    machine.shell("envsieve hook claude-code --install")
    assert file.read_text() == once
    after, ours = json.loads(once), json.loads(machine.shell("envsieve hook claude-code --print-settings"))
    assert (after["model"], after["env"]) == ("opus", {"A": "1", **ours["env"]})
    assert after["hooks"]["PostToolUse"] == [{"hooks": [theirs]}, *ours["hooks"]["PostToolUse"]]

    for broken in ("{,", '{"hooks": []}'):
        file.write_text(broken)
        assert (machine.run("envsieve", "hook", "claude-code", "--install").returncode, file.read_text()) == (1, broken)
