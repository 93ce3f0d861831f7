"""What `envsieve k8s` adds to the conformance cases: folders, standard input, text and YAML."""

import json
from pathlib import Path

import yaml
from support import envsieve

LEAKY = 'kind: Pod\nmetadata: {name: "a\\e[2J"}\nspec:\n  automountServiceAccountToken: false\n  hostPID: true\n'


def test_a_folder_is_walked_and_findings_are_plain_text():
    Path("deploy/base").mkdir(parents=True)
    Path("deploy/base/pod.YML").write_text(LEAKY)
    Path("deploy/kustomization.yaml").write_text("resources: [base]")
    Path("deploy/README.md").write_text("not: [yaml")
    done = envsieve("k8s", "check", "deploy")
    assert (done.returncode, done.stdout.splitlines()) == (
        1,
        [
            "deploy/base/pod.YML:5: route: hostPID opens a way in that the policy does not accept",
            "  in  Pod/a\\u{1b}[2J spec.hostPID",
            '  fix remove it, or list "hostPID" under kubernetes.routes',
        ],
    )


def test_exit_statuses():
    inputs = [LEAKY.replace("true", "false"), LEAKY, "", "a: ["]
    assert [envsieve("k8s", "check", "-", input=text).returncode for text in inputs] == [0, 1, 2, 2]


def test_a_jobs_yaml_keeps_every_string_a_string():
    tricky = [
        "on",
        "No",
        "0440",
        "1e3",
        "",
        "a: b",
        "x\n---\ny",
        "\x85\u2028\x1b",
        "~",
        "#",
        "é",
        "<<",
        "2027-01-01",
        "- a",
    ]
    template = {
        "kind": "Pod",
        "metadata": {"annotations": {word: word for word in tricky}},
        "spec": {"containers": [{"args": tricky, "x": [[], [1, [{}]]]}]},
    }
    Path("pod.json").write_text(json.dumps(template))
    template["spec"]["automountServiceAccountToken"] = False
    assert yaml.safe_load(envsieve("k8s", "job", "--from", "pod.json", "pod.json").stdout) == template
