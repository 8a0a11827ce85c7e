"""The shipped library that fuses what several behaviours propose."""

import pytest

from volition.testing import VirtualAgent


@pytest.fixture
def agent(tmp_path):
    def start(plans):
        (tmp_path / "a.asl").write_text('{ include("fusion.asl") }\n' + plans)
        return VirtualAgent(tmp_path / "a.asl")

    return start


def test_the_mean_is_weighted_and_keeps_to_one_actuator(agent):
    a = agent("""
        fusion::vote(turn, a, 10, 1). fusion::vote(turn, b, 10, 1). fusion::vote(turn, c, 40, 4).
        fusion::vote(turn, d, 99, -1). fusion::vote(speed, a, 5, 1).""")
    assert a.query("fusion::mean(turn, X)") == [{"X": 30}]


def test_the_winner_has_the_most_weight_in_all(agent):
    a = agent("""
        fusion::vote(go, a, left, 2). fusion::vote(go, b, left, 2).
        fusion::vote(go, c, right, 3).""")
    assert a.query("fusion::winner(go, X)") == [{"X": "left"}]


def test_with_no_weight_there_is_no_result(agent):
    a = agent("fusion::vote(turn, a, 10, 0).")
    assert a.query("fusion::mean(turn, X) | fusion::winner(turn, X)") == []


def test_a_watched_mean_follows_a_timed_vote(agent):
    a = agent("""
        fusion::vote(turn, follow, 0, 1).
        +!bump <- +fusion::vote(turn, escape, 90, 2)[ttl("2s")].
        bdi::watch(fusion::mean(turn, Degrees)).
        +fusion::mean(turn, Degrees) <- .print("to ", Degrees).""")
    a.goal("bump")
    a.advance("2s")
    a.expect(print=["to 0", "to 60", "to 0"])
