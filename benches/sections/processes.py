"""The command line beside other commands: starting a child, a pipe, and a scan."""

import json
import os
import subprocess
from pathlib import Path

from . import inputs
from .measure import ENVSIEVE, PLAIN, POLICY, ROOT, command, output, row, side_by_side, small_repository


def start() -> None:
    env = {**inputs.environment(58), **PLAIN}
    env.pop("NODE_OPTIONS")
    run = [ENVSIEVE, "run", "--policy", POLICY, "--", "true"]
    works = {
        "env": command("env", "true", env=env),
        "run": command(*run, env=env),
        "explain": command(ENVSIEVE, "explain", "--policy", POLICY, env=env),
    }
    if os.geteuid() == 0:
        # Root with every capability is isolated by a user namespace; anyone else, by Landlock.
        drop = ["setpriv", "--bounding-set=-sys_admin,-perfmon"]
        works |= {
            "dropped": command(*drop, *run, env=env),
            "drop": command(*drop, "true", env=env),
            "true": command("true", env=env),
        }
    with small_repository():
        seconds = side_by_side(works, 500)
    row("run -- true", seconds["run"], "env true", seconds["env"])
    if "drop" in seconds:
        row(
            "run -- true, under Landlock",
            seconds["dropped"] - (seconds["drop"] - seconds["true"]),
            "env true",
            seconds["env"],
        )
    row("explain", seconds["explain"], "env true", seconds["env"])

    Path("peers").mkdir(exist_ok=True)
    os.chdir("peers")
    Path(".env").write_text("".join(f"{name}={value}\n" for name, value in inputs.secrets(10).items()))
    Path(".env.schema").write_text(
        "# @defaultSensitive=true\n# ---\n" + "".join(f"{name}=\n" for name in inputs.secrets(10))
    )
    quiet = {
        **env,
        "VARLOCK_TELEMETRY_DISABLED": "1",
        "DO_NOT_TRACK": "1",
        "DOTENVX_NO_OPS": "true",
        "DOTENVX_NO_ARMOR": "true",
    }
    peers = {
        name: command(ROOT / "benches/peers/node_modules/.bin" / name, "run", "--", "true", env=quiet)
        for name in ("varlock", "dotenvx")
    }
    for name, theirs in side_by_side(peers, 5).items():
        row("run -- true", seconds["run"], name, theirs)
    os.chdir("..")


def pipe() -> None:
    env = {**PLAIN, **inputs.secrets(10)}
    log = inputs.cached("big.log", lambda: inputs.corpus("source and logs").read_bytes() * 8)
    lines = {
        "cat | cat": f"cat {log} | cat",
        "cat | redact": f"cat {log} | {ENVSIEVE} redact",
        "run -- cat": f"{ENVSIEVE} run -- cat {log}",
    }
    assert len({output("sh", "-c", f"{line} | cksum", env=env) for line in lines.values()}) == 1
    seconds = side_by_side({name: command("sh", "-c", f"{line} | cat", env=env) for name, line in lines.items()}, 7)
    for name, words in [("cat | redact", ["redact"]), ("run -- cat", ["run", "--", "cat"])]:
        process = subprocess.Popen(
            [ENVSIEVE, *words], env=env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
        )
        subprocess.run(["cat", log], stdout=process.stdin, check=True)
        peak = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
        process.communicate()
        row(
            f"{name}, {peak / 1024:.1f} MiB resident",
            seconds[name],
            "cat | cat",
            seconds["cat | cat"],
            log.stat().st_size,
        )


def scan() -> None:
    secrets = inputs.secrets(100)
    if not Path("tree").exists():
        for copy in range(16):
            text, _ = inputs.planted(
                inputs.corpus(["source and logs", "other source"][copy % 2]).read_bytes(),
                list(secrets.values()),
                4 << 20,
            )
            Path(f"tree/{copy}").mkdir(parents=True)
            for start in range(0, len(text), 200_000):
                Path(f"tree/{copy}/{start}.log").write_bytes(text[start : start + 200_000])
    Path("forms").write_bytes(b"\n".join(form for value in secrets.values() for form in inputs.six_forms(value)))
    env, ours, theirs = (
        {**PLAIN, **secrets, "PATH": os.environ["PATH"]},
        [ENVSIEVE, "scan", "--json", "tree"],
        ["rg", "-uuu", "-n", "-F", "-f", "forms", "tree"],
    )
    found = {
        (each["file"], each["line"])
        for each in json.loads(output(*ours, env=env))["findings"]
        if each["code"] == "known-secret"
    }
    grepped = {
        (file, int(line))
        for file, line, _ in (each.split(":", 2) for each in output(*theirs, "--only-matching", "--text").splitlines())
    }
    assert found == grepped, found ^ grepped
    seconds = side_by_side({"ours": command(*ours, env=env, statuses=[1]), "rg": command(*theirs, env=env)}, 7)
    row("1 GiB, 100 secrets", seconds["ours"], "ripgrep", seconds["rg"], 1 << 30)
