"""The redactor beside Hyperscan, which only scans, for every run of 16 characters of six forms of each secret."""

import json
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path

import hyperscan
from envsieve import Policy

from . import inputs
from .measure import ENVSIEVE, PLAIN, SIDES, Side, Work, command, in_turns, row, side_by_side, timed

RUN = 16


def patterns(secrets: dict[str, str], whole: bool = False) -> list[bytes]:
    forms = {form for value in secrets.values() for form in inputs.six_forms(value)}
    if whole:
        return sorted(forms)
    return sorted({form[start : start + RUN] for form in forms for start in range(max(1, len(form) - RUN + 1))})


def database_of(literals: list[bytes]) -> hyperscan.Database:
    database = hyperscan.Database(mode=hyperscan.HS_MODE_STREAM)
    database.compile(expressions=literals, ids=list(range(len(literals))), literal=True)
    return database


def compare(
    label: str,
    corpus: str,
    count: int,
    *,
    short: int = 0,
    whole: bool = False,
    chunk: int = 64 << 10,
    every: int = 1 << 20,
    size: int = inputs.SIZE,
) -> None:
    secrets = inputs.secrets(count, short)
    clean = inputs.corpus(corpus).read_bytes()[:size]
    text, expected = inputs.planted(clean, list(secrets.values()), every)
    chunks = [text[start : start + chunk] for start in range(0, len(text), chunk)]
    Path("text").write_bytes(text)
    Path("secrets.json").write_text(json.dumps(secrets))

    database = database_of(patterns(secrets, whole))
    hits: list[int] = []

    def scan(on_match: Callable[..., None] | None = None) -> None:
        """It is timed without a handler, since a call into Python would cost more than the search."""
        with database.stream(match_event_handler=on_match) as stream:
            for piece in chunks:
                stream.scan(piece)

    scan(lambda *match: hits.append(match[2]))
    redactor = Policy.default().redactor(secrets)

    def push() -> None:
        for piece in chunks:
            redactor.push(piece)

    def median_of(work: Work) -> Callable[[], float]:
        return lambda: statistics.median(timed(work) for _ in range(5))

    sides = {name: Side(*runner, "redact", "secrets.json", "text", chunk) for name, runner in SIDES.items()}
    seconds = in_turns({"Hyperscan": median_of(scan), "Python": median_of(push), **sides}, 3)
    redactor.push(b"\n")
    markers = {"Python": redactor.push(text + b"\n").count(b"[redacted:")}
    markers |= {name: side.answer for name, side in sides.items()}
    # Real text may hold a common password by itself, and envsieve knows more forms of it.
    assert len(set(markers.values())) == 1, markers
    # Overlapping runs of one form end at neighbouring places.
    places = sorted(set(hits))
    found = sum(place - before > RUN // 2 for before, place in zip([-RUN, *places], places, strict=False))
    assert min(markers["Rust"], found) >= expected if short else markers["Rust"] == found == expected, (
        markers,
        found,
        expected,
    )
    for side in ("Rust", "Node", "Python"):
        row(f"{label}, {side}", seconds[side], "Hyperscan", seconds["Hyperscan"], len(text))


def whole_run() -> None:
    """Building the index counts too, since every run has to."""
    secrets, policy = inputs.secrets(100), Policy.default()
    literals, log = patterns(secrets), inputs.corpus("source and logs")
    built = side_by_side(
        {"ours": lambda: policy.redactor(secrets).finish(), "theirs": lambda: database_of(literals)}, 3
    )
    row("index of 100 secrets", built["ours"], "Hyperscan", built["theirs"])
    copies = (1 << 30) // inputs.SIZE

    def scan() -> None:
        cat = subprocess.Popen(["cat", *[log] * copies], stdout=subprocess.PIPE, bufsize=0, pipesize=1 << 20)
        database = database_of(literals)
        with cat, database.stream(match_event_handler=None) as stream:
            for piece in iter(lambda: cat.stdout.read(64 << 10), b""):
                stream.scan(piece)

    ours = command(ENVSIEVE, "run", "--", "cat", *[log] * copies, env={**PLAIN, **secrets})
    seconds = side_by_side({"ours": ours, "theirs": scan}, 3)
    row("a run with 1 GiB of output", seconds["ours"], "Hyperscan", seconds["theirs"])


def redact() -> None:
    for count in (10, 100, 1000):
        compare(f"{count} secrets", "source and logs", count)
    compare("100, whole forms only", "source and logs", 100, whole=True)
    compare("100, other source", "other source", 100)
    compare("100, held-out headers", "held-out headers", 100)
    compare("100, 5 of them short", "source and logs", 100, short=5)
    compare("100, colour-heavy", "colour-heavy", 100)
    compare("100, base64-heavy", "base64-heavy", 100)
    compare("100, match-heavy", "source and logs", 100, every=100, size=2 << 20)
    compare("100, match-heavy, whole forms", "source and logs", 100, every=100, size=2 << 20, whole=True)
    compare("100, 80-byte writes", "source and logs", 100, chunk=80, size=2 << 20)
    whole_run()
