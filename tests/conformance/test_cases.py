"""Programs in cases/, each beside what Jason 3.3.2 printed for it."""

from pathlib import Path

import pytest

from tests.harness import run

CASES = sorted((Path(__file__).parent / "cases").glob("*.asl"))


@pytest.mark.parametrize("reloaded", [False, True], ids=["in_memory", "reloaded_between_slices"])
@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_a_program_prints_what_jason_prints(case, reloaded):
    output = run(case.read_text(), crash_every_cycle=reloaded)
    assert output == case.with_suffix(".out").read_text()
