"""The npm package's Node starter ends as the child does, and passes a signal on."""

import os
import signal
import subprocess
import sys
from pathlib import Path

STARTER = sys.argv[1]


def start(script):
    env = {"PATH": os.environ["PATH"], "HOME": str(Path.cwd())}
    command = [STARTER, "run", "--", "sh", "-c", script]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(command, env=env, start_new_session=True, **pipes)


assert start("exit 7").wait(60) == 7
assert start("kill -TERM $$").wait(60) == -signal.SIGTERM

waiting = start("trap 'exit 9' TERM; echo ready; while :; do sleep 0.1; done")
assert waiting.stdout.readline() == b"ready\n"
waiting.terminate()
assert waiting.wait(60) == 9
