"""The adapter, the TypeScript example, the chart and the webhook, against a real API server."""

import json
import shutil
import subprocess
from pathlib import Path

import yaml
from support import NODE, RELEASE, ROOT, envsieve, node_project, wait_until

EXAMPLE = ROOT / "examples/paperclip"
POLICY = EXAMPLE / "envsieve.toml"
KEPT = json.loads((EXAMPLE / "expected.json").read_text())["kept"]
CHART = [ROOT / "hosts/kubernetes/chart", "--namespace=envsieve", f"--set-file=policy={POLICY}"]
LEAK = {"name": "DATABASE_URL", "valueFrom": {"secretKeyRef": {"name": "paperclip-db-credentials", "key": "url"}}}


def pod(name, env=(), **metadata):
    spec = {
        "automountServiceAccountToken": False,
        "containers": [{"name": "agent", "image": "agent:1", "env": list(env)}],
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, **metadata}, "spec": spec}


def names_in(job):
    return [entry["name"] for entry in job["spec"]["template"]["spec"]["containers"][0]["env"]]


def test_the_adapter_reads_the_server_pod_and_creates_a_job(cluster):
    cluster.run(RELEASE / "examples/create_job", POLICY, "from-rust", env={"POD_NAME": "paperclip-0"})
    job = cluster.get("job", "from-rust")
    spec = job["spec"]["template"]["spec"]
    assert (names_in(job), spec["automountServiceAccountToken"], len(spec["volumes"])) == (KEPT, False, 3)
    assert spec["volumes"][1]["secret"]["defaultMode"] == 0o440
    assert spec["containers"][0]["volumeMounts"][0]["subPath"] == "agent.json"


def test_the_typescript_example_does_the_same_and_is_refused_another_jobs_secret(cluster):
    node_project(Path.cwd())
    shutil.copy(ROOT / "examples/kubernetes/launch-agent.ts", ".")
    flags = ["--strict", "--skipLibCheck", "--module", "node16", "--target", "es2022"]
    subprocess.run([ROOT / "node_modules/.bin/tsc", *flags, "launch-agent.ts"], check=True)
    launch = [NODE, "launch-agent.js", POLICY, envsieve("policy", "digest", POLICY).stdout.strip()]

    cluster.run(*launch, "from-node", env={"POD_NAME": "paperclip-0"})
    assert names_in(cluster.get("job", "from-node")) == [*KEPT, "PAPERCLIP_RUN_ID", "PAPERCLIP_API_KEY"]
    assert list(cluster.get("secret", "from-node-env")["data"]) == ["api-key"]

    thief = cluster.run(*launch, "thief", env={"POD_NAME": "paperclip-0", "AGENT_SECRET": "from-node-env"}, check=False)
    assert "the Secret key from-node-env/api-key is not listed" in thief.stderr
    assert cluster.run("kubectl", "get", "job", "thief", check=False).returncode != 0


def test_the_charts_objects_are_accepted_and_its_own_pod_is_clean(cluster):
    rendered = cluster.run("helm", "template", "dry", *CHART, "--set=exemptServiceAccounts={agents/paperclip}").stdout
    assert cluster.create(rendered, "--dry-run=server", "--namespace=envsieve").stdout.count("created") == 6
    Path("p.toml").write_text('version = 1\nkubernetes.secret_volumes = ["dry-webhook-tls"]')
    assert envsieve("k8s", "check", "--policy", "p.toml", "-", input=rendered).returncode == 0


def test_admission(cluster, start_webhook):
    def refusal(body, *options):
        return cluster.create(body, *options, check=False).stderr

    def add_ephemeral(target, **container):
        patch = json.dumps({"spec": {"ephemeralContainers": [{"image": "debug:1", **container}]}})
        return cluster.run(
            "kubectl", "patch", "pod", target, "--subresource=ephemeralcontainers", "-p", patch, check=False
        )

    old = pod("old", [LEAK], finalizers=["example.test/hold"])
    old["spec"]["volumes"] = [{"name": "db", "secret": {"secretName": "db"}}]
    cluster.create(old)
    webhook = start_webhook("--exempt=agents/paperclip", "--audit=audit.jsonl")
    reach = [
        f"--set=url=https://127.0.0.1:{webhook.port}",
        "--set=tls.existingSecret=unused",
        "--set-file=tls.caBundle=tls.crt",
    ]
    cluster.run("helm", "install", "live", *CHART, *reach)
    cluster.run("kubectl", "label", "namespace", "agents", "envsieve/enforce=true")
    try:
        message = wait_until(lambda: refusal(pod("leaky", [LEAK]), "--dry-run=server"))
        assert "envsieve: Pod/leaky is refused by the policy" in message
        assert "- spec.containers[0].env[0]: DATABASE_URL is denied (remove it)" in message
        assert refusal(pod("leaky", [LEAK]), "--namespace=elsewhere") == ""

        built = envsieve(
            "k8s", "job", "--policy", POLICY, "--from", EXAMPLE / "server-pod.yaml", "-", input=json.dumps(pod("clean"))
        )
        assert refusal(built.stdout) == ""
        server = yaml.safe_load((EXAMPLE / "server-pod.yaml").read_text())
        assert refusal({**server, "metadata": {"name": "paperclip-1"}}) == ""

        template = {"spec": {**pod("", [LEAK])["spec"], "restartPolicy": "Never"}}
        job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "warned"}, "spec": {"template": template}}
        assert "Warning: envsieve: DATABASE_URL is denied" in cluster.create(job).stderr

        assert (
            "ephemeralContainers[0].env[0]: DATABASE_URL is denied"
            in add_ephemeral("clean", name="a", env=[LEAK]).stderr
        )
        assert add_ephemeral("clean", name="b").returncode == 0
        assert (
            "names the Secret db"
            in add_ephemeral("old", name="c", volumeMounts=[{"name": "db", "mountPath": "/db"}]).stderr
        )

        cluster.run("kubectl", "delete", "pod", "old", "--wait=false")
        cluster.run("kubectl", "patch", "pod", "old", "--type=merge", "-p", '{"metadata": {"finalizers": null}}')
        assert cluster.run("kubectl", "get", "pod", "old", check=False).returncode != 0
        outcomes = {json.loads(line)["outcome"] for line in Path("audit.jsonl").read_text().splitlines()}
        assert outcomes == {"allowed", "denied", "warned", "exempt"}

        assert webhook.stop() == 0
        assert "failed calling webhook" in refusal(pod("unjudged"))
    finally:
        cluster.run("helm", "uninstall", "live", "--namespace=envsieve")
