"""An edited manifest is refused wherever an agent could have reached it, and a slug names no other repository."""

import json
import subprocess
from pathlib import Path

import pytest
from envsieve import EnvsieveError, Projects
from mocks import VERCEL_TOKEN
from support import envsieve

IN_REPO = "mkdir -p repo/src; git init -q repo; mv .harness repo/"


def shell(script):
    subprocess.run(script, shell=True, check=True)


def outcome(harness, *arguments, **options):
    done = harness.project("run", *arguments, "--", "true", **options)
    return "granted" if done.returncode == 0 else done.stderr.split("[")[1].split("]")[0]


def register(folder, **fields):
    Path(folder, "projects.json").write_text(json.dumps({"projects": [{"id": "shop", **fields}]}))


@pytest.mark.parametrize(
    ("layout", "start", "folder", "tree", "expected"),
    [
        (IN_REPO, ".", "repo/.harness", "repo/src", "untrusted-policy"),
        (f"{IN_REPO}; git init -q repo/src", ".", "repo/.harness", "repo/src", "untrusted-policy"),
        (f"{IN_REPO}; ln -s repo/src link", ".", "repo/.harness", "link", "untrusted-policy"),
        (f"{IN_REPO}; ln -s repo/.harness link", ".", "link", "repo", "untrusted-policy"),
        ("mkdir other; ln -s ../.harness tree/.harness", "other", "../tree/.harness", "../tree", "untrusted-policy"),
        ("ln -s ../.harness tree/hop; ln -s tree/hop link", ".", "link", "tree", "untrusted-policy"),
        ("mkdir tree/src", ".", "tree/src/../../.harness", "tree", "untrusted-policy"),
        (
            "cd .harness/env-manifests; mv shop.json ../../tree; ln -s ../../tree/shop.json .",
            ".",
            ".harness",
            "tree",
            "untrusted-policy",
        ),
        ("git init -q tree", ".", "tree/../.harness", "tree", "granted"),
        ("git init -q tree; mkdir tree/src", "tree/src", "../../.harness", ".", "granted"),
        ("mkdir tree-2; mv .harness tree-2", ".", "tree-2/.harness", "tree", "granted"),
        (IN_REPO, ".", "repo/.harness", "tree", "granted"),
    ],
)
def test_a_named_work_tree(harness, layout, start, folder, tree, expected):
    shell(layout)
    assert outcome(harness, "shop", f"--dir={folder}", f"--workdir={tree}", cwd=start) == expected


@pytest.mark.parametrize("workdir", [".", "src", "../tree", "absent", None])
@pytest.mark.parametrize("is_repository", [True, False])
def test_the_registry_cannot_move_the_work_tree_away_from_an_edited_manifest(harness, workdir, is_repository):
    shell(IN_REPO if is_repository else f"{IN_REPO}; rm -r repo/.git")
    harness.shop = "repo" / harness.shop
    register("repo/.harness", workdir=workdir)
    if not is_repository and workdir == "../tree":
        assert outcome(harness, "shop", cwd="repo") == "granted"
    else:
        assert outcome(harness, "shop", cwd="repo") == "untrusted-policy"
    envsieve("policy", "trust", harness.shop)
    assert outcome(harness, "shop", cwd="repo") == "granted"
    harness.edit("STRIPE_SECRET_KEY", criticality="optional")
    assert outcome(harness, "shop", cwd="repo") == "untrusted-policy"


@pytest.mark.parametrize("named_in", ["the registry", "the manifest"])
def test_naming_a_slug_does_not_skip_the_check_of_the_remote(harness, services, named_in):
    manifest = json.loads(harness.shop.read_text())
    harness.shop.write_text(json.dumps({**manifest, "repo": "acme/shop" if named_in == "the manifest" else None}))
    register(".harness", repo="acme/shop" if named_in == "the registry" else None)
    shell("git init -q tree; git -C tree remote add origin git@git.test:acme/blog.git")
    assert outcome(harness, "shop", "--workdir=tree") == "wrong-repository"
    assert services.requests == []
    assert outcome(harness, "shop", "--dir=../.harness", cwd="tree") == "wrong-repository"
    projects = Projects(vercel_api=services.url, vercel_token=VERCEL_TOKEN, state_dir="state")
    with pytest.raises(EnvsieveError, match="not the project's repository"):
        projects.resolve_for_run("shop").run(["true"], cwd="tree")
    with pytest.raises(EnvsieveError, match="not the pinned one"):
        projects.resolve_for_run("shop", pin=None)
    shell("git -C tree remote set-url origin https://git.test/acme/shop")
    assert outcome(harness, "shop", "--workdir=tree") == "granted"
