"""The broker beside a direct request, nginx, and three other brokers. All talk to one nginx on loopback."""

import contextlib
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from .measure import ENVSIEVE, PLAIN, WORK, Work, row, side_by_side

KEY = "sk-proj-Vb4Nq8Rz2Kx6Wm1Ty5Hd9Gs3Lc7Pf0J"
BULK = 256 << 20
ROUNDS = 3
CLIENT = Path(__file__).with_name("broker_client.py")
NGINX = """user root; daemon off; pid {name}.pid; error_log stderr crit; master_process off; events {{}}
http {{
  access_log off; keepalive_requests 1000000; proxy_buffering off; proxy_http_version 1.1; proxy_buffer_size 64k;
  proxy_buffers 4 64k; ssl_certificate server.pem; ssl_certificate_key server.key;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  upstream next {{ server 127.0.0.1:{next}; keepalive 4; keepalive_requests 1000000; }}
  server {{ listen 127.0.0.1:{port} ssl; {body} }}
}}"""
ORIGIN = f"""if ($http_authorization != "Bearer {KEY}") {{ return 401; }}
  location = /v1/small {{ return 200 "{{}}"; }} location = /v1/bulk {{ alias bulk; }}
  location = /v1/events {{ proxy_pass http://next; }}"""
RELAY = f"""location / {{ proxy_pass https://next; proxy_set_header Connection "";
  proxy_set_header Authorization "Bearer {KEY}"; }}"""
ADDON = f"""def requestheaders(flow): flow.request.headers["Authorization"] = "Bearer {KEY}"
def responseheaders(flow): flow.response.stream = True"""
NONO = """import nono_py as nono, os, subprocess, sys
route = nono.RouteConfig("shop", sys.argv[1], credential_key="env://SHOP_KEY", tls_ca="ca.pem", env_var="SHOP_KEY")
proxy = nono.start_proxy(nono.ProxyConfig(allowed_hosts=["localhost", "127.0.0.1"], routes=[route]))
subprocess.run(sys.argv[2:], env={**os.environ, "NONO": "1", **proxy.credential_env_vars()}, check=True)"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def serving(port: int, *words: object, env: Mapping[str, str]) -> Iterator[None]:
    with subprocess.Popen([str(word) for word in words], env=env, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield
        finally:
            server.terminate()


def starting(words: Sequence[object], env: Mapping[str, str]) -> Work:
    """conda-forge's Python cannot start a session through `posix_spawn`, as `measure.command` does."""
    argv, nowhere = [str(word) for word in words], subprocess.DEVNULL
    return lambda: subprocess.run(argv, env=env, stdin=nowhere, stdout=nowhere, start_new_session=True, check=True)


def prepare(port: int) -> None:
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    for name, details in [
        ("ca", ["-addext", "keyUsage=critical,keyCertSign"]),
        ("server", [*signed, "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]),
    ]:
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*new, *details, *files], check=True, capture_output=True)
    Path("bulk").write_bytes(CLIENT.read_bytes().ljust(1 << 14) * (BULK >> 14))
    Path("addon.py").write_text(ADDON)
    Path(".env").write_text("DATABASE_URL=postgres://app:Wq83nfLz02xk@db.test/app\n")
    entry = f'[[broker]]\nname = "SHOP_KEY"\nto = ["localhost:{port}/v1/*"]\n'
    Path("none.toml").write_text('version = 1\npresets = ["posix@1"]\n')
    Path("proxy.toml").write_text(f"{Path('none.toml').read_text()}{entry}")
    Path("base.toml").write_text(f'{Path("proxy.toml").read_text()}base_url = "SHOP_BASE_URL"\n')
    settings = {
        "network": {"allowedDomains": ["localhost"], "deniedDomains": [], "tlsTerminate": {}},
        "filesystem": {"denyRead": [".env"], "allowWrite": [], "denyWrite": []},
        "credentials": {"envVars": [{"name": "SHOP_KEY", "mode": "mask", "injectHosts": ["localhost"]}]},
    }
    Path("srt.json").write_text(json.dumps(settings))


def broker() -> None:
    shutil.rmtree(WORK / "broker", ignore_errors=True)
    (WORK / "broker").mkdir()
    with contextlib.chdir(WORK / "broker"), contextlib.ExitStack() as servers:
        origin, relay, events, mitm = (free_port() for _ in range(4))
        prepare(origin)
        url, authority = f"https://localhost:{origin}", str(Path("ca.pem").absolute())
        env = {**PLAIN, "PATH": os.environ["PATH"], "HOME": str(Path.cwd()), "SHOP_KEY": KEY}
        env |= {"SSL_CERT_FILE": authority, "NODE_EXTRA_CA_CERTS": authority}
        for name, port, behind, body in [("origin", origin, events, ORIGIN), ("relay", relay, origin, RELAY)]:
            Path(f"{name}.conf").write_text(NGINX.format(name=name, port=port, next=behind, body=body))
            servers.enter_context(
                serving(port, "nginx", "-e", "stderr", "-p", Path.cwd(), "-c", f"{name}.conf", env=env)
            )
        servers.enter_context(serving(events, sys.executable, CLIENT, "--serve-events", events, env=env))
        mitmdump = ["mitmdump", "-q", "-s", "addon.py", "--listen-host", "127.0.0.1"]
        trusting = ["--set", f"ssl_verify_upstream_trusted_ca={authority}"]
        servers.enter_context(serving(mitm, *mitmdump, *trusting, "-p", mitm, env=env))

        client, srt = [sys.executable, CLIENT], ["srt", "--settings", "srt.json"]
        through_mitm = [f"HTTPS_PROXY=http://127.0.0.1:{mitm}", "SSL_CERT_FILE=.mitmproxy/mitmproxy-ca-cert.pem"]
        ways: dict[str, list[object]] = {
            "envsieve": [ENVSIEVE, "run", "--policy", "proxy.toml", "--", *client, url],
            "base URL": [ENVSIEVE, "run", "--policy", "base.toml", "--", *client, "SHOP_BASE_URL"],
            "direct": [*client, url],
            "nginx": [*client, f"https://localhost:{relay}"],
            "nono": [sys.executable, "-c", NONO, url, *client, "SHOP_BASE_URL"],
            "sandbox-runtime": [*srt, *client, url],
            "mitmproxy": ["env", *through_mitm, *client, url],
        }
        compare(ways, {**env, "SHOP_BASE_URL": url})

        # With the system's own authorities, which the child's bundle must copy.
        plain = {name: value for name, value in env.items() if value != authority}
        runs = {name: [ENVSIEVE, "run", "--policy", f"{name}.toml", "--", "true"] for name in ("proxy", "none")}
        ours = side_by_side({name: starting(words, plain) for name, words in runs.items()}, 100)
        theirs = side_by_side({"srt": starting([*srt, "true"], plain)}, 5)
        row("run -- true, with files and a broker", ours["proxy"], "sandbox-runtime", theirs["srt"])
        row("", ours["proxy"], "no broker", ours["none"])
    shutil.rmtree(WORK / "broker")


def compare(ways: Mapping[str, list[object]], env: Mapping[str, str]) -> None:
    samples: dict[str, list[dict[str, float]]] = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, words in ways.items():
            samples[name].append(json.loads(subprocess.check_output([str(word) for word in words], env=env)))
    median = {
        name: {figure: statistics.median(sample[figure] for sample in taken) for figure in taken[0]}
        for name, taken in samples.items()
    }
    labels = {"request": "a warm request", "bulk": f"{BULK >> 20} MiB, scrubbed", "event": "an event's way"}
    for figure, label in labels.items():
        ours, size = median["envsieve"][figure], BULK if figure == "bulk" else 0
        for peer in list(ways)[2:]:
            row(label, ours, peer, median[peer][figure], size)
        for peer in ("direct", "nono"):
            row(f"{label}, by base URL", median["base URL"][figure], peer, median[peer][figure], size)
    print(f"envsieve's peak after all that: {median['envsieve']['parent'] / 1024:.1f} MiB resident")


if __name__ == "__main__":
    broker()
