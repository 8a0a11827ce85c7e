"""The reasoning cycle: Rao and Georgeff's BDI interpreter, one named call for each of its steps.

An agent that always reconsiders gets nothing done, and one that never does acts on a world that has
gone. The cycle is the compromise. Each time round, the agent

1. generates *options*: the next event, and the next goal to have become desirable;
2. *deliberates*, which for an event is choosing an applicable plan;
3. updates its *intentions* with what it chose;
4. *executes* a slice of steps from one or two of them;
5. takes in what has happened outside: timers that are due, and one input;
6. drops the goals that are achieved, and
7. drops those that are impossible, along with plans whose conditions have broken.

The textbook evaluates every condition in steps 6 and 7. Here conditions are watched, and those
steps look only at what has changed, so a cycle costs the same however much the agent believes or
intends. For the same reason an idle agent runs no cycle at all. When an input wakes it, steps 1 to
4 would find nothing to do, so ``Core.feed`` starts at step 5.

Three things bend the order. A *reflex* (``@[reactive]``) goes before all else, and holds inputs
back until it ends. An *atomic* plan, or a slice that was interrupted, holds deliberation back. And
a query that is too long for one cycle gets a turn in each, while only reflexes and inputs go ahead.

The cycle touches no socket, file, clock or global random source. Inputs go in as data, and changes
and effects come out as data, so the daemon and a test on a virtual clock run the very same code.
"""

from __future__ import annotations

from typing import Final, TypeAlias

from volition.beliefs.background import Overdue
from volition.beliefs.solver import Solver
from volition.beliefs.watcher import Watcher
from volition.plans.library import Library
from volition.runtime.backlog import Backlog
from volition.runtime.beliefs.materialised import MaterialisedFormulas
from volition.runtime.context import Context
from volition.runtime.deliberation import Choice, Deliberation
from volition.runtime.events import Event, Events
from volition.runtime.goals.desires import Desires, Goal
from volition.runtime.goals.pursuit import GoalPursuit
from volition.runtime.inputs import Input
from volition.runtime.intentions.during import DuringConditions
from volition.runtime.intentions.intention import Intention
from volition.runtime.intentions.scheduler import SLICE, Scheduler
from volition.runtime.intentions.stack import IntentionStack
from volition.runtime.intentions.waits import Waits
from volition.runtime.interpreter import Interpreter
from volition.runtime.slow_queries import SlowStep
from volition.terms.errors import Failure
from volition.terms.printer import brief

TIMERS_PER_CYCLE: Final = 16
MOST_URGENT_CYCLES: Final = 1000
PRUNINGS_PER_CYCLE: Final = 8
_PRUNINGS: Final = range(PRUNINGS_PER_CYCLE)
INTENTIONS: Final = "intentions"
"""The signal for conditions that read the agent's own desires and intentions."""

Option: TypeAlias = Event | Goal


class Cycle:
    """Steps one agent."""

    def __init__(
        self,
        context: Context,
        solver: Solver,
        watcher: Watcher,
        library: Library,
        backlog: Backlog,
        events: Events,
        materialised: MaterialisedFormulas,
        scheduler: Scheduler,
        during: DuringConditions,
        stack: IntentionStack,
        waits: Waits,
        desires: Desires,
        goals: GoalPursuit,
        interpreter: Interpreter,
        deliberation: Deliberation,
    ) -> None:
        self._context = context
        self._solver = solver
        self._watcher = watcher
        self._library = library
        self._backlog = backlog
        self._events = events
        self._materialised = materialised
        self._scheduler = scheduler
        self._during = during
        self._stack = stack
        self._waits = waits
        self._desires = desires
        self._goals = goals
        self._interpreter = interpreter
        self._deliberation = deliberation
        self._background = solver.background
        self._news = (*watcher.pending, *desires.pending)
        """Asked many times for each input, and ``any`` is much quicker than asking each part."""
        self.input: Input | None = None
        """What step 5 is to take in."""
        self._urgent_cycles = 0
        self._slice, self._slices = (1, range(1)) if scheduler.is_stepwise else (SLICE, range(2))

    def step(self) -> None:
        """One cycle. A long query has its turn first, unless an input or a reflex is waiting."""
        if self._background.jobs and self.input is None and not self.is_urgent:
            self._background.take_turn()
            self.drop_achieved()
            self.drop_impossible()
        options = self.generate_options()
        chosen = self.deliberate(options)
        self.update_intentions(chosen)
        self.execute()
        self.take_in_events()
        self.drop_achieved()
        self.drop_impossible()

    def generate_options(self) -> list[Option]:
        """The next event, and the next desire to have arisen. Events for reflexes go first."""
        if self._events.urgent and not self._scheduler.reflexes:
            return [self._events.urgent.popleft()]
        options: list[Option] = []
        if (self._events.ordinary or self._desires.new_options) and self.may_deliberate:
            if self._events.ordinary:
                options.append(self._events.ordinary.popleft())
            if self._desires.new_options and not (
                self._backlog.holds_desires or self._context.stopped
            ):
                options.append(self._desires.next_option())
        return options

    def deliberate(self, options: list[Option]) -> list[Choice]:
        """Keep the options that can be pursued, and choose a plan for each event."""
        chosen = []
        for option in options:
            if isinstance(option, Goal):
                chosen += [Choice(None, option)] if option.desirable else []
                continue
            if (choice := self._deliberation.choose_soon(option)) is None:
                continue
            reflex = choice.means and "reactive" in choice.means[0].flags
            events = self._events
            if reflex or not option.is_urgent or (not events.ordinary and self.may_deliberate):
                chosen.append(choice)
            else:
                events.defer(option)
        return chosen

    def update_intentions(self, chosen: list[Choice]) -> None:
        """Commit to what was chosen."""
        for choice in chosen:
            self._deliberation.commit(choice)

    def execute(self) -> None:
        """Run two slices, so that new intentions, which go first, cannot starve the others.

        An agent of a project runs one step, as in Jason.
        """
        scheduler = self._scheduler
        for _ in self._slices:
            picked = (
                None
                if self._context.stopped
                else scheduler.pick(self._slice, bool(self._background.jobs))
            )
            if picked is None:
                return
            intention, steps = picked
            overtakes = self._background.jobs and intention.reactive
            try:
                left = self._interpreter.run(intention, steps)
                if scheduler.is_stepwise:
                    self._end_finished_plans(intention)
            except Overdue:
                left = 0
                self._background.start(
                    SlowStep(
                        self._context,
                        self._background,
                        self._library,
                        intention,
                        self._interpreter.run,
                        self._stepped,
                    )
                )
            if overtakes:
                self._background.restart_outdated()
            self._watcher.signal(INTENTIONS)
            if intention.reactive or intention.reflex_steps:
                self._charge_reflex(intention, min(steps - left, steps))
            if (
                left > 0
                and intention.runnable
                and not intention.reactive
                and scheduler.current is None
            ):
                scheduler.keep_running(intention, left)
                return
            scheduler.ready(intention)
            if self._events.urgent or any(self._news):
                return

    def _end_finished_plans(self, intention: Intention) -> None:
        """In Jason, the end of a plan is part of its last step, and takes no turn of its own."""
        for _ in range(SLICE):
            frame = intention.frame
            if frame is None or frame.pc + 1 != frame.plan.code.exit:
                return
            if not intention.runnable or self._watcher.unsettled or self._context.stopped:
                return
            self._interpreter.run(intention, 1)

    def _stepped(self, intention: Intention) -> None:
        self._watcher.signal(INTENTIONS)
        self._scheduler.ready(intention)

    def _charge_reflex(self, intention: Intention, steps: int) -> None:
        intention.reflex_steps = intention.reflex_steps + steps if intention.reactive else 0
        if intention.reflex_steps > (limit := self._context.limits.reflex_steps):
            intention.reflex_steps = 0
            reflex = [frame for frame in intention.frames() if "reactive" in frame.plan.flags][-1]
            message = f"the reflex for {brief(reflex.literal)} took more than {limit:,} steps"
            self._stack.overrun(intention, reflex, Failure("limit_exceeded", message))

    def take_in_events(self) -> None:
        """Fire the timers that are due, then take the waiting input."""
        if self._scheduler.reflexes or self._events.urgent:
            self._urgent_cycles += 1
            # Reflexes that keep raising each other must not make the agent deaf.
            if self._urgent_cycles < MOST_URGENT_CYCLES:
                return
        self._urgent_cycles = 0
        # With no reflex to serve, messages wait for a long query, so timers must wait for them.
        is_held = self._background.jobs and not self._library.has_reflexes
        if self._context.timers.due and not (self._backlog.catching_up or is_held):
            for _ in range(TIMERS_PER_CYCLE):
                if not self._context.timers.fire_next(self._context.now):
                    break
                self._watcher.settle()
        if self.input is not None:
            taken, self.input = self.input, None
            self.take_in(taken)

    def take_in(self, taken: Input) -> None:
        """Hand an input to the parts that asked for its kind. One that fails stops nothing."""
        self._solver.refuel()
        try:
            for handler in self._context.input_handlers.get(type(taken), ()):
                handler(taken)
        except Failure as failure:
            self._context.log("error", "an input was refused", cause=failure.message)
            self._context.answer(getattr(taken, "ticket", None), False, failure.message)

    def drop_achieved(self) -> None:
        """Bring the conditions up to date; end the waits that are met and the goals achieved."""
        if self._materialised.asked:
            self._materialised.start_asked()
        if any(self._watcher.pending):
            self._watcher.settle()
        if self._waits.met:
            self._waits.wake_met()
        if any(self._desires.pending):
            self._desires.drop_achieved(self._goals.signal)

    def drop_impossible(self) -> None:
        """Give up goals that cannot or need not be reached, and plans whose ``during`` broke."""
        # An ending is news itself. None is left over, so that a commit holds all that is known.
        for _ in _PRUNINGS:
            if self._desires.to_reconsider:
                self._desires.drop_impossible(self._goals.signal)
            if self._during.broken:
                self._stack.fail_broken()
            if not (any(self._news) or self._materialised.asked):
                return
            self.drop_achieved()

    # Whether there is anything to do

    @property
    def is_urgent(self) -> bool:
        """Whether a reflex is running, or may be about to."""
        return bool(self._events.urgent or self._scheduler.reflexes)

    @property
    def may_deliberate(self) -> bool:
        """Whether no reflex, atomic plan, slice or query is half done, and there is room."""
        scheduler = self._scheduler
        if scheduler.current or scheduler.reflexes or (scheduler.locks and scheduler.lock):
            return False
        if self._background.jobs:
            return False
        room, events = self._context.limits.intentions - len(scheduler.intentions), self._events
        return room > 0 or (events.next_is_ahead and room + events.spare > 0)

    def has_fresh_work(self) -> bool:
        """Whether there is news to act on, as against intentions that are only taking turns."""
        if self._context.stopped:
            return False
        if self._events.urgent or self._scheduler.reflexes:
            return True
        if self._background.jobs:
            return False
        if self._scheduler.current:
            return True
        options = self._events.ordinary or (
            self._desires.new_options and not self._backlog.catching_up
        )
        return bool(
            (options and self.may_deliberate)
            or any(self._news)
            or self._waits.met
            or self._during.broken
            or self._materialised.asked
        )

    @property
    def busy(self) -> bool:
        """Whether a step would do something."""
        if self._context.stopped:
            return False
        if self.has_fresh_work() or self._scheduler.has_work or self._background.jobs:
            return True
        return self._context.timers.is_due(self._context.now) and not self._backlog.catching_up
