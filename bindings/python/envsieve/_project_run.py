"""A grant's child, whose end may raise an alert, and which a lock may stop."""

from __future__ import annotations

import subprocess

from . import _native
from ._spawn import Command, Run

TYPE_CHECKING = False
if TYPE_CHECKING:
    import asyncio
    from collections.abc import Callable
    from typing import Any

    from .reports import Alert


class ProjectRun(Run):
    """A run that calls `on_end` once when it ends, with its alert or `None`."""

    def __init__(
        self, grant: _native.Handle, args: Command, options: dict[str, Any], on_end: Callable[[Alert | None], None]
    ) -> None:
        self._grant, self._on_end, self._has_ended = grant, on_end, False
        super().__init__(lambda command: grant.call("spawn", command=command), args, options)

    def _conclude(self, status: int | None) -> None:
        super()._conclude(status)
        if not self._has_ended:
            self._has_ended = True
            self._on_end(self.alert)

    def popen(self) -> subprocess.Popen[Any]:
        process = super().popen()
        self._grant.call("watch", pid=process.pid)
        return process

    def run_watched(self) -> subprocess.CompletedProcess[Any]:
        """Like `run`, but a lock can stop the child. That needs its pid, which `subprocess.run` does not expose."""
        given, timeout, check = (self._options.pop(name, None) for name in ("input", "timeout", "check"))
        if given is not None:
            self._options["stdin"] = subprocess.PIPE
        if self._options.pop("capture_output", False):
            self._options.update(stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        with self.popen() as process:
            try:
                stdout, stderr = process.communicate(given, timeout)
            except BaseException:
                process.kill()
                raise
        completed = subprocess.CompletedProcess(process.args, process.wait(), stdout, stderr)
        if check:
            completed.check_returncode()
        return completed

    async def create_subprocess(self) -> asyncio.subprocess.Process:
        import asyncio

        process = await super().create_subprocess()
        self._grant.call("watch", pid=process.pid)
        reporting: asyncio.Future[None] | None = None

        async def wait_and_report() -> int:
            nonlocal reporting
            status = await asyncio.subprocess.Process.wait(process)
            # Sending an alert waits for the network, so it runs in a thread and not on the event loop.
            reporting = reporting or asyncio.ensure_future(asyncio.to_thread(self._conclude, status))
            await asyncio.shield(reporting)
            return status

        process.wait = wait_and_report  # type: ignore[method-assign]
        return process
