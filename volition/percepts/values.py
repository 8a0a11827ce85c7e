"""The values that devices send, as terms. None is "unknown"; ``ValueError`` is "unreadable"."""

import json
import re
from collections.abc import Callable
from typing import Final

from volition.terms.convert import from_python, number
from volition.terms.model import FALSE, TRUE, Term

DASHES: Final = "\N{MINUS SIGN}\u2010\u2011\u2012\u2013\u2014\ufe63\uff0d"
"""What spreadsheets and word processors put for a minus."""
_UNKNOWN: Final = frozenset(
    (
        *("", "null", "none", "nil", "undef", "undefined", "unknown", "unset", "notset", "missing"),
        *("nan", "nanind", "invalid", "unavailable", "notavailable", "na", "nodata", "novalue"),
        *("offline", "disconnected", "error", "err"),
    )
)
_PUNCTUATION: Final = str.maketrans("", "", f"{DASHES}-+?.,_/#()<> ")
_BOOLS: Final = dict.fromkeys(("true", "on", "yes", "1"), TRUE) | dict.fromkeys(
    ("false", "off", "no", "0"), FALSE
)
_WHOLE: Final = re.compile(r"[-+]?[0-9]{1,4000}")
_POINTED: Final = re.compile(r"-?[0-9]+\.[0-9]+")
_DECIMAL: Final = re.compile(r"[-+]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:e[-+]?[0-9]+)?")
_AMBIGUOUS: Final = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_GROUPED: Final = re.compile(r"[-+]?[1-9][0-9]{0,2}([,.' ])[0-9]{3}(?:\1[0-9]{3})*(?!\1)[.,][0-9]+")
_PLAIN: Final = str.maketrans(dict.fromkeys(DASHES, "-") | dict.fromkeys("\xa0\u2009\u202f", " "))
_LONGEST: Final = 100
"""The most characters in a number with its unit."""
_WITH_TEXT: Final = (
    r"(?i)([-+]?[0-9.,](?:[0-9.,' ]*[0-9])?(?:e[-+]?[0-9]+)?|[-a-z/.?]+(?=[ °%])) *([^-+0-9 .,].*)"
)


class NumberWithText(ValueError):
    """A number with text after it. The caller may accept that text as a unit."""

    def __init__(self, whole: str, number: Term | None, text: str) -> None:
        super().__init__(f"{quoted(whole)} is not a number")
        self.whole, self.number, self.text = whole, number, text


def quoted(value: object) -> str:
    """The start of a value, for a log line."""
    if isinstance(value, (dict, list)):
        return "an object" if isinstance(value, dict) else "an array"
    text = json.dumps(value[:60] if isinstance(value, str) else value)
    return text if len(text) <= 60 else text[:57] + "..."


def is_unknown(word: str) -> bool:
    """Whether a lower-case word means "no reading", in any punctuation: ``n/a``, ``--.-``."""
    return len(word) < 20 and word.translate(_PUNCTUATION) in _UNKNOWN


def _word(text: str) -> str:
    return text.strip().strip('"').lower()


def read_number(value: object) -> Term | None:
    """A JSON number, or one written as text with a decimal point or comma."""
    if type(value) is float or type(value) is int:
        return value if -1e300 < value < 1e300 else number(value)
    if isinstance(value, str):
        text = value.strip().strip('"')
        if not text.isascii() and len(text) <= _LONGEST:
            text = text.translate(_PLAIN)
        if (found := _number_in(word := text.lower())) is not None or is_unknown(word):
            return found
        if len(text) <= _LONGEST and (parts := re.fullmatch(_WITH_TEXT, text)):
            found = _number_in(word := parts[1].lower())
            if found is not None or is_unknown(word):
                raise NumberWithText(value, found, parts[2])
    raise ValueError(f"{quoted(value)} is not a number")


def _number_in(word: str) -> Term | None:
    if _WHOLE.fullmatch(word):
        return int(word)
    if _POINTED.fullmatch(word):
        return number(float(word))
    if _AMBIGUOUS.fullmatch(word):
        whole, fraction = word.replace(",", ""), word.replace(",", ".")
        raise ValueError(f"{quoted(word)} could be {whole} or {fraction}")
    if grouped := _GROUPED.fullmatch(word):
        word = word.replace(grouped[1], "")
    return number(float(word.replace(",", "."))) if _DECIMAL.fullmatch(word) else None


def read_bool(value: object) -> Term | None:
    """True or false, on or off, yes or no, 1 or 0."""
    if isinstance(value, str):
        word = _word(value)
        if word in _BOOLS:
            return _BOOLS[word]
        if is_unknown(word):
            return None
    elif value in (0, 1):
        return TRUE if value else FALSE
    raise ValueError(f"{quoted(value)} is not true/false, on/off, yes/no or 1/0")


def read_text(value: object) -> Term | None:
    """A string, or a number or bool as it is written."""
    if isinstance(value, str):
        _check_unicode(value)
        return value if value.strip() else None
    if isinstance(value, (int, float)):
        return json.dumps(value)
    raise ValueError(f'{quoted(value)} is not text; use type = "json", or a path into it')


def read_json(value: object) -> Term | None:
    """Any JSON value."""
    if isinstance(value, str):
        return read_text(value)
    _check_unicode(json.dumps(value, ensure_ascii=False))
    return from_python(value)


def _check_unicode(text: str) -> None:
    # Bytes that are not UTF-8, and JSON escapes of half a character, both end up as surrogates.
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError("the text is not valid UTF-8") from None


READERS: Final[dict[str, Callable[[object], Term | None]]] = {
    "number": read_number,
    "bool": read_bool,
    "text": read_text,
    "json": read_json,
}
