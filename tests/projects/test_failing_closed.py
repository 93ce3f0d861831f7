"""An error is never taken for "nothing to check"."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from support import envsieve

CLONE = "git init -q tree; git -C tree remote add origin https://git.test/{}"
COMMIT = "git -C main -c user.name=a -c user.email=a@b.test commit -q --allow-empty -m first"
CHECKOUTS = {
    "a clone": CLONE,
    "a folder in one": CLONE.replace("tree", "outer") + "; rmdir tree; mkdir outer/src; ln -s outer/src tree",
    "a linked work tree": CLONE.replace("tree", "main") + f"; {COMMIT}; git -C main worktree add -q ../tree",
    "a separate git folder": CLONE.replace("init", "init --separate-git-dir=store"),
    "a bare repository": CLONE.replace("init", "init --bare"),
    "an included file": "git init -q tree; git -C tree config include.path more; "
    "git config -f tree/.git/more remote.origin.url https://git.test/{}",
}


def outcome(harness, *flags, **options):
    done = harness.project("run", "shop", "--workdir=tree", *flags, "--", "/bin/true", **options)
    return "granted" if done.returncode == 0 else done.stderr.split("[")[1].split("]")[0]


@pytest.fixture(autouse=True)
def _registered(harness):
    Path(".harness/projects.json").write_text(json.dumps({"projects": [{"id": "shop", "repo": "acme/shop"}]}))


@pytest.mark.parametrize("checkout", CHECKOUTS)
@pytest.mark.parametrize(("origin", "expected"), [("acme/shop", "granted"), ("acme/blog", "wrong-repository")])
def test_the_remote_is_checked_without_git(harness, checkout, origin, expected):
    subprocess.run(["sh", "-ec", CHECKOUTS[checkout].format(origin)], check=True)
    assert outcome(harness, env={"PATH": "/nowhere"}) == expected


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        ("echo '[broken' >> tree/.git/config", "unreadable"),
        ("rm tree/.git/config; mkdir tree/.git/config", "unreadable"),
        ("rm -r tree/.git; echo 'gitdir: ../gone' > tree/.git", "unreadable"),
        ("rm tree/.git/HEAD", "wrong-repository"),
        ("git -C tree config core.repositoryformatversion 99", "wrong-repository"),
        ("ln -sf gone .harness/projects.json", "unreadable"),
    ],
)
def test_a_damaged_repository_or_registry_does_not_skip_the_check(harness, services, damage, expected):
    subprocess.run(["sh", "-ec", f"{CLONE.format('acme/blog')}; {damage}"], check=True)
    assert (outcome(harness), services.requests) == (expected, [])


def test_a_dotenv_file_of_sandcastles_that_cannot_be_read_refuses_the_run(harness):
    Path("tree/.sandcastle").mkdir()
    os.symlink(".env", "tree/.sandcastle/.env")
    assert outcome(harness) == "unreadable"


def test_trust_records_that_cannot_be_read_refuse_all_but_a_pinned_run(harness):
    Path("state/envsieve/trusted.jsonl").mkdir(parents=True)
    assert outcome(harness) == "unreadable"
    assert outcome(harness, "--pin", envsieve("policy", "digest", harness.shop).stdout.strip()) == "granted"


def test_a_damaged_revocation_still_revokes():
    Path("envsieve.toml").write_text('version = 1\npresets = ["posix@2"]')
    envsieve("policy", "trust")
    envsieve("policy", "trust", "--revoke")
    records = Path("state/envsieve/trusted.jsonl")
    records.write_text(records.read_text()[:-5] + "\n")
    assert "untrusted-policy" in envsieve("run", "--", "true").stderr
    envsieve("policy", "trust")
    assert envsieve("run", "--", "true").returncode == 0
