"""The contracts of Telegram, Discord and Slack, and the roots that TLS trusts."""

import ssl
import subprocess
import time
from pathlib import Path

import pytest
from envsieve import EnvsieveError, Projects
from mocks import CHAT, Services
from support import envsieve

FAIL = "echo Invalid API key"


def command(update_id=7, chat=CHAT, age=0, user=1):
    message = {"chat": {"id": int(chat)}, "from": {"id": user}, "date": int(time.time()) - age}
    return {"update_id": update_id, "message": {**message, "text": "/sandcastle clear-lock shop"}}


def test_telegram_clears_a_lock_from_the_configured_chat_and_users_only(harness, services, projects):
    def send(*flags, **fields):
        services.updates = [command(**fields)]
        assert harness.project("listen", "--once", *flags).returncode == 0

    harness.run(FAIL)
    send(chat="999")
    send(age=600)
    send("--allow-user=2,3")
    assert projects(telegram_users=[2]).listen_once() == (8, [])
    services.updates[0]["message"].pop("from")
    assert projects(telegram_users=[1]).listen_once() == (8, [])
    assert harness.is_locked()
    send("--allow-user=2,3", user=3)
    assert (harness.is_locked(), services.messages[-1]["text"]) == (False, "shop is unlocked.")
    assert harness.audit("project_unlocked")[0]["user_id"] == 3


def test_a_command_is_answered_once_when_the_ids_start_anew(services, projects):
    opened = projects()
    services.updates = [command(update_id=12)]
    offset, _ = opened.listen_once(900_000)
    assert (offset, opened.listen_once(offset), len(services.messages)) == (13, (13, []), 1)


def test_a_conflict_ends_the_listener_with_telegrams_description(harness, services, projects):
    conflict = (409, None, {"ok": False, "description": "Conflict: terminated by other getUpdates request"})
    services.failures = {"getUpdates": [conflict] * 2}
    done = harness.project("listen")
    assert (done.returncode, "terminated by other getUpdates" in done.stderr, len(services.requests)) == (2, True, 1)
    with pytest.raises(EnvsieveError, match="terminated by other") as raised:
        projects().listen_once()
    assert raised.value.code == "telegram-refused"


def test_telegrams_errors_give_a_moved_chats_id_and_never_the_token(harness, services, projects):
    moved = {"ok": False, "description": "group chat was upgraded", "parameters": {"migrate_to_chat_id": -100888}}
    services.failures = {"sendMessage": [(400, None, moved), (400,)]}
    assert "was upgraded (set TELEGRAM_CHAT_ID to -100888)" in harness.run(FAIL, "--lock-on=never").stderr
    (error,) = projects().resolve_for_run("shop").report("Invalid API key")["undelivered"]
    assert error.endswith("/bot4242:…/sendMessage")


def test_discord_and_slack_take_the_webhooks_body_and_read_no_mention_in_it(harness, services, projects):
    harness.edit("<!here>", criticality="degraded")
    assert "webhook" not in harness.run("true", f"--webhook={services.url}/discord").stderr
    assert projects(webhook=f"{services.url}/discord").resolve_for_run("shop").report(FAIL)["undelivered"] == []
    missing, failed = services.posts
    assert (missing["text"].endswith("&lt;!here&gt;."), missing["allowed_mentions"]) == (True, {"parse": []})
    assert failed["content"] == failed["text"]


@pytest.fixture
def inspected():
    """The services, behind a certificate from an authority of this test's own."""
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -CA roots/ca.pem -CAkey ca.key"
    Path("roots").mkdir()
    for rest in ("-subj /CN=ca -keyout ca.key -out roots/ca.pem", f"-subj /CN=mock -keyout key -out leaf {leaf}"):
        subprocess.run(f"{new} {rest}".split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("leaf", "key")
    with Services(context) as server:
        yield server
        server.shutdown()


def test_the_roots_that_the_environment_names_are_trusted(harness, inspected, projects, monkeypatch):
    def errors(**env):
        flags = ["--dry-run", f"--vercel-api={inspected.url}"]
        done = envsieve("project", "refresh", "shop", *flags, env={**harness.env, **env})
        return done.stderr if done.returncode else None

    assert "certificate" in errors()
    assert "SSL_CERT_FILE is not" in errors(SSL_CERT_FILE="absent.pem")
    assert [errors(SSL_CERT_FILE="roots/ca.pem"), errors(SSL_CERT_DIR="roots")] == [None, None]
    monkeypatch.setenv("SSL_CERT_FILE", "roots/ca.pem")
    assert "DATABASE_URL" in Projects(vercel_api=inspected.url).resolve_for_run("shop").env
