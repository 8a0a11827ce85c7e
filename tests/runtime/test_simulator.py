"""A kill at any commit changes nothing that an agent says or does."""

import pytest

from tests.runtime.simulator import compare


@pytest.mark.parametrize("seed", range(60))
def test_a_random_program_that_is_killed_does_what_it_would_have_done(seed):
    compare(seed)
