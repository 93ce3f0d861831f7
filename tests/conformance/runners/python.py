"""Reads one request a line, and answers it through the Python SDK."""

import json
import sys
from pathlib import Path

from envsieve import EnvsieveError, Policy, Projects


def hook(policy, request):
    answer = policy.claude_code_hook(request["event"], request["env"])
    if answer == {}:
        return {"action": "no-opinion"}
    if answer["hookSpecificOutput"].get("permissionDecision") == "deny":
        return {"action": "block", "text": answer["hookSpecificOutput"]["permissionDecisionReason"]}
    return {"action": "replace", "text": json.dumps(answer, separators=(",", ":"), ensure_ascii=False)}


def spawn(policy, request):
    done = policy.run(["/usr/bin/env"], env=request["env"], set=request.get("set"), capture_output=True, text=True)
    return sorted(done.stdout.splitlines())


def redact(policy, request):
    redactor = policy.redactor(request["env"], mask_assignments=request.get("assignments", False))
    output = [redactor.idle() if chunk is None else redactor.push(chunk) for chunk in request["chunks"]]
    return b"".join([*output, redactor.finish()]).decode(errors="replace")


def project(_, request):
    projects = Projects(request["dir"], **request["settings"])
    with projects.resolve_for_run(request["slug"], request["run_id"], values=request.get("values")) as grant:
        return grant.run(request["command"], cwd=request["workdir"]).returncode


CALLS = {
    "digest": lambda policy, request: policy.digest,
    "filter": lambda policy, request: policy.filter(request["env"]),
    "explain": lambda policy, request: policy.explain(request["env"]),
    "spawn": spawn,
    "redact": redact,
    "starter": lambda _, request: Policy.starter(request["env"], pod=request.get("pod"), server=request.get("server")),
    "lint": lambda policy, _: policy.check(),
    "diff": lambda policy, request: policy.diff(Policy.parse(request["newer"])),
    "discover": lambda policy, request: policy.discover([request["folder"]]),
    "compile": lambda policy, request: Path(request["output"]).write_bytes(policy.compile()) and None,
    "hook": hook,
    "project": project,
    "inherit": lambda policy, request: policy.inherit(request["server"], container=request.get("container")),
    "job": lambda policy, request: policy.job(
        request["server"],
        request["template"],
        container=request.get("container"),
        server_container=request.get("server_container"),
        text=request.get("text"),
    ),
    "inspect": lambda policy, request: policy.inspect_manifests(request["workload"], exempt=request.get("exempt", ())),
    "check": lambda policy, request: policy.check_workload(request["workload"]),
}

for line in sys.stdin:
    request = json.loads(line)
    try:
        pin = {"pin": request["pin"]} if "pin" in request else {}
        policy = Policy.load(request["policy"], **pin) if request.get("policy") else Policy.default(**pin)
        answer = {"result": CALLS[request["call"]](policy, request)}
    except EnvsieveError as error:
        answer = {"error": error.code, "message": str(error)}
    print(json.dumps(answer), flush=True)
