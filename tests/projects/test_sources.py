"""Values from a team's shared variables, from later pages, and from outside Vercel."""

import json
from pathlib import Path

from mocks import BLOG, SHOP, VERCEL_TOKEN, record
from support import TOKEN


def test_shared_variables_and_later_pages_are_granted_and_survive_a_refresh(harness, services, projects):
    services.page_size = 1
    for project, linked in (("prj_shop", "prj_shop"), ("blog", "prj_blog")):
        own = services.projects[project]
        services.shared += [
            {**own[0], "id": f"overridden-{linked}", "value": TOKEN, "projectId": [linked]},
            {**own.pop(1), "id": f"shared-{linked}", "projectId": [linked]},
        ]
    services.shared.append(record("OTHERS_KEY", TOKEN, projectId=["prj_other"]))
    assert harness.run('printf %s "$DATABASE_URL" > got').returncode == 0
    assert Path("tree/got").read_text() == SHOP["DATABASE_URL"]
    assert [projects().resolve_for_run(slug).env for slug in ("shop", "blog")] == [SHOP, BLOG]
    assert harness.project("refresh", "--drop-blockers").stdout.split() == ["shop", "+", "UNLISTED_KEY", "unreviewed"]


def test_a_token_that_may_not_list_shared_variables_removes_nothing(harness, services, projects):
    del services.projects["prj_shop"][1:3]
    services.failures = {"/v1/env?": [(403,)] * 2}
    (change,) = projects().refresh("shop", drop_blockers=True)
    assert (change["removed"], "shared variables" in change["notices"][0]) == ([], True)
    assert "listing, which is incomplete" in harness.run("true").stderr


def test_an_offline_run_needs_nothing_of_vercel(harness, services, projects):
    manifest = {key: value for key, value in json.loads(harness.shop.read_text()).items() if "vercel" not in key}
    harness.shop.write_text(json.dumps(manifest))
    supplied = {name: SHOP[name] for name in BLOG}
    dotenv = "".join(f"{name}={value}\n" for name, value in supplied.items())
    assert harness.run("true", "--offline", "--env-file=-", input=dotenv, env={"VERCEL_TOKEN": ""}).returncode == 0
    assert projects().resolve_for_run("shop", offline=True, values=supplied).env == supplied
    assert (harness.project("lint").returncode, services.requests) == (0, [])
    assert "DATABASE_URL is a blocker, but it was not supplied" in harness.run("true", "--offline", slug="blog").stderr
    assert "run with --offline" in harness.run("true").stderr
    assert harness.project("refresh", "--all").returncode == 0


def test_from_env_takes_granted_names_and_no_others(harness, services, projects, monkeypatch):
    own = {"ANTHROPIC_API_KEY": TOKEN, "STRIPE_SECRET_KEY": "made-up-1", "NEW_SERVICE_KEY": "made-up-2"}
    done = harness.run("env > got; echo $ANTHROPIC_API_KEY", "--from-env", env=own)
    assert (done.stdout, "rotate" in done.stderr) == ("[redacted:ANTHROPIC_API_KEY]\n", False)
    got = Path("tree/got").read_text()
    assert (TOKEN in got, "made-up" in got, "ANTHROPIC_API_KEY" in services.fetched()) == (True, False, False)
    for name, value in {**own, "DATABASE_URL": "x", "SHOP_LABEL": VERCEL_TOKEN}.items():
        monkeypatch.setenv(name, value)
    grant = projects().resolve_for_run("shop", from_env=True, offline=True, values={"DATABASE_URL": "wins"})
    assert grant.env == {"ANTHROPIC_API_KEY": TOKEN, "DATABASE_URL": "wins"}
    assert projects().resolve_for_run("shop").env == SHOP
