"""Inside a run, the hook cannot see the withheld secrets, and the broker masks them."""

import pytest
from agent_setup import claude
from support import TOKEN

SECRETS = {"MINE": "Hs5Ne3Pa6UqT41mmXb92" * 2, "DATABASE_URL": "Summer-2027", "DEPLOY_TOKEN": TOKEN}
LOG = "signing with {MINE}\nlogin as app/{DATABASE_URL} failed\ndeploying with {DEPLOY_TOKEN}"
MASKED = LOG.format(**{name: f"[redacted:{name}]" for name in SECRETS})
RUN = ["envsieve", "run", "--"]


@pytest.fixture(autouse=True)
def _project(machine):
    dotenv = "MINE={MINE}\nDATABASE_URL=postgres://app:{DATABASE_URL}@db.test/app\nDB_PASSWORD=postgres\n"
    machine.write(".env", dotenv.format(**SECRETS))
    machine.write("dev.log", LOG.format(**SECRETS))
    machine.write("envsieve.toml", 'version = 1\npresets = ["posix@2", "claude-code@2"]\nenv.secret = ["MINE"]')
    machine.shell("envsieve policy trust; envsieve hook claude-code --install")
    machine.env["DEPLOY_TOKEN"] = TOKEN


def test_a_log_is_masked_however_the_agent_reads_it(machine, model):
    log = str(machine.project / "dev.log")
    model.script = ["cat dev.log", "cat dev.log; exit 3", ("Read", {"file_path": log})]
    model.script += [("Write", {"file_path": log, "content": "signing with [redacted:MINE]"})]
    assert machine.run(*RUN, *claude(machine, model.url)).returncode == 0
    assert model.received(SECRETS) == []
    assert model.results[:2] == [MASKED, f"Exit code 3\n{MASKED}"]
    assert "[redacted:MINE]" in model.results[2]
    assert (machine.project / "dev.log").read_text().startswith(f"signing with {SECRETS['MINE']}")
