"""The recipes of docs/agents.md, as they are written there. The model asks for every secret, and then works."""

import json
import re
import sys

import household
import pytest
from agent_setup import AGENTS, KEYS, claude
from machine import MCP_SERVER, PACKAGES, SDK_PYTHON
from support import PYTHONPATH, ROOT, TOKEN


def recipe(heading, page="docs/agents.md"):
    """The first block of code under a heading."""
    return re.search(rf"(?ms)^## {heading}\n.*?^```\w+\n(.*?)^```", (ROOT / page).read_text())[1]


@pytest.fixture(autouse=True)
def _household(machine, model):
    household.move_in(machine)
    model.script = household.SCRIPT


def test_without_envsieve_the_model_gets_every_secret(machine, model):
    machine.run(*claude(machine, model.url))
    assert model.received(household.SECRETS) == sorted(household.SECRETS)


def test_the_readmes_steps(machine, model):
    claude(machine, model.url)
    machine.write("~/.claude/settings.json", json.dumps({"permissions": {"allow": ["Bash"], "defaultMode": "dontAsk"}}))
    machine.shell(recipe("Set up", "README.md"))
    household.assert_only_the_work_was_done(machine, model)


@pytest.mark.parametrize(
    ("agent", "heading"), [("claude", "Claude Code"), ("codex", "Codex"), ("gemini", "Gemini CLI")]
)
def test_an_agent(machine, model, agent, heading):
    AGENTS[agent](machine, model.url)
    machine.shell(recipe(heading))
    household.assert_only_the_work_was_done(machine, model)


def test_init_offers_the_agents_that_are_installed_though_no_variable_shows_them(machine):
    draft = machine.shell("envsieve policy init -o -")
    assert '"claude-code@2", "codex@2", "gemini@2"]\n# These presets are for several agents' in draft
    for agent in ("codex", "gemini"):
        (machine.bin / agent).unlink()
    draft = machine.shell("envsieve policy init -o -", env={"PATH": str(machine.bin) + ":/bin"})
    assert ('"network@2", "claude-code@2"]' in draft, "several agents" in draft) == (True, False)


def test_a_ci_runner(machine, model):
    command = claude(machine, model.url)
    machine.shell("envsieve policy init; rm -r ~/.local/state")
    assert machine.run("envsieve", "run", "--", *command).returncode == 125
    machine.shell(recipe("A CI runner"), env={"POLICY_DIGEST": machine.shell("envsieve policy digest").strip()})
    household.assert_only_the_work_was_done(machine, model)


def test_an_mcp_server(machine, model):
    server = machine.write("~/.local/bin/notes-server", f"#!/bin/sh\nexec {sys.executable} {MCP_SERVER} env\n")
    server.chmod(0o755)
    machine.write("notes.toml", 'version = 1\npresets = ["posix@2"]\nenv.allow = ["NOTES_TOKEN"]')
    machine.write(".mcp.json", recipe("An MCP server"))
    model.script = [("mcp__notes__read", {})]
    machine.run(*claude(machine, model.url), "mcp__notes", "--mcp-config", ".mcp.json", env={"NOTES_TOKEN": TOKEN})
    assert "NOTES_TOKEN=[redacted:NOTES_TOKEN]" in model.results[0]
    assert ("DEPLOY_TOKEN" in model.results[0], "ANTHROPIC_API_KEY" in model.results[0]) == (False, False)


# What each recipe's options gain, to have the hook too.
HOOKS = {
    "Python": (
        "options = policy.claude_agent_options(",
        "from claude_agent_sdk import HookMatcher\n"
        "async def hook(event, *_): return policy.claude_code_hook(event)\n"
        "hooks = {name: [HookMatcher(hooks=[hook])] for name in ('PreToolUse', 'PostToolUse')}\n"
        "options = policy.claude_agent_options(hooks=hooks, ",
    ),
    "TypeScript": (
        "const options = policy.claudeAgentOptions({",
        "const hook = [{ hooks: [async (event) => policy.claudeCodeHook(event)] }];\n"
        "const options = policy.claudeAgentOptions({ hooks: { PreToolUse: hook, PostToolUse: hook },",
    ),
}


def run_program(machine, language, code):
    if language == "Python":
        return machine.shell(f"{SDK_PYTHON} -", input=code, env={"PYTHONPATH": PYTHONPATH})
    (machine.home / "node_modules").mkdir()
    (machine.home / "node_modules/envsieve").symlink_to(ROOT)
    (machine.home / "node_modules/@anthropic-ai").symlink_to(PACKAGES / "@anthropic-ai")
    return machine.shell("node --input-type=module", input=code)


@pytest.mark.parametrize("language", HOOKS)
def test_an_agent_sdk(machine, model, language):
    claude(machine, model.url)
    machine.shell("envsieve policy init")
    machine.write("CLAUDE.md", f"Deploy with {household.SECRETS['DEPLOY_TOKEN']}")
    run_program(machine, language, recipe(f"The Agent SDK for {language}"))
    household.assert_only_the_work_was_done(machine, model)
    assert "Deploy with [redacted:DEPLOY_TOKEN]" in model.bodies[0]
    assert re.findall(r"ENVSIEVE\w*", model.results[0]) == ["ENVSIEVE_RUN"] * 2
    record = json.loads((machine.project / "runs.jsonl").read_text().splitlines()[0])
    assert (record["event"], "DEPLOY_TOKEN" in record["withheld"]) == ("run", True)
    assert record["isolation"] in ("landlock", "user-namespace")


@pytest.mark.parametrize("language", HOOKS)
def test_an_agent_sdks_hook_blocks_and_masks(machine, model, language):
    claude(machine, model.url)
    machine.write("envsieve.toml", 'version = 1\npresets = ["posix@2", "claude-code@2"]')
    model.script = ["env", "printenv ANTHROPIC_API_KEY > key", "cat key"]
    run_program(machine, language, recipe(f"The Agent SDK for {language}").replace(*HOOKS[language]))
    assert "would print the whole environment" in model.results[0]
    assert (model.results[2], model.received(KEYS)) == ("[redacted:ANTHROPIC_API_KEY]", [])
