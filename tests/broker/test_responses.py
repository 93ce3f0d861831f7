"""What comes back: scrubbed, as a stream, and whole."""

import base64
import gzip
import hashlib
import json
import socket
import struct
import threading
import urllib.parse
import zlib

import pytest
from desk import API, CLIENTS, CURL, KEY

SESSION = f"""
import os, requests
session = requests.Session()
session.headers["Authorization"] = "Bearer " + os.environ["SHOP_KEY"]
def get(path, **options):
    return session.get("{API}" + path, **options)
"""


def test_an_echoed_key_comes_back_as_the_stand_in(desk):
    def echo(visit):
        body = f"bad key {KEY}.".encode()
        visit.send_response(200, f"Hello {KEY}")
        for name, value in {"X-Echo": KEY, f"X-{KEY}": "1", "Content-Length": len(body)}.items():
            visit.send_header(name, value)
        visit.end_headers()
        visit.wfile.write(body)

    desk.site.pages["/"] = echo
    # Asked without a key too: a service may have stored it.
    for client in (CURL, "curl -sS"):
        *lines, body, stand_in = desk.output(f"{client} -i {API}/v1/x; echo; echo $SHOP_KEY").splitlines()
        assert (body, f"x-echo: {stand_in}" in lines, f"content-length: {len(body)}" in lines) == (
            f"bad key {stand_in}.",
            True,
            True,
        )
        assert KEY.lower() not in "".join(lines).lower()


def test_an_encoded_key_is_scrubbed_too(desk):
    key = "Vb4Nq8Rz/Kx6Wm1+y5Hd9Gs3Lc7Pf0J="
    forms = [urllib.parse.quote(key, safe=""), key.replace("/", "\\/")]
    desk.site.pages["/"] = lambda visit: visit.reply(" ".join([visit.headers["Authorization"], *forms]).encode())
    _, basic, *rest = desk.output(f"curl -sS -u me:$SHOP_KEY {API}/v1/x", env={"SHOP_KEY": key}).split()
    assert (b"Kx6Wm1" in base64.b64decode(basic), "Kx6Wm1" in "".join(rest)) == (False, False)
    assert list(map(len, rest)) == list(map(len, forms))


@pytest.mark.parametrize(("coding", "pack"), [("identity", bytes), ("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_a_key_is_scrubbed_byte_by_byte_compressed_or_not(desk, coding, pack):
    def trickle(visit):
        visit.start_stream({"Content-Encoding": coding})
        for byte in pack(f"a {KEY} b sk-pro".encode()):
            visit.chunk(bytes([byte]))
        visit.chunk(b"")

    desk.site.pages["/"] = trickle
    body, stand_in = desk.output(f"{CURL} --compressed {API}/v1/x; echo; echo $SHOP_KEY").splitlines()
    assert body == f"a {stand_in} b sk-pro"


def test_an_encoding_that_cannot_be_scrubbed_is_not_passed_on(desk):
    desk.site.pages["/"] = lambda visit: visit.reply(KEY[::-1].encode(), 200, {"Content-Encoding": "br"})
    answer = desk.output(f"{CURL} --compressed -w %{{http_code}} {API}/v1/x")
    assert ("cannot be scrubbed" in answer, answer[-3:], desk.keys_seen("Accept-Encoding")) == (
        True,
        "502",
        ["identity"],
    )


def test_each_event_arrives_before_the_next_is_sent(desk):
    heard = threading.Semaphore(0)

    def events(visit):
        visit.start_stream()
        for number in range(3):
            visit.chunk(b"data: %d sk-\n\n" % number)
            assert heard.acquire(timeout=60)
        visit.chunk(b"")

    desk.site.pages = {"/v1/events": events, "/v1/heard": lambda visit: (heard.release(), visit.reply({}))}
    code = 'for event in get("/v1/events", stream=True).iter_content(None): print(event); get("/v1/heard")'
    assert desk.python(SESSION + code).splitlines() == [repr(b"data: %d sk-\n\n" % number) for number in range(3)]


def test_a_websocket_is_passed_both_ways(desk):
    def echo(visit):
        proof = hashlib.sha1(f"{visit.headers['Sec-WebSocket-Key']}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode())
        accept = base64.b64encode(proof.digest()).decode()
        visit.start(101, {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept})
        size, mask = visit.rfile.read(2)[1] & 127, visit.rfile.read(4)
        text = bytes(byte ^ mask[at % 4] for at, byte in enumerate(visit.rfile.read(size)))
        visit.wfile.write(bytes([0x81, size]) + text.upper())
        visit.rfile.read(1)

    desk.site.pages["/"] = echo
    code = """
    const socket = new WebSocket("wss://api.shop.test/v1/live", { headers: { "x-api-key": process.env.SHOP_KEY } });
    socket.onopen = () => socket.send("hello");
    socket.onmessage = ({ data }) => { console.log(data); process.exit(); };
    """
    assert (desk.run(CLIENTS / "node", "-e", code).stdout, desk.keys_seen("x-api-key")) == ("HELLO\n", [KEY])


@pytest.mark.parametrize("coding", ["identity", "gzip"])
def test_a_slow_reader_holds_the_server_back(desk, coding):
    block, blocks, stalled = bytes(1 << 20), 400, threading.Event()

    def flood(visit):
        visit.start_stream({"Content-Encoding": coding})
        if coding == "gzip":
            visit.chunk(gzip.compress(block) * blocks)
        else:
            # Small buffers and a short patience show when nothing more is being taken.
            visit.connection.settimeout(0.5)
            try:
                for _ in range(blocks):
                    visit.chunk(block)
            except TimeoutError:
                visit.close_connection = True
        stalled.set()
        if coding == "gzip":
            visit.chunk(b"")

    desk.site.pages = {"/v1/flood": flood, "/v1/wait": lambda visit: visit.reply(stalled.wait(60))}
    code = """
answer = get("/v1/flood", stream=True)
assert answer.raw.read(1 << 16) == bytes(1 << 16) and get("/v1/wait").json()
print(open(f"/proc/{os.getppid()}/status").read().split("VmHWM:")[1].split()[0])
"""
    assert int(desk.python(SESSION + code)) < 64 << 10


def test_an_upload_and_a_download_arrive_whole(desk):
    desk.site.pages["/"] = lambda visit: visit.reply(visit.body)
    desk.output(f"head -c 20000000 /dev/urandom >big; {CURL} -T - {API}/v1/x <big | cmp - big")


def test_a_server_that_resets_is_an_error_and_no_short_answer(desk):
    def reset(visit):
        if visit.path == "/v1/late":
            visit.start_stream()
            visit.chunk(b"data: " + KEY[:30].encode())
        visit.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        socket.socket(fileno=visit.connection.detach()).close()
        visit.close_connection = True

    desk.site.pages = {"/v1/late": reset, "/v1/early": reset}
    late = desk.sh(f"{CURL} {API}/v1/late")
    assert (late.returncode != 0, KEY[8:16] in late.stdout) == (True, False)
    assert desk.output(f"{CURL} -o /dev/null -o /dev/null -w '%{{http_code}} ' {API}/v1/early {API}/v1/x") == "502 200 "


def test_500_streams_are_open_at_once(desk):
    everyone = threading.Barrier(500)

    def events(visit):
        visit.start_stream()
        visit.chunk(f"data: {visit.path}\n\n".encode())
        everyone.wait(120)
        visit.chunk(f"data: {KEY}\n\n".encode())
        visit.chunk(b"")

    desk.site.pages["/"] = events
    code = f"""
    const key = process.env.SHOP_KEY, headers = {{ authorization: key }};
    const isWhole = async (_, at) =>
      (await (await fetch(`{API}/v1/${{at}}`, {{ headers }})).text()) === `data: /v1/${{at}}\\n\\ndata: ${{key}}\\n\\n`;
    console.log(JSON.stringify(await Promise.all(Array.from({{ length: 500 }}, isWhole))));
    """
    # Under a usual limit on descriptors, of which the broker takes two for each stream.
    run = f'ulimit -Sn 900; envsieve run --policy {desk.policy} -- {CLIENTS}/node --input-type=module -e "$0"'
    done = desk.machine.run("sh", "-c", run, code)
    assert json.loads(done.stdout or "null") == [True] * 500, done.stderr
