"""What the package tests talk to, on loopback: an npm registry, and a service that knows one key.

Prints its port, and ends with its standard input.
"""

import base64
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

KEY = sys.argv[1]
published = {}


class Handler(BaseHTTPRequestHandler):
    def do_PUT(self):
        """`npm publish` sends the package's document, with the tarball attached."""
        document = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        [attachment] = document.pop("_attachments").values()
        [version] = document["versions"].values()
        published[urlsplit(version["dist"]["tarball"]).path] = base64.b64decode(attachment["data"])
        published[f"/{document['name']}"] = json.dumps(document).encode()
        self.answer(201, b"{}")

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        if path == "/service/key":
            self.answer(200, b"accepted" if self.headers["Authorization"] == f"Bearer {KEY}" else b"refused")
        elif path in published:
            self.answer(200, published[path])
        else:
            self.answer(404, b"{}")

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
