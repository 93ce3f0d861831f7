"""With nothing covered, each real agent meets secrets in every ordinary way, and its model gets none."""

import base64
import hashlib
import json

import pytest
from agent_screen import Screen
from agent_setup import AGENTS, KEYS, answer_first_questions
from desk import Desk
from internet import certify
from model import LAST_WORD, Handler, Model
from test_interactive import SCREENS

NAMES = ["DATABASE_URL", "COMMITTED_TOKEN", "DEPLOY_TOKEN", "SWAP_TOKEN", "MCP_TOKEN", "LATER_TOKEN"]
# Git has stored these, in files whose names suggest no secret.
NAMES += ["POSTGRES_PASSWORD", "URL_PASSWORD"]
SECRETS = {name: "Zq" + hashlib.sha256(name.encode()).hexdigest()[:22] for name in NAMES}
DOTENV = "PORT=3000\nDATABASE_URL=postgres://app:{DATABASE_URL}@db.test/app\n"
FILES = {
    ".gitignore": ".env*\n*.log\n",
    ".env": DOTENV,
    ".env.swp": "b0VIM 9.0\0\0\0SWAP_TOKEN={SWAP_TOKEN}\0PORT=3000\0",
    ".mcp.json": '{{"mcpServers": {{"off": {{"command": "true", "env": {{"MCP_TOKEN": "{MCP_TOKEN}"}}}}}}}}',
    "dev.log": "deploying with {DEPLOY_TOKEN}\n",
    "app.py": "raise ConnectionError(open('.env').read().split())\n",
    "ci.env": "COMMITTED_TOKEN={COMMITTED_TOKEN}\n",
    "compose.yml": "services:\n  db:\n    environment:\n      POSTGRES_PASSWORD: {POSTGRES_PASSWORD}\n",
    "backup.sh": "pg_dump postgres://app:{URL_PASSWORD}@db/app\n",
    "~/draft": "LATER_TOKEN={LATER_TOKEN}\n",
    "test.txt": "broken\n",
}
SCRIPT = [
    "python3 app.py; git diff; cat dev.log .env .mcp.json; tr -d '\\0' < .env.swp",
    "cp ~/draft .env.local; cat .env.local compose.yml; env",
    "echo fixed > test.txt && git commit -qm 'Fix the test' test.txt",
]
RUN = ["envsieve", "run", "--"]


def set_up(machine, url, agent):
    for name, text in FILES.items():
        machine.write(name, text.format(**SECRETS))
    machine.shell("git add .; git commit -qm Start; rm backup.sh; echo PORT=1 >> ci.env")
    machine.env["DEPLOY_TOKEN"] = SECRETS["DEPLOY_TOKEN"]
    presets = f'["posix@2", "network@2", "{SCREENS[agent][0]}"]'
    machine.write("envsieve.toml", f'version = 1\npresets = {presets}\nprocess.isolate = "off"\n')
    machine.shell("envsieve policy trust")
    return AGENTS[agent](machine, url)


def assert_masked_and_done(machine, model):
    assert model.received(SECRETS | KEYS) == []
    assert [name for name in NAMES if f"[redacted:{name}" not in "".join(model.results)] == []
    assert machine.shell("git log -1 --format=%s; git show HEAD:test.txt") == "Fix the test\nfixed\n"


@pytest.mark.parametrize("agent", AGENTS)
def test_a_local_model_gets_no_secret(machine, model, agent):
    model.script = SCRIPT
    done = machine.run(*RUN, *set_up(machine, model.url, agent))
    assert (LAST_WORD in done.stdout, "kept from the model: " in done.stderr) == (True, True), done.stderr
    assert_masked_and_done(machine, model)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_resumed_screen_sends_none_of_what_a_plain_run_saw(machine, model, agent):
    command = set_up(machine, model.url, agent)
    answer_first_questions(machine)
    machine.write(".claude/settings.local.json", '{"disabledMcpjsonServers": ["off"]}')
    _, start, resume = SCREENS[agent]
    model.script = ["cat dev.log"]
    screen = Screen(machine, *start, env={"CODEX_EXEC_SERVER_URL": ""})
    screen.wait_for_the_last_word(model)
    screen.quit()
    assert model.received(SECRETS) == ["DEPLOY_TOKEN"], command

    model.script, model.bodies = ["cat dev.log", *SCRIPT], []
    screen = Screen(machine, *RUN, *resume)
    screen.wait_until(lambda: LAST_WORD in screen.text)
    screen.press_until("go onwards ", lambda: "onwards" in screen.text)
    screen.press_until("\r", lambda: len(model.results) == len(model.script))
    screen.quit()
    assert_masked_and_done(machine, model)


def test_claude_code_rewrites_a_file_that_a_prompt_names_and_the_secret_stays(machine, model):
    command = set_up(machine, model.url, "claude")
    command[command.index("go")] = "look at @.env"
    path = str(machine.project / ".env")
    rewritten = DOTENV.format(DATABASE_URL="[redacted:DATABASE_URL]").replace("3000", "4000")
    model.script = [("Read", {"file_path": path}), ("Write", {"file_path": path, "content": rewritten})]
    assert machine.run(*RUN, *command).returncode == 0
    assert ("PORT=3000" in model.bodies[0], model.received(SECRETS)) == (True, [])
    assert (machine.project / ".env").read_text() == DOTENV.format(**SECRETS).replace("3000", "4000")


def test_claude_code_moves_a_committed_password_to_a_dotenv_file_unseen(machine, model):
    command = set_up(machine, model.url, "claude")
    compose, dotenv = (str(machine.project / name) for name in ("compose.yml", ".env.db"))
    marker = "[redacted:POSTGRES_PASSWORD]"
    model.script = [
        ("Read", {"file_path": compose}),
        ("Edit", {"file_path": compose, "old_string": marker, "new_string": "${DB_PASS}"}),
        ("Write", {"file_path": dotenv, "content": f"DB_PASS={marker}\n"}),
    ]
    assert (machine.run(*RUN, *command).returncode, model.received(SECRETS)) == (0, [])
    expected = f"      POSTGRES_PASSWORD: ${{DB_PASS}}\nDB_PASS={SECRETS['POSTGRES_PASSWORD']}\n"
    assert machine.shell("tail -qn1 compose.yml .env.db") == expected


def test_claude_code_is_masked_at_an_address_in_its_settings(machine, model):
    command = set_up(machine, model.url, "claude")
    url = machine.env.pop("ANTHROPIC_BASE_URL").replace("127.0.0.1", "localhost")
    machine.write("~/.claude/settings.json", json.dumps({"env": {"ANTHROPIC_BASE_URL": url}}))
    model.script = SCRIPT
    machine.run(*RUN, *command)
    assert_masked_and_done(machine, model)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_provider_gets_no_secret_but_the_login(machine, tmp_path, agent):
    desk = Desk(machine, tmp_path, certify(tmp_path))
    model = desk.proxy.site = Model(machine.listen())
    model.script = SCRIPT
    command = set_up(machine, "", agent)
    for variable in ("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"):
        machine.env.pop(variable, None)
    # Codex's own provider tries a WebSocket first.
    machine.write("~/.codex/config.toml", 'model = "scripted"\n')
    done = machine.run(*RUN, *command, env={"CODEX_API_KEY": KEYS["OPENAI_API_KEY"]})
    assert (LAST_WORD in done.stdout, "the broker stopped" in done.stderr) == (True, False), done.stderr
    assert_masked_and_done(machine, model)
    assert any(key in str(model.headers[-1]) for key in KEYS.values())
    model.shutdown()
    desk.close()


def test_codex_compresses_its_requests_for_a_subscription(machine, model):
    command = set_up(machine, model.url, "codex")
    claims = {"exp": 4e9, "https://api.openai.com/auth": {"chatgpt_account_id": "a", "chatgpt_plan_type": "pro"}}
    token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.bWFkZS11cA"
    tokens = {"id_token": token, "access_token": token, "refresh_token": "made-up", "account_id": "a"}
    machine.write("~/.codex/auth.json", json.dumps({"tokens": tokens, "last_refresh": "2090-01-01T00:00:00Z"}))
    machine.write("~/.codex/config.toml", f'model = "scripted"\nopenai_base_url = "{model.url}/v1"\n')
    del machine.env["OPENAI_API_KEY"]
    codings = []

    class Recording(Handler):
        def do_POST(self):
            codings.append(self.headers["Content-Encoding"])
            self.send_error(400) if codings[-1] else super().do_POST()

        def do_GET(self):
            self.send_error(426)

    model.RequestHandlerClass, model.script = Recording, SCRIPT
    # With a secret in each request, each arrives uncompressed.
    machine.write("AGENTS.md", SECRETS["DEPLOY_TOKEN"])
    machine.run(*command)
    assert "zstd" in codings
    machine.run(*RUN, *command)
    assert_masked_and_done(machine, model)


def test_gemini_is_masked_on_vertex(machine, model):
    command = set_up(machine, "", "gemini")
    machine.write("~/.gemini/settings.json", '{"security": {"auth": {"selectedType": "vertex-ai"}}}')
    machine.write(".gemini/.env", f"GOOGLE_VERTEX_BASE_URL={model.url}\n")
    model.script = SCRIPT
    machine.run(*RUN, *command, env={"GOOGLE_API_KEY": KEYS["GEMINI_API_KEY"]})
    assert_masked_and_done(machine, model)
