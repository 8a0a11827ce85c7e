"""The compiler's quick forms only ever save time: the solver gives the same answers."""

import random

import pytest

from tests.harness import Agent

VALUES = ["0", "1", "7", "-3", "2.5", "1700000000000", "10 ** 400", '"text"', "[1]", "atom"]
OPERATORS = ["+", "-", "*", "div", "mod"] * 3 + ["/"]


def expression(chance, depth):
    if not depth or chance.random() < 0.15:
        return chance.choice(["A", "B", "C"] * 3 + ["0", "2", "5", "(-4)", "1.5"])
    if chance.random() < 0.1:
        return f"(-{expression(chance, depth - 1)})"
    left, right = expression(chance, depth - 1), expression(chance, depth - 1)
    return f"({left} {chance.choice(OPERATORS)} {right})"


@pytest.mark.parametrize("seed", range(4))
def test_arithmetic_is_the_same_in_a_plan_and_in_a_rule(seed):
    chance = random.Random(seed)
    sums = [expression(chance, chance.randint(1, 3)) for _ in range(25)]
    source = "-!_ <- .print(failed)."
    for n, text in enumerate(sums):
        source += f""" rule({n}, A, B, C, X) :- X = {text}.
        +!ruled({n}, A, B, C) <- ?rule({n}, A, B, C, X); .print(X).
        +!compiled({n}, A, B, C) <- X = {text}; .print(X)."""
    agent = Agent(source)
    for n, text in enumerate(sums):
        for values in (VALUES[:4], VALUES[:4], VALUES[:7], VALUES):
            args = ", ".join(chance.choices(values, k=3))
            agent.adopt(f"ruled({n}, {args})").adopt(f"compiled({n}, {args})")
            assert agent.lines[-1] == agent.lines[-2], (text, args)
    assert agent.lines.count("failed") < len(agent.lines) / 2


def test_a_long_sum_compiles():
    agent = Agent(f"!sum(1). +!sum(A) <- X = {' + '.join('A' * 150)}; .print(X).")
    assert agent.lines == ["150"]


def test_a_number_cannot_be_squared_past_the_limit_on_digits():
    agent = Agent("!grow(2). +!grow(N) <- !grow(N * N + 1).")
    assert agent.logged("4,000 digits")


@pytest.mark.parametrize(
    "condition",
    ["p(1)", "p(3)", "p(A)", "p(A + 5)", "p(_)", "p(Free)", "q(A)", "q(Free)", "q(2)", "r(X, X)"],
)
def test_a_negation_is_the_same_in_a_plan_and_in_a_rule_and_binds_nothing(condition):
    agent = Agent(f"""p(1). p(2). q(X) :- p(X) & X < 2. r(1, 2).
    lacks(A, Free) :- not {condition}.
    +!ruled(A, Free) <- if (lacks(A, Free)) {{ .print(no) }} else {{ .print(yes) }}.
    +!compiled(A, Free) <- if (not {condition}) {{ .print(no) }} else {{ .print(yes) }};
        not .ground(Free).
    """)
    agent.adopt("ruled(1, _)").adopt("compiled(1, _)")
    assert agent.lines in (["no", "no"], ["yes", "yes"]) and not agent.logs
