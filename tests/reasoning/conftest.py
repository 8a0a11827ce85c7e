import pytest

from tests.reasoning.server import Server


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def second_server():
    with Server() as running:
        yield running
