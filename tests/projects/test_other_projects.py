"""A project's run sees nothing of the other projects, of their runs or of the harness's state."""

import json
import subprocess
from pathlib import Path

from support import BINARY, wait_until


def test_other_work_trees_and_the_state_are_hidden(harness):
    Path("blog-1").mkdir()
    Path("blog-1/notes").write_text("the blog's")
    projects = [{"id": "shop", "workdir": "tree"}, {"id": "blog", "workdir": "blog-*"}]
    Path(".harness/projects.json").write_text(json.dumps({"projects": projects}))
    done = harness.run("touch made; find ../blog-1 ../state/envsieve -mindepth 1")
    assert (done.returncode, done.stdout, Path("tree/made").exists()) == (0, "", True)


def test_another_runs_config_file_is_hidden_even_if_it_comes_later(harness):
    earlier, later = (harness.config.with_name(f"{harness.config.stem}-{when}.json") for when in ("earlier", "later"))
    script = f"test -s $0 && wc -c < {earlier}; while read _; do wc -c < {later}; done"
    command = [BINARY, "project", "run", *harness.apis, "shop", "--workdir=tree", "--", "sh", "-c", script, "{config}"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    try:
        earlier.write_text("{}")
        with subprocess.Popen(command, env=harness.env, text=True, start_new_session=True, **pipes) as child:
            assert child.stdout.readline() == "0\n"
            later.write_text("{}")
            wait_until(lambda: print(file=child.stdin, flush=True) or child.stdout.readline() == "0\n")
    finally:
        earlier.unlink()
        later.unlink(missing_ok=True)
