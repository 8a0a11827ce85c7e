"""Changes of belief skip the work that nobody needs, but only while nobody does."""

import pytest

from tests.harness import Agent

CHANGES = ["-+n(X)", ".abolish(n(_)); +n(X)", "-n(_); +n(X)"]


def counter(change, more="", **options):
    """An agent that has changed `n` once, so that the plan is compiled."""
    return Agent(f"n(0). !set(1). +!set(X) <- {change}. {more}", **options)


@pytest.mark.parametrize("change", CHANGES)
def test_a_plan_that_is_added_later_hears_of_the_old_belief(change):
    agent = counter(change, "+!learn <- .add_plan({ -n(X) <- .print(X) }).")
    assert agent.adopt("learn").adopt("set(2)").lines == ["1"]


@pytest.mark.parametrize("change", CHANGES)
def test_a_plan_from_a_reload_hears_of_the_old_belief(change):
    agent = counter(change)
    agent.reload(f"n(0). !set(1). +!set(X) <- {change}. -n(X) <- .print(X).")
    assert agent.adopt("set(2)").lines == ["1"]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("awaited", ["{-n(1)}", "{+n(2)}", "n(2)", "not n(1)"])
def test_a_wait_hears_of_the_change(change, awaited):
    agent = counter(change, f"+!listen <- .wait({awaited}); .print(heard).")
    assert not agent.adopt("listen").lines
    assert agent.adopt("set(2)").lines == ["heard"]


@pytest.mark.parametrize("change", CHANGES)
def test_the_change_is_stored(change):
    agent = counter(change).adopt("set(2)")
    agent.crash()
    assert agent.adopt("set(3)").holds("n(3) & .count(n(_), 1)")


def test_a_sole_belief_from_another_source_is_not_replaced():
    agent = Agent("n(0)[source(bob)]. !set. +!set <- -+n(1).")
    assert agent.holds("n(0)[source(bob)] & n(1)[source(self)]")


def test_an_index_follows_the_replacement_of_a_sole_belief():
    agent = Agent(
        "at(a, 0). !go. +!go <- ?at(a, _); -+at(b, 1); not at(a, _); ?at(b, X); .print(X)."
    )
    assert agent.lines == ["1"]


def test_an_annotation_shares_no_variable_with_the_plan_that_added_it():
    agent = Agent("!go. +!go <- +p(1)[w(X)]; X = 2; ?p(1)[w(3)]; .print(free).")
    assert agent.lines == ["free"]


def test_abolish_with_a_repeated_variable_spares_the_other_facts():
    assert Agent("p(1, 1). p(1, 2). !go. +!go <- .abolish(p(X, X)).").holds("p(1, 2) & not p(1, 1)")
