"""A secret planted in every input, well-formed or not, comes out in no message, report or file."""

import json
import re
import resource
import shlex
from pathlib import Path

import pytest
from support import ROOT, envsieve

CANARY = "Cn4rY7qZx2Lm9Kp3Vb8Wt5Hs"
POLICY = 'version = 1\npresets = ["posix@1"]\n[env]\nallow = [{ name = "A_TOKEN" }]\ndeny = ["B"]\n[process]\nisolate = "auto"\n'
DOTENV = 'A_TOKEN="value"\nexport B=value # note\n'
POD = """kind: Pod
metadata: {name: agent}
spec:
  hostPID: true
  containers:
    - name: agent
      args: [--token, value]
      env: [{name: A_TOKEN, value: value}, {name: B, valueFrom: {secretKeyRef: {name: db, key: url}}}]
"""
MANIFEST = json.dumps(
    {
        "version": "1.0",
        "project_slug": "shop",
        "vercel_project_id": "p",
        "vars": [{"name": "A_TOKEN", "criticality": "optional"}],
    }
)
LISTING = json.dumps({"envs": [{"key": "A_TOKEN", "value": "value", "target": "production"}]})
EVENT = json.dumps(
    {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "echo $A_TOKEN value"}}
)
CODE = "use(process.env.NAME, process.env['NAME'], process.env[key] || 'value')"


def planted(text):
    """The canary in place of each word in turn, and then where it breaks the syntax."""
    words = [text[: word.start()] + CANARY + text[word.end() :] for word in re.finditer(r"\w+", text)]
    return [
        *words,
        CANARY,
        *(
            text + ending.format(CANARY)
            for ending in ("{}", '"{}', "{0}: 1\n{0}: 1", "x: *{}", "x: !{} a", "\0{}", 'x: "\\{}"')
        ),
    ]


def assert_absent(text, context):
    assert CANARY[4:16].lower() not in text.lower(), (context, text)


COMMANDS = {
    "policy": (
        POLICY,
        [
            "explain --policy=input",
            "policy check input",
            "policy diff empty input",
            "policy compile input -o out/wasm",
            "run --policy=input --audit=out/log true",
            "probe --policy=input",
        ],
    ),
    "dotenv": (
        DOTENV,
        [
            "explain --env-file=input",
            "run --env-file=input --audit=out/log --allow=* printenv A_TOKEN",
            "policy init --force --env-file=input -o out/toml",
            "scan --env-file=input input",
            "redact --env-file=input",
        ],
    ),
    "pod": (
        POD,
        [
            "k8s check input",
            "policy init --force --pod=input -o out/toml",
            "policy init --force --from=input -o out/server.toml",
            "k8s job --from=input clean",
            "k8s job --from=clean input",
        ],
    ),
    "manifest": (
        MANIFEST,
        ["project lint", "explain --json --policy=input", "project run shop --workdir=out --env-file=values -- true"],
    ),
    "listing": (LISTING, ["project init new --dry-run --raw=input"]),
    "event": (EVENT, ["hook claude-code"]),
    "code": (CODE, ["discover input.js"]),
}


@pytest.mark.parametrize("kind", COMMANDS)
def test_the_command_line(kind):
    """The canary is in no variable here, so no masking of messages can hide a leak from the test."""
    sample, commands = COMMANDS[kind]
    for folder in ("out", ".harness/env-manifests"):
        Path(folder).mkdir(parents=True)
    Path("empty").write_text("version = 1")
    Path("values").write_text(f"A_TOKEN={CANARY}")
    Path("clean").write_text("{kind: Pod, spec: {containers: [{name: agent}]}}")
    for text in planted(sample):
        for name in ("input", "input.js", ".harness/env-manifests/shop.json"):
            Path(name).write_text(text)
        for command in commands:
            done = envsieve(*command.split(), input=text if kind == "event" else "")
            assert done.returncode in (0, 1, 2, 125), done.stderr
            assert_absent(done.stdout + done.stderr, (command, text))
    for file in [*Path("out").iterdir(), *Path("state").rglob("*.json*")]:
        assert_absent(file.read_text(errors="replace"), file)


@pytest.mark.parametrize(
    "command",
    [
        "run --pin={} true",
        "run --allow=A={} true",
        "run --preset={} true",
        "run --set={} true",
        "run --set=A={} true",
        "run A={} true",
        "run -- {}",
        "run --keep-fd={} true",
        "explain {}",
        "explain A={}",
        "{}",
        "scan {}",
        "policy digest {}",
        "k8s inherit --container={} " + str(ROOT / "examples/paperclip/server-pod.yaml"),
        "project unlock {}",
        "project lint --vercel-api={}",
    ],
)
def test_arguments(command):
    done = envsieve(*command.format(CANARY).split(), env={"OWN_TOKEN": CANARY})
    assert_absent(done.stdout + done.stderr, command)


@pytest.mark.parametrize(
    "command",
    [
        "run {file} -- psql\\ {}",
        "run {file} --{}",
        "run {file} --audit={}/log true",
        "explain {file} {}",
        "scan {file} {}",
    ],
)
@pytest.mark.parametrize("place", ["a file", "a pipe", "a policy's secret", "no engine"])
def test_a_secret_that_looks_like_any_word_is_masked_wherever_it_is_known_from(command, place):
    secret = "violet-anchor-19"
    Path("e").write_text(f"DB_PASSWORD={secret}")
    Path("p").write_text('version = 1\nenv.secret = ["SHOP_CODE"]')
    file, options = {
        "a file": ("--env-file e", {}),
        "a pipe": ("--env-file=-", {"input": f"DB_PASSWORD={secret}"}),
        "a policy's secret": ("--policy=p", {"env": {"SHOP_CODE": secret}}),
        "no engine": ("--env-file=e", {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30,) * 2)}),
    }[place]
    done = envsieve(*shlex.split(command.format(secret, file=file)), **options)
    assert done.stderr
    assert secret not in done.stdout + done.stderr


def test_the_sdks(runner, tmp_path):
    env, policy = {"A_TOKEN": CANARY, "B": CANARY, CANARY: "1"}, tmp_path / "policy"
    requests = [(text, {"call": call}) for text in planted(POLICY) + planted(MANIFEST) for call in ("explain", "lint")]
    requests += [(POLICY, {"call": "check", "workload": text}) for text in planted(POD)]
    requests += [(POLICY, {"call": "job", "server": text, "template": text}) for text in planted(POD)]
    requests += [(POLICY, {"call": "diff", "newer": text}) for text in planted(POLICY)]
    requests += [
        (POLICY, request)
        for request in ({"call": "digest", "pin": CANARY}, {"call": "spawn", "set": {"B": CANARY}}, {"call": "starter"})
    ]
    for text, request in requests:
        policy.write_text(text)
        assert_absent(json.dumps(runner.ask({**request, "policy": str(policy), "env": env})), (text, request))
