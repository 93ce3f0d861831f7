"""`Projects` in every host."""

import asyncio
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from envsieve import EnvsieveError
from mocks import BLOG, SHOP
from support import NODE, TOKEN, node_project


def request(harness, services, **more):
    settings = {
        "vercel_api": services.url,
        "state_dir": str(Path("state/envsieve").absolute()),
        "vercel_token": harness.env["VERCEL_TOKEN"],
    }
    return {
        "call": "project",
        "dir": str(Path(".harness").absolute()),
        "settings": settings,
        "slug": "shop",
        "run_id": "r1",
        "workdir": str(Path("tree").absolute()),
        **more,
    }


def test_every_host_resolves_runs_locks_and_is_locked_alike(harness, services, runner):
    def run(script, **more):
        return runner.ask(request(harness, services, command=["sh", "-c", script], **more))

    assert run('printf %s "$DATABASE_URL" > got; exit 3') == {"result": 3}
    assert Path("tree/got").read_text() == SHOP["DATABASE_URL"]
    assert run("printenv SHOP_LABEL > got", values={"SHOP_LABEL": "own"}) == {"result": 0}
    assert Path("tree/got").read_text() == "own\n"
    assert [run("true", **bad)["error"] for bad in ({"slug": "../x"}, {"run_id": "../x"}, {"slug": "none"})] == [
        "invalid-slug",
        "invalid-run-id",
        "unknown-project",
    ]
    assert run("echo 401 Unauthorized >&2") == {"result": 0}
    assert run("true")["error"] == "project-locked"
    assert "project-locked" in harness.run("true").stderr
    harness.project("unlock", "shop")
    Path("tree/.sandcastle").mkdir()
    Path("tree/.sandcastle/.env").write_text("VERCEL_TOKEN=")
    assert run("true")["error"] == "sandcastle-refused"


def test_python_resolves_two_projects_at_once_and_each_gets_its_own(projects):
    shared = projects()
    with ThreadPoolExecutor(8) as pool:
        grants = list(pool.map(shared.resolve_for_run, ["shop", "blog"] * 8))
    assert [grant.env for grant in grants] == [SHOP, BLOG] * 8
    assert "Wq83" not in f"{grants[0]!r} {grants[0].env} {grants[0].child_env} {vars(grants[0])}"


def test_python_config_fields_reports_scans_and_manifests(projects):
    alerts = []
    opened = projects(on_alert=alerts.append)
    with opened.resolve_for_run(project_slug="shop", run_id=f"py-{os.getpid()}") as grant:
        config = json.loads(Path(grant.config_file(prompt="hi", agent={"name": "codex"})).read_text())
        assert (config["prompt"], config["agent"]) == ("hi", {"name": "codex", "env": SHOP})
        with pytest.raises(EnvsieveError, match="DATABASE_URL is given twice"):
            grant.config_file(sandbox={"env": {"DATABASE_URL": "x"}})
        Path("tree/log").write_text(SHOP["ANTHROPIC_API_KEY"])
        assert grant.scan(["tree"])["findings"][0]["name"] == "ANTHROPIC_API_KEY"
        assert grant.report("all fine") is None
        assert [grant.report("authentication_error")] == alerts
    assert [lock["project_slug"] for lock in opened.locks()] == ["shop"]
    assert (opened.unlock("shop"), opened.unlock("shop")) == (True, False)
    assert opened.refresh("shop", dry_run=True)[0]["added"] == ["UNLISTED_KEY"]
    assert opened.init("new", project="blog")[0]["written"]
    assert [len(each["unreviewed"]) for each in opened.lint()] == [0, 2, 1]


def test_python_reports_lines_with_or_without_their_ends(projects):
    grant = projects(lock_on="never").resolve_for_run("shop")
    assert grant.report(["PASS returns 401 Unauthorized\n", "done"]) is None
    assert grant.report(["PASS one", b"HTTP 401: Bad credentials"])["alert_type"] == "env_var_auth_failed"
    assert grant.report(["Bad credentials\n", *["more\n"] * 49]) is not None


def test_a_python_grant_has_popen_and_the_asyncio_helper(projects, harness):
    grant = projects().resolve_for_run("shop", workdir="tree")
    command = ["sh", "-c", "echo $ANTHROPIC_API_KEY: Invalid API key; exit 3"]
    masked = b"[redacted:ANTHROPIC_API_KEY]: Invalid API key\n"

    async def run():
        process = await grant.create_subprocess_exec(*command, stdout=subprocess.PIPE)
        return await process.communicate()

    for communicate in (lambda: grant.popen(command, stdout=subprocess.PIPE).communicate(), lambda: asyncio.run(run())):
        grant.alert = None
        assert (communicate()[0], grant.alert["var_name"]) == (masked, "ANTHROPIC_API_KEY")
    assert [row["exit_code"] for row in harness.audit("sandcastle_run_finished")] == [3, 3]


@pytest.mark.parametrize("script", ["projects.check.js", "sandcastle.check.js", "operations.check.js"])
def test_node(harness, services, script):
    node_project(Path.cwd())
    program = Path(__file__).with_name(script).read_text()
    given = {"url": services.url, "SHOP": SHOP, "BLOG": BLOG, "TOKEN": TOKEN}
    env = {**harness.env, "HOME": str(Path.cwd()), "GIVEN": json.dumps(given)}
    done = subprocess.run([NODE, "--input-type=module"], input=program, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout.endswith("done\n")) == (0, True), done.stderr
