"""However a project's run ends, it ends promptly and is reported."""

import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support import BINARY, NODE, NODE_PACKAGE, PYTHONPATH

FAILURE = "echo 'error: password authentication failed for user \"shop\"'"


def command(harness, *words, flags=()):
    return [BINARY, "project", "run", "shop", *harness.apis, "--workdir=tree", *flags, "--", *words]


def test_a_run_with_a_fifo_for_its_config_never_misses_the_childs_end(harness):
    hide = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-ec"]
    script = 'mount -t tmpfs -o ro none /dev/shm; for _ in $(seq 20); do "$@"; done'
    run = command(harness, "test", "-p", "{config}")
    env = {**harness.env, "TMPDIR": str(Path.cwd())}
    subprocess.run([*hide, script, "-", *run], env=env, start_new_session=True, timeout=120, check=True)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_it_can_be_interrupted_while_it_sends_an_alert(harness, number):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        webhook = f"--webhook=http://127.0.0.1:{silent.getsockname()[1]}/hook"
        run = command(harness, "sh", "-c", f"{FAILURE}; exit 1", flags=[webhook])
        with subprocess.Popen(run, env=harness.env, start_new_session=True) as process, silent.accept()[0]:
            process.send_signal(number)
            assert process.wait() == -number
    assert "project-locked" in harness.run("true").stderr


def test_python_reports_a_run_that_times_out(harness, services):
    program = """
import envsieve, subprocess, sys
grant = envsieve.Projects(vercel_api=sys.argv[1], telegram_api=sys.argv[1]).resolve_for_run("shop", workdir="tree")
try:
    grant.run(["sh", "-c", sys.argv[2]], timeout=2)
except subprocess.TimeoutExpired:
    assert grant.alert
"""
    env = {**harness.env, "PYTHONPATH": PYTHONPATH}
    run = [sys.executable, "-c", program, services.url, f"{FAILURE}; exec sleep 100"]
    subprocess.run(run, env=env, start_new_session=True, check=True)
    assert [record["exit_code"] for record in harness.audit("sandcastle_run_finished")] == [None]


def test_in_node_a_record_that_fails_refuses_its_own_grant_alone(harness, services):
    program = """
    const audit = ({ run_id }) => assert(Number(run_id) % 2 === 0);
    const projects = new (require(process.argv[1]).Projects)(".harness", { vercelApi: process.argv[2], audit });
    const runs = Array.from({ length: 12 }, (_, id) => projects.resolveForRun("shop", String(id), { workdir: "tree" }));
    // Every call ends while this thread is busy, so that none of their records has been delivered.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500);
    Promise.allSettled(runs).then((all) => console.log(all.map(({ status }) => status[0]).join("")));
    """
    run = [NODE, "--no-warnings", "-e", program, NODE_PACKAGE, services.url]
    assert subprocess.check_output(run, env=harness.env, text=True) == "fr" * 6 + "\n"
