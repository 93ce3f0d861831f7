from __future__ import annotations

import os

from . import _native
from ._grant import Grant
from ._values import NO_PIN, audit_arguments, options, pairs, pin_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Literal

    from ._policy import Policy
    from ._values import AuditSink, Env, StrPath
    from .reports import Alert, Linted, Lock, ManifestChange


class Projects:
    """A harness folder: `env-manifests/`, and perhaps `projects.json`. Safe to share between threads.

    `policy` says what a child may inherit from this process. `audit` is `audit.jsonl` in `state_dir`
    by default. The two API addresses must be HTTPS or loopback, and are never taken from the environment.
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
        lock_on: Literal["always", "failure"] = "always",
    ) -> None:
        settings = options(
            state_dir=state_dir,
            vercel_token=vercel_token,
            webhook=webhook,
            vercel_api=vercel_api,
            telegram_api=telegram_api,
            lock_on=lock_on,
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
        pin: str = NO_PIN,
        actor_role: str | None = None,
    ) -> Grant:
        """Loads one manifest, by slug or by work tree, and fetches its granted names.

        `values` are for this run alone, such as write-only ones, and win over Vercel's.
        """
        request = options(
            project_slug=project_slug, run_id=run_id, workdir=workdir, pin=pin_text(pin), actor_role=actor_role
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
        return self._handle.call("init", update=update, raw=raw)

    def refresh(
        self, slug: str | None = None, *, raw: str | None = None, target: str = "production", dry_run: bool = False
    ) -> list[ManifestChange]:
        """Adds new names as unreviewed and drops those that are gone, in one manifest or in all."""
        return self._handle.call("refresh", update=options(slug=slug, target=target, dry_run=dry_run), raw=raw)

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
