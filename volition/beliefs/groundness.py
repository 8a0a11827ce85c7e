"""Which variables a formula is sure to bind, found from the text of the rules that it uses."""

from typing import NamedTuple

from volition.beliefs.base import Belief, BeliefBase
from volition.terms.model import Functor, Struct, Term, Var
from volition.terms.syntax import form_name
from volition.terms.unification import variables


class Call(NamedTuple):
    """A kind of belief, and the positions of the arguments that have values when it is asked."""

    functor: Functor
    given: frozenset[int]


Use = tuple[Belief, Call]
"""A rule, tried for a call. ``high(A, B, A) :- A > B`` binds its last only if given its first."""


class Groundness:
    """Knows, for each call that it has met, the arguments that a rule may leave free.

    It first takes every argument to be bound, and then looks at each rule. A rule is looked at
    again only when one that it calls turns out to bind less, which happens at most once for each
    argument. So layers and cycles of rules cost time in proportion to their text, and no stack.
    """

    def __init__(self, base: BeliefBase) -> None:
        self._base = base
        self._free: dict[Call, set[int]] = {}
        self._callers: dict[Call, dict[Use, None]] = {}
        self._pending: dict[Use, None] = {}

    def bound_by(self, formula: Term) -> set[Var]:
        """The variables that each answer gives a value, with none given beforehand."""
        while True:
            # What a call turns out to leave free makes the calls after it new ones.
            bound = self._bound_after(formula, set(), None)
            if not self._pending:
                return bound
            while self._pending:
                self._look_at(self._pending.popitem()[0])

    def _look_at(self, use: Use) -> None:
        rule, call = use
        given = set(variables(*[rule.args[at] for at in call.given]))
        bound = self._bound_after(rule.body or 0, given, use)
        found = {at for at, arg in enumerate(rule.args) if not bound.issuperset(variables(arg))}
        if not found <= self._free[call]:
            self._free[call] |= found
            self._pending |= self._callers[call]

    def _bound_after(self, formula: Term, bound: set[Var], caller: Use | None) -> set[Var]:
        if type(formula) is not Struct:
            return bound
        name, args = form_name(formula), formula.args
        if name == "&":
            for part in args:
                bound = self._bound_after(part, bound, caller)
            return bound
        if name == "|":
            return set.intersection(*[self._bound_after(part, bound, caller) for part in args])
        if name is not None:
            return bound.union(variables(*args)) if name in ("=", "=..") else bound
        table = self._base.tables.get(formula.functor)
        if not (table and table.rule_count):
            return bound.union(variables(*args))
        given = frozenset(at for at, arg in enumerate(args) if bound.issuperset(variables(arg)))
        if (call := Call(formula.functor, given)) not in self._free:
            self._free[call], self._callers[call] = set(), {}
            self._pending |= {(row, call): None for row in table.rows if not row.is_ground_fact}
        if caller is not None:
            self._callers[call][caller] = None
        free = self._free[call]
        return bound.union(variables(*[arg for at, arg in enumerate(args) if at not in free]))
