"""`subprocess`, with the child run through the `envsieve` binary."""

from __future__ import annotations

import functools
import logging
import os
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from . import _native
from ._error import EnvsieveError

Word: TypeAlias = "str | bytes | os.PathLike[str] | os.PathLike[bytes]"
Command: TypeAlias = "Word | Sequence[Word]"
Planner: TypeAlias = "Callable[[str, str | None], _native.Handoff]"


@functools.cache
def _binary() -> str:
    """Where pip put the command: beside the package under `--target`, else under the prefix."""
    folders = Path(__file__).absolute().parents
    for folder in (*folders[1:2], *folders[4:5]):
        if (folder / "bin/envsieve").is_file():
            return str(folder / "bin/envsieve")
    raise EnvsieveError("the envsieve command is missing from this installation", "engine")


@functools.lru_cache(maxsize=1000)
def warn(notice: str) -> None:
    logging.getLogger("envsieve").warning("envsieve: %s", notice)


class Launch:
    """The arguments for `subprocess`, valid inside a `with` block."""

    def __init__(self, plan: Planner, command: Command, options: dict[str, Any]) -> None:
        if os.name != "posix":
            raise EnvsieveError("the spawn helpers need Linux or macOS: use filter() and redactor()", "unsupported")
        is_one = isinstance(command, str | bytes | os.PathLike)
        given = [os.fsdecode(word) for word in ([command] if is_one else command)]  # type: ignore[arg-type, union-attr]
        executable = options.pop("executable", None)
        words = [os.fsdecode(executable or "/bin/sh"), "-c", *given] if options.pop("shell", False) else given
        program = os.fsdecode(executable or words[0])
        cwd = None if options.get("cwd") is None else os.fsdecode(options["cwd"])
        binary = _binary()

        self._handoff = handoff = plan(program, cwd)
        self.tail = b""
        shown = [handoff.mask(word) for word in given]
        self.shown: Any = command if shown == given else shown[0] if is_one else shown
        """The caller's command, with any secret in it masked."""
        if handoff.failure is not None:
            missing = cwd if cwd is not None and not os.path.isdir(cwd) else handoff.mask(program)
            handoff.close()
            raise OSError(handoff.failure, os.strerror(handoff.failure), missing)
        for notice in handoff.notices:
            warn(notice)
        inherited = [] if options.pop("close_fds", True) else _native.inherited_descriptors()
        self.args = [binary, "__spawn", str(handoff.descriptor), "--", *words]
        self.options = {
            **options,
            "env": {},
            "pass_fds": (*options.get("pass_fds", ()), *inherited, handoff.descriptor),
        }

    def __enter__(self) -> Launch:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self.tail = self._handoff.close()
        if isinstance(error, subprocess.CalledProcessError | subprocess.TimeoutExpired):
            error.cmd = self.shown
            error.args = tuple(self.shown if item == self.args else item for item in error.args)

    def run(self) -> subprocess.CompletedProcess[Any]:
        with self:
            completed: subprocess.CompletedProcess[Any] = subprocess.run(self.args, **self.options)
        completed.args = self.shown
        return completed

    def popen(self) -> subprocess.Popen[Any]:
        with self:
            process = subprocess.Popen(self.args, **self.options)
        process.args = self.shown
        return process
