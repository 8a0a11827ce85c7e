"""Writes the conditions that hold a search of their own: ``not``, ``|`` and the aggregates.

Each becomes a generator beside the plan's functions, which takes the variables that it shares with
the plan. For ``not (door(R, D) & open(D))`` it is this, less the checks::

    def search_k7(v0):
        for row in k8.lookup(k9, (v0,)):
            v1 = row.args[1]
            for row in k10.lookup(k11, (v1,)):
                yield True
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from volition.beliefs.code_writer import tuple_of
from volition.plans.compiler.aggregates import RESULTS, Aggregate
from volition.plans.compiler.bound_calls import BoundCall
from volition.plans.compiler.conditions import Conditions
from volition.terms.model import Struct, Term
from volition.terms.syntax import form_name
from volition.terms.unification import variables

MAX_SIZE: Final = 100
"""A formula with more parts is left to the solver, which has no limit on nesting."""


class Subqueries(Conditions):
    """Writes searches, and those inside them."""

    def _generator(self, branches: Sequence[Term], template: Term = 1) -> tuple[str, str]:
        """Write a generator of the template for each answer to each branch.

        Returns its name, and a tuple of its arguments.
        """
        shared = [var for var in variables(template, *branches) if var in self.seen]
        inner, name = Subqueries(self.solver), f"search_{self.constant(None)}"
        inner.names, inner.helpers = self.names, self.helpers
        inner.evaluates = inner._spends = True
        inner.lines.append(f"def {name}({', '.join(map(inner.slot, shared))}):")
        inner.line("mark = len(trail)")
        for branch in branches:
            inner.seen = set(shared)
            with inner.search():
                inner.prove(branch)
                answer = inner.evaluated(template)
                is_own = f"type({answer}) in SCALARS or {answer}.is_constant"
                inner.line(f"yield {answer} if {is_own} else rename({answer})")
            inner.line("if len(trail) > mark: undo(trail, mark)")
        self.helpers += inner.lines
        usual, self.evaluates = self.evaluates, False
        values = tuple_of([self.resolved(var) for var in shared])
        self.evaluates = usual
        return name, values

    def _prove_quickly(self, goal: Struct) -> bool:
        if super()._prove_quickly(goal):
            return True
        if form_name(goal) != "not" or goal.size > MAX_SIZE:
            return False
        self.leave_free(self.unseen(goal))
        name, values = self._generator(goal.args)
        self.require(f"has_none({name}(*{values}), trail)")
        return True

    def _answers(self, goal: Term) -> str:
        if type(goal) is not Struct or form_name(goal) != "|" or goal.size > MAX_SIZE:
            return super()._answers(goal)
        name, values = self._generator(goal.args)
        return f"{name}(*{values})"

    def aggregate(self, name: str, template: Term, formula: Term) -> str | None:
        """A local for an aggregate's result, which is None at run time if the solver must be asked.

        If that is always so, write nothing and return None. See ``aggregates.py``.
        """
        aggregate = Aggregate.of(self.solver, name, template, formula)
        if aggregate is None:
            return None
        search, values = self._generator([formula], template)
        return self.temp(f"{self.constant(aggregate)}.result({search}, {values})")

    def aggregate_of(self, call: BoundCall, args: tuple[Term, ...]) -> str | None:
        """As ``aggregate``, if the built-in is one. The last of ``args`` is the formula."""
        if not is_aggregate(call):
            return None
        return self.aggregate(call.builtin.name, args[0] if args[1:] else 0, args[-1])

    def result(self, call: BoundCall, args: tuple[Term, ...]) -> str:
        """An expression for the result of a function, which may be ``.count``."""
        count = self.aggregate_of(call, args)
        if count is None:
            return super().result(call, args)
        own = self.declare(variables(*args))
        with self.block(f"if {count} is None:"):
            self.line(f"{count} = {super().result(call, args)}")
        self.leave_free(own)
        return count

    def assigns_result(self, goal: Struct) -> bool:
        """The same for ``.findall`` and ``.setof`` as for a function."""
        call, target, args = self.action(goal), self._new_result(goal), goal.args[:-1]
        if call is None or target is None or call.builtin.is_function:
            return super().assigns_result(goal)
        if (found := self.aggregate_of(call, args)) is None:
            return False
        own = self.declare(variables(*args))
        with self.block(f"if {found} is None:"):
            self.line(f"{found} = Var()")
            quoted = tuple_of([*map(self.quoted, args), found])
            self.line(f"{self.constant(call)}.perform({quoted})")
            self.line(f"{found} = {found}.value")
        self.leave_free(own)
        self.assign(target, found)
        return True


def is_aggregate(call: BoundCall) -> bool:
    """Whether it is our own ``.findall``, ``.setof`` or ``.count``. An author's is never pure."""
    return call.builtin.name in RESULTS and call.builtin.pure
