"""Every example agent and shipped module has properties, and a short search finds no fault."""

import pytest

from benchmarks.subjects import EXAMPLES, MODULES, example_paths, write_host
from volition.testing import verify

TRANSITIONS = 100
SUBJECTS = {p.name: example_paths(p) for p in sorted(EXAMPLES.iterdir()) if p.is_dir()}
SUBJECTS["market"] = [EXAMPLES / "market" / "small" / "market.asl"]  # The same plans.
SUBJECTS["trail"] = [EXAMPLES / "pursuit" / "trail.mas2j"]
BUDGETS = {"arrivals": 30, "market": 15, "trip": 40, "household": 3000}
BUDGETS |= {"pursuit": 3000, "trail": 3000}
"""A transition of the first three is a conversation among several agents, and of a project a round
of turns."""


def assert_verifies(paths, transitions=TRANSITIONS):
    verdict = verify(paths, transitions=transitions)
    assert verdict.ok and verdict.properties and not verdict.warnings, str(verdict)
    assert verdict.transitions >= transitions or verdict.complete


@pytest.mark.parametrize("example", SUBJECTS)
def test_an_example_verifies(example):
    assert_verifies(SUBJECTS[example], BUDGETS.get(example, TRANSITIONS))


@pytest.mark.parametrize("library", MODULES)
def test_a_module_verifies_with_outages(library, tmp_path):
    (write_host(tmp_path, library) / "verify.toml").write_text("outages = true")
    assert_verifies(tmp_path)
