"""Python's values in the forms that the extension takes."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any, TypeAlias

    Env: TypeAlias = Mapping[str, str] | Mapping[bytes, bytes]
    Pairs: TypeAlias = list[tuple[str, str]]
    StrPath: TypeAlias = str | os.PathLike[str]
    AuditSink: TypeAlias = StrPath | Callable[[dict[str, Any]], object]


def pairs(env: Env | None) -> Pairs:
    """`env`, or this process's environment."""
    return [(os.fsdecode(name), os.fsdecode(value)) for name, value in (os.environ if env is None else env).items()]
