"""A built-in that the compiler has looked up once, so that a plan calls it with no search.

The generated code computes the arguments itself. What is left to do here is what the solver does
around any built-in: make the query pay for its work, turn an exception into a failure, and unify
the outcome.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextvars import Token
from functools import partial
from types import GeneratorType
from typing import Any, Final

from volition.beliefs.builtins import Builtin, Match
from volition.beliefs.solver import Solver
from volition.terms.convert import from_python
from volition.terms.errors import Failure
from volition.terms.failures import aliased
from volition.terms.model import SCALARS, Collection, Cons, Struct, Term, Var, too_large
from volition.terms.printer import brief
from volition.terms.unification import undo, unify
from volition.terms.work import PAYER, Payer

READY: Final[dict[object, frozenset[type]]] = {
    int: frozenset((int,)),
    float: frozenset((int, float)),
    str: frozenset((str,)),
    Collection: frozenset((Collection,)),
}
"""For a parameter's hint, the types of the terms that it takes as they are."""


class BoundCall:
    """A built-in, with the parts of one agent that it needs."""

    __slots__ = ("_act", "_run", "_solver", "_trail", "builtin")

    def __init__(self, builtin: Builtin, solver: Solver, parts: dict[str, object]) -> None:
        self.builtin = builtin
        self._solver = solver
        self._trail = solver.trail
        self._run: Callable[..., Any] = partial(builtin.run, **parts) if parts else builtin.run
        self._act: Callable[..., Any] = self._give if builtin.is_function else self._run

    @classmethod
    def of(cls, builtin: Builtin | None, solver: Solver) -> BoundCall | None:
        """None if the built-in or one of its parts is missing, since a reload may yet add it."""
        parts = {**solver.parts, Solver: solver}
        if builtin is None or not all(kind in parts for kind in builtin.needs.values()):
            return None
        return cls(builtin, solver, {name: parts[kind] for name, kind in builtin.needs.items()})

    def read(self, index: int, term: Term) -> Any:
        """Convert a computed argument as its parameter's hint asks."""
        readers, outer = self.builtin._readers, PAYER.set(self._solver)
        try:
            read = readers[min(index, len(readers) - 1)][1]
            return read(term) if read else term
        except TypeError as needed:
            found = f"{term.name} has no value" if type(term) is Var else f"got {brief(term)}"
            message = f"argument {index + 1} of {self.builtin.name} must be {needed}, but {found}"
            raise aliased("ia_failed", "wrong_arguments", message) from None
        finally:
            PAYER.reset(outer)

    def compute(self, args: tuple[Any, ...]) -> Term:
        """The result of a function."""
        outer = PAYER.set(self._solver)
        try:
            result = self._run(*args)
        except (Exception, SystemExit) as error:
            raise self._failure(error)  # noqa: B904  # ``_failure`` sets the cause
        else:
            kind = type(result)
            if (kind is int and -1e18 < result < 1e18) or (kind is str and len(result) < 1000):
                return result  # type: ignore[no-any-return]
            return result if kind is Cons or kind is Struct else from_python(result)
        finally:
            PAYER.reset(outer)

    def _give(self, *args: Any) -> Match:
        """A function as an internal action, whose last argument takes the result."""
        return args[-1], self.compute(args[:-1])

    def perform(self, args: tuple[Any, ...]) -> bool:
        """Whether an internal action has an answer. The first is left bound."""
        trail = self._trail
        mark, outer = len(trail), PAYER.set(self._solver)
        try:
            outcome = self._act(*args)
            if type(outcome) is tuple:
                left, right = outcome
                if left is right:
                    return True
                if type(left) is Var and left.value is None and type(right) in SCALARS:
                    left.value = right
                    trail.append(left)
                    return True
            elif outcome is True or outcome is None:
                return True
            for match in _matches(outcome):
                if match is None or unify(*match, trail):
                    return True
                undo(trail, mark)
                self._solver.spend()
            return False
        except (Exception, SystemExit) as error:
            undo(trail, mark)
            raise self._failure(error)  # noqa: B904
        finally:
            PAYER.reset(outer)

    def answers(self, args: tuple[Any, ...]) -> Iterator[None]:
        """Yield for each answer of an internal action, with its variables bound."""
        solver, trail = self._solver, self._trail
        mark = len(trail)
        outer: Token[Payer | None] | None = PAYER.set(solver)
        try:
            solver.spend()
            outcome = self._act(*args)
            for match in _matches(outcome):
                if type(outcome) is GeneratorType or isinstance(outcome, Iterator):
                    solver.spend()
                if match is None or unify(*match, trail):
                    # What the caller does between answers is not charged to this query.
                    assert outer is not None
                    PAYER.reset(outer)
                    outer = None
                    yield None
                    outer = PAYER.set(solver)
                undo(trail, mark)
        except (Exception, SystemExit) as error:
            undo(trail, mark)
            raise self._failure(error)  # noqa: B904
        finally:
            if outer is not None:
                PAYER.reset(outer)

    def _failure(self, error: BaseException) -> Failure:
        if isinstance(error, Failure):
            return error
        failure = too_large() if isinstance(error, RecursionError) else self.builtin._failure(error)
        failure.__cause__ = error
        return failure


def _matches(outcome: Any) -> Iterator[Match] | tuple[Match | None, ...]:
    """For each answer in an outcome, the pair that must unify, or None if there is none."""
    if outcome is True or outcome is None:
        return (None,)
    if outcome is False:
        return ()
    if isinstance(outcome, tuple):
        return (outcome,)
    if type(outcome) is GeneratorType or isinstance(outcome, Iterator):
        return outcome
    return (None,) if outcome else ()


def evaluate(solver: Solver, term: Term) -> Term:
    """``Solver.evaluate`` for an argument, whose query pays for the work."""
    outer = PAYER.set(solver)
    try:
        return solver.evaluate(term)
    finally:
        PAYER.reset(outer)
