"""A full-screen program on a pseudo-terminal of a machine."""

import contextlib
import io
import os
import pty
import re
import subprocess
import termios
import threading
import time

from model import LAST_WORD
from support import wait_until

# What a terminal answers when it is asked where its cursor is, and what kind it is.
ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}
CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*")
PATIENCE = 180


class Screen:
    """Runs `words` until it ends or the machine is closed."""

    def __init__(self, machine, *words, env=None):
        ours, theirs = pty.openpty()
        self._device = io.FileIO(ours, "r+")
        termios.tcsetwinsize(theirs, (50, 160))
        self._output = b""
        self._process = subprocess.Popen(
            machine.command("setsid", "--ctty", "--wait", *words),
            env={**machine.env, "TERM": "xterm-256color", **(env or {})},
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
        )
        os.close(theirs)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        # Reading fails once no process has the terminal open.
        with contextlib.suppress(OSError):
            while chunk := self._device.read(65536):
                start = len(self._output)
                self._output += chunk
                for query, answer in ANSWERS.items():
                    self._device.write(answer * self._output.count(query, max(0, start - len(query) + 1)))

    @property
    def text(self):
        """All that has been shown, with one space for each gap."""
        return " ".join(CODES.sub(" ", self._output.decode(errors="replace")).split())

    def wait_until(self, condition):
        """Fails with the last of the screen if the program ends first, or never gets there."""
        try:
            wait_until(lambda: condition() or not self._reader.is_alive(), PATIENCE)
        finally:
            assert condition(), self.text[-3000:]

    def wait_for_the_last_word(self, model):
        def is_over():
            return len(model.results) == len(model.script) and LAST_WORD in self.text

        # Gemini CLI asks about some commands even with `--yolo`.
        self.wait_until(lambda: is_over() or "Allow once" in self.text)
        self.press_until("\r", is_over)

    def press_until(self, keys, condition):
        """Presses `keys` again and again, since an agent drops those that come before it is ready."""
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.text[-3000:]
            with contextlib.suppress(OSError, AssertionError):
                self._device.write(keys.encode())
                wait_until(condition, 0.3)

    def quit(self):
        self.press_until("\x03", lambda: self._process.poll() is not None)
