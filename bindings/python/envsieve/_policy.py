from __future__ import annotations

import os

from . import _native
from ._redactor import Redactor
from ._values import NO_PIN, manifest, pairs, path_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    import asyncio
    import subprocess
    from collections.abc import Iterable, Mapping
    from typing import Any, AnyStr

    from ._logging import RedactingFilter
    from ._shapes import Inheritance
    from ._spawn import Command, Launch, Word
    from ._values import AuditSink, Env, StrPath
    from .reports import Diff, Discovery, Explanation, Finding, Lint


class Policy:
    """Safe to share between threads, and to use after `fork`.

    `pin` refuses any policy but the one with that digest. `audit`, a file or a function, gets one
    record for every `filter` and spawn; if it fails, nothing is granted.

    The spawn helpers take `subprocess`'s own arguments, where `env` replaces the candidates and is
    filtered, and three more: `set` (the launcher's own variables), `run_id` and `mask_assignments`.
    """

    __module__ = "envsieve"

    def __init__(self, native: _native.Policy, pin: str = NO_PIN) -> None:
        if not isinstance(native, _native.Policy):
            raise TypeError("use Policy.load, Policy.parse or Policy.default")
        self._native = native
        if pin is not NO_PIN:
            self.pin(pin)

    @classmethod
    def load(cls, path: StrPath, *, pin: str = NO_PIN, audit: AuditSink | None = None) -> Policy:
        """Reads a policy file and those that it extends."""
        return cls(_native.Policy(os.fspath(path), None, audit), pin)

    @classmethod
    def parse(cls, text: str, *, pin: str = NO_PIN, audit: AuditSink | None = None) -> Policy:
        """A policy from its text, which cannot use `extends`."""
        if not isinstance(text, str):
            raise TypeError("a policy's text must be a str")
        return cls(_native.Policy(None, text, audit), pin)

    @classmethod
    def default(cls, *, pin: str = NO_PIN, audit: AuditSink | None = None) -> Policy:
        """The built-in policy: `posix@1` or `windows@1`, and `network@1`."""
        return cls(_native.Policy(None, None, audit), pin)

    @staticmethod
    def starter(
        env: Env | None = None, *, pod: object = None, container: str | None = None, presets: Iterable[str] = ()
    ) -> str:
        """The text of a first policy, from an environment or else from a pod. It holds no value."""
        return _native.Policy.starter(pairs(env), None if pod is None else manifest(pod), container, list(presets))

    @property
    def digest(self) -> str:
        """`sha256:…`, over the rules alone."""
        return self._native.digest()

    def __repr__(self) -> str:
        return f"Policy({self.digest})"

    def pin(self, digest: str) -> Policy:
        """Raises unless this is the policy with that digest."""
        self._native.pin(str(digest))
        return self

    def filter(self, env: Mapping[AnyStr, AnyStr] | None = None) -> dict[AnyStr, AnyStr]:
        """The variables that an agent may have. Raises if a required one is missing."""
        candidates: Any = os.environ if env is None else env
        return self._native.filter(candidates if isinstance(candidates, dict) else dict(candidates.items()))

    def explain(self, env: Env | None = None) -> Explanation:
        """Every decision with its rule: the object that `envsieve explain --json` prints."""
        return self._native.explain(pairs(env))

    def redactor(self, env: Env | None = None, *, mask_assignments: bool = False) -> Redactor:
        """A redactor for every secret of `env`, kept and withheld alike."""
        return Redactor(self._native.redactor(pairs(env), mask_assignments))

    def logging_filter(self, env: Env | None = None, *, mask_assignments: bool = False) -> RedactingFilter:
        """A filter that covers tracebacks too. Add it to a handler: a logger's own skips its children."""
        from ._logging import RedactingFilter

        return RedactingFilter(self.redactor(env, mask_assignments=mask_assignments))

    def inherit(self, server: object, *, container: str | None = None) -> Inheritance:
        """From a server pod, or any workload that holds one, what an agent may have."""
        return self._native.inherit(manifest(server), container)

    def job(
        self, server: object, template: object, *, container: str | None = None, server_container: str | None = None
    ) -> dict[str, Any]:
        """Merges the server's inheritance into a Job or Pod, and checks the result.

        Raises on any finding, and when something that the policy allows or requires did not arrive.
        """
        return self._native.job(manifest(server), manifest(template), container, server_container)

    def check_workload(self, workload: object) -> list[Finding]:
        """Every way in that the policy does not accept. Raises if there is no workload to judge."""
        return self._native.check_workload(manifest(workload))

    def check(self) -> list[Lint]:
        """Runs `[expect]`, and looks for rules that cannot do what they seem to."""
        return self._native.check()

    def diff(self, newer: Policy) -> Diff:
        """What `newer` lets in that this does not, and the other way round. It is exact."""
        return self._native.diff(newer._native)

    def compile(self) -> bytes:
        """This policy sealed into a Wasm component, which `load` accepts and any component runtime can run."""
        return self._native.compile()

    def discover(self, paths: Iterable[StrPath]) -> Discovery:
        """Sweeps source files and folders for the variables that they read."""
        return self._native.discover(path_list(paths))

    def claude_code_hook(self, event: Mapping[str, Any], env: Env | None = None) -> dict[str, str]:
        """Answers one of Claude Code's hook events: `action` is `no-opinion`, or `block` or `replace` with `text`."""
        return self._native.hook(manifest(event), pairs(env))

    def _launch(self, command: Command, options: dict[str, Any]) -> Launch:
        from ._spawn import Launch

        env, own = pairs(options.pop("env", None)), pairs(options.pop("set", None) or {})
        sieve = (env, own, pairs(None), options.pop("run_id", None), options.pop("mask_assignments", False))
        return Launch(lambda program, cwd: self._native.hand_off(program, cwd, sieve), command, options)

    def run(self, args: Command, **options: Any) -> subprocess.CompletedProcess[Any]:
        """`subprocess.run`: filtered, isolated and redacted."""
        return self._launch(args, options).run()

    def popen(self, args: Command, **options: Any) -> subprocess.Popen[Any]:
        """`subprocess.Popen`: filtered, isolated and redacted."""
        return self._launch(args, options).popen()

    async def create_subprocess_exec(self, program: Word, *args: Word, **options: Any) -> asyncio.subprocess.Process:
        """`asyncio.create_subprocess_exec`: filtered, isolated and redacted."""
        import asyncio

        with self._launch([program, *args], options) as launch:
            return await asyncio.create_subprocess_exec(*launch.args, **launch.options)
