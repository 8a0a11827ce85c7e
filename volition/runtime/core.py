"""One agent's BDI interpreter: its parts put together, behind the few calls that drive them.

Each part is built from those above it in ``Core.__init__``, and no part knows the core. The
attributes are for hosts and for views of the whole agent, such as the inspector.
"""

from math import inf
from typing import Final

from volition.beliefs.background import PATIENCE, Background
from volition.beliefs.solver import Solver
from volition.beliefs.watcher import Watcher
from volition.plans.library import Library, Plan
from volition.plans.program import Program
from volition.runtime.actions.approvals import Approvals
from volition.runtime.actions.dispatcher import ActionDispatcher
from volition.runtime.actions.guards import Guards
from volition.runtime.actions.outbox import Outbox
from volition.runtime.backlog import Backlog
from volition.runtime.beliefs import clock_conditions
from volition.runtime.beliefs.almanac import Almanac
from volition.runtime.beliefs.calendar import Calendar
from volition.runtime.beliefs.devices import Devices
from volition.runtime.beliefs.echoes import Echoes
from volition.runtime.beliefs.history import History
from volition.runtime.beliefs.materialised import MaterialisedFormulas
from volition.runtime.beliefs.perception import Perception
from volition.runtime.beliefs.revision import Revision
from volition.runtime.beliefs.stored_beliefs import restore_beliefs, stored_base
from volition.runtime.builtins import list_conditions
from volition.runtime.builtins.goal_finder import GoalFinder
from volition.runtime.builtins.plans import derive_records
from volition.runtime.builtins.steps import CurrentStep
from volition.runtime.conditions import holds, warn_unevaluable
from volition.runtime.context import Context
from volition.runtime.cycle import Cycle
from volition.runtime.deliberation import Deliberation
from volition.runtime.effects import Effect
from volition.runtime.events import Events
from volition.runtime.goals.desires import Desires
from volition.runtime.goals.pursuit import GoalPursuit
from volition.runtime.idle_signals import IdleSignals
from volition.runtime.inputs import Input
from volition.runtime.intentions.calls import Calls
from volition.runtime.intentions.claims import Claims
from volition.runtime.intentions.during import DuringConditions
from volition.runtime.intentions.endings import Endings
from volition.runtime.intentions.joins import Joins
from volition.runtime.intentions.loop_frames import LoopFrames
from volition.runtime.intentions.observers import Observers
from volition.runtime.intentions.retired_plans import RetiredPlans
from volition.runtime.intentions.runtime_plans import GoalPlan, PlaceholderPlan
from volition.runtime.intentions.scheduler import Scheduler
from volition.runtime.intentions.scopes import OpenScopes
from volition.runtime.intentions.selection import PlanSelector
from volition.runtime.intentions.stack import IntentionStack
from volition.runtime.intentions.stored_intentions import StoredIntentions
from volition.runtime.intentions.subplans import Subplans
from volition.runtime.intentions.waits import Waits
from volition.runtime.interpreter import Interpreter
from volition.runtime.modules import Modules
from volition.runtime.ports import Changes, Rows, World
from volition.runtime.program_loader import ProgramLoader
from volition.runtime.removed_functions import with_removed
from volition.runtime.requests import Requests
from volition.runtime.saturation import Saturation
from volition.runtime.shutdown import Shutdown
from volition.runtime.state import State, reading_rows
from volition.runtime.stored_plans import StoredPlans
from volition.terms.model import Term
from volition.terms.work import METER

FOLLOW_UP: Final = 16
"""Cycles that the consequences of one input may have before the next input is taken."""


class Core:
    """Build it, add any extensions, and then call ``restore`` and ``resume``."""

    def __init__(
        self,
        program: Program,
        world: World,
        rows: Rows,
        *,
        now: float,
        wall: float,
        seed: int,
        durable: bool,
    ) -> None:
        with reading_rows():
            state = State(rows, durable)
            self.context = context = Context(world, state, now, wall, seed)
            builtins = with_removed(world.vocabulary.builtins, program, rows)
        self._parts: dict[type, object] = {}
        self.base = base = stored_base(state)
        self.background = background = Background(base)
        self.solver = solver = Solver(base, builtins, world.limits.query_steps, self._parts)
        solver.share(background)
        self.watcher = watcher = Watcher(
            solver, lambda watch, failure: warn_unevaluable(context, watch.formula, failure)
        )
        self.library = library = Library()
        self.stored_plans = stored_plans = StoredPlans(state, solver, library)
        self.backlog = backlog = Backlog(context, base, watcher)
        self.events = events = Events(context, library)
        self.shutdown = Shutdown(context, events)

        # Beliefs
        self.revision = revision = Revision(context, solver, events)
        self.calendar = calendar = Calendar(context, solver, watcher, events)
        Almanac(context, solver, watcher, calendar)
        self.history = history = History(context, solver, watcher, calendar)
        self.materialised = materialised = MaterialisedFormulas(context, base, watcher, events)
        self.devices = devices = Devices(context, base, revision)
        echoes = Echoes(context)
        self.perception = Perception(
            context, solver, watcher, events, backlog, revision, devices, history, echoes
        )

        # Intentions
        self.observers = observers = Observers()
        self.scheduler = scheduler = Scheduler(context)
        self.selector = selector = PlanSelector(context, solver, scheduler, observers)
        scopes = OpenScopes()
        during = DuringConditions(solver, watcher)
        self.retired = retired = RetiredPlans(scheduler, selector)
        placeholder = PlaceholderPlan(solver)
        loops = LoopFrames(context, library, events, scopes, placeholder)
        self.stack = stack = IntentionStack(
            context, events, stored_plans, scheduler, selector, scopes, during, loops
        )
        self.endings = endings = Endings(
            context,
            solver,
            library,
            events,
            scheduler,
            selector,
            observers,
            placeholder,
            loops,
            retired,
            stack,
        )
        self.waits = waits = Waits(context, solver, watcher, events, scheduler, stack)
        self.claims = claims = Claims(context, solver, scheduler, stack, waits)
        self.calls = calls = Calls()
        joins = Joins(library, scheduler, stack, waits, claims, calls)
        self.subplans = subplans = Subplans(context, solver, scheduler, selector, scopes, stack)
        self.stored_intentions = StoredIntentions(
            state, library, stored_plans, scheduler, stack, waits, claims, during, retired
        )

        # Actions and goals
        self.guards = guards = Guards(context, solver, observers)
        self.approvals = approvals = Approvals(context, base, revision, waits)
        self.outbox = outbox = Outbox(context, events, backlog, echoes, observers, guards)
        self.dispatcher = dispatcher = ActionDispatcher(
            context, background, observers, waits, calls, guards, approvals, outbox
        )
        goal_plan = GoalPlan(solver)
        self.desires = desires = Desires(context, solver, watcher)
        self.goals = goals = GoalPursuit(
            context,
            solver,
            watcher,
            library,
            scheduler,
            selector,
            observers,
            goal_plan,
            stack,
            waits,
            joins,
            desires,
        )

        # The cycle
        self.program_loader = program_loader = ProgramLoader(
            context,
            solver,
            library,
            events,
            revision,
            devices,
            history,
            materialised,
            stored_plans,
            scheduler,
            retired,
            desires,
            goals,
        )
        self.interpreter = interpreter = Interpreter(
            context,
            solver,
            watcher,
            library,
            events,
            revision,
            stored_plans,
            scheduler,
            selector,
            observers,
            during,
            retired,
            stack,
            endings,
            waits,
            claims,
            joins,
            dispatcher,
            goals,
            program_loader,
        )
        self.deliberation = deliberation = Deliberation(
            context,
            solver,
            library,
            events,
            scheduler,
            selector,
            stack,
            endings,
            subplans,
            desires,
            goals,
        )
        self.cycle = cycle = Cycle(
            context,
            solver,
            watcher,
            library,
            backlog,
            events,
            materialised,
            scheduler,
            during,
            stack,
            waits,
            desires,
            goals,
            interpreter,
            deliberation,
        )
        self.requests = Requests(context, solver, events, revision, scheduler, stack, approvals)
        self.modules = Modules(context, events, scheduler, stack, program_loader)
        self.saturation = Saturation(
            context, background, library, events, scheduler, outbox, desires, cycle
        )
        self.idle_signals = IdleSignals(
            context, base, library, backlog, events, scheduler, program_loader, cycle
        )
        self._runtime_plans = (placeholder, goal_plan)
        clock_conditions.install(watcher, solver)
        list_conditions.install(watcher, builtins)
        derive_records(base)
        self._plans_gone: list[Plan] = []
        background.registers += [(scheduler, "running"), (scheduler, "performing")]
        finder = GoalFinder(solver, events, scheduler, desires, deliberation)
        self.offer_to_builtins(*vars(self).values(), CurrentStep(solver, scheduler), finder)

    def offer_to_builtins(self, *parts: object) -> None:
        """Let built-ins ask for these parts by their types."""
        self._parts.update((type(part), part) for part in parts)

    def restore(self, program: Program) -> None:
        """Take on the stored state, and then apply what has changed in the files since."""
        context = self.context
        with reading_rows():
            self._plans_gone = self.program_loader.restore(program, self._runtime_plans)
            restore_beliefs(context.state, self.base)
            for part in (self.devices, self.history, self.events, self.outbox, context.timers):
                part.restore()
            awaited = self.stored_intentions.restore()
            if context.state.header:
                context.begin_run([*awaited, *self.outbox.messages])
            self.devices.follow_percepts()
            self.program_loader.load_beliefs(program)
            self.goals.restore()  # Their conditions may read what load_beliefs has materialised.
        self.desires.follow_files()
        self.modules.follow_files()
        self.calendar.start()

    def resume(self) -> None:
        """Let the restored intentions go on."""
        self.stored_intentions.rearm()
        self.retired.retire(self._plans_gone)
        self.stored_intentions.resume()
        self.context.state.release_stored()
        # No step may be taken before the conditions have been heard.
        self.cycle.drop_achieved()
        self.cycle.drop_impossible()

    @property
    def world(self) -> World:
        """What ``agent.toml`` says now."""
        return self.context.world

    # Driving it

    def advance(self, now: float, wall: float) -> None:
        """Let time pass."""
        self.context.now, self.context.wall = now, wall
        if now >= self.saturation.due:
            self.saturation.review()
        if self.calendar.offset is not None:
            self.calendar.notice_jump()

    def step(self) -> None:
        """One cycle."""
        if self.idle_signals.wanted:
            self.idle_signals.update()
            self.cycle.step()
            self.idle_signals.update()
        else:
            self.cycle.step()

    def feed(self, taken: Input) -> None:
        """Take in one input, and run the cycles that follow from it, within a bound."""
        cycle, events = self.cycle, self.events
        was_busy, waiting, last_id = cycle.busy, len(events), self.context.last_id
        if was_busy or self.context.stopped:
            cycle.input = taken
            while cycle.input is not None:
                self.step()
        else:  # The first half of a cycle would find nothing to do.
            self.apply_input(taken)
            self.idle_signals.update()
        enough = METER.total + PATIENCE
        for _ in range(FOLLOW_UP + max(0, len(events) - waiting)):
            if not (cycle.has_fresh_work() if was_busy or self.background.jobs else cycle.busy):
                break
            if METER.total > enough and self.library.has_reflexes and not cycle.is_urgent:
                break
            self.step()
        if len(events.ordinary) > self.context.limits.events:
            self.saturation.shed(last_id)

    def apply_input(self, taken: Input) -> None:
        """Take in one input: conditions see it, but no plan takes a step."""
        self.cycle.take_in(taken)
        self.cycle.drop_achieved()
        self.cycle.drop_impossible()

    def halt(self) -> None:
        """Take no further step."""
        self.context.stopped = True

    def drop_expired(self) -> None:
        """Take back the messages that have expired while their commit was failing."""
        self.outbox.drop_expired()

    def take_changes(self) -> Changes:
        """The rows that have changed since the last call."""
        if self.context.stopped:
            self.context.state.touch_header()
        return self.context.state.take_changes()

    def take_effects(self) -> list[Effect]:
        """What to do once the changes so far are committed."""
        self.saturation.update()
        effects, self.context.effects = self.context.effects, []
        return effects

    # What a host asks

    @property
    def now(self) -> float:
        """Milliseconds on the agent's own clock."""
        return self.context.now

    @property
    def wall(self) -> float:
        """Milliseconds since 1970."""
        return self.context.wall

    @property
    def stopped(self) -> bool:
        """Whether it takes no further step."""
        return self.context.stopped

    @property
    def busy(self) -> bool:
        """Whether a step would do something."""
        return self.cycle.busy

    @property
    def saturated(self) -> bool:
        """Whether further messages should be left with the broker for now."""
        return self.saturation.holds_messages

    @property
    def next_due(self) -> float | None:
        """When the next timer fires. None does while the broker's backlog is coming in."""
        due = None if self.backlog.catching_up or self.stopped else self.context.timers.next_due
        review = self.saturation.due
        return due if review == inf or (due is not None and due < review) else review

    @property
    def undelivered(self) -> int:
        """How many messages are in the outbox."""
        return len(self.outbox.messages)

    def holds(self, formula: Term) -> bool:
        """Whether a formula holds. One that cannot be evaluated is logged, and does not."""
        return holds(self.context, self.solver, formula)
