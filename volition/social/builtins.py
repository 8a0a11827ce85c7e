"""The internal actions by which plans deal with other agents."""

from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Final

from volition.beliefs.builtins import Match, function, internal_action
from volition.beliefs.solver import Solver
from volition.plans.library import Library
from volition.plans.parser import parse_plan
from volition.plans.program import LoadError
from volition.runtime.builtins.copies import copy_of
from volition.runtime.builtins.steps import CurrentStep, trigger
from volition.runtime.context import Context
from volition.runtime.intentions.scheduler import Scheduler
from volition.runtime.intentions.waits import Waits
from volition.runtime.program_loader import ProgramLoader
from volition.social.acts import Acts
from volition.social.cards import Offer
from volition.social.content import each
from volition.social.conversations import Conversations
from volition.social.delegation import Delegation
from volition.social.directory import Directory
from volition.social.lifecycle import Lifecycle
from volition.social.messages import FIPA, fields_from, name_of, performative_named
from volition.social.messenger import Messenger
from volition.social.queries import QUESTIONS, Queries
from volition.terms.durations import duration
from volition.terms.errors import Failure
from volition.terms.model import INTERNAL, Cons, Nil, Term, Var, atom_name, make_list, struct
from volition.terms.printer import brief
from volition.terms.syntax import form
from volition.terms.unification import rename

_TO_STOP: Final = 2000
"""Milliseconds that an agent has to stop, after which it is taken to have refused."""
BLANK: Final = Path(__file__).with_name("blank.asl")


def _names(context: Context, term: Term) -> list[str]:
    if type(term) is not Cons and type(term) is not Nil:
        return [context.world.name if (name := name_of(term)) == "self" else name]
    names = (context.world.name if name == "self" else name for name in map(name_of, each(term)))
    return list(dict.fromkeys(names))


def _atoms(names: list[str]) -> Term:
    return make_list([struct(name) for name in names])


def _as_sent(context: Context, performative: str, content: Term) -> tuple[str, Term]:
    """A step's performative and content. As in Jason, a plan or a trigger may be given as text."""
    name = performative_named(performative, or_new=True)
    try:
        if name == "askHow":
            content = form(";", trigger(content))
        elif name == "tellHow":
            content = make_list([parse_plan(p) if isinstance(p, str) else p for p in each(content)])
    except LoadError as error:
        raise Failure("ia_failed", f"not a plan: {error.problems[0].message}") from None
    # In Jason, FIPA's names are a program's own, so its +!kqml_received plans see them unchanged.
    is_own = context.world.in_project and performative in FIPA
    return performative if is_own else name, content


# Messages


@internal_action(".send")
def send(
    to: Term,
    performative: str,
    content: Term,
    answer: Term | None = None,
    timeout: Term = 0,
    *,
    context: Context,
    messenger: Messenger,
    queries: Queries,
    step: CurrentStep,
) -> None:
    """Send to an agent, or to each in a list. A fourth argument takes the answer to a question
    or, as in Jason, names the message that this one answers."""
    intention, names = step.begin(), _names(context, to)
    performative, content = _as_sent(context, performative, content)
    if answer is None:
        for name in names:
            fields = {"reply-with": messenger.new_id()} if performative in QUESTIONS else {}
            messenger.send(name, performative, content, fields)
    elif performative in QUESTIONS:
        many = isinstance(to, (Cons, Nil))
        queries.ask(intention, names, many, performative, content, answer, duration(timeout))
    elif id := answer if isinstance(answer, str) else atom_name(answer):
        for name in names:
            messenger.send(name, performative, content, {"in-reply-to": id})
    else:
        raise Failure("ia_failed", f"only {', '.join(QUESTIONS)} have an answer to wait for")


@internal_action(".broadcast")
def broadcast(
    performative: str,
    content: Term,
    *,
    context: Context,
    directory: Directory,
    messenger: Messenger,
    queries: Queries,
    step: CurrentStep,
) -> None:
    """Send to every other agent that is running."""
    step.begin()
    if not directory.await_ready():
        others = [name for name in directory.living() if name != context.world.name]
        send.run(
            _atoms(others),
            performative,
            content,
            context=context,
            messenger=messenger,
            queries=queries,
            step=step,
        )


@internal_action(".acl.send")
def send_with_fields(
    to: Term,
    performative: str,
    content: Term,
    fields: list[Term],
    *,
    context: Context,
    messenger: Messenger,
    step: CurrentStep,
) -> None:
    """Send with FIPA's fields, such as ``[ontology("trade"), reply_with("q1")]``."""
    step.begin()
    performative, content = _as_sent(context, performative, content)
    for name in _names(context, to):
        messenger.send(name, performative, content, fields_from(fields))


# Conversations


@function(".acl.deadline")
def deadline(length: Term, *, context: Context) -> int:
    """The time, as ``system.time`` gives it, that is a duration from now."""
    return round(context.wall + duration(length))


@internal_action(".acl.open")
def open_conversation(
    others: Term,
    fields: list[Term],
    conversation: Term,
    *,
    context: Context,
    conversations: Conversations,
    step: CurrentStep,
) -> Match:
    """Begin a conversation or, with the fields of a message, join its conversation."""
    step.begin()
    return conversation, conversations.open(_names(context, others), fields_from(fields))


@internal_action(".acl.say")
def say(
    conversation: Term,
    to: Term,
    performative: str,
    content: Term,
    fields: list[Term] | None = None,
    *,
    context: Context,
    conversations: Conversations,
    step: CurrentStep,
) -> None:
    """Send in a conversation."""
    step.begin()
    more = fields_from(fields or [])
    for name in _names(context, to):
        conversations.say(conversation, name, performative_named(performative), content, more)


@internal_action(".acl.hear")
def hear(
    conversation: Term,
    by: float,
    sender: Term,
    performative: Term,
    content: Term,
    *,
    conversations: Conversations,
    step: CurrentStep,
) -> Match | None:
    """Wait for a conversation's next message. At the deadline the performative is ``timeout``."""
    heard = conversations.hear(step.begin(), conversation, by)
    if heard is None:
        return None
    return make_list([sender, performative, content]), rename(make_list(heard))


@internal_action(".acl.waiting")
def waiting(conversation: Term, *, solver: Solver, conversations: Conversations) -> bool:
    """Whether a conversation has a message to hear."""
    return solver.holds(conversations.waiting(conversation))


@internal_action(".acl.close")
def close(conversation: Term, *, conversations: Conversations, step: CurrentStep) -> None:
    """End a conversation, if it was ever opened."""
    if type(conversation) is not Var:
        step.begin()
        conversations.close(conversation)


@internal_action(".acl.answers")
def answers(
    asker: str, performative: str, query: Term, found: Term, *, solver: Solver, acts: Acts
) -> Match:
    """The answers to a query that ``bdi::accepts`` lets an agent have."""
    name = performative_named(performative)
    return found, make_list(acts.answers(solver, asker, name, query))


@internal_action("#conclude")
def conclude(*, delegation: Delegation, step: CurrentStep) -> None:
    """The ``finally`` of work done for another agent."""
    frame = step.begin().frame
    assert frame is not None
    delegation.conclude(frame)


# White pages


@internal_action("#directory_ready")
def directory_ready(*, directory: Directory) -> bool:
    """What a step waits for before it reads the directory."""
    return directory.ready


@internal_action(".all_names")
def all_names(names: Term, *, directory: Directory) -> Match | None:
    """The agents that are running, this one included."""
    return None if directory.await_ready() else (names, _atoms(directory.living()))


@internal_action(".agent_state")
def agent_state(name: Term, state: Term, *, directory: Directory) -> Iterator[Match] | None:
    """Each known agent, with ``active``, ``suspended`` or ``offline``."""
    if directory.await_ready():
        return None
    found = [_atoms([n, directory.state(n) or "offline"]) for n in directory.names()]
    return ((make_list([name, state]), pair) for pair in found)


@internal_action(".create_agent")
def create_agent(
    name: Term,
    file: str | None = None,
    classes: list[Term] | None = None,
    *,
    context: Context,
    lifecycle: Lifecycle,
    step: CurrentStep,
) -> Match:
    """Start an agent, from a plan file beside this one. A free variable gets a new name."""
    intention = step.begin()
    assert intention.frame is not None
    path = BLANK if file is None else PurePath(intention.frame.plan.where[0]).parent / file
    if classes:
        context.log("warning", "an agent's Java classes are left out", given=brief(classes[0]))
    chosen = f"{path.stem}_{context.world.name}_{context.next_id()}" if type(name) is Var else name
    lifecycle.create(intention, name_of(chosen), str(path))
    return name, struct(name_of(chosen)) if type(name) is Var else name


@internal_action(".clone")
def clone(
    name: Term,
    *,
    solver: Solver,
    library: Library,
    program_loader: ProgramLoader,
    lifecycle: Lifecycle,
    step: CurrentStep,
) -> None:
    """Start an agent with a copy of this one's beliefs and plans."""
    intention = step.begin()
    lifecycle.create(intention, name_of(name), str(BLANK), copy_of(solver, library, program_loader))


@internal_action(".kill_agent")
def kill_agent(
    name: Term,
    delay: Term = 0,
    *,
    context: Context,
    scheduler: Scheduler,
    waits: Waits,
    directory: Directory,
    messenger: Messenger,
    queries: Queries,
    step: CurrentStep,
) -> None:
    """Ask an agent to stop. With no delay, one of the same command has gone by the next step."""
    if length := duration(delay):
        send.run(
            name,
            "manage",
            struct("stop", length),
            context=context,
            messenger=messenger,
            queries=queries,
            step=step,
        )
        return
    send.run(
        name,
        "manage",
        struct("stop"),
        context=context,
        messenger=messenger,
        queries=queries,
        step=step,
    )
    intention, names = scheduler.running, _names(context, name)
    if not intention.reactive and not gone.run(
        make_list(names), context=context, directory=directory
    ):
        condition = struct("#gone", make_list(names), ns=INTERNAL)
        waits.begin(intention, waits.for_condition(condition, Var(), until=context.now + _TO_STOP))


@internal_action("#gone")
def gone(names: Term, *, context: Context, directory: Directory) -> bool:
    """What ``.kill_agent`` waits for."""
    return not any(map(directory.is_neighbour, _names(context, names)))


@internal_action(".suspend_agent")
def suspend_agent(
    name: Term, *, context: Context, messenger: Messenger, queries: Queries, step: CurrentStep
) -> None:
    """Ask an agent to let its messages wait."""
    send.run(
        name,
        "manage",
        struct("suspend"),
        context=context,
        messenger=messenger,
        queries=queries,
        step=step,
    )


@internal_action(".resume_agent")
def resume_agent(
    name: Term, *, context: Context, messenger: Messenger, queries: Queries, step: CurrentStep
) -> None:
    """Ask a suspended agent to take its messages."""
    send.run(
        name,
        "manage",
        struct("resume"),
        context=context,
        messenger=messenger,
        queries=queries,
        step=step,
    )


# Yellow pages


@internal_action(".df_register")
def df_register(service: Term, type: str = "", *, directory: Directory, step: CurrentStep) -> None:
    """Offer a service, which is any term."""
    step.begin()
    directory.register(Offer(rename(service), type))


@internal_action(".df_deregister")
def df_deregister(
    service: Term, type: str = "", *, directory: Directory, step: CurrentStep
) -> None:
    """Stop offering the services that match."""
    step.begin()
    directory.deregister(Offer(service, type))


@internal_action(".df_search")
def df_search(
    service: Term, second: Term, third: Term | None = None, *, directory: Directory
) -> Match | None:
    """The active agents that offer a service. A type may come before the result."""
    if directory.await_ready():
        return None
    wanted = Offer(service, "" if third is None else name_of(second))
    return second if third is None else third, _atoms(list(directory.providers(wanted)))


@internal_action(".df_offer")
def df_offer(
    name: Term, service: Term, type: str = "", *, directory: Directory
) -> Iterator[Match] | None:
    """Each service that an active agent offers."""
    if directory.await_ready():
        return None
    found = directory.providers(Offer(Var(), type)).items()
    pairs = [make_list([struct(n), rename(offered)]) for n, offers in found for offered in offers]
    return ((make_list([name, service]), pair) for pair in pairs)


@internal_action(".df_match")
def df_match(needs: list[Term], matches: Term, *, directory: Directory) -> Match | None:
    """``match(Agent, Met)`` for each agent that meets some of the needs, most first."""
    if directory.await_ready():
        return None
    met: dict[str, list[Term]] = {}
    for need in needs:
        for name in directory.providers(Offer(need)):
            met.setdefault(name, []).append(rename(need))
    ranked = sorted(met, key=lambda name: (-len(met[name]), name))
    return matches, make_list([struct("match", struct(n), make_list(met[n])) for n in ranked])


@internal_action(".df_subscribe")
def df_subscribe(service: Term, type: str = "", *, directory: Directory, step: CurrentStep) -> None:
    """Believe ``provider(Agent, Service)`` for as long as an active agent offers the service."""
    step.begin()
    if not directory.await_ready():
        directory.follow(Offer(rename(service), type), True)


@internal_action(".df_unsubscribe")
def df_unsubscribe(
    service: Term, type: str = "", *, directory: Directory, step: CurrentStep
) -> None:
    """Undo ``.df_subscribe``."""
    step.begin()
    directory.follow(Offer(rename(service), type), False)
