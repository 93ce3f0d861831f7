"""What a user waits for again and again: an SDK's spawn, a hook call, and the echo of a key."""

import functools
import json
import os
import pty
import subprocess
import sys
import time
from pathlib import Path

from envsieve import Policy

from . import inputs
from .measure import ENVSIEVE, PLAIN, SIDES, Side, in_turns, row, side_by_side, small_repository, timed

ECHOES = "import os, tty; tty.setraw(0); os.write(1, b'!')\nwhile key := os.read(0, 1): os.write(1, key)"


def spawning(env: dict[str, str]) -> None:
    policy = Policy.default()
    options = {"env": env, "capture_output": True, "check": True, "start_new_session": True}
    works = {
        name: functools.partial(host.run, ["true"], **options) for name, host in [("ours", policy), ("own", subprocess)]
    }
    seconds = side_by_side(works, 200)
    row("spawn, Python", seconds["ours"], "subprocess", seconds["own"])
    Path("env.json").write_text(json.dumps(env))
    for side, own in [("Node", "spawnSync"), ("Rust", "std")]:
        seconds = in_turns({kind: Side(*SIDES[side], "spawn", kind, "env.json") for kind in ("ours", "own")}, 3)
        row(f"spawn, {side}", seconds["ours"], own, seconds["own"])


def hook(env: dict[str, str]) -> None:
    call = {"tool_name": "Bash", "tool_input": {"command": "git status | head"}}
    output = inputs.corpus("source and logs").read_bytes()[:20_000].decode(errors="ignore")
    events = {
        "before a call": {**call, "hook_event_name": "PreToolUse"},
        "after 20 KB": {**call, "hook_event_name": "PostToolUse", "tool_response": {"stdout": output}},
    }
    for label, event in events.items():
        run = functools.partial(
            subprocess.run, input=json.dumps(event).encode(), env=env, capture_output=True, check=True
        )
        works = {
            "ours": functools.partial(run, [ENVSIEVE, "hook", "claude-code"]),
            "cat": functools.partial(run, ["cat"]),
        }
        seconds = side_by_side(works, 200)
        row(f"hook, {label}", seconds["ours"], "cat", seconds["cat"])


def keystroke(env: dict[str, str]) -> None:
    """A full-screen program echoes each key itself, so the key crosses the wrapper twice."""
    program = [sys.executable, "-c", ECHOES]
    children = {}
    for name, words in {"ours": [ENVSIEVE, "run", "--", *program], "bare": program}.items():
        pid, terminal = pty.fork()
        if pid == 0:
            os.execve(words[0], words, env)
        # Otherwise the next child holds this terminal open, and it never hangs up.
        os.set_inheritable(terminal, False)
        while b"!" not in os.read(terminal, 4096):
            pass
        children[name] = pid, terminal

    def press(terminal: int) -> float:
        time.sleep(0.005)
        return timed(lambda: os.write(terminal, b" ") and os.read(terminal, 1))

    seconds = in_turns({name: functools.partial(press, terminal) for name, (_, terminal) in children.items()}, 200)
    row("a key's echo", seconds["ours"], "no wrapper", seconds["bare"])
    for pid, terminal in children.values():
        os.close(terminal)
        os.waitpid(pid, 0)


def everyday() -> None:
    env = {**inputs.environment(58), **PLAIN}
    env.pop("NODE_OPTIONS")
    with small_repository():
        spawning(env)
        hook(env)
        keystroke(env)
