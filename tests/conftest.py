import signal

import pytest
from mocks import Services
from support import Runner


def pytest_configure():
    # A background job or `nohup` starts with some of these ignored, and every child would inherit that.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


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
