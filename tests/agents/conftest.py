import pytest
from machine import Machine
from model import Model


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    yield machine
    machine.close()


@pytest.fixture
def model(machine):
    with Model(machine.listen()) as model:
        yield model
        model.shutdown()
