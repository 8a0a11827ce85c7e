"""Durations, such as ``"500ms"``, ``"10s"`` and ``"1h30m"``."""

import math
import re
from functools import lru_cache
from typing import Final

from volition.terms.errors import Failure

_UNITS: Final = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_PART: Final = re.compile(r"\s*([0-9]{1,15}(?:\.[0-9]+)?)\s*(ms|[dhms])\s*")


@lru_cache(maxsize=256)
def parse_duration(text: str) -> float:
    """Milliseconds in the text. Raises ``ValueError``, with advice, if it is no duration."""
    parts = _PART.findall(text)
    if not parts or _PART.sub("", text):
        raise ValueError(f'"{text}" is not a duration; write one like "500ms", "10s" or "1h30m"')
    return sum(float(amount) * _UNITS[unit] for amount, unit in parts)


def duration(term: object) -> float:
    """Milliseconds in a plan's duration, where a bare number is milliseconds already."""
    if isinstance(term, (int, float)) and 0 <= term < 1e18:
        return float(term)
    try:
        if isinstance(term, str):
            return parse_duration(term)
    except ValueError as error:
        raise Failure("ia_failed", str(error)) from None
    raise Failure("ia_failed", 'a duration is text such as "10s", or milliseconds from 0 up')


def show_duration(ms: float) -> str:
    """The two largest units of a duration, such as ``1h30m``."""
    parts: list[str] = []
    left = math.ceil(ms)
    for unit, length in _UNITS.items():
        amount, left = divmod(left, length)
        if amount or parts:
            parts.append(f"{amount}{unit}" if amount else "")
    return "".join(parts[:2]) or "0s"
