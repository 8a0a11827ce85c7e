"""Everything that a test here starts is in a network namespace of its module's own."""

import pytest

from tests.fleet.isolation import isolated
from tests.mosquitto import Mosquitto
from tests.postgres import Postgres


@pytest.fixture(scope="module", autouse=True)
def server(tmp_path_factory):
    with isolated(tmp_path_factory.mktemp("ray")), Postgres() as server:
        yield server


@pytest.fixture
def database(server):
    return server.new_database()


@pytest.fixture
def broker(tmp_path, monkeypatch):
    with Mosquitto(tmp_path) as broker:
        monkeypatch.setenv("BROKER", broker.url)
        yield broker
