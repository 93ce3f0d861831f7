"""`init`, `refresh` and `lint`, and a manifest as a policy."""

import json
import subprocess
from pathlib import Path

import jsonschema
import pytest
from mocks import SHOP, record
from support import BINARY, ROOT, TOKEN, envsieve

SCHEMA = json.loads((ROOT / "schemas/manifest.schema.json").read_text())


def changes(done):
    assert done.returncode == 0, done.stderr
    return [
        (each["slug"], each["added"], each["removed"], each["written"]) for each in json.loads(done.stdout)["projects"]
    ]


def test_init_classifies_names_grants_none_and_fetches_no_value(harness, services):
    harness.project("init", "new", "--team=team_1", "--project=prj_shop")
    text = harness.shop.with_name("new.json").read_text()
    manifest = json.loads(text)
    jsonschema.validate(manifest, SCHEMA)
    categories = {entry["name"]: entry["category"] for entry in manifest["vars"]}
    assert (categories["DATABASE_URL"], categories["STRIPE_SECRET_KEY"], categories["ANTHROPIC_API_KEY"]) == (
        "database",
        "payments",
        "ai-provider",
    )
    assert {entry["criticality"] for entry in manifest["vars"]} == {"unknown"}
    assert not {"VERCEL_TOKEN", "NEXT_PUBLIC_URL"} & set(categories)
    assert services.requests == ["/v10/projects/prj_shop/env?teamId=team_1", "/v1/env?projectId=prj_shop&teamId=team_1"]
    assert harness.project("init", "new", "--project=prj_shop").returncode == 2


def test_init_for_all_writes_the_missing_manifests(harness):
    harness.shop.with_name("blog.json").unlink()
    Path(".harness/projects.json").write_text('{"projects": [{"id": "shop"}, {"id": "blog", "repo": "acme/blog"}]}')
    assert changes(harness.project("init", "--json")) == [("blog", ["ANTHROPIC_API_KEY", "DATABASE_URL"], [], True)]


def test_refresh_keeps_reviews_and_unknown_fields_and_no_change_is_no_diff(harness, services):
    harness.edit("DATABASE_URL", owner="data team")
    harness.shop.write_text(json.dumps({"notes": "first", **json.loads(harness.shop.read_text())}))
    before = harness.shop.read_text()
    del services.projects["prj_shop"][2]
    expected = [("blog", [], [], False), ("shop", ["UNLISTED_KEY"], ["SHOP_LABEL"], False)]
    assert changes(harness.project("refresh", "--json", "--dry-run")) == expected
    assert harness.shop.read_text() == before

    assert harness.project("refresh").stdout.split() == [
        "shop",
        "+",
        "UNLISTED_KEY",
        "unreviewed",
        "shop",
        "-",
        "SHOP_LABEL",
    ]
    old, new = json.loads(before), json.loads(after := harness.shop.read_text())
    assert (list(new), new["skipped"]) == (list(old), old["skipped"])
    assert new["vars"][:-1] == [entry for entry in old["vars"] if entry["name"] != "SHOP_LABEL"]
    assert changes(harness.project("refresh", "shop", "--json")) == [("shop", [], [], False)]
    assert harness.shop.read_text() == after


@pytest.mark.parametrize("more", [{"pagination": {"next": 1700000000}}, {"hiddenProductionEnvCount": 2}])
def test_an_incomplete_listing_removes_nothing(harness, services, more):
    services.shape = lambda records: {"envs": [], **more}
    assert changes(harness.project("refresh", "shop", "--json")) == [("shop", [], [], False)]


def test_a_bare_record_is_a_listing_of_one(harness, services):
    services.shape = lambda records: records[0]
    done = harness.project("refresh", "blog", "--json", "--drop-blockers")
    assert changes(done) == [("blog", [], ["DATABASE_URL"], True)]


def test_dropping_a_blocker_needs_a_flag(harness, services, projects):
    del services.projects["blog"][1]
    assert "without --drop-blockers: DATABASE_URL" in harness.project("refresh", "blog").stderr
    assert [projects().refresh("blog", drop_blockers=flag)[0]["removed"] for flag in (False, True)] == [
        [],
        ["DATABASE_URL"],
    ]


def test_a_raw_listing_removes_a_name_only_if_it_is_complete_for_its_target(harness, services, projects):
    before = harness.shop.read_text()
    partial = json.dumps({"envs": services.projects["prj_shop"][:2]})
    assert "kept though not listed: SHOP_LABEL" in harness.project("refresh", "shop", "--raw=-", input=partial).stderr
    for records in ([], [record("DATABASE_URL", "x", target=["preview"])]):
        raw = json.dumps({"envs": records})
        assert harness.project("refresh", "shop", "--raw=-", "--complete", "--drop-blockers", input=raw).returncode == 0
        projects().refresh("shop", raw=raw)
    assert harness.shop.read_text() == before
    assert "SHOP_LABEL" in projects().refresh("shop", raw=partial, complete=True)[0]["removed"]


@pytest.mark.parametrize(("start", "indent", "end"), [("", "  ", "\n"), ("\ufeff", "\t", "\r\n")])
def test_a_new_name_is_one_new_line(harness, projects, start, indent, end):
    before = start + harness.shop.read_text().replace("  ", indent).replace("\n", end)
    entry = '{ "name": "UNLISTED_KEY", "target": "production", "category": "unknown", "criticality": "unknown" }'
    expected = before.replace(f"}}{end}{indent}]", f"}},{end}{indent * 2}{entry}{end}{indent}]")
    for refresh in (lambda: harness.project("refresh", "shop"), lambda: projects().refresh("shop")):
        harness.shop.write_bytes(before.encode())
        refresh()
        after = harness.shop.read_bytes()
        assert after.decode() == expected.replace("2027-01-01T00:00:00Z", json.loads(after)["generated_at"])


def test_one_projects_404_does_not_stop_the_others(harness, services, projects):
    del services.projects["blog"]
    blog, shop = projects().refresh(dry_run=True)
    assert (blog["error"], shop["error"], shop["added"]) == ("vercel-failed", None, ["UNLISTED_KEY"])
    done = harness.project("refresh", "--all")
    assert (done.returncode, "blog: Vercel answered 404" in done.stderr) == (2, True)
    assert "UNLISTED_KEY" in harness.shop.read_text()


def test_a_raw_listing_leaves_its_values_and_other_targets_alone(harness, services):
    harness.edit("PREVIEW_ONLY", target="preview", criticality="optional")
    raw = json.dumps({"envs": [*services.projects["prj_shop"], record("FRESH", TOKEN, target="production")]})
    assert changes(harness.project("refresh", "shop", "--json", "--raw=-", input=raw)) == [
        ("shop", ["FRESH", "UNLISTED_KEY"], [], True)
    ]
    assert (TOKEN in harness.shop.read_text(), services.requests) == (False, [])
    assert harness.project("refresh", "shop", "--raw=-", input='{"error": {}}').returncode == 2


def test_a_token_pasted_as_a_name_reaches_neither_the_manifest_nor_a_notice(harness, services):
    pasted = "xai-A0" + "l" * 80
    raw = json.dumps({"envs": [*services.projects["prj_shop"], record(pasted, "x", target="production")]})
    done = harness.project("refresh", "shop", "--raw=-", input=raw)
    assert "looks like a secret" in done.stdout + done.stderr
    assert pasted not in harness.shop.read_text() + done.stdout + done.stderr
    assert harness.project("lint").returncode == 0


def test_lint_names_the_unreviewed_and_passes_over_the_schema(harness):
    harness.shop.with_name("manifest.schema.json").write_text(json.dumps(SCHEMA))
    jsonschema.validate(json.loads(harness.shop.read_text()), SCHEMA)
    done = harness.project("lint")
    assert (done.returncode, done.stdout.endswith("shop.json: withheld as unreviewed: NEW_SERVICE_KEY\n")) == (0, True)


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ('"category": "database"', '"value": "violet-anchor-19"', "holds a value"),
        ('"version"', f'"notes": "use {SHOP["DATABASE_URL"]}", "version"', "holds a value"),
        ('"SHOP_LABEL"', '"SHOP_LABEL=violet-anchor-19"', "never values"),
        ('"project_slug": "shop"', '"project_slug": "blog"', "not the file's name"),
        ('"optional"', '"blokker"', "must be one of"),
        ('"SHOP_LABEL"', '"DATABASE_URL"', "repeats a name"),
        ('"1.0"', '"2.0"', "version 1.0 only"),
    ],
)
def test_lint_and_run_reject(harness, old, new, why):
    harness.shop.write_text(harness.shop.read_text().replace(old, new))
    done = harness.project("lint")
    assert (done.returncode, why in done.stdout, "violet" in done.stdout or "Wq83" in done.stdout) == (1, True, False)
    assert harness.run("true").returncode == 125


def test_a_manifest_works_as_a_policy(harness):
    report = json.loads(
        envsieve("explain", "--json", "--policy", harness.shop, "DATABASE_URL", "NEW_SERVICE_KEY", "ADMIN_X").stdout
    )
    assert [each["reason"] for each in report["decisions"]] == ["denied", "allowed", "unlisted"]
    assert report["decisions"][1]["source"].endswith("shop.json:9")


def test_a_full_disk_leaves_the_manifest_whole(harness):
    harness.edit("GONE", criticality="optional")
    script = f"""
        mkdir disk; mount -t tmpfs -o size=32k disk disk; cp -R .harness disk
        cat /dev/zero > disk/filler 2> /dev/null || true
        {BINARY} project refresh shop --dir disk/.harness {" ".join(harness.apis)} || cp -R disk/.harness after
    """
    done = subprocess.run(["unshare", "-Urm", "sh", "-ec", script], env=harness.env, capture_output=True, text=True)
    assert "No space left on device" in done.stderr
    left = {path.name: path.read_text() for path in Path("after/env-manifests").iterdir()}
    assert left == {path.name: path.read_text() for path in harness.shop.parent.iterdir()}
