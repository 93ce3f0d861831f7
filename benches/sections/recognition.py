"""How many secrets are recognised, and how many settings spared, in the sets under `variables/`."""

import base64
import random
import re
import string
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from envsieve import Policy

MIXED = string.ascii_letters + string.digits
WORDS = ["velvet", "walrus", "amber", "frost", "tunnel", "ocean", "ribbon", "pledge", "harbor", "maple", "quartz"]


def drawn(alphabet: str) -> Callable[[random.Random, int], str]:
    return lambda rng, length: "".join(rng.choices(alphabet, k=length))


# What `{kind:length}` stands for in a value.
KINDS: dict[str, Callable[[random.Random, int], str]] = {
    "mixed": drawn(MIXED),
    "url": drawn(MIXED + "-_"),
    "hex": drawn("0123456789abcdef"),
    "lower": drawn(string.ascii_lowercase + string.digits),
    "upper": drawn(string.ascii_uppercase + "234567"),
    "digits": drawn(string.digits),
    "symbols": drawn(MIXED + "!#$%&*+,;=?^"),
    "base64": lambda rng, length: base64.b64encode(rng.randbytes(length)).decode(),
    "uuid": lambda rng, _: str(uuid.UUID(int=rng.getrandbits(128), version=4)),
    "chosen": lambda rng, _: rng.choice(WORDS).title() + str(rng.randrange(10, 2030)) + rng.choice(["", "!"]),
    "words": lambda rng, length: " ".join(rng.choices(WORDS, k=length)),
}


def filled(template: str, rng: random.Random) -> str:
    pattern = rf"\{{({'|'.join(KINDS)})(?::(\d+))?\}}"
    return re.sub(pattern, lambda match: KINDS[match[1]](rng, int(match[2] or 0)), template)


def rows(name: str) -> Iterator[tuple[str, str, str | None]]:
    """Each variable's name and value, and for a secret the part that must not show."""
    rng = random.Random(name)
    for line in (Path(__file__).with_name("variables") / f"{name}.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            variable, template = line.split("=", 1)
            value = filled(template, rng).replace("\\n", "\n")
            part = re.search("«(.*)»", value, re.DOTALL)
            yield variable, value.replace("«", "").replace("»", ""), part[1] if part else None


def is_right(name: str, value: str, part: str | None) -> bool:
    """A secret is right if no 8 characters of it show when the variable is printed, and a setting if it is no secret."""
    policy = Policy.default()
    if part is None:
        return not policy.explain({name: value})["decisions"][0]["secret"]
    shown = policy.redactor({name: value}).redact(f"{name}={value}\n").partition("=")[2]
    return not any(part[at : at + 8] in shown for at in range(max(len(part) - 7, 1)))


def recognition() -> None:
    for name in ("tuned", "held-out"):
        every = list(rows(name))
        for label, some in [
            ("secrets recognised", [row for row in every if row[2]]),
            ("settings spared", [row for row in every if not row[2]]),
        ]:
            wrong = [row[0] for row in some if row[0].startswith("!") or not is_right(*row)]
            right = len(some) - len(wrong)
            print(f"{name}, {label}: {right} of {len(some)} ({right / len(some):.1%}). Wrong: {' '.join(wrong)}")
