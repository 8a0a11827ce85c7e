"""Saying why a condition holds or fails, through its rules, without disturbing the agent."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Final, cast

from volition.beliefs.base import Belief
from volition.beliefs.builtins import Builtin, Builtins
from volition.beliefs.solver import Solver
from volition.plans.bdi import HELD
from volition.plans.expiry import EXPIRES
from volition.plans.library import Plan
from volition.plans.vocabulary import Percept
from volition.runtime.beliefs.materialised import MaterialisedFormulas
from volition.runtime.context import Context
from volition.runtime.deliberation import Deliberation
from volition.runtime.events import Event
from volition.terms.durations import duration, show_duration
from volition.terms.errors import Failure
from volition.terms.model import TRUE, Struct, Term, Var, annotation, deref, is_constant
from volition.terms.printer import brief
from volition.terms.syntax import RELATIONS, conjuncts, form, form_name
from volition.terms.unification import rename, undo, unify

MAX_DEPTH: Final = 6
MAX_LINES: Final = 12


class _PureBuiltins(Builtins):
    """Refuses what might print, draw a random number, or run the author's own code."""

    def __init__(self, builtins: Builtins) -> None:
        self.actions, self.functions = builtins.actions, builtins.functions
        self._builtins = builtins

    def function(self, name: str, arity: int) -> Builtin | None:
        return _vetted(self._builtins.function(name, arity))

    def action(self, name: str, arity: int) -> Builtin | None:
        return _vetted(self._builtins.action(name, arity))


def _vetted(builtin: Builtin | None) -> Builtin | None:
    if builtin is None or builtin.pure:
        return builtin
    raise Failure("ia_failed", f"it calls {builtin.name}, which is not run for an explanation")


class ConditionExplainer:
    """Asks with a solver, a trail and a budget of its own, and leaves nothing bound."""

    def __init__(
        self,
        real: Solver,
        materialised: MaterialisedFormulas,
        percepts: Callable[[], Sequence[Percept]],
        steps: int,
    ) -> None:
        self._base, self._materialised, self._percepts = real.base, materialised, percepts
        self._solver = Solver(real.base, _PureBuiltins(real.builtins), steps, real.parts)

    @contextmanager
    def _looking(self) -> Iterator[None]:
        asked = len(self._materialised.asked)
        self._solver.refuel()
        try:
            yield
        finally:
            undo(self._solver.trail, 0)
            del self._materialised.asked[asked:]  # An explanation must start no clock.

    def why_false(self, formula: Term) -> list[str]:
        """Why a formula fails, as indented lines; none if it holds."""
        with self._looking():
            return self._why_false(rename(formula))

    def why_not_applicable(self, plan: Plan, event: Struct) -> list[str] | None:
        """Why a plan does not apply: no lines if it does, and None if it is for other events."""
        label, trigger, context = cast(Struct, rename(form("&", *plan.term.args[:3]))).args
        assert type(trigger) is Struct
        notes = label.annots if type(label) is Struct else ()
        lasting = [found for note in notes if (found := annotation((note,), "during")) is not None]
        with self._looking():
            try:
                if not unify(trigger.args[0], rename(event), self._solver.trail):
                    return None
            except Failure as failure:
                return [f"it cannot be judged: {failure.message}"]
            condition = form("&", context, *lasting) if lasting else context
            return self._why_false(condition) or self._expired(
                condition, annotation(notes, EXPIRES)
            )

    @property
    def choosing(self) -> tuple[Event, float] | None:
        """The event for which a plan is being chosen, with its age, if it has one."""
        parts = self._solver.parts
        event = cast(Deliberation, parts[Deliberation]).choosing
        if event is None or event.time is None:
            return None
        return event, cast(Context, parts[Context]).now - event.time

    def _expired(self, condition: Term, length: Term | None) -> list[str]:
        """A line if the event is too old for a plan. Its condition may bind the length."""
        if length is None or (choosing := self.choosing) is None:
            return []
        try:
            self._bind(condition)
            limit, age = duration(self._solver.evaluate(length)), choosing[1]
        except Failure as failure:
            return [f"its expires cannot be judged: {failure.message}"]
        if age < limit:
            return []
        written = f'{EXPIRES}("{show_duration(limit)}")'
        return [f"{written} has passed: the event was {show_duration(age)} old"]

    def why_true(self, formula: Term) -> list[Belief | str]:
        """The facts and tests by which a formula holds, as far as they can be found."""
        found: list[Belief | str] = []
        with self._looking():
            try:
                if type(formula) is Struct and formula.is_constant and self._is_stored(formula):
                    self._prove_literal(formula, found, MAX_DEPTH)  # There is nothing to bind.
                else:
                    self._prove(rename(formula), found, MAX_DEPTH)
            except Failure as failure:
                found.append(f"({failure.message})")
        return found[:MAX_LINES]

    def _why_false(self, formula: Term) -> list[str]:
        try:
            return [] if self._solver.holds(formula) else self._fails(formula, 0)[:MAX_LINES]
        except Failure as failure:
            return [f"{_text(formula)} cannot be judged: {failure.message}"]

    def _bind(self, formula: Term) -> bool:
        return next(self._solver.solve(formula), False)

    def _fails(self, formula: Term, depth: int) -> list[str]:
        """The first part that no answer to the parts before it satisfies, and why."""
        solver, parts = self._solver, conjuncts(deref(formula))
        mark = len(solver.trail)
        reached = 0
        while reached < len(parts) - 1 and solver.holds(form("&", *parts[: reached + 1])):
            reached += 1
        before, written = parts[:reached], _text(parts[reached])
        if before:
            self._bind(form("&", *before))
        part = deref(parts[reached])
        name = form_name(part)
        if type(part) is not Struct:
            lines = [f"{written} is not a condition"]
        elif name == "|":
            lines = [line for option in part.args for line in self._fails(option, depth)]
        elif name == "not":
            self._bind(part.args[0])
            lines = [f"{written} fails, because {_text(part.args[0])} holds"]
        elif name in RELATIONS or not part.functor.is_predicate:
            lines = [self._test_fails(part, written, before)]
        else:
            lines = self._literal_fails(solver.literal(part), depth)
        undo(solver.trail, mark)
        return lines

    def _test_fails(self, test: Struct, written: str, before: list[Term]) -> str:
        if form_name(test) in RELATIONS:
            test = Struct(test.functor, tuple(map(self._solver.evaluate, test.args)))
        line = f"{written} is false" + ("" if _text(test) == written else f": {_text(test)}")
        facts = [_text(fact) for fact in before if form_name(fact) is None and fact != TRUE]
        return f"{line}, given {' & '.join(facts[-3:])}" if facts else line

    def _literal_fails(self, literal: Struct, depth: int) -> list[str]:
        solver, text = self._solver, _text(literal)
        if literal.functor is HELD and solver.holds(literal.args[0]):
            return [f"{_text(literal.args[0])} has not yet held for {_text(literal.args[1])}"]
        below: list[str] = []
        if depth < MAX_DEPTH and literal.functor is HELD:
            below = self._fails(literal.args[0], depth + 1)
        elif depth < MAX_DEPTH:
            for _, body in self._matches(literal):
                below += [] if body is None else self._fails(body, depth + 1)
                if len(below) >= MAX_LINES:
                    break
        if below or literal.functor.ns == "bdi":
            return [f"{text} does not hold", *(f"  {line}" for line in below)]
        if nearest := self._nearest(literal):
            return [f"{text} is not believed, but {nearest} is"]
        table = self._base.tables.get(literal.functor)
        if table and table.origin and (origin := table.origin(tuple(map(deref, literal.args)))):
            return [f"{text} is not believed: {origin}"]
        topics = [p.topic for p in self._percepts() if p.pattern.functor is literal.functor]
        source = f"; it comes from {' or '.join(topics[:3])}" if topics else ""
        return [f"{text} is not believed{source}"]

    def _nearest(self, literal: Struct) -> str:
        """A fact that differs only in its annotations or in its last argument."""
        table, args = self._base.tables.get(literal.functor), literal.args
        mask = tuple(at for at, arg in enumerate(args[:-1]) if is_constant(arg))
        rows = table.lookup(mask, tuple(args[at] for at in mask)) if table else ()
        row = next(iter(rows), None)
        if row is None or row.body is not None:
            return ""
        return _text(row.literal if literal.annots else Struct(row.functor, row.args))

    def _matches(self, literal: Struct) -> Iterator[tuple[Belief, Term | None]]:
        """Each fact or rule whose head matches, with the rule's body as the match binds it."""
        solver = self._solver
        mark = len(solver.trail)
        table = solver.base.tables.get(literal.functor)
        for row in solver.candidates(table, literal.args) if table else ():
            solver.spend(literal)
            fresh: dict[Var, Term] = {}
            head = row.literal if literal.annots or row.body else Struct(row.functor, row.args)
            if unify(literal, rename(head, fresh), solver.trail):
                yield row, None if row.body is None else rename(row.body, fresh)
            undo(solver.trail, mark)

    def _prove(self, formula: Term, found: list[Belief | str], depth: int) -> bool:
        if not self._bind(formula):
            return False
        for part in map(deref, conjuncts(deref(formula))):
            if type(part) is not Struct or part == TRUE or len(found) >= MAX_LINES:
                continue
            if form_name(part) == "|":
                self._prove(next(filter(self._solver.holds, part.args), TRUE), found, depth)
            elif not (depth and self._is_stored(part)):
                if part.functor is HELD and depth:
                    self._prove(part.args[0], found, depth - 1)
                found.append(_text(part))
            else:
                self._prove_literal(self._solver.literal(part), found, depth)
        return True

    def _is_stored(self, literal: Struct) -> bool:
        table = self._base.tables.get(literal.functor)
        return table is not None and not table.derive

    def _prove_literal(self, literal: Struct, found: list[Belief | str], depth: int) -> None:
        for row, body in self._matches(literal):
            if body is None:
                found.append(row)
                return
            if self._prove(body, found, depth - 1):
                return


def _text(term: Term) -> str:
    """A formula as people write it, without the brackets that would nest it."""
    text = brief(term)
    return text[1:-1] if form_name(term) and text[0] + text[-1] == "()" else text
