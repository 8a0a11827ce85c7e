"""Reads a sentence into rules.

Times are taken out first. What is left is cut at "when", "if", "unless" and the like, into clauses
and one run of steps. Where a clause ends and the steps begin is found by trying each place. A
reading counts only if it uses every word.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Final

from volition.devices.entity import Entity
from volition.llm.english.clauses import is_prohibition
from volition.llm.english.words import Word, cut, quoted, without
from volition.teaching.assembly import (
    Clauses,
    assembled,
    check_steps,
    is_endless,
    merge_second_look,
)
from volition.teaching.calendar import LENGTH, check_half_of_day, length, take_calendar
from volition.teaching.conditions import ConditionReader, single
from volition.teaching.guesses import Guesses
from volition.teaching.rule import (
    MAX_RULES,
    Condition,
    Declined,
    NotUnderstood,
    Rule,
    Set,
    Step,
    UnclearHour,
)
from volition.teaching.scope import Part, check_scope, joined
from volition.teaching.senses import MOTION
from volition.teaching.spelling import spoken_words
from volition.teaching.steps import StepReader, starts_a_step
from volition.teaching.surroundings import Surroundings
from volition.teaching.variables import settled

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
_PREVENTION: Final = (
    r"(keep|stop|prevent) (\w+ ){1,4}from \w+ing|"
    r"(stop|quit|avoid) (turn|switch|open|clos|lock|unlock|sett|notify|tell|send|remind)ing"
)
_LATER: Final = rf"(?:wait (?:for )?|after |in ){LENGTH}|{LENGTH} later"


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
        try:
            parts = self._parts(self._spoken, (), 1 if self._guesses else MAX_RULES)
            rules = settled(joined(self._spoken, parts))
        except Declined:
            if self._guesses or not (terse := self._without_when()):
                raise
            return terse
        return rules

    def _without_when(self) -> list[Rule]:
        """As in "hall motion -> light on". What can be commanded is no trigger here, since
        "lamp on, fan off" may be two orders."""
        with suppress(Declined):
            if "," in self._spoken and not cut(_ANY_MARKER, self._spoken)[0]:
                rules = settled(self._rule([Word("when", 0, 0), *self._spoken], ())[0])
                causes = [test.entity for each in rules[0].triggers for test in each.tests]
                if causes and not any(entity.controls for entity in causes):
                    return rules
        return []

    def _parts(self, spoken: list[Word], referents: Sequence[Entity], most: int) -> list[Part]:
        """As two rules or more if each half has a trigger of its own, and otherwise as one."""
        for place in range(2, len(spoken) - 1) if most > 1 else ():
            if spoken[place] in _JOINTS and spoken[place - 1] not in _JOINTS:
                head, tail = spoken[:place], _trimmed(spoken[place:])
                # In "when A, do X and do Y if B", the "if" starts no rule of its own.
                if "if" in tail[1:] and "if" not in head and not cut("when|at", tail)[0]:
                    continue
                try:
                    first, meant = self._rule(head, referents)
                except Declined:
                    continue
                try:
                    rest = self._again(first, tail) or self._parts(tail, meant, most - 1)
                except UnclearHour:
                    raise
                except Declined:
                    continue
                return [Part(head, first), *rest]
        return [Part(spoken, self._rule(spoken, referents)[0])]

    def _again(self, first: list[Rule], tail: list[Word]) -> list[Part]:
        """For a time that stands alone: "feed the cat at 7 am and at 6 pm"."""
        calendar, rest = take_calendar(tail)
        if rest or not (len(first) == 1 and first[0].at and calendar.at) or calendar.hours:
            return []
        if calendar.follows_the_sun:
            self._around.require_sun()
        return [Part(tail, [replace(first[0], at=calendar.at, days=calendar.days)])]

    def _rule(
        self, spoken: list[Word], referents: Sequence[Entity]
    ) -> tuple[list[Rule], Sequence[Entity]]:
        spoken = without("from now on|in (the )?future|(thanks|thank you|thx)$", spoken)
        calendar, rest = take_calendar(spoken)
        times = {word.start for word in spoken} - {word.start for word in rest}
        later, rest = cut(_LATER, rest) if cut(r"if (\S+ )+still", rest)[0] else (None, rest)
        check_half_of_day(spoken, calendar.at or calendar.start, calendar.end)
        if calendar.follows_the_sun:
            self._around.require_sun()
        clauses = Clauses(referents)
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
        clauses.layout.has_clause = bool({"when", "if"} & clauses.marked.keys())
        check_scope(self._text, spoken, times, clauses.layout)
        if cut("(water|irrigate) (the|my|our)", rest)[0] and is_endless(calendar, clauses):
            raise Declined('For how long is it to be watered? Add, say, "for 10 minutes".')
        if later:
            merge_second_look(clauses, later[0])
        rules = assembled(calendar, clauses, is_kept="keep" in rest)
        check_steps(rules[0], is_kept="keep" in rest)
        return rules, clauses.referents

    def _take_opening(self, clauses: Clauses, marker: str, opening: str, chunk: list[Word]) -> None:
        """A clause that the steps may follow. A comma or an order is the likeliest border."""
        places = [n for n in range(1, len(chunk)) if chunk[n] == "," or starts_a_step(chunk[n:])]
        likely = sorted(places, key=lambda n: chunk[n] != "," or not starts_a_step(chunk[n + 1 :]))
        # In "when Ann leaves the hall turn off the lamp", "the hall" is no part of the order.
        orders = [n for n in places if chunk[n - 1] not in ("should", "must", "will", "to", "is")]
        others = [n for n in range(len(chunk), max(orders, default=0), -1) if n not in places]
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

    def _take_clause(self, clauses: Clauses, marker: str, opening: str, said: list[Word]) -> None:
        reader = ConditionReader(self._around, self._text, clauses.referents, self._sensed)
        try:
            found = reader.read(said)
        except NotUnderstood:
            if not (self._guesses and (guess := self._guesses.condition(self._text, said))):
                raise
            found, reader.referents = [guess], [test.entity for test in guess.tests]
        if opening == "after" and not (found[-1].is_change or cut("is|are|has|have", said)[0]):
            raise NotUnderstood(f"after {quoted(self._text, said)}")  # "After the rain"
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

    def _take_steps(self, clauses: Clauses, said: list[Word]) -> None:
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


def _continues(spoken: Sequence[Word]) -> bool:
    """Whether words are a further step, which may leave out its verb: "and off 5 minutes later"."""
    is_reversal = cut(rf"^((go|come) )?(on|off) (again )?({_LATER})$", spoken)[0]
    return starts_a_step(spoken) or bool(is_reversal)


def _gathered(chunks: list[tuple[str, str, list[Word]]]) -> list[tuple[str, str, list[Word]]]:
    """With the steps together, for "run the fan when it is humid, and stop it 10 minutes later"."""
    if len(chunks) == 2 and not chunks[0][0]:
        marker, opening, last = chunks[1]
        for place in range(1, len(last) - 1):
            if last[place] in ("and", "then") and _continues(last[place + 1 :]):
                steps = [*chunks[0][2], *last[place:]]
                return [("", "", steps), (marker, opening, _trimmed(last[:place]))]
    return chunks
