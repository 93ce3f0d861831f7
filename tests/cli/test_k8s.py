"""What `envsieve k8s` adds to the conformance cases: folders, standard input, text and YAML."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml
from support import ROOT, envsieve

MANUAL = (ROOT / "docs/kubernetes.md").read_text()
MESHED = """
kind: Pod
metadata: { annotations: { sidecar.istio.io/status: '{"containers":["istio-proxy"]}' } }
spec:
  automountServiceAccountToken: false
  initContainers:
    - name: istio-init
      image: docker.io/istio/proxyv2:1.27.0
      securityContext: { capabilities: { add: [NET_ADMIN, NET_RAW] } }
  containers:
    - { name: agent, image: "agent:1" }
    - name: istio-proxy
      image: docker.io/istio/proxyv2:1.27.0
      env: [{ name: CA_ADDR, value: "istiod.istio-system.svc:15012" }]
  volumes:
    - { name: istio-token, projected: { sources: [{ serviceAccountToken: { audience: istio-ca } }] } }
    - { name: istio-podinfo, downwardAPI: { items: [{ fieldRef: { fieldPath: metadata.annotations } }] } }
"""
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


def test_the_summary_says_what_was_not_judged():
    text = f"{LEAKY}---\nkind: Service\n---\nkind: Service\n---\n{{ kind: Pod, spec: {{ serviceAccountName: s }} }}"
    done = envsieve("k8s", "check", "--exempt=a/s", "-", input=text)
    assert done.stderr == "envsieve: 1 finding; 1 object judged, 1 exempt; passed over 2 Service\n"


def test_text_comes_from_a_file_up_to_what_linux_can_pass():
    Path("envsieve.toml").write_text('version = 1\nenv = { set = ["PROMPT"], public = ["PROMPT"] }')
    Path("pod.yaml").write_text("{ kind: Pod, spec: { containers: [{}] } }")
    command = ["k8s", "job", "--from=pod.yaml", "--text-file=PROMPT=-", "pod.yaml"]
    built = yaml.safe_load(envsieve(*command, input="Use $(PORT).\n").stdout)
    assert built["spec"]["containers"][0]["env"] == [{"name": "PROMPT", "value": "Use $$(PORT).\n"}]
    assert "error[too-large]" in envsieve(*command, input="x" * (128 << 10)).stderr
    assert "without NUL" in envsieve(*command, input="a\0b").stderr


@pytest.mark.parametrize(("command", "output"), re.findall(r"(?ms)^```console\n\$ (.*?)\n(.*?)^```", MANUAL))
def test_the_manual_shows_real_output(command, output):
    both = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    assert envsieve(*shlex.split(command)[1:], cwd=ROOT / "examples/kubernetes", **both).stdout == output


def test_the_manuals_policy_admits_what_istio_injects():
    Path("envsieve.toml").write_text(re.search(r"(?ms)^```toml\n(.*?)^```", MANUAL)[1])
    assert envsieve("k8s", "check", "-", input=MESHED).returncode == 0
