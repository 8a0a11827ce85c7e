"""Reads a sentence into rules.

Times are taken out first. What is left is cut at "when", "if", "unless" and the like, into clauses
and one run of steps. Where a clause ends and the steps begin is found by trying each place. A
reading counts only if it uses every word.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Final

from volition.devices.entity import PRESSED, Entity
from volition.llm.english.clauses import is_prohibition
from volition.llm.english.words import Word, cut, quoted, without
from volition.teaching.calendar import LENGTH, Calendar, length, take_calendar
from volition.teaching.conditions import ConditionReader, single
from volition.teaching.guesses import Guesses
from volition.teaching.rule import Condition, Declined, NotUnderstood, Rule, Set, Step, Wait
from volition.teaching.scope import Layout, check_scope
from volition.teaching.senses import MOTION, inverse
from volition.teaching.spelling import spoken_words
from volition.teaching.steps import StepReader, starts_a_step, undoing
from volition.teaching.surroundings import Surroundings
from volition.teaching.variables import settled

MAX_RULES: Final = 3
_MARKERS: Final = {
    "when": r"when|whenever|(every|each|any) ?time|as soon as|once|the moment"
    r"|after(?= the | it | i | we | a \w+ \w+s\b)",
    "only": r"(but )?only (if|when|while)|provided( that)?",
    "if": r"(but )?if|in case",
    "unless": r"unless|(but not|except) (if|when|while)",
    "while": r"while|whilst|as long as",
    "until": r"until|till",
    "after": rf"{LENGTH} after|after {LENGTH} (of|with|without)",
}
_ANY_MARKER: Final = "|".join(f"(?P<m_{name}>{pattern})" for name, pattern in _MARKERS.items())
_JOINTS: Final = (",", "and", "then", "but")
_PREVENTION: Final = r"(keep|stop|prevent) (\w+ ){1,4}from \w+ing"
_LATER: Final = rf"(?:wait (?:for )?|after |in ){LENGTH}|{LENGTH} later"
_NO_TRIGGER: Final = 'That does not say when. Begin with "when", or give a time of day.'
_NO_INTERVAL: Final = (
    'A rule can repeat only at an interval that divides an hour or a day, with no "at" or "until".'
)


@dataclass
class _Clauses:
    """The parts of one rule, as they are read."""

    referents: Sequence[Entity]
    steps: list[Step] = field(default_factory=list)
    marked: dict[str, list[Condition]] = field(default_factory=dict)
    delay: float = 0
    layout: Layout = field(default_factory=Layout)


class RuleReader:
    """With ``guesses``, a model is asked about a clause or a command that code cannot read."""

    def __init__(self, around: Surroundings, sentence: str, guesses: Guesses | None = None) -> None:
        self._around, self._guesses = around, guesses
        self._text, self._spoken = spoken_words(sentence)
        self._sensed: Sequence[Entity] = ()
        """The devices of the last trigger that was read."""

    def read(self) -> list[Rule]:
        """Raises ``Declined``."""
        if is_prohibition(self._spoken) or cut(_PREVENTION, self._spoken)[0]:
            raise Declined("A taught rule cannot forbid anything. For that, write a guard.")
        rules = settled(self._rules(self._spoken, (), 1 if self._guesses else MAX_RULES))
        # "On weekdays, start the pump at 8 am and stop it at 8 pm."
        days = {rule.days for rule in rules} - {()}
        if len(days) == 1 and all(rule.at for rule in rules) and len(rules) == 2:
            first, last = rules
            if not (first.days and last.days) and first.at[0].isdecimal() and first.at < last.at:
                return [replace(rule, days=min(days)) for rule in rules]
        return rules

    def _rules(self, spoken: list[Word], referents: Sequence[Entity], most: int) -> list[Rule]:
        """As two rules or more if each half has a trigger of its own, and otherwise as one."""
        for place in range(2, len(spoken) - 1) if most > 1 else ():
            if spoken[place] in _JOINTS and spoken[place - 1] not in _JOINTS:
                head, tail = spoken[:place], _trimmed(spoken[place:])
                # In "when A, do X and do Y if B", the "if" starts no rule of its own.
                if "if" in tail[1:] and "if" not in head and not cut("when|at", tail)[0]:
                    continue
                with suppress(Declined):
                    first, meant = self._rule(head, referents)
                    return [*first, *self._rules(tail, meant, most - 1)]
        return self._rule(spoken, referents)[0]

    def _rule(
        self, spoken: list[Word], referents: Sequence[Entity]
    ) -> tuple[list[Rule], Sequence[Entity]]:
        spoken = without("from now on|in (the )?future", spoken)
        calendar, rest = take_calendar(spoken)
        times = {word.start for word in spoken} - {word.start for word in rest}
        later, rest = cut(_LATER, rest) if cut(r"if (\S+ )+still", rest)[0] else (None, rest)
        if calendar.follows_the_sun:
            self._around.require_sun()
        clauses = _Clauses(referents)
        for marker, opening, chunk in _gathered(list(_chunks(_trimmed(rest)))):
            # "When A and when B" may mean either, or both.
            if (
                marker in clauses.marked
                and marker != "unless"
                and (clauses.steps or marker == "when")
            ):
                raise NotUnderstood(f"{opening} {quoted(self._text, chunk)}")
            if marker and not chunk:
                raise NotUnderstood(opening)
            if not marker:
                self._take_steps(clauses, chunk)
            elif clauses.steps:
                self._take_clause(clauses, marker, opening, chunk)
            else:
                self._take_opening(clauses, marker, opening, chunk)
        if not clauses.steps:
            raise NotUnderstood(quoted(self._text, spoken))
        check_scope(self._text, spoken, times, clauses.layout)
        if cut("(water|irrigate) (the|my|our)", rest)[0] and _is_endless(calendar, clauses):
            raise Declined('For how long is it to be watered? Add, say, "for 10 minutes".')
        if later:
            _merge_second_look(clauses, later[0])
        return _assembled(calendar, clauses, is_kept="keep" in rest), clauses.referents

    def _take_opening(
        self, clauses: _Clauses, marker: str, opening: str, chunk: list[Word]
    ) -> None:
        """A clause that the steps may follow. A comma or an order is the likeliest border."""
        places = [n for n in range(1, len(chunk)) if chunk[n] == "," or starts_a_step(chunk[n:])]
        likely = sorted(places, key=lambda n: chunk[n] != "," or not starts_a_step(chunk[n + 1 :]))
        others = [n for n in range(len(chunk), 0, -1) if n not in places]
        refusals = []
        for place in (likely[:1] or others[:1]) if self._guesses else [*likely, *others]:
            trial = replace(clauses, marked=dict(clauses.marked), layout=deepcopy(clauses.layout))
            trial.layout.has_opening_clause |= marker in ("when", "if", "after")
            try:
                self._take_clause(trial, marker, opening, _trimmed(chunk[:place]))
                if rest := _trimmed(chunk[place:]):
                    self._take_steps(trial, rest)
            except Declined as refusal:
                refusals.append(refusal)
            else:
                vars(clauses).update(vars(trial))
                return
        raise refusals[0] if refusals else NotUnderstood(opening)

    def _take_clause(self, clauses: _Clauses, marker: str, opening: str, said: list[Word]) -> None:
        reader = ConditionReader(self._around, self._text, clauses.referents, self._sensed)
        try:
            found = reader.read(said)
        except NotUnderstood:
            if not (self._guesses and (guess := self._guesses.condition(self._text, said))):
                raise
            found, reader.referents = [guess], [test.entity for test in guess.tests]
        if marker in ("unless", "until"):
            found = [single(found, quoted(self._text, said))]
            clauses.layout.exceptions.append(said[-1].start)
        elif marker != "after" or not opening.startswith("after "):
            _check_length(clauses.steps, found[-1], said)
        if marker == "after":
            # A light must not go off two minutes after the motion stopped, if it has begun again.
            tests = [test for each in found for test in each.tests]
            is_still = all(t.entity.device_class in MOTION and t.value == "off" for t in tests)
            if is_still or opening.startswith("after"):
                found = [replace(each, held=each.held + length(opening)) for each in found]
            else:
                clauses.delay = length(opening)
            marker = "when"
        clauses.marked[marker] = [*clauses.marked.get(marker, ()), *found]
        if marker in ("when", "if"):
            self._sensed = reader.referents
        is_commanded = marker in ("when", "if") and any(e.controls for e in reader.referents)
        if not clauses.steps and (is_commanded or not clauses.referents):
            clauses.referents = reader.referents

    def _take_steps(self, clauses: _Clauses, said: list[Word]) -> None:
        reader = StepReader(self._around, self._text, clauses.referents)
        try:
            clauses.steps = reader.read(said)
        except NotUnderstood:
            if not (self._guesses and (guess := self._guesses.step(self._text, said))):
                raise
            clauses.steps = [guess]
        clauses.layout.steps = said[-1].start
        clauses.layout.has_several_steps = reader.has_several
        clauses.layout.ends_in_a_message = reader.ends_in_a_message
        clauses.referents = reader.referents


def _check_length(steps: Sequence[Step], last: Condition, said: Sequence[Word]) -> None:
    """In "turn on the light when the door opens for 5 minutes", either may last that long."""
    test, lasting = last.tests[0], cut(rf"for {LENGTH}$", said)[0]
    is_momentary = test.value == "on" and (last.is_change or test.entity.device_class in MOTION)
    if lasting and is_momentary and any(isinstance(s, Set) and s.value == "on" for s in steps):
        raise Declined(
            f'Is "{lasting[0]}" how long to keep it on, or how long to wait first? '
            'Say it again, beginning with "when".'
        )


def _is_endless(calendar: Calendar, clauses: _Clauses) -> bool:
    has_end = calendar.end or {"until", "while"} & clauses.marked.keys()
    return not has_end and all(
        isinstance(s, Set) and s.value in ("on", "open") for s in clauses.steps
    )


def _merge_second_look(clauses: _Clauses, later: str) -> None:
    """ "When it opens, wait 5 minutes, and if it is still open" is "when it stays open so long"."""
    triggers, again = clauses.marked.get("when", []), clauses.marked.pop("if", [])
    if len(triggers) != 1 or [each.tests for each in again] != [triggers[0].tests]:
        raise Declined(f'Conditions are judged at once. Say "for" in place of "{later}".')
    clauses.marked["when"] = [replace(triggers[0], held=triggers[0].held + length(later))]


def _trimmed(spoken: Sequence[Word]) -> list[Word]:
    inner = [n for n, word in enumerate(spoken) if word not in (*_JOINTS, "please")]
    return list(spoken[inner[0] : inner[-1] + 1]) if inner else []


def _chunks(spoken: list[Word]) -> Iterator[tuple[str, str, list[Word]]]:
    """Each marker's name and words, and what follows it. The first may have no marker."""
    marker = opening = ""
    while True:
        found, _ = cut(_ANY_MARKER, spoken)
        place = found.string[: found.start()].count(" ") if found else len(spoken)
        if (chunk := _trimmed(spoken[:place])) or marker:
            yield marker, opening, chunk
        if not found:
            return
        marker = next(name for name in _MARKERS if found[f"m_{name}"])
        opening = found[0]
        spoken = spoken[place + len(opening.split()) - opening.endswith("without") :]


def _gathered(chunks: list[tuple[str, str, list[Word]]]) -> list[tuple[str, str, list[Word]]]:
    """With the steps together, for "run the fan when it is humid, and stop it 10 minutes later"."""
    if len(chunks) == 2 and not chunks[0][0]:
        marker, opening, last = chunks[1]
        for place in range(1, len(last) - 1):
            if last[place] in ("and", "then") and starts_a_step(last[place + 1 :]):
                steps = [*chunks[0][2], *last[place:]]
                return [("", "", steps), (marker, opening, _trimmed(last[:place]))]
    return chunks


def _assembled(calendar: Calendar, clauses: _Clauses, is_kept: bool) -> list[Rule]:
    marked, steps = dict(clauses.marked), list(clauses.steps)
    is_scheduled = bool(calendar.at or calendar.interval)
    if is_scheduled and (clauses.delay or any(c.is_change for c in marked.get("when", ()))):
        raise Declined("That has both a time and something that happens. A rule has one trigger.")
    if calendar.interval and (calendar.at or "until" in marked or not _divides(calendar.interval)):
        raise Declined(_NO_INTERVAL)
    if is_kept and not is_scheduled and all(isinstance(step, Set) for step in steps):
        # "Keep it off when the window is open" is said for "while".
        for marker in ("when", "if") if not (clauses.delay or "until" in marked) else ():
            if marker in marked and not any(each.is_change for each in marked[marker]):
                marked["while"] = [*marked.get("while", ()), *marked.pop(marker)]
    triggers = [] if is_scheduled else marked.pop("when", []) or marked.pop("if", [])
    lasts = marked.pop("until", [])
    conditions = [replace(c, unless=m == "unless") for m, found in marked.items() for c in found]
    # In "when the door opens and nobody is home", only the opening is what happens.
    if any(each.is_change for each in triggers) and not any(each.held for each in triggers):
        conditions += [each for each in triggers if not each.is_change]
        triggers = [each for each in triggers if each.is_change]
    events = [
        c for c in (*triggers, *conditions, *lasts) if "event" in [t.relation for t in c.tests]
    ]
    if events and (len(triggers) != 1 or events != triggers):
        raise Declined("An event lasts only a moment, so it can be nothing but the one trigger.")
    if len(lasts) > 1:
        raise Declined('A rule has only one "until".')
    steps = [Wait(clauses.delay), *steps] if clauses.delay else steps
    steps += [Wait(lasts[0]), *undoing(steps)] if lasts else []
    rule = Rule(tuple(steps), tuple(triggers), calendar.at, tuple(conditions), None, calendar.days)
    if triggers and calendar.end and not calendar.start and calendar.is_until:
        return [rule, Rule(tuple(undoing(steps)), at=calendar.end)]
    if triggers or calendar.interval:
        return [replace(rule, hours=calendar.hours, interval=calendar.interval)]
    if calendar.at and not calendar.hours:
        return [rule]
    if "while" in marked and not calendar.at:
        return [_while(replace(rule, hours=calendar.hours), marked["while"], is_kept)]
    start = calendar.at or calendar.start
    # "Turn on the porch light at night" gives both ends. "Boil it in the morning" has none.
    is_lit = start == "sunset" and all(isinstance(s, Set) and s.value == "on" for s in steps)
    is_vague = calendar.is_vague and not is_lit
    if not (start and calendar.end) or (calendar.at and calendar.start) or is_vague:
        raise Declined(_NO_TRIGGER)
    # "From sunset to 23:00". Its end may fall on the next day.
    is_overnight = not (start[0].isdecimal() and start < calendar.end < "24:01")
    ending = Rule(tuple(undoing(steps)), at=calendar.end.replace("24:00", "00:00"))
    return [replace(rule, at=start), replace(ending, days=() if is_overnight else calendar.days)]


def _divides(interval: float) -> bool:
    spans = ((60_000, 3_600_000), (3_600_000, 86_400_000))
    return any(not (interval % unit or span % interval) and interval < span for unit, span in spans)


def _while(rule: Rule, during: list[Condition], is_kept: bool) -> Rule:
    """ "Keep it on while ..." insists. "Run it while ..." starts it, and stops it afterwards."""
    if not all(isinstance(step, Set) and step.value != PRESSED for step in rule.steps):
        raise Declined('Only a device\'s state can last "while" something holds. Say "when".')
    if is_kept:
        return rule
    whole = single(during, "while")
    over = Condition(tuple(map(inverse, whole.tests)), len(whole.tests) > 1 and not whole.every)
    others = tuple(each for each in rule.conditions if each not in during)
    steps = (*rule.steps, Wait(over), *undoing(rule.steps))
    return replace(rule, triggers=tuple(during), conditions=others, steps=steps)
