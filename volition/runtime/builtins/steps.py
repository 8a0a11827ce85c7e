"""What the internal actions in this package share."""

from volition.beliefs.base import FEW, Table
from volition.beliefs.solver import Solver
from volition.plans.parser import parse_term
from volition.plans.program import LoadError
from volition.runtime.intentions.intention import Intention
from volition.runtime.intentions.scheduler import Scheduler
from volition.terms.errors import Failure
from volition.terms.model import Struct, Term
from volition.terms.printer import brief
from volition.terms.syntax import TRIGGERS, form_name
from volition.terms.work import PAYER


class CurrentStep:
    """For an internal action that changes the agent, which a query alone must not do."""

    def __init__(self, solver: Solver, scheduler: Scheduler) -> None:
        self._solver = solver
        self._scheduler = scheduler

    def begin(self) -> Intention:
        """The running intention, for an action that must be a step and cannot be in a condition."""
        if not self._scheduler.performing or self._solver.reads is not None:
            raise Failure("ia_failed", "this internal action can be a step, but not a condition")
        return self._prepare()

    def begin_change(self, table: Table) -> Intention:
        """Likewise for a change of beliefs, which Jason allows in a condition too."""
        if self._solver.reads is not None:
            raise Failure("ia_failed", "a watched condition cannot change beliefs")
        # A step such as ``.findall`` has a search too, whose rules read a small table whole.
        if not self._scheduler.performing or (self._solver.nesting and len(table.rows) <= FEW):
            table.detach()
        return self._prepare()

    def _prepare(self) -> Intention:
        self._solver.base.side_effect_count += 1
        self._solver.background.forbid()
        PAYER.set(None)  # A change to the agent must not be stopped half-way by the budget.
        return self._scheduler.running


def as_trigger(term: Term) -> Struct | None:
    """The trigger in ``{ +b }``, or in the text ``"+b"``."""
    if isinstance(term, str) and term.lstrip()[:1] in ("+", "-", "^"):
        try:
            term = parse_term(f"{{{term}}}")
        except LoadError:
            return None
    if type(term) is Struct and form_name(term) == ";" and len(term.args) == 1:
        inner = term.args[0]
        return inner if type(inner) is Struct and form_name(inner) in TRIGGERS else None
    return None


def trigger(term: Term) -> Struct:
    """As ``as_trigger``, for an argument that has to be one."""
    found = as_trigger(term)
    if found is None:
        raise Failure("ia_failed", f"{brief(term)} is not an event; write one like {{+!goal}}")
    return found
