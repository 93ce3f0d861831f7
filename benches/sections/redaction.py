"""The redactor beside Hyperscan, which only scans, and only for six whole forms of each secret."""

import json
import statistics
from collections.abc import Callable
from pathlib import Path

import hyperscan
from envsieve import Policy

from . import inputs
from .measure import SIDES, Side, Work, in_turns, row, timed


def compare(
    label: str,
    corpus: str,
    count: int,
    *,
    short: int = 0,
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

    database = hyperscan.Database(mode=hyperscan.HS_MODE_STREAM)
    forms = sorted({form for value in secrets.values() for form in inputs.six_forms(value)})
    database.compile(expressions=forms, ids=list(range(len(forms))), literal=True)
    hits: list[int] = []

    def scan() -> None:
        def on_match(*match: int) -> None:
            hits.append(match[2])

        hits.clear()
        with database.stream(match_event_handler=on_match) as stream:
            for piece in chunks:
                stream.scan(piece)

    redactor = Policy.default().redactor(secrets)

    def push() -> None:
        for piece in chunks:
            redactor.push(piece)

    def median_of(work: Work) -> Callable[[], float]:
        return lambda: statistics.median(timed(work) for _ in range(5))

    sides = {name: Side(*runner, "redact", "secrets.json", "text", chunk) for name, runner in SIDES.items()}
    seconds = in_turns({"Hyperscan": median_of(scan), "Python": median_of(push), **sides}, 7)
    redactor.push(b"\n")
    markers = {"Python": redactor.push(text + b"\n").count(b"[redacted:")}
    markers |= {name: side.answer for name, side in sides.items()}
    # Real text may hold a common password by itself, and envsieve knows more forms of it.
    assert len(set(markers.values())) == 1, markers
    assert markers["Rust"] >= len(hits) >= expected if short else markers["Rust"] == len(hits) == expected, (
        markers,
        len(hits),
        expected,
    )
    for side in ("Rust", "Node", "Python"):
        row(f"{label}, {side}", seconds[side], "Hyperscan", seconds["Hyperscan"], len(text))


def redact() -> None:
    for count in (10, 100, 1000):
        compare(f"{count} secrets", "source and logs", count)
    compare("100, other source", "other source", 100)
    compare("100, held-out headers", "held-out headers", 100)
    compare("100, 5 of them short", "source and logs", 100, short=5)
    compare("100, colour-heavy", "colour-heavy", 100)
    compare("100, base64-heavy", "base64-heavy", 100)
    compare("100, match-heavy", "source and logs", 100, every=100, size=8 << 20)
    compare("100, 80-byte writes", "source and logs", 100, chunk=80, size=16 << 20)
