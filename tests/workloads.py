"""The example, the chart, and small workloads for the cluster tests."""

from support import ROOT

EXAMPLE = ROOT / "examples/paperclip"
POLICY = EXAMPLE / "envsieve.toml"
CHART = [ROOT / "hosts/kubernetes/chart", "--namespace=envsieve", f"--set-file=policy={POLICY}"]
LEAK = {"name": "DATABASE_URL", "valueFrom": {"secretKeyRef": {"name": "paperclip-db-credentials", "key": "url"}}}


def pod(name, env=(), **metadata):
    spec = {
        "automountServiceAccountToken": False,
        "containers": [{"name": "agent", "image": "agent:1", "env": list(env)}],
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, **metadata}, "spec": spec}


def job(name, env=(), **fields):
    template = {"spec": {**pod(name, env)["spec"], "restartPolicy": "Never", **fields}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": {"template": template}}
