import pytest
from mocks import Services
from support import Runner


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def runners(tmp_path_factory):
    started = {host: Runner(host, tmp_path_factory.mktemp(host)) for host in Runner.HOSTS}
    yield started
    for runner in started.values():
        runner.close()


@pytest.fixture(params=Runner.HOSTS)
def runner(request, runners):
    return runners[request.param]


@pytest.fixture
def services():
    with Services() as server:
        yield server
        server.shutdown()
