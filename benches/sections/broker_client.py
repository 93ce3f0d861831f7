"""`broker_client.py URL` times requests through whatever HTTPS_PROXY names. A variable may stand for the URL."""

import base64
import http.client
import json
import os
import socket
import statistics
import sys
import time
import urllib.parse
from pathlib import Path

EVENTS = 40


def serve_events(port: int) -> None:
    """Each event holds the time at which it was sent."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        while True:
            with listener.accept()[0] as stream:
                stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if not stream.recv(4096):
                    continue
                stream.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n")
                for _ in range(EVENTS):
                    time.sleep(0.005)
                    stream.sendall(b"data: %.6f\n\n" % time.monotonic())


def connect(url: urllib.parse.SplitResult) -> http.client.HTTPConnection:
    if url.scheme == "http":
        return http.client.HTTPConnection(url.netloc)
    if "HTTPS_PROXY" not in os.environ:
        return http.client.HTTPSConnection(url.netloc)
    proxy = urllib.parse.urlsplit(os.environ["HTTPS_PROXY"])
    login = base64.b64encode(urllib.parse.unquote(f"{proxy.username}:{proxy.password}").encode()).decode()
    connection = http.client.HTTPSConnection(proxy.netloc.rpartition("@")[2])
    connection.set_tunnel(url.netloc, headers={"Proxy-Authorization": f"Basic {login}"})
    return connection


def measure(url: urllib.parse.SplitResult) -> dict[str, float]:
    connection = connect(url)

    def get(page: str) -> http.client.HTTPResponse:
        # nono takes one request on a connection, and does not say so.
        if "NONO" in os.environ:
            connection.close()
        connection.request(
            "GET", f"{url.path}/v1/{page}", headers={"Authorization": f"Bearer {os.environ['SHOP_KEY']}"}
        )
        response = connection.getresponse()
        assert response.status == 200, (response.status, response.read())
        return response

    requests = []
    for _ in range(200):
        started = time.perf_counter()
        assert get("small").read() == b"{}"
        requests.append(time.perf_counter() - started)

    started, buffer = time.perf_counter(), bytearray(1 << 20)
    response = get("bulk")
    assert sum(iter(lambda: response.readinto(buffer), 0)) == Path("bulk").stat().st_size
    bulk = time.perf_counter() - started

    delays = [time.monotonic() - float(line[5:]) for line in get("events") if line.strip()]
    assert len(delays) == EVENTS
    parent = Path(f"/proc/{os.getppid()}/status").read_text().split("VmHWM:")[1].split()[0]
    return {
        "request": statistics.median(requests),
        "bulk": bulk,
        "event": statistics.median(delays),
        "parent": int(parent),
    }


if __name__ == "__main__":
    if sys.argv[1] == "--serve-events":
        serve_events(int(sys.argv[2]))
    else:
        print(json.dumps(measure(urllib.parse.urlsplit(os.environ.get(sys.argv[1], sys.argv[1])))))
