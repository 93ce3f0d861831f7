"""The arrows point one way. `scripts/build-component --check` guards the component itself."""

import re
import subprocess

import pytest
from support import ROOT

HOSTS = ["envsieve", "envsieve-workflow", "envsieve-shim", "envsieve-cli", "envsieve-node", "envsieve-python"]


def dependencies(package):
    command = [
        "cargo",
        "tree",
        "--locked",
        "--package",
        package,
        "--edges=normal,build",
        "--target=all",
        "--prefix=none",
    ]
    return {line.split()[0] for line in subprocess.check_output(command, cwd=ROOT, text=True).splitlines()}


def test_the_component_is_what_links_policy_core():
    assert "policy-core" in dependencies("envsieve-component")


@pytest.mark.parametrize("package", [*HOSTS, "envsieve-kubernetes"])
def test_no_host_links_policy_core(package):
    assert "policy-core" not in dependencies(package)


@pytest.mark.parametrize("package", HOSTS)
def test_kube_stays_in_the_kubernetes_host(package):
    assert "kube" not in dependencies(package)


def test_the_proxy_has_no_way_to_decide():
    assert not {"envsieve", "policy-core", "wasmtime"} & dependencies("envsieve-broker")


def test_the_system_calls_know_no_policy():
    assert not {"envsieve", "policy-core", "wasmtime"} & dependencies("envsieve-sys")


def test_only_the_system_calls_and_the_engines_loading_are_unsafe():
    hosts = ROOT / "hosts"
    unsafe = re.compile(r"\bunsafe(\(| \{| fn | impl | extern )")
    found = {path.relative_to(hosts).as_posix() for path in hosts.glob("*/src/**/*.rs") if unsafe.search(path.read_text())}
    assert {path for path in found if not path.startswith("sys/")} == {"rust/src/sandbox/code.rs"}
