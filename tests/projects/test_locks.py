"""Authentication failures: the audit row, the messages and the lock."""

import json
import time
from pathlib import Path

import pytest
from mocks import BOT_TOKEN, CHAT

FAIL = "echo 'anthropic: 401 Unauthorized' >&2; exit 1"
LOCK = Path("state/envsieve/locks/shop.json")


def is_locked(harness):
    done = harness.run("true")
    assert done.returncode == 0 or "error[project-locked]" in done.stderr, done.stderr
    return done.returncode != 0


def test_a_401_gives_the_audit_row_the_messages_and_the_lock(harness, services):
    assert harness.run(FAIL, f"--webhook={services.url}/hook").returncode == 1
    (row,) = harness.audit("cfo_alert")
    assert (row["alert_type"], row["project_slug"], row["var_name"]) == (
        "env_var_auth_failed",
        "shop",
        "ANTHROPIC_API_KEY",
    )
    (message,) = services.messages
    assert (message["chat_id"], "/sandcastle clear-lock shop" in message["text"]) == (CHAT, True)
    assert services.posts[0]["var_names"] == ["ANTHROPIC_API_KEY"]
    assert is_locked(harness)
    assert harness.run("true", slug="blog").returncode == 0
    assert harness.project("locks").stdout.splitlines()[1].startswith("shop ")
    harness.project("unlock", "shop")
    assert not is_locked(harness)


def test_a_lock_ends_after_its_hour(harness):
    harness.run(FAIL)
    lock = json.loads(LOCK.read_text())
    since, until = (time.mktime(time.strptime(lock[key], "%Y-%m-%dT%H:%M:%SZ")) for key in ("since", "until"))
    assert until - since == 3600
    LOCK.write_text(json.dumps({**lock, "until": lock["since"]}))
    assert (is_locked(harness), harness.project("locks").stdout) == (False, "")


def test_a_damaged_lock_still_locks(harness):
    harness.run(FAIL)
    LOCK.write_text("{")
    assert is_locked(harness)


def test_the_lock_holds_when_the_notification_fails(harness, services):
    services.failures = {"sendMessage": [(500,)] * 9}
    done = harness.run(FAIL)
    assert ("Telegram answered 500" in done.stderr, BOT_TOKEN.split(":")[1] in done.stderr) == (True, False)
    assert is_locked(harness)


@pytest.mark.parametrize(
    ("script", "flags", "alerts", "locks"),
    [
        ("echo Invalid API key", [], True, True),
        ("echo Invalid API key", ["--lock-on=failure"], True, False),
        ("echo permission_denied; seq 49; exit 1", ["--lock-on=failure"], True, True),
        ("echo permission_denied; seq 50; exit 1", [], False, False),
        ("echo 401 tests passed; exit 1", [], False, False),
    ],
)
def test_what_alerts_and_what_locks(harness, services, script, flags, alerts, locks):
    harness.run(script, *flags)
    assert (bool(services.messages), is_locked(harness)) == (alerts, locks)


def test_the_likeliest_variable_follows_the_message(harness):
    harness.run("echo 'FATAL: password authentication failed for user app'")
    assert harness.audit("cfo_alert")[0]["var_names"] == ["DATABASE_URL"]


def test_a_run_without_a_blocker_raises_nothing(harness, services):
    harness.shop.write_text(harness.shop.read_text().replace("blocker", "optional"))
    harness.run(FAIL)
    assert (services.messages, is_locked(harness)) == ([], False)


def test_telegram_clears_a_lock_from_the_configured_chat_only(harness, services):
    def send(chat, age=0):
        message = {"chat": {"id": int(chat)}, "date": int(time.time()) - age, "text": "/sandcastle clear-lock shop"}
        services.updates = [{"update_id": 7, "message": message}]
        assert harness.project("listen", "--once").returncode == 0

    harness.run(FAIL)
    send("999")
    send(CHAT, age=600)
    assert is_locked(harness)
    send(CHAT)
    assert (is_locked(harness), services.messages[-1]["text"]) == (False, "shop is unlocked.")
