"""The door through which internal actions and functions, ours and an author's, are defined.

The type hints say what each argument must be, and it is checked and converted before the call:

``Term``             anything, with its arithmetic computed; a free variable is a ``Var``
``Quoted``           a formula or template, as written: nothing in it is computed
``int``, ``float``   a whole number; any number
``str``              a string, or an atom's name
``bool``             ``true`` or ``false``
``Struct``           a literal
``Collection``       a map, set or queue
``list[Term]``       a list's items
any other hint       the term as a Python value: lists, dicts and so on

Defaults and ``*args`` give the range of arities.

One of ours may need parts of the agent, which are not public. It names each as a keyword-only
parameter, and is handed the part of that type. ``Solver`` is whichever one is asking, so that
``.count`` inside a guard or a planner's simulation counts what that solver sees.
"""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Final, TypeAlias

from volition.terms.convert import from_python, to_python
from volition.terms.errors import Failure
from volition.terms.failures import aliased
from volition.terms.model import (
    FALSE,
    NIL,
    TRUE,
    Collection,
    Struct,
    Term,
    Var,
    atom_name,
    is_literal,
    split_list,
)
from volition.terms.printer import brief

Quoted: TypeAlias = Annotated[Term, "quoted"]
Match: TypeAlias = tuple[Term, Term]
"""Two terms for the caller to unify."""
Outcome: TypeAlias = bool | Match | Iterator[Match] | None
"""An internal action holds (None too), fails, holds if a pair unifies, or has several answers."""
_SINGLE: Final = frozenset((bool, tuple, type(None)))


@dataclass(frozen=True)
class Builtin:
    """An internal action, or a function for use in expressions."""

    name: str
    run: Callable[..., Any]
    is_function: bool
    pure: bool = False
    """Whether it is known to change nothing, so that an explanation may run it. See ``pure``."""

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        parameters = inspect.signature(self.run).parameters.values()
        return [p for p in parameters if p.kind is not p.KEYWORD_ONLY]

    @cached_property
    def needs(self) -> dict[str, type]:
        """The name and type of each part that it must be handed."""
        hints, parameters = typing.get_type_hints(self.run), inspect.signature(self.run).parameters
        needed = (p for p in parameters.values() if p.kind is p.KEYWORD_ONLY)
        return {p.name: hints.get(p.name, object) for p in needed if p.default is p.empty}

    @cached_property
    def hints(self) -> list[Any]:
        """The hint of each parameter; the last one stands for all that follow."""
        hints = typing.get_type_hints(self.run, include_extras=True)
        return [hints.get(p.name, Any) for p in self._parameters]

    @cached_property
    def arities(self) -> range:
        """How many arguments it takes."""
        parameters = self._parameters
        fixed = [p for p in parameters if p.kind is not p.VAR_POSITIONAL]
        least = sum(p.default is p.empty for p in fixed)
        return range(least, 1_000_000 if len(fixed) < len(parameters) else len(fixed) + 1)

    @cached_property
    def is_plain(self) -> bool:
        """Whether its outcome depends on its computed arguments alone, whoever is asking."""
        return self.pure and not self.needs and Quoted not in self.hints

    @cached_property
    def _readers(self) -> list[tuple[bool, Callable[[Term], Any] | None]]:
        return [(hint == Quoted, _reader(hint)) for hint in self.hints]

    def read(self, index: int, term: Term) -> Any:
        """Convert one computed argument as its parameter's hint asks."""
        read = self._readers[min(index, len(self._readers) - 1)][1]
        try:
            return read(term) if read else term
        except TypeError as needed:
            raise self._refusal(index, term, needed) from None

    def _refusal(self, index: int, term: Term, needed: TypeError) -> Failure:
        found = f"{term.name} has no value" if type(term) is Var else f"got {brief(term)}"
        message = f"argument {index + 1} of {self.name} must be {needed}, but {found}"
        return aliased("ia_failed", "wrong_arguments", message)

    def call(
        self,
        parts: Mapping[str, object] | None,
        args: tuple[Term, ...],
        evaluate: Callable[[Term], Term] | None,
    ) -> Any:
        """Compute and convert the arguments, and run. An exception in the body fails the step."""
        values: list[Any] = []
        readers = self._readers
        if len(args) > len(readers):
            readers = readers + readers[-1:] * (len(args) - len(readers))
        for term in args:
            quoted, read = readers[len(values)]
            if evaluate and not quoted:
                term = evaluate(term)
            try:
                values.append(read(term) if read else term)
            except TypeError as needed:
                raise self._refusal(len(values), term, needed) from None
        try:
            result = self.run(*values, **parts) if parts else self.run(*values)
        except (Failure, RecursionError):
            raise
        except (Exception, SystemExit) as error:
            raise self.failure(error) from error
        if self.is_function:
            is_ready = type(result) is int and result.bit_length() < 64
            return result if is_ready else from_python(result)
        if type(result) in _SINGLE:  # Asking whether it is an iterator is slow.
            return result
        return self._guarded(result) if isinstance(result, Iterator) else result

    def _guarded(self, answers: Iterator[Match]) -> Iterator[Match]:
        try:
            yield from answers
        except (Failure, RecursionError):
            raise
        except (Exception, SystemExit) as error:
            raise self.failure(error) from error

    def failure(self, error: BaseException) -> Failure:
        """The failure of a step for an exception in the body."""
        alias = "wrong_arguments" if isinstance(error, TypeError) else "internal_action"
        return aliased("ia_failed", alias, f"{self.name}: {str(error) or type(error).__name__}")


def internal_action(name: str) -> Callable[[Callable[..., Outcome]], Builtin]:
    """Define an internal action, such as ``".is_even"``. It must be quick and pure.

    Return a bool; or a pair of terms to unify; or yield such pairs, one for each answer.
    """
    _check_name(name, "internal_action", ".is_even")
    return lambda run: Builtin(name, run, is_function=False)


def function(name: str) -> Callable[[Callable[..., object]], Builtin]:
    """Define a function for expressions, such as ``"units.fahrenheit"``. It must be quick and pure.

    It also works as an internal action that unifies its result with one extra last argument.
    """
    _check_name(name, "function", "units.fahrenheit")
    return lambda run: Builtin(name, run, is_function=True)


def _check_name(name: object, decorator: str, example: str) -> None:
    # A bare decorator would define nothing, and a plan would then take the call for data.
    if not isinstance(name, str):
        raise TypeError(
            f'@{decorator} needs the name that plans use, as in @{decorator}("{example}")'
        )


def pure(builtin: Builtin) -> Builtin:
    """Mark one of ours that prints nothing, draws no random number and changes no state.

    ``volition why`` evaluates conditions in a running agent, and runs only these. An author's are
    never marked, because nothing checks what they do.
    """
    return replace(builtin, pure=True)


class Builtins:
    """The internal actions and functions that one agent knows. A later one replaces an earlier."""

    def __init__(self, builtins: Iterable[Builtin] = ()) -> None:
        self.actions: dict[str, Builtin] = {}
        self.functions: dict[str, Builtin] = {}
        for builtin in builtins:
            (self.functions if builtin.is_function else self.actions)[builtin.name] = builtin

    def function(self, name: str, arity: int) -> Builtin | None:
        """The function to compute ``name(...)`` with, inside an expression."""
        found = self.functions.get(name)
        return found if found and arity in found.arities else None

    def action(self, name: str, arity: int) -> Builtin | None:
        """What to run for ``name(...)`` as a step or condition: an action, else a function."""
        found = self.actions.get(name)
        return found if found and arity in found.arities else self.function(name, arity - 1)

    def is_pure(self, name: str) -> bool:
        """Whether whatever has this name is ``pure``."""
        return all(known[name].pure for known in (self.actions, self.functions) if name in known)

    def plain(self, name: str, arity: int, is_goal: bool) -> Builtin | None:
        """What ``action`` or ``function`` gives, if compiled code may keep it for any solver."""
        found = self.actions.get(name) if is_goal else None
        if not (found and arity in found.arities):
            found = Builtins.function(self, name, arity - is_goal)
        return found if found and found.is_plain else None


def defined_in(*modules: object) -> list[Builtin]:
    """The internal actions and functions that these modules define or import."""
    values = (value for module in modules for value in vars(module).values())
    return [value for value in values if isinstance(value, Builtin)]


def _reader(hint: Any) -> Callable[[Term], Any] | None:
    """What checks and converts an argument, or None if it is passed as it is."""
    options = [option for option in typing.get_args(hint) if option is not type(None)]
    if hint in (Term, Quoted, Term | None, Quoted | None):
        return None
    if len(options) == 1 and hint == options[0] | None:
        hint = options[0]
    return _READERS.get(hint, _value)


def _whole(term: Term) -> int:
    if isinstance(term, (int, float)) and term == int(term):
        return int(term)
    raise TypeError("a whole number")


def _number(term: Term) -> float:
    if isinstance(term, (int, float)):
        return term
    raise TypeError("a number")


def _text(term: Term) -> str:
    text = term if isinstance(term, str) else atom_name(term)
    if text is None:
        raise TypeError("a string")
    return text


def _truth(term: Term) -> bool:
    if term not in (TRUE, FALSE):
        raise TypeError("true or false")
    return term == TRUE


def _literal(term: Term) -> Term:
    if not is_literal(term):
        raise TypeError("a literal")
    return term


def _collection(term: Term) -> Collection:
    if type(term) is not Collection:
        raise TypeError("a map, set or queue")
    return term


def _items(term: Term) -> list[Term]:
    items, tail = split_list(term)
    if tail is not NIL:
        raise TypeError("a list")
    return items


def _value(term: Term) -> Any:
    if type(term) is Var:
        raise TypeError("given")
    return to_python(term)


_READERS: dict[Any, Callable[[Term], Any]] = {
    int: _whole,
    float: _number,
    str: _text,
    bool: _truth,
    Struct: _literal,
    Collection: _collection,
    list[Term]: _items,
}
