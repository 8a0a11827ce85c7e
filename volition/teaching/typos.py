"""Finds words that are one slip of the fingers from exactly one known word.

There is no dictionary to say that a word is no word. So only the slips that seldom make another
word are mended, and the person must confirm each. A changed consonant is no such slip: "mouse" is
not "house".
"""

import re
from collections.abc import Iterator
from typing import Final

from volition.devices.language.nouns import SYNONYMS
from volition.llm.english.words import FUNCTION_WORDS, Word, vocabulary
from volition.teaching.arguments import spelt
from volition.teaching.spelling import spoken_words
from volition.teaching.surroundings import Surroundings
from volition.terms.daytimes import WEEKDAYS

_RULE_WORDS: Final = vocabulary(
    "the and when whenever unless until while after before between every than there please "
    "turn switch close closes closed open opens opened lock locked start starts stop stops pause "
    "notify notification message remind alert tell send know above below under over drops falls "
    "rises exceeds goes gets leaves arrives comes home rings pressed detected raining playing "
    "seconds minutes hours degrees percent morning evening night midnight sunrise sunset "
    "weekday weekdays weekend weekends daily someone nobody"
) | set(WEEKDAYS)
"""It has no "unlock": that must be spelt right."""


def typos(around: Surroundings, sentence: str) -> list[tuple[Word, str]]:
    """Each such word, and the known word. Its place is that in the text of ``spoken_words``."""
    known = {*_RULE_WORDS, *(w for d in around.finder.descriptions.values() for w in d.spelling)}
    known |= around.finder.places | around.finder.nouns
    known |= {word for shape in (*around.percepts, *around.runnable) for word in spelt(shape.name)}
    spoken, found = spoken_words(sentence)[1], []
    for before, word in zip(["", *spoken], spoken, strict=False):
        if word == "of" and before in ("turn", "switch"):
            found.append((word, "off"))
        elif len(word) > 2 and word.isalpha() and word not in known and word not in FUNCTION_WORDS:
            meant = known.intersection(_mended(word))
            found += [(word, meant.pop())] if len(meant) == 1 else []
    return [(word, meant) for word, meant in found if word == "of" or not around.finder.knows(word)]


def misspelt_names(around: Surroundings, sentence: str) -> Iterator[tuple[Word, str]]:
    """Each word that the finder of devices mends by itself, and what it makes of it."""
    for word in spoken_words(sentence)[1]:
        meant, *more = around.finder.respelt([word])
        if meant != word and not more and not any(word in group for group in SYNONYMS):
            yield word, meant


def typo_note(word: str, meant: str) -> str:
    """What the person is told."""
    return f'"{word}" was read as "{meant}".'


def _mended(word: str) -> Iterator[str]:
    """With a lost letter put back, two swapped, a doubled one dropped, or a vowel changed."""
    for place in range(1, len(word) + 1):
        head, tail = word[:place], word[place:]
        yield from (head + letter + tail for letter in "abcdefghijklmnopqrstuvwxyz")
        yield head[:-1] + tail[:1] + head[-1] + tail[1:]
        if tail[:1] == head[-1]:
            yield head + tail[1:]
        if len(word) > 6 and re.match("[aeiou]", tail):
            yield from (head + vowel + tail[1:] for vowel in "aeiou")
