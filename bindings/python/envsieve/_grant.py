from __future__ import annotations

import os

from . import _native
from ._redactor import Redactor
from ._values import path_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    import subprocess
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any

    from ._spawn import Word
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
        self.project_slug: str = facts["slug"]
        self.run_id: str = facts["run_id"]
        self.workdir: str | None = facts["workdir"]
        self.digest: str = facts["digest"]
        """The manifest's digest."""
        self.unreviewed: list[str] = facts["unreviewed"]
        """Withheld until someone sets their criticality."""
        self.env = SecretEnv(handle.call("env"))
        """The project's own variables."""
        self.child_env = SecretEnv(handle.call("child_env"))
        """Those, and what the base policy lets this process pass on."""
        self.alert: Alert | None = None
        """Set when the last `run` or `report` showed an authentication failure."""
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

    def run(self, args: Sequence[Word], **kwargs: Any) -> subprocess.CompletedProcess[Any]:
        """All that `envsieve project run` does, as `subprocess.run`. `{config}` becomes the config file's path."""
        from ._spawn import Run

        if "env" in kwargs:
            raise TypeError("a project run takes its environment from the grant")
        run = Run(lambda command: self._handle.call("spawn", command=command), args, kwargs)
        try:
            return run.run()
        finally:
            self.alert = run.alert

    def report(self, log_tail: str | bytes, exit_code: int | None = None) -> Alert | None:
        """For a child that you spawned yourself: locks and alerts if its output shows an authentication failure."""
        from ._spawn import warn

        tail = log_tail.encode(errors="replace") if isinstance(log_tail, str) else log_tail
        self.alert = self._handle.call("report", tail=tail, exit_code=exit_code)
        for failure in self.alert.get("undelivered", []) if self.alert else []:
            warn(failure)
        return self.alert

    def scan(self, paths: Iterable[StrPath]) -> ScanReport:
        """Looks for the grant's values in files and folders."""
        return self._handle.call("scan", paths=path_list(paths))
