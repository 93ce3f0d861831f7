"""Authentication failures: the audit row, the messages and the lock."""

import json
import re
import time
from contextlib import nullcontext
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from envsieve import EnvsieveError
from mocks import BOT_TOKEN, CHAT, record
from support import TOKEN, wait_until

FAIL = "echo 'anthropic: 401 Unauthorized' >&2; exit 1"
LOCK = Path("state/envsieve/locks/shop.json")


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
    assert harness.is_locked()
    assert harness.run("true", slug="blog").returncode == 0
    assert harness.project("locks").stdout.splitlines()[1].startswith("shop ")
    harness.project("unlock", "shop")
    assert not harness.is_locked()


def test_a_lock_ends_after_its_hour(harness):
    harness.run(FAIL)
    lock = json.loads(LOCK.read_text())
    since, until = (time.mktime(time.strptime(lock[key], "%Y-%m-%dT%H:%M:%SZ")) for key in ("since", "until"))
    assert until - since == 3600
    LOCK.write_text(json.dumps({**lock, "until": lock["since"]}))
    assert (harness.is_locked(), harness.project("locks").stdout) == (False, "")


def test_a_damaged_lock_still_locks(harness):
    harness.run(FAIL)
    LOCK.write_text("{")
    assert harness.is_locked()


def test_the_lock_holds_when_the_notification_fails(harness, services):
    services.failures = {"sendMessage": [(500,)] * 9}
    done = harness.run(FAIL)
    assert ("Telegram answered 500" in done.stderr, BOT_TOKEN.split(":")[1] in done.stderr) == (True, False)
    assert harness.is_locked()


@pytest.mark.parametrize(
    ("script", "flags", "alerts", "locks"),
    [
        ("echo Invalid API key", [], True, True),
        ("echo Invalid API key", ["--lock-on=failure"], True, False),
        ("echo Invalid API key; exit 1", ["--lock-on=never"], True, False),
        ("echo PASS returns 401 Unauthorized without a session", [], False, False),
        ("echo Failed to authenticate. API Error: 401 Invalid bearer token", [], True, True),
        ("echo HTTP 401: Bad credentials", [], True, True),
        ("echo 401 Incorrect API key provided", [], True, True),
        ("echo API key not valid", [], True, True),
        ("echo permission_denied; seq 49; exit 1", ["--lock-on=failure"], True, True),
        ("echo permission_denied; seq 50; exit 1", [], False, False),
        ("echo 401 tests passed; exit 1", [], False, False),
    ],
)
def test_what_alerts_and_what_locks(harness, services, script, flags, alerts, locks):
    harness.run(script, *flags)
    assert (bool(services.messages), harness.is_locked()) == (alerts, locks)


def test_the_likeliest_variable_follows_the_message(harness):
    harness.run("echo 'FATAL: password authentication failed for user app'")
    assert harness.audit("cfo_alert")[0]["var_names"] == ["DATABASE_URL"]


def test_a_run_without_a_blocker_raises_nothing(harness, services):
    harness.shop.write_text(harness.shop.read_text().replace("blocker", "optional"))
    harness.run(FAIL)
    assert (services.messages, harness.is_locked()) == ([], False)


def test_an_inherited_keys_failure_is_not_blamed_on_a_granted_one(harness, services, projects):
    harness.shop.write_text(harness.shop.read_text().replace("ANTHROPIC", "GEMINI"))
    services.projects["prj_shop"].append(record("GEMINI_API_KEY", "fk-demo-Pl4Ok9Ij2Uh7Yg1Tf5Rd"))
    Path("base.toml").write_text('version = 1\nenv.allow = ["ANTHROPIC_API_KEY"]')
    failure = "API Error: 401 authentication_error: invalid x-api-key"
    harness.run(f"echo {failure}", "--policy=base.toml", "--lock-on=never", env={"ANTHROPIC_API_KEY": TOKEN})
    assert harness.audit("cfo_alert")[0]["var_names"] == ["ANTHROPIC_API_KEY"]
    alert = projects().resolve_for_run("shop").report(failure)
    assert (alert["var_name"], alert["var_names"], "GEMINI" in alert["text"]) == (None, [], False)
    assert "check its credentials" in harness.run("true").stderr


def test_only_what_this_run_added_to_sandcastles_log_counts(harness, projects):
    log = Path("tree/.sandcastle/logs/main.log")
    log.parent.mkdir(parents=True)
    log.write_text("Invalid API key\n")
    harness.run("echo fine >> .sandcastle/logs/main.log; mkfifo .sandcastle/logs/pipe.log")
    grant = projects().resolve_for_run("shop", workdir="tree")
    assert (grant.report(""), harness.is_locked()) == (None, False)
    harness.run("echo API key not valid >> .sandcastle/logs/main.log")
    assert harness.is_locked()
    assert [bool(grant.report("")) for _ in range(2)] == [True, False]


def lasts(lock):
    return datetime.fromisoformat(lock["until"]) - datetime.fromisoformat(lock["since"])


def test_lock_for_sets_the_period_and_never_shortens_a_lock(harness, projects):
    brief = projects(lock_for=timedelta(minutes=5))
    grant = brief.resolve_for_run("shop")
    grant.report("Invalid API key")
    assert lasts(brief.locks()[0]) == timedelta(minutes=5)
    brief.unlock("shop")
    harness.run(FAIL, "--lock-for=1d")
    (long,) = brief.locks()
    assert (lasts(long), grant.report("Invalid API key")["locked_until"]) == (timedelta(days=1), long["until"])
    for bad in ("0", "-5m", "soon", "400d"):
        assert "a lock lasts from 1s" in harness.run("true", f"--lock-for={bad}").stderr


@pytest.mark.parametrize(("criticality", "status"), [("blocker", 125), ("degraded", 0)])
def test_a_missing_variable_alerts_once_for_each_lock_period(harness, services, projects, criticality, status):
    def resolve():
        with pytest.raises(EnvsieveError, match="is a blocker") if status else nullcontext():
            projects().resolve_for_run("shop")

    harness.edit("SENTRY_DSN", criticality=criticality)
    assert [harness.run("true").returncode for _ in range(2)] == [status] * 2
    resolve()
    (row,) = harness.audit("cfo_alert")
    assert (row["alert_type"], row["var_name"], len(services.messages)) == ("env_var_missing", "SENTRY_DSN", 1)
    harness.edit("QUEUE_URL", criticality=criticality)
    harness.run("true", "--lock-for=1s")
    assert "QUEUE_URL" in services.messages[1]["text"]
    wait_until(lambda: resolve() or len(services.messages) == 3)


def test_an_alert_that_reached_nobody_is_tried_again(harness, services):
    harness.edit("SENTRY_DSN", criticality="degraded")
    services.failures = {"sendMessage": [(400,)]}
    harness.run("true")
    harness.run("true")
    assert len(services.messages) == 1


def test_a_lock_stops_the_runs_in_flight_that_ask_for_it(harness, projects):
    def waits(name):
        # The output stays open for as long as the grandchild lives.
        return f"sh -c 'touch {name}; until [ -e go ]; do sleep 0.05; done'; echo finished"

    stopped = harness.start(waits("a"), "--stop-on-lock")
    spared = [harness.start(waits("b")), harness.start(waits("c"), "--stop-on-lock", slug="blog")]
    grant = projects(stop_on_lock=True).resolve_for_run("shop", workdir="tree")
    assert grant.run(["cat"], input=b"in", capture_output=True, check=True).stdout == b"in"
    from_python = grant.popen(["sh", "-c", waits("d")])
    try:
        wait_until(lambda: len(list(Path("tree").iterdir())) == 4)
        harness.run(FAIL)
        output, errors = stopped.communicate(timeout=30)
        assert (stopped.returncode, output, "stopped, since shop is locked" in errors) == (-15, "", True)
        assert from_python.wait(30) == -15
    finally:
        Path("tree/go").touch()
    assert [run.communicate(timeout=30)[0] for run in spared] == ["finished\n"] * 2
    assert len(harness.audit("sandcastle_run_stopped")) == 2
    with pytest.raises(EnvsieveError, match="shop is locked"):
        grant.run(["true"])


def test_no_audit_record_looks_like_a_leak(harness, services):
    for name in ("WEBHOOK_SECRET", "SESSION_TOKEN"):
        harness.edit(name, criticality="degraded")
    services.failures = {"sendMessage": [(400,)]}
    harness.run(f"echo {BOT_TOKEN}; {FAIL}", "--run-id=0123456789abcdef0123456789abcdef")
    harness.run("true")
    harness.project("unlock", "shop")
    log = Path("state/envsieve/audit.jsonl").read_text().splitlines()
    assert len({json.loads(line)["event"] for line in log}) >= 8
    pattern = r"[A-Z_]{4,}_(KEY|TOKEN|SECRET|PASSWORD)[^A-Z_]+[A-Za-z0-9/+=]{16,}"
    assert [line for line in log if re.search(pattern, line)] == []


def test_a_run_that_ignores_sigterm_is_killed_and_still_reported(harness):
    script = "trap '' TERM; touch ready; cat {config} > /dev/null; sleep 50"
    run = harness.start(script, "--stop-on-lock", f"--run-id={harness.run_id}")
    wait_until(Path("tree/ready").exists)
    harness.run(FAIL)
    run.communicate(timeout=40)
    (row,) = harness.audit("sandcastle_run_stopped")
    assert (run.returncode, row["run_id"], harness.config.exists()) == (-9, harness.run_id, False)
