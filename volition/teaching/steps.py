"""Reads what a rule is to do: commands, messages, listed goals, and the waits between them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Final

from volition.devices.entity import STATE, Entity, Value
from volition.devices.language.commands import CommandReader, Reading
from volition.devices.language.nouns import BLINDS
from volition.devices.language.settings import OPPOSITES
from volition.llm.english.clauses import is_order, is_remark
from volition.llm.english.times import NOW, Times, Timing
from volition.llm.english.words import FUNCTION_WORDS, Word, cut, quoted, singular, without, words
from volition.teaching.arguments import spelt, stem
from volition.teaching.calendar import LENGTH, length
from volition.teaching.calls import message_call, read_call
from volition.teaching.rule import Declined, Notify, NotUnderstood, Sensed, Set, Step, Toggle, Wait
from volition.teaching.spelling import QUOTE
from volition.teaching.surroundings import Surroundings

MAX_STEPS: Final = 100

_MESSAGE: Final = r"(?:an? )?(?:push )?(?:notification|message|alert|text|reminder|warning|note)"
_TELL: Final = "notify|tell|alert|warn|remind|ping|message|text|inform|nudge|page"
_WHOM: Final = r"(?:my|our) phones?|(?:both|all) of us|us (?:both|all)|\w+"
_NOTIFY: Final = (
    rf"^(?:(?:{_TELL}) (?P<told>{_WHOM})|let (?P<let>\w+) know|"
    rf"(?:send|give|push) (?:(?P<sent>{_WHOM}) )??{_MESSAGE}(?: to (?P<to>{_WHOM}))?|"
    rf"send (?P<quoted>\w+)(?= {QUOTE})|(?:i|we) (?:want|would like|need) to "
    rf"(?:know|be (?:told|notified|alerted|warned)|get {_MESSAGE})|(?:notify|page)$)"
    r"(?: on my phone)?(?: about (?:it|that))?"
)
_TEXT: Final = r"^(?:, )?(?:that(?: says)?|to|saying|about|with(?: the (?:message|text))?)"
_ALL: Final = r"me|every(one|body)|(my|our) phones?|(\w+ of )?us( \w+)?|"
_PADDING: Final = (
    r"please|automatically|always|immediately|right away|also|again|back(?= on| off| up| down)|"
    r"^(can|could|would) you|^(i want|i would like) you to|^make sure to|^you should"
)
_JOINTS: Final = (",", "and", "then")
_EXCEPTION: Final = "except|but|not|never|apart|other than|excluding|besides"


class _Timeless(Times):
    """Leaves words of time unread, so that a command which still has any is not understood."""

    def take(self, spoken: Sequence[Word]) -> tuple[Timing, list[Word]]:
        return NOW, list(spoken)


def starts_a_step(spoken: Sequence[Word]) -> bool:
    """Whether words begin as an order does."""
    return is_order(spoken) or bool(cut(f"^({_TELL}|let|keep|toggle|wait|then|please)", spoken)[0])


def undoing(steps: Sequence[Step]) -> list[Step]:
    """The commands that take back those among some steps. Raises ``Declined`` if none can."""
    undone: dict[str, Step] = {}
    for step in (step for step in steps if isinstance(step, Set)):
        value = OPPOSITES.get(step.value) if step.key == STATE else None
        if step.entity.kind in ("light", "fan") or step.value in ("heat", "cool"):
            value = value or "off"
        # To lock a door or shut the water for a while is not to ask that it then be opened.
        if value in ("unlocked", "open") and step.entity.device_class not in BLINDS:
            value = None
        if value is None and step.entity.id not in undone:
            raise Declined(f"Say what {step.entity.name} is to be set to afterwards.")
        undone.setdefault(step.entity.id, Set(step.entity, STATE, value))
    if not undone:
        raise Declined("Only a command to a device can last for a while.")
    return list(undone.values())


class StepReader:
    """``referents`` are what "it" means, and become the devices of each command that is read."""

    def __init__(self, around: Surroundings, text: str, referents: Sequence[Entity]) -> None:
        self._around, self._text = around, text
        self.referents = referents
        self.has_several = False
        """Whether the words were several orders, or an order that is put off."""
        self.ends_in_a_message = False
        """Whether the last order was a message whose text is not in quotation marks."""

    def read(self, spoken: Sequence[Word]) -> list[Step]:
        """The steps in the order of their times. Raises ``Declined``."""
        timed: list[tuple[float, Step]] = []
        base = 0.0
        pieces = self._pieces(spoken)
        for is_next, piece in pieces:
            if self.ends_in_a_message and not cut(_NOTIFY, piece)[0]:
                raise _part_of_the_message(quoted(self._text, piece))
            base = max((time for time, _ in timed), default=base) if is_next and timed else base
            pause, piece = cut(rf"^wait (?:for )?(?P<length>{LENGTH})", piece)
            delay, piece = cut(rf"(?:after|in) (?:another )?{LENGTH}|{LENGTH} later", piece)
            if pause or (delay and not piece):
                base += length((pause or delay or "")[0])
                timed.append((base, Wait(0)))
            start = base + (length(delay[0]) if delay and piece else 0)
            lasting, piece = cut(rf"for (?P<length>{LENGTH})", piece)
            steps = self._steps(piece) if piece else []
            if (delay or lasting) and self.ends_in_a_message and piece[-1].start < spoken[-1].start:
                raise _part_of_the_message((delay or lasting or "")[0])
            timed += [(start, step) for step in steps]
            if lasting:
                timed += [(start + length(lasting["length"]), step) for step in undoing(steps)]
        found = list(_with_waits(timed))
        if not found:
            raise NotUnderstood(quoted(self._text, spoken))
        self.has_several = len(pieces) > 1 or isinstance(found[0], Wait)
        if len(found) > MAX_STEPS:
            raise Declined(f"A rule has at most {MAX_STEPS} steps, and that has {len(found)}.")
        return found

    def _pieces(self, spoken: Sequence[Word]) -> list[tuple[bool, list[Word]]]:
        """Each with whether "then" leads to it. A list of devices stays in one piece."""
        pieces: list[tuple[bool, list[Word]]] = [(False, [])]
        joints: list[Word] = []
        spoken = without(_PADDING, spoken)
        for place, word in enumerate(spoken):
            if word in _JOINTS and spoken[place : place + 3] != ["and", "a", "half"]:
                joints.append(word)
                continue
            rest = spoken[place:]
            is_new = (
                starts_a_step(rest)
                or self._is_listed(rest)
                or cut(f"^(((go|come) )?(off|on)|after|{LENGTH})|{_NOTIFY}", rest)[0]
            )
            if joints and (is_new or "then" in joints):
                pieces.append(("then" in joints, []))
            elif pieces[-1][1]:
                pieces[-1][1].extend(joints)
            joints = []
            pieces[-1][1].append(word)
        return [piece for piece in pieces if piece[1]]

    def _is_listed(self, spoken: Sequence[Word]) -> bool:
        return any(spelt(shape.name)[:1] == [stem(spoken[0])] for shape in self._around.runnable)

    def _steps(self, piece: list[Word]) -> list[Step]:
        refusal = None
        try:
            if run := read_call(self._around.runnable, self._text, piece):
                return [run]
        except Declined as error:  # The words may yet be a message, or name a device.
            refusal = error
        try:
            return self._messages(piece) or self._commands(piece)
        except NotUnderstood as error:
            self._around.require_listed(piece)
            raise refusal or error from None

    def _messages(self, piece: list[Word]) -> list[Step]:
        found, rest = cut(_NOTIFY, piece)
        if not found:
            return []
        own = message_call(self._around.runnable, Notify())
        if not own:
            self._around.require_notify()
        names = [next(filter(None, found.groupdict().values()), "")]
        known = {name.casefold(): name for name in self._around.recipients}
        while rest[:1] in (["and"], [","]) and rest[1:] and rest[1] in (*known, "me"):
            names, rest = [*names, rest[1]], rest[2:]
        for name in (name for name in names if not (name in known or re.fullmatch(_ALL, name))):
            if name in FUNCTION_WORDS:
                raise NotUnderstood(quoted(self._text, piece))
            raise Declined(f'There is no recipient "{name}" in [tools.notify].')
        lead, rest = cut(_TEXT, rest)
        rest = without("^,", rest)
        text = quoted(self._text, rest)
        if rest == [QUOTE]:
            text = text[1:-1]
        elif rest and (not (lead or is_remark(rest)) or QUOTE in rest or cut(_REPEAT, rest)[0]):
            raise NotUnderstood(quoted(self._text, piece))
        elif rest:
            self._check_text(piece, lead[0] if lead else "", rest)
        recipients = {known.get(name, "") for name in names}
        text = text[:1].upper() + text[1:] if rest != [QUOTE] else text
        if own:
            return [message_call(self._around.runnable, Notify(text)) or own]
        return [Notify(text, to) for to in ([""] if "" in recipients else sorted(recipients))]

    def _check_text(self, piece: list[Word], lead: str, text: list[Word]) -> None:
        """Words in no quotation marks must not hide a second order, or ask for a report."""
        if lead.endswith("about") and piece[0] != "remind":
            raise Declined("A message is a fixed text. Put it in quotation marks.")
        known = {name.casefold() for name in self._around.recipients}
        for place, word in enumerate(text):
            after = text[place + 1 :]
            names = any(self._around.finder.knows(w) or w in known for w in after)
            names |= bool(after) and self._is_listed(after)
            if word == "but" or (word in ("and", "or", ",") and names):
                raise _part_of_the_message(quoted(self._text, text[place:]))
        self.ends_in_a_message = True

    def _commands(self, piece: list[Word]) -> list[Step]:
        said = quoted(self._text, piece)
        toggle, spoken = cut("^toggle", piece)
        spoken = _as_an_order([*words("turn on"), *spoken] if toggle else spoken)
        times = _Timeless(datetime.now(UTC), lambda _, after: after)
        # No value is known: what a device shows today says nothing of when the rule will act.
        meant = [entity for entity in self.referents if not isinstance(entity, Sensed)]
        reader = CommandReader(self._around.finder, lambda _: {}, times, meant)
        readings = reader.read(spoken)
        covered = {word.start for reading in readings for word in reading.words}
        is_whole = all(word.start in covered or word in _JOINTS for word in spoken)
        if not (readings and all(readings) and is_whole) or QUOTE in spoken:
            raise NotUnderstood(said)
        self._around.require_commands()
        for reading in readings:
            if reading.faults and reading.faults[0].startswith("I did not understand"):
                raise NotUnderstood(said)
            if reading.faults:
                raise Declined(f"{reading.faults[0]}.")
            if reading.doubt == "which":
                self._narrow(reading)
        settings = [setting for reading in readings for setting in reading.settings]
        # The reader passes over an exception that spares nothing, and a remark.
        is_doubtful = any(r.doubt or is_remark(r.words) for r in readings)
        if is_doubtful or (cut(_EXCEPTION, spoken)[0] and not cut("all|every\\w*", spoken)[0]):
            raise NotUnderstood(said)
        self.referents = list({s.entity.id: s.entity for s in settings}.values())
        commands = [Set(setting.entity, setting.key, setting.value) for setting in settings]
        return [_toggle(command) if toggle else command for command in commands]

    def _narrow(self, reading: Reading) -> None:
        entities = [setting.entity for setting in reading.settings]
        near = {entity.id for entity in self._around.nearby(entities, self._text)}
        is_plural = any(singular(word) != word for word in reading.words)
        if not near or (len(near) > 1 and not is_plural):
            raise self._around.which(entities)
        reading.settings = [s for s in reading.settings if s.entity.id in near]
        reading.doubt = ""


_REPEAT: Final = (
    r"every|each|daily|hourly|weekly|monthly|twice|times|tomorrow|tonight|today|during|"
    r"(at|after|before|on the) \d\S*|\w+days?"
)
"""In a message with no quotation marks, these more likely say when it is to be sent."""


def _part_of_the_message(said: str) -> Declined:
    return Declined(f'Is "{said}" part of the message? Put its text in quotation marks.')


def _as_an_order(spoken: list[Word]) -> list[Word]:
    """As for "the fan should come on" and "I want the fan to come on"."""
    verb = r"(should|must|to|will)( be)? (come|go|turn|switch)(ed)?|^(come|go)"
    found, rest = cut(rf"({verb})(?= on| off)", spoken)
    if not found:
        found, rest = cut(
            r"((should|must) be|is|are)(?= (on|off|open|closed|shut|locked)$)", spoken
        )
        found = found if spoken[:2] == ["make", "sure"] or (found and " " in found[0]) else None
        rest = without("^make sure( that)?", rest)
    if not found and spoken[:1] != ["keep"]:
        return spoken
    rest = without("^((i|we) (want|would like|need)|keep)", rest if found else spoken)
    return [Word("turn", -1, -1), *rest]


def _toggle(command: Set) -> Toggle:
    state: Value = command.value
    if command.key != STATE or state not in OPPOSITES:
        raise Declined(f"{command.entity.name} cannot be toggled.")
    return Toggle(command.entity, state, OPPOSITES[state])


def _with_waits(timed: list[tuple[float, Step]]) -> Iterator[Step]:
    now = 0.0
    for time, step in sorted(timed, key=lambda each: each[0]):
        if not isinstance(step, Wait):
            yield from [Wait(time - now)] if time > now else ()
            yield step
            now = time
