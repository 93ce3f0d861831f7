from __future__ import annotations

import os

from . import _native
from ._redactor import Redactor
from ._values import path_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    import asyncio
    import subprocess
    from collections.abc import Iterable, Mapping
    from typing import Any

    from ._project_run import ProjectRun
    from ._spawn import Command, Word
    from ._values import StrPath
    from .reports import Alert, ScanReport


class SecretEnv(dict[str, str]):
    """A dict for any spawn call, whose `repr` shows names only."""

    __module__ = "envsieve"

    def __repr__(self) -> str:
        return f"SecretEnv({', '.join(self)})"


class Grant:
    """One run's secrets. Leaving its `with` block removes its config file."""

    __module__ = "envsieve"

    def __init__(self, handle: _native.Handle) -> None:
        from ._spawn import warn

        facts = handle.call("describe")
        self._handle = handle
        self._stops_on_lock: bool = facts["stops_on_lock"]
        self.project_slug: str = facts["slug"]
        """The project."""
        self.run_id: str = facts["run_id"]
        """The id in the audit log."""
        self.workdir: str | None = facts["workdir"]
        """The work tree, if the request or the registry named one."""
        self.digest: str = facts["digest"]
        """The manifest's digest."""
        self.unreviewed: list[str] = facts["unreviewed"]
        """The names that are withheld until someone sets their criticality in the manifest."""
        self.env = SecretEnv(handle.call("env"))
        """The project's own variables."""
        self.child_env = SecretEnv(handle.call("child_env"))
        """The project's variables, plus those of this process that the base policy passes on."""
        self.alert: Alert | None = None
        """Set when the last child to end, or the last `report`, showed an authentication failure."""
        for notice in facts["notices"]:
            warn(notice)

    def __repr__(self) -> str:
        return f"Grant({self.project_slug}, {self.run_id}, {self.env!r})"

    def __enter__(self) -> Grant:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Removes the config file."""
        self._handle.call("close")

    def config_file(self, fields: Mapping[str, Any] | None = None, /, **more: Any) -> str:
        """Writes the launchers' config file to memory, with the caller's fields merged in. Returns its path."""
        import json

        plain = json.loads(json.dumps({**(fields or {}), **more}, default=os.fspath))
        return self._handle.call("config_file", fields=plain)[0]

    def redactor(self) -> Redactor:
        """A redactor for the project's secrets and this process's."""
        return Redactor(self._handle.call("redactor"))

    def _plan(self, args: Command, options: dict[str, Any]) -> ProjectRun:
        from ._project_run import ProjectRun

        def keep_alert(alert: Alert | None) -> None:
            self.alert = alert

        if "env" in options:
            raise TypeError("a project run takes its environment from the grant")
        return ProjectRun(self._handle, args, options, keep_alert)

    def run(self, args: Command, **options: Any) -> subprocess.CompletedProcess[Any]:
        """`subprocess.run`, with all that `envsieve project run` does. `{config}` becomes the config file's path."""
        run = self._plan(args, options)
        return run.run_watched() if self._stops_on_lock else run.run()

    def popen(self, args: Command, **options: Any) -> subprocess.Popen[Any]:
        """Like `run`, for `subprocess.Popen`. The run is reported when a wait or a poll finds that it has ended."""
        return self._plan(args, options).popen()

    async def create_subprocess_exec(self, program: Word, *args: Word, **options: Any) -> asyncio.subprocess.Process:
        """Like `run`, for `asyncio.create_subprocess_exec`. The run is reported when it has been waited for."""
        return await self._plan([program, *args], options).create_subprocess()

    def report(self, log_tail: str | bytes | Iterable[str | bytes], exit_code: int | None = None) -> Alert | None:
        """For a child that you spawned yourself: locks and alerts if its output shows an authentication failure.

        `log_tail` is text, or its lines with or without their line ends.
        """
        from ._spawn import warn

        parts = [log_tail] if isinstance(log_tail, str | bytes | bytearray) else log_tail
        encoded = (part.encode(errors="replace") if isinstance(part, str) else part for part in parts)
        tail = b"\n".join(part.removesuffix(b"\n") for part in encoded)
        self.alert = self._handle.call("report", tail=tail, exit_code=exit_code)
        for failure in self.alert.get("undelivered", []) if self.alert else []:
            warn(failure)
        return self.alert

    def scan(self, paths: Iterable[StrPath]) -> ScanReport:
        """Looks for the grant's values in files and folders."""
        return self._handle.call("scan", paths=path_list(paths))
