"""Built-ins, annotations and aggregates are compiled. That must only ever save time."""

import json
import random

import pytest

from tests.harness import Agent
from volition import function, internal_action
from volition.plans.compiler import conditions, emitter, statements, subqueries
from volition.plans.compiler.aggregates import Aggregate
from volition.plans.compiler.bound_calls import BoundCall
from volition.runtime.beliefs import revision
from volition.runtime.interpreter import Interpreter
from volition.runtime.ports import Limits

BELIEFS = """
p(1). p(2). p(a). p([1, 2]). p(f(3)). p("text"). p(2.5).
q(1, a)[w(1)]. q(2, b)[w(2), w(3)]. q(3, a)[w(1.0), source(bob)]. q(4, c)[w(_)]. q(a, 1)[w(x)[n]].
q(5, d)[source(bob), source(cy), k(1, 2)].
r(X) :- p(X) & X < 2. r(7)[w(1)]. s(_, 1)[w(2)].
"""
VALUES = [
    "1",
    "2",
    "a",
    "b",
    "[1, 2]",
    "[]",
    '"text"',
    "f(3)",
    "2.5",
    "_",
    "f(_)",
    "a[w(1)]",
    "1 + 1",
]
TERMS = ["A", "B", "X", "Y", "Z"] * 3 + [
    "1",
    "a",
    "_",
    "A + 1",
    "f(X)",
    "[X | Y]",
    "[]",
    "g(A)[w(B)]",
]
ANNOTATIONS = ["w(T)", "source(T)", "w(T), source(T)", "w(T), w(T)", "k(T, T)", "T", "w(T) | Z"]
GOALS = [
    *("p(f(T))", "p([T | T])", "s(f(T), T)", 'T < "text"', 'T == "text"', ".member(T, T)"),
    ".range(T, T, 3)",
    *("not (G & G)", "not G", "(G | G)", "(G & G | G)", "p(T)", "q(T, T)"),
    *("p(T)", "q(T, T)", "r(T)", "q(T, T)[N]", "q(T, T)[N]", "r(T)[N]", "s(T, T)[N]"),
    *("not q(T, T)[N]", "not p(T)", "T == T", "T \\== a", "T < T", "T = T", "(p(T) | q(T, T))"),
    *(".member(T, [1, a, B])", ".length(T, T)", ".reverse(T, T)", ".range(T, 1, 3)", ".atom(T)"),
    *(".concat(T, T, T)", ".nth(T, [a, b, c], T)", "T = math.abs(T)", ".min([T, T], T)"),
]
STEPS = [
    *("?G", "?G", "if (G) { .print(yes) }", "if (G & G) { .print(yes, X, Y) }"),
    *(".findall(T, G, T)", ".findall(h(T, T), G & G, L)", ".setof(T, G, T)", ".count(G, T)"),
    *(".print(.count(G & G))", "if (.findall(T, G, L)) { .print(L) }"),
    *("for (G) { .print(X, Y) }", "for (G & G) { .print(A, B, Z) }"),
    *(
        ".sort(T, T)",
        ".upper_case(T, T)",
        ".member(T, T)",
        ".term2string(T, T)",
        ".map.put(T, T, T)",
    ),
    *("+t(T)[N]", "-q(T, T)[N]", "-+t(T)[N]", "-q(T, T)", ".abolish(q(T, T))", "!g(T)[N]", "!h(T)"),
    *("+u(T, T)", "-+u(T, T)", "-+v(T)[w(1)]", ".count(u(T, T), T)", ".abolish(u(T, _))"),
]


def fill(chance, text):
    choices = {"G": GOALS, "N": ANNOTATIONS, "T": TERMS}
    return "".join(fill(chance, chance.choice(choices[c])) if c in choices else c for c in text)


def transcript(seed):
    chance = random.Random(seed)
    source = f"""{BELIEFS}
    +!g(X)[w(W), source(S)] <- .print(g, X, W, S).  +!g(X)[k(X, 1)] <- .print(k).  +!g(_).
    +!h([]) <- .print(none).  +!h(a) <- .print(a).  +!h([1 | R]) <- .print(R).  +!h(f(1)).
    +!show <- .findall(P, .belief(P), All); .print(All).
    +!go(N, Text) <- .term2string(Args, Text); Args =.. [_, [A, B], _]; !try(N, A, B).
    -!try(_, A, B)[error(Id), error_msg(Text)] <- .print(Id, A, B, Text).
    """
    for n in range(40):
        steps = "; ".join(fill(chance, chance.choice(STEPS)) for _ in range(chance.randint(1, 2)))
        source += f"+!try({n}, A, B) <- {steps}; .print(done, A, B, X, Y, Z).\n"
    agent = Agent(source)
    for n in range(40):
        for _ in range(3):
            args = ", ".join(chance.choices(VALUES, k=2)).replace('"', '\\"')
            agent.adopt(f'go({n}, "args({args})")')
            yield source.splitlines()[n - 40], args, agent.output
            agent.output = ""
    agent.adopt("show")
    yield sorted(agent.output)


@pytest.mark.parametrize("seed", range(3))
def test_a_plan_does_the_same_as_when_it_asks_the_solver(seed, monkeypatch):
    quick = list(transcript(seed))
    monkeypatch.setattr(BoundCall, "of", lambda *_: None)
    monkeypatch.setattr(Aggregate, "of", lambda *_: None)
    monkeypatch.setattr(conditions, "columns", lambda _: None)
    monkeypatch.setattr(subqueries, "MAX_SIZE", 0)
    monkeypatch.setattr(conditions, "_is_query", lambda _: False)
    monkeypatch.setattr(Interpreter, "add_fact", Interpreter.add)
    monkeypatch.setattr(Interpreter, "replace_fact", Interpreter.replace)
    monkeypatch.setattr(revision, "_has_ttl", lambda _: True)  # `.abolish` then goes one by one.
    for module in (emitter, statements):
        monkeypatch.setattr(module, "is_annotated", lambda _: False)
    for ours, solvers in zip(quick, transcript(seed), strict=True):
        assert ours == solvers
    assert sum("done" in output for _, _, output in quick[:-1]) > 20


def test_an_aggregate_sees_a_rule_that_is_added_after_its_first_use():
    agent = Agent("""p(1)[w(1)]. q(2).
    +!ask <- .findall(X, p(X), L); .count(p(_)[w(_)], N); .print(L, N); for (p(Y)) { .print(Y) }.
    +!learn <- .assertz({ p(X)[w(2)] :- q(X) }).""")
    agent.adopt("ask").adopt("learn").adopt("ask")
    assert agent.lines == ["[1]1", "1", "[1,2]2", "1", "2"]


def test_a_variable_is_free_again_after_an_aggregate():
    agent = Agent("""p(1). q(2). !go.
    +!go : .count(p(X)) > 0 <- .findall(X, p(X), A); .findall(X, q(X), B);
        X = 3; .print(A, B, X).""")
    assert agent.lines == ["[1][2]3"]


@pytest.mark.parametrize("step", ["?not p(X)", "not p(X)", "?not p(1)[w(X)]"])
def test_a_variable_is_still_free_after_a_negation(step):
    assert Agent(f"!go. +!go <- {step}; X = 1; .print(X).").lines == ["1"]


def test_an_aggregate_over_facts_stays_within_the_budget():
    agent = Agent(
        "!go. +!go <- .count(.range(X, 1, 10 ** 9) & X < 0, N).", limits=Limits(query_steps=999)
    )
    assert agent.logged("steps")


def test_an_authors_built_in_replaces_an_aggregate():
    agent = Agent(
        "p(1). !go. +!go <- .print(.count(p(1))).", builtins=[function(".count")(lambda what: 42)]
    )
    assert agent.lines == ["42"]


def test_an_exception_in_a_later_answer_fails_the_step():
    @internal_action(".flaky")
    def flaky(term):
        yield 1, 1
        raise KeyError("gone")

    agent = Agent("!go. +!go <- for (.flaky(1)) { .print(turn) }.", builtins=[flaky])
    assert agent.logged(".flaky: 'gone'") and not agent.lines


def test_a_reflex_goes_between_two_steps_that_are_built_ins():
    agent = Agent("""!go. @[reactive] +alarm <- .print(reflex).
    +!go <- .asserta(alarm); .length([], N); .print(N).""")
    assert agent.lines == ["reflex", "0"]


@pytest.mark.parametrize(
    "items",
    [
        "o(2, b), o(1, c), o(3, a)",
        "o(1, b), o(1.0, a), o(3, b), o(3, a)",
        "o(2, b), a(9, c), z(0, a), 7",
        'o(2, b), o("1", c), o(3)',
        "2, 1.5, 10",
    ],
)
def test_the_least_and_greatest_items_are_the_ends_of_the_sorted_list(items):
    agent = Agent(f"""!go. +!go <- L = [{items}]; .sort(L, [A | R]); .reverse(R, [Z | _]);
        .print(A, Z); .print(.min(L), .max(L)).""")
    assert agent.lines[0] == agent.lines[1]


@pytest.mark.parametrize(
    ("negation", "stored_as"),
    [
        ("not x(_)", "_"),
        ("not (x(_) & y)", "_#2"),
        ("not x(_)[w(_)]", "_#3"),
        ("not x(f(_))", "_#2"),
        ("not .member(_, [])", "_#2"),
    ],
)
def test_anonymous_variables_keep_the_names_that_format_1_gave_them(negation, stored_as):
    """Otherwise a branch that is resumed after an upgrade would ask for ``q(5)``."""
    agent = Agent(f"""p(5). q(7). !go.
    +!go : {negation} & p(_) <- (.wait(100); ?q(_); .print(found)) |&| true.""")
    for row in agent.rows["intentions"].values():
        assert json.loads(row)["frames"][0]["vars"][stored_as] == 5
    assert agent.crash().advance("1s").lines == ["found"]


@pytest.mark.parametrize("loop", ["p(X)", ".range(X, 1, 2)"])
@pytest.mark.parametrize(
    "earlier",
    [".findall(X, p(X), _)", "N = .count(p(X))", "?not (p(X) & X > 9)", "not p(X)[w]"],
)
def test_a_loop_over_a_variable_that_was_met_before_is_stored_as_in_format_1(earlier, loop):
    """There it is a free variable of the plan, which each turn binds and frees again."""
    agent = Agent(f"p(1). p(2). !go. +!go <- {earlier}; for ({loop}) {{ .wait(100); .print(X) }}.")
    (row,) = agent.rows["intentions"].values()
    stored = json.loads(row)["frames"][0]["vars"]
    assert stored["#free2"] == ["l", stored["X"]] and "#answers1" in stored
    assert agent.crash().advance("1s").lines == ["1", "2"]


def test_true_in_an_aggregate_does_not_become_a_belief():
    agent = Agent("p[w]. !go. +!go <- .count(true & p, _); .findall(P, P[w], L); .print(L).")
    assert agent.lines == ["[p]"]
