"""The manual's examples run and print what it shows, its links lead somewhere, and it lists every error code."""

import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from support import BASE_ENV, NODE, PYTHONPATH, RELEASE, ROOT, TOKEN, node_project

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Rust examples are doctests, and `text` blocks need a service or are the set-up itself.
# tests/agents runs the recipes, with the real agents.
RUNNERS = {
    "sh": ["bash", "-e"],
    "js": [NODE, "--input-type=module"],
    "python": [sys.executable],
    "toml": [RELEASE / "envsieve", "policy", "check", "-"],
}
PASSWORD = "Wq83nfLz02xk"
GIVEN = {"ANTHROPIC_API_KEY": TOKEN, "DATABASE_URL": f"postgres://app:{PASSWORD}@db.test/app", "APP_MODE": "dev"}


class Example(NamedTuple):
    language: str
    code: str
    # A `text` block right after the code. In it, `…` stands for anything.
    output: str | None
    # The page's last block that starts with `# envsieve.toml`.
    policy: str | None


def examples(page):
    policy = None
    for language, code, output in re.findall(r"(?ms)^```(\w+)\n(.*?)^```(?:\n\n```text\n(.*?)^```)?", page.read_text()):
        if code.startswith("# envsieve.toml"):
            policy = code
        if language in RUNNERS and "scripts/" not in code and "benches/" not in code:
            yield Example(language, code, output or None, policy)


def run(example):
    node_project(Path.cwd())
    Path("examples").symlink_to(ROOT / "examples")
    Path("bin").mkdir()
    Path("bin/claude").symlink_to("/bin/echo")
    path = f"{RELEASE}:{Path('bin').absolute()}:{BASE_ENV['PATH']}"
    env = {"PATH": path, "HOME": str(Path.cwd()), "PYTHONPATH": PYTHONPATH, **GIVEN}
    if example.policy:
        Path("envsieve.toml").write_text(example.policy)
        subprocess.run([RELEASE / "envsieve", "policy", "trust"], env=env, capture_output=True, check=True)
    elif example.language != "sh":
        Path("envsieve.toml").write_text('version = 1\npresets = ["posix@2", "claude-code@2"]')
    streams = {"input": example.code, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(RUNNERS[example.language], env=env, text=True, start_new_session=True, **streams)


EXAMPLES = {
    f"{page.stem}-{number}": example
    for page in PAGES
    if page.name != "agents.md"
    for number, example in enumerate(examples(page))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name):
    done = run(EXAMPLES[name])
    assert (done.returncode, TOKEN in done.stdout) == (0, False), done.stdout
    if shown := EXAMPLES[name].output:
        assert re.fullmatch(re.escape(shown.strip()).replace("…", ".*"), done.stdout.strip(), re.DOTALL), done.stdout


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "SECURITY.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"], ids=lambda page: page.stem
)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert anchor in [
                title.lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", target.read_text())
            ]


def test_every_error_code_is_listed():
    declared = (ROOT / "wit/world.wit").read_text().split("enum error-code")[1].split("}")[0]
    codes = set(re.findall(r"(?m)^ +([a-z-]+),$", declared))
    assert len(codes) > 25
    assert codes <= set(re.findall(r"`([a-z-]+)`", (ROOT / "docs/reference.md").read_text().split("## Error codes")[1]))
