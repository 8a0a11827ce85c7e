"""Makes sure that code has dropped no word of a sentence.

The readers pass over words in many places, and each place is a chance to lose one that matters. So
the finished reading is tested from outside. Every word must be one of these:

1. a word of the rule as it is shown, a name of one of its devices, or implied by a part;
2. a word without which the sentence is read differently, or not at all;
3. a word of ``NO_MEANING``.

This finds a word that any reader has dropped. It does not find one that was misread.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Final

from volition.devices.language.nouns import SYNONYMS
from volition.llm.english.words import vocabulary, words
from volition.teaching import shipped
from volition.teaching.arguments import stem
from volition.teaching.rule import Declined, Notify, NotUnderstood, Rule, Run, Set, Toggle, Use
from volition.teaching.spelling import QUOTE, spoken_words
from volition.teaching.surroundings import Surroundings
from volition.teaching.wording import Wording

NO_MEANING: Final = vocabulary(
    # Grammar and courtesy.
    ", the a an my our your it its there this that to of in on at for from with and or then but "
    "when whenever if once is are am be been being has have had do does i we he she they me us you "
    "them please just thanks also too now automatically always immediately "
    # Ways to say "is", "becomes" and "make it".
    "get gets got go goes come comes become becomes turn turns turned switch switches switched "
    "start starts begin begins stay stays remain remains left changes set put make sure keep run "
    # What any rule implies.
    "currently already still ever again back longer more any either both same only house home"
)
_IMPLIED: Final = {
    "sensor": "sensor detector alarm detect detected sensed read report show say someone somebody "
    "anyone anybody by sound",
    "figure": "level reading value draw use degrees c celsius f fahrenheit percent w watt dim",
    "rise": "up rise risen climb",
    "fall": "down drop dropped fall fallen dip shut off",
    "time": "every each single day daily everyday nightly morning afternoon evening night pm "
    "oclock sharp",
    "sun": "outside out",
    "away": "gone out",
    "dock": "send return",
    "length": "straight row least",
    "several": "all",
    "message": "send push notification message alert text saying say about phone everyone",
}
"""Words that only repeat a part of the rule, and so count if it has such a part."""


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
        lines = [shipped.usual_words(meaning), *(_IMPLIED[part] for part in ("figure", "time"))]
        lists = [each if isinstance(each, list) else [each] for each in meaning.given.values()]
        ids = [value for values in lists for value in values]
    else:
        lines = [line for rule in meaning for line in Wording(around).rule(rule)]
        lines += [str(s.shape) for rule in meaning for s in rule.steps if isinstance(s, Run)]
        lines += [_IMPLIED[part] for rule in meaning for part in _parts(rule)]
        ids = [test.entity.id for rule in meaning for test in rule.tests]
        ids += [s.entity.id for rule in meaning for s in rule.steps if isinstance(s, Set | Toggle)]
    known = around.finder.descriptions
    names = [word for id in ids if id in known for word in known[id].all]
    lines += [
        " ".join(group) for group in SYNONYMS if any(set(words(n)) <= set(names) for n in group)
    ]
    return [*words(" ".join(lines)), *names]


def _parts(rule: Rule) -> Iterator[str]:
    """The keys of ``_IMPLIED`` for the parts that it has."""
    commands = [step.value for step in rule.steps if isinstance(step, Set)]
    arguments = [arg for step in rule.steps if isinstance(step, Run) for arg in step.args]
    values = [*rule.steps, *commands, *arguments, *(test.value for test in rule.tests)]
    # A negation turns a comparison round, so "has not risen above" implies a rise too.
    relations = {test.relation for test in rule.tests}
    has = {
        "sensor": bool(relations),
        "figure": any(isinstance(value, int | float) for value in values),
        "rise": bool(relations & {">", ">=", "<="}) or "open" in commands or "on" in commands,
        "fall": bool(relations & {"<", "<=", ">="}) or "closed" in commands or "off" in commands,
        "time": bool(rule.is_scheduled or rule.hours or rule.days),
        "sun": any(time[:1].isalpha() for time in (rule.at, *(rule.hours or ()))),
        "away": "is not" in relations,
        "dock": "docked" in commands,
        "length": any(condition.held for condition in rule.all_conditions),
        "several": len(commands) > 1 or len(rule.tests) > 1,
        "message": any(isinstance(value, Notify) for value in values),
    }
    return (part for part, is_there in has.items() if is_there)
