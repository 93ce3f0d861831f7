"""A password from a sample file is withheld like any other, but text that has the same word stays as it is."""

import json
from pathlib import Path

import pytest
from support import BINARY, MASK, TOKEN, envsieve


@pytest.mark.parametrize(
    ("line", "source"),
    [
        ("ES_PASS=password", "db.connect(user=user, password=password)"),
        ("JWT_SECRET=secret", "jwt.sign(claims, { secret: secret })"),
        ("ADMIN_PASSWORD=changeme", "ADMIN_PASSWORD=changeme"),
        ("ADMIN_PASSWORD=CHANGE_ME", "if (password === 'CHANGE_ME') warn()"),
        ("POSTGRES_PASSWORD=postgres", "POSTGRES_PASSWORD: postgres"),
        ("MONGO_PASSWORD=example", "url = 'mongodb://root:example@mongo'"),
        ("DATABASE_URL=postgres://app:password@db/app", "connect(password=password)"),
        ("DATABASE_URL=postgres://shop:shop@db/shop", "POSTGRES_PASSWORD: shop"),
        ("WEBHOOK_SECRET=webhook_secret", "verify(body, webhook_secret)"),
        ("GRAFANA_PASSWORD=grafana", "password: grafana"),
        ('SMTP={"smtpPassword":"smtp_password"}', "login(user, smtp_password)"),
        ("OPENAI_API_KEY=your-openai-api-key-here", "export OPENAI_API_KEY=your-openai-api-key-here"),
        ("API_TOKEN=xxxxxxxxxxxx", "API_TOKEN=xxxxxxxxxxxx"),
    ],
)
def test_source_passes_unchanged_and_no_leak_is_reported(line, source):
    Path(".env").write_text(f"{line}\n")
    Path("source").write_text(f"{source}\n")
    for flags in ([], ["--env-file=.env"]):
        done = envsieve("run", *flags, "--", "cat", "source")
        assert (done.stdout, done.stderr) == (f"{source}\n", "")
    assert line not in envsieve("run", "--", "cat", ".env").stdout


@pytest.mark.parametrize("value", ["swordfish", "password1", "my-secret-password", "your-heron-key"])
def test_a_password_that_someone_chose_is_still_masked(value):
    done = envsieve("redact", input=f"password={value}\n", env={"DB_PASSWORD": value})
    assert done.stdout == "password=[redacted:DB_PASSWORD]\n"


def test_the_policy_can_have_a_stock_password_masked():
    Path("p.toml").write_text('version = 1\nenv.secret = ["DB_PASSWORD"]')
    done = envsieve("redact", "--policy=p.toml", input="postgres\n", env={"DB_PASSWORD": "postgres"})
    assert done.stdout == "[redacted:DB_PASSWORD]\n"


def test_the_hook_inside_a_run_leaves_one_alone_too():
    Path(".env").write_text(f"WEBHOOK_SECRET=webhook_secret\nAPI_TOKEN={TOKEN}\n")
    Path("home/.claude").mkdir(parents=True)
    output = {"stdout": f"verify(body, webhook_secret) {TOKEN}"}
    event = json.dumps({"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_response": output})
    hook = ["sh", "-c", f"{BINARY} hook claude-code > answer"]
    envsieve("run", "--", *hook, input=event, env={"HOME": str(Path("home").absolute())})
    assert f"verify(body, webhook_secret) {MASK}" in Path("answer").read_text()
