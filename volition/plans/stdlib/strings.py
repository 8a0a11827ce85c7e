"""Strings. Any other term given for one stands for its printed text."""

import re
from collections.abc import Iterator
from typing import Any, Final

from volition.beliefs.builtins import Match, Outcome, function, internal_action
from volition.plans.parser import parse_term
from volition.plans.program import LoadError
from volition.plans.stdlib.regexes import find_all
from volition.terms import convert
from volition.terms.errors import Failure
from volition.terms.model import MAX_TEXT, Term, Var, make_list
from volition.terms.printer import brief, plain_text, show
from volition.terms.work import CHARACTERS, SMALL, STEP, charge, charge_text, charged

MAX_PARSED: Final = 1_000_000
"""Characters that ``.term2string`` will read."""
_FREE: Final = SMALL * CHARACTERS // 8
"""A pass over this many characters is never charged for."""

_REFERENCE: Final = re.compile(r"\\(.)|\$(\d)|\$\{(\w+)\}", re.DOTALL)
_JAVA_GROUP: Final = re.compile(r"(?<!\\)\(\?<(?=[A-Za-z])")
_SPECIAL: Final = re.compile(r"[.^$*+?{}\[\]\\|()]")


def _text(term: Term) -> str:
    if type(term) is str and len(term) <= _FREE:
        return term
    if type(term) is Var:
        raise ValueError(f"{term.name} has no value")
    text = plain_text(term)
    charge_text(text, CHARACTERS if text.isascii() else CHARACTERS // 8)
    return text


@internal_action(".substring")
def substring(
    first: Term, second: Term, start: Term | None = None, end: Term | None = None
) -> Outcome:
    """A free variable in either of the first two places takes a part of the other's text."""
    if start is None:
        return _text(first) in _text(second)
    if type(first) is Var:
        return first, _cut(_text(second), start, end)
    if type(second) is Var:
        return second, _cut(_text(first), start, end)
    return _positions(_text(first), _text(second), start, end)


def _cut(text: str, start: Term, end: Term | None) -> str:
    stop = len(text) if end is None or type(end) is Var else end
    if isinstance(start, (int, float)) and isinstance(stop, (int, float)):  # noqa: SIM102
        if 0 <= start <= stop <= len(text):
            return text[int(start) : int(stop)]
    raise ValueError(f"{brief(text, 60)} has no part from {brief(start)} to {brief(stop)}")


def _positions(part: str, whole: str, first: Term, last: Term | None) -> Iterator[Match]:
    found = whole.find(part)
    while found >= 0:
        if last is None:
            yield first, found
        else:
            yield make_list([first, last]), make_list([found, found + len(part) - 1])
        found = whole.find(part, found + 1)


@function(".lower_case")
def lower_case(text: Term) -> str:
    return _text(text).lower()


@function(".upper_case")
def upper_case(text: Term) -> str:
    return _text(text).upper()


@function(".replace")
def replace(text: Term, pattern: Term, replacement: Term) -> str:
    """As in Jason, the pattern is a regular expression and ``$1`` is its first group."""
    whole, sought, template = _text(text), _text(pattern), _text(replacement)
    if not (_SPECIAL.search(sought) or _REFERENCE.search(template)):
        charge(count := whole.count(sought))
        _check_length(len(whole) + count * (len(template) - len(sought)))
        return whole.replace(sought, template)
    pieces, written, end = list[str](), 0, 0
    for match in charged(
        find_all(_JAVA_GROUP.sub("(?P<", sought), whole), STEP // 2 + len(template) // CHARACTERS
    ):
        pieces += (whole[end : match.start()], _expand(template, match))
        _check_length(written := written + len(pieces[-1]))
        end = match.end()
    return "".join([*pieces, whole[end:]])


def _expand(template: str, match: Any) -> str:
    text, references = _REFERENCE.subn(lambda r: r[1] or match[r[3] or int(r[2])] or "", template)
    if references > 2:
        charge(references * STEP // 4)
    return text


def _check_length(length: int) -> None:
    if length > MAX_TEXT:
        raise Failure("limit_exceeded", f"a string has more than {MAX_TEXT:,} characters")


@internal_action(".term2string")
def term2string(term: Term, text: Term) -> Match:
    if type(term) is not Var:
        return text, convert.text(show(term, bracketed=True))
    if type(text) is Var:
        raise ValueError("it needs a term to write or a string to read")
    if not isinstance(text, str):
        return term, text
    if len(text) > MAX_PARSED:
        raise Failure("limit_exceeded", f".term2string reads at most {MAX_PARSED:,} characters")
    try:
        return term, parse_term(text)
    except LoadError:
        return term, text
