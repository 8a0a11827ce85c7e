"""Whatever stands in a declaration or an annotation, the agent lives on and its state loads."""

import pytest

from tests.harness import Agent

PLACES = (
    *(f"@[{name}(?)] +!g <- .wait(1)" for name in ("claims", "during", "finally", "priority")),
    "@[utility(?)] +!g",
    "bdi::achieved(g) :- no. @[settle(?)] +!g",
    *(
        f"bdi::goal(g)[{name}(?)]. +!g <- .fail"
        for name in ("after", "deadline", "retry", "commit", "priority", "improvise", "finally")
    ),
    *(f"bdi::{name}(?). +!g <- a" for name in ("goal", "wanted", "watch", "forbidden", "ignored")),
    *(f"bdi::{name}(g) :- Y = ? & Y. +!g" for name in ("wanted", "achieved", "impossible")),
    "bdi::approval(a) :- Y = ? & Y. +!g <- a",
    "bdi::ignored(t(_)) :- Y = ? & Y",
    "bdi::wanted(g(Y)) :- Y = ?. +!g(_) <- .wait(1)",
    "bdi::watch(w(_)). w(Y) :- Y = ?",
    "bdi::goal(h(_)). +!g <- !h(?). +!h(_) <- .wait(1)",
    "bdi::wanted(g) :- bdi::held(?, 1)",
    "bdi::wanted(g) :- bdi::held(t(_), ?)",
    "bdi::wanted(g) :- bdi::recent(?, 1, _)",
    "bdi::wanted(g) :- bdi::recent(t(?), ?, _)",
    "bdi::wanted(g) :- bdi::between(?, ?)",
    "b[ttl(?)]. +!g <- +c(?)[ttl(1)]; +d[ttl(?)]",
    "+!g <- .wait(?, 1); a; .wait({+t(?)}, ?, _)",
)
VALUES = (
    *("X", "0", "-1", "1e300", '""', "nothing", "[X, 1]", "f(X)[b]", "(1 / 0)", "{ !g; X }"),
    *("(not X)", ".wait(1)", ".drop_intention", "bdi::pending(_, _, _)", "math.random"),
)


@pytest.mark.parametrize("place", PLACES)
def test_nonsense_stops_nothing(place):
    for value in VALUES:
        source = f"{place.replace('?', value)}. +alive <- .print(alive)."
        agent = Agent("", actions=["a/0"], percepts=["t(V)"])
        agent.run = lambda cycles=0, agent=agent: Agent.run(agent, 20)
        agent.reload(source).perceive("t(1)").adopt("g").crash(1).crash(1).perceive("t(_)")
        assert agent.believe("alive").reload("").crash().lines == ["alive"], source
