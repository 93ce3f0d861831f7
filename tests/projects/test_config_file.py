"""The config file, the way to Sandcastle, and what is left behind."""

import hashlib
import json
import os
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from mocks import SHOP
from support import BINARY, NODE, PYTHONPATH, ROOT, envsieve, node_project, wait_until

# Records each call, and runs what `docker exec` is given on this machine, with no variable of its own.
DOCKER = """#!{python}
import json, os, subprocess, sys
arguments = sys.argv[1:]
config = {config!r}
with open({log!r}, "a") as log:
    print(json.dumps([arguments, oct(os.stat(config).st_mode)]), file=log)
if arguments[0] == "run" and os.path.exists({broken!r}):
    sys.exit(f"cannot run {{arguments}}")
if arguments[0] == "exec":
    sys.exit(subprocess.run(arguments[-3:], cwd={tree!r}, env={{"PATH": {path!r}, "HOME": {home!r}}}).returncode)
"""
CLAUDE = """#!{python}
import hashlib, json, os, sys
text = f"key {{os.environ['ANTHROPIC_API_KEY']}} label {{hashlib.md5(os.environ['SHOP_LABEL'].encode()).hexdigest()}} asked {{sys.stdin.read()}}"
print(json.dumps({{"type": "assistant", "message": {{"content": [{{"type": "text", "text": text}}]}}}}))
print(json.dumps({{"type": "result", "result": "<promise>COMPLETE</promise>"}}))
"""


def hold_config(harness):
    command = [BINARY, "project", "run", "shop", *harness.apis, "--workdir=tree", f"--run-id={harness.run_id}", "--"]
    process = subprocess.Popen(
        [*command, "sh", "-c", "echo $0; exec sleep 60", "{config}"],
        env=harness.env,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    assert process.stdout.readline().decode().strip() == str(harness.config)
    process.stdout.close()
    return process


def kill_with_its_janitor(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    process.send_signal(signal.SIGSTOP)
    ends = [os.pidfd_open(int(pid)) for pid in children]
    for pid in [*map(int, children), process.pid]:
        os.kill(pid, signal.SIGKILL)
    process.wait()
    # A forked helper shares the run's lock until it has ended too.
    for end in ends:
        assert select.select([end], [], [], 20)[0]
        os.close(end)


def test_it_is_private_while_the_run_lasts_and_gone_after_a_signal(harness):
    process = hold_config(harness)
    assert harness.config.stat().st_mode & 0o777 == 0o600
    assert json.loads(harness.config.read_text()) == {
        "agent": {"name": "claude-code", "env": SHOP},
        "sandbox": {"name": "docker"},
    }
    assert "run-id-in-use" in harness.run("cat {config}", f"--run-id={harness.run_id}").stderr
    assert harness.config.exists()
    process.terminate()
    assert (process.wait(), harness.config.exists()) == (-signal.SIGTERM, False)


def test_after_kill_9_it_does_not_outlive_the_next_run(harness):
    kill_with_its_janitor(hold_config(harness))
    assert harness.config.exists()
    harness.run("true", slug="blog")
    assert not harness.config.exists()


@pytest.mark.parametrize("ending", ["raise ValueError", "os.kill(os.getpid(), 15)", "os.kill(os.getpid(), 9)"])
def test_it_is_gone_however_an_sdk_program_ends(harness, services, ending):
    program = f"""import os, envsieve
with envsieve.Projects(vercel_api={services.url!r}).resolve_for_run("shop", {harness.run_id!r}) as grant:
    print(os.path.exists(grant.config_file()), flush=True)
    {ending}"""
    done = subprocess.run(
        [sys.executable, "-c", program], env={**harness.env, "PYTHONPATH": PYTHONPATH}, capture_output=True
    )
    assert done.stdout == b"True\n"
    wait_until(lambda: not harness.config.exists())


def test_without_memory_backed_storage_it_is_a_fifo(harness):
    Path("disk").mkdir()
    run = [BINARY, "project", "run", "shop", *harness.apis, "--workdir=tree", "--"]
    child = ["sh", "-c", 'stat -c "%F %a" $0; grep -c DATABASE_URL $0; grep -c DATABASE_URL $0', "{config}"]
    hide = [
        "unshare",
        "--user",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs -o ro none /dev/shm && exec "$@"',
        "-",
    ]
    done = subprocess.run(
        [*hide, *run, *child],
        env={**harness.env, "TMPDIR": str(Path("disk").absolute())},
        capture_output=True,
        text=True,
        start_new_session=True,
    )
    assert (done.stdout, os.listdir("disk")) == ("fifo 600\n1\n1\n", [])


def test_after_ten_runs_one_of_them_killed_no_value_is_left_anywhere(harness):
    Path("tmp").mkdir()
    harness.env["TMPDIR"] = str(Path("tmp").absolute())
    kill_with_its_janitor(hold_config(harness))
    for number in range(9):
        with open(f"tree/{number}.log", "w") as log:
            harness.run("env; cat {config}" + "; echo 401 Unauthorized" * (number == 8), stdout=log, stderr=log)
    scan = ["scan", "--json", "--project=shop", *harness.apis, ".harness", "state", "tree", "tmp", "/dev/shm"]
    assert json.loads(envsieve(*scan, env=harness.env).stdout)["findings"] == []
    Path("tmp/planted").write_text(SHOP["DATABASE_URL"])
    assert [found["file"] for found in json.loads(envsieve(*scan, env=harness.env).stdout)["findings"]] == [
        "tmp/planted"
    ]


@pytest.mark.parametrize("docker_works", [True, False])
def test_the_example_goes_from_python_to_the_real_sandcastle(harness, services, docker_works):
    here = Path.cwd()
    shutil.copytree(ROOT / "examples/projects", "example")
    node_project(here)
    for folder in ("bin", "home"):
        Path(folder).mkdir()
    path = f"{here / 'bin'}:{Path(NODE).parent}:/usr/bin:/bin"
    places = {name: str(here / name) for name in ("log", "tree", "home", "broken")}
    for name, text in [("docker", DOCKER), ("claude", CLAUDE)]:
        Path("bin", name).write_text(
            text.format(python=sys.executable, config=str(harness.config), path=path, **places)
        )
        Path("bin", name).chmod(0o755)
    if not docker_works:
        Path("broken").touch()
    subprocess.run(
        "git init -q && git -c user.name=a -c user.email=a@a.test commit -q --allow-empty -m one",
        shell=True,
        cwd="tree",
        check=True,
    )

    command = [
        sys.executable,
        "example/orchestrator.py",
        "shop",
        "tree",
        "fix it",
        f"--run-id={harness.run_id}",
        f"--vercel-api={services.url}",
    ]
    env = {**harness.env, "PATH": path, "HOME": places["home"], "PYTHONPATH": PYTHONPATH}
    done = subprocess.run(command, env=env, capture_output=True, text=True, start_new_session=True, timeout=120)
    assert (done.returncode == 0) == docker_works, done.stdout + done.stderr

    assert {json.loads(line)[1] for line in Path("log").read_text().splitlines()} == {"0o100600"}
    assert not harness.config.exists()
    assert harness.audit("sandcastle_env_resolved")[0]["var_names"] == sorted(SHOP)
    logs = "".join(file.read_text() for file in Path("tree/.sandcastle/logs").iterdir())
    command_lines = str([json.loads(line)[0] for line in Path("log").read_text().splitlines()])
    everything = logs + command_lines + done.stdout + done.stderr + Path("state/envsieve/audit.jsonl").read_text()
    assert not any(value in everything for value in (SHOP["ANTHROPIC_API_KEY"], "Wq83nfLz02xk"))
    label = hashlib.md5(SHOP["SHOP_LABEL"].encode()).hexdigest()
    assert (
        f"key [redacted:ANTHROPIC_API_KEY] label {label} asked fix it" if docker_works else "cannot run"
    ) in logs + done.stderr
