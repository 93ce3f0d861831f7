"""A real etcd, kube-apiserver and kube-controller-manager, and the webhook, all on loopback."""

import http.client
import json
import os
import re
import socket
import ssl
import subprocess
from pathlib import Path

import pytest
from support import RELEASE, ROOT, wait_until
from workloads import POLICY


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def make_certificate(folder):
    subject = [
        "-subj",
        "/CN=loopback",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-addext",
        "basicConstraints=critical,CA:FALSE",
    ]
    files = ["-keyout", folder / "tls.key", "-out", folder / "tls.crt"]
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files], check=True, capture_output=True
    )


class Webhook:
    def __init__(self, folder, *options, policy):
        self.folder = folder
        make_certificate(folder)
        tls = ["--tls-cert", folder / "tls.crt", "--tls-key", folder / "tls.key"]
        command = [RELEASE / "envsieve-webhook", "--policy", policy, "--listen", "127.0.0.1:0", *tls, *options]
        with open(folder / "stderr", "w") as log:
            self.process = subprocess.Popen(command, env={}, stderr=log)
        self.port = int(wait_until(lambda: re.search(r"127.0.0.1:(\d+) ", (folder / "stderr").read_text()))[1])

    def rotate(self):
        make_certificate(self.folder)

    def connect(self):
        return http.client.HTTPSConnection(
            "127.0.0.1", self.port, context=ssl.create_default_context(cafile=self.folder / "tls.crt")
        )

    def request(self, path, body=None, connection=None):
        connection = connection or self.connect()
        connection.request("GET" if body is None else "POST", path, body)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()

    def stop(self):
        self.process.terminate()
        return self.process.wait(40)


@pytest.fixture
def start_webhook(tmp_path):
    started = []

    def start(*options, policy=POLICY):
        folder = tmp_path / f"webhook-{len(started)}"
        folder.mkdir()
        started.append(Webhook(folder, *options, policy=policy))
        return started[-1]

    yield start
    for webhook in started:
        webhook.stop()


class Cluster:
    def __init__(self, folder):
        tools = Path(os.environ["KUBERNETES_TOOLS"])
        make_certificate(folder)
        (folder / "tokens").write_text("made-up-admin-token,admin,1,system:masters\n")
        store, peer, port = (f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port())
        etcd = [
            *(f"--{flag}={store}" for flag in ("listen-client-urls", "advertise-client-urls")),
            *(f"--{flag}={peer}" for flag in ("listen-peer-urls", "initial-advertise-peer-urls")),
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
        ]
        apiserver = [
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"),
            *(
                f"--secure-port={port}",
                f"--etcd-servers={store}",
                "--token-auth-file=tokens",
                "--authorization-mode=RBAC",
            ),
            *(
                "--tls-cert-file=tls.crt",
                "--tls-private-key-file=tls.key",
                "--service-account-issuer=https://127.0.0.1",
            ),
            *("--service-account-key-file=tls.key", "--service-account-signing-key-file=tls.key"),
        ]
        with open(folder / "log", "w") as log:
            commands = [[tools / "etcd", *etcd], [tools / "kube-apiserver", *apiserver]]
            self.processes = [
                subprocess.Popen(command, cwd=folder, env={}, stdout=log, stderr=log) for command in commands
            ]
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [
                {
                    "name": "test",
                    "cluster": {
                        "server": f"https://127.0.0.1:{port}",
                        "certificate-authority": str(folder / "tls.crt"),
                    },
                }
            ],
            "users": [{"name": "admin", "user": {"token": "made-up-admin-token"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin", "namespace": "agents"}}],
            "current-context": "test",
        }
        (folder / "kubeconfig").write_text(json.dumps(config))
        self.env = {"KUBECONFIG": str(folder / "kubeconfig"), "HOME": str(folder), "PATH": str(tools)}

    def start_controllers(self):
        options = ["--secure-port=0", "--leader-elect=false", "--controllers=job,garbagecollector,serviceaccount"]
        command = ["kube-controller-manager", f"--kubeconfig={self.env['KUBECONFIG']}", *options]
        with open(Path(self.env["HOME"]) / "controllers.log", "w") as log:
            self.processes.append(subprocess.Popen(command, env=self.env, stdout=log, stderr=log))

    def run(self, *command, body=None, check=True, env=None):
        body = body if body is None or isinstance(body, str) else json.dumps(body)
        done = subprocess.run(command, input=body, env={**self.env, **(env or {})}, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stderr
        return done

    def create(self, body, *options, check=True):
        return self.run("kubectl", "create", "-f", "-", *options, body=body, check=check)

    def get(self, kind, *words):
        return json.loads(self.run("kubectl", "get", kind, *words, "-o", "json").stdout)

    def pods_of(self, job):
        return [pod["metadata"]["name"] for pod in self.get("pods", f"--selector=job-name={job}")["items"]]

    def has_default_account(self, namespace):
        return self.get("serviceaccounts", f"--namespace={namespace}")["items"] != []


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    if "KUBERNETES_TOOLS" not in os.environ:
        pytest.skip("scripts/test installs the API server and sets KUBERNETES_TOOLS")
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        wait_until(lambda: cluster.run("kubectl", "get", "--raw", "/readyz", check=False).returncode == 0, 120)
        cluster.start_controllers()
        for namespace in ("agents", "elsewhere", "envsieve"):
            cluster.run("kubectl", "create", "namespace", namespace)
            wait_until(lambda namespace=namespace: cluster.has_default_account(namespace), 120)
        cluster.run("kubectl", "create", "serviceaccount", "paperclip")
        cluster.create((ROOT / "examples/paperclip/server-pod.yaml").read_text())
        yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()
