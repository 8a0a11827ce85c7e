"""Plans that came from another agent. They run as the agent's own, but cannot speak for a third.

What a plan builds as it runs cannot be judged when it arrives, so each of its steps is judged.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from volition.beliefs.solver import Solver
from volition.plans.compiler import Code
from volition.plans.library import Library, Plan
from volition.runtime.events import Args
from volition.runtime.intentions.intention import Frame
from volition.runtime.interpreter import Interpreter
from volition.social.trust import Trust
from volition.terms.errors import Failure
from volition.terms.model import SOURCE_SELF, Functor, Struct, Term, Var, annotation, struct
from volition.terms.printer import brief
from volition.terms.syntax import PLAN, RULE, TAIL
from volition.terms.unification import resolve


class ReceivedPlans:
    """Makes such plans, and judges their steps."""

    def __init__(
        self, solver: Solver, library: Library, interpreter: Interpreter, trust: Trust
    ) -> None:
        self._solver, self._library = solver, library
        self._interpreter, self._trust = interpreter, trust

    def make(self, term: Struct, where: tuple[str, int], origin: str) -> Plan | None:
        """A restricted plan, if the label of one that is being added names another source."""
        label = term.args[0]
        teller = annotation(label.annots, "source") if type(label) is Struct else None
        if origin != "added" or teller is None or teller == SOURCE_SELF.args[0]:
            return None
        if self._trust.is_complete:
            return None
        sources = (SOURCE_SELF, struct("source", teller))
        needs = (self._solver, self._library, self._interpreter, self._trust)
        return ReceivedPlan(term, self._solver, where, RestrictedInterpreter(*needs, sources))


class ReceivedPlan(Plan):
    """Its steps call a ``RestrictedInterpreter``, whichever interpreter runs them."""

    def __init__(
        self,
        term: Struct,
        solver: Solver,
        where: tuple[str, int],
        interpreter: RestrictedInterpreter,
    ) -> None:
        super().__init__(term, solver, where, "added")
        self._interpreter = interpreter

    @property
    def code(self) -> Code:
        was_compiled, code = bool(self.steps), super().code
        if not was_compiled:
            self.steps = tuple(partial(self._take, step) for step in self.steps)
        return code

    def _take(self, step: Callable[[Any, Any], Any], _: Interpreter, frame: Frame) -> Any:
        return step(self._interpreter, frame)


class RestrictedInterpreter:
    """The steps that such a plan may take. Each is listed, so a new step is not open by default."""

    def __init__(
        self, solver: Solver, library: Library, real: Interpreter, trust: Trust, sources: Args
    ) -> None:
        self._solver, self._library, self._real = solver, library, real
        self._trust, self._sources = trust, sources
        self.begin, self.end, self.leave = real.begin, real.end, real.leave
        self.fork, self.join = real.fork, real.join
        self.repeat, self.perform, self.proceed = real.repeat, real.perform, real.proceed
        self.add, self.replace = self._judged(real.add), self._judged(real.replace)
        self.add_fact, self.replace_fact = self.add, self.replace
        self.achieve, self.spawn = self._judged(real.achieve), self._judged(real.spawn)

    def _judged(self, step: Callable[..., Frame | None]) -> Callable[..., Frame | None]:
        def judged(
            frame: Frame, functor: Functor, args: Args, annots: Args, *more: object
        ) -> Frame | None:
            self._judge(Struct(functor, args, annots))
            return step(frame, functor, args, annots, *more)

        return judged

    def remove(
        self, frame: Frame, functor: Functor, args: Args, annots: Args, apart: bool = False
    ) -> Frame | None:
        self._judge(Struct(functor, args))
        return self._real.remove(frame, functor, args, annots, apart)

    def test(self, frame: Frame, formula: Term) -> Frame | None:
        goal = self._solver.evaluate(formula)
        if (
            type(goal) is Struct
            and goal.functor.is_predicate
            and self._library["+?"][goal.functor].plans
        ):
            self._judge(goal)
        return self._real.test(frame, goal)

    def act(self, frame: Frame, action: Term, expected: Struct | None) -> Frame | None:
        if type(action) is Struct and not action.functor.is_predicate:
            raise _forbidden("run steps that a variable holds")
        return self._real.act(frame, action, expected)

    def _judge(self, term: Struct) -> None:
        if term.functor is PLAN:
            raise _forbidden("add a plan")
        head = resolve(term.args[0] if term.functor is RULE else term)
        for annot in head.annots if type(head) is Struct else ():
            functor = annot.functor if type(annot) is Struct else None
            names_source = functor and (functor is TAIL or functor.name == "source")
            if (names_source or type(annot) is Var) and annot not in self._sources:
                raise _forbidden(f"write {brief(annot, 60)}")
        if type(head) is Struct:  # Its values are data, so only its name is judged.
            self._trust.check_content(Struct(head.functor, (0,) * len(head.args)))


def _forbidden(what: str) -> Failure:
    return Failure("forbidden", f"a plan from another agent cannot {what}")
