"""The lengths of time, times of day and weekdays in a sentence."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Final

from volition.llm.english.words import Word, cut, number, without
from volition.teaching.rule import Declined, NotUnderstood, UnclearHour
from volition.terms.daytimes import WEEKDAYS
from volition.terms.durations import show_duration

MAX_LENGTH: Final = 31 * 86_400_000
_MS: Final = {"s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000, "w": 604_800_000}
_UNIT: Final = r"(?:second|sec|minute|min|hour|hr|day|week)s?|[smh]"
_AMOUNT: Final = r"(?:a )?(?:half|quarter)(?: of)?(?: an?)?|an?|one|\d+(?:\.\d+)?"
_PIECE: Final = rf"({_AMOUNT})( and a half)? ({_UNIT})( and a half)?"
LENGTH: Final = rf"(?:{_PIECE}(?: (?:and )?\d+ (?:{_UNIT}))?)"

_SUN: Final = {"sunrise": "sunrise", "sunup": "sunrise", "dawn": "dawn", "daybreak": "dawn"} | {
    **dict.fromkeys(("sunset", "sundown", "dark"), "sunset"),
    **dict.fromkeys(("dusk", "nightfall"), "dusk"),
}
_SUN_TIME: Final = rf"(?:{LENGTH} (?:before|after) )?(?:{'|'.join(_SUN)})"
_CLOCK: Final = (
    r"(?:(?:half|(?:a )?quarter) (?:past|to) )?\d\d?(?:[:. ][0-5]\d)?(?: oclock)?(?: [ap]m)?"
    rf"(?! (?:percent|degrees|{_UNIT}|k|w|watts|lux)\b)"
)
_TIME: Final = rf"(?:{_SUN_TIME}|(?:12 )?(?:noon|midday|midnight)|{_CLOCK})"
_PART: Final = r"morning|afternoon|evening|night"
_TIMED: Final = rf"{_TIME}(?: (?:in the|at) (?:{_PART}))?"
DAY: Final = rf"(?:(?:{'|'.join(WEEKDAYS)})s?|mon|tues?|wed|thu|thurs|fri|sat)"
_DAYS: Final = (
    rf"(?:{DAY}(?: (?:to|through|thru) {DAY})?|(?:week|work|working|school) ?days?|weekends?)"
)
_SUN_CLAUSES: Final = {
    "sunset": r"the sun (sets|goes down)|it (gets|turns|becomes) dark( outside)?",
    "sunrise": r"the sun (rises|comes up)|it (gets|turns|becomes) light( outside)?",
}
_NIGHT: Final = ("sunset", "sunrise")
_SPANS: Final = {
    r"(at|during the|in the|every|each) night( ?time)?|overnight|at nighttime": _NIGHT,
    r"(it is|its) (dark|night( ?time)?)( outside| out)?(?! in)|the sun (is down|has set)": _NIGHT,
    r"(during|in) the (day( ?time)?|daylight)|it is (light outside|daytime)|the sun is up": (
        _NIGHT[::-1]
    ),
    r"(in|during) the mornings?": ("06:00", "12:00"),
    r"(in|during) the afternoons?": ("12:00", "18:00"),
    r"(in|during) the evenings?": ("18:00", "24:00"),
}
_EXCEPT: Final = r"(but )?(not|never)|except|unless"
_LEAD: Final = r"(?:(?:but |and )?(?:only )?(?:(?:if|when|while) )?(?:(?:it is|the time is) )?)"
"""What may stand before a span or a day, and adds nothing to it."""


def length(text: str) -> float:
    """The milliseconds in words that match ``LENGTH``."""
    total = 0.0
    for amount, half, unit, half_after in re.findall(rf"{_PIECE}\b", text):
        count = number(amount)
        if count is None:
            count = 0.5 if "half" in amount else 0.25 if "quarter" in amount else 1
        total += (count + 0.5 * bool(half or half_after)) * _MS[unit[0]]
    if not 1000 <= total <= MAX_LENGTH:
        raise Declined(f'"{text}" is not between a second and 31 days.')
    return total


def duration(ms: float) -> str:
    """As a plan writes it. ``show_duration`` would round a third unit away."""
    hours, rest = divmod(round(ms), 3_600_000)
    minutes, rest = divmod(rest, 60_000)
    parts = ((hours, "h"), (minutes, "m"), (rest / 1000, "s"))
    return "".join(f"{amount:g}{unit}" for amount, unit in parts if amount)


@dataclass
class Calendar:
    """When a rule applies."""

    at: str = ""
    start: str = ""
    end: str = ""
    days: tuple[int, ...] = ()
    interval: float = 0
    is_daily: bool = False
    is_vague: bool = False
    """Whether its span is a part of the day, such as "in the morning"."""
    is_until: bool = False
    """Whether ``end`` was said as the end of what the rule does, and not of when it applies."""

    @property
    def hours(self) -> tuple[str, str] | None:
        """A span with one end only has a usual other: "after 22:00" lasts through the night.

        With a day it ends at midnight, or else "Friday after 22:00" would take in Friday at 02:00.
        """
        if not (self.start or self.end):
            return None
        if self.days and not self.end and self.start != "00:00":
            return self.start, "24:00"
        if self.start.startswith(("sunset", "dusk")):
            return self.start, self.end or "sunrise"
        is_late = self.start[:1].isdecimal() and self.start >= "18:00"
        end = self.end or ("06:00" if is_late or self.start == "00:00" else "24:00")
        return self.start or "00:00", "24:00" if end == "00:00" else end

    @property
    def follows_the_sun(self) -> bool:
        """Whether it needs the agent's location."""
        return any(time[:1].isalpha() for time in (self.at, self.start, self.end))


def take_calendar(spoken: Sequence[Word]) -> tuple[Calendar, list[Word]]:
    """Its times, and the other words. A second time of one kind stays among those."""
    calendar = Calendar()
    if once := cut(
        rf"(this|next|last|coming) ({_DAYS}|week|{_PART})|from {DAY}(?! (to|thr))", spoken
    )[0]:
        raise Declined(f'"{once[0]}" is a single occasion. For that, use: volition ask')
    # In "open for five minutes after sunset", the five minutes are no offset from the sunset.
    others = without(rf"(for|for (more|longer) than|for over|for at least) {LENGTH}", spoken)
    kept = set(map(id, others))
    masked = [w if id(w) in kept else Word(f"_{w}", w.start, w.end) for w in spoken]
    part, rest = _take_days(calendar, masked)
    regular, rest = cut(rf"(?:once )?(?:every|each) (?P<length>{LENGTH}|hour|minute)|hourly", rest)
    if regular:
        said = regular["length"] or "hour"
        calendar.interval = length(said if " " in said else f"1 {said}")
    if not part and re.search(r"\bat \d", " ".join(rest)):
        found, rest = cut(rf"^(in the|at) ({_PART})", rest)
        part = found[2] if found else ""
    rest = _take_moment(calendar, _take_hours(calendar, rest, part), part)
    if part and not (calendar.at or calendar.hours):
        calendar.is_vague = True
        if part != "night":
            calendar.start, calendar.end = _SPANS[rf"(in|during) the {part}s?"]
        else:
            calendar.start, calendar.end = _NIGHT
    if calendar.days and part == "night" and _reaches_the_morning(calendar):
        raise Declined("That night runs into the next day. Give the day and hours by the clock.")
    return calendar, [Word(word.removeprefix("_"), word.start, word.end) for word in rest]


def check_half_of_day(spoken: Sequence[Word], first: str, then: str) -> None:
    """After 4 pm, "11:30" is more likely that evening than what the 24-hour clock makes of it."""
    if not (first and then[:1].isdecimal()) or cut(r"(0\d|1[3-9]|2\d)[:.]\d\d", spoken)[0]:
        return
    bare = rf"{int(then[:2])}[:.]{then[3:]}(?! [ap]m| in the| at night)"
    if (said := cut(bare, spoken)[0]) and (_minute(then) - _minute(first)) % 1440 > 720:
        raise UnclearHour(said[0])


def days_of_the_next(days: tuple[int, ...], first: str, then: str) -> tuple[int, ...]:
    """The days on which ``then`` falls, if it comes after ``first`` on each of ``days``."""
    is_overnight = _minute(then) <= _minute(first)
    if not (first[0].isdecimal() and then[0].isdecimal()):
        is_overnight = _minute(then) < 720 <= _minute(first)
    return tuple(sorted((day + is_overnight) % 7 for day in days))


def _minute(time: str) -> int:
    """Of the day. For the sun's times it is only a rough one."""
    if time[0].isdecimal():
        return 60 * int(time[:2]) + int(time[3:])
    return 60 * (20 if time.startswith(("sunset", "dusk")) else 6)


def _reaches_the_morning(calendar: Calendar) -> bool:
    last = calendar.at or (replace(calendar, days=()).hours or _NIGHT)[1]
    return last < "12:00" or last.startswith(("sunrise", "dawn"))


def _take_days(calendar: Calendar, spoken: list[Word]) -> tuple[str, list[Word]]:
    """Also gives the part of the day, as in "every morning"."""
    found, rest = cut(
        rf"(?P<except>(?:but )?(?:not|except|unless it is|other than)(?: for)? )?{_LEAD}"
        rf"(?:(?:on|at|every|each|during|from|over) )?(?:the |a )?"
        rf"(?P<days>{_DAYS}(?: (?:, |and |or )*(?:on )?{_DAYS})*)"
        rf"(?: (?P<part>{_PART})s?)?(?: only)?"
        rf"(?: (?:, )?(?:except|but not) (?:on )?"
        rf"(?P<spared>{_DAYS}(?: (?:, |and |or )*{_DAYS})*))?",
        spoken,
    )
    if found:
        days = _days(found["days"]) - _days(found["spared"] or "")
        calendar.days = tuple(sorted(set(range(7)) - days if found["except"] else days))
        if not calendar.days or (found["except"] and found["part"]):
            raise NotUnderstood(found[0])
    daily, rest = cut(rf"(?:every|each) (?:single )?(?:day|({_PART}))|daily|everyday|nightly", rest)
    calendar.is_daily = bool(found or daily)
    nightly = "night" if daily and daily[0] == "nightly" else ""
    return (found and found["part"]) or (daily and daily[1]) or nightly, rest


def _days(text: str) -> set[int]:
    days: set[int] = set()
    names = [name[:3] for name in WEEKDAYS]
    for each in re.findall(_DAYS, text):
        ends = [names.index(word[:3]) for word in re.findall(DAY, each)]
        if ends:
            days |= {(ends[0] + n) % 7 for n in range((ends[-1] - ends[0]) % 7 + 1)}
        else:
            days |= {5, 6} if each.startswith("weekend") else {0, 1, 2, 3, 4}
    return days


def _take_hours(calendar: Calendar, spoken: list[Word], part: str) -> list[Word]:
    """A span, or all but a span, as in "except after 10 pm"."""
    rest = _take_span(calendar, spoken, part)
    left = set(map(id, rest))
    first = next((n for n, word in enumerate(spoken) if id(word) not in left), 0)
    negation, before = cut(f"({_EXCEPT})$", spoken[:first])
    hours = replace(calendar, days=()).hours
    if not (negation and hours) or calendar.is_until:
        return rest
    # "The door is not" still awaits its last word, and "it is not" does not.
    if before[-1:] in (["is"], ["are"]):
        return rest
    end, start = hours
    calendar.start, calendar.end, calendar.is_vague = start.replace("24:00", "00:00"), end, True
    return [*before, *rest[first:]]


def _take_span(calendar: Calendar, spoken: list[Word], part: str) -> list[Word]:
    found, rest = cut(
        rf"{_LEAD}(?:between |from |(?=\d\d?(?::\d\d(?: [ap]m)?| [ap]m) to (?:\d\d?:|\S+ [ap]m)))"
        rf"(?P<start>{_TIMED}) (?:and|to|until|till) (?P<end>{_TIMED})",
        spoken,
    )
    if found and not re.fullmatch(r"[\d.]+ [\d.]+", f"{found['start']} {found['end']}"):
        calendar.start, calendar.end = _ends(found["start"], found["end"], part)
        is_bare = all(re.fullmatch(r"(1[0-2]|[1-9]):\d\d", found[end]) for end in ("start", "end"))
        if is_bare and not part and calendar.end < calendar.start:
            raise UnclearHour(found["end"])
        return rest
    rest = spoken
    for name, words in (("start", "after|past|later than"), ("end", "before|until|till")):
        # The "past" of "half past nine" begins no span.
        pattern = rf"(?:or )?{_LEAD}(?<!half )(?<!quarter )(?:{words}) (?P<time>{_TIMED})"
        found, others = cut(rf"{LENGTH} (?:before|after) {_TIME}|{pattern}", rest)
        if found and found["time"]:
            setattr(calendar, name, _time(found["time"], part))
            calendar.is_until = "until" in found[0] or "till" in found[0]
            rest = others
    for pattern, span in _SPANS.items() if not calendar.hours else ():
        found, others = cut(
            rf"{_TIME} (?:in the|at) (?:{_PART})|(?P<span>{_LEAD}(?:{pattern}))", rest
        )
        # "Tell me in the morning" puts the message off, which a rule cannot do.
        if found and found["span"] and not re.search(r"\b(me|us) in the \w+g\b", found.string):
            calendar.start, calendar.end = span
            calendar.is_vague = True
            return others
    return rest


def _ends(start: str, end: str, part: str) -> tuple[str, str]:
    """One end may borrow from the other, as in "between 1 and 5 in the morning"."""
    last = _time(end, part, is_bare_allowed=":" in start)
    if not re.fullmatch(r"([1-9]|1[0-2])(:\d\d)?", start) or (":" in start and end[-1].isdecimal()):
        return _time(start, part), last
    if not last[0].isdecimal():
        return _time(start, part), last
    # The nearer of the two: "from 10 to 6 am" begins at 22:00.
    readings = sorted(_time(f"{start} {half}", "") for half in ("am", "pm"))
    return max((time for time in readings if time < last), default=readings[-1]), last


def _take_moment(calendar: Calendar, spoken: list[Word], part: str) -> list[Word]:
    for event, pattern in _SUN_CLAUSES.items():
        lead = rf"(?:(?P<offset>{LENGTH} (?:before|after))|when|whenever|once|as soon as|as)"
        found, rest = cut(rf"{lead} (?:{pattern})", spoken)
        if found:
            calendar.at = _time(f"{found['offset'] or ''} {event}".strip(), "")
            return rest
    found, rest = cut(
        rf"(?:at |when it is |(?={LENGTH} (?:before|after)|\d\d?(?::\d\d)? [ap]m))"
        rf"(?P<time>{_TIMED})(?: sharp)?",
        spoken,
    )
    if not found:
        return spoken
    # "Keep the study at 21" gives a level.
    is_level = {"set", "keep", "hold"} & set(rest) and not {"to", "on", "off"} & set(rest)
    if is_level and number(found["time"]) is not None:
        return spoken
    is_early = calendar.is_daily and found["time"] in ("5", "6", "7", "8", "9")
    calendar.at = _time(found["time"], part, is_bare_allowed=is_early)
    return rest


def _time(text: str, part: str, is_bare_allowed: bool = False) -> str:
    """As in "07:30" or "sunset-30m", for words that match ``_TIMED``."""
    said = text
    if own := re.search(rf" (?:in the|at) ({_PART})$", text):
        text, part = text[: own.start()], own[1]
    if event := _SUN.get(text.rpartition(" ")[2]):
        offset = re.match(rf"(?P<length>{LENGTH}) (?P<side>before|after)", text)
        if offset and length(offset["length"]) > 12 * _MS["h"]:
            raise Declined(f'"{said}" is over 12 hours from the sun\'s time.')
        sign = "-" if offset and offset["side"] == "before" else "+"
        return event + (sign + show_duration(length(offset["length"])) if offset else "")
    if text.endswith(("noon", "midday", "midnight")):
        return "00:00" if text.endswith("midnight") else "12:00"
    clock = re.search(r"(\d+)(?:[:. ](\d\d))?", text)
    assert clock is not None
    hour, minutes = int(clock[1]), int(clock[2] or 0)
    half = text[-2:] if text.endswith(("am", "pm")) else ""
    if hour > 24 or (hour > 12 and half == "am"):
        raise Declined(f'"{said}" is not a time of day.')
    if 1 <= hour <= 12 and (half or not clock[1].startswith("0")):
        if not half and part:
            half = "am" if part == "morning" or (part == "night" and hour % 12 < 6) else "pm"
        if half:
            hour = hour % 12 + 12 * (half == "pm")
        elif not (clock[2] or is_bare_allowed):
            raise UnclearHour(said)
    minutes += 30 * ("half" in text) + 15 * ("quarter" in text) * (-1 if " to " in text else 1)
    return "{:02}:{:02}".format(*divmod((60 * hour + minutes) % 1440, 60))
