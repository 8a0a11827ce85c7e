import pytest
from structlog.testing import capture_logs

from tests.mosquitto import Mosquitto


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture(params=["3.1.1", "5"])
def protocol(request):
    return request.param


@pytest.fixture
def logs():
    with capture_logs() as lines:
        yield lines
