"""The interpreter: what each step of a plan does to its intention.

A plan is compiled to one Python function for each step (``plans/compiler``). Such a function does
the step's matching and arithmetic itself, and calls one method here for the rest: ``achieve`` for
``!g``, ``add`` for ``+b``, ``act`` for an action. The method takes the running frame and returns
the frame to go on with, or None to hand control back to the cycle. ``run`` is the loop around them.

An intention's whole state is in its frames, and none is on Python's stack. So the agent can be
committed between any two steps, and goals can nest far deeper than Python's recursion limit.

An intention runs for a *slice* of steps. The slice ends early when the cycle has something to do
first: a belief has changed that a condition watches, a reflex is waiting, or the intention waits.
``proceed`` is that test. A step that fails raises ``Failure``, and ``run`` hands it to the stack.

Most steps have a fast path and a careful one. A *plain* frame has no ``attachments``: its plan has
no annotations and nothing observes its goal. It is pushed and popped here by setting
``intention.frame``, and a last ``!g`` reuses it, so a loop needs no memory. Every other frame goes
through ``intentions/stack.py``. ``achieve``, ``repeat`` and ``end`` are the hottest code in the
runtime, which is why they repeat a few lines from elsewhere and make no call on their fast paths.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf
from typing import Final, TypeVar

from volition.beliefs.background import Overdue
from volition.beliefs.base import Belief, Table, ground_fact
from volition.beliefs.solver import Solver
from volition.beliefs.watcher import Watcher
from volition.plans.compiler import SELF, with_source
from volition.plans.library import HOLDS, Library, Plan, RelevantPlans
from volition.plans.subplans import WITHIN
from volition.runtime.actions.dispatcher import ActionDispatcher
from volition.runtime.beliefs.revision import Revision, is_plain, new_belief, own_args
from volition.runtime.context import Context
from volition.runtime.events import Args, Events
from volition.runtime.goals.pursuit import GoalPursuit
from volition.runtime.intentions.claims import Claims
from volition.runtime.intentions.during import DuringConditions
from volition.runtime.intentions.endings import Endings
from volition.runtime.intentions.intention import (
    BODY,
    DONE,
    NO_INTENTION,
    Ending,
    Frame,
    Intention,
)
from volition.runtime.intentions.joins import Joins
from volition.runtime.intentions.observers import Observers
from volition.runtime.intentions.retired_plans import RetiredPlans
from volition.runtime.intentions.scheduler import SLICE, Scheduler
from volition.runtime.intentions.selection import PlanSelector
from volition.runtime.intentions.stack import IntentionStack
from volition.runtime.intentions.waits import UntilWait, Waits
from volition.runtime.program_loader import ProgramLoader
from volition.runtime.stored_plans import StoredPlans
from volition.terms.errors import Failure
from volition.terms.failures import not_a_literal
from volition.terms.model import (
    NIL,
    TRUE,
    Functor,
    Struct,
    Term,
    Var,
    annotation,
    check_headroom,
    is_constant,
    struct,
    too_large,
)
from volition.terms.printer import brief
from volition.terms.syntax import PLAN, RULE, UNTIL, form
from volition.terms.unification import rename, undo, variables
from volition.terms.work import METER, STEP

T = TypeVar("T")

SLICE_WORK: Final = 2500.0 * STEP
"""Work on large terms or tables also ends a slice, after about 10 ms."""


class Interpreter:
    """Runs one intention at a time."""

    def __init__(
        self,
        context: Context,
        solver: Solver,
        watcher: Watcher,
        library: Library,
        events: Events,
        revision: Revision,
        stored_plans: StoredPlans,
        scheduler: Scheduler,
        selector: PlanSelector,
        observers: Observers,
        during: DuringConditions,
        retired: RetiredPlans,
        stack: IntentionStack,
        endings: Endings,
        waits: Waits,
        claims: Claims,
        joins: Joins,
        dispatcher: ActionDispatcher,
        goals: GoalPursuit,
        program_loader: ProgramLoader,
    ) -> None:
        self._context = context
        self._solver = solver
        self._watcher = watcher
        self._library = library
        self._events = events
        self._revision = revision
        self._scheduler = scheduler
        self._selector = selector
        self._during = during
        self._retired = retired
        self._stack = stack
        self._endings = endings
        self._waits = waits
        self._claims = claims
        self._joins = joins
        self._dispatcher = dispatcher
        self._goals = goals
        self._program_loader = program_loader
        self._base, self._trail, self._background = solver.base, solver.trail, solver.background
        self._used = stored_plans.used
        self._choice_observers = observers.of_choices
        self._for_goal, self._for_added, self._for_removed = (
            library["+!"],
            library["+"],
            library["-"],
        )
        self._max_depth = context.limits.goal_depth
        self._tables: dict[Functor, Table] = {}
        """Those that plans have been found free to change."""
        program_loader.when_plans_change(
            lambda: selector.follow_files(program_loader.program, library)
        )

    def run(self, intention: Intention, steps: int) -> int:
        """Run an intention for up to this many steps, and return how many it has left.

        ``Overdue`` leaves the intention standing before the step whose query took too long.
        """
        solver, trail, background, meter = self._solver, self._trail, self._background, METER
        solver.refuel()
        fuel, floor, enough = solver.limit, solver.limit - steps, meter.total + SLICE_WORK
        self._scheduler.running = intention
        frame = intention.frame
        while frame is not None and steps > 0 and fuel > floor:
            if not intention.reactive:
                background.left = background.patience
            try:
                for steps in range(steps - 1, -1, -1):  # noqa: B007, B020
                    if trail:  # It holds only this step's bindings, in case they must be undone.
                        trail.clear()
                    frame = frame.plan.steps[pc := frame.pc](self, frame)
                    if frame is None or solver.fuel != fuel or meter.total > enough:
                        break
            except Overdue:
                undo(trail, 0)
                background.roll_back()
                assert frame is not None
                frame.pc = pc
                self._scheduler.performing, self._scheduler.running = False, NO_INTENTION
                raise
            except (Failure, RecursionError) as error:
                background.forbid()
                self._scheduler.performing = False
                failure = error if isinstance(error, Failure) else too_large()
                self._stack.fail(intention, failure)
                frame = self.proceed()
            background.end()
            fuel = solver.fuel
            if meter.total > enough:
                floor = fuel
        trail.clear()
        self._scheduler.running = NO_INTENTION
        return min(steps, fuel - floor)

    def proceed(self) -> Frame | None:
        """The frame to go on with, unless the intention cannot or the cycle is needed first."""
        intention, background = self._scheduler.running, self._background
        background.left = inf if intention.reactive else background.patience
        if not intention.runnable or self._watcher.unsettled or self._events.urgent:
            return None
        must_yield = not intention.reactive and (self._scheduler.reflexes or background.jobs)
        return None if must_yield or self._context.stopped else intention.frame

    # Steps that post goals, act, and begin and end plans

    def achieve(
        self,
        frame: Frame,
        functor: Functor,
        args: Args,
        annots: Args,
        free: Sequence[Var],
        last: bool,
    ) -> Frame | None:
        """``!g``. As the last step, the new frame may take the place of a finished one."""
        relevant = self._for_goal[functor]
        if (
            relevant.observer_count
            or relevant.flags
            or annots is not SELF
            or frame.depth >= self._max_depth
        ):
            return self._achieve_with_care(frame, relevant, args, annots, free, last)
        # ``select_option`` inlined, for plans with no annotations: a call costs 10% of a subgoal.
        mark = len(self._trail) if free else 0
        for plan in relevant.plans if relevant.position < 0 else relevant.lookup(args):
            match = plan.match  # Called as a method, it would be looked up the slow way.
            try:
                if (vars := match(functor, args, annots)) is not None:
                    break
            except Failure as failure:
                self._selector.pass_over(plan, failure)
            if free and len(self._trail) > mark:
                undo(self._trail, mark)
        else:
            self._endings.no_plan(self._scheduler.running, relevant, args, annots, free)
            return self.proceed()
        if self._choice_observers and len(relevant.plans) > 1:
            self._selector.announce(
                plan, vars, (relevant, args, annots), (), mark if free else None
            )
        if last:
            if frame.attachments is None and (
                frame.relevant is relevant or _retries(frame, relevant)
            ):
                frame.plan.successes += 1
                self._used[frame.plan] = None
                frame.plan, frame.vars, frame.pc = plan, vars, 0
                frame.relevant = relevant
                frame.args, frame.annots, frame.free = args, annots, free
                return frame
            self._shorten(frame, relevant)
        child = self._scheduler.running.frame = Frame(
            plan, vars, relevant, args, annots, free, frame
        )
        return child

    def repeat(self, frame: Frame, args: Args) -> Frame | None:
        """A ground ``!g`` that ends a plan for ``g``, which is how plans loop."""
        relevant = frame.relevant
        if relevant.observer_count or relevant.flags or frame.attachments is not None:
            return self.achieve(frame, relevant.functor, args, SELF, (), True)
        for plan in relevant.plans if relevant.position < 0 else relevant.lookup(args):
            match = plan.match
            try:
                if (vars := match(relevant.functor, args, SELF)) is not None:
                    if self._choice_observers and len(relevant.plans) > 1:
                        self._selector.announce(plan, vars, (relevant, args, SELF), (), None)
                    frame.plan.successes += 1
                    self._used[frame.plan] = None
                    frame.plan, frame.vars, frame.pc = plan, vars, 0
                    frame.args, frame.annots, frame.free = args, SELF, ()
                    return frame
            except Failure as failure:
                self._selector.pass_over(plan, failure)
        self._endings.no_plan(self._scheduler.running, relevant, args, SELF, ())
        return self.proceed()

    def _achieve_with_care(
        self,
        frame: Frame,
        relevant: RelevantPlans,
        args: Args,
        annots: Args,
        free: Sequence[Var],
        last: bool,
    ) -> Frame | None:
        """A goal that is declared, followed or annotated, or whose plans are annotated."""
        if relevant.observer_count:
            self._background.forbid()
            goal = Struct(relevant.functor, args, annots)
            self._events.announce(relevant, args, annots)
            self._events.post_goal_state(goal, "pending", self._scheduler.running.cause)
            if self._goals.post(self._scheduler.running, goal):
                return self.proceed()
            self._selector.try_briefly()
        mark = len(self._trail)
        try:
            chosen = self._selector.select_option(relevant, args, annots, may_pause=True)
        except Overdue:
            if not relevant.observer_count:
                raise
            undo(self._trail, mark)
            self._endings.choose_later(self._scheduler.running, relevant, args, annots, free)
            return self.proceed()
        if chosen:
            return self._enter(frame, Frame(*chosen, relevant, args, annots, free, frame), last)
        self._endings.no_plan(self._scheduler.running, relevant, args, annots, free)
        return self.proceed()

    def _enter(self, frame: Frame, child: Frame, last: bool) -> Frame | None:
        """Push a frame that needs the runtime's care."""
        intention = self._scheduler.running
        self._background.forbid()
        repeats = last and (frame.relevant is child.relevant or _retries(frame, child.relevant))
        observed = self._events.has_meta_plans and self._library["^!"][frame.relevant.functor].plans
        if repeats and not observed and self._stack.is_replaceable(frame, child.plan):
            child.parent, child.depth = frame.parent, frame.depth
            self._stack.pop(intention, frame, DONE)
        elif last and frame.attachments is None:
            self._shorten(frame, child.relevant)
            child.depth = frame.depth + 1
        self._stack.push(intention, child)
        return self.proceed()

    def _shorten(self, frame: Frame, relevant: RelevantPlans) -> None:
        """Goals that end by posting each other need only one frame each."""
        above, ancestor = frame, frame.parent
        for _ in range(16):
            if (
                ancestor is None
                or ancestor.attachments is not None
                or ancestor.pc not in ancestor.plan.code.tails
            ):
                return
            if ancestor.relevant is relevant and ancestor.parent is not None:
                ancestor.plan.successes += 1
                above.parent = ancestor.parent
                while frame is not above.parent:
                    frame.depth -= 1
                    assert frame.parent is not None
                    frame = frame.parent
                return
            above, ancestor = ancestor, ancestor.parent

    def spawn(self, frame: Frame, functor: Functor, args: Args, annots: Args) -> Frame | None:
        """``!!g``."""
        self._events.check_room()
        self._scheduler.check_room()
        if annots is not SELF or not all(map(is_constant, args)):
            goal = rename(Struct(functor, args, annots))
            assert type(goal) is Struct
            args, annots = goal.args, goal.annots
        check_headroom(*args, *annots)
        if not (self._retired.triggers and self._spawn_retired(functor, args, annots)):
            self._events.post("+!", functor, args, annots, self._scheduler.running.cause)
        return self.proceed()

    def _spawn_retired(self, functor: Functor, args: Args, annots: Args) -> bool:
        """Start an intention on a retired plan, if the library has none for the goal."""
        poster, relevant, free = self._scheduler.running, self._for_goal[functor], variables(*args)
        chosen = None if relevant.plans else self._retired.choose(poster, relevant, args, annots)
        if chosen:
            intention = self._scheduler.new_intention(poster.cause)
            frame = Frame(*chosen, relevant, args, annots, free, None)
            self._stack.push(intention, frame)
            self._retired.pass_on(poster, frame)
            self._scheduler.ready(intention)
        return chosen is not None

    def test(self, frame: Frame, formula: Term) -> Frame | None:
        """``?g``, when the beliefs have no answer: a ``+?g`` plan may find one."""
        goal = self._solver.evaluate(formula)
        if type(goal) is Struct and goal.functor.is_predicate:
            relevant = self._library["+?"][goal.functor]
            annots = with_source(goal.annots)
            if relevant.observer_count:
                self._background.forbid()
                self._events.announce(relevant, goal.args, annots)
            running, retired = self._scheduler.running, self._retired
            if relevant.plans or (retired.triggers and retired.options(running, relevant).plans):
                event = (running, relevant, goal.args, annots, variables(goal))
                if not self._endings.begin_event(*event):
                    self._endings.no_plan(*event)
                return self.proceed()
        raise Failure("test_goal_failed", f"{brief(goal)} does not hold")

    def perform(self, action: Callable[[T], bool], argument: T) -> bool:
        """Whether an internal action holds. As a step, it is allowed to change the agent."""
        self._scheduler.performing = True
        holds = action(argument)
        self._scheduler.performing = False
        return holds

    def act(self, frame: Frame, action: Term, expected: Struct | None) -> Frame | None:
        """An action or a tool. ``expected`` is the event that the next step waits for."""
        if type(action) is Struct and not action.functor.is_predicate:
            return self._run_body(frame, action)
        if type(action) is not Struct:
            raise not_a_literal(action, "action_failed")
        if action.functor is not TRUE.functor:
            self._dispatcher.act(self._scheduler.running, action)
        if expected is not None:
            self._waits.expect(self._scheduler.running, expected)
        return self.proceed()

    def _run_body(self, frame: Frame, body: Struct) -> Frame | None:
        """A step that is a variable may hold steps: they run as a plan of their own."""
        free = variables(body)
        head = struct("body", *free, ns="#body")
        term = rename(form("<-", NIL, form(BODY, head), TRUE, body))
        assert type(term) is Struct
        plan = Plan(
            term, self._solver, (frame.plan.where[0], frame.plan.line(frame.pc - 1)), "step"
        )
        relevant = self._library[BODY][head.functor]
        return self._enter(frame, Frame.fitted(plan, relevant, head.args, (), free, frame), False)

    def fork(self, frame: Frame, starts: tuple[int, ...], wait_for_all: bool) -> Frame | None:
        """``|&|`` and ``|||``: each branch is an intention with a copy of the frame."""
        self._joins.fork(self._scheduler.running, frame, starts, wait_for_all)
        return None

    def join(self, frame: Frame) -> Frame | None:
        """The end of a branch."""
        self._stack.abort(self._scheduler.running, frame, DONE)
        return frame

    def begin(self, frame: Frame) -> Frame | None:
        """The first step of a plan with ``during``, ``claims`` or ``finally``.

        It is taken again until the claims are held, and only then has the plan started.
        """
        intention = self._scheduler.running
        self._background.forbid()
        frame.pc = 0
        self._during.watch(intention, frame)
        if self._claims.acquire(intention, frame):
            frame.pc = 1
        return self.proceed()

    def end(self, frame: Frame) -> Frame | None:
        """The plan's last step is done."""
        parent = frame.parent
        if frame.attachments is None and (parent is not None or not self._events.has_meta_plans):
            frame.plan.successes += 1
            self._used[frame.plan] = None
            self._scheduler.running.frame = parent
            if parent is None:
                self._endings.finish(self._scheduler.running, frame, DONE)
            return parent
        self._background.forbid()
        if UNTIL in frame.plan.flags:
            # After its last step, such a plan waits for its goal condition.
            self._waits.begin(
                self._scheduler.running, UntilWait(frame.plan.annotation(UNTIL, frame.vars)[0])
            )
            return None
        if self._goals.settle(self._scheduler.running, frame):
            return None
        if frame.plan.flags.isdisjoint(HOLDS):
            self._endings.leave(self._scheduler.running, frame, DONE)
        else:
            self._stack.abort(self._scheduler.running, frame, DONE)
        return self.proceed()

    def leave(self, frame: Frame) -> Frame | None:
        """The plan has ended, one way or another, and its ``finally`` is done."""
        ending: Ending | None = frame.ending
        assert ending is not None
        self._background.forbid()
        self._endings.leave(self._scheduler.running, frame, ending)
        return self.proceed()

    # Steps that change beliefs. The plan for ``+b`` or ``-b`` runs inside the intention that made
    # the change, like a subgoal, unless the step asks for it to run ``apart``.

    def add(
        self,
        frame: Frame,
        functor: Functor,
        args: Args,
        annots: Args,
        first: bool = True,
        apart: bool = False,
    ) -> Frame | None:
        """``+b``, ``+<b``, ``+>b`` and ``++b``."""
        if functor is PLAN:
            self._program_loader.add_plan(Struct(functor, args), first)
            return frame
        belief = Belief(functor, args, annots)
        if functor is RULE or not (belief.is_ground_fact and (annots is SELF or is_plain(belief))):
            belief = new_belief(Struct(functor, args, () if functor is RULE else annots))
        table = self._tables.get(belief.functor) or self._table(belief.functor)
        new = self._revision.add(table, belief, first)
        return self._raise(
            frame, self._for_added[functor], belief, None if belief.body else new, apart
        )

    def add_fact(
        self,
        frame: Frame,
        functor: Functor,
        args: Args,
        annots: Args,
        first: bool = True,
        apart: bool = False,
    ) -> Frame | None:
        """``add``, for a literal that the step has found to be constant, with no ``ttl``."""
        table = self._tables.get(functor) or self._table(functor)
        if args in table.facts:
            return self.add(frame, functor, args, annots, first, apart)
        fact = ground_fact(functor, args, annots, self._context.wall)
        self._base.insert(table, fact, first)
        return self._raise(frame, self._for_added[functor], fact, annots, apart)

    def remove(
        self, frame: Frame, functor: Functor, args: Args, annots: Args, apart: bool = False
    ) -> Frame | None:
        """``-b`` and ``--b``: the first match, whose values it binds."""
        revision = self._revision
        if functor is RULE:
            rule = new_belief(Struct(functor, args))
            table = revision.table(rule.functor)
            if old := revision.twin(table, rule):
                revision.delete(table, old)
            return self.proceed()
        table = self._tables.get(functor) or self._table(functor)
        found = revision.find(table, args, annots)
        if found is None:
            return frame
        belief, annots = found
        revision.retract(table, belief, annots)
        return self._raise(frame, self._for_removed[functor], belief, annots, apart)

    def replace_fact(
        self, frame: Frame, functor: Functor, args: Args, annots: Args
    ) -> Frame | None:
        """``replace``, for a literal that the step has found to be constant, with no ``ttl``."""
        table = self._tables.get(functor) or self._table(functor)
        removed = self._for_removed[functor]
        if not (removed.plans or removed.observer_count):
            fact = ground_fact(functor, args, annots, self._context.wall)
            if self._base.replace_sole(table, fact):
                return self._raise(frame, self._for_added[functor], fact, annots, False)
        return self.replace(frame, functor, args, annots)

    def replace(self, frame: Frame, functor: Functor, args: Args, annots: Args) -> Frame | None:
        """``-+b``: the first belief with this functor and source goes, as by ``--b``."""
        table = self._tables.get(functor) or self._table(functor)
        belief, relevant = Belief(functor, args, annots), self._for_removed[functor]
        revision = self._revision
        if not (belief.is_ground_fact and (annots is SELF or is_plain(belief))):
            belief = new_belief(belief.literal)
        sources = annots
        if annots is not SELF:
            sources = tuple([a for a in annots if annotation((a,), "source") is not None])
        gone = None
        for old in table.rows:
            if old.body is None and (old.annots is sources or sources[0] in old.annots):
                if old.annots is SELF:
                    self._base.delete(table, old)
                else:
                    revision.retract(table, old, sources)
                if relevant.plans and self._may_go_first(relevant):
                    gone = old
                elif relevant.plans or relevant.observer_count:
                    revision.post("-", old, sources, self._scheduler.running.cause)
                break
        new: Args | None = SELF
        if annots is SELF and belief.is_ground_fact and belief.args not in table.facts:
            belief.since = self._context.wall
            self._base.insert(table, belief)
        else:
            new = revision.add(table, belief)
        gives_way = gone is not None and self._start_first(gone, sources)
        following = self._raise(frame, self._for_added[table.functor], belief, new, False)
        return None if gives_way else following

    def _may_go_first(self, removed: RelevantPlans) -> bool:
        """Whether the plan for what ``-+b`` removes can start now, and overtake no other event."""
        running = self._scheduler.running
        is_alone = not (removed.flags or removed.observer_count or len(self._events))
        has_room = len(self._scheduler.intentions) < self._context.limits.intentions
        return is_alone and has_room and not (running.reactive or self._scheduler.locks)

    def _start_first(self, gone: Belief, sources: Args) -> bool:
        """Give the next turn to an intention for ``-b``. So, as in Jason, the plan for the old
        belief starts before that for the new one."""
        scheduler, relevant, args = self._scheduler, self._for_removed[gone.functor], own_args(gone)
        if not (chosen := self._selector.select_option(relevant, args, sources)):
            return False
        intention = scheduler.new_intention(scheduler.running.cause)
        self._stack.push(intention, Frame(*chosen, relevant, args, sources, (), None))
        scheduler.keep_running(intention, 1 if scheduler.is_stepwise else SLICE)
        return True

    def _table(self, functor: Functor) -> Table:
        table = self._tables[functor] = self._revision.table(functor)
        return table

    def _raise(
        self,
        frame: Frame,
        relevant: RelevantPlans,
        belief: Belief,
        annots: Args | None,
        apart: bool,
    ) -> Frame | None:
        """Raise the event for the annotations that were added or removed, if there were any."""
        if annots is not None and (relevant.plans or relevant.observer_count):
            if apart:
                self._events.check_room()
                self._revision.post(relevant.op, belief, annots, self._scheduler.running.cause)
                return self.proceed()
            if relevant.observer_count:
                self._events.announce(relevant, belief.args, annots)
                if relevant.audience:
                    self._events.check_room()
                    cause = self._scheduler.running.cause
                    self._events.share(relevant.audience, belief.args, annots, cause)
            args = belief.args if belief.is_ground_fact else own_args(belief)
            try:
                # A stand-in that chose later would be outside the scope of a sub-plan.
                may_pause = WITHIN.name not in relevant.flags
                chosen = self._selector.select_option(relevant, args, annots, (), may_pause)
            except Overdue:  # The belief has changed, so this step cannot be taken again.
                self._endings.choose_later(
                    self._scheduler.running, relevant, own_args(belief), annots, ()
                )
                return self.proceed()
            if chosen:
                child = Frame(chosen[0], chosen[1], relevant, args, annots, (), frame)
                if chosen[0].flags or frame.depth >= self._max_depth or frame.relevant is relevant:
                    return self._enter(frame, child, frame.pc in frame.plan.code.tails)
                frame = self._scheduler.running.frame = child
        # Conditions and reflexes see each change before the plan takes another step.
        return None if self._base.changed or self._events.urgent else frame


def _retries(frame: Frame, relevant: RelevantPlans) -> bool:
    """Whether a frame is the failure plan of the goal that it posts, as in ``-!g <- !g``."""
    return frame.relevant.op == "-!" and frame.relevant.functor is relevant.functor
