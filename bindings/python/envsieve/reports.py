"""The shapes of the reports, which are those of the command line's `--json`."""

from typing import Any, TypedDict


class Span(TypedDict):
    text: str
    column: int
    width: int


class Problem(TypedDict):
    message: str
    file: str | None
    line: int | None
    span: Span | None
    help: str | None


class Decision(TypedDict):
    name: str
    kept: bool
    reason: str
    rule: str | None
    source: str | None
    secret: bool
    note: str | None
    carries: str | None


class Explanation(TypedDict):
    policy: str
    decisions: list[Decision]
    missing: list[str]


class Finding(TypedDict):
    file: str
    line: int
    object: str
    path: str
    code: str
    name: str
    message: str
    fix: str


class Withheld(TypedDict):
    field: str
    name: str
    reason: str
    message: str


class Inheritance(TypedDict):
    env: list[dict[str, Any]]
    envFrom: list[dict[str, Any]]
    volumes: list[dict[str, Any]]
    volumeMounts: list[dict[str, Any]]
    withheld: list[Withheld]
