"""The files directly in `tests/stored` are as commit eb3e5fd wrote them. Every later release must open them whole."""

import json
import lzma
import shutil
from pathlib import Path

import pytest
from support import ROOT, envsieve

STORED = ROOT / "tests/stored"
DIGEST = (STORED / "digest").read_text().strip()
RECORDS = [json.loads(line) for line in (STORED / "audit.jsonl").read_text().splitlines()]


def store(name, text):
    path = Path("state/envsieve", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize("form", ["text", "compiled"])
def test_a_policy_keeps_its_digest_and_its_decisions(runner, form):
    path = STORED / "policy.toml"
    if form == "compiled":
        path = Path("policy.wasm").absolute()
        path.write_bytes(lzma.decompress((STORED / "policy.wasm.xz").read_bytes()))
    env = {"APP_MODE": "dev", "APP_ADMIN_KEY": "1", "OTHER": "1"}
    given = runner.ask({"call": "filter", "policy": str(path), "pin": DIGEST, "env": env})["result"]
    # The policy has an agent's preset, so a run adds the broker's variables.
    assert {name: value for name, value in given.items() if name in env} == {"APP_MODE": "dev"}


def test_a_trust_record_still_trusts_that_policy_alone():
    shutil.copy(STORED / "policy.toml", "envsieve.toml")
    store("trusted.jsonl", (STORED / "trusted.jsonl").read_text().replace("/srv/shop", str(Path.cwd())))
    assert envsieve("run", "--", "true", env={"APP_MODE": "dev"}).returncode == 0
    Path("envsieve.toml").write_text(Path("envsieve.toml").read_text().replace("APP_*", "*"))
    assert "untrusted-policy" in envsieve("run", "--", "true", env={"APP_MODE": "dev"}).stderr


def test_a_lock_still_locks(harness):
    lock = json.loads((STORED / "lock.json").read_text())
    store("locks/shop.json", (STORED / "lock.json").read_text().replace(lock["until"], "2999-01-01T00:00:00Z"))
    assert "project-locked" in harness.run("true").stderr
    [listed] = json.loads(harness.project("locks", "--json").stdout)["locks"]
    assert (listed["run_id"], listed["var_names"]) == ("r2", ["DATABASE_URL"])


def test_a_manifest_keeps_its_digest_and_an_audit_log_grows_in_the_same_form(harness):
    shutil.copy(STORED / "manifest.json", harness.shop)
    store("audit.jsonl", (STORED / "audit.jsonl").read_text())
    script = "echo 'error: password authentication failed for user \"shop\"'; exit 1"
    assert harness.run(script, f"--pin={RECORDS[1]['manifest']}").returncode == 1
    for old in RECORDS[1:]:
        *earlier, new = harness.audit(old["event"])
        assert old in earlier
        assert {key: type(new.get(key)) for key in old} == {key: type(value) for key, value in old.items()}
