"""Watched conditions: always equal to evaluating afresh, at a cost that follows the change."""

import random

import pytest

from tests.harness import Agent
from volition.plans.parser import parse_term
from volition.runtime import inputs
from volition.runtime.intentions.intention import NO_INTENTION
from volition.runtime.ports import Limits

VALUES = ("1", "2", "3")


def condition(draw, names, depth=2):
    """A formula over the bound X and Y. Only the rules in `names` may be used."""
    x, y = draw.choice(("X", "Y")), draw.choice(("X", "Y", "_", "2"))
    simple = [
        f"p({x})",
        f"q({x}, {y})",
        f"p({x})[mark]",
        f"q({y}, {x})[source(other)]",
        f"~p({x})",
        f"path({x}, {y})",
        "X < Y",
        f"q({x}, Z{depth}) & p(Z{depth} + 1)",
        f".count(q({x}, _)) > {draw.randrange(3)}",
        f".findall(W, p(W) & not q(W, {x}), L{depth}) & .member({x}, L{depth})",
        *(f"{name}({x})" for name in names),
    ]
    if not depth or draw.random() < 0.2:
        return draw.choice(simple)
    left, right = condition(draw, names, depth - 1), condition(draw, names, depth - 1)
    shapes = ("({0}) & ({1})", "({0}) | ({1})", "not ({0})", "({0}) & not ({1})", ".count({0}) > 1")
    return draw.choice(shapes).format(left, right)


def rule(draw, level):
    start = draw.choice(("q(X, Y)", "p(X) & p(Y)", ".member(X, [1, 2, 3]) & Y = 2"))
    return f"r{level}(X) :- {start} & ({condition(draw, [f'r{n}' for n in range(level)])})"


def fact(draw):
    x, y = draw.choice(VALUES), draw.choice(VALUES)
    forms = (f"p({x})", f"p({x})[mark]", f"~p({x})", f"q({x}, {y})", f"q({x}, {y})[source(other)]")
    return draw.choice(forms)


class Subscriber:
    """The answers of a watch, known only from its notices."""

    def __init__(self, core, text):
        self.template, self.formula = parse_term(f"pair(X, ({text}))").args
        self.answers = set()
        core.watcher.watch(self.formula, self.notify, self.template)

    def notify(self, gained, lost):
        assert self.answers.isdisjoint(gained) and self.answers.issuperset(lost)
        self.answers = self.answers.union(gained).difference(lost)


@pytest.mark.parametrize("seed", range(30))
def test_a_watch_equals_evaluating_from_scratch(seed):
    draw = random.Random(seed)
    rules = [rule(draw, level) for level in (0, 0, 1, 1, 2)]
    fixed = """path(A, B) :- q(A, B).  path(A, C) :- q(A, B) & A < B & path(B, C).
        +!change(Adds, Removes) <- for (.member(B, Adds)) { +B };
            for (.member(B, Removes)) { -B }. """
    agent = Agent(fixed + ". ".join(rules) + ".")
    core = agent.core
    subscribers = [
        Subscriber(core, text) for text in ("r0(X)", "r1(X)", "r2(X)", "p(X) & not r2(X)")
    ]
    for _ in range(40):
        if (chance := draw.random()) < 0.1:
            index = draw.randrange(len(rules))
            rules[index] = rule(draw, int(rules[index][1]))
            agent.reload(fixed + ". ".join(rules) + ".")
        elif chance < 0.5:
            agent.adopt(f"change([{fact(draw)}], [{fact(draw)}, {fact(draw)}])")
        else:
            # Several changes between two looks, as one message makes.
            for _ in range(draw.randint(1, 4)):
                change = draw.choice((core.revision.believe, core.revision.abolish))
                change(parse_term(fact(draw)), NO_INTENTION.cause)
        core.watcher.settle()
        for view in subscribers:
            core.solver.refuel()
            assert view.answers == set(core.solver.answers(view.template, view.formula)), rules
    assert not agent.logged("cannot be evaluated")


@pytest.mark.parametrize("seed", range(10))
def test_a_watch_that_is_updated_in_turns_ends_equal_to_evaluating_from_scratch(seed, monkeypatch):
    monkeypatch.setattr("volition.beliefs.background.TURN", 1000)
    monkeypatch.setattr("volition.beliefs.solver._PACE_EVERY", 2)
    draw = random.Random(seed)
    paths = "path(A, B) :- q(A, B).  path(A, C) :- q(A, B) & A < B & path(B, C). "
    core = Agent(paths + ". ".join(rule(draw, level) for level in (0, 0, 1, 1, 2)) + ".").core
    subscribers = [
        Subscriber(core, text) for text in ("r0(X)", "r1(X)", "r2(X)", "p(X) & not r2(X)")
    ]
    turns = 0
    for _ in range(20):
        core.background.patience = draw.randrange(3000)
        for _ in range(4):
            change = draw.choice((core.revision.believe, core.revision.abolish))
            change(parse_term(fact(draw)), NO_INTENTION.cause)
            for _ in range(draw.randrange(4)):
                core.step()
        while core.busy:
            turns += bool(core.background.jobs)
            core.step()
        for view in subscribers:
            core.solver.refuel()
            assert view.answers == set(core.solver.answers(view.template, view.formula))
    assert turns


def test_a_reading_takes_the_same_steps_however_many_rooms_there_are(monkeypatch):
    def steps(rooms):
        agent = Agent(
            """bdi::goal(cool(R))[after("1h")].  hot(R) :- t(R, T) & T > 8.
            bdi::wanted(cool(R)) :- hot(R) & not open(R) & bdi::held(t(R, _), 0).""",
            percepts=["t(R, T)"],
        )
        agent.perceive(*(f"t({room}, 9)" for room in range(rooms)))
        spent = []
        monkeypatch.setattr(agent.core.solver, "spend", lambda doing=None: spent.append(doing))
        agent.perceive("t(3, 1)").perceive("t(3, 10)").believe("open(4)")
        return len(spent)

    assert steps(5) == steps(500) > 0


def test_a_rule_with_endless_proofs_is_still_watched():
    agent = Agent(
        """reach(A, B) :- link(A, B).  reach(A, C) :- link(A, B) & reach(B, C).
        link(a, b). link(b, a).  !g.  +!g <- .wait(go & reach(a, b)); .print(on).""",
        limits=Limits(query_steps=5000),
    )
    assert agent.believe("go").lines == ["on"]


def test_a_condition_that_cannot_be_evaluated_is_reported_and_affects_no_other_answer():
    agent = Agent(
        "bdi::wanted(g(K)) :- t(K, V) & not 1 / V > 1.  +!g(K) <- .print(K).",
        percepts=["t(K, V)"],
    )
    assert agent.perceive("t(a, 0)", "t(b, 2)").lines == ["b"]
    assert agent.logged("divides by zero") and agent.perceive("t(a, 3)").lines == ["b", "a"]


def test_a_desire_whose_rule_never_ends_stops_no_other():
    agent = Agent(
        """bdi::wanted(a) :- loop.  loop :- loop.  bdi::wanted(b) :- x.  +!b <- .print(b).""",
        limits=Limits(query_steps=5000),
    )
    assert agent.believe("x").lines == ["b"] and agent.logged("does a rule never end")


def test_a_condition_that_undoes_itself_does_not_hang_the_agent():
    agent = Agent("p :- x & not bdi::held(p, 0).  +!a <- .print(a).")
    agent.core.feed(inputs.Believe(parse_term("x")))
    agent.core.feed(inputs.Adopt(parse_term("a")))
    assert agent.run(1).lines == ["a"]


def test_a_condition_on_any_literal_hears_of_a_belief_with_a_new_name():
    agent = Agent("!g.  +!g <- .wait(P[source(bob)]); .print(P).")
    assert agent.believe("news(1)[source(bob)]").lines == ["news(1)"]


@pytest.mark.parametrize(
    "formula",
    [
        "p(1)[a(Y), b(Z)] & X = Y * 10 + Z",
        "over(X)",
        "over(_) & q(Y) & q(Z) & X = Y * 10 + Z",
    ],
)
def test_unusual_conditions_equal_evaluating_from_scratch(formula):
    agent = Agent(
        """p(1)[a(1), a(2), b(3), b(4)].  q(1).  test(.count(q(_)) > 1, 7).
        over(X) :- test(Left > Right, X) & Left > Right."""
    )
    view = Subscriber(agent.core, formula)
    agent.believe("q(2)")
    assert view.answers == set(agent.values(formula)) != set()
