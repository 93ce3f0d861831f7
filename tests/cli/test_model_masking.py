"""Masking on the way to the model, with nothing that is particular to Linux: `scripts/test-portable` runs this."""

import base64
import gzip
import hashlib
import json
import shutil
import socket
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from internet import Site
from support import BASE_ENV, BINARY, MASK, NODE, NODE_PACKAGE, PYTHONPATH, TOKEN, envsieve, wait_until

POLICY = 'version = 1\npresets = ["posix@2", "network@2", "claude-code@2"]\nprocess.isolate = "off"\n'
OTHER = "Hs5Ne3Pa6UqT41mmXb92Lk"
POST = 'curl -sS "$ANTHROPIC_BASE_URL/v1/messages" --data-binary'
KEPT = "envsieve: kept from the model: API_TOKEN\n"


@pytest.fixture
def site():
    site = Site(socket.create_server(("127.0.0.1", 0)))
    site.url = f"http://127.0.0.1:{site.port}"
    site.env = {"API_TOKEN": TOKEN, "ANTHROPIC_BASE_URL": site.url, "HOME": str(Path("home").absolute())}
    Path("home").mkdir()
    Path("body").write_text(json.dumps({"text": f"token {TOKEN}"}))
    yield site
    site.shutdown()
    site.socket.close()


def run(site, script, policy=POLICY, flags=(), env=None):
    Path("policy.toml").write_text(policy)
    start = ["run", "--policy", "policy.toml", "--audit", "audit.jsonl", *flags]
    return envsieve(*start, "--", "sh", "-ec", script, env=site.env | (env or {}))


def bodies(site):
    return [request.body.decode() for request in site.seen]


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


MASKED = json.dumps({"text": f"token {MASK}"})


@pytest.mark.parametrize("flags", [[], ["--no-redact"]])
def test_a_secret_is_masked_named_and_audited(site, flags):
    done = run(site, f"{POST} @body -H 'x-api-key: a-login' -H 'Transfer-Encoding: chunked'", flags=flags)
    assert (bodies(site), site.seen[0].headers["x-api-key"], done.stderr) == ([MASKED], "a-login", KEPT)
    first, last, _end = map(json.loads, Path("audit.jsonl").read_text().splitlines())
    assert (first["model"], last["event"], last["names"]) == ("masked", "model_masked", ["API_TOKEN"])


def test_a_clean_request_goes_byte_for_byte_and_in_silence(site):
    Path("body").write_bytes(sent := gzip.compress(b'{ "text" :"caf\\u00e9"}'))
    done = run(site, f"{POST} @body -H 'Content-Encoding: gzip'")
    assert (site.seen[0].body, site.seen[0].headers["Content-Encoding"], done.stderr) == (sent, "gzip", "")


def zstd(data):
    """A frame of one raw block for each half, so that no frame holds the secret whole."""
    frame = lambda half: b"\x28\xb5\x2f\xfd\x00\x00" + (len(half) << 3 | 1).to_bytes(3, "little") + half  # noqa: E731
    return frame(data[:25]) + frame(data[25:])


@pytest.mark.parametrize(("coding", "compress"), [("gzip", gzip.compress), ("deflate", zlib.compress), ("ZSTD", zstd)])
def test_a_compressed_request_is_masked(site, coding, compress):
    Path("body").write_bytes(compress(Path("body").read_bytes()))
    run(site, f"{POST} @body -H 'Content-Encoding: {coding}'")
    assert (bodies(site), site.seen[0].headers["Content-Encoding"]) == ([MASKED], None)


@pytest.mark.parametrize(
    ("header", "why"),
    [
        ("Content-Encoding: br", "not gzip, deflate or zstd"),
        ("Content-Encoding: gzip", "gzip"),
        ("Content-Encoding: zstd", "not zstd"),
        ("Content-Length: 999000000", "over the limit of 128 MiB"),
        ("Authorization: AWS4-HMAC-SHA256 Signature=1", "a signature or a checksum"),
        ("Content-Digest: sha-256=:AA==:", "a signature or a checksum"),
    ],
)
def test_a_body_that_cannot_be_masked_is_refused(site, header, why):
    done = run(site, f"{POST} @body -H '{header}'")
    assert (site.seen, why in json.loads(done.stdout)["error"]["message"], why in done.stderr) == ([], True, True)


def test_a_signed_request_with_no_secret_is_left_as_it_is(site):
    digest = base64.b64encode(hashlib.sha256(b"{}").digest()).decode()
    run(site, f"{POST} '{{}}' -H 'Content-Digest: sha-256=:{digest}:' -H 'Accept-Encoding: br'")
    assert (bodies(site), site.seen[0].headers["Accept-Encoding"]) == (["{}"], "br")


def test_a_websocket_is_declined(site):
    upgrade = "-H 'Connection: Upgrade' -H 'Upgrade: websocket'"
    done = run(site, f"curl -s -o /dev/null -w '%{{http_code}}' {upgrade} $ANTHROPIC_BASE_URL/v1/responses")
    assert (site.seen, done.stdout, done.stderr) == ([], "426", "")


def test_a_masked_request_that_is_refused_is_told_and_not_repeated(site):
    site.pages["/"] = lambda visit: visit.reply({"error": "no"}, 400)
    done = run(site, f"{POST} @body")
    assert (bodies(site), done.stdout) == ([MASKED], '{"error": "no"}')
    assert "answered 400 to a request in which secrets were masked" in done.stderr


def test_a_login_is_exchanged_unchanged(site):
    run(site, "curl -sS $ANTHROPIC_BASE_URL/v1/oauth/token --data-binary @body")
    assert site.holds(TOKEN)


FILES = {
    ".env": f"PORT=1\nA_TOKEN={OTHER}\n",
    "api/src/.env.local": f"A_TOKEN={OTHER}\n",
    "new/folder/.env": f"A_TOKEN={OTHER}\n",
    ".env.swp": f"b0VIM 9.0\0\0\x10\0dev\0{chr(0) * 4000}B=2\0A_TOKEN={OTHER}\0PORT=1\0",
    ".prod.env.swo": f"b0VIM 9.0\0\0A_TOKEN={OTHER}\0",
    ".mcp.json": json.dumps({"mcpServers": {"a": {"headers": {"Authorization": f"Bearer {OTHER}"}}}}),
    ".vscode/mcp.json": f'\ufeff{{ // ours\r\n"servers": {{"a": {{"args": ["--api-key", "{OTHER}",]}}}}}}',
    "home/.claude.json": json.dumps({"projects": {"/a": {"mcpServers": {"a": {"env": {"A_TOKEN": OTHER}}}}}}),
    "home/.claude/.credentials.json": json.dumps({"claudeAiOauth": {"refreshToken": OTHER}}),
    "home/.codex/config.toml": f'[mcp_servers.a]\nenv = {{ A_TOKEN = "{OTHER}" }}\n',
    "home/.gemini/settings.json": json.dumps({"mcpServers": {"a": {"url": f"https://mcp.test/?token={OTHER}"}}}),
    "home/.aws/credentials": f"[default]\naws_secret_access_key = {OTHER}\n",
}


@pytest.mark.parametrize("name", FILES)
def test_a_secret_is_learnt_from_a_file_that_is_saved_during_the_run(site, name):
    write("api/src/main.py", "")
    write("draft", FILES[name])
    # The second request comes after the first has settled what the broker knows of each folder.
    settle = f"sleep 0.05; {POST} {OTHER}"
    run(site, f"{settle}; mkdir -p $(dirname {name}); cp draft {name}; {POST} {OTHER}")
    assert (bodies(site)[0], bodies(site)[1][:10]) == (OTHER, "[redacted:")


def test_a_secret_is_learnt_from_a_file_that_only_the_listener_sees(site):
    write("node_modules/a/.env", f"A_TOKEN={OTHER}\n")
    run(site, f"{POST} {OTHER}; cat node_modules/a/.env; {POST} {OTHER}", POLICY.replace("off", "auto"))
    assert (bodies(site)[0], bodies(site)[1][:10]) == (OTHER, "[redacted:")


def test_a_rotated_secret_is_masked_in_both_versions(site):
    write(".env", f"A_TOKEN={OTHER}\n")
    run(site, f"{POST} go; echo A_TOKEN={OTHER[::-1]} > .env; {POST} '{OTHER} {OTHER[::-1]}'")
    assert bodies(site)[1].count("[redacted:A_TOKEN") == 2


SETTINGS = {
    "home/.claude/settings.json": '{"env": {"ANTHROPIC_BASE_URL": "ADDRESS"}}',
    ".claude/settings.local.json": '\ufeff{"env": {"ANTHROPIC_BASE_URL": "ADDRESS/"}}\r\n',
    "home/.codex/config.toml": '[model_providers.ours]\nbase_url = "ADDRESS/v1"\n',
    "home/.codex/work.config.toml": 'openai_base_url = "ADDRESS/v1"\n',
    "home/.gemini/.env": "GOOGLE_GEMINI_BASE_URL=ADDRESS\n",
    "policy.toml": "",
}


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("name", SETTINGS)
def test_an_address_in_settings_is_a_model_despite_no_proxy(site, name, host):
    url = f"http://{host}:{site.port}"
    write(name, SETTINGS[name].replace("ADDRESS", url))
    table = f'model.hosts = ["{host}"]' if name == "policy.toml" else ""
    policy = f'version = 1\npresets = ["posix@2", "network@2"]\nprocess.isolate = "off"\n{table}\n'
    script = f": claude codex gemini; curl -sS {url}/v1/anything --data-binary @body"
    run(site, script, policy, env={"NO_PROXY": "localhost,127.0.0.1"})
    assert bodies(site) == [MASKED]


def test_other_local_servers_are_reached_as_before(site):
    write("home/.claude/settings.json", '{"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}}')
    with socket.socket() as unopened:
        unopened.bind(("127.0.0.1", 0))
        closed = f"curl -s -m 5 127.0.0.1:{unopened.getsockname()[1]} || echo down"
        done = run(site, f"{closed}; curl -sS {site.url} --data-binary @body", env={"ANTHROPIC_BASE_URL": ""})
    assert (done.stdout, site.holds(TOKEN), done.stderr) == ("down\n{}", True, "")


@pytest.mark.parametrize(
    ("request_for", "host"),
    [("-H 'Host: app.test' localhost:PORT", "app.test"), ("app.localhost:PORT", "app.localhost:PORT")],
)
def test_a_local_virtual_host_is_reached_through_the_broker(site, request_for, host):
    write("home/.claude/settings.json", '{"env": {"ANTHROPIC_BASE_URL": "http://localhost:1"}}')
    run(site, f"curl -sS {request_for.replace('PORT', str(site.port))}", env={"ANTHROPIC_BASE_URL": ""})
    assert [request.headers["Host"] for request in site.seen] == [host.replace("PORT", str(site.port))]


def test_a_secret_in_signed_thinking_is_not_said_to_be_kept(site):
    content = [{"type": "thinking", "thinking": TOKEN, "signature": "c2ln"}, {"type": "text", "text": TOKEN}]
    write("body", json.dumps({"messages": [{"role": "assistant", "content": content}]}))
    told = run(site, f"{POST} @body").stderr
    assert ("the model got API_TOKEN in signed thinking" in told, KEPT in told) == (True, False)


@pytest.mark.parametrize(("name", "is_restored"), [(".env.local", True), (".env.ci", False)])
def test_a_marker_is_restored_only_in_a_dotenv_file_that_git_does_not_track(site, name, is_restored):
    write(".env.ci", "A=1\n")
    subprocess.run("git init -q && git add .env.ci", shell=True, check=True, env=BASE_ENV)
    call = {"type": "tool_use", "name": "Write", "input": {"file_path": name, "content": f"API_TOKEN={MASK}"}}
    site.pages["/v1/messages"] = lambda visit: visit.reply({"content": [call]})
    answer = run(site, f"{POST} @body -o answer")
    assert (TOKEN in Path("answer").read_text()) == is_restored, answer.stderr


def test_a_child_that_is_no_agent_gets_no_broker(site):
    done = run(site, 'echo "[$HTTPS_PROXY]"', 'version = 1\npresets = ["posix@2"]\nprocess.isolate = "off"')
    assert done.stdout == "[]\n"


def test_a_run_inside_a_run_keeps_the_outer_masks(site):
    write("home/.claude/settings.json", json.dumps({"env": {"ANTHROPIC_BASE_URL": site.url}}))
    run(site, f"{BINARY} run --policy policy.toml -- sh -c '{POST} @body; curl -sS {site.url} --data-binary @body'")
    assert bodies(site) == [MASKED] * 2


def test_the_user_is_told_whether_the_model_got_a_secret(site):
    masked = run(site, f"cat body; {POST} @body").stderr
    assert ("the model got a marker for it" in masked, "rotate" in masked) == (True, False)
    unmasked = run(site, f"cat body; {POST} @body", f'{POLICY}model.mask = "off"').stderr
    assert ("the model may have got API_TOKEN" in unmasked, "rotate it" in unmasked) == (True, True)
    assert [TOKEN in body for body in bodies(site)] == [False, True]


@pytest.mark.parametrize(
    ("variables", "in_settings", "why"),
    [
        ({"CLAUDE_CODE_USE_BEDROCK": "1"}, {}, "Bedrock are signed"),
        ({"CLAUDE_CODE_CLIENT_CERT": "/a.pem"}, {}, "not masked with CLAUDE_CODE_CLIENT_CERT"),
        ({"ANTHROPIC_BASE_URL": "llm.test"}, {}, "ANTHROPIC_BASE_URL is no HTTP address"),
        ({}, {"HTTPS_PROXY": "http://127.0.0.1:1"}, "HTTPS_PROXY in ~/.claude/settings.json"),
        ({}, {"NO_PROXY": "a.test,.anthropic.com"}, "NO_PROXY in ~/.claude/settings.json"),
    ],
)
def test_auto_tells_and_required_refuses_what_cannot_be_masked(site, variables, in_settings, why):
    write("home/.claude/settings.json", json.dumps({"env": in_settings}))
    auto = run(site, "echo ran", env=variables)
    assert (auto.stdout, why in auto.stderr) == ("ran\n", True)
    assert why in envsieve("explain", "--policy", "policy.toml", env=site.env | variables).stderr
    required = run(site, "echo ran", f'{POLICY}model.mask = "required"', env=variables)
    assert (required.returncode, required.stdout) == (125, "")
    assert ("masking-unavailable" in required.stderr, why in required.stderr) == (True, True)


@pytest.mark.parametrize(("mode", "part"), [("auto", "notes"), ("off", "findings")])
def test_doctor_says_whether_requests_are_masked(site, mode, part):
    Path("policy.toml").write_text(f'{POLICY}model.mask = "{mode}"')
    report = json.loads(envsieve("doctor", "--json", "--policy", "policy.toml", env=site.env).stdout)
    [message] = [one["message"] for one in report[part] if one["code"] == "model-masking"]
    assert (f"127.0.0.1:{site.port}" if mode == "auto" else "not masked") in message
    assert [one for one in report["findings"] + report["notes"] if "PROXY" in one["name"] or "URL" in one["name"]] == []


def test_explain_names_each_model_and_its_source(site):
    Path("policy.toml").write_text(f'{POLICY}model.hosts = ["LLM.corp.test"]')
    lines = envsieve("explain", "--policy", "policy.toml", env=site.env).stdout.splitlines()
    rows = [line.split() for line in lines]
    assert ["llm.corp.test", "masked", "policy.toml:4"] in rows
    assert [f"127.0.0.1:{site.port}", "masked", "ANTHROPIC_BASE_URL"] in rows


@pytest.mark.parametrize("key", ["OPENAI_API_KEY", "CORP_LLM_KEY"])
def test_init_brokers_codexs_key_to_the_address_in_its_config(site, key):
    provider = f'[model_providers.corp]\nbase_url = "https://llm.corp.test/ai/v1"\nenv_key = "{key}"\n'
    write("home/.codex/config.toml", f'model_provider = "corp"\n{provider}')
    draft = envsieve("policy", "init", "-o", "-", env=site.env | {key: OTHER}).stdout
    assert f'name = "{key}"\nto = ["llm.corp.test/ai/v1/*"]\n' in draft


SDKS = {
    "python": [sys.executable, "-c", "import envsieve, sys; envsieve.Policy.load('policy.toml').run(sys.argv[1:])"],
    "node": [
        NODE,
        "-e",
        f"require({NODE_PACKAGE!r}).Policy.load('policy.toml').spawnSync('sh', process.argv.slice(2))",
    ],
}


@pytest.mark.parametrize("sdk", SDKS)
def test_a_spawn_helper_masks_too(site, sdk):
    Path("policy.toml").write_text(POLICY)
    write(".mcp.json", FILES[".mcp.json"])
    words = [*SDKS[sdk], shutil.which("sh"), "-c", f"{POST} @body; {POST} {OTHER}"]
    subprocess.run(words, env=BASE_ENV | site.env | {"PYTHONPATH": PYTHONPATH}, check=True)
    assert bodies(site) == [MASKED, "[redacted:Authorization]"]


def test_what_looks_like_a_secret_is_masked_unless_it_is_public_or_the_runs_own(site):
    write("compose.yml", f"DB_PASSWORD: {OTHER}\nMAPS_API_KEY: {OTHER[::-1]}\n")
    policy = POLICY + 'env.public = ["MAPS_*"]\nenv.dummy = ["AUTH_SECRET"]\n'
    done = run(site, f"(cat compose.yml; env) | {POST} @-", policy, env={"AUTH_SECRET": "9f2c4e71ab03d856" * 2})
    assert (site.holds(OTHER), site.holds(OTHER[::-1]), site.holds("AUTH_SECRET=0dd0dd")) == (False, True, True)
    assert done.stderr == "envsieve: kept from the model: DB_PASSWORD\n"


def test_a_stock_password_is_left_alone(site):
    write(".env", "WEBHOOK_SECRET=webhook_secret\nDB_PASSWORD=postgres\n")
    run(site, f"{POST} 'verify(webhook_secret, postgres)'")
    assert bodies(site) == ["verify(webhook_secret, postgres)"]


def test_an_event_is_passed_on_before_the_next_is_sent(site):
    event = b'data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Hi [red"}}\n\n'

    def stream(visit):
        visit.start_stream()
        visit.chunk(event)
        wait_until(lambda: Path("seen").exists() and Path("seen").read_bytes() == event)
        visit.chunk(b"")

    site.pages["/"] = stream
    assert run(site, f"{POST} @body --no-buffer > seen").returncode == 0


def test_a_body_of_64_mib_is_masked(site):
    padding = "an ordinary line\\n" * (1 << 22)
    Path("body").write_text(f'["{padding}{TOKEN}"]')
    run(site, f"{POST} @body")
    assert site.seen[0].body[-len(MASK) - 2 :].decode() == f'{MASK}"]'


def test_a_base_url_that_is_not_utf_8_is_masked_through_the_proxy(site):
    run(site, f"curl -sS {site.url} --data-binary @body", env={"ANTHROPIC_BASE_URL": f"{site.url}/\udc80"})
    assert bodies(site) == [MASKED]
