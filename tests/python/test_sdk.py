"""What the Python SDK promises beyond the conformance cases."""

import asyncio
import io
import json
import logging
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from envsieve import EnvsieveError, Policy
from support import BASE_ENV, MASK, PYTHONPATH, TOKEN

RULES = 'version = 1\nenv = { allow = ["API_TOKEN", "PATH", "A*"], set = ["RUN_ID"] }'
policy = Policy.parse(RULES)


@pytest.fixture(autouse=True)
def _made_up_environment(monkeypatch):
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in {**BASE_ENV, "API_TOKEN": TOKEN}.items():
        monkeypatch.setenv(name, value)


def test_filter_takes_os_environ_as_it_is_and_keeps_any_bytes():
    assert policy.filter(os.environ) == policy.filter() == {"PATH": BASE_ENV["PATH"], "API_TOKEN": TOKEN}
    assert policy.filter({"A\udcff": "\udcfe", "B": ""}) == {"A\udcff": "\udcfe"}
    assert policy.filter({b"A\xff": b"\xfe"}) == {b"A\xff": b"\xfe"}
    assert policy.run("/usr/bin/env", env={"A\udcff": "\udcfe"}, capture_output=True).stdout == b"A\xff=\xfe\n"


def test_an_error_has_a_code_and_survives_pickling():
    with pytest.raises(EnvsieveError) as caught:
        Policy.parse("version = 1\nalow = []")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.code, copy.problems[0]["line"], str(copy)) == ("invalid-policy", 2, str(caught.value))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_it_works_across_threads_and_after_fork():
    def work(number):
        return all(policy.filter({f"A{number}": "1", "B": "2"}) == {f"A{number}": "1"} for _ in range(3000))

    with ThreadPoolExecutor(8) as pool:
        results = pool.map(work, range(8))
        for _ in range(10):
            if (child := os.fork()) == 0:
                os._exit(0 if work(9) and policy.redactor().redact(TOKEN) == MASK else 1)
            assert os.waitpid(child, 0)[1] == 0
        assert all(results)


def test_the_library_starts_no_thread():
    # In a process of its own, where no other test's thread can come or go.
    program = "import envsieve, os; envsieve.Policy.default().run(['true']); print(len(os.listdir('/proc/self/task')))"
    env = {**BASE_ENV, "PYTHONPATH": PYTHONPATH}
    assert subprocess.check_output([sys.executable, "-c", program], env=env) == b"1\n"


def test_an_audit_sink_gets_each_grant_and_one_that_fails_stops_the_spawn():
    records = []
    Policy.parse(RULES, audit=records.append).run(["true"], run_id="r1")
    Policy.parse(RULES, audit="log").filter()
    assert (records[0]["run_id"], records[0]["kept"]) == ("r1", ["API_TOKEN", "PATH"])
    assert json.loads(Path("log").read_text())["event"] == "filter"
    with pytest.raises(EnvsieveError, match="audit sink"):
        Policy.parse(RULES, audit=lambda _: 1 / 0).run(["touch", "started"])
    assert not Path("started").exists()


def test_run_takes_subprocess_runs_arguments():
    done = policy.run(
        "cat; echo $API_TOKEN $RUN_ID $PWD",
        shell=True,
        cwd="/usr",
        input="in ",
        set={"RUN_ID": "r1"},
        capture_output=True,
        text=True,
    )
    assert (done.stdout, done.args) == (f"in {MASK} r1 /usr\n", "cat; echo $API_TOKEN $RUN_ID $PWD")


def test_inherited_output_goes_through_the_redactor(capfd):
    policy.run(["sh", "-c", f"echo {TOKEN}; echo {TOKEN} >&2"], env={})
    assert capfd.readouterr() == (f"{MASK}\n", f"{MASK}\n")


@pytest.mark.parametrize(
    ("ending", "kind"), [("exit 3", subprocess.CalledProcessError), ("exec sleep 60", subprocess.TimeoutExpired)]
)
def test_exceptions_and_their_output_are_redacted(ending, kind):
    with pytest.raises(kind) as caught:
        policy.run(["sh", "-c", f"echo {TOKEN}; {ending}"], capture_output=True, check=True, timeout=2)
    assert caught.value.output == f"{MASK}\n".encode()
    assert caught.value.cmd == ["sh", "-c", f"echo {MASK}; {ending}"]
    assert TOKEN not in repr(caught.value) + "".join(traceback.format_exception(caught.value))


def test_a_missing_program_raises_as_subprocess_does():
    with pytest.raises(FileNotFoundError) as caught:
        policy.popen(["no-such"])
    assert caught.value.filename == "no-such"
    with pytest.raises(PermissionError):
        policy.run([__file__])


def test_popen_signals_reach_the_agent_and_pass_fds_pass():
    reader, writer = os.pipe()
    script = f"trap 'exit 7' TERM; echo up > /dev/fd/{writer}; while :; do sleep 0.05; done"
    with policy.popen(["sh", "-c", script], pass_fds=[writer]) as process:
        assert os.read(reader, 9) == b"up\n"
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 7


def test_asyncio():
    async def main():
        process = await policy.create_subprocess_exec("printenv", "API_TOKEN", stdout=subprocess.PIPE)
        return (await process.communicate())[0], process.returncode

    assert asyncio.run(main()) == (f"{MASK}\n".encode(), 0)


def test_the_logging_filter_covers_arguments_tracebacks_and_extras():
    stream = io.StringIO()
    handler = logging.StreamHandler(stream)
    handler.setFormatter(logging.Formatter("%(message)s %(more)s", defaults={"more": ""}))
    handler.addFilter(policy.logging_filter())
    logger = logging.Logger("test")
    logger.addHandler(handler)
    try:
        raise ValueError(TOKEN)
    except ValueError:
        logger.exception("100%% %s", TOKEN, extra={"more": {"key": TOKEN}})
    logger.error("%d", TOKEN)
    assert (stream.getvalue().count(MASK), TOKEN in stream.getvalue()) == (4, False)
    assert f"100% {MASK}" in stream.getvalue()


@pytest.mark.parametrize("pin", [None, ""])
def test_a_pin_from_a_variable_that_is_not_set_is_refused(pin):
    for load in (lambda: Policy.default(pin=pin), lambda: Policy.parse(RULES, pin=pin), lambda: policy.pin(pin)):
        with pytest.raises(EnvsieveError, match="not the pinned one"):
            load()


def test_a_policy_can_be_sent_to_another_process():
    Path("base.toml").write_text(RULES)
    Path("policy.toml").write_text('version = 1\nextends = ["base.toml"]')
    loaded = Policy.load("policy.toml", audit="log")
    Path("base.toml").unlink()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(Policy.filter, (loaded, {"A1": "1", "B1": "2"})) == {"A1": "1"}
    assert json.loads(Path("log").read_text())["policy"] == loaded.digest
    assert pickle.loads(pickle.dumps(Policy.default())).digest == Policy.default().digest


def test_a_pipe_in_pass_fds_is_masked():
    reader, writer = os.pipe()
    policy.run(["bash", "-c", f"echo $API_TOKEN >&{writer}"], pass_fds=[writer])
    os.close(writer)
    with open(reader) as pipe:
        assert pipe.read() == f"{MASK}\n"
