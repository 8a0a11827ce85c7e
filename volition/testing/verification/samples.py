"""A few values that stand for all: those on and around the constants that the plans mention."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, product
from random import Random
from typing import Any, Final, TypeAlias

from volition.terms.model import Term, atom_name

MAX_COMBINATIONS: Final = 64
"""Of the fields of one message, or the arguments of one goal."""
_PAIRS: Final = (("on", "off"), ("open", "closed"), ("locked", "unlocked"), ("online", "offline"))
_OPPOSITES: Final = {one: other for pair in _PAIRS for one, other in (pair, pair[::-1])}

Adjustments: TypeAlias = Sequence[tuple[str, float | None]]
"""As ``Values.adjustments`` gives them."""


def numbers(met: Sequence[Term], adjustments: Adjustments, wide: bool) -> list[Any]:
    """Each constant, one number between each two, and one beyond each end."""
    written = {each for each in met if isinstance(each, (int, float))}
    for pivot in sorted(amount or 0 for operator, amount in adjustments if operator == "-"):
        written |= {pivot - mark for mark in written}
    marks = set(written)
    for operator, amount in adjustments:
        if amount is None:  # The smallest is likeliest to be a margin around the others.
            amount = min(map(abs, written), default=0)
        if operator == "+":
            marks |= {mark + sign * amount for mark in written or [0] for sign in (1, -1)}
        elif operator == "*" and amount:
            marks |= {new for mark in written for new in (mark * amount, mark / amount)}
    edges = sorted({_tidy(mark) for mark in marks if math.isfinite(mark)})
    if not edges:
        return [0, 1, 50] if wide else [0, 1]
    between = [low + 1 if low + 1 < high else (low + high) / 2 for low, high in pairwise(edges)]
    found = {edges[0] - 1, *edges, *between, edges[-1] + 1}
    # A difference, a sum or a mean needs values that are far from every constant.
    far = {0, 2 * abs(edges[-1]) + 10, 10 * abs(edges[-1]) + 100} if wide else set()
    return sorted(map(_tidy, found | far))


def _tidy(number: float) -> float:
    return int(number) if number == int(number) else round(number, 9)


def texts(met: Sequence[Term], wide: bool) -> list[str]:
    """The strings that are met, and another if there is only one. The ``wide`` ones end with a
    text that equals none of them and contains them all."""
    found = [each for each in met if isinstance(each, str) and each.strip()]
    around = [" ".join([*found, "etc"])] if wide and found else []
    if len(found) == 1:
        other = _OPPOSITES.get(found[0].lower(), "other" if found[0] != "other" else "another")
        found.append(other.upper() if found[0].isupper() else other)
    return [*found, *around] or ["a", "b"]


def of_type(
    kind: str | None, met: Sequence[Term], adjustments: Adjustments, wide: bool
) -> list[Any]:
    """For a field's or a JSON Schema's type. Without one, the constants say what it is."""
    if kind in ("bool", "boolean"):
        return [True, False]
    if kind in ("number", "integer"):
        found = numbers(met, adjustments, wide)
        return (
            found
            if kind == "number"
            else sorted({f(n) for n in found for f in (math.floor, math.ceil)})
        )
    if kind in ("text", "string"):
        return texts(met, wide)
    kinds = [
        *["number"] * any(isinstance(each, (int, float)) for each in met),
        *["text"] * any(isinstance(each, str) for each in met),
        *["bool"] * any(atom_name(each) in ("true", "false") for each in met),
    ]
    return [v for each in kinds or ["number"] for v in of_type(each, met, adjustments, wide)]


def combinations(choices: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
    """All of them or, if they are too many, a fixed sample that has each value at least once."""
    if math.prod(map(len, choices)) <= MAX_COMBINATIONS:
        return list(product(*choices))
    count = max(MAX_COMBINATIONS, *map(len, choices))
    draw = Random(0)
    columns = [islice(_shuffles(list(each), draw), count) for each in choices]
    return list(zip(*columns, strict=True))


def _shuffles(items: list[Any], draw: Random) -> Iterator[Any]:
    while True:
        yield from draw.sample(items, len(items))
