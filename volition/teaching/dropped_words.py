"""Makes sure that code has dropped no word of a sentence.

The readers pass over words in many places, and each place is a chance to lose one that matters. So
the finished reading is tested from outside. Every word must be one of these:

1. a word of the rule as it is shown, or of a name of one of its devices;
2. a word without which the sentence is read differently, or not at all;
3. a word of ``NO_MEANING``.

This finds a word that any reader has dropped. It does not find one that was misread.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Final

from volition.llm.english.words import vocabulary, words
from volition.teaching import shipped
from volition.teaching.arguments import stem
from volition.teaching.rule import Declined, NotUnderstood, Rule, Run, Set, Toggle, Use
from volition.teaching.spelling import QUOTE, spoken_words
from volition.teaching.surroundings import Surroundings
from volition.teaching.wording import Wording

NO_MEANING: Final = vocabulary(
    # Grammar and courtesy.
    ", the a an my our it its there that to of in on at for from with and or then but when "
    "whenever if once is are am be been has have had do does i we he she they me us you "
    "please just thanks "
    # Ways to say "is", "becomes" and "make it".
    "get gets go goes come comes become becomes turn turns switch switches start starts begins "
    "stay stays remains left drops falls rises climbs detected detects reads reports shows draws "
    "uses level set put dim make keep run send someone somebody "
    # What the rest of the sentence, or any rule, implies.
    "also automatically always immediately currently still again back longer daily everyday every "
    "any either both only house home degrees percent pm"
)


def check_every_word(
    around: Surroundings,
    sentence: str,
    meaning: list[Rule] | Use,
    read: Callable[[str], list[Rule] | Use],
) -> None:
    """Raises ``NotUnderstood`` for the first word that had no part in what ``read`` made."""
    text, spoken = spoken_words(sentence)
    shown = {stem(word) for word in _words_of(around, meaning)}
    for word in spoken:
        forms = map(stem, [word, *around.finder.respelt([word])])
        if word in NO_MEANING or word == QUOTE or not shown.isdisjoint(forms):
            continue
        is_idle = False
        with suppress(Declined):
            is_idle = read(f"{text[: word.start]} {text[word.end :]}") == meaning
        if is_idle:
            raise NotUnderstood(text[word.start : word.end])


def _words_of(around: Surroundings, meaning: list[Rule] | Use) -> Iterable[str]:
    if isinstance(meaning, Use):
        lines = [shipped.usual_words(meaning)]
        lists = [each if isinstance(each, list) else [each] for each in meaning.given.values()]
        ids = [value for values in lists for value in values]
    else:
        lines = [line for rule in meaning for line in Wording(around).rule(rule)]
        lines += [str(s.shape) for rule in meaning for s in rule.steps if isinstance(s, Run)]
        ids = [test.entity.id for rule in meaning for test in rule.tests]
        ids += [s.entity.id for rule in meaning for s in rule.steps if isinstance(s, Set | Toggle)]
    known = around.finder.descriptions
    names = [word for id in ids if id in known for word in known[id].all]
    return [*words(" ".join(lines)), *names]
