"""Finds words that are a slip of the fingers from exactly one known word.

There is no dictionary to say that a word is no word: "garbage" is as near to "garage" as "kitchn"
is to "kitchen". So a text is first read as it was written, and a reading that needs a correction
must be shown to the person before anything is done.
"""

import re
from collections.abc import Iterator, Sequence, Set
from difflib import get_close_matches
from itertools import combinations
from typing import Final, NamedTuple

from volition.llm.english.words import FUNCTION_WORDS, Word, singular

MAX_TYPOS: Final = 4


class Typo(NamedTuple):
    """As text, it is what the person is told."""

    word: Word
    meant: str

    def __str__(self) -> str:
        return f'"{self.word}" was read as "{self.meant}".'


def find_typos(spoken: Sequence[Word], known: Set[str]) -> Iterator[Typo]:
    """A plural is corrected to a plural, if only its singular is known."""
    for word in spoken:
        stem = singular(word)
        if len(word) < 3 or not word.isalpha() or word in FUNCTION_WORDS or {word, stem} & known:
            continue
        near = _near(stem, known) if stem != word else set()
        near = {f"{each}s" for each in near if singular(each) == each} or _near(word, known)
        if len(near) == 1:
            yield Typo(word, near.pop())


def corrections(typos: Sequence[Typo]) -> Iterator[Sequence[Typo]]:
    """Each choice of them, the fewest first, since what looks like a typo may be a good word."""
    for count in range(1, MAX_TYPOS + 1):
        yield from combinations(typos[:MAX_TYPOS], count)


def corrected(spoken: Sequence[Word], typos: Sequence[Typo]) -> list[Word]:
    """Each word keeps its place in the text."""
    meant = {str(typo.word): typo.meant for typo in typos}
    return [Word(meant[word], word.start, word.end) if word in meant else word for word in spoken]


def _near(word: str, known: Set[str]) -> set[str]:
    """Short words are too alike for any but the commonest slips: "lamb" is not "lamp"."""
    near = {each for each in _slips(word) if each in known}
    if near or len(word) < 5:
        return near
    alike = [each for each in known if each[0] == word[0] and abs(len(each) - len(word)) < 2]
    return set(get_close_matches(word, alike, 2, 0.85))


def _slips(word: str) -> Iterator[str]:
    """With a lost letter put back, two swapped, a doubled one dropped, or a vowel changed."""
    for place in range(1, min(len(word), 30) + 1):
        head, tail = word[:place], word[place:]
        yield from (head + letter + tail for letter in "abcdefghijklmnopqrstuvwxyz")
        yield head[:-1] + tail[:1] + head[-1] + tail[1:]
        if tail[:1] == head[-1]:
            yield head + tail[1:]
        if len(word) > 6 and re.match("[aeiou]", tail):
            yield from (head + vowel + tail[1:] for vowel in "aeiou")
