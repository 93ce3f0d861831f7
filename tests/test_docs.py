"""The manual's examples run, its links lead somewhere, and it lists every error code."""

import re
import subprocess
import sys
from pathlib import Path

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
EXAMPLES = [
    pytest.param(language, code, id=f"{page.stem}-{number}")
    for page in PAGES
    if page.name != "agents.md"
    for number, (language, code) in enumerate(re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text()))
    if language in RUNNERS and "scripts/" not in code and "benches/" not in code
]


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_example(language, code):
    node_project(Path.cwd())
    Path("examples").symlink_to(ROOT / "examples")
    Path("bin").mkdir()
    Path("bin/claude").symlink_to("/bin/echo")
    if language != "sh":
        Path("envsieve.toml").write_text('version = 1\npresets = ["posix@2", "claude-code@2"]')
    path = f"{RELEASE}:{Path('bin').absolute()}:{BASE_ENV['PATH']}"
    env = {"PATH": path, "HOME": str(Path.cwd()), "PYTHONPATH": PYTHONPATH, "ANTHROPIC_API_KEY": TOKEN}
    done = subprocess.run(
        RUNNERS[language], input=code, env=env, capture_output=True, text=True, start_new_session=True
    )
    assert (done.returncode, TOKEN in done.stdout + done.stderr) == (0, False), done.stderr


@pytest.mark.parametrize("page", [*PAGES, ROOT / "SECURITY.md"], ids=lambda page: page.stem)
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
    assert codes <= set(re.findall(r"`([a-z-]+)`", (ROOT / "docs/cli.md").read_text().split("## Error codes")[1]))
