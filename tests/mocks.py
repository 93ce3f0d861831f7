"""Vercel, Telegram and an alert webhook, as one server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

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

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        others = [record(name, f"never-{index}-Xk3f9Qa1Lp") for index, name in enumerate(NEVER)]
        self.projects = {
            "prj_shop": [*(record(*item) for item in SHOP.items()), *others],
            "blog": [record(*item) for item in BLOG.items()],
        }
        self.shared = []  # The team's variables, each with the `projectId`s that it is linked to.
        self.page_size = 100
        self.shape = None  # From a project's records to the reply, in place of pages.
        self.failures = {}  # A part of a path, and the (status, headers, body) to answer it with first.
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

    def refuse(self, status, headers=None, body=None):
        # A server may echo what it was sent.
        echo = {"error": {"code": "refused", "message": f"{self.path} {self.headers}"}, "description": self.path}
        self.reply(status, body or echo, headers)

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
        if self.headers["Authorization"] != f"Bearer {VERCEL_TOKEN}":
            return self.refuse(403)
        url, projects = urlsplit(self.path), self.server.projects
        query = dict(parse_qsl(url.query))
        match url.path.split("/")[1:]:
            case ["v10", "projects", project, "env"] if project in projects:
                self.list_records("envs", projects[project], query, self.server.shape)
            case ["v1", "projects", project, "env", wanted] if project in projects:
                self.give_value(projects[project], wanted)
            case ["v9", "projects", project] if project in projects:
                self.reply(200, {"id": f"prj_{project}", "name": project})
            case ["v1", "env"]:
                linked = [each for each in self.server.shared if query["projectId"] in each["projectId"]]
                self.list_records("data", linked, query)
            case ["v1", "env", wanted]:
                self.give_value(self.server.shared, wanted)
            case _:
                self.refuse(404)

    def list_records(self, key, records, query, shape=None):
        listed = [each if each["type"] == "plain" else {**each, "value": "Y2lwaGVydGV4dA"} for each in records]
        start = int(query.get("until", 0))
        end = start + self.server.page_size
        page = {key: listed[start:end], "pagination": {"next": end if end < len(listed) else None}}
        self.reply(200, shape(listed) if shape else page)

    def give_value(self, records, wanted):
        self.server.before_value()
        self.reply(200, next(each for each in records if each["id"] == wanted))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.has_failed():
            return
        inbox = {f"/bot{BOT_TOKEN}/sendMessage": self.server.messages, "/hook": self.server.posts}
        if self.path in inbox:
            inbox[self.path].append(body)
            self.reply(200, {"ok": True, "result": {}})
        elif self.path == "/discord":
            if not 0 < len(body.get("content", "")) <= 2000:
                return self.reply(400, {"message": "Cannot send an empty message", "code": 50006})
            self.server.posts.append(body)
            self.send_response(204)
            self.end_headers()
        elif self.path == f"/bot{BOT_TOKEN}/getUpdates":
            # An offset confirms the updates before it, unless it is from before the ids started anew.
            updates = self.server.updates
            if body["offset"] - 1 in [each["update_id"] for each in updates]:
                updates[:] = [each for each in updates if each["update_id"] >= body["offset"]]
            self.reply(200, {"ok": True, "result": updates})
        else:
            self.refuse(404)
