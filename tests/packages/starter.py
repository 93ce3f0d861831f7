"""The npm package's Node starter ends as the child does, and passes on a signal and the descriptors that are named."""

import os
import signal
import subprocess
import sys
from pathlib import Path

STARTER = sys.argv[1]
ENV = {"PATH": os.environ["PATH"], "HOME": str(Path.cwd())}
ALONE = {
    "stdin": subprocess.DEVNULL,
    "stdout": subprocess.PIPE,
    "stderr": subprocess.DEVNULL,
    "start_new_session": True,
}


def start(script):
    return subprocess.Popen([STARTER, "run", "--", "sh", "-c", script], env=ENV, **ALONE)


assert start("exit 7").wait(60) == 7
assert start("kill -TERM $$").wait(60) == -signal.SIGTERM

waiting = start("trap 'exit 9' TERM; echo ready; while :; do sleep 0.1; done")
assert waiting.stdout.readline() == b"ready\n"
waiting.terminate()
assert waiting.wait(60) == 9

named = "\"$0\" run --env-file <(echo APP_MODE=piped) --allow APP_MODE --keep-fd 7 -- sh -c 'echo $APP_MODE >&7' 7>&1"
assert subprocess.run(["bash", "-c", named, STARTER], env=ENV, **ALONE).stdout == b"piped\n"
