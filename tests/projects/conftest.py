import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest
from envsieve import Projects
from mocks import BOT_TOKEN, CHAT, VERCEL_TOKEN
from support import BASE_ENV, BINARY, ROOT, envsieve


class Harness:
    """A harness folder with `shop` and `blog`, and a work tree beside it."""

    def __init__(self, services):
        shutil.copytree(ROOT / "examples/projects/harness", ".harness")
        self.shop = Path(".harness/env-manifests/shop.json")
        blog = {
            "version": "1.0",
            "vercel_project_name": "blog",
            "project_slug": "blog",
            "vars": json.loads(self.shop.read_text())["vars"][:2],
        }
        self.shop.with_name("blog.json").write_text(json.dumps(blog))
        Path("tree").mkdir()
        self.services = services
        self.run_id = f"test-{uuid.uuid4()}"
        self.config = Path(f"/dev/shm/sandcastle-config-{self.run_id}.json")
        tokens = {"VERCEL_TOKEN": VERCEL_TOKEN, "TELEGRAM_BOT_TOKEN": BOT_TOKEN, "TELEGRAM_CHAT_ID": CHAT}
        self.env = {**BASE_ENV, **tokens, "XDG_STATE_HOME": str(Path("state").absolute())}
        self.apis = [f"--vercel-api={services.url}", f"--telegram-api={services.url}"]

    def project(self, command, *arguments, env=None, **options):
        return envsieve("project", command, *self.apis, *arguments, env={**self.env, **(env or {})}, **options)

    def run(self, script, *flags, slug="shop", **options):
        return self.project("run", slug, "--workdir=tree", *flags, "--", "sh", "-c", script, **options)

    def start(self, script, *flags, slug="shop", env=None):
        command = [BINARY, "project", "run", *self.apis, slug, "--workdir=tree", *flags, "--", "sh", "-c", script]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env={**self.env, **(env or {})}, text=True, start_new_session=True, **streams)

    def is_locked(self):
        done = self.run("true")
        assert done.returncode == 0 or "error[project-locked]" in done.stderr, done.stderr
        return done.returncode != 0

    def edit(self, name, **fields):
        manifest = json.loads(self.shop.read_text())
        entry = next((entry for entry in manifest["vars"] if entry["name"] == name), None)
        entry.update(fields) if entry else manifest["vars"].append({"name": name, **fields})
        self.shop.write_text(json.dumps(manifest))

    def audit(self, event):
        records = map(json.loads, Path("state/envsieve/audit.jsonl").read_text().splitlines())
        return [record for record in records if record["event"] == event]


@pytest.fixture
def harness(services):
    return Harness(services)


@pytest.fixture
def projects(harness, services, monkeypatch):
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in harness.env.items():
        monkeypatch.setenv(name, value)
    return lambda **options: Projects(vercel_api=services.url, telegram_api=services.url, **options)
