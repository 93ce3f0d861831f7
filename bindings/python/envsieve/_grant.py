from __future__ import annotations

import os

from . import _native
from ._redactor import Redactor
from ._values import options, path_list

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

    def __init__(self, native: _native.Grant) -> None:
        from ._spawn import warn

        facts = native.describe()
        self._native = native
        self.project_slug: str = facts["slug"]
        self.run_id: str = facts["run_id"]
        self.workdir: str | None = facts["workdir"]
        self.digest: str = facts["digest"]
        """The manifest's digest."""
        self.unreviewed: list[str] = facts["unreviewed"]
        """Withheld until someone sets their criticality."""
        self.env = SecretEnv(native.env())
        """The project's own variables."""
        self.child_env = SecretEnv(native.child_env())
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
        self._native.close()

    def config_file(self, fields: Mapping[str, Any] | None = None, /, **more: Any) -> str:
        """Writes the launchers' config file to memory, with the caller's fields merged in. Returns its path."""
        return self._native.config_file(options(**{**(fields or {}), **more}))

    def redactor(self) -> Redactor:
        return Redactor(self._native.redactor())

    def run(self, args: Sequence[Word], *, check: bool = False, **kwargs: Any) -> subprocess.CompletedProcess[Any]:
        """All that `envsieve project run` does, as `subprocess.run`. `{config}` becomes the config file's path."""
        from ._spawn import Launch

        if "env" in kwargs:
            raise TypeError("a project run takes its environment from the grant")
        cwd = self._native.folder(None if kwargs.get("cwd") is None else os.fsdecode(kwargs["cwd"]))
        words = self._native.expand([os.fsdecode(word) for word in ([args] if isinstance(args, str) else args)])
        launch = Launch(lambda program, _: self._native.hand_off(program, cwd), words, {**kwargs, "cwd": cwd})
        completed = launch.run()
        self.report(launch.tail, completed.returncode if completed.returncode >= 0 else None)
        if check:
            completed.check_returncode()
        return completed

    def report(self, log_tail: str | bytes, exit_code: int | None = None) -> Alert | None:
        """For a child that you spawned yourself: locks and alerts if its output shows an authentication failure."""
        from ._spawn import warn

        self.alert = self._native.report(
            log_tail.encode(errors="replace") if isinstance(log_tail, str) else log_tail, exit_code
        )
        for failure in self.alert.get("undelivered", []) if self.alert else []:
            warn(failure)
        return self.alert

    def scan(self, paths: Iterable[StrPath]) -> ScanReport:
        """Looks for the grant's values in files and folders."""
        return self._native.scan(path_list(paths))
