"""Vercel, Telegram and an alert webhook, as one server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

VERCEL_TOKEN = "vt-Hs5Ne3Pa6UqT41mmXb92"
BOT_TOKEN = "4242:Qe7Rt2Yu8Io3Pa9Sd4Fg1Hj6"
CHAT = "-100777"

SHOP = {
    "ANTHROPIC_API_KEY": "fk-demo-Q7w9Zx2Lm4Np8Rt6Vy1B",
    "DATABASE_URL": "postgres://shop:Wq83nfLz02xk@db.test/shop",
    "SHOP_LABEL": 'it\'s "north"\n$(wing) 4',
}
BLOG = {
    "ANTHROPIC_API_KEY": "fk-demo-Mn3Bv7Cx1Zl9Kj5Hg2Fd",
    "DATABASE_URL": "postgres://blog:Tz61mkRw95qa@db.test/blog",
}
NEVER = ["STRIPE_SECRET_KEY", "NEW_SERVICE_KEY", "ADMIN_PASSWORD", "VERCEL_TOKEN", "NEXT_PUBLIC_URL", "UNLISTED_KEY"]


def record(key, value, **more):
    return {"id": f"id-{key}", "key": key, "value": value, "type": "encrypted", "target": ["production"], **more}


class Services(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        others = [record(name, f"never-{index}-Xk3f9Qa1Lp") for index, name in enumerate(NEVER)]
        self.projects = {
            "prj_shop": [*(record(*item) for item in SHOP.items()), *others],
            "blog": [record(*item) for item in BLOG.items()],
        }
        self.shape = lambda records: {"envs": records, "pagination": {"count": len(records), "next": None}}
        self.failures = {}  # A part of a path, and the (status, headers) to answer it with first.
        self.before_value = lambda: None
        self.requests, self.messages, self.posts, self.updates = [], [], [], []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def fetched(self):
        return {path.split("/id-")[1].split("?")[0] for path in self.requests if "/id-" in path}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def refuse(self, status, headers=None):
        # A server may echo what it was sent.
        self.reply(status, {"error": {"code": "refused", "message": f"{self.path} {self.headers}"}}, headers)

    def has_failed(self):
        self.server.requests.append(self.path)
        for part, queue in self.server.failures.items():
            if part in self.path and queue:
                self.refuse(*queue.pop(0))
                return True
        return False

    def do_GET(self):
        if self.has_failed():
            return
        _, _, _, project, _, *wanted = urlsplit(self.path).path.split("/")
        if self.headers["Authorization"] != f"Bearer {VERCEL_TOKEN}":
            return self.refuse(403)
        if project not in self.server.projects:
            return self.refuse(404)
        records = self.server.projects[project]
        if not wanted:
            listed = [each if each["type"] == "plain" else {**each, "value": "Y2lwaGVydGV4dA"} for each in records]
            return self.reply(200, self.server.shape(listed))
        self.server.before_value()
        self.reply(200, next(each for each in records if each["id"] == wanted[0]))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.has_failed():
            return
        inbox = {f"/bot{BOT_TOKEN}/sendMessage": self.server.messages, "/hook": self.server.posts}
        if self.path in inbox:
            inbox[self.path].append(body)
            self.reply(200, {"ok": True, "result": {}})
        elif self.path == f"/bot{BOT_TOKEN}/getUpdates":
            self.reply(
                200,
                {"ok": True, "result": [each for each in self.server.updates if each["update_id"] >= body["offset"]]},
            )
        else:
            self.refuse(404)
