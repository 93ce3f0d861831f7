"""Timing, and where things are."""

import json
import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TARGET = Path(os.environ["CARGO_TARGET_DIR"])
WORK = TARGET / "compare"
ENVSIEVE = str(TARGET / "release/envsieve")
POLICY = ROOT / "examples/paperclip/envsieve.toml"
NODE = shutil.which("node") or "node"
PLAIN = {"PATH": f"{Path(NODE).parent}:/usr/bin:/bin", "HOME": str(WORK)}
SIDES = {"Rust": [str(TARGET / "release/bench-runner")], "Node": [NODE, str(ROOT / "benches/node.mjs")]}

Work = Callable[[], object]


def side_by_side(works: Mapping[str, Work], rounds: int) -> dict[str, float]:
    """The median seconds of each. They take turns, so that a busy moment slows all alike."""
    samples: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(rounds + 1):
        for name, work in works.items():
            started = time.perf_counter()
            work()
            samples[name].append(time.perf_counter() - started)
    return {name: statistics.median(times[1:]) for name, times in samples.items()}


def command(*words: object, env: Mapping[str, str] = PLAIN, statuses: Sequence[int] = (0,)) -> Work:
    """Runs `words` with no terminal and no output, and with little overhead of Python's own."""
    argv = [str(word) for word in words]
    program = shutil.which(argv[0]) or argv[0]
    quiet = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in range(3)]

    def run() -> None:
        status = os.waitpid(os.posix_spawn(program, argv, env, file_actions=quiet, setsid=True), 0)[1]
        assert os.waitstatus_to_exitcode(status) in statuses, argv

    return run


def output(*words: object, env: Mapping[str, str] | None = None) -> str:
    return subprocess.run([str(word) for word in words], env=env, stdout=subprocess.PIPE, text=True, check=False).stdout


def reported(*words: object) -> tuple[float, Any]:
    """The seconds and the answer that another language's side prints."""
    report = json.loads(output(*words))
    return report["seconds"], report["answer"]


def row(label: str, ours: float, peer: str, theirs: float, size: int = 0) -> None:
    def show(seconds: float) -> str:
        if size:
            return f"{size / seconds / 1e9:.2f} GB/s"
        return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} µs"

    print(f"{label:<44}{show(ours):>12}   {peer:<14}{show(theirs):>12}   {theirs / ours:7.2f}x", flush=True)
