"""Variables that can only take their value from facts that never change, such as parameters."""

import operator
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Final

from volition.plans.checks.uses import Role, Use
from volition.plans.vocabulary import Vocabulary
from volition.terms.model import Functor, Struct, Term, Var, is_constant

_OPERATIONS: Final = {"+": operator.add, "-": operator.sub, "*": operator.mul}
MAX_RESULTS: Final = 16
"""Of one sum. A large table is left to the rule of thumb in ``samples.numbers``."""


class FixedFacts:
    """With these, the edge of ``T > Target + Band`` is known exactly."""

    def __init__(self, uses: Iterable[Use], vocabulary: Vocabulary) -> None:
        self._rows: dict[Functor, list[tuple[Term, ...]]] = defaultdict(list)
        changing = {percept.pattern.functor for percept in vocabulary.percepts}
        for use in uses:
            if type(term := use.term) is not Struct:
                continue
            if use.role is Role.FACT and use.clause.kind == "belief":
                self._rows[term.functor].append(term.args)
            elif use.role in (Role.FACT, Role.ADDED, Role.DATA):  # As data, it may be told.
                changing.add(term.functor)
        for functor in changing:
            self._rows.pop(functor, None)

    def results(self, expression: Struct, clause: Sequence[Use]) -> list[float]:
        """Those of an operation on two such variables of a clause. Otherwise there are none."""
        if (operation := _OPERATIONS.get(expression.functor.name)) is None:
            return []
        left, right = (self._numbers(operand, clause) for operand in expression.args)
        if len(left) * len(right) > MAX_RESULTS:
            return []
        return [operation(one, other) for one in left for other in right]

    def _numbers(self, var: Term, clause: Sequence[Use]) -> list[float]:
        for use in clause:
            read = use.term
            if use.role is not Role.READ or use.negated or type(read) is not Struct:
                continue
            if type(var) is Var and var in read.args and read.functor in self._rows:
                rows = [row for row in self._rows[read.functor] if _fits(read.args, row)]
                found = [row[read.args.index(var)] for row in rows]
                return [*dict.fromkeys(each for each in found if isinstance(each, (int, float)))]
        return []


def _fits(pattern: Sequence[Term], row: Sequence[Term]) -> bool:
    return all(one == other for one, other in zip(pattern, row, strict=True) if is_constant(one))
