"""An endless search is refused early, and only an endless one."""

import random
from itertools import islice

import pytest

from tests.harness import Agent
from volition.beliefs import search as searches
from volition.plans.parser import parse_term
from volition.terms.errors import Failure
from volition.terms.printer import show

RULES = """
p :- p.  odd :- not odd.  sibling(X, Y) :- sibling(Y, X).
parent(a, b). parent(b, c).
above(X, Y) :- parent(X, Y).  above(X, Y) :- above(X, Z) & parent(Z, Y).
road(a, b). road(b, c). road(c, a).
way(X, Y) :- road(X, Y).  way(X, Y) :- road(X, Z) & way(Z, Y).
up(N) :- up(N + 1).
sum(0, 0).  sum(N, S) :- M = N - 1 & sum(M, T) & S = T + N.
nat(0).  nat(N) :- nat(M) & N = M + 1.
luck :- math.random < 0.002.  luck :- luck.
turns(0).  again :- turns(300).
again :- turns(N) & .abolish(turns(_)) & .asserta(turns(N + 1)) & again.
drain(Q) :- .empty(Q).  drain(Q) :- .queue.remove(Q, _) & drain(Q).
"""


@pytest.mark.parametrize(
    "query",
    [
        *("p", "odd", "sibling(a, b)", "above(a, z)", "way(a, z)", ".findall(X, way(a, X), _)"),
        *(".count(nat(_)) > 0", "up(1)", "sum(3, 7)"),
    ],
)
def test_an_endless_search_uses_little_of_its_budget(query):
    solver = Agent(RULES).core.solver
    solver.refuel()
    with pytest.raises(Failure, match="keeps calling itself"):
        solver.holds(parse_term(query))
    assert solver.limit - solver.fuel < 5000


@pytest.mark.parametrize(
    "query",
    [
        *("nat(X) & X > 100", "sum(2000, 2001000)", "luck & luck & luck", "again"),
        ".count(.range(N, 1, 60) & not (nat(X) & X > N)) == 0",
        ".queue.create(Q) & .count(.range(N, 1, 600) & .queue.add(Q, N)) > 0 & drain(Q)",
    ],
)
def test_a_long_search_that_repeats_a_call_and_ends_is_answered(query):
    assert Agent(RULES).holds(query)


def test_an_endless_condition_is_noticed_as_soon_among_many_beliefs(monkeypatch):
    facts = "+!fill <- for (.range(N, 1, 5000)) { +n(N) }."
    agent, spent = Agent(RULES + facts).adopt("fill"), []
    spend = agent.core.solver.spend
    monkeypatch.setattr(agent.core.solver, "spend", lambda *doing: spent.append(spend(*doing)))
    agent.core.watcher.watch(parse_term("way(a, z)"), print)
    assert agent.run().logged("keeps calling itself") and len(spent) < 10_000


def test_the_loop_check_changes_no_answer_of_a_random_program(monkeypatch):
    def literal():
        return f"{draw.choice('pq')}({draw.choice(['X', 'X', 'Y', '1', '2'])})"

    def clause():
        body = [draw.choice(["", "", "", "not "]) + literal() for _ in range(draw.randrange(3))]
        return f"{literal()} :- {' & '.join(body) or 'true'}."

    def search(first_check):
        monkeypatch.setattr(searches, "FIRST_CHECK", first_check)
        asking.fuel, found, goal = 400, [], parse_term("p(X)")
        try:
            found += (show(goal) for _ in islice(asking.solve(goal), 8))
        except Failure:
            found.append("endless")
        return found

    draw, endless = random.Random(1), 0
    for _ in range(100):
        asking = Agent(source := " ".join(clause() for _ in range(5))).core.solver
        plainly = search(10**6)
        assert search(0) == plainly, source
        endless += "endless" in plainly
    assert endless > 10
