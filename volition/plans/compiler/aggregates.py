"""All the answers to a formula, for ``for``, ``.findall``, ``.setof`` and ``.count``.

The compiler writes such a formula as a generator of its own, made of the same loops as a context.
That is used only while it is sure to do what the solver would:

- The formula has no goal that could change or depend on anything but beliefs.
- Its tables hold no rules, which the solver must watch for endless recursion.
- The variables that it shares with the plan hold constants, maps, sets or queues.
- It is not part of a paused query, which reads a snapshot.

The first is known from the text. The others are checked each time, and if one fails the result is
None, and the plan asks the solver.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Final

from volition.beliefs.base import Key, Table
from volition.beliefs.solver import Solver
from volition.plans.compiler.support import COMPUTED
from volition.terms.model import FALSE, TRUE, Struct, Term, make_list
from volition.terms.order import sort_terms
from volition.terms.syntax import RELATIONS, form_name
from volition.terms.traversal import structures
from volition.terms.unification import undo
from volition.terms.work import BUILD, PAYER, charged

RESULTS: Final[dict[str, Callable[[list[Term]], Term]]] = {
    ".findall": make_list,
    ".setof": lambda found: make_list(sort_terms(dict.fromkeys(charged(found, BUILD)))),
    ".count": len,
}
"""What each makes of its answers."""


class Aggregate:
    """One use of a formula in a plan."""

    def __init__(self, solver: Solver, tables: list[Table], name: str) -> None:
        self._solver = solver
        self._tables = tables
        self._finish = RESULTS[name]

    @classmethod
    def of(cls, solver: Solver, name: str, template: Term, formula: Term) -> Aggregate | None:
        """None if the text rules the generator out."""
        goals = list(_goals(formula))
        if not all(_is_plain_goal(solver, goal) for goal in goals):
            return None
        for part in (*structures(template), *structures(formula)):
            if part.functor.internal:
                found = solver.builtins.function(part.functor.name, len(part.args))
                if found and (found.needs or not found.pure):
                    return None
        functors = [g.functor for g in goals if type(g) is Struct and g.functor.is_predicate]
        # ``true`` must get no table, or ``P[source(S)]``, which tries each table, would find it.
        tables = [solver.base.table(f) for f in functors if f not in (TRUE.functor, FALSE.functor)]
        return cls(solver, tables, name)

    def result(self, search: Callable[..., Iterator[Term]], shared: Key) -> Term | None:
        """Run the generator with the values of the shared variables, if that is allowed now."""
        solver = self._solver
        if solver.background.view or solver.reads is not None:
            return None
        for table in self._tables:
            if table.rule_count:
                return None
        value: Any
        for value in shared:
            if type(value) not in COMPUTED and not value.is_constant:
                return None
        mark, outer = len(solver.trail), PAYER.set(solver)
        try:
            return self._finish(list(search(*shared)))
        finally:
            PAYER.reset(outer)
            undo(solver.trail, mark)


def _goals(formula: Term) -> Iterator[Term]:
    if type(formula) is Struct and form_name(formula) in ("&", "|", "not"):
        for part in formula.args:
            yield from _goals(part)
    else:
        yield formula


def _is_plain_goal(solver: Solver, goal: Term) -> bool:
    if type(goal) is not Struct:
        return False
    if goal.functor.internal:
        found = solver.builtins.action(goal.functor.name, len(goal.args))
        return found is not None and found.pure and not found.needs
    return goal.functor.is_predicate or form_name(goal) in RELATIONS
