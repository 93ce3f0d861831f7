"""A compiled policy: in our hosts, and run as it is on a second engine."""

import json
import subprocess
from pathlib import Path

import pytest
from conformance.test_cases import includes, load_cases, request_for
from support import NODE, ROOT, envsieve

POLICY = ROOT / "examples/paperclip/envsieve.toml"
ENV_CASES = [
    case.values[0] for case in load_cases() if case.id.startswith("decisions") and case.values[0]["call"] != "spawn"
]


def test_every_host_seals_the_same_bytes_and_loads_them(runner, tmp_path):
    Path("copy.toml").write_text(envsieve("policy", "show", POLICY).stdout)
    envsieve("policy", "compile", "copy.toml", "-o", "reference.wasm")
    runner.ask({"call": "compile", "policy": str(POLICY), "output": str(tmp_path / "policy.wasm")})
    assert Path("policy.wasm").read_bytes() == Path("reference.wasm").read_bytes()
    source, sealed = (
        runner.ask({"call": "digest", "policy": str(path)}) for path in (POLICY, tmp_path / "policy.wasm")
    )
    assert sealed == source


def test_a_host_reads_the_rules_and_never_runs_the_code():
    envsieve("policy", "compile", POLICY, "-o", "policy.wasm")
    sealed = bytearray(Path("policy.wasm").read_bytes())
    middle = len(sealed) // 3
    sealed[middle : middle + 4096] = b"\xff" * 4096
    Path("broken.wasm").write_bytes(sealed)
    assert envsieve("policy", "digest", "broken.wasm").stdout == envsieve("policy", "digest", POLICY).stdout
    Path("cut.wasm").write_bytes(sealed[:middle])
    for path in ("cut.wasm", ROOT / "hosts/rust/component/envsieve.wasm"):
        assert "holds no sealed policy" in envsieve("policy", "digest", path).stderr


@pytest.fixture(scope="module")
def answers_on_v8(tmp_path_factory):
    requests = []
    for case in ENV_CASES:
        request = request_for(case, tmp_path_factory.mktemp("sealed"))
        request["sealed"] = f"{request['folder']}/policy.wasm"
        envsieve("policy", "compile", *filter(None, [request["policy"]]), "-o", request["sealed"], check=True)
        requests.append(request)
    runner = ROOT / "tests/conformance/runners/v8.mjs"
    done = subprocess.run([NODE, runner], input=json.dumps(requests), stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout)


@pytest.mark.parametrize("number", range(len(ENV_CASES)), ids=[case["name"] for case in ENV_CASES])
def test_the_env_cases_pass_on_v8(number, answers_on_v8):
    case, answer = ENV_CASES[number], answers_on_v8[number]
    if "error" in case:
        assert answer == {"error": case["error"]}
    elif "includes" in case:
        # Sealing keeps the rules, and not where they stood or why.
        decisions = [
            {key: each[key] for key in each if key not in ("source", "note")} for each in case["includes"]["decisions"]
        ]
        assert includes(answer["result"], {**case["includes"], "decisions": decisions}), answer
    else:
        assert answer == {"result": case["result"]}
