"""A request of 1 MB to a model: through envsieve, through nginx, and through mitmproxy with a masking add-on."""

import contextlib
import http.server
import json
import os
import random
import shutil
import ssl
import statistics
import string
import subprocess
import sys
import time
import urllib.parse
from pathlib import Path

from .broker import NGINX, free_port, prepare, serving, starting
from .broker_client import connect
from .measure import ENVSIEVE, PLAIN, ROOT, WORK, row, side_by_side

ROUNDS = 5
RANDOM = random.Random(1)
SECRETS = {
    f"SERVICE_{n}_TOKEN": "".join(RANDOM.choices(string.ascii_letters + string.digits, k=40)) for n in range(100)
}
RELAY = """client_max_body_size 0; client_body_buffer_size 2m;
  location / { proxy_pass https://next; proxy_set_header Connection ""; }"""
ADDON = f"""import base64
FORMS = [(form, f"[redacted:{{name}}]".encode()) for name, value in {SECRETS}.items()
         for form in (value.encode(), value.encode().hex().encode(), base64.b64encode(value.encode())[:52])]
def request(flow):
    body = flow.request.content
    for form, marker in FORMS:
        body = body.replace(form, marker)
    flow.request.content = body"""


class Model(http.server.BaseHTTPRequestHandler):
    """Answers once it has read the whole request."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")


def conversation(secret: str) -> bytes:
    """This checkout's source, as tools' results."""
    source = "".join(path.read_text() for path in sorted((ROOT / "hosts").rglob("*.rs"))) * 3
    results = [source[start : start + 9500] for start in range(0, 950_000, 9500)]
    results[50] += secret
    blocks = [{"type": "tool_result", "tool_use_id": "toolu_1", "content": text} for text in results]
    return json.dumps({"model": "m", "messages": [{"role": "user", "content": [block]} for block in blocks]}).encode()


def client(url: str) -> None:
    connection, figures = connect(urllib.parse.urlsplit(url)), {}
    for name in ("clean", "masked"):
        body, samples = Path(f"{name}.json").read_bytes(), []
        for _ in range(40):
            started = time.perf_counter()
            connection.request("POST", "/v1/messages", body, {"Content-Type": "application/json"})
            assert connection.getresponse().read() == b"{}"
            samples.append(time.perf_counter() - started)
        figures[name] = statistics.median(samples)
    print(json.dumps(figures))


def serve(port: int) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("server.pem", "server.key")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", port), Model)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.serve_forever()


def model() -> None:
    shutil.rmtree(WORK / "model", ignore_errors=True)
    (WORK / "model/.git").mkdir(parents=True)
    with contextlib.chdir(WORK / "model"), contextlib.ExitStack() as servers:
        origin, relay, mitm = (free_port() for _ in range(3))
        prepare(origin)
        Path("bulk").unlink()
        Path("addon.py").write_text(ADDON)
        Path("clean.json").write_bytes(conversation(""))
        Path("masked.json").write_bytes(conversation(SECRETS["SERVICE_7_TOKEN"]))
        rules = 'version = 1\npresets = ["posix@2"]\nenv.allow = ["PYTHONPATH", "CARGO_TARGET_DIR"]\n'
        Path("model.toml").write_text(f'{rules}model.hosts = ["localhost:{origin}"]')
        url, authority = f"https://localhost:{origin}", str(Path("ca.pem").absolute())
        plain = {**PLAIN, **SECRETS, "PATH": os.environ["PATH"], "HOME": str(Path.cwd())}
        env = {**plain, "SSL_CERT_FILE": authority, "PYTHONPATH": str(ROOT / "benches")}
        env["CARGO_TARGET_DIR"] = str(WORK.parent)
        this = [sys.executable, "-m", "sections.model"]
        Path("relay.conf").write_text(NGINX.format(name="relay", port=relay, next=origin, body=RELAY))
        trusting = ["--set", f"ssl_verify_upstream_trusted_ca={authority}", "--listen-host", "127.0.0.1"]
        servers.enter_context(serving(origin, *this, "serve", origin, env=env))
        servers.enter_context(serving(relay, "nginx", "-e", "stderr", "-p", Path.cwd(), "-c", "relay.conf", env=env))
        servers.enter_context(serving(mitm, "mitmdump", "-q", "-s", "addon.py", *trusting, "-p", mitm, env=env))

        through_mitm = [f"HTTPS_PROXY=http://127.0.0.1:{mitm}", "SSL_CERT_FILE=.mitmproxy/mitmproxy-ca-cert.pem"]
        ways = {
            "envsieve": [ENVSIEVE, "run", "--policy", "model.toml", "--", *this, "client", url],
            "direct": [*this, "client", url],
            "nginx": [*this, "client", f"https://localhost:{relay}"],
            "mitmproxy": ["env", *through_mitm, *this, "client", url],
        }
        rounds = [
            {way: json.loads(subprocess.check_output(words, env=env)) for way, words in ways.items()}
            for _ in range(ROUNDS)
        ]
        for figure, label in {"clean": "1 MB with no secret", "masked": "1 MB with one secret"}.items():
            median = {way: statistics.median(taken[way][figure] for taken in rounds) for way in ways}
            for peer in list(ways)[1:]:
                row(label, median["envsieve"], peer, median[peer])
        runs = {name: [ENVSIEVE, "run", "--policy", f"{name}.toml", "--", "true"] for name in ("model", "none")}
        starts = side_by_side({name: starting(words, plain) for name, words in runs.items()}, 50)
        row("run -- true, with masking", starts["model"], "without", starts["none"])
    shutil.rmtree(WORK / "model")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["serve", port]:
            serve(int(port))
        case ["client", url]:
            client(url)
        case _:
            model()
