"""What each performative does to the agent that has accepted it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Final, cast

from volition.beliefs.base import Belief, Table
from volition.beliefs.solver import Solver
from volition.plans.compiler import SELF
from volition.plans.labels import label_of
from volition.plans.library import Library
from volition.runtime.beliefs.revision import Revision, new_belief
from volition.runtime.builtins.plans import relevant_plans
from volition.runtime.context import Context
from volition.runtime.events import Cause, Events
from volition.runtime.inputs import Reload
from volition.runtime.intentions.intention import Frame
from volition.runtime.intentions.scheduler import SLICE, Scheduler
from volition.runtime.intentions.selection import PlanSelector
from volition.runtime.intentions.stack import IntentionStack
from volition.runtime.program_loader import ProgramLoader
from volition.social.content import (
    ACL,
    atom,
    each,
    is_own,
    is_rule,
    source_of,
    told_by,
    unreadable,
    unsourced,
)
from volition.social.delegation import Delegation
from volition.social.handover import Inheritance
from volition.social.lifecycle import Lifecycle
from volition.social.messages import FIPA, Message, fields_term, performative_named
from volition.social.messenger import Messenger
from volition.social.trust import KQML_RECEIVED, Trust, refusal
from volition.terms.model import (
    FALSE,
    SOURCE_SELF,
    TRUE,
    Functor,
    Struct,
    Term,
    Var,
    annotation,
    check_headroom,
    is_constant,
    is_literal,
    make_list,
    split_list,
    struct,
)
from volition.terms.printer import brief
from volition.terms.syntax import PLAN, RULE, TAIL
from volition.terms.unification import rename, undo, unifiable, variables

MESSAGE: Final = Functor.of("message", 4, ACL)
"""The event for plans that speak a protocol: sender, FIPA's performative, content and fields."""
_BUILT_IN: Final = ("fipa-request", "fipa-query", None)


class Acts:
    """One method for each performative that the runtime gives a meaning to."""

    def __init__(
        self,
        context: Context,
        solver: Solver,
        library: Library,
        events: Events,
        revision: Revision,
        scheduler: Scheduler,
        selector: PlanSelector,
        stack: IntentionStack,
        program_loader: ProgramLoader,
        trust: Trust,
        messenger: Messenger,
        lifecycle: Lifecycle,
        delegation: Delegation,
    ) -> None:
        self._context = context
        self._solver = solver
        self._library = library
        self._events = events
        self._revision = revision
        self._scheduler = scheduler
        self._selector = selector
        self._stack = stack
        self._program_loader = program_loader
        self._trust = trust
        self._messenger = messenger
        self._lifecycle = lifecycle
        self._delegation = delegation
        self._meanings: dict[str, Callable[[Message, Cause], None]] = {
            "tell": self._tell,
            "confirm": self._tell,
            "untell": self._untell,
            "signal": self._signal,
            "achieve": self._achieve,
            "unachieve": self._unachieve,
            "askOne": self._ask_one,
            "askAll": self._ask_all,
            "query_if": self._query_if,
            "tellHow": self._tell_how,
            "untellHow": self._untell_how,
            "askHow": self._ask_how,
            "manage": self._lifecycle.obey,
        }

    def perform(self, message: Message, cause: Cause) -> None:
        """Act on a message. Any other performative or protocol is for the plans to handle."""
        if self._offer_as_kqml(message, cause):
            return
        if message.performative in FIPA:
            message.performative = performative_named(message.performative)
        meaning = self._meanings.get(message.performative)
        for_plans = meaning is None or message.fields.get("protocol") not in _BUILT_IN
        if for_plans and self._offer_to_plans(message, cause):
            return
        if meaning is None:
            raise refusal(f"no plan handles this {message.performative}")
        meaning(message, cause)

    def _offer_as_kqml(self, message: Message, cause: Cause) -> bool:
        """As in Jason, a ``+!kqml_received`` plan that applies takes the place of the meaning."""
        goals = self._library["+!"]
        if not goals.named.get(KQML_RECEIVED):
            return False
        if message.performative == "manage" or "protocol" in message.fields:
            return False
        content, id = message.content, message.fields.get("reply-with") or message.id or "none"
        if message.performative == "tellHow":
            content = told_by(message.sender, content)
        args = (struct(self._source(message)), struct(message.performative), content, struct(id))
        event = (goals[KQML_RECEIVED], args, SELF)
        free, for_any_goal = variables(content), {p.hash for _, p in goals.named.get(None, ())}
        self._scheduler.check_room()
        if chosen := self._selector.select_option(*event, for_any_goal):
            intention = self._scheduler.new_intention(cause)
            self._stack.push(intention, Frame(chosen[0], chosen[1], *event, free, None))
            self._scheduler.start(intention, SLICE)
        return chosen is not None

    def _source(self, message: Message) -> str:
        return "self" if message.sender == self._context.world.name else message.sender

    def _offer_to_plans(self, message: Message, cause: Cause) -> bool:
        fields = fields_term(message.fields)
        args = (struct(message.sender), struct(message.fipa), message.content, fields)
        relevant, mark = self._library["+"][MESSAGE], len(self._solver.trail)
        wanted = relevant.observer_count or self._selector.select_option(relevant, args, SELF)
        undo(self._solver.trail, mark)
        if wanted:
            self._events.post("+", MESSAGE, args, SELF, cause)
        return bool(wanted)

    def _literals(self, message: Message, or_rules: bool = False) -> list[Struct]:
        """The content, or its items, each with the sender as its source."""
        content = message.content
        if type(content) is Struct and content.args and content.functor.is_predicate:  # The usual.
            return [cast(Struct, told_by(self._source(message), content))]
        items = each(content)
        if content == TRUE or not all(is_literal(i) or (or_rules and is_rule(i)) for i in items):
            raise unreadable(f"{message.performative} takes a literal, not {brief(content, 60)}")
        told = (told_by(self._source(message), item) for item in items if item != FALSE)
        return [literal for literal in told if type(literal) is Struct]

    def _tell(self, message: Message, cause: Cause) -> None:
        content = message.content
        if type(content) is Struct and content.args and content.is_constant:  # It needs no copy.
            table = self._table_with_room(content.functor)
            check_headroom(*content.args)
            belief = Belief(content.functor, content.args, source_of(self._source(message)))
            self._revision.insert(table, belief, cause)
            return
        literals = self._literals(message, or_rules=True)
        for literal in literals:
            if type(head := literal.args[0] if is_rule(literal) else literal) is Struct:
                self._table_with_room(head.functor)
        for literal in literals:
            self._revision.believe(literal, cause)

    def _table_with_room(self, functor: Functor) -> Table:
        table, most = self._revision.table(functor), self._context.limits.beliefs_per_percept
        if len(table.rows) >= most:
            raise refusal(f"the agent holds {most:,} such beliefs already")
        return table

    def _untell(self, message: Message, cause: Cause) -> None:
        revision, trail = self._revision, self._solver.trail
        mark = len(trail)
        for literal in self._literals(message, or_rules=True):
            if literal.functor is RULE:
                rule = new_belief(literal)
                if twin := revision.twin(table := revision.table(rule.functor), rule):
                    revision.retract(table, twin, rule.annots[-1:])
                continue
            table, teller = revision.table(literal.functor), atom(self._source(message))
            while found := revision.find(table, literal.args, literal.annots):
                undo(trail, mark)
                source = tuple([a for a in found[0].annots if annotation((a,), "source") == teller])
                revision.retract(table, found[0], source)
                revision.post("-", found[0], source, cause)
                if self._context.world.in_project:  # As in Jason, only the first match goes.
                    break

    def _signal(self, message: Message, cause: Cause) -> None:
        for literal in self._literals(message):
            annots = (atom("signal"), *literal.annots)
            self._events.post("+", literal.functor, literal.args, annots, cause)

    def _achieve(self, message: Message, cause: Cause) -> None:
        goals = self._literals(message)
        if message.fields.get("protocol") != "fipa-request":
            for goal in goals:
                self._events.post("+!", goal.functor, goal.args, goal.annots, cause)
        elif len(goals) == 1:
            self._delegation.request(message, goals[0], cause)
        else:
            raise unreadable("a request names one goal")

    def _unachieve(self, message: Message, cause: Cause) -> None:
        """A neighbour drops any goal, as in Jason, and a stranger those that it caused."""
        asked = Message(message.sender, "achieve").cause

        def names(pursued: Struct, origin: Cause) -> bool:
            # A goal that posts itself again loses its source, but keeps its cause.
            may = message.from_neighbour or origin.text == asked.text
            return any(unifiable(_without_source(g) if may else g, pursued) for g in goals)

        goals = self._literals(message)
        posted = [event for event in self._events if event.relevant.op == "+!"]
        self._events.withdraw([event for event in posted if names(event.literal, event.cause)])
        for intention in list(self._scheduler.intentions.values()):
            if any(
                names(f.literal, intention.cause)
                for f in intention.frames()
                if f.relevant.op == "+!"
            ):
                self._stack.drop(intention)

    def answers(
        self, solver: Solver, sender: str, performative: str, query: Term, most: int = -1
    ) -> list[Term]:
        """The instances of a query that hold, and that the sender may be told."""
        found: dict[Term, None] = {}
        if not is_literal(query):
            raise unreadable(f"{brief(query, 60)} is not a literal")
        mark = len(solver.trail)
        assert type(query) is Struct
        others = Var()  # The belief's other annotations, unless the query has a tail for them.
        has_tail = any(type(annot) is Struct and annot.functor is TAIL for annot in query.annots)
        annots = query.annots if has_tail else (*query.annots, Struct(TAIL, (others,)))
        for _ in solver.solve(Struct(query.functor, query.args, annots)):
            if self._trust.allows(solver, sender, performative, query):
                told = (*query.annots, *filter(self._is_passed_on, split_list(others)[0]))
                found[rename(Struct(query.functor, query.args, told) if told else query)] = None
            if len(found) == most:
                break
        undo(solver.trail, mark)
        return list(found)

    def _is_passed_on(self, annot: Term) -> bool:
        """Whether an answer has this annotation of its belief. Only a project tells its sources."""
        if self._context.world.in_project:
            return annot != SOURCE_SELF
        return is_constant(annot) and not is_own(annot)

    def _ask_one(self, message: Message, cause: Cause) -> None:
        query = message.content
        found = self.answers(self._solver, message.sender, "askOne", query, most=1)
        assert type(query) is Struct
        if not found and self._library["+?"][query.functor].plans:
            (goal,) = self._literals(replace(message, content=unsourced(query)))
            self._delegation.test(message, goal, cause)
        else:
            self._messenger.reply(message, "tell", found[0] if found else FALSE)

    def _ask_all(self, message: Message, cause: Cause) -> None:
        found = self.answers(self._solver, message.sender, "askAll", message.content)
        self._messenger.reply(message, "tell", make_list(found))

    def _query_if(self, message: Message, cause: Cause) -> None:
        found = self.answers(self._solver, message.sender, "query_if", message.content, most=1)
        self._messenger.reply(message, "tell", TRUE if found else FALSE)

    def _tell_how(self, message: Message, cause: Cause) -> None:
        if isinstance(message, Inheritance):
            self._program_loader.reload(Reload(message.program, is_copy=True))
            return
        plans = each(message.content)
        if not all(type(plan) is Struct and plan.functor is PLAN for plan in plans):
            raise unreadable("tellHow takes a plan in braces, or a list of them")
        for plan in plans:
            told = told_by(message.sender, plan)
            assert type(told) is Struct
            self._program_loader.add_plan(told)

    def _untell_how(self, message: Message, cause: Cause) -> None:
        source = struct("source", struct(message.sender))
        labels = [Struct(label.functor, label.args, (source,)) for label in self._literals(message)]
        added = list(self._program_loader.added)
        doomed = [plan for plan in added if any(unifiable(a, label_of(plan)) for a in labels)]
        self._program_loader.remove_plans(doomed)

    def _ask_how(self, message: Message, cause: Cause) -> None:
        _, plans = relevant_plans.run(message.content, Var(), library=self._library)
        self._messenger.reply(message, "tellHow", plans)


def _without_source(told: Struct) -> Struct:
    return Struct(told.functor, told.args, told.annots[:-1])
