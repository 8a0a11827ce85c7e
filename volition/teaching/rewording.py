"""The other wordings to try for a sentence that was not understood, the closest first."""

from collections.abc import Iterator
from itertools import combinations
from typing import Final

from volition.teaching.paraphrases import paraphrased
from volition.teaching.reasons import without_reason
from volition.teaching.spelling import spoken_words
from volition.teaching.surroundings import Surroundings
from volition.teaching.typos import typo_note, typos

MAX_TYPOS: Final = 4


def rewordings(around: Surroundings, sentence: str) -> Iterator[tuple[str, list[str]]]:
    """Each with a note for every change that a person must confirm. Raises ``Declined``."""
    yield from _corrected(around, sentence, [])
    # A courtesy may hide the reason: "Hi, it is cold, so …".
    if parts := without_reason(around, sentence) or without_reason(around, paraphrased(sentence)):
        rule, reason = parts
        yield from _corrected(around, rule, [f'"{reason}" was taken for a reason, and left out.'])


def _corrected(
    around: Surroundings, sentence: str, notes: list[str]
) -> Iterator[tuple[str, list[str]]]:
    """The fewest corrections come first, since what looks like a typo may be a good word."""
    text, found = spoken_words(sentence)[0], typos(around, sentence)[:MAX_TYPOS]
    for count in range(len(found) + 1):
        for chosen in combinations(found, count):
            mended = text
            for word, meant in reversed(chosen):
                mended = mended[: word.start] + meant + mended[word.end :]
            yield paraphrased(mended), [*notes, *(typo_note(*typo) for typo in chosen)]
