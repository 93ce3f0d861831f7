import pytest
from desk import Desk
from internet import certify
from machine import Machine


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    return folder, certify(folder)


@pytest.fixture
def desk(tmp_path, certificates):
    desk = Desk(Machine(tmp_path, agents=()), *certificates)
    yield desk
    desk.close()
