"""A compiled rule gives the answers that the interpreted one gives, in the same order."""

import random
from itertools import islice

import pytest

from tests.harness import Agent
from volition.beliefs import calls, search
from volition.beliefs.base import Belief, BeliefBase
from volition.beliefs.builtins import Builtins
from volition.beliefs.guard_solver import GuardSolver
from volition.beliefs.solver import Solver
from volition.plans.parser import parse_term
from volition.plans.stdlib import STANDARD
from volition.terms.errors import Failure
from volition.terms.model import struct
from volition.terms.printer import show
from volition.terms.unification import rename, resolve, undo, variables

SEEDS = range(40)
VARIABLES = ["X", "X", "Y", "Y", "Z", "W", "_"]
CONSTANTS = ["1", "1", "2", "2", "2.0", "0.5", "a", "a", '"a"', "[]", "[1, 2]", "f(1)"]


def base_of(clauses):
    base = BeliefBase()
    for clause in clauses:
        belief = Belief.of(parse_term(f"{{{clause}}}" if ":-" in clause else clause))
        table = base.table(belief.functor)
        if not (belief.is_ground_fact and belief.args in table.facts):
            base.insert(table, belief, first=False)
    return base


def outcome(base, query, compiles, watched=False, limit=3000, kind=Solver):
    """The first answers, then the error if there is one, and what a watch would have read."""
    solver = kind(base, Builtins(STANDARD), limit)
    solver.compiles, solver.reads = compiles, [] if watched else None
    goal, answers = parse_term(query), []
    template = struct("answer", *variables(goal))
    try:
        for _ in islice(solver.solve(goal), 25):
            now = resolve(template)
            numbered = {var: struct("free", n) for n, var in enumerate(variables(now))}
            answers.append(show(rename(now, numbered)))
    except Failure as failure:
        answers += (failure.error, failure.message)
    undo(solver.trail, 0)
    return answers, set(solver.reads or ())


class Writer:
    """Writes random programs. Rules mostly call those below them, so that most searches end."""

    def __init__(self, seed):
        self.draw = random.Random(seed)

    def pick(self, **weights):
        return self.draw.choices(list(weights), list(weights.values()))[0]

    def term(self, depth=2):
        kind = self.pick(variable=12, constant=4, compound=3 if depth else 0)
        if kind != "compound":
            return self.draw.choice(VARIABLES if kind == "variable" else CONSTANTS)
        shapes = ["[{} | T]", "[{}, {}]", "[{} | Y]", "f({})", "g({}, {})", "f({})[k]", "Z[k]"]
        shape = self.draw.choice(
            [*shapes, "X + 1", "Y - 1", "X * Y", "-X", "X mod 2", "math.abs(X - 2)"]
        )
        return shape.format(self.term(depth - 1), self.term(depth - 1))

    def literal(self, names):
        return f"{self.draw.choice(names)}({self.term()}, {self.term()})"

    def goal(self, names, depth=2):
        nested = 2 if depth else 0
        kind = self.pick(literal=10, relation=4, other=2, negation=nested, either=nested)
        if kind == "literal":
            return self.literal(names)
        if kind == "relation":
            relation = self.draw.choice(["=", "=", "=", "==", "\\==", "<", "<=", ">", ">="])
            return f"{self.term()} {relation} {self.term()}"
        if kind == "negation":
            return f"not ({self.body(names, depth - 1)})"
        if kind == "either":
            return f"({self.body(names, depth - 1)} | {self.body(names, depth - 1)})"
        inner = self.literal(names)
        others = [f".member({self.term()}, [1, a, Y])", f".findall(X, {inner}, W)", "true"]
        others += [f"Z = .count({inner})", f"{inner}[k]", f"G = {inner} & G", "false"]
        return self.draw.choice([*others, "absent(X + 1)", "X =.. [f, [Y], []]"])

    def body(self, names, depth=2):
        return " & ".join(self.goal(names, depth) for _ in range(self.draw.choice([1, 1, 2, 3])))

    def program(self):
        choose, some = self.draw.choice, lambda most: range(self.draw.randint(1, most))
        clauses = [
            f"{name}({choose(CONSTANTS)}, {choose(CONSTANTS)}){choose(['', '[k]'])}"
            for name, most in (("d", 12), ("e", 4), ("p", 2))
            for _ in some(most)
        ]
        for name, below in (("p", "de"), ("q", "ddepp"), ("r", "ddeppqqr")):
            for _ in some(4):
                head = self.literal(name)
                clauses.append(choose([head, *[f"{head} :- {self.body(below)}"] * 5]))
        self.draw.shuffle(clauses)
        return clauses


class TidyWriter(Writer):
    """Writes as people do: a goal mostly reads variables that an earlier one has given a value."""

    bound = ()

    def given(self):
        known = self.draw.choice(self.bound) if self.bound else "1"
        shapes = ["{}"] * 12 + [
            "1",
            "2",
            "a",
            '"1"',
            "[{} | [2]]",
            "f({})",
            "{} - 1",
            "{} div 2",
            "W",
        ]
        return self.draw.choice([*shapes, "math.abs({})", ".count(d({}, _))"]).format(known)

    def wanted(self):
        name = self.draw.choice("XYZW")
        self.fresh.append(name)
        return self.draw.choice(
            ["{}"] * 12 + ["_", "[{} | _]", "[1, {}]", "f({})", "f({})"]
        ).format(name)

    def either(self):
        return self.given() if self.draw.random() < 0.35 else self.wanted()

    def goal(self, names, depth=2):
        self.fresh, nested = [], 2 if depth else 0
        kind = self.pick(literal=12, noted=3, test=3, other=4, negation=nested, either=nested)
        if kind == "negation":
            return f"not ({self.inner(names, depth)})"
        if kind == "either":
            return f"({self.inner(names, depth)} | {self.inner(names, depth)})"
        given, either = self.given(), self.either()
        goals = {
            "literal": [f"{name}({either}, {self.either()})" for name in names],
            "noted": [
                f"n({either})[{a}]" for a in (f"s({given})", "s(Y), t(Z)", "k, s(X)", "t(_)")
            ],
            "test": [f"{given} {sign} {self.given()}" for sign in ("<", ">=", "==", "\\==")],
            "other": [
                *(f"{either} = {given}", f"{given} = {either}", f".member({either}, [1, 2, W])"),
                f"m({either}, [f({given}), 2, f(2), [1, 2]])",
                *(f".member({either}, [f(1), 2, {given}, [2]])", f".member({either}, {given})"),
                f".range({either}, 1, {given})",
                *(f".findall(V, {n}({given}, V), {either})" for n in names[-2:]),
                f".count({names[-1]}(V, {given}) & V > 1, {either})",
                f".setof(f(V), d(V, U) & not e(U, {given}), {either})",
            ],
        }
        self.bound = (*self.bound, *self.fresh)
        return self.draw.choice(goals[kind])

    def inner(self, names, depth):
        bound, body = self.bound, self.body(names, depth - 1)
        self.bound = bound
        return body

    def program(self):
        choose = self.draw.choice
        values = [
            "1",
            "1",
            "1",
            "2",
            "2",
            "2",
            "3",
            "-3",
            "2.0",
            "a",
            '"a"',
            '"2"',
            "[1, 2]",
            "f(1)",
        ]
        notes = ["s(2), s(1), t(1)", "k, s(1)", "t(2), s(a), t(1), k", "s(_)", "1, s(2)", "k | _"]
        clauses = [f"{name}({choose(values)}, {choose(values)})" for name in "d" * 14 + "eeeepq"]
        clauses += [f"n({value})[{choose(notes)}]" for value in values[1::2]]
        members = ["m(X, [X | _])", "m(X, [_ | T]) :- m(X, T)"]
        clauses += choose([members, ["m(X, X)", "m(f(X), [X, Y]) :- d(X, Y)", "m([X | T], f(T))"]])
        for name, below in (("p", "ddem"), ("q", "ddemmpp"), ("r", "dddemppqqr")):
            for _ in range(self.draw.randint(1, 3)):
                self.fresh = []
                first = self.wanted()
                self.bound = tuple(self.fresh) if self.draw.random() < 0.5 else ()
                body = self.body(below)
                clauses.append(f"{name}({first}, {self.given()}) :- {body}")
        self.draw.shuffle(clauses)
        return clauses


class PatternWriter(Writer):
    """Writes calls with patterns, of rules with patterns."""

    def pattern(self, names, depth=2):
        shapes = ["f({})", "f({})", "[{} | " + self.draw.choice(names) + "]", "g({}, {})"]
        if not depth or self.draw.random() < 0.5:
            return self.draw.choice([*names, *names, "1", "_"])
        return self.draw.choice(shapes).format(*(self.pattern(names, depth - 1) for _ in "12"))

    def program(self):
        values = ["1", "2", "f(1)", "f(f(2))", "[1, 2]", "[f(1)]", "g(1, f(2))"]
        clauses = [f"d({self.draw.choice(values)}, {self.draw.choice(values)})" for _ in range(6)]

        def call(name, names):
            return f"{name}({self.pattern(names)}, {self.pattern(names)})"

        for _ in range(3):
            body = self.draw.choice(["true", "d(X, Y)", "X > 1", "Y = X + 1", "not d(X, _)"])
            clauses.append(f"{call('m', 'XY')} :- {body}")
            clauses.append(f"{call('p', 'XYZ')} :- {call('m', 'XYZ')}")
        clauses += (f"{q}(Y, Z) :- d(X, W) & {call(m, 'XYZW')}" for q, m in ("qm", "qm", "rp"))
        return clauses


@pytest.mark.parametrize("writing", [Writer, TidyWriter, PatternWriter])
def test_compiled_and_interpreted_rules_agree_on_random_programs(writing, monkeypatch):
    answered = 0
    for seed in SEEDS:
        writer = writing(seed)
        clauses = writer.program()
        base = base_of(clauses)
        # Some searches have no procedures, and some pass from them to the other form at once.
        monkeypatch.setattr(search, "MAX_NESTING", writer.draw.choice([0, 1, 3, 3, 3]))
        monkeypatch.setattr(calls, "MAX_DEPTH", writer.draw.choice([1, 64, 64, 64]))
        queries = ["p(A, B)", "q(A, B)", "r(A, A)", "q(1, B)", "r(2, B)", "r(A, 1)", "q(2, 2)"]
        queries += (writer.literal("pqr") for _ in range(3))
        queries += (
            f".findall(f(X, Y), {writer.goal('ddp')} & {writer.body('deq')}, A)" for _ in "12"
        )
        for query in queries:
            watched = writer.draw.random() < 0.3
            kind = writer.draw.choice([Solver, Solver, GuardSolver])
            expected = outcome(base, query, False, watched, kind=kind)
            if "limit_exceeded" not in expected[0]:
                found = outcome(base, query, True, watched, kind=kind)
                assert found == expected, (seed, query, clauses)
                answered += any(answer.startswith("answer") for answer in expected[0])
    assert answered > 2 * len(SEEDS)


def test_a_procedure_follows_changes_to_its_own_rules_and_to_those_that_it_calls():
    agent = Agent("d(1).  p(X) :- d(X) & X > 0.  +!do(Change) <- Change.")

    def after(change):
        agent.adopt(f"do({{ {change} }})")
        return agent.core.solver.answers(*parse_term("f(X, p(X))").args)

    assert after("true") == [1]
    assert after(".assertz(p(7))") == [1, 7]
    assert after(".assertz({ d(X) :- .range(X, -1, 3) })") == [1, 1, 2, 3, 7]
    assert after(".asserta({ p(9) :- true })") == [9, 1, 1, 2, 3, 7]
    assert after("-d(1)") == [9, 1, 2, 3, 7]


@pytest.mark.parametrize("asking", ["?(.findall(S, sum(3, S), L))", ".findall(S, sum(3, S), L)"])
def test_a_rule_that_adds_to_its_own_table_goes_on_over_the_rows_that_it_began_with(asking):
    rules = "sum(0, 0).  sum(N, S) :- N > 0 & sum(N - 1, T) & S = T + N & .assertz(sum(N, S))."
    assert Agent(f"{rules} !go. +!go <- {asking}; .print(L).").output == "[6]\n"


@pytest.mark.parametrize(
    ("clauses", "query", "answers"),
    [
        (["p(X, f(X))"], "p(A, A)", []),
        (["p(X, [X | _])"], "p(A, A)", []),
        (["p(f(X), g(X))"], "p(A, A)", []),
        (["d(1, 2)", "d(3, 3)", "p(X) :- d(X, X)"], "p(A)", ["answer(3)"]),
        (["d(1)", "p(Y) :- not not d(X) & X = 2 & Y = X"], "p(A)", ["answer(2)"]),
        (["p(X) :- " + " & ".join(["X = 1"] * 500)], "p(A)", ["answer(1)"]),
        (["d", "p :- " + " & ".join(["d"] * 110)], "p", ["answer"]),
        (["p(X) :- X = 1 & " + "not " * 60 + "X = 1"], "p(A)", ["answer(1)"]),
        (["p([" + "_, " * 40 + "X], X)"], f"p({list(range(41))}, A)", ["answer(40)"]),
    ],
)
def test_an_awkward_rule_has_its_answers(clauses, query, answers):
    assert outcome(base_of(clauses), query, True)[0] == answers


def test_a_compiled_recursion_goes_far_deeper_than_pythons_stack():
    base = base_of(["sum(0, 0)", "sum(N, S) :- N > 0 & sum(N - 1, T) & S = T + N"])
    assert outcome(base, "sum(20000, S)", True, limit=10**6)[0] == ["answer(200010000)"]
    assert all(row.code or row.is_ground_fact for row in base)


@pytest.mark.parametrize("padding", [0, 300])
def test_member_has_an_answer_for_each_equal_item_of_a_short_or_long_list(padding):
    items = ", ".join(["1", "a", "1.0", '"a"', "f(1)", *["0"] * padding])
    asked = ("1", "a", "f(1.0)", "b")
    counts = [outcome(BeliefBase(), f".member({item}, [{items}])", True)[0] for item in asked]
    assert list(map(len, counts)) == [2, 1, 1, 0]
