"""Every other call at its usual size and at ten and a hundred times that. Linear growth reads 10x."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

from envsieve import Policy, Projects

from . import inputs
from .measure import ENVSIEVE, PLAIN, Work, command, side_by_side, small_repository


def policy_text(size: int, shift: int = 0) -> str:
    allow = [
        pattern.format(index + shift)
        for index in range(size * 10)
        for pattern in ("APP_{}_MODE", "TEAM{}_*", "*_KIND{}")
    ]
    deny = [f"SERVICE_{index + shift}_TOKEN" for index in range(size * 10)]
    return f"version = 1\nenv.allow = {allow}\nenv.deny = {deny}\nkubernetes.secret_keys = ['*']"


def environment(size: int) -> dict[str, str]:
    return {
        **inputs.secrets(size * 10),
        **{f"TEAM{index % (size * 10)}_V{index}": f"/srv/value/{index}" for index in range(size * 50)},
    }


def pod(size: int) -> str:
    env = [{"name": f"TEAM1_V{index}", "value": "x"} for index in range(20)] + [{"name": "STRAY", "value": "x"}]
    containers = [{"name": f"c{index}", "env": env} for index in range(size * 3)]
    containers[0] = {"env": [{"name": f"TEAM1_W{index}", "value": "x"} for index in range(size * 50)]}
    return json.dumps({"kind": "Pod", "spec": {"containers": containers}})


def harness(size: int, projects: int) -> Projects:
    shutil.rmtree(f"harness{size}", ignore_errors=True)
    folder = Path(f"harness{size}/env-manifests")
    folder.mkdir(parents=True)
    names = [{"name": name, "criticality": "blocker"} for name in inputs.secrets(30 * size // projects)]
    for index in range(projects):
        (folder / f"p{index}.json").write_text(
            json.dumps({"version": "1.0", "project_slug": f"p{index}", "vercel_project_id": "p", "vars": names})
        )
    return Projects(folder.parent, state_dir="state", audit="/dev/null")


def calls(size: int) -> dict[str, Callable[[], Work]]:
    text, env, server = policy_text(size), environment(size), pod(size)
    policy, other, own = Policy.parse(text), Policy.parse(policy_text(size, 3)), inputs.secrets(30 * size)
    Path(f"p{size}.toml").write_text(text)
    # Under a dotenv file's name, every size's run would find and cover it.
    Path(f"e{size}.vars").write_text("".join(f"{name}={value}\n" for name, value in env.items()))
    Path(f"s{size}.js").write_text("".join(f"use(process.env.NAME_{index});\n" for index in range(size * 200)))
    listing = json.dumps({"envs": [{"key": f"K{index}", "target": "production"} for index in range(30 * size)]})
    event = {"tool_response": [f"line {index} of a tool's output" for index in range(size * 50)]}
    flags = ["--policy", f"p{size}.toml", "--env-file", f"e{size}.vars"]
    return {
        "Policy.parse": lambda: lambda: Policy.parse(text),
        "filter": lambda: lambda: policy.filter(env),
        "explain": lambda: lambda: policy.explain(env),
        "redactor": lambda: lambda: policy.redactor(env).push(b"x"),
        "run (SDK)": lambda: lambda: policy.run(["/bin/true"], env=env),
        "run --env-file": lambda: command(ENVSIEVE, "run", *flags, "--", "/bin/true", env=PLAIN),
        "probe": lambda: command(ENVSIEVE, "probe", *flags[:2], env=env, statuses=[1]),
        "starter": lambda: lambda: Policy.starter(env),
        "check": lambda: policy.check,
        "diff": lambda: lambda: policy.diff(other),
        "compile": lambda: policy.compile,
        "discover": lambda: lambda: policy.discover([f"s{size}.js"]),
        "hook": lambda: lambda: policy.claude_code_hook(event, env),
        "inherit": lambda: lambda: policy.inherit(server),
        "job": lambda: lambda: policy.job(server, {"kind": "Pod", "spec": {"containers": [{}]}}),
        "check_workload": lambda: lambda: policy.check_workload(server),
        "lint": lambda: harness(size, size).lint,
        "refresh": lambda: (lambda projects: lambda: projects.refresh("p0", raw=listing, dry_run=True))(
            harness(size, 1)
        ),
        "resolve_for_run": lambda: (lambda projects: lambda: projects.resolve_for_run("p0", values=own))(
            harness(size, 1)
        ),
    }


def growth() -> None:
    with small_repository("growth"):
        sizes = {size: calls(size) for size in (1, 10, 100)}
        for name in sizes[1]:
            usual, ten, hundred = side_by_side({str(size): each[name]() for size, each in sizes.items()}, 5).values()
            print(f"{name:<18}{usual * 1e3:8.3f} ms  {ten / usual:5.1f}x  {hundred / ten:5.1f}x", flush=True)
