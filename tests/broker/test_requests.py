"""Where a key goes, and where it does not."""

import base64
import json
import os
import threading

import pytest
from desk import API, CURL, KEY
from internet import Site

# Sends its argument through a tunnel to the listed host, and prints the answer's first part.
RAW = """
import base64, os, socket, ssl, sys, urllib.parse
proxy = urllib.parse.urlsplit(os.environ["HTTPS_PROXY"])
login = base64.b64encode(f"{proxy.username}:{proxy.password}".encode())
plain = socket.create_connection((proxy.hostname, proxy.port))
plain.sendall(b"CONNECT api.shop.test:443 HTTP/1.1\\r\\nProxy-Authorization: Basic " + login + b"\\r\\n\\r\\n")
plain.recv(4096)
tls = ssl.create_default_context().wrap_socket(plain, server_hostname="api.shop.test")
tls.sendall(sys.stdin.buffer.read().replace(b"$KEY", os.environ["SHOP_KEY"].encode()).replace(b"\\n", b"\\r\\n"))
print(tls.recv(4096).decode())
"""
HEAD = "Host: api.shop.test\nAuthorization: Bearer $KEY\n"


def test_the_child_holds_a_stand_in_and_the_service_gets_the_key(desk):
    first, second = (desk.output(f'{CURL} "{API}/v1/orders?page=2" >/dev/null; echo $SHOP_KEY').strip() for _ in "12")
    assert (first.startswith("sk-proj-"), len(first), len({first, second, KEY})) == (True, len(KEY), 3)
    assert desk.keys_seen() == [f"Bearer {KEY}"] * 2
    assert (desk.site.seen[0].path, desk.proxy.seen) == ("/v1/orders?page=2", ["api.shop.test:443"] * 2)
    assert desk.keys_seen("Proxy-Authorization") == [None] * 2

    swap = desk.records("broker_swap")[0]
    assert [swap[field] for field in ("names", "method", "host", "path")] == [
        ["SHOP_KEY"],
        "GET",
        "api.shop.test",
        "/v1/orders",
    ]
    run = desk.records("run")[0]
    assert (run["brokered"], run["run_id"], "SHOP_KEY" in run["kept"] + run["withheld"]) == (
        ["SHOP_KEY"],
        swap["run_id"],
        False,
    )


def test_every_credential_header_is_swapped(desk):
    headers = ["x-api-key", "X-Goog-Api-Key", "api-key", "x-shop-key"]
    desk.output(
        f"curl -sS -u me:$SHOP_KEY {' '.join(f'-H {name}:$SHOP_KEY' for name in headers)} https://eu.cdn.shop.test"
    )
    assert [desk.keys_seen(name) for name in headers] == [[KEY]] * 4
    assert desk.keys_seen() == ["Basic " + base64.b64encode(f"me:{KEY}".encode()).decode()]


def test_a_stand_in_anywhere_else_passes_untouched(desk):
    stand_in = desk.output(
        f"curl -sS -o /dev/null -b k=$SHOP_KEY -H X-Note:$SHOP_KEY -d $SHOP_KEY {API}/v1/$SHOP_KEY?k=$SHOP_KEY;"
        f"{CURL} -o /dev/null https://other.test/v1/; echo $SHOP_KEY"
    ).strip()
    listed, unlisted = desk.site.seen
    assert (listed.body.decode(), listed.path.count(stand_in), listed.headers["Cookie"]) == (
        stand_in,
        2,
        f"k={stand_in}",
    )
    assert (unlisted.headers["Authorization"], desk.site.holds(KEY)) == (f"Bearer {stand_in}", False)


def test_other_hosts_are_tunnelled_unread(desk):
    issuers = desk.output("curl -sv https://other.test https://api.shop.test/public 2>&1 | grep issuer:").splitlines()
    assert ("Test authority" in issuers[0], "envsieve run" in issuers[1]) == (True, True)


def test_the_authority_is_for_the_listed_hosts_only(desk):
    text = desk.output(
        'tac "$SSL_CERT_FILE" | sed /BEGIN/q | tac | openssl x509 -noout -ext nameConstraints; cat "$SSL_CERT_FILE"'
    )
    names = [line.strip() for line in text.splitlines() if ":" in line][2:]
    assert names == ["DNS:cdn.shop.test", "DNS:api.shop.test", "DNS:invalid", "IP:0.0.0.0/255.255.255.255"]
    assert "PRIVATE" not in text


@pytest.mark.parametrize("off", [f"{API}/admin", f"-X DELETE {API}/me", f"-H X-HTTP-Method-Override:DELETE {API}/me"])
def test_off_its_routes_a_stand_in_is_refused_by_name(desk, off):
    done = desk.sh(f"{CURL} -w %{{http_code}} {off}?q=private-query")
    assert ("SHOP_KEY" in done.stdout, "GET api.shop.test/me" in done.stdout, done.stdout[-3:]) == (True, True, "403")
    assert ("the broker stopped" in done.stderr, desk.site.seen) == (True, [])
    [refusal] = desk.records("broker_refusal")
    assert (refusal["names"], refusal["host"], "private-query" in desk.log.read_text()) == (
        ["SHOP_KEY"],
        "api.shop.test",
        False,
    )


@pytest.mark.parametrize(
    ("request_text", "status", "why"),
    [
        ("GET /v1/x HTTP/1.1\nHost: other.test\nAuthorization: Bearer $KEY\n\n", 400, "`Host`"),
        (f"GET /v1/x HTTP/1.1\n{HEAD}Host: other.test\n\n", 400, "`Host`"),
        ("GET /v1/x HTTP/1.0\nAuthorization: Bearer $KEY\n\n", 400, "`Host`"),
        (f"GET https://other.test/v1/x HTTP/1.1\n{HEAD}\n", 400, "not the server"),
        *[
            (f"GET /v1/{up}/admin HTTP/1.1\n{HEAD}\n", 400, "`..`")
            for up in ["..", "%2e%2E", "%252e.", "..;", "x%2f.."]
        ],
        (f"POST /v1/x HTTP/1.1\n{HEAD}Content-Length: 3\nTransfer-Encoding: chunked\n\n0\n\n", 400, "ambiguous"),
        (f"POST /v1/x HTTP/1.1\n{HEAD}Transfer-Encoding: chunked\nContent-Length: 3\n\n0\n\n", 400, "ambiguous"),
        (f"POST /v1/x HTTP/1.1\n{HEAD}Transfer-Encoding: gzip, chunked\n\n0\n\n", 400, "ambiguous"),
        (f"POST /v1/x HTTP/1.1\n{HEAD}Content-Length: 1\nContent-Length: 2\n\nab", 400, "content-length"),
        (f"GET /v1/x HTTP/1.1\n{HEAD}X-Long: {'a' * 66_000}\n\n", 431, "64 KiB"),
        (f"GET /v1/x HTTP/1.1\n{HEAD}" + "X-Many: a\n" * 101 + "\n", 431, "100 headers"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_request_that_could_be_misread_goes_nowhere(desk, request_text, status, why):
    assert desk.python(RAW, input=request_text).split()[1] == str(status)
    assert (why in desk.records("broker_refusal")[0]["reason"], desk.site.seen) == (True, [])


@pytest.mark.parametrize("login", ["", "envsieve:0123456789abcdef0123456789abcdef@"])
def test_without_the_runs_token_nothing_is_carried(desk, login):
    codes = desk.output(
        f"port=${{HTTPS_PROXY##*:}}; for url in {API}/v1/x https://other.test; do "
        f"{CURL} -x http://{login}127.0.0.1:$port -w '%{{http_connect}} ' $url || true; done;"
        f"{CURL} -o /dev/null -w %{{http_code}} http://127.0.0.1:$port/0123/https/api.shop.test:443/v1/x"
    )
    assert (codes, desk.proxy.seen, len(desk.records("broker_refusal"))) == ("407 407 403", [], 3)


def test_an_unverified_server_gets_no_key(desk):
    desk.broker("SHOP_KEY", "not-in-the-certificate.test")
    wrong_name = desk.output(f"{CURL} -w %{{http_code}} https://not-in-the-certificate.test")
    del desk.machine.env["SSL_CERT_FILE"]
    unknown_issuer = desk.output(f"{CURL} -w %{{http_code}} {API}/v1/x")
    for answer in (wrong_name, unknown_issuer):
        assert ("certificate" in answer.split(": ", 2)[2], answer[-3:]) == (True, "502")
    assert (desk.site.seen, len(desk.records("broker_refusal"))) == ([], 2)


def test_a_dotenv_file_has_no_say_in_whom_the_broker_believes(desk):
    dotenv = desk.machine.write("more.txt", f"SSL_CERT_FILE={desk.machine.env.pop('SSL_CERT_FILE')}\n")
    assert desk.output(f"{CURL} -o /dev/null -w %{{http_code}} {API}/v1/x", flags=["--env-file", dotenv]) == "502"


def test_a_redirect_goes_back_to_the_child(desk):
    desk.site.pages["/v1/"] = lambda visit: visit.reply({}, 302, {"Location": "https://other.test/landing"})
    desk.output(f"{CURL} --location-trusted {API}/v1/old")
    assert [KEY in header for header in desk.keys_seen()] == [True, False]


def test_plain_http_carries_a_key_to_loopback_only(desk):
    desk.broker("SHOP_KEY", f"127.0.0.1:{desk.site.port}/v1/*", "api.shop.test:8080")
    desk.machine.env["NO_PROXY"] = "localhost,127.0.0.1"
    assert "HTTPS only" in desk.output(f"{CURL} http://127.0.0.1:{desk.site.port}/v1/x http://api.shop.test:8080/")
    assert (desk.keys_seen(), desk.proxy.seen) == ([f"Bearer {KEY}"], [])


def test_other_plain_http_still_takes_the_parents_proxy(desk):
    desk.broker("SHOP_KEY", "127.0.0.1:9")
    desk.output(f"{CURL} http://other.test/page", env={"http_proxy": f"http://127.0.0.1:{desk.site.port}"})
    assert ([request.path for request in desk.site.seen], desk.site.holds(KEY)) == (
        ["http://other.test:80/page"],
        False,
    )


def test_no_proxy_applies_upstream_and_does_not_lead_round_the_broker(desk):
    direct = Site(desk.context.wrap_socket(desk.machine.listen(), server_side=True))
    desk.broker("SHOP_KEY", f"localhost:{direct.port}")
    script = f"{CURL} https://localhost:{direct.port}/; {CURL} {API}/v1/x; echo $NO_PROXY"
    shown = desk.output(script, env={"NO_PROXY": "localhost,.shop.test,wiki.test"})
    direct.shutdown()
    assert (direct.holds(KEY), desk.proxy.seen, shown.split()[-1]) == (True, [], "wiki.test")


def test_a_proxy_that_cannot_be_used_is_no_reason_to_go_direct(desk):
    done = desk.sh("echo started", env={"HTTPS_PROXY": "gopher://proxy.test"})
    assert (done.returncode, done.stdout, "HTTPS_PROXY" in done.stderr) == (125, "", True)


def test_a_swap_that_cannot_be_audited_is_not_made(desk):
    # The child cannot spoil the log, so the test does, when the child opens a pipe.
    pipe = desk.log.with_name("pipe")
    os.mkfifo(pipe)

    def spoil():
        with pipe.open("w"):
            desk.log.unlink()
            desk.log.mkdir()

    threading.Thread(target=spoil, daemon=True).start()
    answer = desk.output(f"cat {pipe}; {CURL} -w %{{http_code}} {API}/v1/x")
    assert ("audit log" in answer, answer[-3:], desk.site.seen) == (True, "503", [])


def test_no_secret_in_a_path_is_audited(desk):
    desk.policy.write_text(desk.policy.read_text().replace("[[", 'env.allow = ["BOT_PASSWORD"]\n[[', 1))
    shown = desk.output(
        f"{CURL} -o /dev/null {API}/v1/$SHOP_KEY/bot$BOT_PASSWORD; echo $SHOP_KEY",
        env={"BOT_PASSWORD": "violet-anchor-19"},
    )
    assert desk.records("broker_swap")[0]["path"] == "/v1/…/bot[redacted:BOT_PASSWORD]"
    assert not any(secret in desk.log.read_text() for secret in (KEY, shown.strip()))


def test_a_401_names_the_key(desk):
    desk.site.pages["/"] = lambda visit: visit.reply({}, 401)
    assert "401" not in desk.sh(f"curl -sS {API}/v1/x").stderr
    assert desk.sh(f"{CURL} {API}/v1/x {API}/v1/y").stderr.count("api.shop.test answered 401 to SHOP_KEY") == 1


def test_a_stand_in_is_useless_once_its_run_has_ended(desk):
    old = json.loads(desk.python("import json, os; print(json.dumps(dict(os.environ)))"))
    assert desk.machine.run("sh", "-c", f"{CURL} {API}/v1/x", env=old).returncode != 0
    assert list((desk.machine.home.parent / "tmp").iterdir()) == []
    desk.output(f'curl -sS -H "Authorization: Bearer {old["SHOP_KEY"]}" {API}/v1/x')
    assert (len(desk.site.seen), desk.site.holds(KEY)) == (1, False)


def test_probe_takes_a_stand_in_for_what_it_is(desk):
    assert "SHOP_KEY" not in desk.output(f"envsieve probe --policy {desk.policy} --json | grep -A99 findings")
    assert "brokered" in desk.machine.run("envsieve", "probe", "--policy", desk.policy, "--json").stdout
