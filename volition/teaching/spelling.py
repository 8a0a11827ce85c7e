"""A sentence as words. ``words`` passes over signs, so each is first spelt out or declined."""

import re
from typing import Final

from volition.llm.english.words import Word, words
from volition.teaching.calendar import DAY
from volition.teaching.rule import Declined, NotUnderstood

MAX_TEXT: Final = 500
QUOTE: Final = "\N{LEFT DOUBLE QUOTATION MARK}"
"""The word that stands for a quotation, whose text is never read."""

QUOTATION: Final = r"\"[^\"]+\"|\u201c[^\u201d]+\u201d|(?<!\w)['\u2018].+?['\u2019](?!\w)"
_DASH: Final = r"[-\u2010-\u2015]"
_RESPELLINGS: Final = {
    "->|=>|\u2192": ", ",
    ">=|\u2265": " at least ",
    "<=|\u2264": " at most ",
    ">": " above ",
    "<": " below ",
    rf"(?:(?<=\d)|(?<=[ap]m))\s*{_DASH}\s*(?=\d)": " to ",
    rf"\b({DAY}|sun)\.?\s*{_DASH}\s*(?=({DAY}|sun)\b)": r"\1 to ",
    rf"\b({DAY})(,? (?:to |and |or |& )?)sun\b": r"\1\2Sunday",
    rf"\bsun(?= to {DAY}\b)": "Sunday",
    rf"\N{{MINUS SIGN}}|(?<!\w){_DASH}(?=\d)": "-",
    "\u00ba|\u02da": "°",
    r"(?<![ap]\.m)[.!?](?=\s)": ",",
    r"\b(at [012]?\d)h([0-5]\d)\b": r"\1:\2",
    r"\b(at (?:1[3-9]|2[0-3]))h\b": r"\1:00",
    r"\b(pls|plz)\b": "please",
    r"\b(there|door|window|nobody)s(?= (an?|no|motion|been)\b)": r"\1's",
    r"\b(does|has|are)nt\b": r"\1 not",
}
_UNREAD: Final = (
    rf"[^\w\s.,;:!?'\"()%°&\u2010-\u2015\u2019\u0300-\u036f-]|(?<!\w){_DASH} \d+|\b[1-9]\d?\.\d00\b"
)
"""A sign with no reading, a dash that may be a minus, or a point that may mark thousands."""


def spoken_words(sentence: str, is_strict: bool = True) -> tuple[str, list[Word]]:
    """The sentence with its signs spelt out, and its words. A quotation is one word.

    Unless ``is_strict``, a sign with no reading is passed over.
    """
    if not sentence.strip() or len(sentence) > MAX_TEXT:
        raise Declined(f"A rule is a sentence of 1 to {MAX_TEXT} characters.")
    text, spoken = "", []
    for place, piece in enumerate(re.split(f"({QUOTATION})", " ".join(sentence.split()))):
        if place % 2:
            spoken.append(Word(QUOTE, len(text), len(text) + len(piece)))
        else:
            for sign, meaning in _RESPELLINGS.items():
                piece = re.sub(sign, meaning, piece, flags=re.IGNORECASE)
            if is_strict and (odd := re.search(_UNREAD, re.sub("(?i)a/c", "", piece))):
                raise NotUnderstood(odd[0])
            spoken += [Word(w, w.start + len(text), w.end + len(text)) for w in words(piece)]
        text += piece
    return text, spoken
