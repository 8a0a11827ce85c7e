"""A quick reader for plain data, which is most of what messages, percepts and callers send.

It knows names, variables, numbers, strings without escapes, lists and annotations, and takes a
tenth of the parser's time. It reports no mistake: any other text is left to the parser, which
alone defines the language. ``tests/plans/test_plain_terms.py`` holds the two equal.
"""

import re
from typing import Final

from volition.terms import convert
from volition.terms.errors import Failure
from volition.terms.model import FALSE, TRUE, Functor, Struct, Term, Var, make_list
from volition.terms.printer import KEYWORDS
from volition.terms.work import STEP, charge

MAX_LENGTH: Final = 10_000
"""A query cannot be paused while this reader splits a text, so longer ones go to the parser."""
MAX_NESTING: Final = 20

_WORD: Final = re.compile(r'[a-zA-Z_]\w*|-?\d{1,50}(?:\.\d{1,50})?|"[^"\\\n\r]*"|\S', re.ASCII)
_RESERVED: Final = KEYWORDS | {"this_ns"}
_CONSTANTS: Final = {"true": TRUE, "false": FALSE}
_END: Final = " "


class _NotPlain(Exception):
    pass


def read_plain(text: str) -> Term | None:
    """The term that the parser would give, or None if only the parser can tell."""
    if len(text) > MAX_LENGTH:
        return None
    words = [_END, *reversed(_WORD.findall(text))]  # The next word is the last.
    if len(words) > 2:
        charge(STEP * len(words) // 2)
    try:
        term = _term(words, {}, 0)
    except (_NotPlain, Failure):
        return None
    return term if words == [_END] else None


def _term(words: list[str], variables: dict[str, Var], depth: int) -> Term:
    word = words.pop()
    if "a" <= word < "{" and word not in _RESERVED:
        args = _items(words, variables, depth, ")") if words[-1] == "(" else ()
        annots = _items(words, variables, depth, "]") if words[-1] == "[" else ()
        if word in _CONSTANTS and not args and not annots:
            return _CONSTANTS[word]
        return Struct(Functor.of(word, len(args)), args, annots)
    if "A" <= word < "[" or word[0] == "_":
        return Var() if word == "_" else variables.setdefault(word, Var(word))
    if "0" <= word[-1] <= "9" and word[0] <= "9":
        digits = word.removeprefix("-")
        number = convert.number(float(digits)) if "." in digits else int(digits)
        return -number if word[0] == "-" else number
    if word[0] == '"' and len(word) > 1:
        return convert.text(word[1:-1])
    if word == "[":
        words.append(word)
        return make_list(_items(words, variables, depth, "]"))
    raise _NotPlain


def _items(
    words: list[str], variables: dict[str, Var], depth: int, closer: str
) -> tuple[Term, ...]:
    """The terms between the bracket that comes next and its ``closer``."""
    if depth == MAX_NESTING:
        raise _NotPlain
    words.pop()
    if words[-1] == closer:
        words.pop()
        return ()
    items = [_term(words, variables, depth + 1)]
    while (word := words.pop()) == ",":
        items.append(_term(words, variables, depth + 1))
    if word != closer:
        raise _NotPlain
    return tuple(items)
