"""What the plan files declare about a goal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Final

from volition.beliefs.base import Belief, known
from volition.beliefs.solver import Solver
from volition.plans.bdi import ACHIEVED, GOAL, GOAL_DECLARATIONS
from volition.runtime.goals.rules import ANY, SINGLE
from volition.terms.durations import duration
from volition.terms.errors import Failure
from volition.terms.model import (
    Functor,
    Struct,
    Term,
    Var,
    annotation,
    atom_name,
    is_constant,
    split_list,
)
from volition.terms.order import in_order
from volition.terms.printer import brief, plain_text
from volition.terms.syntax import TAIL
from volition.terms.unification import rename, unifiable

MIN_RETRY: Final = 100
"""Milliseconds. A shorter pause would let a goal that fails at once spin."""


@dataclass(frozen=True)
class Declaration:
    """The annotations of ``bdi::goal``. Times are milliseconds."""

    doc: str = ""
    after: float = 0
    settle: float = 5000
    deadline: float | None = None
    retry: float = 300_000
    commit: str = SINGLE
    priority: float | None = None
    improvise: tuple[str, ...] = ()
    cleanup: Term | None = None
    has_test: bool = False
    """Whether a ``bdi::achieved`` rule says when it has succeeded."""
    annots: tuple[Term, ...] = ()
    """All of them, as written."""


def is_declared(solver: Solver, goal: Struct) -> bool:
    """Whether ``bdi::goal`` holds for it, or one of the other three speaks of it by name."""
    rows = (row for kind in GOAL_DECLARATIONS[1:] for row in _about(solver, kind, goal))
    return any(type(row.args[0]) is not Var for row in rows) or solver.holds(Struct(GOAL, (goal,)))


def _about(solver: Solver, kind: Functor, goal: Struct) -> list[Belief]:
    """The declarations of one kind whose heads cover a goal."""
    rows = solver.base.table(kind).lookup(*known((goal,)))
    return [row for row in rows if unifiable(row.args[0], goal)]


def declaration(solver: Solver, goal: Struct) -> Declaration:
    """Read a ground goal's declaration. Raises ``Failure`` if a value makes no sense."""
    has_test, rows = bool(_about(solver, ACHIEVED, goal)), _about(solver, GOAL, goal)
    if len(rows) == 1 and rows[0].body is None and all(map(is_constant, rows[0].annots)):
        return _read_constants(rows[0].annots, has_test)
    rest = Var()
    annots: list[Term] = []
    for _ in solver.solve(Struct(GOAL, (goal,), (Struct(TAIL, (rest,)),))):
        annots += split_list(rename(rest))[0]
    return _read(annots, has_test, solver.evaluate)


@lru_cache(maxsize=1024)
def _read_constants(annots: tuple[Term, ...], has_test: bool) -> Declaration:
    """The usual declaration is the same for every goal that it covers."""
    return _read(in_order(annots), has_test, lambda value: value)


def _read(annots: Sequence[Term], has_test: bool, evaluate: Callable[[Term], Term]) -> Declaration:
    values = {
        name: evaluate(value)
        for name in (
            "doc",
            "after",
            "settle",
            "deadline",
            "retry",
            "commit",
            "priority",
            "improvise",
        )
        if (value := annotation(annots, name)) is not None
    }
    times = {
        name: duration(values[name])
        for name in ("after", "settle", "deadline", "retry")
        if name in values
    }
    commit = atom_name(values["commit"]) if "commit" in values else SINGLE
    priority = values.get("priority")
    if commit is None or commit not in ANY:
        raise Failure("ia_failed", f"commit takes one of {', '.join(ANY)}")
    if not isinstance(priority, (int, float, type(None))):
        raise Failure("ia_failed", f"priority must be a number, not {brief(priority)}")
    return Declaration(
        doc=plain_text(values.get("doc", "")),
        after=times.get("after", Declaration.after),
        settle=times.get("settle", Declaration.settle),
        deadline=times.get("deadline"),
        retry=max(times.get("retry", Declaration.retry), MIN_RETRY),
        commit=commit,
        priority=priority,
        improvise=tuple(map(plain_text, split_list(values.get("improvise", 0))[0])),
        cleanup=annotation(annots, "finally"),
        has_test=has_test,
        annots=tuple(annots),
    )
