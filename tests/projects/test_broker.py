"""A project's key behind the broker."""

import json
import socket
from pathlib import Path

import pytest
from internet import Site
from mocks import SHOP

CALL = 'curl -s -o /dev/null -H "x-api-key: $ANTHROPIC_API_KEY" "$ANTHROPIC_BASE_URL/v1/messages"'


@pytest.fixture
def site():
    with Site(socket.create_server(("127.0.0.1", 0))) as site:
        entry = f'name = "ANTHROPIC_API_KEY"\nto = ["127.0.0.1:{site.port}/v1/*"]\nbase_url = "ANTHROPIC_BASE_URL"'
        Path("base.toml").write_text(f'version = 1\npresets = ["posix@1"]\n[[broker]]\n{entry}')
        yield site
        site.shutdown()


def test_the_projects_own_value_is_the_one_that_is_brokered(harness, site):
    done = harness.run(f"{CALL}; env | rev", "--policy=base.toml", env={"ANTHROPIC_API_KEY": "the-orchestrators-own"})
    [key] = [request.headers["x-api-key"] for request in site.seen]
    assert (key, key[::-1] in done.stdout) == (SHOP["ANTHROPIC_API_KEY"], False)
    assert [record["names"] for record in harness.audit("broker_swap")] == [["ANTHROPIC_API_KEY"]]
    assert harness.audit("cfo_alert") == []


def test_a_401_locks_and_names_the_key_whatever_the_output_says(harness, services, site):
    site.pages["/"] = lambda visit: visit.reply({}, 401)
    harness.run(f"{CALL}; echo 'postgres: password authentication failed'; exit 1", "--policy=base.toml")
    assert json.loads(Path("state/envsieve/locks/shop.json").read_text())["var_names"] == ["ANTHROPIC_API_KEY"]
    assert "answered 401 to ANTHROPIC_API_KEY" in services.messages[0]["text"]


def test_a_container_cannot_have_a_brokered_blocker(harness, site):
    done = harness.run("cat {config}", "--policy=base.toml")
    assert (done.stdout, "error[needs-broker]: ANTHROPIC_API_KEY" in done.stderr) == ("", True)


def test_the_projects_secrets_are_kept_from_its_model(harness, site):
    done = harness.run(f': claude; {CALL} -d "$DATABASE_URL"', "--policy=base.toml")
    assert (b"[redacted:DATABASE_URL" in site.seen[0].body, site.holds(SHOP["DATABASE_URL"])) == (True, False)
    assert "kept from the model: DATABASE_URL" in done.stderr
    assert [record["names"] for record in harness.audit("model_masked")] == [["DATABASE_URL"]]
