"""The quick reader for data gives what the parser gives, or leaves the text to it."""

import random

import pytest

from volition.plans.parser import _read
from volition.plans.plain_terms import MAX_LENGTH, MAX_NESTING, read_plain
from volition.terms.model import FALSE, TRUE
from volition.terms.printer import show

SIMPLE = ["a", "z9_B", "true", "false", "X", "Z", "_", "_x", "0", "-7", "007", "2.50", "-0.0"]
SIMPLE += ["3.0", '""', '"a, (b]"', '"é 9"', "1" * 30, "9" * 49 + ".5"]
ODD = [*"()[],|.-+\"'\\~{}`^@:é²\t\n\r\ufeff\xa0\ud800 ", "::", "//", "/*", "e5", "1", "a", "X"]
ODD += ["not", "mod", "this_ns", "if"]


def data(draw, depth=3):
    def items():
        count = draw.randrange(4)
        return draw.choice([",", ", "]).join(data(draw, depth - 1) for _ in range(count))

    if not depth or draw.random() < 0.3:
        return draw.choice(SIMPLE)
    name = draw.choice(["f", "pos", "true"])
    return draw.choice(["{}({})", "{}({})[{}]", "{}[{}]", "[{1}]"]).format(name, items(), items())


def test_it_agrees_with_the_parser_on_data_and_on_damaged_data():
    draw, read = random.Random(1), 0
    for _ in range(4000):
        text = data(draw, draw.randrange(4))
        for _ in range(draw.randrange(3)):
            at = draw.randrange(len(text) + 1)
            text = text[:at] + draw.choice(["", *ODD]) + text[at + draw.randrange(2) :]
        if (term := read_plain(text)) is not None:
            parsed, read = _read(text, "")[0], read + 1
            # The first tells 3 from 3.0, and the second which variables are the same.
            assert (repr(term), show(term)) == (repr(parsed), show(parsed)), text
    assert read > 1000


def test_true_and_false_are_the_shared_terms():
    assert read_plain("true") is TRUE
    assert read_plain("false") is FALSE


@pytest.mark.parametrize(
    "text",
    [
        *("", "f(", "f(a", "f(a,)", "[a|T]", "a b", "f(1 -2)", "1e5", "a.", "a.b", "X(1)", "X[a]"),
        *("~a", "n::a", "'a'", r'"a\n"', '"a', "not", "this_ns", "f(mod)", "é", "a // b"),
        "[" * (MAX_NESTING + 1) + "]" * (MAX_NESTING + 1),
        *("9" * 4001, "0." + "1" * 51),
        "a" * (MAX_LENGTH + 1),
    ],
    ids=lambda text: text[:12],
)
def test_anything_else_is_left_to_the_parser(text):
    assert read_plain(text) is None
