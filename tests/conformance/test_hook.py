"""The command guard and the redaction of tool results, in every host."""

import json
import resource
from pathlib import Path

import pytest
from support import MASK, TOKEN, envsieve

ENV = {"API_TOKEN": TOKEN, "TOKEN_FILE": "/run/token", "HOME": "/home/dev"}

BLOCKED = r"""
env
/usr/bin/env -0 | sort
env FOO=1
sudo -u root printenv
printenv API_TOKEN
set
set | grep KEY
export -p
declare -x
cat /proc/self/environ
tr '\0' '\n' < /proc/$$/environ
strings /proc/*/environ
echo $API_TOKEN
printf '%s' "${API_TOKEN:-none}" | base64
echo $UNSEEN_API_KEY
cat <<< "$API_TOKEN"
env | grep API
op run -- env
node -p process.env.API_TOKEN
echo "`printenv`"
diff <(env) /dev/null
make && sh -c 'env | sort'
bash -lc "timeout 5 sh -c 'echo \$API_TOKEN'"
if true; then for i in 1; do (env); done; fi
eval env
env -u A printenv
python3 -c 'import os; print(os.environ)'
ps auxe
echo 'API_TOKEN=[redacted:API_TOKEN]' > .env
""".strip().splitlines()

ALLOWED = r"""
env FOO=1 make
env -i
python -m venv env
source env/bin/activate
set -e; set -o pipefail
export FOO=1
printenv HOME
echo $HOME $TOKEN_FILE
echo '$API_TOKEN' \$API_TOKEN
echo ${#API_TOKEN} ${API_TOKEN:+set}
test -n "$API_TOKEN" && echo present
curl -H "Authorization: Bearer $API_TOKEN" http://127.0.0.1
echo "$API_TOKEN" | docker login --password-stdin
for key in a b; do echo $key; done
git commit -m 'read env from /proc/self/environ'
grep -r env .
command -v env
ps -ef
envsieve probe
env | grep HOME
env | cut -d= -f1
PASS=0; echo "$PASS"
echo "$API_TOKEN" | wc -c
echo "unclosed $API_TOKEN
""".strip().splitlines()


def before(runner, tool, **tool_input):
    event = {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": tool_input, "unknown": 1}
    return runner.ask({"call": "hook", "env": ENV, "event": event})["result"]


def test_the_guard(runner):
    actions = {command: before(runner, "Bash", command=command)["action"] for command in BLOCKED + ALLOWED}
    assert actions == {**dict.fromkeys(BLOCKED, "block"), **dict.fromkeys(ALLOWED, "no-opinion")}
    assert "envsieve probe" in before(runner, "Bash", command="env")["text"]


def test_a_marker_is_not_saved_over_a_real_value(runner, tmp_path):
    Path(".env").write_text("OTHER_TOKEN=Hs5Ne3Pa6UqT41mm\n")
    Path("notes").write_text(f"A match becomes {MASK}.")

    def write(name, content):
        return before(runner, "Write", file_path=str(tmp_path / name), content=content)["action"]

    assert [write(".env", "OTHER_TOKEN=[redacted:OTHER_TOKEN]\nA=1"), write("new", MASK)] == ["block", "block"]
    assert [write("notes", f"So: {MASK}"), write("new", "[redacted:NAME]")] == ["no-opinion", "no-opinion"]
    assert (
        before(runner, "MultiEdit", file_path=str(tmp_path / ".env"), edits=[{"new_string": MASK}])["action"] == "block"
    )


def after(response):
    return {"hook_event_name": "PostToolUse", "tool_name": "Any", "tool_input": {}, "tool_response": response}


def test_a_result_is_redacted_in_its_own_shape(runner):
    def shaped(known, minted):
        return {"stdout": f"a {known}", "interrupted": False, "more": [{"type": "text", "token": minted}, 1, None]}

    answer = runner.ask({"call": "hook", "env": ENV, "event": after(shaped(TOKEN, "Hs5Ne3Pa6UqT41mm"))})["result"]
    output = {"hookEventName": "PostToolUse", "updatedToolOutput": shaped(MASK, "[redacted:token]")}
    assert json.loads(answer["text"]) == {"hookSpecificOutput": output}
    assert runner.ask({"call": "hook", "env": ENV, "event": after("clean")})["result"] == {"action": "no-opinion"}


@pytest.mark.parametrize("flags", [[], ["--policy=missing.toml"], ["--env-file=missing.env"]])
def test_an_env_files_secrets_are_masked_whatever_else_is_wrong(flags):
    Path(".env").write_text(f"API_TOKEN={TOKEN}")
    done = envsieve("hook", "claude-code", "--env-file=.env", *flags, input=json.dumps(after(f"{TOKEN} cut \ud83d")))
    assert (done.returncode, MASK in done.stdout, TOKEN in done.stdout) == (0, True, False)


def test_it_never_exits_2_for_an_error_of_its_own():
    deep = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "{ " * 9000}}
    runs = [
        (["claude-code"], "not json"),
        (["claude-code", "--nope"], "{}"),
        (["other"], "{}"),
        (["claude-code"], json.dumps(deep)),
    ]
    assert all(envsieve("hook", *words, input=text).returncode in (0, 1) for words, text in runs)


def test_a_secret_is_masked_as_a_key_and_at_any_depth(runner):
    deep = {TOKEN: TOKEN}
    for _ in range(130):
        deep = [deep]
    # The Rust runner's own JSON reader stops at 128 levels.
    result = {TOKEN: TOKEN} if "conformance-runner" in str(runner.process.args) else deep
    text = runner.ask({"call": "hook", "env": ENV, "event": after(result)})["result"]["text"]
    assert json.loads(text)["hookSpecificOutput"]["updatedToolOutput"] == json.loads(
        json.dumps(result).replace(TOKEN, MASK)
    )


def without_address_space():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


@pytest.mark.parametrize("fault", ["cut short", "too large", "no engine"])
def test_a_result_that_cannot_be_processed_is_replaced(fault):
    event = json.dumps(
        after({"stdout": TOKEN + " " * (65 << 20) * (fault == "too large"), TOKEN: 1, "interrupted": False})
    )
    options = {"preexec_fn": without_address_space} if fault == "no engine" else {}
    done = envsieve("hook", "claude-code", env=ENV, input=event[:-3] if fault == "cut short" else event, **options)
    shown = json.loads(done.stdout)["hookSpecificOutput"]["updatedToolOutput"]
    assert (done.returncode, shown["stdout"].startswith("[withheld"), shown["interrupted"]) == (0, True, False)
    assert TOKEN not in done.stdout + done.stderr
