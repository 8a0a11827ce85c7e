"""Declines a time or a condition that may be meant for only a part of a sentence.

The reader applies every time and condition to the whole rule. That is wrong for the "after dark" in
"notify me, and turn on the light after dark", and for the weekend in "unless Ann is home on
weekends". Such words are known by what stands just before them.

The opposite holds for a sentence of several rules. Each is read by itself, so an opening
"on weekdays" would reach only the first. ``joined`` passes it on, or asks.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from typing import Final

from volition.llm.english.words import Word, cut, quoted
from volition.teaching.calendar import DAY, check_half_of_day, days_of_the_next, take_calendar
from volition.teaching.rule import Declined, Rule, Set

_CONDITION: Final = r"^(only )?(if|unless|while|when|provided|as long as)( .*)?"
_LIMIT: Final = "only|if|unless|while|except|not|after|before|between|during|at night"
_SCHEDULE: Final = r"at|every|each|daily|\w+days|weekends|\d\S*|sun\w+"


@dataclass
class Layout:
    """Where the parts of one rule end, by the start of their last words."""

    exceptions: list[int] = field(default_factory=list)
    """Its "unless" and "until" clauses."""
    steps: int = -1
    has_several_steps: bool = False
    ends_in_a_message: bool = False
    """Whether its last step is a message whose text is not in quotation marks."""
    has_clause: bool = False
    """Whether it has a "when" or an "if"."""
    has_opening_clause: bool = False


@dataclass
class Part:
    """Words that have a trigger of their own. They make two rules if they have an end too."""

    spoken: list[Word]
    rules: list[Rule]

    @property
    def opens_with_a_time(self) -> bool:
        """As "on weekdays, …" and "at night, …" do."""
        return self.spoken[:1] != take_calendar(self.spoken)[1][:1]

    @property
    def devices(self) -> set[str]:
        """Those that it commands."""
        return {step.entity.id for step in self.rules[0].steps if isinstance(step, Set)}


def joined(spoken: Sequence[Word], parts: list[Part]) -> list[Rule]:
    """The rules of a sentence, with the days that they share. Raises ``Declined``."""
    if len(parts) > 1:
        for one, other in pairwise(part.rules[0] for part in parts):
            if not (one.days and other.days):
                check_half_of_day(spoken, one.at, other.at)
        _check_limits(parts)
        _share_days(parts)
    return [rule for part in parts for rule in part.rules]


def _check_limits(parts: list[Part]) -> None:
    """Hours and conditions are not passed on: a light might then come on, and never go off."""
    first, last = parts[0], parts[-1]
    rules = [part.rules[0] for part in parts]
    opening = take_calendar(first.spoken)[1][:1]
    # An "if" or a "when" is the rule's trigger, unless it has another.
    has_trigger = rules[0].at or cut("when|whenever", first.spoken[1:])[0]
    opens_with_a_clause = has_trigger and first.spoken[0] != "at" and cut(_CONDITION, opening)[0]
    is_set_off = cut(rf"(,|but|only) ({_LIMIT})( [^ ,]+)*$", last.spoken)[0]
    is_trailing = is_set_off or _is_one_thing(parts)
    for is_leading, limits in (
        (first.opens_with_a_time, [bool(rule.hours) for rule in rules]),
        (bool(opens_with_a_clause), [bool(rule.conditions) for rule in rules]),
    ):
        if not all(limits) and ((is_leading and limits[0]) or (is_trailing and limits[-1])):
            raise Declined("Is the condition meant for both parts? Teach each part by itself.")


def _is_one_thing(parts: list[Part]) -> bool:
    return all(part.devices == parts[0].devices for part in parts)


def _share_days(parts: list[Part]) -> None:
    """Days that open a sentence are for all of it, as are any that it gives for one device."""
    first, last = parts[0], parts[-1]
    dated = [part for part in parts if take_calendar(part.spoken)[0].is_daily]
    if len(dated) == len(parts) or not any(part.rules[0].days for part in dated):
        return
    is_leading = first in dated and first.opens_with_a_time
    is_one_thing = _is_one_thing(parts)
    if not (is_leading or is_one_thing or last in dated):
        return
    unclear = Declined("Which days are meant for each part? Teach each part by itself.")
    rules = [part.rules[0] for part in parts]
    # "At 7 am, and at 9 am on Sundays" may spare the Sundays at 7.
    is_repeat = dated == [last] and rules[0].steps == rules[-1].steps
    if len(dated) > 1 or is_repeat or not (is_leading or is_one_thing):
        raise unclear
    days = dated[0].rules[0].days
    for part, rule in zip(parts, rules, strict=True):
        own = days
        if part is not first and rule.at and rules[0].at and rule.steps != rules[0].steps:
            own = days_of_the_next(days, rules[0].at, rule.at)
        # "On Fridays, on at 10 pm and off at 2 am" ends on Saturday. But "on weekdays, off at 11 pm
        # and on at 7 am" may speak of the mornings or of the nights.
        is_an_end = all(isinstance(step, Set) and step.value == "off" for step in rule.steps)
        if (own != days and not (is_leading and is_one_thing and is_an_end)) or part.rules[1:]:
            raise unclear
        part.rules = [replace(rule, days=own)]


def check_scope(text: str, spoken: Sequence[Word], times: set[int], layout: Layout) -> None:
    """``times`` are the starts of the words that were read as times. Raises ``Declined``."""
    is_set_off = layout.has_opening_clause or any(
        start < layout.steps for start in times if spoken[0].start in times
    )
    # In "unless it is dark and Ann is home", the time is only half of the exception.
    masked = [Word(f"_{w}" if w.start in times else w, w.start, w.end) for w in spoken]
    if half := cut(r"_(unless|except|not)( _\S+)+ (and|or) (?!_)\w+", masked)[0]:
        raise Declined(f'I did not understand "{half[0].replace("_", "")}". Put a comma between.')
    for before, said in _qualifiers(spoken, times):
        words, is_time = quoted(text, said), said[0].start in times
        if is_time and before in ("not", "never", "except", "unless"):
            raise Declined(f'I did not understand "{before} {words}".')
        if is_time and before.start in layout.exceptions and said[0] != "at":
            raise _which(words, "the exception")
        is_span = is_time and cut(r"^from .* (to|until)", said)[0] and not cut(DAY, said)[0]
        follows_a_command = before.start == layout.steps and not layout.ends_in_a_message
        if is_span and follows_a_command and layout.has_clause:
            raise Declined(
                f'Is "{words}" how long it lasts, or when the rule applies? '
                'For the first, say "at" and "until". For the second, say "between".'
            )
        if before.start != layout.steps or not is_set_off:
            continue
        is_schedule = not layout.has_opening_clause and cut(_SCHEDULE, said)[0]
        if is_time and layout.ends_in_a_message and not is_schedule:
            raise Declined(f'Is "{words}" part of the message? Put its text in quotation marks.')
        if layout.has_several_steps and not is_schedule:
            raise _which(words, "the last step")


def _qualifiers(spoken: Sequence[Word], times: set[int]) -> Iterator[tuple[Word, Sequence[Word]]]:
    """Each time and condition that no comma or "but" sets off, with the word before it."""
    for is_time, run in groupby(range(1, len(spoken)), lambda n: spoken[n].start in times):
        places = list(run)
        if is_time and spoken[places[0]] != "but":
            yield spoken[places[0] - 1], [spoken[n] for n in places]
        for place in () if is_time else places:
            if cut(_CONDITION, spoken[place:])[0]:
                yield spoken[place - 1], spoken[place:]


def _which(words: str, part: str) -> Declined:
    return Declined(
        f'Is "{words}" meant for the whole rule, or only for {part}? '
        "For the whole rule, put a comma before it. Otherwise teach two rules."
    )
