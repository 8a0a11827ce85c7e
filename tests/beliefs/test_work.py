"""A query pays for the work that it does on large terms, and not only for its steps."""

import re

import pytest

from volition.beliefs.base import BeliefBase
from volition.beliefs.builtins import Builtins
from volition.beliefs.solver import Solver
from volition.plans.parser import parse_term
from volition.plans.stdlib import STANDARD
from volition.terms.convert import from_python
from volition.terms.errors import Failure
from volition.terms.model import Var, make_list, struct
from volition.terms.order import sort_key, sort_terms
from volition.terms.unification import rename, variables

NUMBERS = [n * 7919 % 10_007 for n in range(10_000)]


def tree(depth, leaf):
    return struct("t", tree(depth - 1, leaf), tree(depth - 1, leaf)) if depth else leaf


LARGE = {
    "List": lambda: from_python(NUMBERS),
    "Free": lambda: make_list([Var() for _ in NUMBERS]),
    "Text": lambda: "".join(["ab \n"] * 1_500_000),
    "Source": lambda: str(NUMBERS),
    "Map": lambda: from_python(dict.fromkeys(NUMBERS, 1)),
    "Tree": lambda: tree(13, 1),
    "Noted": lambda: struct("a", annots=tuple(NUMBERS)),
}


def ask(formula, limit=1_000_000):
    """The answers for X. ``List`` and ``List2`` stand for equal large lists, and so on."""
    template, goal = parse_term(f"f(X, {formula})").args
    kinds = {var: var.name.rstrip("2") for var in variables(goal)}
    given = {var: LARGE[kind]() if kind in LARGE else var for var, kind in kinds.items()}
    return Solver(BeliefBase(), Builtins(STANDARD), limit).answers(template, rename(goal, given))


@pytest.mark.parametrize(
    "operation",
    [
        *(".length(List, _)", ".sort(List, _)", ".reverse(List, _)", ".nth(9999, List, _)"),
        *(".max(List, _)", ".delete(0, List, _)", ".union(List, List2, _)", "_ = List + List"),
        *("List = List2", "List == List2", "List < List2", "Tree = Tree2", "Tree < Tree2"),
        *("_ = Free", "_ = math.sum(List)", "_ = math.std_dev(List)", ".add_annot(List, a, _)"),
        *(".term2string(List, _)", ".term2string(Text, _)", ".term2string(_, Source)"),
        *('_ = Text + "."', "Text == Text2", '.substring("z", Text)', ".upper_case(Text, _)"),
        *(
            '.replace(Source, "(1)", "$1$1", _)',
            '.replace("aaaaaaaaaaaaaaaaacb", "(a|aa)+b", "", _)',
        ),
        *(".map.copy(Map, _)", "Map == Map2", ".set.create(S) & .set.add_all(S, List)"),
        *("_ = 7**4000 div 7**2000 + 7**4000", "a[z] = Noted"),
        "a[_, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, z] = a[1, 2, 3]",
    ],
)
def test_repeating_a_heavy_operation_uses_up_the_budget_before_the_steps_do(operation):
    with pytest.raises(Failure, match="more work on large terms") as caught:
        ask(f".range(_, 1, 1e9) & ({operation}) & false", limit=20_000)
    assert caught.value.error == "limit_exceeded"


def test_a_low_limit_on_steps_still_allows_one_pass_over_large_terms():
    formula = ".sort(List, S) & .reverse(S, R) & .term2string(R, T) & .length(T) > 0 & .max(R, X)"
    assert ask(formula, limit=100) == [max(NUMBERS)]


@pytest.mark.parametrize("count", [1, 32, 33, 39, 40, 41])
def test_the_length_of_a_list_counts_each_item_whatever_it_ends_in(count):
    items = ", ".join(["f(1)"] * count)
    for end, more in (("[]", 0), ("_", 0), ("T", 9)):
        assert ask(f"T = {[0] * 9} & .length([{items} | {end}], X)") == [count + more]


def test_a_built_in_pays_only_for_the_part_of_a_term_that_it_reads():
    quick = ".nth(1, List, _) & List \\== [] & List \\== [x | List] & .map.get(Map, 0, X)"
    assert ask(f".range(_, 1, 3000) & {quick}", limit=20_000) == [1] * 3000


def test_a_list_that_is_sorted_in_several_runs_keeps_equal_items_in_order():
    items = [kind(n % 1000) for n in range(35_000) for kind in (float, int)]
    assert list(map(repr, sort_terms(items))) == list(map(repr, sorted(items, key=sort_key)))


@pytest.mark.parametrize(
    ("pattern", "said"), [("(a|aa)+b", "took more than"), ("((a{999}){999}){999}", "parts")]
)
def test_a_pattern_that_would_take_for_ever_fails_the_step(pattern, said):
    with pytest.raises(Failure, match=said) as caught:
        ask(f'.replace("{"a" * 90}cb", "{pattern}", "", X)')
    assert caught.value.error == "limit_exceeded"


@pytest.mark.parametrize(
    "pattern",
    ["x{d}", "{e<=1}", "x{}", "x{,2}", "[{]d", "x*", "", "|x", r"\b", "^", r"(?<=x)\W", "(?i)X+?"],
)
def test_patterns_mean_what_they_do_in_python(pattern):
    text = "xx{d} x{} {e<=1}"
    written = pattern.replace("\\", "\\\\")
    assert ask(f'.replace("{text}", "{written}", "_", X)') == [re.sub(pattern, "_", text)]
