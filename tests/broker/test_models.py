"""Masking through a company's proxy and over TLS, with no key brokered."""

import pytest
from desk import KEY
from support import TOKEN

AGENTS = 'version = 1\npresets = ["posix@2", "network@2", "claude-code@2"]\n'
POST = f"curl -sS -H 'x-api-key: a-login' -d 'token {TOKEN}'"
MASKED = b"token [redacted:API_TOKEN]"


@pytest.fixture(autouse=True)
def _an_agents_policy(desk):
    desk.policy.write_text(AGENTS)
    desk.machine.env["API_TOKEN"] = TOKEN


def bodies(desk):
    return [request.body for request in desk.site.seen]


def test_a_provider_gets_masks_and_another_host_its_own_connection(desk):
    hosts = ["api.anthropic.com", "api.openai.com", "generativelanguage.googleapis.com", "other.test"]
    shown = desk.output("; ".join(f"{POST} -v https://{host}/v9/any 2>&1 | grep issuer:" for host in hosts))
    assert bodies(desk) == [MASKED] * 3 + [f"token {TOKEN}".encode()]
    assert ["envsieve" in line for line in shown.splitlines()] == [True, True, True, False]
    assert desk.keys_seen("x-api-key") == ["a-login"] * 4


@pytest.mark.parametrize("table", ['model.hosts = ["*.shop.test"]', ""])
def test_a_gateway_is_masked(desk, table):
    desk.policy.write_text(AGENTS + table)
    env = {} if table else {"ANTHROPIC_BASE_URL": "https://api.shop.test/llm"}
    desk.output(f"{POST} https://api.shop.test/llm/v1/messages", env=env)
    assert bodies(desk) == [MASKED]


def test_a_brokered_key_is_masked_and_its_stand_in_is_not(desk):
    desk.broker("ANTHROPIC_API_KEY", "api.shop.test")
    script = f'curl -sS -H "x-api-key: $ANTHROPIC_API_KEY" -d "{KEY} $ANTHROPIC_API_KEY" https://api.shop.test/ >&2'
    del desk.machine.env["SHOP_KEY"]
    stand_in = desk.output(f"{script}; echo $ANTHROPIC_API_KEY", env={"ANTHROPIC_API_KEY": KEY}).strip()
    assert (bodies(desk), desk.keys_seen("x-api-key")) == ([f"[redacted:ANTHROPIC_API_KEY] {stand_in}".encode()], [KEY])


def test_the_childs_own_proxy_and_authority_are_used(desk):
    own = {name: desk.machine.env.pop(name) for name in ("HTTPS_PROXY", "SSL_CERT_FILE")}
    file = desk.machine.write("~/network", "".join(f"{name}={value}\n" for name, value in own.items()))
    desk.output(f"{POST} https://api.anthropic.com/; {POST} https://other.test/", flags=["--env-file", file])
    assert [body == MASKED for body in bodies(desk)] == [True, False]
