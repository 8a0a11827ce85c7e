"""The standard internal actions that need the agent: its beliefs, plans, intentions and clock."""

from collections.abc import Iterable

from volition.beliefs.builtins import Builtin, Builtins, defined_in
from volition.plans.stdlib import STANDARD
from volition.runtime.builtins import (
    beliefs,
    copies,
    intentions,
    list_conditions,
    output,
    plans,
    text,
    timing,
)

__all__ = ["standard"]


def standard(extra: Iterable[Builtin] = ()) -> Builtins:
    """All the standard internal actions and functions, and an author's."""
    ours = defined_in(beliefs, copies, intentions, list_conditions, output, plans, text, timing)
    return Builtins([*STANDARD, *ours, *extra])
