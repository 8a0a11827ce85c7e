"""The other wordings to try for a sentence that was not understood, the closest first."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Final

from volition.llm.english.typos import Typo, corrections, find_typos
from volition.llm.english.words import Word, vocabulary
from volition.teaching.arguments import spelt
from volition.teaching.paraphrases import paraphrased
from volition.teaching.reasons import without_reason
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
"""What a typo may stand for, besides a name. It has no "unlock": that must be spelt right."""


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
    text, spoken = spoken_words(sentence)
    for chosen in [(), *corrections(_typos(around, spoken))]:
        mended = text
        for word, meant in reversed(chosen):
            mended = mended[: word.start] + meant + mended[word.end :]
        yield paraphrased(mended), [*notes, *map(str, chosen)]


def _typos(around: Surroundings, spoken: list[Word]) -> list[Typo]:
    names = {word for shape in (*around.percepts, *around.runnable) for word in spelt(shape.name)}
    found = list(find_typos(spoken, _RULE_WORDS | names | around.finder.vocabulary))
    found += [Typo(b, "off") for a, b in pairwise(spoken) if a in ("turn", "switch") and b == "of"]
    return sorted(found, key=lambda typo: typo.word.start)
