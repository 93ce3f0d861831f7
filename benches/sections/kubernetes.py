"""Checking manifests, and the webhook, beside OPA with the rules of peers/pods.rego."""

import http.client
import json
import random
import re
import socket
import ssl
import subprocess
import time
from pathlib import Path
from typing import Any

import yaml

from . import inputs
from .measure import ENVSIEVE, POLICY, ROOT, TARGET, command, output, row, side_by_side

REGO = ROOT / "benches/peers/pods.rego"


def write_rules() -> None:
    rules = inputs.rules()
    sets = {"deny": dict.fromkeys(rules["deny"], True), "exact": dict.fromkeys(rules["exact"] + rules["set"], True)}
    Path("rules.json").write_text(json.dumps({"rules": {**rules, **sets}}))


def pod_spec(rng: random.Random, variables: int, leaks: bool) -> dict[str, Any]:
    def reference(name: str, secret: str) -> dict[str, Any]:
        return {"name": name, "valueFrom": {"secretKeyRef": {"name": secret, "key": "token"}}}

    env = [{"name": name, "value": f"/srv/{name.lower()}"} for name in rng.sample(inputs.rules()["exact"], variables)]
    env += [reference("ANTHROPIC_API_KEY", "provider-key"), *([reference("DATABASE_URL", "db")] if leaks else [])]
    container = {
        "name": "agent",
        "image": f"agents/worker:{rng.randrange(99)}",
        "args": ["--workers", "4", "--log-format=json"],
        "env": env,
        "resources": {"limits": {"cpu": "500m", "memory": "1Gi"}},
        "volumeMounts": [{"name": "token", "mountPath": "/run/token", "readOnly": True}],
    }
    volumes = [
        {"name": "token", "secret": {"secretName": "paperclip-github-mcp-token"}},
        {"name": "scratch", "hostPath" if leaks else "emptyDir": {}},
    ]
    return {"automountServiceAccountToken": False, "containers": [container], "volumes": volumes}


def workloads(count: int) -> bytes:
    """One List, since `opa eval` reads only the first of several YAML documents."""
    rng = random.Random(count)
    items = [
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": f"app-{index}", "labels": {"app": "agent"}},
            "spec": {"replicas": 2, "template": {"spec": pod_spec(rng, rng.randint(3, 12), index % 10 == 0)}},
        }
        for index in range(count)
    ]
    return yaml.dump({"apiVersion": "v1", "kind": "List", "items": items}, Dumper=yaml.CSafeDumper).encode()


def check() -> None:
    write_rules()
    file = inputs.cached("workloads.yaml", lambda: workloads(5000))
    ours = [ENVSIEVE, "k8s", "check", "--json", "--policy", POLICY, file]
    theirs = ["opa", "eval", "--format=raw", "-d", REGO, "-d", "rules.json", "-i", file, "data.pods.findings"]
    found = {(each["object"].split("/")[1], each["name"]) for each in json.loads(output(*ours))["findings"]}
    assert found == set(map(tuple, json.loads(output(*theirs))))
    seconds = side_by_side({"ours": command(*ours, statuses=[1]), "opa": command(*theirs)}, 11)
    row(f"5,000 workloads, {len(found)} findings", seconds["ours"], "opa eval", seconds["opa"])


def review(leaks: bool) -> str:
    spec = pod_spec(random.Random(1), 20, leaks)
    spec["containers"] = [{**spec["containers"][0], "name": f"agent-{index}"} for index in range(4)]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "agent", "managedFields": []}, "spec": spec}
    body = {
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {"uid": "u", "operation": "CREATE", "kind": {"kind": "Pod"}, "object": pod},
    }
    # The API server's bookkeeping is most of a real review.
    fields = {
        f'k:{{"name":"{entry["name"]}"}}': {".": {}, "f:name": {}, "f:value": {}}
        for entry in spec["containers"][0]["env"]
    }
    while len(text := json.dumps(body, separators=(",", ":"))) < 20_000:
        pod["metadata"]["managedFields"].append({"manager": "controller", "fieldsV1": {"f:env": fields}})
    return text


def allows(port: int, body: str) -> bool:
    for _ in range(200):
        try:
            connection = http.client.HTTPSConnection(
                "127.0.0.1", port, context=ssl.create_default_context(cafile="tls.crt")
            )
            connection.request("POST", "/", body)
            return bool(json.load(connection.getresponse())["response"]["allowed"])
        except ConnectionError:
            time.sleep(0.05)
    raise TimeoutError(port)


def webhook() -> None:
    write_rules()
    certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=loopback -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt"
    subprocess.run(["openssl", *certificate.split()], check=True, capture_output=True)
    Path("post.lua").write_text(
        f'wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"\nwrk.body = [==[{review(False)}]==]'
    )
    servers = {
        "ours": f"{TARGET}/release/envsieve-webhook --policy {POLICY} --tls-cert tls.crt --tls-key tls.key --listen",
        "opa": f"opa run --server --skip-version-check --log-level=error --set=default_decision=pods/review {REGO} rules.json --tls-cert-file tls.crt --tls-private-key-file tls.key --addr",
    }
    results = {}
    for name, server in servers.items():
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        with subprocess.Popen([*server.split(), f"127.0.0.1:{port}"], stderr=subprocess.DEVNULL) as process:
            try:
                assert [allows(port, review(leaks)) for leaks in (False, True)] == [True, False]
                report = output(
                    "wrk",
                    "--threads=1",
                    "--connections=32",
                    "--duration=8s",
                    "--latency",
                    "--script=post.lua",
                    f"https://127.0.0.1:{port}/",
                )
            finally:
                process.terminate()
        assert "Non-2xx" not in report, report
        rate, (p99, unit) = (
            float(report.split("Requests/sec:")[1].split()[0]),
            re.findall(r"99%\s+([\d.]+)(\w+)", report)[0],
        )
        results[name] = (rate, float(p99) * {"us": 1e-6, "ms": 1e-3, "s": 1}[unit])
    (our_rate, our_p99), (their_rate, their_p99) = results.values()
    row(f"per review: {our_rate:.0f}/s beside {their_rate:.0f}/s", 1 / our_rate, "opa server", 1 / their_rate)
    row("p99", our_p99, "opa server", their_p99)
