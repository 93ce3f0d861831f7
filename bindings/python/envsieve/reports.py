"""The shapes of the reports, which are those of the command line's `--json`."""

from typing import TypedDict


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
