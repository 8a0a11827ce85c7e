"""Checks a model's rules against the facts that code can find in the sentence without reading it.

Its figures, days and names must all be in the rules, and the rules may have no others. That cannot
show that the rules are right. It stops a model from dropping a part, or inventing one.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Final

from volition.devices.entity import Value
from volition.llm.english.words import FUNCTION_WORDS, Word, cut, number, singular, words
from volition.teaching.arguments import spelt, stem
from volition.teaching.calendar import take_calendar
from volition.teaching.rule import Declined, Notify, Rule, Run, Sensed, Set, Test, Wait
from volition.teaching.spelling import QUOTE
from volition.teaching.surroundings import Surroundings

_IMPLIES_A_FIGURE: Final = (
    r"half|quarter|noon|midday|midnight|freezing|(an?|one|every) (hour|minute)"
)
_EXCEPTION: Final = r"not|never|unless|except"


def check_against_sentence(
    around: Surroundings, spoken: Sequence[Word], rules: Sequence[Rule]
) -> None:
    """Raises ``Declined``, with a phrase about the rules."""
    steps = [step for rule in rules for step in rule.steps]
    tests = [test for rule in rules for test in rule.tests]
    values = [v for step in steps for v in (step.args if isinstance(step, Run) else [step])]
    # The words of a message that is not in quotation marks say nothing of the rule.
    for text in (words(v.text) for v in values if isinstance(v, Notify) and v.text):
        if QUOTE not in spoken and text[:1] != list(spoken[:1]):
            spoken = cut(re.escape(" ".join(text)), spoken)[1]
    _check_times(spoken, rules)
    _check_figures(spoken, rules, [*values, *(key for test in tests for key in _keys(test))])
    _check_names(around, spoken, tests, steps)
    has_exception = any(each.unless for rule in rules for each in rule.conditions)
    is_narrowed = any(rule.conditions or rule.days or rule.hours for rule in rules)
    if (word := cut(_EXCEPTION, spoken)[0]) and not is_narrowed:
        if not any(test.relation == "is not" or test.value == "off" for test in tests):
            raise Declined(f'it leaves out "{word[0]}"')
    elif has_exception and not cut(f"{_EXCEPTION}|no|nobody|without", spoken)[0]:
        raise Declined("it adds an exception")


def _check_times(spoken: Sequence[Word], rules: Sequence[Rule]) -> None:
    said = take_calendar(spoken)[0]
    if said.days not in {rule.days for rule in rules} and len(said.days) < 7:
        raise Declined("it has other days")
    times = {time for rule in rules for time in (rule.at, *(rule.hours or ()))}
    if not {said.at, said.start, said.end.replace("24:00", "")} - {""} <= times:
        raise Declined("it has other times")
    if any(time[:1].isalpha() for time in times) and not (
        said.follows_the_sun or cut(r"sun\w*|dark\w*|\w*night\w*|day(time|light)", spoken)[0]
    ):
        raise Declined("it adds the sun")


def _check_figures(spoken: Sequence[Word], rules: Sequence[Rule], values: Sequence[Value]) -> None:
    said = {word: _figure(word) for word in spoken if _figure(word) is not None}
    used = [*(ways for rule in rules for ways in _figures(rule))]
    used += [{value} for value in values if type(value) in (int, float)]
    names = {w for rule in rules for test in rule.tests for w in words(test.entity.name)}
    names |= {w for v in values if isinstance(v, Set) for w in words(v.entity.name)}
    for word, figure in said.items():
        if word not in names and word not in values and not any(figure in ways for ways in used):
            raise Declined(f'it leaves out "{word}"')
    is_implied = cut(_IMPLIES_A_FIGURE, spoken)[0] or take_calendar(spoken)[0].hours
    if not is_implied and any(ways.isdisjoint(said.values()) for ways in used):
        raise Declined("it adds a figure")


def _figure(word: str) -> float | None:
    """A time of day counts as a decimal, as 7.30 does."""
    figure = number(word.replace(":", "."))
    return figure and abs(figure)


def _figures(rule: Rule) -> Iterator[set[float]]:
    """For each of its figures, the numbers by which it can be said."""
    for time in (rule.at, *(rule.hours or ())):
        if clock := re.fullmatch(r"(\d\d):(\d\d)", time):
            hour, minutes = int(clock[1]), clock[2]
            yield {float(f"{h}.{minutes}") for h in (hour, hour % 12 or 12)}
        elif offset := re.search(r"\d+", time):
            yield {int(offset[0]), int(offset[0]) / 60}
    waits = [s.until for s in rule.steps if isinstance(s, Wait) and type(s.until) in (int, float)]
    for ms in (rule.interval, *(each.held for each in rule.all_conditions), *waits):
        if ms and isinstance(ms, float | int):
            yield {ms / unit for unit in (1000, 60_000, 3_600_000, 86_400_000)}
    yield from ({abs(t.value)} for t in rule.tests if type(t.value) in (int, float))
    for step in (s for s in rule.steps if isinstance(s, Set) and type(s.value) in (int, float)):
        yield {round(step.value * 100 / 255) if step.key == "brightness" else abs(step.value)}


def _keys(test: Test) -> list[Value]:
    return list(test.entity.keys.values()) if isinstance(test.entity, Sensed) else []


def _check_names(
    around: Surroundings, spoken: Sequence[Word], tests: Sequence[Test], steps: Sequence[Value]
) -> None:
    finder = around.finder
    entities = [each.entity for each in (*tests, *steps) if isinstance(each, Test | Set)]
    runs = [step for step in steps if isinstance(step, Run)]
    shapes = [*(e.percept for e in entities if isinstance(e, Sensed)), *(r.shape for r in runs)]
    texts = [v for test in tests for v in _keys(test)] + [v for run in runs for v in run.args]
    texts = [text for text in texts if isinstance(text, str)]
    used = {
        w for e in entities if e.id in finder.descriptions for w in finder.descriptions[e.id].all
    }
    used |= {w for name in (*(shape.name for shape in shapes), *texts) for w in spelt(name)}
    for step in (step for step in steps if isinstance(step, Notify)):
        used |= {name.casefold() for name in ([step.to] if step.to else around.recipients)}
    names = {w for shape in (*around.percepts, *around.runnable) for w in spelt(shape.name)}
    said = finder.respelt(spoken) if finder.descriptions else spoken
    for word in (word for word in said if word not in FUNCTION_WORDS):
        is_name = finder.knows(word) or stem(word) in names
        if is_name and not {singular(word), stem(word)} & used:
            raise Declined(f'it leaves out "{word}"')
    for text in texts if QUOTE not in spoken else ():
        if not set(spelt(text)) <= set(map(stem, spoken)):
            raise Declined(f'it adds "{text}"')
