"""Writers with nothing in common but the state folder, as on several machines."""

import fcntl
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import wait_until


def test_concurrent_writers_alert_once_and_keep_the_longest_lock(harness, services, projects):
    harness.edit("SENTRY_DSN", criticality="degraded")
    script = "touch ready-$$; until [ -e go ]; do sleep 0.05; done; echo Invalid API key"
    runs = [
        harness.start(
            script, "--state-dir=shared", f"--lock-for={hours}h", env={"XDG_STATE_HOME": f"{Path.cwd()}/own-{hours}"}
        )
        for hours in range(2, 8)
    ]
    shared = projects(state_dir="shared")
    with ThreadPoolExecutor(4) as pool:
        try:
            grants = list(pool.map(shared.resolve_for_run, ["shop"] * 4))
            wait_until(lambda: len(list(Path("tree").iterdir())) == len(runs))
        finally:
            Path("tree/go").touch()
        reports = [pool.submit(grant.report, "Invalid API key") for grant in grants]
        # A half-written lock would read as one of no run.
        while any(run.poll() is None for run in runs):
            assert all(lock["run_id"] for lock in shared.locks())
    assert all(report.result() for report in reports)
    assert [run.communicate()[0] for run in runs] == ["Invalid API key\n"] * len(runs)
    rows = [json.loads(line) for line in Path("shared/audit.jsonl").read_text().splitlines()]
    alerts = [row for row in rows if row["event"] == "cfo_alert"]
    assert sorted(row["alert_type"] for row in alerts) == ["env_var_auth_failed"] * 10 + ["env_var_missing"]
    assert [lock["until"] for lock in shared.locks()] == [max(row["locked_until"] or "" for row in alerts)]
    assert [path.name for path in Path("shared/locks").iterdir()] == ["shop.json"]


def test_a_writer_waits_for_its_turn(harness):
    def waiters():
        return [line for line in Path("/proc/locks").read_text().splitlines() if "->" in line and inode in line]

    Path("shared").mkdir()
    with Path("shared/writer.lock").open("w") as turn:
        inode = f":{Path(turn.name).stat().st_ino} "
        fcntl.flock(turn, fcntl.LOCK_EX)
        run = harness.start("echo Invalid API key", "--state-dir=shared")
        wait_until(waiters)
        assert not Path("shared/locks/shop.json").exists()
    run.communicate(timeout=30)
    assert Path("shared/locks/shop.json").exists()
