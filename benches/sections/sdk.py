"""Filtering an environment from each language, and the time from `import` to a first decision."""

import json
import subprocess
import sys
import tarfile
from pathlib import Path

import cedarpy
from envsieve import Policy

from . import inputs
from .measure import NODE, PLAIN, POLICY, ROOT, SIDES, TARGET, Side, command, in_turns, row, side_by_side

REGO = """package filter

deny := {{{deny}}}
exact := {{{exact}}}
listed(name) if exact[name]
listed(name) if strings.any_prefix_match(name, [{prefixes}])
kept[name] := value if {{
    some name, value in input
    not deny[upper(name)]
    listed(name)
}}
"""


def filtering() -> None:
    """The peers judge names only. envsieve also looks for denied secrets inside the kept values."""
    env, rules, policy = inputs.environment(54), inputs.rules(), Policy.load(POLICY)
    lists = {key: json.dumps(rules[key])[1:-1] for key in ("deny", "exact", "prefixes")}
    Path("env.json").write_text(json.dumps(env))
    Path("filter.rego").write_text(REGO.format(**lists))
    # OPA's Wasm target lacks that built-in, so it gets the same rule spelt out.
    spelt_out = REGO.replace(
        "strings.any_prefix_match(name, [{prefixes}])", "{{ some prefix in [{prefixes}]; startswith(name, prefix) }}"
    )
    Path("wasm.rego").write_text(spelt_out.format(**lists))
    subprocess.run(["opa", "build", "--target=wasm", "--entrypoint=filter/kept", "wasm.rego"], check=True)
    with tarfile.open("bundle.tar.gz") as bundle:
        Path("filter.wasm").write_bytes(bundle.extractfile("/policy.wasm").read())

    peers = {
        "Node": ("opa-wasm", [*SIDES["Node"], "opa", "filter.wasm"]),
        "Rust": ("regorus", [TARGET / "peers/release/regorus-peer", "filter.rego"]),
    }
    for side, (name, peer) in peers.items():
        ours, theirs = Side(*SIDES[side], "filter", POLICY, "env.json"), Side(*peer, "env.json")
        seconds = in_turns({"ours": ours, "theirs": theirs}, 7)
        assert ours.answer == theirs.answer == policy.filter(env)
        row(f"54 variables, {side}", seconds["ours"], name, seconds["theirs"])

    likes = " || ".join(f'context.name like "{prefix}*"' for prefix in rules["prefixes"])
    cedar = f"permit(principal, action, resource) when {{ [{lists['exact']}].contains(context.name) || {likes} }};"
    cedar += f"forbid(principal, action, resource) when {{ [{lists['deny']}].contains(context.name) }};"

    def with_cedar() -> dict[str, str]:
        requests = [
            {"principal": 'A::"a"', "action": 'Action::"b"', "resource": 'C::"c"', "context": {"name": name}}
            for name in env
        ]
        return {
            name: env[name]
            for name, result in zip(env, cedarpy.is_authorized_batch(requests, cedar, []), strict=True)
            if result.allowed
        }

    assert with_cedar() == policy.filter(env)
    seconds = side_by_side(
        {"ours": lambda: [policy.filter(env) and None for _ in range(1000)], "cedar": with_cedar}, 30
    )
    row("54 variables, Python", seconds["ours"] / 1000, "cedarpy", seconds["cedar"])


def importing() -> None:
    module, package = (json.dumps(str(ROOT / "bindings/node/dist" / name)) for name in ("module.mjs", "index.js"))
    Path("bare.mjs").write_text("")
    Path("first.mjs").write_text(f"import {{ Policy }} from {module}; Policy.default().filter(process.env)")
    Path("bare.cjs").write_text("")
    Path("first.cjs").write_text(f"require({package}).Policy.default().filter(process.env)")
    Path("bare.py").write_text("")
    Path("first.py").write_text("import os, envsieve; envsieve.Policy.default().filter(os.environ)")
    env = {**inputs.environment(60), **PLAIN, "PYTHONPATH": str(ROOT / "bindings/python")}
    for label, interpreter, ending in [
        ("Node, import", NODE, "mjs"),
        ("Node, require", NODE, "cjs"),
        ("Python", sys.executable, "py"),
    ]:
        seconds = side_by_side(
            {name: command(interpreter, f"{name}.{ending}", env=env) for name in ("first", "bare")}, 60
        )
        row(
            f"{label}: {(seconds['first'] - seconds['bare']) * 1e3:.1f} ms more",
            seconds["first"],
            "bare start",
            seconds["bare"],
        )
