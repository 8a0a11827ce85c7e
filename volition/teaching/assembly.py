"""Makes rules of the times, clauses and steps that were read from a sentence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Final

from volition.devices.entity import PRESSED, Entity
from volition.teaching.calendar import Calendar, days_of_the_next, length
from volition.teaching.conditions import single
from volition.teaching.rule import Condition, Declined, Rule, Set, Step, Wait
from volition.teaching.scope import Layout
from volition.teaching.senses import inverse
from volition.teaching.steps import undoing

_NO_TRIGGER: Final = 'That does not say when. Begin with "when", or give a time of day.'
_NO_INTERVAL: Final = (
    'A rule can repeat only at an interval that divides an hour or a day, with no "at" or "until".'
)


@dataclass
class Clauses:
    """The parts of one rule, as they are read."""

    referents: Sequence[Entity]
    steps: list[Step] = field(default_factory=list)
    marked: dict[str, list[Condition]] = field(default_factory=dict)
    delay: float = 0
    layout: Layout = field(default_factory=Layout)


def assembled(calendar: Calendar, clauses: Clauses, is_kept: bool) -> list[Rule]:
    """One rule, or two if it has an end. ``is_kept`` is whether "keep" was said."""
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
    end = calendar.end.replace("24:00", "00:00")
    ending = Rule(tuple(undoing(steps)), at=end, days=days_of_the_next(calendar.days, start, end))
    return [replace(rule, at=start), ending]


def check_steps(rule: Rule, is_kept: bool) -> None:
    """Raises ``Declined`` for steps that were read word by word, and cannot be what was meant."""
    waits = [step.until for step in rule.steps if isinstance(step, Wait)]
    period = rule.interval or 86_400_000 * (7 if len(rule.days) == 1 else 1)
    if rule.is_scheduled and sum(w for w in waits if not isinstance(w, Condition)) >= period:
        raise Declined("That would begin again before it had ended. A rule has no last day.")
    if is_kept and rule.triggers and not waits and any(isinstance(s, Set) for s in rule.steps):
        raise Declined('For how long is it to be kept so? Say "for", "until" or "while".')
    for one, other in pairwise(rule.steps):
        if not (isinstance(one, Set) and isinstance(other, Set)):
            continue
        if (one.entity, one.key) == (other.entity, other.key) and one.value != other.value:
            raise Declined(f"That gives {one.entity.name} two states at once. Add a wait between.")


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


def is_endless(calendar: Calendar, clauses: Clauses) -> bool:
    """Whether it switches something on, and nothing says when that ends."""
    has_end = calendar.end or {"until", "while"} & clauses.marked.keys()
    return not has_end and all(
        isinstance(s, Set) and s.value in ("on", "open") for s in clauses.steps
    )


def merge_second_look(clauses: Clauses, later: str) -> None:
    """ "When it opens, wait 5 minutes, and if it is still open" is "when it stays open so long"."""
    triggers, again = clauses.marked.get("when", []), clauses.marked.pop("if", [])
    if len(triggers) != 1 or [each.tests for each in again] != [triggers[0].tests]:
        raise Declined(f'Conditions are judged at once. Say "for" in place of "{later}".')
    clauses.marked["when"] = [replace(triggers[0], held=triggers[0].held + length(later))]
