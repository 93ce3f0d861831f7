"""Whole manifests from the field, in every host."""

import json
from pathlib import Path

import pytest
import yaml
from support import PUBLIC, ROOT

needs_public = pytest.mark.skipif(not PUBLIC.exists(), reason="the public test files are absent")


def check(runner, rules, workload):
    Path("p.toml").write_text(f"version = 1\n{rules}")
    return runner.ask({"call": "check", "policy": str(Path("p.toml").absolute()), "workload": workload})["result"]


def test_the_paperclip_pod_yields_what_is_expected(runner):
    example = ROOT / "examples/paperclip"
    text = (example / "server-pod.yaml").read_text()
    spec = yaml.safe_load(text)["spec"]
    got = runner.ask({"call": "inherit", "policy": str(example / "envsieve.toml"), "server": text})["result"]

    def withheld(field, is_secret=False):
        return [
            left["name"]
            for left in got["withheld"]
            if (left["field"], left["reason"] == "secret-volume") == (field, is_secret)
        ]

    assert json.loads((example / "expected.json").read_text()) == {
        "kept": [entry["name"] for entry in got["env"]],
        "withheld": withheld("env"),
        "secret_volumes_kept": [volume["secret"]["secretName"] for volume in got["volumes"]],
        "secret_volumes_withheld": withheld("volumes", is_secret=True),
        "env_from_kept": got["envFrom"],
        "other_volumes_withheld": withheld("volumes"),
    }
    assert (got["volumes"], got["volumeMounts"]) == (spec["volumes"][:3], spec["containers"][0]["volumeMounts"][:3])
    assert all(entry in spec["containers"][0]["env"] for entry in got["env"])


@needs_public
@pytest.mark.parametrize("name", ["core.v1.Pod.json", "batch.v1.CronJob.json"])
def test_an_object_with_every_field_gives_a_finding_for_each_route(runner, name):
    findings = check(runner, "", (PUBLIC / "kubernetes-api" / name).read_text())

    def ends(code):
        return {finding["path"].rsplit("spec.", 1)[1] for finding in findings if finding["code"] == code}

    lists = ["initContainers", "containers", "ephemeralContainers"]
    assert ends("unlisted") == ends("secret-key") == {f"{key}[0].env[0]" for key in lists}
    assert ends("env-from") == {f"{key}[0].envFrom[0]" for key in lists}
    drivers = ["azureFile", "cephfs", "cinder", "csi", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos"]
    assert ends("secret-volume") == {
        f"volumes[0].{kind}" for kind in [*drivers, "secret", "projected.sources[0].secret"]
    }
    assert ends("service-account-token") == {
        "automountServiceAccountToken",
        "volumes[0].projected.sources[0].serviceAccountToken",
    }
    switches = [
        "hostPID",
        "hostIPC",
        "hostNetwork",
        "shareProcessNamespace",
        "targetContainerName",
        "privileged",
        "hostProcess",
    ]
    routes = {finding["name"] for finding in findings if finding["code"] == "route"}
    assert routes >= {*drivers, *switches, "hostPath", "nfs", "gitRepo", "podCertificate", "fileKeyRef"}
    assert not routes & {"emptyDir", "configMap", "image", "ephemeral", "persistentVolumeClaim", "imagePullSecrets"}


@needs_public
@pytest.mark.parametrize("name", ["pod-good", "pod-bad", "podcontroller-good", "podcontroller-bad"])
def test_kyvernos_verdicts_are_reproduced(runner, name):
    rules = """
        env.allow = ["*"]
        [kubernetes]
        secret_keys = ["safe-*/*"]
        secret_volumes = ["safe-*"]
        env_from = ["secret/safe-*"]
        service_accounts = ["*"]
    """
    text = (PUBLIC / f"kyverno-policies/{name}.yaml").read_text()
    objects = {f"{each['kind']}/{each['metadata']['name']}" for each in yaml.safe_load_all(text) if each}
    assert {finding["object"] for finding in check(runner, rules, text)} == (objects if "bad" in name else set())
