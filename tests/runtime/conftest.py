"""Each fact about the cycle is checked twice: as it is, and with a kill after every cycle."""

from functools import partial

import pytest

from tests.harness import Agent


@pytest.fixture(params=[False, True], ids=["steady", "killed"])
def start(request):
    return partial(Agent, crash_every_cycle=request.param)
