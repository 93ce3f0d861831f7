"""Timing, and where things are."""

import contextlib
import functools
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
ENVSIEVE = str(WORK / "envsieve")
POLICY = ROOT / "examples/paperclip/envsieve.toml"
NODE = shutil.which("node") or "node"
PLAIN = {"PATH": f"{Path(NODE).parent}:/usr/bin:/bin", "HOME": str(WORK)}
SIDES = {"Rust": [str(TARGET / "release/bench-runner")], "Node": [NODE, str(ROOT / "benches/node.mjs")]}

Work = Callable[[], object]


def small_repository(name: str = "small") -> contextlib.AbstractContextManager[None]:
    """To start children in. Each run searches its work tree, and the figures must not depend on this checkout's size."""
    for folder in (".git", "src", "tests"):
        (WORK / name / folder).mkdir(parents=True, exist_ok=True)
    return contextlib.chdir(WORK / name)


def in_turns(timers: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """The median seconds of each. They take turns, so that a busy moment slows all alike."""
    samples = [{name: timer() for name, timer in timers.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(sample[name] for sample in samples[1:]) for name in timers}


def timed(work: Work) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def side_by_side(works: Mapping[str, Work], rounds: int) -> dict[str, float]:
    return in_turns({name: functools.partial(timed, work) for name, work in works.items()}, rounds)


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


class Side:
    """A program that times itself, and prints the seconds and its answer."""

    def __init__(self, *words: object) -> None:
        self.words = words
        self.answer: Any = None

    def __call__(self) -> float:
        report = json.loads(output(*self.words))
        self.answer = report["answer"]
        return float(report["seconds"])


def row(label: str, ours: float, peer: str, theirs: float, size: int = 0) -> None:
    def show(seconds: float) -> str:
        if size:
            return f"{size / seconds / 1e9:.2f} GB/s"
        return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} µs"

    print(f"{label:<44}{show(ours):>12}   {peer:<14}{show(theirs):>12}   {theirs / ours:7.2f}x", flush=True)
