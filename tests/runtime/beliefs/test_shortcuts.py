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


@pytest.mark.parametrize("op", ["+", "-+"])
def test_a_fact_with_a_ttl_expires(op):
    agent = Agent(f"+!set(X) <- {op}n(X)[ttl(1000)].").adopt("set(1)").adopt("set(2)")
    assert agent.holds("n(2)")
    agent.advance(1001)
    assert not agent.holds("n(_)")


def test_abolish_stops_the_timer_of_a_ttl():
    agent = Agent("!go. +!go <- +n(1); +n(2)[ttl(1000)]; .abolish(n(_)); +n(2).")
    agent.advance(1001)
    assert agent.holds("n(2) & not n(1)")


def test_a_fact_that_is_added_again_gains_only_its_new_annotations():
    agent = Agent("!go. +!go <- +p(1)[a]; +p(1)[b]; +p(1)[b]. +p(1)[b] <- .print(b).")
    assert agent.lines == ["b"] and agent.holds("p(1)[a, b] & .count(p(_), 1)")


@pytest.mark.parametrize("step", ["+p(X)", "+p(f(X))[w]", "-+p(X)", "-+p(X)[w]"])
def test_a_fact_shares_no_variable_with_the_plan_that_added_it(step):
    agent = Agent(f"p(0). !go(_). +!go(X) <- {step}; X = 2; ?p(f(3)); .print(free).")
    assert agent.lines == ["free"]


def test_a_sole_belief_that_has_gained_a_source_outlives_its_replacement():
    agent = Agent("+!set(X) <- -+n(X)[source(probe)]. +!vouch <- +n(1)[source(bob)].")
    agent.adopt("set(1)").adopt("vouch").adopt("set(2)")
    assert agent.holds("n(1)[source(bob)] & not n(1)[source(probe)] & n(2)[source(probe)]")


def test_abolish_keeps_every_index_true():
    agent = Agent("""p(a, 1). p(a, 2). p(b, 1). !go.
    +!go <- ?p(a, _); ?p(_, 1); .abolish(p(a, _)); +p(a, 3);
        .findall(X, p(a, X), A); .findall(X, p(X, 1), B); .print(A, B).""")
    assert agent.lines == ["[3][b]"]


def test_abolish_spares_a_rule():
    assert Agent("p(1). p(2) :- q. q. !go. +!go <- .abolish(p(_)).").holds("p(2) & not p(1)")
