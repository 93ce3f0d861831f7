from __future__ import annotations

import os

from . import _native
from ._grant import Grant
from ._values import NO_PIN, audit_arguments, options, pairs, pin_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from datetime import timedelta
    from typing import Literal

    from ._policy import Policy
    from ._values import AuditSink, Env, StrPath
    from .reports import Alert, Linted, Lock, ManifestChange


def _warn_of_failures(changes: list[ManifestChange]) -> list[ManifestChange]:
    from ._spawn import warn

    for change in changes:
        for problem in change["problems"]:
            warn(f"{change['slug']}: {problem['message']}")
    return changes


class Projects:
    """A harness folder: `env-manifests/`, and perhaps `projects.json`. Safe to share between threads.

    `policy` says what a child may inherit from this process. `audit` is `audit.jsonl` in `state_dir`
    by default. The two API addresses must be HTTPS or loopback, and are never taken from the environment.

    `lock_on` says which runs an authentication failure locks, and `lock_for` for how long: seconds, or text
    such as `30m`. `stop_on_lock` ends a grant's children when their project is locked. `telegram_users` are
    the ids of those who may clear a lock, if not everyone in the chat.
    """

    __module__ = "envsieve"

    def __init__(
        self,
        folder: StrPath = ".harness",
        *,
        policy: Policy | None = None,
        audit: AuditSink | None = None,
        on_alert: Callable[[Alert], object] | None = None,
        state_dir: StrPath | None = None,
        vercel_token: str | None = None,
        webhook: str | None = None,
        vercel_api: str | None = None,
        telegram_api: str | None = None,
        lock_on: Literal["always", "failure", "never"] = "always",
        lock_for: timedelta | float | str = "1h",
        stop_on_lock: bool = False,
        telegram_users: Iterable[int] | None = None,
    ) -> None:
        settings = options(
            state_dir=state_dir,
            vercel_token=vercel_token,
            webhook=webhook,
            vercel_api=vercel_api,
            telegram_api=telegram_api,
            lock_on=lock_on,
            lock_for=str(lock_for.total_seconds() if hasattr(lock_for, "total_seconds") else lock_for),
            stop_on_lock=stop_on_lock,
            telegram_users=None if telegram_users is None else list(telegram_users),
        )
        extras = {"other": policy._handle if policy else None, "on_alert": on_alert, **audit_arguments(audit)}
        self._handle = _native.Handle().call(
            "projects", folder=os.fsencode(folder), settings=settings, env=pairs(None), **extras
        )

    def resolve_for_run(
        self,
        project_slug: str | None = None,
        run_id: str | None = None,
        *,
        workdir: StrPath | None = None,
        values: Env | None = None,
        from_env: bool = False,
        offline: bool = False,
        pin: str = NO_PIN,
        actor_role: str | None = None,
    ) -> Grant:
        """Loads one manifest, by slug or by work tree, and fetches its granted names.

        `values` are for this run alone, such as write-only ones, and win over any other.
        `from_env` takes granted names from this process's environment, and `offline` never calls Vercel.
        """
        request = options(
            project_slug=project_slug,
            run_id=run_id,
            workdir=workdir,
            from_env=from_env,
            offline=offline,
            pin=pin_text(pin),
            actor_role=actor_role,
        )
        return Grant(self._handle.call("resolve", request=request, values=pairs(values or {})))

    def init(
        self,
        slug: str | None = None,
        *,
        team: str | None = None,
        project: str | None = None,
        repo: str | None = None,
        raw: str | None = None,
        target: str = "production",
        dry_run: bool = False,
    ) -> list[ManifestChange]:
        """Writes a new manifest, or one for each project in `projects.json` that has none.

        `raw` is the text of `vercel env ls --format json`, in place of the API.
        """
        update = options(slug=slug, team=team, project=project, repo=repo, target=target, dry_run=dry_run)
        return _warn_of_failures(self._handle.call("init", update=update, raw=raw))

    def refresh(
        self,
        slug: str | None = None,
        *,
        raw: str | None = None,
        complete: bool = False,
        drop_blockers: bool = False,
        target: str = "production",
        dry_run: bool = False,
    ) -> list[ManifestChange]:
        """Adds new names as unreviewed and drops those that are known to be gone, in one manifest or in all.

        `raw` removes nothing unless `complete` says that it has every name of the target. A blocker stays
        without `drop_blockers`. Of several projects, one that fails has its `error` set.
        """
        update = options(slug=slug, complete=complete, drop_blockers=drop_blockers, target=target, dry_run=dry_run)
        return _warn_of_failures(self._handle.call("refresh", update=update, raw=raw))

    def lint(self) -> list[Linted]:
        """Checks every manifest, and lists what is still unreviewed."""
        return self._handle.call("lint")

    def locks(self) -> list[Lock]:
        """The projects that an authentication failure has locked."""
        return self._handle.call("locks")

    def unlock(self, slug: str) -> bool:
        """Returns whether the project was locked."""
        return self._handle.call("unlock", slug=slug)

    def listen_once(self, offset: int = 0) -> tuple[int, list[str]]:
        """Waits up to 15 seconds for Telegram commands. Returns the next offset, and the projects unlocked."""
        following, unlocked = self._handle.call("listen_once", offset=offset)
        return following, unlocked
