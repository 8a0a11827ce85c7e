"""A built-in that the compiler has looked up once, so that a plan calls it with no search.

The generated code computes the arguments itself. What is left to do here is what the solver does
around any built-in: make the query pay for its work, turn an exception into a failure, and unify
the outcome.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import GeneratorType
from typing import Any, Final

from volition.beliefs.builtins import Builtin, Match
from volition.beliefs.solver import Solver
from volition.terms.convert import from_python
from volition.terms.errors import Failure
from volition.terms.model import SCALARS, Collection, Cons, Struct, Term, Var, split_list, too_large
from volition.terms.unification import resolve, undo, unify
from volition.terms.work import PAYER

READY: Final[dict[object, frozenset[type]]] = {
    int: frozenset((int,)),
    float: frozenset((int, float)),
    str: frozenset((str,)),
    Collection: frozenset((Collection,)),
}
"""For a parameter's hint, the types of the terms that it takes as they are."""
_SHORT: Final = 200
"""A loop of up to this many turns need not be counted against the budget."""
_ONCE: Final = ((0, 0),)
"""One answer, which binds nothing."""


def _members(whole: Term) -> Iterable[Term] | None:
    is_short = type(whole) is Cons and whole.is_constant and whole.size <= _SHORT
    return split_list(whole)[0] if is_short else None


def _numbers(first: float, last: float, step: float = 1) -> Iterable[Term] | None:
    if type(first) is int and type(last) is int and step == 1 and last - first < _SHORT:
        return range(first, last + 1)
    return None


ENUMERATORS: Final[dict[str, Callable[..., Iterable[Term] | None]]] = {
    ".member": _members,
    ".range": _numbers,
}
"""The built-ins that plans loop over most. Each gives its answers as values, if they are few."""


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
        outer = PAYER.set(self._solver)
        try:
            return self.builtin.read(index, term)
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
                is_free = type(left) is Var and left.value is None
                if is_free and (type(right) in SCALARS or right.is_constant):
                    left.value = right
                    trail.append(left)
                    return True
            elif outcome is True or outcome is None:
                return True
            for match in _matches(outcome):
                if unify(*match, trail):
                    return True
                undo(trail, mark)
                self._solver.spend()
            return False
        except (Exception, SystemExit) as error:
            undo(trail, mark)
            raise self._failure(error)  # noqa: B904
        finally:
            PAYER.reset(outer)

    def answers(self, args: tuple[Any, ...]) -> Iterable[object]:
        """One item for each answer of an internal action, with its variables bound meanwhile."""
        outer = PAYER.set(self._solver)
        try:
            self._solver.spend()
            outcome = self._act(*args)
        except (Exception, SystemExit) as error:
            raise self._failure(error)  # noqa: B904
        finally:
            PAYER.reset(outer)
        if outcome is True or outcome is False:
            return _ONCE if outcome else ()
        return self._solver.run(self._unified(_matches(outcome)))

    def values(self, name: str, args: tuple[Any, ...]) -> Iterable[Term]:
        """For one of ``ENUMERATORS``: each value of a new variable, in place of ``args[0]``."""
        found = ENUMERATORS[self.builtin.name](*args[1:])
        if found is None:
            var = Var(name)
            found = (resolve(var) for _ in self.answers((var, *args[1:])))
        return found

    def _unified(self, matches: Iterable[Match]) -> Iterator[bool]:
        trail, spend = self._trail, self._solver.spend
        mark = len(trail)
        try:
            for left, right in matches:
                spend()
                if type(left) is Var and left.value is None and type(right) in SCALARS:
                    left.value = right
                    trail.append(left)
                    yield True
                elif unify(left, right, trail):
                    yield True
                undo(trail, mark)
        except (Exception, SystemExit) as error:
            raise self._failure(error)  # noqa: B904

    def _failure(self, error: BaseException) -> Failure:
        if isinstance(error, Failure):
            return error
        failure = too_large() if isinstance(error, RecursionError) else self.builtin.failure(error)
        failure.__cause__ = error
        return failure


def _matches(outcome: Any) -> Iterable[Match]:
    """For each answer in an outcome, the pair that must unify."""
    if isinstance(outcome, tuple):
        return (outcome,)
    if type(outcome) is GeneratorType or isinstance(outcome, Iterator):
        return outcome
    return _ONCE if outcome or outcome is None else ()


def evaluate(solver: Solver, term: Term) -> Term:
    """``Solver.evaluate`` for an argument, whose query pays for the work."""
    if type(term) is Var and (term.value is None or type(term.value) in SCALARS):
        return term if term.value is None else term.value
    outer = PAYER.set(solver)
    try:
        return solver.evaluate(term)
    finally:
        PAYER.reset(outer)
