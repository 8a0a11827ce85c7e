"""The benchmarks that need no peer still run, at a small size. Their speeds are not judged here."""

import sys
from importlib import import_module

import pytest

from benchmarks.commitment import COMMITMENTS, Hole, score

SMALL = {
    "rooms": "--rooms 200 --devices 200 --episodes 50 --runs 1",
    "figures": "--count 100 --runs 1",
    "history": "--count 400 --messages 0 --runs 1",
    "scale": "--devices 200 --count 500 --runs 1",
    "modules": "--modules 10 --count 20 --runs 1",
    "worlds": "--agents 3 --count 300 --runs 1",
    "reflex": "--intentions 50 --count 10 --runs 1",
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux, to measure another process")
@pytest.mark.parametrize("name", SMALL)
def test_a_benchmark_prints_its_table(name, capsys):
    import_module(f"benchmarks.{name}").main(SMALL[name].split())
    assert "| at most " in capsys.readouterr().out


def test_each_commitment_gives_up_a_trip_for_its_own_reason():
    far_and_closing = [Hole(19, 19, 0, 3), Hole(8, 8, 3, 16)]
    far_then_near = [Hole(19, 19, 0, 100), Hole(8, 8, 2, 16)]
    assert [score(c, 0, far_and_closing) for c in COMMITMENTS] == [0, 0.5, 0.5]
    assert [score(c, 0, far_then_near) for c in COMMITMENTS] == [0.5, 0.5, 1]
