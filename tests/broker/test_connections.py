"""What works against a server directly works through the broker."""

import ssl
import subprocess
import zlib

import pytest
from desk import API, CLIENTS, CURL, KEY
from internet import Site

RAW_DEFLATE = zlib.compress(b"hello", wbits=-15)
CLOSE = b"HTTP/1.1 200 OK\r\nConnection: close\r\n"


def hangs_up_on_reuse(visit):
    if getattr(visit, "was_used", False):
        visit.close_connection = True
    else:
        visit.was_used = True
        visit.reply(b"ok")


def test_a_client_repeats_a_request_when_a_reused_connection_closes(desk):
    desk.site.pages["/"] = hangs_up_on_reuse
    assert desk.output(f"{CURL} '{API}/v1/[1-6]'") == "ok" * 6


def test_a_new_client_gets_no_used_connection(desk):
    desk.site.pages["/"] = hangs_up_on_reuse
    assert desk.output(f"for _ in 1 2 3 4; do {CURL} -d x {API}/v1/x; done") == "ok" * 4
    assert len(desk.site.seen) == 4


def test_the_broker_repeats_no_request(desk):
    desk.site.pages["/"] = hangs_up_on_reuse
    code = f"""
import requests
session = requests.Session()
session.post("{API}/v1/first")
try:
    session.post("{API}/v1/pay")
except requests.ConnectionError:
    print("hung up")
"""
    assert (desk.python(code), [one.path for one in desk.site.seen]) == ("hung up\n", ["/v1/first", "/v1/pay"])


@pytest.mark.parametrize(("path", "status"), [("/v1/x", 413), ("/admin", 403)])
def test_an_answer_before_the_end_of_an_upload_arrives(desk, monkeypatch, path, status):
    monkeypatch.setattr("internet.Visit.read_body", lambda _: b"")
    desk.site.pages["/"] = lambda visit: visit.reply(b"too large", 413, {"Connection": "close"})
    code = f"""
import os, requests
for _ in range(5):
    print(requests.post("{API}{path}", bytes(20 << 20), headers={{"x-api-key": os.environ["SHOP_KEY"]}}).status_code)
"""
    assert desk.python(code).split() == [str(status)] * 5


ANSWERS = {
    "ends with the connection": CLOSE + b"\r\nhello",
    "HTTP/1.0": b"HTTP/1.0 200 OK\r\n\r\nhello",
    "120 headers": CLOSE + b"X-Many: a\r\n" * 120 + b"Content-Length: 5\r\n\r\nhello",
    "a folded header": CLOSE + b"X-Long: a\r\n b\r\nContent-Length: 5\r\n\r\nhello",
    "a space in a name": CLOSE + b"X Odd : a\r\nContent-Length: 5\r\n\r\nhello",
    "a length said twice": CLOSE + b"Content-Length: 5, 5\r\n\r\nhello",
    "raw deflate": CLOSE + b"Content-Encoding: deflate\r\nContent-Length: %d\r\n\r\n" % len(RAW_DEFLATE) + RAW_DEFLATE,
    "no coding": CLOSE + b"Content-Encoding: none\r\nContent-Length: 5\r\n\r\nhello",
}


def sends(answer):
    def page(visit):
        visit.wfile.write(answer)
        visit.close_connection = True

    return page


@pytest.mark.parametrize("name", ANSWERS)
def test_an_unusual_answer_arrives(desk, name):
    desk.site.pages["/"] = sends(ANSWERS[name])
    assert desk.output(f"{CURL} {API}/v1/x") == "hello"


def test_an_empty_compressed_body_arrives(desk):
    desk.site.pages["/"] = sends(CLOSE + b"Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n")
    assert desk.output(f"{CURL} -w %{{http_code}} {API}/v1/x") == "200"


@pytest.mark.parametrize("framing", [b"Content-Length: 9\r\n\r\n", b"Transfer-Encoding: chunked\r\n\r\n9\r\n"])
def test_a_body_that_is_cut_short_is_still_an_error(desk, framing):
    desk.site.pages["/"] = sends(CLOSE + framing + b"hello")
    assert desk.sh(f"{CURL} {API}/v1/x").returncode != 0


def test_a_client_may_speak_http_1_0(desk):
    desk.site.pages["/"] = lambda visit: (visit.start_stream(), visit.chunk(b"hello"), visit.chunk(b""))
    assert desk.output(f"{CURL} -0 {API}/v1/x {API}/v1/y") == "hello" * 2
    assert desk.keys_seen() == [f"Bearer {KEY}"] * 2


def test_a_query_may_hold_quotes_and_angle_brackets(desk):
    desk.output(f"""{CURL} '{API}/v1/x?q=date:>2020' '{API}/v1/x?q="a"'""")
    assert [request.path for request in desk.site.seen] == ["/v1/x?q=date:%3E2020", "/v1/x?q=%22a%22"]


def test_headers_named_in_connection_go_no_further(desk):
    desk.site.pages["/"] = lambda visit: visit.reply({}, 200, {"Connection": "X-Back", "X-Back": "1"})
    shown = desk.output(f"{CURL} -i -H 'Connection: keep-alive, X-Hop' -H X-Hop:1 -H X-Kept:1 {API}/v1/x")
    assert (desk.keys_seen("X-Hop"), desk.keys_seen("X-Kept"), "x-back" in shown.lower()) == ([None], ["1"], False)


def test_the_case_of_a_requests_headers_and_the_reason_for_a_status_are_kept(desk):
    desk.site.pages["/"] = sends(b"HTTP/1.1 400 No such order\r\nContent-Length: 0\r\n\r\n")
    shown = desk.output(f"{CURL} -i -H SOAPAction:x {API}/v1/x")
    assert ("SOAPAction" in list(desk.site.seen[0].headers), "400 No such order" in shown) == (True, True)


LOCALHOST = ["-addext", "subjectAltName=DNS:localhost"]


@pytest.mark.parametrize(
    ("details", "is_trusted", "status"),
    [
        (["-subj", "/CN=dev", *LOCALHOST], True, "200"),
        (["-subj", "/CN=localhost"], True, "200"),
        (["-subj", "/CN=localhost", *LOCALHOST], False, "502"),
        (["-subj", "/CN=other.test"], True, "502"),
        (["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:other.test"], True, "502"),
        (["-subj", "/CN=dev", *LOCALHOST, "-not_before", "200101000000Z", "-not_after", "210101000000Z"], True, "502"),
    ],
    ids=["trusted", "common name", "untrusted", "other common name", "other name", "expired"],
)
def test_a_self_signed_server(desk, tmp_path, details, is_trusted, status):
    key, certificate = tmp_path / "own.key", desk.machine.home / "own.pem"
    new = [CLIENTS / "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    subprocess.run([*new, *details, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    site = Site(context.wrap_socket(desk.machine.listen(), server_side=True))
    desk.broker("SHOP_KEY", f"localhost:{site.port}")
    env = {"SSL_CERT_FILE": str(certificate)} if is_trusted else {}
    shown = desk.output(f"{CURL} -o /dev/null -w %{{http_code}} https://localhost:{site.port}/", env=env)
    site.shutdown()
    assert (shown, site.holds(KEY)) == (status, status == "200")
