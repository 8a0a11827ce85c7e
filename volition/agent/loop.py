"""The loop that drives one core: take inputs, run cycles, commit, acknowledge, dispatch.

The core is pure, so all that makes an agent survive a kill is the order of one turn of this loop:

1. Take the waiting inputs: first those posted from this process, then those of the transports.
2. Run cycles for a short slice of time.
3. Commit all that changed, with the transports' receipts, in one transaction.
4. Acknowledge the messages, each on the transport that it came from.
5. Hand the effects to the host.

A kill before step 3 loses nothing, since no sender was acknowledged and nothing was done. After
step 3 the state holds each unsent message and unfinished call, so a restart takes them up, and a
receipt tells a message that is sent again from a new one. The world never sees an action that the
stored agent does not remember.

A commit costs far more than a cycle, so the loop batches. That changes when things are saved, and
not what is decided: ``Core.feed`` runs the cycles that follow from one input before the next is
taken. An input or an effect is committed in the same turn, since somebody waits for it. Other
changes can wait, for ``LAG`` or, while the agent is busy, in proportion to what a commit costs.
In a flood, a batch of an agent without reflexes can last for a few turns.

The loop pulls messages, so a paused or saturated agent leaves them with their transport and slows
the sender. If a commit fails it does nothing but retry, because going on would act on a state that
a restart would forget. ``downtime.py`` has such a gap treated like time spent down. An idle loop
sleeps until its next input or timer, and never polls.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from math import inf
from time import monotonic
from typing import Final

from volition.agent.clock import Clock
from volition.agent.downtime import LONGEST_SLEEP, StallDetector
from volition.agent.host import Host
from volition.agent.transports import Transports
from volition.mind import Mind
from volition.runtime.effects import Call, Log
from volition.runtime.inputs import CallResult, CaughtUp, Delivered, Input, Stalled
from volition.runtime.ports import Changes, Store, StoreError
from volition.transport import Transport

# All in seconds.
INTAKE: Final = 0.012
"""The longest that one batch takes inputs for, unless a commit takes longer still."""
MAX_INTAKE: Final = 0.05
"""The longest in any case. A batch goes on for so long in a flood, if it can delay no reflex."""
SLICE: Final = 0.001
"""The longest that one batch runs cycles for."""
LONE_SLICE: Final = 0.005
"""The same for a lone plan file, which has no device to keep waiting."""
LAG: Final = 0.02
"""How long a change that nobody waits for stays uncommitted, unless the agent is still busy."""
SPACING: Final = 10
"""A busy agent computes for this many times as long as its last commit took, then commits."""
CROWD: Final = 10
"""With this many intentions in one commit, a connected agent commits again almost at once."""
GRACE: Final = 2.0
"""How long a stopping agent waits for deliveries and tool calls."""
MAX_BACKOFF: Final = 5.0


class Loop:
    """Drives one core in real time. Without a store, as for a lone plan file, nothing is saved."""

    def __init__(
        self, core: Mind, clock: Clock, store: Store | None, transports: Sequence[Transport]
    ) -> None:
        self.core = core
        self._clock = clock
        self._store = store
        self.transports = group = Transports(transports)
        self._stalls = StallDetector(core, clock, group) if group.with_backlog else None
        self._inbox: deque[Input | asyncio.Future[None]] = deque()
        self._waiting: list[asyncio.Future[None]] = []
        self._calls: set[int] = set()
        self._woken = asyncio.Event()
        self._commit_by = inf
        self._spacing = LAG
        self._intake = INTAKE
        self._batch_began = inf
        self._batch_size = 0
        self._stop_by = inf
        self._code = 0
        self.paused = False
        self._steps = 0
        self.save_error = ""
        """Why the commit fails, while it is being tried again."""

    def present(self) -> Mind:
        """The core, told the time. Its own clock is not advanced while the loop sleeps."""
        self.core.advance(self._clock.now(), self._clock.wall())
        return self.core

    def wake(self) -> None:
        """Look for work again."""
        self._woken.set()

    def post(self, item: Input) -> None:
        """Queue an input."""
        self._inbox.append(item)
        self.wake()

    def committed(self) -> asyncio.Future[None]:
        """Done once every input posted so far has been taken in and committed."""
        future: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._inbox.append(future)
        self.wake()
        return future

    def after_commit(self, callback: Callable[[], None]) -> None:
        """Call this once ``committed`` or, if nothing is ever saved, at once."""
        if self._store:
            self.committed().add_done_callback(lambda _: callback())
        else:
            callback()

    def pause(self, paused: bool) -> None:
        """Run no cycles and leave messages with their transports, or carry on."""
        self.paused, self._steps = paused, 0
        self.wake()

    def step(self) -> asyncio.Future[None]:
        """Have a paused agent run one cycle. Done once that is committed."""
        self._steps += self.paused
        return self.committed()

    def stop(self, code: int = 0) -> None:
        """Take no more messages, wait briefly for what is under way, and have ``run`` return."""
        if not self.stopping:
            self._stop_by, self._code = monotonic() + GRACE, code
            # A plan that went on from a tool's result could start a call that we cannot finish.
            self.present().halt()
            self.wake()

    @property
    def stopping(self) -> bool:
        """Whether the agent has been asked to stop."""
        return self._stop_by < inf

    async def run(self, host: Host) -> int:
        """Run until stopped, and return the exit code."""
        while not self._finished():
            self._woken.clear()
            self.core.advance(self._clock.now(), self._clock.wall())
            if self._stalls:
                self._stalls.turn(self.paused)
            is_cut_short = self._take_inputs()
            if self.paused:
                self._run_steps()
            else:
                self._run_cycles()
            is_due = self.core.context.effects or monotonic() >= self._commit_by
            if is_due and not (is_cut_short and self._may_batch_more()):
                await self._conclude(host)
            await self._rest()
        await self._conclude(host)
        return self._code

    def _finished(self) -> bool:
        under_way = self._inbox or self._calls or self.core.undelivered
        return self.stopping and (not under_way or monotonic() >= self._stop_by)

    def _take_inputs(self) -> bool:
        """Returns whether the time ran out before the inputs did."""
        core, inbox, take = self.core, self._inbox, self.transports.take
        began = monotonic()
        until = began + self._intake
        while True:
            if inbox:
                item = inbox.popleft()
                if isinstance(item, asyncio.Future):
                    self._waiting.append(item)
                    self._commit_by = 0
                    continue
            else:
                messages = not (self._stop_by < inf or self.paused or core.saturated)
                if (taken := take(messages, core.backlog.catching_up)) is None:
                    return False
                item = taken
                self._batch_size += 1
            if type(item) is Delivered:  # Nothing waits on its record, so it can share a commit.
                self._commit_by = min(self._commit_by, began + LAG)
            else:
                self._commit_by = 0
                if type(item) is CallResult:
                    self._calls.discard(item.call)
            if not self.paused:
                core.feed(item)
            elif type(item) is not CaughtUp:  # Another comes after the pause.
                core.apply_input(item)
            if monotonic() > until:
                self._batch_began = min(self._batch_began, began)
                self.wake()
                return True

    def _may_batch_more(self) -> bool:
        """In a flood, larger batches share the cost of a commit, and so shorten the queue sooner.

        More must be waiting than the batch holds. A sender with only a few messages under way
        would otherwise stand idle, for want of our answers.
        """
        return (
            monotonic() + self._intake <= self._batch_began + MAX_INTAKE
            and not (self.core.library.has_reflexes or self._waiting or self.paused)
            and self.transports.queued() > self._batch_size
        )

    def _run_cycles(self) -> None:
        core, began, lag = self.core, monotonic(), LAG
        if core.busy:
            # What the inputs led to goes out first, so that a reflex waits for no other work.
            until = (
                began if core.context.effects else began + (SLICE if self._store else LONE_SLICE)
            )
            while core.busy and monotonic() < until:
                core.step()
            # There is more to do, or there may be room again for a message that is waiting.
            self.wake()
            lag = self._spacing if core.busy else LAG
        self._commit_by = min(self._commit_by, began + lag)

    def _run_steps(self) -> None:
        """A step is a cycle or, for an agent with nothing to do, the next message. As after any
        downtime, timers and desires have their turn only when no message waits."""
        core = self.core
        if self._inbox:  # It may hold a reload, which must come before the next message.
            return
        for _ in range(0 if self.stopping else self._steps):
            if core.busy:
                core.step()
            elif item := self.transports.take(not core.saturated, core.backlog.catching_up):
                if type(item) is not CaughtUp:
                    core.apply_input(item)
            elif self._stalls:
                core.apply_input(CaughtUp())
                if item := self.transports.take(not core.saturated, catching_up=False):
                    core.apply_input(item)
                else:
                    core.step()
                    if core.desires.new_options:  # That cycle was for the overdue timers.
                        core.step()
                core.apply_input(Stalled(core.now))
            self._commit_by = 0
        self._steps = 0

    async def _conclude(self, host: Host) -> None:
        """End a batch: commit, acknowledge, dispatch."""
        began = monotonic()
        changes = self.core.take_changes()
        self.transports.add_receipts(changes)
        if self._store and any(changes.values()):
            changes.setdefault("meta", {})["clock"] = self._clock.row()
            if lost := await self._commit(self._store, changes, host):
                began += lost
                self.present().drop_expired()
        took = monotonic() - began
        self._commit_by, self._spacing = inf, self._next_spacing(took, changes)
        self._intake = min(max(INTAKE, took), MAX_INTAKE)
        self._batch_began, self._batch_size = inf, 0
        # Acknowledge last: if we die before this line, the batch is sent again.
        self.transports.acknowledge()
        for effect in self.core.take_effects():
            if type(effect) is Call:
                self._calls.add(effect.id)
            host.dispatch(effect)
        while self._waiting:
            if not (future := self._waiting.pop()).done():
                future.set_result(None)

    def _next_spacing(self, took: float, changes: Changes) -> float:
        # When intentions take turns the unsaved rows pile up, so waiting saves nothing, and the
        # next reflex would have to wait for them all to be written.
        if self.transports and len(changes.get("intentions", ())) >= CROWD:
            return 2 * SLICE
        return max(LAG, SPACING * took)

    async def _commit(self, store: Store, changes: Changes, host: Host) -> float:
        """Try until it works, doing nothing else meanwhile. Returns the time lost."""
        began = monotonic()
        lost, pause = 0.0, 0.05
        while True:
            try:
                await store.commit(changes)
                self.save_error = ""
                break
            except StoreError as error:
                if self.stopping:
                    raise
                if self._stalls:
                    self._stalls.halt()
                self.save_error = str(error)
                host.log(Log("error", "cannot save the state; paused", {"cause": str(error)}))
            retry_at = monotonic() + pause
            while monotonic() < retry_at and not self.stopping:
                self._woken.clear()
                await self._sleep(retry_at - monotonic())
            lost, pause = monotonic() - began, min(2 * pause, MAX_BACKOFF)
        if lost:
            host.log(Log("info", "the state is saved again"))
            self.wake()
        return lost

    async def _rest(self) -> None:
        if self._woken.is_set():
            # Two turns of the event loop: one to notice a socket, and one to read it.
            await asyncio.sleep(0)
            await asyncio.sleep(0)
            return
        pause = min(self._commit_by, self._stop_by) - monotonic()
        if (due := self.core.next_due) is not None and not self.paused:
            pause = min(pause, min(due - self._clock.now(), LONGEST_SLEEP) / 1000)
        if not self._finished():
            await self._sleep(self._stalls.limit_sleep(pause) if self._stalls else pause)

    async def _sleep(self, seconds: float) -> None:
        timer = asyncio.get_running_loop().call_later(seconds, self.wake) if seconds < inf else None
        try:
            await self._woken.wait()
        finally:
            if timer:
                timer.cancel()
