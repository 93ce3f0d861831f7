"""Masking a model's request beside Hyperscan, which only scans, for six whole forms of each secret."""

import json
import statistics
from pathlib import Path

import hyperscan

from . import inputs
from .measure import SIDES, Side, in_turns, row, timed
from .redaction import patterns

CALLS = 50


def request(text: bytes) -> bytes:
    """A conversation whose tool results are `text`, written as the agents write JSON."""
    results = [text[start : start + 8192].decode(errors="ignore") for start in range(0, len(text), 8192)]
    blocks = [{"type": "tool_result", "tool_use_id": f"toolu_{at}", "content": one} for at, one in enumerate(results)]
    messages = [{"role": "user", "content": [block]} for block in blocks]
    return json.dumps({"model": "m", "messages": messages}, ensure_ascii=False, separators=(",", ":")).encode()


def compare(label: str, corpus: str, *, short: int = 0, planted: int = 0, size: int = 1_000_000) -> None:
    secrets, whole = inputs.secrets(100, short), inputs.corpus(corpus).read_bytes()
    # Pieces from all over the corpus, since its first megabyte is one project.
    text = b"".join(whole[start : start + size // 100] for start in range(0, len(whole), len(whole) // 100))[:size]
    values = list(secrets.values())[short:]
    body = request(inputs.planted(text, values, size // planted)[0] if planted else text)
    Path("request.json").write_bytes(body)
    Path("secrets.json").write_text(json.dumps(secrets))

    literals, ends = patterns(secrets, whole=True), set()
    database = hyperscan.Database(mode=hyperscan.HS_MODE_BLOCK)
    database.compile(expressions=literals, ids=list(range(len(literals))), literal=True)
    database.scan(body, match_event_handler=lambda *match: ends.add(match[2]))

    def theirs() -> float:
        return statistics.median(timed(lambda: database.scan(body)) for _ in range(CALLS))

    ours = Side(*SIDES["Rust"], "mask", "secrets.json", "request.json")
    seconds = in_turns({"ours": ours, "theirs": theirs}, 9)
    assert ours.answer == len(ends) == planted, (ours.answer, len(ends))
    row(label, seconds["ours"], "Hyperscan", seconds["theirs"], len(body))


def mask() -> None:
    compare("source and logs", "source and logs")
    compare("other source", "other source")
    compare("held-out headers", "held-out headers")
    compare("base64-heavy", "base64-heavy")
    compare("10 secrets in the request", "source and logs", planted=10)
    compare("5 of the secrets short", "source and logs", short=5)
