"""Watched aggregates: equal to evaluating afresh, at a cost that follows the change."""

import math
import random
import re
from contextlib import suppress

import pytest

from tests.harness import Agent
from volition.beliefs.builtins import function
from volition.plans.parser import parse_term
from volition.runtime.intentions.intention import NO_INTENTION
from volition.runtime.ports import Limits
from volition.terms.errors import Failure
from volition.terms.syntax import form
from volition.terms.unification import rename

KEYS = ("1", "2", "3", "4")
VALUES = ("0", "1", "2", "2.0", "0.1", "0.2", "0.3", "-7.7", "1e15", "4e15")
ODD_VALUES = ('"off"', "idle", "[1]", "on[fast]", "Free")
FIXED = """path(A, B) :- link(A, B).  path(A, C) :- link(A, B) & A < B & path(B, C).
    values(K, L) :- .findall(V, near(K, J) & v(J, V), L).
    near(K, J) :- link(K, J) | link(J, K). """


def source(draw, names, depth):
    """A formula that binds K and V. It may use the bound X."""
    start = draw.choice(
        [
            "v(K, V)",
            "v(K, V)[mark]",
            "v(K, V)[source(_)]",
            "link(X, K) & v(K, V)",
            "path(X, K) & V = K",
            "near(K, V)",
            "(v(K, V) | link(K, V))",
            ".member(K, [1, 2, 2]) & v(K, V)",
            ".age(v(K, V)[source(_)], Ms) & Ms >= 0",
            *(f"{name}(K, V)" for name in names),
        ]
    )
    tests = ["true", "V > 0.15", "K \\== X", "not link(K, _)", "1 / V > 1", "not 1 / V > 1"]
    if depth:
        tests += [aggregate(draw, names, "K", depth - 1) + f" & Y{depth - 1} > 1"] * 3
    return start, draw.choice(tests)


def aggregate(draw, names, given, depth):
    """A formula that binds Y, with the depth appended, from an aggregate."""
    start, test = source(draw, names, depth)
    own = str.maketrans({"K": f"K{depth}", "V": f"V{depth}"})
    nested = "Y" in test
    start, test = (part.translate(own).replace("X", given) for part in (start, test))
    formula = f"{start} & {test}".replace("Ms", f"Ms{depth}" if not nested else "Age")
    template = draw.choice((f"V{depth}", f"V{depth}", f"V{depth} * 2", f"pair(K{depth}, V{depth})"))
    collect = f"{draw.choice(('.findall', '.setof'))}({template}, {formula}, L)"
    uses = [
        "Y = .length(L)",
        ".length(L, Y)",
        "Y = math.sum(L)",
        "math.average(L, Y)",
        "L \\== [] & Y = math.mean(L) + .length(L)",
        ".min(L, Y)",
        "not .empty(L) & Y = .max(L)",
        "(.empty(L) & Y = none | Y = math.max(L) - math.min(L))",
        ".member(Y, L) & .length(L) > 1",
        "Y = math.round(math.sum(L) / 3)",
        f"math.sum(L) > {(limit := draw.choice(('0.1', '0.3', '0.6', '2', '2.3')))} & Y = 2",
        f"math.average(L, N) & (N <= {limit} & Y = 1 | not 3 - N * 2 < {limit} & Y = 2)",
        f"N = math.sum(L) / .length(L) & M = N - 1 & M >= {limit} - 1 & Y = 2",
        ".length(L) = math.sum(L) & Y = 2",
        f"N = math.sum(L) & N >= {limit} & Y = N",
    ]
    shapes = [
        f"Y = .count({formula})",
        f".count({formula}, Y)",
        f"N = .count({formula}) & Y = N - .count(link({given}, _))",
        f"{draw.choice(('.min', '.max'))}({template}, {formula}, Y)",
        f"values({given}, L) & {draw.choice(uses)}",
        *[f"{collect} & {draw.choice(uses)}"] * 4,
    ]
    shape = draw.choice(shapes)
    for name in "LMNY":
        shape = re.sub(rf"\b{name}\b", f"{name}{depth}", shape)
    return shape


def rule(draw, level):
    start = draw.choice(("link(X, _)", ".member(X, [1, 2])", "X = 1"))
    names = ["r0"] if level else []
    return f"r{level}(X, Y1) :- {start} & {aggregate(draw, names, 'X', 1)}"


def fact(draw):
    key = draw.choice(KEYS)
    value = draw.choice(ODD_VALUES if draw.random() < 0.06 else VALUES)
    notes = draw.choice(("", "", "[mark]", "[source(other)]"))
    return draw.choice((f"v({key}, {value}){notes}", f"link({key}, {draw.choice(KEYS)})"))


class Subscriber:
    """The answers of a watch, known only from its notices."""

    def __init__(self, core, text):
        self.core = core
        self.key, self.template, self.formula = parse_term(f"all(A, got(A, B), ({text}))").args
        self.answers = set()
        core.watcher.watch(self.formula, self.notify, self.template)

    def notify(self, gained, lost):
        assert self.answers.isdisjoint(gained) and self.answers.issuperset(lost)
        self.answers = self.answers.union(gained).difference(lost)

    def afresh(self):
        """A key for which the aggregate cannot be evaluated has no further answer."""
        answers = set()
        for key in map(int, KEYS):
            self.core.solver.refuel()
            with suppress(Failure):
                formula = form("&", form("=", self.key, key), self.formula)
                for _ in self.core.solver.solve(formula):
                    answers.add(rename(self.template))
        return answers


def change(draw, core):
    if draw.random() < 0.55:
        core.revision.believe(parse_term(fact(draw)), NO_INTENTION.cause)
    else:
        pattern = draw.choice((fact(draw), f"v({draw.choice(KEYS)}, _)"))
        core.revision.abolish(parse_term(pattern), NO_INTENTION.cause)


@pytest.mark.parametrize("in_turns", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_watched_aggregates_equal_evaluating_from_scratch(seed, in_turns, monkeypatch):
    draw = random.Random(seed)
    monkeypatch.setattr("volition.beliefs.tallies.WORTHWHILE", draw.choice((0, 0, 6)))
    monkeypatch.setattr("volition.beliefs.proof_nodes.MANY", draw.choice((0, 1)))
    monkeypatch.setattr("volition.beliefs.proof_trees.CROWD", draw.choice((0, 1)))
    if in_turns:
        monkeypatch.setattr("volition.beliefs.background.TURN", 1000)
        monkeypatch.setattr("volition.beliefs.solver._PACE_EVERY", 2)
    rules = [rule(draw, level) for level in (0, 1, 2)]
    agent = Agent(FIXED + ". ".join(rules) + ".")
    core = agent.core
    texts = [f"r{level}(A, B) & .ground(B)" for level in (0, 1, 2)]
    texts.append("link(A, B) & not r1(A, 1)")
    test = f"{aggregate(draw, [], '1', 0)} & Y0 > 1"
    texts += [f"link(A, _) & {test} & B = 1", f".member(A, [1, 2]) & {test} & near(A, B)"]
    subscribers = [Subscriber(core, text) for text in texts]
    for _ in range(20):
        if in_turns:
            core.background.patience = draw.randrange(6000)
        if draw.random() < 0.05:
            index = draw.randrange(len(rules))
            rules[index] = rule(draw, index)
            agent.reload(FIXED + ". ".join(rules) + ".")
        for _ in range(draw.randint(1, 3)):
            change(draw, core)
            for _ in range(draw.randrange(3) if in_turns else 0):
                core.step()
        core.background.patience = float("inf")
        late = Subscriber(core, draw.choice(texts)) if draw.random() < 0.1 else None
        subscribers += [late] if late else []
        while core.busy:
            core.step()
        for view in subscribers:
            assert view.answers == view.afresh(), rules


def site(condition, devices, **options):
    agent = Agent(
        f"warm(D) :- t(D, T) & T > 8.  bdi::wanted(act) :- {condition}.  +!act <- .print(act).",
        percepts=["t(D, T)"],
        **options,
    )
    return agent.perceive(*(f"t({device}, {device % 20})" for device in range(devices)))


@pytest.mark.parametrize(
    "condition",
    [
        ".count(t(_, _)) < 0",
        ".count(warm(_), N) & N < 0",
        "Warm = .count(warm(_)) & All = .count(t(_, _)) & Warm > All",
        ".member(G, [0, 1]) & .count(warm(D) & D mod 2 == G) < 0",
        "t(3, T) & T > 5 & .count(t(_, U) & U > 1) < 0",
        ".count(.member(G, [0, 1]) & .count(warm(D) & D mod 2 == G) > 2) < 0",
        ".findall(T, t(_, T), L) & .length(L) > 0 & math.average(L) > 100",
        ".findall(T / 10, t(_, T), L) & Mean = math.sum(L) / .length(L) & Mean > 100",
        ".setof(D, warm(D), L) & .max(L, Last) & Last < .min(L)",
        ".max(T, t(_, T), Most) & Most > 100",
        ".count(warm(_)) > 0 & t(_, T) & T > 100",
        "N = .count(warm(_)) & t(5, Limit) & not N < Limit & t(D, T) & not T < 100",
        ".findall(T / 10, t(_, T), L) & L \\== [] & math.mean(L) > 0 & t(_, U) & U > 100",
        "t(D, _) & .count(warm(_)) < 0",
        "warm(D) & .findall(T / 10, t(_, T), L) & math.sum(L, Sum) & Sum < 0 & other(D)",
    ],
)
def test_a_reading_takes_the_same_steps_however_many_devices_there_are(condition):
    def steps(devices):
        agent = site(condition, devices).perceive("t(3, 9)").perceive("t(3, 2)")
        spent = []
        agent.core.solver.spend = lambda doing=None: spent.append(doing)
        agent.perceive("t(3, 10)").perceive("t(3, 1)").perceive("t(4, 30.5)")
        return len(spent)

    assert 0 < steps(40) == steps(200) < 300


def test_an_aggregate_with_a_faulty_answer_is_reported_and_does_not_hold_until_that_goes():
    agent = site("go & .count(t(_, T) & not 1 / (T + 1) > 5) > 3", 40)
    agent.believe("go").forget("go").perceive("t(7, -1)").believe("go")
    assert agent.lines == ["act"] and agent.logged("divides by zero")
    assert agent.perceive("t(7, 1)").lines == ["act", "act"]


def test_a_sum_does_not_drift_and_is_the_one_that_a_plan_computes():
    total = ".findall(T, t(D, T) & D >= 40, L) & X = math.sum(L)"
    agent = site(f"limit(Limit) & {total} & X >= Limit & X <= Limit", 40)
    agent.perceive("t(40, 1e15)", *(f"t({40 + n}, 0.{n})" for n in range(1, 30)))
    (computed,) = agent.perceive("t(40, 0.7)").values(total)
    assert agent.believe(f"limit({math.nextafter(computed, 0)!r})").lines == []
    assert agent.believe(f"limit({computed!r})").lines == ["act"]


def test_an_aggregate_of_ages_turns_at_the_right_moment():
    agent = site(".count(.age(t(_, _), Ms) & Ms > 2500) > 30", 40)
    assert agent.advance(2490).lines == [] and agent.advance(20).lines == ["act"]


def test_an_aggregate_with_too_many_proofs_to_keep_is_still_right():
    condition = "go & .count(t(_, A) & t(_, B) & A > B) < 4700"
    agent = site(condition, 100, limits=Limits(query_steps=90_000)).believe("go")
    assert agent.lines == []
    assert agent.perceive(*(f"t({device}, 0)" for device in range(20))).lines == ["act"]


def test_an_aggregate_that_comes_to_depend_on_itself_is_reported():
    agent = Agent(
        """size(X, N) :- N = .count(t(_, _) | part(X, Y) & size(Y, _)).
        bdi::wanted(act) :- size(a, N) & N > 40.  +!act <- .print(act).  part(a, b).""",
        percepts=["t(D, T)"],
        limits=Limits(query_steps=20_000),
    )
    agent.perceive(*(f"t({device}, 1)" for device in range(20))).believe("part(b, a)")
    assert agent.advance("1m").logged("cannot be evaluated") and agent.lines == []


def test_a_string_is_not_taken_for_the_variable_of_that_name():
    agent = site('go & .count(t(D, _)) > 30 & .count(t("D", _)) == 0', 40)
    assert agent.believe("go").forget("go").believe("go").lines == ["act", "act"]


def test_tallies_that_nothing_reads_are_dropped():
    agent = site("t(0, Limit) & Limit > 0 & .count(t(_, T) & T > Limit) < 0", 40)
    for limit in range(1, 30):
        agent.perceive(f"t(0, {limit})")
        assert len(agent.core.watcher.tallies.kept) < 12
    for value in range(200):
        agent.perceive(f"t(0, {-value})")
    assert not agent.core.watcher.tallies.kept


def test_an_authors_own_function_gets_the_whole_list():
    own = function("math.sum")(lambda items: len(items))
    agent = site(".findall(T, t(_, T), L) & math.sum(L) == 41", 40, builtins=[own])
    assert agent.perceive("t(1, 5)").perceive("t(40, 5)").lines == ["act"]
