"""The manual's examples run and print what it shows, its links lead somewhere, and it lists every error code."""

import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from mocks import SHOP, VERCEL_TOKEN, Services, record
from support import BASE_ENV, NODE, PYTHONPATH, RELEASE, ROOT, TOKEN, node_project

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Rust examples are doctests, and `text` blocks need a service or are the set-up itself.
# tests/cli/test_k8s.py runs the `console` blocks.
RUNNERS = {
    "sh": ["bash", "-e"],
    "js": [NODE, "--input-type=module"],
    "python": [sys.executable],
    "toml": [RELEASE / "envsieve", "policy", "check", "-"],
}
PASSWORD = "Wq83nfLz02xk"
GIVEN = {"ANTHROPIC_API_KEY": TOKEN, "DATABASE_URL": f"postgres://app:{PASSWORD}@db.test/app", "APP_MODE": "dev"}
# On these pages, each example goes on in the folder that the shell examples before it have left.
WALKTHROUGHS = {"files", "projects"}
# On these, a mock on loopback answers in place of Vercel.
WITH_VERCEL = {"broker", "projects"}
VERCEL_HOST = "api.vercel.com"
VERCEL_SHOP = {
    "ANTHROPIC_API_KEY": SHOP["ANTHROPIC_API_KEY"],
    "DATABASE_URL": SHOP["DATABASE_URL"],
    "STRIPE_SECRET_KEY": "sk_test_Hs5Ne3Pa6UqT41mmZr8Kq2Lm",
}


class Example(NamedTuple):
    page: str
    language: str
    code: str
    # A `text` block right after the code. In it, `…` stands for anything.
    output: str | None
    # The page's last block that starts with `# envsieve.toml`.
    policy: str | None
    # In a walkthrough, the shell scripts that the reader has run by now.
    earlier: tuple[str, ...]


def name_of(page):
    return "-".join(page.relative_to(ROOT).with_suffix("").parts).removeprefix("docs-")


def examples(page):
    name, policy, earlier = name_of(page), None, ()
    for language, code, output in re.findall(r"(?ms)^```(\w+)\n(.*?)^```(?:\n\n```text\n(.*?)^```)?", page.read_text()):
        if code.startswith("# envsieve.toml"):
            policy = code
        # tests/agents runs the recipes, which show no output, with the real agents.
        is_recipe = name == "agents" and not output
        if language in RUNNERS and not is_recipe and "scripts/" not in code and "benches/" not in code:
            yield Example(name, language, code, output or None, policy, earlier)
        if name in WALKTHROUGHS and language == "sh":
            earlier += (code,)
        elif name in WALKTHROUGHS and language == "json" and '"project_slug": "shop"' in code:
            earlier += (f"cat > .harness/env-manifests/shop.json <<'END'\n{code}END",)


def aimed_at(vercel, code):
    """`code`, with the mock's address wherever it would reach Vercel."""
    code = code.replace(f"https://{VERCEL_HOST}", vercel.url).replace(VERCEL_HOST, vercel.url.removeprefix("http://"))
    code = re.sub(r"envsieve (project \w+|scan(?= --project))", rf"\g<0> --vercel-api={vercel.url}", code)
    code = code.replace('new Projects(".harness"', f'new Projects(".harness", {{ vercelApi: "{vercel.url}" }}')
    return code.replace('= Projects(".harness"', f'= Projects(".harness", vercel_api="{vercel.url}"')


def run(example):
    if example.page not in WITH_VERCEL:
        return run_with(example, {}, lambda code: code)
    with Services() as vercel:
        shop = vercel.projects["shop"] = [record(*item) for item in VERCEL_SHOP.items()]

        def prepare(code):
            if "project refresh" in code:
                shop.append(record("REDIS_URL", "redis://cache.test"))
            return aimed_at(vercel, code)

        try:
            done = run_with(example, {"VERCEL_TOKEN": VERCEL_TOKEN}, prepare)
        finally:
            vercel.shutdown()
    done.stdout = done.stdout.replace(vercel.url.removeprefix("http://"), VERCEL_HOST)
    return done


def run_with(example, variables, prepare):
    """Runs an example in this folder. `prepare` is called with each piece of code, and returns what to run."""
    node_project(Path.cwd())
    Path("examples").symlink_to(ROOT / "examples")
    Path("bin").mkdir()
    Path("bin/claude").symlink_to("/bin/echo")
    path = f"{RELEASE}:{Path('bin').absolute()}:{BASE_ENV['PATH']}"
    env = {"PATH": path, "HOME": str(Path.cwd()), "PYTHONPATH": PYTHONPATH, **GIVEN, **variables}

    def execute(language, code, folder):
        streams = {"input": prepare(code), "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(RUNNERS[language], env=env, cwd=folder, text=True, start_new_session=True, **streams)

    folder = Path.cwd()
    for script in example.earlier:
        done = execute("sh", f"{script}\npwd", folder)
        assert done.returncode == 0, done.stdout
        folder = done.stdout.splitlines()[-1]
    if example.policy:
        Path("envsieve.toml").write_text(prepare(example.policy))
        subprocess.run([RELEASE / "envsieve", "policy", "trust"], env=env, capture_output=True, check=True)
    elif example.language != "sh":
        Path("envsieve.toml").write_text('version = 1\npresets = ["posix@2", "claude-code@2"]')
    return execute(example.language, example.code, folder)


EXAMPLES = {f"{example.page}-{number}": example for page in PAGES for number, example in enumerate(examples(page))}


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name):
    done = run(EXAMPLES[name])
    leaked = [secret for secret in (TOKEN, VERCEL_TOKEN, *VERCEL_SHOP.values()) if secret in done.stdout]
    assert (done.returncode, leaked) == (0, []), done.stdout
    if shown := EXAMPLES[name].output:
        assert re.fullmatch(re.escape(shown.strip()).replace("…", ".*"), done.stdout.strip(), re.DOTALL), done.stdout


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "SECURITY.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"], ids=name_of
)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert anchor in [
                re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
                for title in re.findall(r"(?m)^#+ (.*)", target.read_text())
            ]


def test_every_error_code_is_listed():
    declared = (ROOT / "wit/world.wit").read_text().split("enum error-code")[1].split("}")[0]
    codes = set(re.findall(r"(?m)^ +([a-z-]+),$", declared))
    assert len(codes) > 25
    assert codes <= set(re.findall(r"`([a-z-]+)`", (ROOT / "docs/reference.md").read_text().split("## Error codes")[1]))
