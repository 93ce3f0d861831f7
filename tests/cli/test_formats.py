"""`--format sarif` and `--format github`, for each command that has them."""

import json
import os
from pathlib import Path

import jsonschema
import pytest
from support import TOKEN, envsieve

FILE = "a b,c.yaml"
# Each command, the file's text, and the code and line of its one finding.
CASES = {
    "k8s check": ("kind: Pod\nspec:\n  automountServiceAccountToken: false\n  hostPID: true\n", "route", 4),
    "scan": (f"start\n{TOKEN}\n", "known-secret", 2),
    "policy check": ("version = 1\n\nkubernetes.routes = ['hostpath']\n", "unmatchable-route", 3),
}


def report(command, form, text):
    Path(FILE).write_text(text)
    done = envsieve(*command.split(), f"--format={form}", f"./{FILE}", env={"API_TOKEN": TOKEN})
    assert TOKEN not in done.stdout
    return done


@pytest.mark.parametrize("command", CASES)
def test_sarif_has_the_finding_and_its_place(command):
    text, code, line = CASES[command]
    done = report(command, "sarif", text)
    [result] = json.loads(done.stdout)["runs"][0]["results"]
    place = {"artifactLocation": {"uri": "a%20b%2Cc.yaml"}, "region": {"startLine": line}}
    assert (done.returncode, result["ruleId"], result["locations"]) == (1, code, [{"physicalLocation": place}])


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason="scripts/test installs the schema and sets SARIF_SCHEMA")
@pytest.mark.parametrize(("command", "text"), [*((name, case[0]) for name, case in CASES.items()), ("scan", "clean")])
def test_sarif_fits_the_schema(command, text):
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_text())
    jsonschema.validate(json.loads(report(command, "sarif", text).stdout), schema)


@pytest.mark.parametrize("command", CASES)
def test_github_gets_one_command_for_each_finding(command):
    text, code, line = CASES[command]
    done = report(command, "github", text)
    [annotation] = done.stdout.splitlines()
    assert done.returncode == 1
    assert annotation.startswith(f"::error file=a b%2Cc.yaml,line={line},title=envsieve {code}::")


def test_a_name_cannot_start_a_workflow_command_of_its_own():
    text = CASES["k8s check"][0] + 'metadata: { name: "x\\n::warning::100%0A" }'
    [annotation] = report("k8s check", "github", text).stdout.splitlines()
    assert "100%250A" in annotation
