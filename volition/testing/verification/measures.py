"""What plans ask of values besides comparing them: their length, or their count."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Final

from volition.plans.checks.uses import ORDERINGS
from volition.plans.program import Clause
from volition.plans.values import Values
from volition.terms.model import Struct, Term, Var
from volition.terms.syntax import form_name
from volition.terms.traversal import structures

_MEASURES: Final = (".length", ".count")
_COMPARISONS: Final = (*ORDERINGS, "=", "==", "\\==")


class Measures:
    """In ``.count(door(_, "open")) > 2``, both slots of ``door`` have the count 2."""

    def __init__(self, clauses: Iterable[Clause], values: Values) -> None:
        self._values = values
        self._found: dict[tuple[str, Hashable], set[int]] = defaultdict(set)
        for part in (part for clause in clauses for part in structures(clause.term, True)):
            for measure, other in _compared(part):
                met = values.of(other) if type(other) is Var else [other]
                sizes = {int(each) for each in met if isinstance(each, (int, float)) and each >= 0}
                for slot in _measured(measure):
                    self._found[measure.functor.name, values.group(slot)] |= sizes

    def lengths(self, slot: Hashable) -> set[int]:
        """Those that its values, or lists of them, are compared with."""
        return self._found[".length", self._values.group(slot)]

    def largest_count(self, slot: Hashable) -> int:
        """The most of its values that a condition asks about, or 0."""
        return max({0} | self.lengths(slot) | self._found[".count", self._values.group(slot)])


def _compared(part: Struct) -> Iterator[tuple[Struct, Term]]:
    """A measure and its result, as in ``.length(S, N)`` and ``.length(S) > 3``."""
    if part.functor.name in _MEASURES and len(part.args) == 2:
        yield part, part.args[1]
    elif form_name(part) in _COMPARISONS:
        for one, other in (part.args, part.args[::-1]):
            if type(one) is Struct and one.functor.name in _MEASURES and len(one.args) == 1:
                yield one, other


def _measured(measure: Struct) -> list[Hashable]:
    if type(subject := measure.args[0]) is Var:
        return [subject]
    literals = [part for part in structures(subject, True) if part.functor.is_predicate]
    return [
        (part.functor, place)
        for part in literals
        for place, arg in enumerate(part.args)
        if type(arg) is Var
    ]
