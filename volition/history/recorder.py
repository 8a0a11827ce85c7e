"""A core that writes down every call that drives it, in the commit that holds the call's results.

Recording here, and not in the loop or the transports, means that no input can get past it.
"""

from collections.abc import Sequence
from itertools import islice
from typing import Any, Final

from volition.beliefs.base import Belief
from volition.config import Config
from volition.history import tape
from volition.history.archive import Archive
from volition.history.censor import Censor
from volition.history.codec import LARGE, encode, payload_text
from volition.history.decisions import Decisions, answered, meanings, requests
from volition.mind import Mind
from volition.percepts.sparkplug import SparkplugMessage
from volition.plans.program import Program
from volition.runtime import inputs
from volition.runtime.effects import Publish
from volition.runtime.inputs import Input, Perceived
from volition.runtime.ports import RECORDING, Changes, Rows, World
from volition.terms.codec import Encoder, dumps
from volition.terms.printer import brief_literal

MOST_WAITING: Final = 1000
"""Entries that only say that time passed wait for a commit, until there are this many."""
_IDLE: Final = (tape.IDLE,)
_PASSING: Final = (tape.TIME, tape.STEPS, tape.IDLE)
_HEARD: Final = (tape.MESSAGE, tape.FEED, tape.APPLY, tape.UNREAD, tape.ASKED)
_ANSWERS: Final = (inputs.CallResult, inputs.Started)
_BY_ID: Final = (inputs.Answer, inputs.Drop)
_STANDING: Final = (inputs.ConnectionChanged, inputs.RouteChanged, inputs.PeerChanged)


class RecordedMind(Mind):
    """A ``Mind`` with a history."""

    def __init__(
        self,
        program: Program,
        world: World,
        rows: Rows,
        config: Config,
        *,
        now: float,
        wall: float,
        seed: int,
    ) -> None:
        self._entries: list[Sequence[Any]] = [(tape.START, now, wall, seed, world.awaits_snapshot)]
        self._is_inside = True
        """Whether a call is the core's own, which a replay will make by itself."""
        self._is_timed = self._was_driven = True
        """Whether the present time is among the entries, and whether anything has run since."""
        self._standing: dict[str, Any] = {}
        self._unanswered: set[int] = set()
        self._new_beliefs: list[tuple[int, list[Belief | None]]] = []
        """Those that each input of this commit added, last first, with its place in the entries."""
        self._beliefs_seen = 0
        self._key = ""
        """That of the row for the commit that is being made."""
        super().__init__(program, world, rows, now=now, wall=wall, seed=seed)
        self._is_inside = False
        self._censor = Censor(config, self.base if config.history.leave_out_private else None)
        self._censor.follow_declarations()
        self.archive = Archive(self.context, config.history, self._censor, rows)
        self.context.state.before_commit(self._number_row)
        self._store_standing()
        config.reader.on_unread = self._unread

    def _add_observers(self) -> None:
        super()._add_observers()
        Decisions(self, self._entries)

    # The calls that drive it

    def advance(self, now: float, wall: float) -> None:
        """The time is written only if something happens at it."""
        self._note_idle()
        self._is_timed = False
        super().advance(now, wall)

    def step(self) -> None:
        """One cycle."""
        if not self._is_inside:
            if not self._is_timed:
                self._note_time()
            self._was_driven, entries = True, self._entries
            count = entries.pop()[1] if entries and entries[-1][0] == tape.STEPS else 0
            entries.append((tape.STEPS, count + 1))
        Mind.step(self)

    def feed(self, taken: Input) -> None:
        """Take in one input, and run the cycles that follow from it."""
        if not self._is_timed:
            self._note_time()
        if (
            type(taken) is Perceived
            and taken.data is not None
            and len(taken.data) <= LARGE
            and not (taken.retained or taken.waited or self._censor.private)
        ):
            self._entries.append((tape.MESSAGE, taken.topic, payload_text(taken.data)))
        else:
            self._note_input(tape.FEED, taken)
        self._is_inside = self._was_driven = True
        place = len(self._entries)
        Mind.feed(self, taken)
        self._is_inside = False
        if self.base.unsaved:
            self._note_beliefs(place)
        if type(taken) is inputs.Reload:
            self._censor.follow_declarations()
            self._store_standing()

    def apply_input(self, taken: Input) -> None:
        """Take in one input: conditions see it, but no plan takes a step."""
        if self._is_inside:
            Mind.apply_input(self, taken)
            return
        self._note_time()
        self._note_input(tape.APPLY, taken)
        self._was_driven = True
        Mind.apply_input(self, taken)
        self._note_beliefs(len(self._entries))

    def halt(self) -> None:
        """Take no further step."""
        self._note_time()
        self._entries.append((tape.HALT,))
        super().halt()

    def drop_expired(self) -> None:
        """Take back the messages that have expired while their commit was failing."""
        self._note_time()
        self._entries.append((tape.EXPIRE,))
        super().drop_expired()

    # Their entries

    def _note_time(self) -> None:
        if not self._is_timed:
            due, now = self.next_due, self.now
            overdue = due if due is not None and due <= now else None
            self._entries.append((tape.TIME, now, self.wall, overdue))
            self._is_timed = True

    def _note_idle(self) -> None:
        if self._was_driven and not self.busy:
            self._entries.append(_IDLE)
        self._was_driven = False

    def _note_input(self, tag: str, taken: Input) -> None:
        if isinstance(taken, _ANSWERS):
            self._unanswered.discard(answered(taken))
        try:
            data = encode(self._censor.masked_input(taken))
        except (TypeError, RecursionError):
            self._entries.append((tape.WITHHELD, f"a {type(taken).__name__} cannot be recorded"))
            return
        if self._censor.private and self._has_private_reading(taken):
            self._entries.append((tape.WITHHELD, "it is private"))
        elif isinstance(taken, _BY_ID):
            self._entries.append((tag, data, meanings(self, taken).get(taken.id)))
        else:
            self._entries.append((tag, data))
        if isinstance(taken, _STANDING):
            subject = getattr(taken, "prefix", "") + getattr(taken, "name", "")
            self._standing[f"{type(taken).__name__} {subject}"] = data
            self._store_standing()

    def _note_beliefs(self, place: int) -> None:
        unsaved = self.base.unsaved or {}  # It only grows until the commit.
        count, self._beliefs_seen = len(unsaved) - self._beliefs_seen, len(unsaved)
        if count > 0:
            self._new_beliefs.append((place, [*islice(reversed(unsaved.values()), count)]))

    def _note_interim_beliefs(self) -> None:
        """A burst or a backlog is one commit, and its readings replace each other within it."""
        unsaved, out = self.base.unsaved or {}, Encoder()
        for place, beliefs in reversed(self._new_beliefs):
            for belief in beliefs:
                if belief and unsaved.get(belief.order) is None and belief.is_ground_fact:
                    head = out.parts(belief.functor, belief.args, ())
                    if cells := out.cells():
                        out = Encoder()
                    self._entries.insert(place, (tape.INTERIM, head, cells))
        self._new_beliefs.clear()
        self._beliefs_seen = 0

    def _store_standing(self) -> None:
        standing = {
            "inputs": list(self._standing.values()),
            "run": self.context.runs.tag,
            "zone": getattr(self.world.timezone, "key", None),
            **({"censors": True} if self._censor.private else {}),
        }
        self.context.state.put_meta(tape.STANDING, dumps(standing))

    def _has_private_reading(self, taken: Input) -> bool:
        message = getattr(taken, "perceived", taken)
        if type(taken) is SparkplugMessage:  # Its metrics are read inside the core.
            percepts = self.world.vocabulary.percepts
            return any(self._censor.is_private(p.name) for p in percepts)
        return type(message) is Perceived and any(
            self._censor.is_private(brief_literal(r.percept.pattern.functor, r.args or r.key))
            for r in message.readings
        )

    def _unread(self, message: Perceived, reasons: list[str]) -> None:
        self._note_time()
        if self._censor.private:  # There is no telling what it was about.
            self._entries.append((tape.NOTE, "ignored", "a message said nothing readable", None))
        else:
            self._entries.append((tape.UNREAD, encode(self._censor.masked_input(message)), reasons))

    # The commit

    def take_changes(self) -> Changes:
        """The rows that have changed since the last call, and the row that says how."""
        self._note_idle()
        if self._beliefs_seen:
            self._note_interim_beliefs()
        for request in requests([e for e in self.context.effects if type(e) is not Publish]):
            self._entries.append((tape.ASKED, *request))
            self._unanswered.add(request[0])
        changes = super().take_changes()
        if self._key:
            row = self._row(changes.get("beliefs", {}), changes.get("outbox", {}))
            changes.setdefault(RECORDING, {})[self._key], self._key = row, ""
            self.archive.wrote(len(row))
            self._entries.clear()
            self._is_timed = False
        return changes

    def _number_row(self) -> None:
        """Decide whether this commit has a row, in time for the counters to say so."""
        entries, state = self._entries, self.context.state
        is_due = state.has_changes or len(entries) >= MOST_WAITING
        if is_due or any(entry[0] not in _PASSING for entry in entries):
            self._note_time()
            self.archive.is_quiet = not (self._unanswered or self.backlog.catching_up or self.busy)
            self._key = self.archive.next_key()
            state.touch_header()

    def _row(self, beliefs: dict[str, str | None], outbox: dict[str, str | None]) -> str:
        entries, censor = self._entries, self._censor
        if censor.private:
            withheld = (tape.WITHHELD, "it is private")
            entries = [
                withheld if is_private else entry
                for entry in entries
                if not (is_private := censor.is_private(_text(entry))) or entry[0] in _HEARD
            ]
            beliefs = {k: v for k, v in beliefs.items() if not (v and censor.is_private_row(k, v))}
        believed = ",".join([f'"{key}":{row or "null"}' for key, row in beliefs.items()])
        sent = ",".join([f'"{key}":{row}' for key, row in outbox.items() if row])
        return censor.masked(f"[{dumps(entries)},{{{believed}}},{{{sent}}}]")


def _text(entry: Sequence[Any]) -> str:
    """What an entry says of the world."""
    return dumps(entry[1:]) if entry[0] in (*_HEARD, tape.NOTE, tape.INTERIM) else ""
