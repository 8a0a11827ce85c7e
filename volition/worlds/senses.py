"""From what an environment's methods return to an agent's beliefs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Final

from volition.beliefs.base import Belief
from volition.plans.parser import parse_term
from volition.plans.program import LoadError
from volition.runtime.beliefs.revision import Revision
from volition.runtime.beliefs.stored_beliefs import FROM_PERCEPT
from volition.runtime.context import Context
from volition.runtime.events import Cause, Events
from volition.runtime.inputs import FeatureInput
from volition.terms.errors import Failure
from volition.terms.model import BDI, SOURCE_PERCEPT, Functor, Struct, Term, is_constant
from volition.terms.unification import variables

_CAUSE: Final = Cause("the environment changed")


@dataclass(slots=True)
class Sensed(FeatureInput):
    """All that the agent perceives now."""

    percepts: Sequence[Struct]


def percept_from(item: object) -> Struct:
    """The literal for one item of ``percepts``. Raises ``ValueError`` with the reason."""
    if isinstance(item, str):
        return _parsed(item)
    if type(item) is not Struct:
        raise ValueError(f"its type is {type(item).__name__}, and a percept is text or a term")
    return _checked(item)


@lru_cache(maxsize=1 << 16)
def _parsed(text: str) -> Struct:
    try:
        return _checked(parse_term(text))
    except LoadError as error:
        raise ValueError(error.problems[0].message) from None
    except Failure as failure:
        raise ValueError(failure.message) from None


def _checked(term: Term) -> Struct:
    if type(term) is Struct and term.is_constant and term.functor.ns != BDI:
        return term
    for var in variables(term):
        raise ValueError(f"{var.name} is a variable, so put such text in double quotes")
    if type(term) is not Struct or not term.functor.is_predicate or term.functor.ns == BDI:
        raise ValueError("a percept is a name with its arguments, such as left(3)")
    if not all(map(is_constant, term.args)):
        raise ValueError("its arguments must be plain values, with nothing left to compute")
    return term


class Senses:
    """As in Jason: what is no longer perceived raises ``-b``, and then what is new ``+b``."""

    def __init__(self, context: Context, revision: Revision, events: Events) -> None:
        self._revision, self._events = revision, events
        self._perceived: dict[tuple[Functor, tuple[Term, ...]], tuple[Term, ...]] = {}
        """The annotations that each percept brought."""
        context.on_input(Sensed, self._update)

    def _update(self, sensed: Sensed) -> None:
        revision, post, before = self._revision, self._events.post, self._perceived
        self._perceived = now = {
            (p.functor, p.args): (*p.annots, SOURCE_PERCEPT) if p.annots else FROM_PERCEPT
            for p in sensed.percepts
        }
        for key, annots in before.items():
            if (kept := now.get(key)) is annots or kept == annots:
                continue
            table = revision.table(key[0])
            belief = table.facts.get(key[1])
            if belief and SOURCE_PERCEPT in belief.annots:
                revision.retract(table, belief, annots)
                if kept is None:
                    post("-", key[0], key[1], annots, _CAUSE)
        # A new belief goes first, so adding from the end leaves them in the environment's order.
        added, kind = [], None
        for (functor, args), annots in reversed(now.items()):
            if functor is not kind:  # Most come in runs of one kind.
                table = revision.table(kind := functor)
            belief = table.facts.get(args)
            if belief is not None and belief.annots is annots:
                continue
            if new := revision.add(table, Belief(functor, args, annots)):
                added.append((functor, args, new))
        for functor, args, annots in reversed(added):
            post("+", functor, args, annots, _CAUSE)
