"""The work trees of one repository are covered from each other."""

import subprocess
from pathlib import Path

import pytest
from support import BASE_ENV, envsieve

PASSWORD = "Wq83nfLz02xk"


@pytest.mark.parametrize(("here", "there"), [("linked", "main"), ("main", "linked")])
def test_the_other_ones_dotenv_file_is_filtered(here, there):
    script = """git init -q main; cd main; git -c user.name=a -c user.email=a@a.test commit -q --allow-empty -m one
        git worktree add -q ../linked"""
    subprocess.run(["sh", "-ec", script], env=BASE_ENV, check=True)
    Path(there, ".env").write_text(f"PORT=3000\nDB_PASSWORD={PASSWORD}\n")
    shown = envsieve("run", "--", "rev", f"../{there}/.env", cwd=here).stdout[::-1]
    assert ("PORT=3000" in shown, PASSWORD in shown) == (True, False)
