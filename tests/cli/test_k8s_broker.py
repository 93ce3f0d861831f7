"""In a pod, the real value of a brokered key reaches only `envsieve run` under the judging policy."""

import json
import shlex
from pathlib import Path

import pytest
from support import TOKEN, envsieve

POLICY = """version = 1
presets = ["posix@2"]
env = { allow = ["COPY", "RAW", "OTHER", "NOTE"], public = ["NOTE"], set = ["LD_PRELOAD", "ENVSIEVE_WRAPPED_AGENT"] }
broker = [{ name = "SHOP_KEY", to = ["shop.test"] }]
[kubernetes]
secret_keys = ["shop/*", "other/*"]
secret_volumes = ["shop", "other"]
env_from = ["secret/shop", "secret/other"]
routes = ["shareProcessNamespace", "targetContainerName", "fileKeyRef"]
"""
RUN = "envsieve run --pin {pin} -- agent"


def reading(name, key="key", secret="shop"):
    return {"name": name, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}


KEY = reading("SHOP_KEY")
ALL_OF_SHOP = [{"secretRef": {"name": "shop"}}]


@pytest.fixture(autouse=True)
def pin():
    Path("envsieve.toml").write_text(POLICY)
    return envsieve("policy", "digest").stdout.strip()


def agent(command=RUN, env=(KEY,), **fields):
    return {"name": "agent", "image": "agent", "command": shlex.split(command), "env": list(env), **fields}


def helper(**fields):
    return {"name": "helper", "image": "helper", **fields}


def pod(*containers, **fields):
    return {"kind": "Pod", "spec": {"automountServiceAccountToken": False, "containers": containers, **fields}}


def volume(**source):
    return {"volumes": [{"name": "v", **source}]}


def write(name, manifest, pin):
    Path(name).write_text(json.dumps(manifest).replace("{pin}", pin))
    return name


def codes(manifest, pin):
    done = envsieve("k8s", "check", "--format=json", write("pod.json", manifest, pin))
    return [finding["code"] for finding in json.loads(done.stdout)["findings"]]


def executing(command):
    return {"exec": {"command": shlex.split(command)}}


@pytest.mark.parametrize(
    "command",
    [
        "envsieve run -- agent",
        "envsieve run --allow SHOP_KEY -- agent",
        "envsieve run --policy /other.toml -- agent",
        f"envsieve run --pin sha256:{'0' * 64} -- agent",
        "envsieve run --pin $(OTHER) -- agent",
        "envsieve run -- agent --pin {pin}",
        "envsieve run agent --pin {pin}",
        "envsieve run --run-id --pin {pin} -- agent",
        "envsieve run --pin {pin} --allow=SHOP_KEY -- agent",
        "envsieve run --pin {pin} $(OTHER) -- agent",
        "envsieve run --pin {pin} -- agent $(SHOP_KEY)",
        "envsieve run --pin {pin} --set OTHER=$(SHOP_KEY) -- agent",
        f"./{RUN}",
        f"tini -- sh -c '{RUN}'",
        f"tini -- agent {RUN}",
        f"dumb-init --rewrite {RUN}",
    ],
)
def test_a_command_outside_the_grammar_is_refused(command, pin):
    assert codes(pod(agent(command)), pin) == ["brokered"]


@pytest.mark.parametrize(
    "command",
    [
        RUN,
        f"tini -- {RUN}",
        f"/usr/bin/tini -g -s -- /usr/local/bin/{RUN}",
        f"dumb-init {RUN}",
        "envsieve run --policy=/etc/envsieve.toml --no-redact --run-id $(OTHER) --pin={pin} agent --allow all",
    ],
)
def test_a_pinned_run_is_admitted(command, pin):
    assert codes(pod(agent(command)), pin) == []


LEAKS = {
    "a second name": pod(agent(env=[KEY, reading("COPY")])),
    "another container": pod(agent(), helper(env=[reading("COPY")])),
    "an earlier container": pod(agent(), initContainers=[helper(env=[reading("COPY")])]),
    "a key that is named like it": pod(helper(env=[reading("COPY", "SHOP_KEY")])),
    "a reference": pod(agent(env=[KEY, {"name": "COPY", "value": "Bearer $(SHOP_KEY)"}])),
    "a part": pod(agent(env=[reading("RAW"), {"name": "SHOP_KEY", "value": "$(RAW)"}])),
    "envFrom beside it": pod(agent(envFrom=ALL_OF_SHOP)),
    "envFrom elsewhere": pod(agent(), helper(envFrom=ALL_OF_SHOP)),
    "envFrom alone": pod(helper(envFrom=ALL_OF_SHOP)),
    "envFrom with a prefix": pod(
        agent(env=[reading("SHOP_KEY", "SHOP_KEY")], envFrom=[{"prefix": "X_", **ALL_OF_SHOP[0]}])
    ),
    "a volume": pod(agent(), **volume(secret={"secretName": "shop"})),
    "a volume's item": pod(agent(), **volume(secret={"secretName": "shop", "items": [{"key": "key", "path": "k"}]})),
    "a projection": pod(agent(), **volume(projected={"sources": [{"secret": {"name": "shop"}}]})),
    "a volume beside envFrom": pod(agent(env=[], envFrom=ALL_OF_SHOP), **volume(secret={"secretName": "shop"})),
    "a ConfigMap": pod(
        agent(env=[{"name": "SHOP_KEY", "valueFrom": {"configMapKeyRef": {"name": "flags", "key": "k"}}}]),
        **volume(configMap={"name": "flags"}),
    ),
    "a file": pod(agent(env=[{"name": "SHOP_KEY", "valueFrom": {"fileKeyRef": {"volumeName": "v", "key": "k"}}}])),
    "a mount's path": pod(agent(volumeMounts=[{"name": "v", "mountPath": "/v", "subPathExpr": "$(SHOP_KEY)"}])),
    "a probe": pod(agent(livenessProbe=executing("npm run health"))),
    "a hook": pod(agent(lifecycle={"postStart": executing("envsieve run -- setup")})),
    "a preloaded library": pod(agent(env=[KEY, {"name": "LD_PRELOAD", "value": "/work/a.so"}])),
    "a wrapped agent": pod(agent(env=[KEY, {"name": "ENVSIEVE_WRAPPED_AGENT", "value": "{}"}])),
    "shared processes": pod(agent(), helper(), shareProcessNamespace=True),
    "a debugger": pod(agent(), ephemeralContainers=[helper(targetContainerName="agent")]),
    "a custom resource": {"apiVersion": "a.test/v1", "kind": "Task", "steps": [agent(), helper(env=[reading("COPY")])]},
    "a custom resource's step": {"apiVersion": "a.test/v1", "kind": "Task", "steps": [agent("envsieve run -- a")]},
}
SAFE = {
    "another key": pod(agent(), helper(env=[reading("OTHER", "user"), reading("COPY", secret="other")])),
    "another Secret": pod(
        agent(), helper(envFrom=[{"secretRef": {"name": "other"}}]), **volume(secret={"secretName": "other"})
    ),
    "other items": pod(agent(), **volume(secret={"secretName": "shop", "items": [{"key": "user", "path": "u"}]})),
    "envFrom under the shim": pod(agent(env=[], envFrom=ALL_OF_SHOP)),
    "an escaped reference": pod(agent(env=[KEY, {"name": "COPY", "value": "$$(SHOP_KEY)"}])),
    "probes": pod(agent(livenessProbe=executing(RUN), readinessProbe={"tcpSocket": {"port": 80}})),
    "a neighbour's probe": pod(agent(), helper(livenessProbe=executing("true"))),
    "a container that has ended": pod(agent(), initContainers=[helper()], shareProcessNamespace=True),
}


@pytest.mark.parametrize("way", LEAKS)
def test_the_key_is_followed(way, pin):
    assert codes(LEAKS[way], pin) == ["brokered"]


@pytest.mark.parametrize("way", SAFE)
def test_what_cannot_reach_the_key_is_admitted(way, pin):
    assert codes(SAFE[way], pin) == []


def job(server, template, pin):
    return envsieve("k8s", "job", "--json", "--from", write("s.json", server, pin), write("t.json", template, pin))


@pytest.mark.parametrize(
    ("server", "template"),
    [
        ([KEY, reading("COPY")], helper()),
        ([KEY], helper(env=[reading("COPY")])),
        ([reading("RAW"), {"name": "SHOP_KEY", "value": "$(RAW)"}], helper()),
        ([{"name": "SHOP_KEY", "value": TOKEN}, {"name": "NOTE", "value": f"/v1/{TOKEN}/orders"}], helper()),
    ],
)
def test_no_job_gets_the_servers_key_under_a_second_name(server, template, pin):
    done = job(pod(helper(env=server)), pod(template), pin)
    assert (done.returncode, done.stdout) == (1, "")
    assert "SHOP_KEY is brokered" in done.stderr
    assert TOKEN not in done.stderr


def test_a_job_inherits_neither_envfrom_nor_a_volume_with_the_key(pin):
    mounts = [{"name": "v", "mountPath": "/v"}]
    server = pod(helper(env=[KEY], envFrom=ALL_OF_SHOP, volumeMounts=mounts), **volume(secret={"secretName": "shop"}))
    template = pod(agent())
    assert json.loads(job(server, template, pin).stdout) == json.loads(Path("t.json").read_text())


def test_the_fix_gives_the_pin_and_the_admitted_command_keeps_the_key(pin):
    unpinned = envsieve("k8s", "check", write("pod.json", pod(agent("envsieve run -- agent")), pin))
    assert f"--pin {pin}" in unpinned.stdout
    command = ["run", "--pin", pin, "--no-redact", "--", "printenv", "SHOP_KEY"]
    assert envsieve(*command, env={"SHOP_KEY": TOKEN}).stdout.strip() not in ("", TOKEN)
    Path("envsieve.toml").unlink()
    assert "pin-mismatch" in envsieve(*command, env={"SHOP_KEY": TOKEN}).stderr
