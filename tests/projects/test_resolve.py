"""What a run gets, and what Vercel is asked for."""

import json
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest
from mocks import BOT_TOKEN, NEVER, SHOP, VERCEL_TOKEN, record
from support import TOKEN, envsieve


def child_env(harness, *flags, **options):
    done = harness.run("env -0 > env", *flags, **options)
    assert done.returncode == 0, done.stderr
    return dict(entry.split("=", 1) for entry in Path("tree/env").read_text().split("\0")[:-1])


def refusal(done):
    assert (done.returncode, VERCEL_TOKEN in done.stderr) == (125, False), done.stderr
    return done.stderr


def test_the_child_gets_its_grant_and_nothing_that_the_manifest_speaks_of(harness, services):
    Path("base.toml").write_text('version = 1\nenv.allow = ["*"]')
    own = {**dict.fromkeys(NEVER[:3], "the-orchestrators-7"), "DATABASE_URL": "x", "ALIAS": VERCEL_TOKEN, "MINE": "1"}
    env = child_env(harness, "--policy=base.toml", env=own)
    assert {name: value for name, value in env.items() if name not in ("PATH", "HOME", "PWD", "XDG_STATE_HOME")} == {
        **SHOP,
        "MINE": "1",
    }
    assert services.fetched() == set(SHOP)
    assert services.requests[0] == "/v10/projects/prj_shop/env?slug=acme"
    (row,) = harness.audit("sandcastle_env_resolved")
    assert (row["project_slug"], row["actor_role"], row["var_count"], row["var_names"]) == (
        "shop",
        "Builder",
        3,
        sorted(SHOP),
    )


def test_granted_secrets_are_masked_and_granted_settings_are_not(harness, services):
    services.projects["prj_shop"][2]["value"] = "claude-sonnet-4-5-20250929"
    harness.edit("PORT", criticality="optional")
    services.projects["prj_shop"].append(record("PORT", "8080", type="plain", target="production"))
    done = harness.run(f"echo $SHOP_LABEL $PORT $DATABASE_URL {VERCEL_TOKEN} {BOT_TOKEN} NEW_TOKEN={TOKEN}")
    assert done.stdout.split() == [
        *("claude-sonnet-4-5-20250929", "8080", "postgres://shop:[redacted:DATABASE_URL]@db.test/shop"),
        *("[redacted:VERCEL_TOKEN]", "[redacted:TELEGRAM_BOT_TOKEN]", "NEW_TOKEN=[redacted:NEW_TOKEN]"),
    ]
    unreviewed, leaked = done.stderr.splitlines()
    assert unreviewed == "envsieve: withheld as unreviewed: NEW_SERVICE_KEY"
    assert "showed TELEGRAM_BOT_TOKEN, VERCEL_TOKEN, which are withheld" in leaked
    assert "PORT" not in services.fetched()


def test_an_always_skipped_name_is_not_granted_whatever_the_manifest_says(harness, services):
    for name in ("VERCEL_TOKEN", "NEXT_PUBLIC_URL", "ADMIN_PASSWORD"):
        harness.edit(name, criticality="blocker")
    assert not set(NEVER) & (set(child_env(harness)) | services.fetched())


def test_the_base_policys_denies_bind_the_grant(harness, services):
    Path("base.toml").write_text('version = 1\nenv.deny = ["DATABASE_*"]')
    assert "DATABASE_URL is a blocker, but it is denied" in refusal(harness.run("true", "--policy=base.toml"))
    assert "DATABASE_URL" not in services.fetched()


def test_only_the_targets_own_value_counts(harness, services):
    records = services.projects["prj_shop"]
    records += [
        record("DATABASE_URL", "preview", id="id-p", target=["preview"]),
        record("DATABASE_URL", "branch", id="id-b", gitBranch="x"),
    ]
    assert child_env(harness)["DATABASE_URL"] == SHOP["DATABASE_URL"]
    harness.edit("DATABASE_URL", target="Preview")
    assert child_env(harness)["DATABASE_URL"] == "preview"


@pytest.mark.parametrize("write_only", [{"type": "sensitive"}, {"visibility": "secret"}])
def test_a_write_only_blocker_stops_the_run_until_it_is_supplied(harness, services, write_only):
    services.projects["prj_shop"][0].update(write_only)
    for missing in ("", 'ANTHROPIC_API_KEY="[SENSITIVE]"', 'ANTHROPIC_API_KEY=""'):
        assert "ANTHROPIC_API_KEY is a blocker, but it is write-only" in refusal(
            harness.run("true", "--env-file=-", input=missing)
        )
    env = child_env(harness, "--env-file=-", input=f"ANTHROPIC_API_KEY={TOKEN}\nSTRIPE_SECRET_KEY=made-up-9")
    assert (env["ANTHROPIC_API_KEY"], "STRIPE_SECRET_KEY" in env) == (TOKEN, False)
    assert [row["code"] for row in harness.audit("sandcastle_env_refused")] == ["missing-required"] * 3


def test_a_missing_degraded_variable_alerts_and_the_run_goes_on(harness, services):
    harness.edit("SENTRY_DSN", criticality="degraded")
    assert "running without SENTRY_DSN" in harness.run("true").stderr
    assert harness.audit("cfo_alert")[0]["alert_type"] == "env_var_missing"
    assert "SENTRY_DSN" in services.messages[0]["text"]


def test_values_are_fetched_concurrently(harness, services):
    services.before_value = threading.Barrier(3, timeout=10).wait
    assert child_env(harness).items() >= SHOP.items()


def test_retry_after_is_honoured(harness, services):
    services.failures = {"/v10/": [(429, {"Retry-After": "1"})], "id-DATABASE_URL": [(500,), (503,)]}
    started = time.monotonic()
    assert child_env(harness).items() >= SHOP.items()
    assert time.monotonic() - started >= 1


@pytest.mark.parametrize(
    ("answers", "tries"),
    [
        ([(403,)], 1),
        ([(404,)], 1),
        ([(500,)] * 9, 4),
        ([(429, {"Retry-After": "3600"})], 1),
        ([(302, {"Location": "/elsewhere"})], 1),
    ],
)
def test_an_error_from_vercel_starts_nothing_after_bounded_retries(harness, services, answers, tries):
    services.failures = {"/v10/": list(answers)}
    assert f"[vercel-failed]: Vercel answered {answers[0][0]}" in refusal(harness.run("touch started"))
    assert (len(services.requests), Path("tree/started").exists()) == (tries, False)


@pytest.mark.parametrize("bad", ["../x", "a/b", "", "a b"])
def test_a_slug_or_run_id_that_could_leave_its_folder_is_refused(harness, services, bad):
    assert "invalid-slug" in refusal(harness.run("true", slug=bad))
    assert "invalid-run-id" in refusal(harness.run("true", f"--run-id={bad}"))
    assert services.requests == []


def test_an_api_address_must_be_https_or_loopback(harness):
    for url in (
        "http://vercel.test",
        "http://127.0.0.1@vercel.test",
        "http://localhost.vercel.test",
        "ftp://127.0.0.1",
    ):
        assert "must be https://" in envsieve("project", "lint", f"--vercel-api={url}").stderr


@pytest.mark.parametrize(
    ("proxies", "greeting"),
    [
        ({"HTTPS_PROXY": "http://{}", "ALL_PROXY": "socks5://127.0.0.1:1"}, b"CONNECT vercel.test:443"),
        ({"https_proxy": "{}", "HTTP_PROXY": "http://127.0.0.1:1", "NO_PROXY": "cel.test"}, b"CONNECT vercel.test:443"),
        ({"ALL_PROXY": "socks5h://{}"}, b"\x05"),
        ({"ALL_PROXY": "socks://{}"}, b"\x05"),
        ({"ALL_PROXY": "socks4a://{}"}, b"\x04"),
        ({"HTTPS_PROXY": "{}", "ALL_PROXY": "gopher://127.0.0.1:1"}, b"CONNECT vercel.test:443"),
    ],
)
def test_requests_take_the_proxy_for_https(harness, proxies, greeting):
    heard = []

    def listen():
        with proxy, proxy.accept()[0] as client:
            heard.append(client.recv(len(greeting), socket.MSG_WAITALL))

    proxy = socket.create_server(("127.0.0.1", 0))
    env = {name: value.format(f"127.0.0.1:{proxy.getsockname()[1]}") for name, value in proxies.items()}
    threading.Thread(target=listen, daemon=True).start()
    envsieve("project", "refresh", "shop", "--vercel-api=https://vercel.test", env={**harness.env, **env})
    assert heard == [greeting]


def test_a_proxy_that_cannot_be_used_is_no_reason_to_go_direct(harness):
    env = {**harness.env, "HTTPS_PROXY": f"gopher://bob:{TOKEN}@127.0.0.1:1"}
    message = envsieve("project", "refresh", "shop", "--vercel-api=https://vercel.test", env=env).stderr
    assert "HTTPS_PROXY is not the address of an HTTP or SOCKS proxy" in message


def test_a_manifest_inside_the_work_tree_must_be_pinned_or_trusted(harness, services):
    def runs(*flags):
        return harness.project("run", "shop", *flags, "--", "true").returncode == 0

    assert "untrusted-policy" in refusal(harness.project("run", "shop", "--workdir=.", "--", "true"))
    assert services.requests == []
    assert not runs()
    assert runs("--pin", envsieve("policy", "digest", harness.shop).stdout.strip())
    envsieve("policy", "trust", harness.shop)
    assert runs()
    harness.shop.write_text(harness.shop.read_text().replace("prj_shop", "blog"))
    assert not runs()


def test_a_work_tree_maps_to_its_project_and_the_remote_can_only_refuse(harness):
    def run(tree):
        return harness.project("run", f"--workdir={tree}", "--", "sh", "-c", "echo $DATABASE_URL")

    projects = [{"id": "shop", "repo": "acme/shop", "workdir": "tree/shop-*"}, {"id": "blog", "repo": "acme/blog"}]
    Path(".harness/projects.json").write_text(json.dumps({"projects": projects}))
    for name, origin in [
        ("shop-1", "git@git.test:Acme/shop.git"),
        ("shop-2", f"https://{TOKEN}@git.test/acme/blog"),
        ("blog", "acme/blog"),
    ]:
        subprocess.run(
            f"git init -q tree/{name} && git -C tree/{name} remote add origin {origin}", shell=True, check=True
        )
    assert run("tree/shop-1").stdout.endswith("/shop\n")
    assert "wrong-repository" in refusal(run("tree/shop-2"))
    assert "unknown-project" in refusal(run("tree/blog"))
    assert "projects.json lies inside the work tree" in refusal(run("."))


def test_sandcastles_own_env_file_cannot_add_to_the_grant(harness):
    Path("tree/.sandcastle").mkdir()
    Path("tree/.sandcastle/.env").write_text("DATABASE_URL=\nTZ=\n")
    assert harness.run("true").returncode == 0
    Path("tree/.sandcastle/.env").write_text(f"VERCEL_TOKEN=\nSTRIPE_SECRET_KEY=\nDATABASE_URL={TOKEN}\n")
    message = refusal(harness.run("true"))
    assert [word in message for word in ("VERCEL_TOKEN", "STRIPE_SECRET_KEY", "DATABASE_URL", TOKEN)] == [
        True,
        True,
        True,
        False,
    ]
