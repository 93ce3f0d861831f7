"""`subprocess`, with the child run through the `envsieve` binary."""

from __future__ import annotations

import functools
import logging
import os
import subprocess
import sysconfig
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from . import _native
from ._error import EnvsieveError

TYPE_CHECKING = False
if TYPE_CHECKING:
    import asyncio

    from .reports import Alert

Word: TypeAlias = "str | bytes | os.PathLike[str] | os.PathLike[bytes]"
Command: TypeAlias = "Word | Sequence[Word]"


@functools.cache
def binary() -> str:
    """The command that was installed with this very copy of the package."""
    packages = Path(__file__).resolve().parents[1]

    def folders() -> Iterable[Path]:
        yield packages / "bin"  # pip install --target
        for scheme in sysconfig.get_scheme_names():
            if Path(sysconfig.get_path("platlib", scheme)).resolve() == packages:
                yield Path(sysconfig.get_path("scripts", scheme))
        yield packages.parent.parent.parent / "bin"  # pip install --prefix

    for folder in folders():
        if (folder / "envsieve").is_file():
            return str(folder / "envsieve")
    raise EnvsieveError("the envsieve command is missing from this installation", "engine")


@functools.lru_cache(maxsize=1000)
def warn(notice: str) -> None:
    """Logs each notice once."""
    logging.getLogger("envsieve").warning("envsieve: %s", notice)


class Run:
    """One child, from its plan to its end. `plan` applies the policy to the command and writes the audit record."""

    def __init__(
        self, plan: Callable[[dict[str, Any]], _native.Handle], args: Command, options: dict[str, Any]
    ) -> None:
        is_one = isinstance(args, str | bytes | os.PathLike)
        given = [os.fsdecode(word) for word in ([args] if is_one else args)]  # type: ignore[arg-type, union-attr]
        executable, cwd = options.pop("executable", None), options.get("cwd")
        words = [os.fsdecode(executable or "/bin/sh"), "-c", *given] if options.pop("shell", False) else given
        program = os.fsdecode(executable or words[0])
        if any("\0" in word for word in (program, *words)):
            raise ValueError("embedded null byte")
        self._handle = plan({
            "words": [os.fsencode(word) for word in (program, *words[1:])],
            "argv0": os.fsencode(words[0]) if executable else None,
            "cwd": None if cwd is None else os.fsencode(cwd),
            "supervisor": os.fsencode(binary()),
            "without_shell_fallback": True,
            "may_change_user": any(options.get(name) is not None for name in ("user", "group", "preexec_fn")),
        })  # fmt: skip
        descriptor, notices = self._handle.call("ticket")
        for notice in notices:
            warn(notice)
        named = (os.fsencode(word) for word in (program, cwd or "", *given))
        self._program, masked_cwd, *shown = self._handle.call("mask", words=list(named))
        self._cwd = cwd if cwd is None or masked_cwd == os.fsdecode(cwd) else masked_cwd
        self._shown: Any = args if shown == given else shown[0] if is_one else shown
        self.alert: Alert | None = None
        if cwd is not None and not os.path.isdir(cwd):
            self._fail(20 if os.path.exists(cwd) else 2, self._cwd)  # ENOTDIR, ENOENT
        if descriptor is None:
            self._fail(self._handle.call("failure"), self._program)
        inherited = [] if options.pop("close_fds", True) else _native.Handle().call("inherited_descriptors")
        self._args = [binary(), "__spawn", str(descriptor)]
        self._options = {**options, "env": {}, "pass_fds": (*options.get("pass_fds", ()), *inherited, descriptor)}

    def _fail(self, errno: int, name: object) -> None:
        self._conclude(None)
        raise OSError(errno, os.strerror(errno), name)

    def _conclude(self, status: int | None) -> None:
        conclusion = self._handle.call("conclude", exit_code=None if status is None or status < 0 else status)
        if conclusion is not None:
            self.alert = conclusion["alert"]
            for notice in conclusion["notices"]:
                warn(notice)

    def run(self) -> subprocess.CompletedProcess[Any]:
        check, status = self._options.pop("check", False), None
        try:
            completed: subprocess.CompletedProcess[Any] = subprocess.run(self._args, **self._options)
            errno, status = self._handle.call("failure"), completed.returncode
        except subprocess.TimeoutExpired as error:
            error.cmd, error.args = self._shown, (self._shown, *error.args[1:])
            raise
        finally:
            self._conclude(status)
        if errno is not None:
            self._fail(errno, self._program)
        completed.args = self._shown
        if check:
            completed.check_returncode()
        return completed

    def popen(self) -> subprocess.Popen[Any]:
        process = _Popen(self._args, **self._options)
        if (errno := self._handle.call("failure")) is not None:
            with process:
                self._fail(errno, self._program)
        process.args, process.on_end = self._shown, self._conclude
        return process

    async def create_subprocess(self) -> asyncio.subprocess.Process:
        import asyncio

        process = await asyncio.create_subprocess_exec(*self._args, **self._options)
        if (errno := self._handle.call("failure")) is not None:
            await process.communicate()
            self._fail(errno, self._program)
        wait = process.wait

        async def wait_and_conclude() -> int:
            status = await wait()
            self._conclude(status)
            return status

        process.wait = wait_and_conclude  # type: ignore[method-assign]
        return process


class _Popen(subprocess.Popen):  # type: ignore[type-arg]
    """Concludes its run when it learns that the child has ended."""

    on_end: Callable[[int], None] | None = None

    def poll(self) -> int | None:
        status = super().poll()
        if status is not None and self.on_end:
            self.on_end(status)
        return status

    def wait(self, timeout: float | None = None) -> int:
        status = super().wait(timeout)
        if self.on_end:
            self.on_end(status)
        return status
