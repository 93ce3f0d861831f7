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


class _Undelivered(TypedDict, total=False):
    undelivered: list[str]


class Alert(_Undelivered):
    alert_type: str
    project_slug: str
    run_id: str
    var_name: str
    var_names: list[str]
    locked_until: str | None
    text: str


class Lock(TypedDict):
    project_slug: str
    run_id: str
    var_names: list[str]
    since: str
    until: str


class Change(TypedDict):
    slug: str
    file: str
    added: list[str]
    removed: list[str]
    written: bool
    notices: list[str]


class Linted(TypedDict):
    file: str
    problems: list[Problem]
    unreviewed: list[str]


class Leak(TypedDict):
    file: str
    line: int
    name: str
    code: str


class ScanReport(TypedDict):
    findings: list[Leak]
    files: int
    bytes: int
    unreadable: list[str]


class Lint(TypedDict):
    code: str
    is_note: bool
    rule: str
    source: str
    message: str


class RuleChange(TypedDict):
    section: str
    rule: str
    example: str


class Diff(TypedDict):
    widened: list[RuleChange]
    narrowed: list[RuleChange]


class DynamicRead(TypedDict):
    file: str
    line: int


class WithheldRead(DynamicRead):
    name: str
    reason: str


class UnusedRule(TypedDict):
    rule: str
    source: str


class Discovery(TypedDict):
    withheld: list[WithheldRead]
    dynamic: list[DynamicRead]
    unused: list[UnusedRule]
