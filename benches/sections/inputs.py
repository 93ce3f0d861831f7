"""Seeded secrets and environments, and text to look for them in."""

import base64
import functools
import json
import random
import string
import subprocess
import sysconfig
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import tomllib

from .measure import POLICY, ROOT, WORK, output

SIZE = 64 << 20
MIXED = string.ascii_letters + string.digits


def secrets(count: int, short: int = 0) -> dict[str, str]:
    """Tokens as issuers shape them, `short` of which are passwords of 6 to 15 bytes."""
    rng = random.Random(count)
    shapes = [
        ("ghp_", MIXED, 36),
        ("sk-demo-api03-", MIXED + "-_", 95),
        ("", "0123456789abcdef", 32),
        ("", MIXED + "/+", 40),
        ("", MIXED, 24),
        ("", "0123456789abcdef", 64),
    ]
    values = [
        prefix + "".join(rng.choices(alphabet, k=length))
        for prefix, alphabet, length in (rng.choice(shapes) for _ in range(count))
    ]
    values[:short] = ["x7Kq2p", "hunter22", "Wq83nfLz02xk", "tundra-7741-xqz", "4815162z"][:short]
    return {f"SERVICE_{index}_TOKEN": value for index, value in enumerate(values)}


def six_forms(value: str) -> list[bytes]:
    """Raw, base64 at each alignment, and hex in either case."""
    raw = value.encode()
    aligned = [
        base64.b64encode(b"x" * shift + raw)[-(-shift * 4 // 3) : (shift + len(raw)) * 4 // 3] for shift in range(3)
    ]
    return [raw, *aligned, raw.hex().encode(), raw.hex().upper().encode()]


def environment(count: int) -> dict[str, str]:
    """The example's variables, of which ten or so are secret, padded or cut to `count`."""
    names = json.loads(POLICY.with_name("expected.json").read_text())
    tokens = iter(secrets(50).values())
    env = {}
    for name in sorted(names["kept"] + names["withheld"]):
        is_secret = name.endswith(("KEY", "TOKEN", "SECRET", "SEED"))
        plain = f"https://app.test/{len(name)}" if "URL" in name else f"/srv/{name.lower()[:12]}"
        env[name] = next(tokens) if is_secret else plain
    env["DATABASE_URL"] = "postgres://app:Wq83nfLz02xk@db.test/app"
    env["PATH"] = "/usr/bin:/bin"
    env.update({f"SETTING_{index}": "on" for index in range(count - len(env))})
    return dict(list(env.items())[:count])


@functools.cache
def rules() -> dict[str, Any]:
    policy = tomllib.loads(POLICY.read_text())
    allow = policy["env"]["allow"]
    exact, prefixes = [name for name in allow if "*" not in name], [name[:-1] for name in allow if "*" in name]
    return {**policy["env"], **policy["kubernetes"], "exact": exact, "prefixes": prefixes}


def cached(name: str, make: Callable[[], bytes]) -> Path:
    if not (WORK / name).exists():
        (WORK / name).write_bytes(make())
    return WORK / name


def gathered(files: Iterable[Path], size: int) -> bytes:
    """Up to 256 KiB of each file, over and over until there is enough."""
    text = b"".join(
        file.read_bytes()[: 256 << 10].decode(errors="ignore").encode() for file in sorted(files) if file.is_file()
    )
    return (text * (size // len(text) + 1))[:size]


def build_logs(size: int) -> bytes:
    commands = [
        "cargo tree --workspace --no-dedupe --depth 5",
        "git log --stat",
        "ls -lR --time-style=full-iso /usr/share /usr/lib",
    ]
    text = b"".join(
        subprocess.run(each, shell=True, cwd=ROOT, capture_output=True, check=False).stdout for each in commands
    )
    return (text * (size // len(text) + 1))[:size]


def crates() -> bytes:
    packages = json.loads(output("cargo", "metadata", "--format-version=1", "--manifest-path", ROOT / "Cargo.toml"))[
        "packages"
    ]
    folders = [Path(package["manifest_path"]).parent for package in packages if package["source"]]
    return gathered((file for folder in folders for file in folder.rglob("*.rs")), SIZE * 3 // 4) + build_logs(
        SIZE // 4
    )


def scripts() -> bytes:
    python = gathered(Path(sysconfig.get_path("stdlib")).glob("[!s]*/**/*.py"), SIZE // 2)
    return python + gathered((ROOT / "benches/peers/node_modules").rglob("*.[jt]s"), SIZE // 2)


def coloured() -> bytes:
    words = corpus("source and logs").read_bytes()[: SIZE // 2].split(b" ")
    return b" ".join(
        b"\x1b[3%dm%s\x1b[0m" % (index % 8, word) if word and index % 2 else word for index, word in enumerate(words)
    )[:SIZE]


CORPORA: dict[str, Callable[[], bytes]] = {
    "source and logs": crates,
    "other source": scripts,
    "held-out headers": lambda: gathered(Path("/usr/include").rglob("*.h"), SIZE),
    "colour-heavy": coloured,
    "base64-heavy": lambda: base64.encodebytes(random.Random(1).randbytes(SIZE))[:SIZE],
}


def corpus(name: str) -> Path:
    return cached(name.replace(" ", "-"), CORPORA[name])


def planted(text: bytes, values: list[str], every: int) -> tuple[bytes, int]:
    """`text` with one form of one secret after each `every` bytes, and how many that makes."""
    rng = random.Random(every)
    forms = [form for value in values for form in six_forms(value)]
    pieces = [text[start : start + every] + b" | " + rng.choice(forms) + b" | " for start in range(0, len(text), every)]
    return b"".join(pieces), len(pieces)
