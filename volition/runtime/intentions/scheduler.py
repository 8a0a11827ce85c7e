"""Which intention runs next: reflexes, then an atomic one, then the rest by priority, in turns."""

import heapq
import math
from operator import attrgetter
from typing import Final

from volition.runtime.context import Context
from volition.runtime.events import Cause
from volition.runtime.intentions.intention import NO_INTENTION, Intention
from volition.runtime.intentions.pursuers import Pursuers
from volition.runtime.state import Row
from volition.terms.errors import Failure

SLICE: Final = 100
"""Steps of its plans, or of their queries, that an intention takes before the next has its turn."""
_ID: Final = attrgetter("id")


class Scheduler:
    """The live intentions, and the queue of those that are ready."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.intentions: dict[int, Intention] = {}
        self.unsaved: dict[int, Intention | None] = {}
        """For the journal of ``stored_intentions.py``. ``touch`` and ``remove`` write it."""
        self.running = NO_INTENTION
        self.performing = False
        """Whether the running step is an internal action, as against a condition that calls one."""
        self.reflexes: dict[Intention, None] = {}
        self.locks: dict[Intention, None] = {}
        """The intentions inside an atomic plan."""
        self.current: Intention | None = None
        """One whose slice has yet to start, or was interrupted with ``left`` steps to go."""
        self.left = 0
        self.turns = 0
        self.is_stepwise = context.world.in_project
        """Whether, as in Jason, each turn is one step and a new intention waits for its first."""
        self.pursuers: Pursuers | None = None
        """Made when a plan first asks who pursues a goal."""
        self._queue: list[tuple[float, int, Intention]] = []
        context.state.add_header(self._header)

    def _header(self) -> Row:
        return {
            "turns": self.turns,
            "current": self.current and [self.current.id, self.left],
            "reflexes": [*map(_ID, self.reflexes)],
            "locks": [*map(_ID, self.locks)],
        }

    def restore(self) -> None:
        """Once the stored intentions are back, take up the order in which they ran."""
        if header := self._context.state.header:
            self.turns = header["turns"]
            self.reflexes = {self.intentions[id]: None for id in header["reflexes"]}
            self.locks = {self.intentions[id]: None for id in header["locks"]}
            if current := header["current"]:
                self.current, self.left = self.intentions.get(current[0]), current[1]

    def new_intention(self, cause: Cause, priority: float = 0) -> Intention:
        """An intention that has no frame yet."""
        intention = Intention(self._context.next_id(), cause, priority)
        self.intentions[intention.id] = intention
        return intention

    def check_room(self) -> None:
        """Fail the running step if it may not start another intention."""
        if len(self.intentions) >= (limit := self._context.limits.intentions):
            raise Failure("limit_exceeded", f"there are {limit:,} intentions already")

    def remove(self, intention: Intention) -> None:
        """Forget an intention that has ended."""
        del self.intentions[intention.id]
        self.unsaved[intention.id] = None

    @property
    def lock(self) -> Intention | None:
        """The intention that keeps the others from running."""
        for holder in reversed(self.locks):
            if holder.runnable or not (
                (holder.wait and holder.wait.lifts_lock)
                or any(map(_needs_others, self.family(holder)))
            ):
                return holder
        return None

    @property
    def has_work(self) -> bool:
        """Whether ``pick`` may find an intention."""
        if self.reflexes or self.current:
            return True
        if self.locks and (lock := self.lock):
            return any(member.runnable for member in self.family(lock))
        return bool(self._queue and self.first())

    def first(self) -> Intention | None:
        """The head of the queue, once the entries that no longer count are out of the way."""
        while self._queue:
            _, turn, intention = self._queue[0]
            if intention.turn == turn:
                if intention.runnable:
                    return intention
                intention.turn = 0
            heapq.heappop(self._queue)
        return None

    def ready_family(self, intention: Intention) -> None:
        """As ``ready``, for all that go on or pause along with an intention."""
        for member in self.family(intention):
            self.ready(member)

    def family(self, intention: Intention) -> list[Intention]:
        """An intention, and all that it waits for, directly or not."""
        found = {intention: None}
        pending = [intention]
        while pending:
            wait = pending.pop().wait
            for id in wait.children if wait else ():
                if (child := self.intentions[id]) not in found:
                    found[child] = None
                    pending.append(child)
        return list(found)

    def touch(self, intention: Intention) -> None:
        """Note that a live intention has changed."""
        if intention.frame is not None:
            self.unsaved[intention.id] = intention
        if self.pursuers:
            self.pursuers.note(intention)

    def ready(self, intention: Intention, turn: int = 0) -> None:
        """Note a change, and queue the intention behind its equals if it can run."""
        self.touch(intention)
        if not intention.runnable:
            intention.turn = 0
        elif intention.reactive:
            self.reflexes[intention] = None
        elif not intention.turn and intention is not self.current:
            if not turn:
                turn = self.turns = self.turns + 1
            intention.turn = turn
            heapq.heappush(self._queue, (_rank(intention), turn, intention))
            if len(self._queue) > 2 * len(self.intentions) + 1000:
                self._queue = sorted(entry for entry in self._queue if entry[2].turn == entry[1])

    def keep_running(self, intention: Intention, steps: int) -> None:
        """Give an intention the next slice, of this many steps."""
        self.touch(intention)
        self.current, self.left, intention.turn = intention, steps, 0

    def start(self, intention: Intention, steps: int) -> None:
        """Let a new intention run at once, while its context holds, unless it is outranked."""
        first = self._queue and self.first()
        if self.is_stepwise:
            if first:
                self.ready(intention)
                return
            steps = 1
        outranked = first and _rank(first) < _rank(intention) and not intention.atomic
        locked_out = self.locks and self.lock not in (None, intention)
        if intention.reactive or self.current or outranked or locked_out:
            self.ready(intention)
        else:
            self.keep_running(intention, steps)

    def pick(self, steps: int, only_reflexes: bool = False) -> tuple[Intention, int] | None:
        """The intention to run now, and for how many steps."""
        while self.reflexes:
            intention = next(iter(self.reflexes))
            if intention.runnable and intention.reactive:
                return intention, steps
            del self.reflexes[intention]
            self.ready(intention)
        if only_reflexes:
            return None
        lock = self.lock if self.locks else None
        if current := self.current:
            self.current = None
            if current.runnable and (lock is None or lock in current.ancestors()):
                return current, self.left
            self.ready(current)
        if lock:
            members = [member for member in self.family(lock) if member.runnable]
            chosen = min(members, key=lambda member: member.turn, default=None)
        else:
            chosen = self.first()
        if chosen is None:
            return None
        chosen.turn = 0
        return chosen, steps


def _needs_others(intention: Intention) -> bool:
    """Whether it is held up until another intention runs. Locking that out would stop both."""
    return (intention.wait is not None and intention.wait.needs_others) or intention.paused


def _rank(intention: Intention) -> float:
    # Cleaning up goes first: a device may be on, and others may wait for the claim.
    return -math.inf if intention.ending_frames else -intention.priority
