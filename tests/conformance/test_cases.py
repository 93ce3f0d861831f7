"""One table of cases, run against every host. README.md describes the format."""

import json
from pathlib import Path

import pytest
import yaml
from support import ROOT, Runner

CASES = Path(__file__).parent / "cases"


def load_cases():
    for file in sorted(CASES.glob("*.yaml")):
        cases = yaml.safe_load(file.read_text())
        defaults = cases.pop(0)["defaults"] if "defaults" in cases[0] else {}
        for case in cases:
            yield pytest.param({**defaults, **case}, id=f"{file.stem}: {case['name']}")


def includes(actual, expected):
    if isinstance(expected, dict):
        return all(key in actual and includes(actual[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(includes, actual, expected))
    return actual == expected


def request_for(case, folder):
    files = case.get("files") or ({"envsieve.toml": f"version = 1\n{case['policy']}"} if "policy" in case else {})
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return {**case, "folder": str(folder), "policy": str(folder / next(iter(files))) if files else None}


@pytest.mark.parametrize("case", list(load_cases()))
def test_case(case, runners, tmp_path):
    hosts = case.get("hosts", Runner.HOSTS)
    answers = {host: runners[host].ask(request_for(case, tmp_path)) for host in hosts}
    answer = json.loads(json.dumps(answers["rust"]).replace(f"{tmp_path}/", ""))
    if "error" in case:
        assert answer.get("error") == case["error"], answer
        for text in case.get("mentions", []):
            assert text in answer["message"]
        for value in case.get("env", {}).values():
            assert len(value) < 6 or value == "[SENSITIVE]" or value not in answer["message"]
    elif "includes" in case:
        assert includes(answer.get("result", {}), case["includes"]), answer
    else:
        assert answer == {"result": case["result"]}
    assert answers == dict.fromkeys(hosts, answers["rust"])


@pytest.mark.parametrize("row", json.loads((CASES / "secrets.json").read_text()), ids=lambda row: row["name"])
def test_what_is_secret(row, runner, tmp_path):
    policy = f"[env]\ndeny = {json.dumps([row['name']] if row['denied'] else [])}"
    request = request_for({"call": "explain", "policy": policy, "env": {row["name"]: row["value"]}}, tmp_path)
    assert runner.ask(request)["result"]["decisions"][0]["secret"] == row["secret"]


def test_the_paperclip_policy_keeps_26_of_57_names(runner):
    example = ROOT / "examples/paperclip"
    expected = json.loads((example / "expected.json").read_text())
    entries = yaml.safe_load((example / "server-pod.yaml").read_text())["spec"]["containers"][0]["env"]
    env = {entry["name"]: entry.get("value", f"made-up-{index}-Xk3f9Qa1") for index, entry in enumerate(entries)}
    request = {"policy": str(example / "envsieve.toml"), "env": env}
    assert (len(env), len(expected["kept"])) == (57, 26)
    # A child also gets the variables of the broker, which masks its requests. The command filters by running one.
    filtered = runner.ask({**request, "call": "filter"})["result"]
    assert {name: filtered[name] for name in env if name in filtered} == {name: env[name] for name in expected["kept"]}
    spawned = {line.split("=")[0] for line in runner.ask({**request, "call": "spawn"})["result"]}
    assert ("HTTPS_PROXY" in spawned, spawned & set(env)) == (True, set(expected["kept"]))
    digest = runner.ask({**request, "call": "digest"})["result"]
    assert digest == "sha256:4726f962613bea89264608b9fd956fb363ad363b6c0ad63b6b5ac2b8a80210e2"


def test_an_oversized_policy_is_refused(runner, tmp_path):
    answer = runner.ask(request_for({"call": "digest", "policy": "#" * (1 << 20)}, tmp_path))
    assert (answer["error"], "1 MiB" in answer["message"]) == ("too-large", True)
