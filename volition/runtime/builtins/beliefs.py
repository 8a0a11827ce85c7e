"""Asking and changing the belief base."""

from collections.abc import Iterator
from operator import attrgetter

from volition.beliefs.base import Belief
from volition.beliefs.builtins import Match, Quoted, function, internal_action, pure
from volition.beliefs.guard_solver import canonical
from volition.beliefs.solver import Solver
from volition.beliefs.watcher import Watcher
from volition.plans.stdlib.lists import distinct
from volition.plans.stdlib.meta import remove_source_annot
from volition.runtime.actions.approvals import Approvals
from volition.runtime.backlog import Backlog
from volition.runtime.beliefs.calendar import Calendar
from volition.runtime.beliefs.revision import Revision, new_belief
from volition.runtime.builtins.steps import CurrentStep
from volition.runtime.context import Context
from volition.runtime.effects import Print
from volition.terms.errors import Failure
from volition.terms.model import DEFAULT, FALSE, TRUE, Functor, Struct, Term, Var, make_list, struct
from volition.terms.order import sort_terms
from volition.terms.printer import brief, show
from volition.terms.syntax import IN_NAMESPACE
from volition.terms.traversal import may_stand_for
from volition.terms.unification import rename, resolve, unifiable
from volition.terms.work import BUILD, charge, charged

_LENGTH = attrgetter("length")
_PROPERTY = Functor.of("property", 3, "#namespace")


@pure
@internal_action(".findall")
def findall(template: Quoted, formula: Quoted, answers: Term, *, solver: Solver) -> Match:
    """The template for each answer to the formula."""
    return answers, make_list(solver.answers(template, formula))


@pure
@internal_action(".setof")
def setof(template: Quoted, formula: Quoted, answers: Term, *, solver: Solver) -> Match:
    """Like ``.findall``, sorted and with no repeats."""
    found = distinct(solver.answers(template, formula))
    return answers, make_list(sort_terms(found))


@pure
@function(".count")
def count(formula: Quoted, *, solver: Solver, watcher: Watcher) -> int:
    """How many answers the formula has."""

    def search() -> int:
        return sum(solver.solve(formula, exhaustive=True))

    return watcher.tallies.aggregate(solver, formula, _LENGTH, search)


@function(".value_of")
def value_of(query: Struct, *, solver: Solver) -> Term:
    """The first value that a belief or rule gives for one further argument."""
    functor, value = query.functor, Var("Value")
    longer = Functor.of(functor.name, functor.arity + 1, functor.ns, functor.negated)
    if not next(solver.solve(Struct(longer, (*query.args, value), query.annots)), False):
        raise Failure("ia_failed", f"{brief(query)} has no value")
    return resolve(value)


@pure
@internal_action(".eval")
def evaluate(truth: Term, formula: Quoted, *, context: Context, solver: Solver) -> Match:
    """``true`` or ``false``, as the formula holds. Outside a project, its first answer is kept."""
    if context.world.in_project:
        return truth, TRUE if solver.holds(formula) else FALSE
    return truth, TRUE if next(solver.solve(formula), False) else FALSE


def _rows(solver: Solver, pattern: Term) -> list[Belief]:
    if type(pattern) is Struct and pattern.functor.is_predicate:
        rows = list(solver.candidates(solver.base.table(pattern.functor), pattern.args))
        charge(2 * len(rows))
        return rows
    solver.read(solver.base)
    every = charged(list(solver.base), BUILD // 2)
    return [row for row in every if may_stand_for(pattern, row.functor)]


@pure
@internal_action(".belief")
def belief(literal: Term, *, solver: Solver) -> Iterator[Match]:
    """Each fact that matches, leaving rules aside."""
    facts = (row for row in _rows(solver, literal) if row.body is None or row.body == TRUE)
    return ((literal, rename(row.literal)) for row in facts)


@pure
@internal_action(".age")
def age(
    literal: Struct,
    ms: Term,
    *,
    context: Context,
    solver: Solver,
    backlog: Backlog,
    calendar: Calendar,
) -> Iterator[Match]:
    """Each fact that matches, with the milliseconds since it was added or last read by a sensor."""
    return _ages(context, solver, backlog, calendar, literal, ms, Var(), polls=True)


@internal_action("#age")
def watched_age(
    literal: Struct,
    ms: Term,
    since: Term,
    polls: bool,
    *,
    context: Context,
    solver: Solver,
    backlog: Backlog,
    calendar: Calendar,
) -> Iterator[Match]:
    """``.age``, and the time on the agent's clock from which it counts."""
    return _ages(context, solver, backlog, calendar, literal, ms, since, polls)


def _ages(
    context: Context,
    solver: Solver,
    backlog: Backlog,
    calendar: Calendar,
    literal: Struct,
    ms: Term,
    since: Term,
    polls: bool,
) -> Iterator[Match]:
    facts, now = [row for row in _rows(solver, literal) if row.body is None], context.now
    if solver.reads is not None:
        now = backlog.fired_until  # For a condition, time passes only as the backlog comes in.
        solver.reads += facts  # A reading with the same value signals its belief.
        if polls and facts:
            calendar.wake_at(now + 1000 - (now - _since(context, facts[0])) % 1000)
    for fact in facts:
        began = _since(context, fact)
        found = [rename(fact.literal), max(0, round(now - began)), began]
        yield make_list([literal, ms, since]), make_list(found)


def _since(context: Context, fact: Belief) -> float:
    return context.now - (context.wall - fact.since)


def _assert(revision: Revision, step: CurrentStep, term: Term, first: bool) -> None:
    if type(term) is not Struct:
        raise Failure("ia_failed", f"{brief(term)} cannot be a belief")
    intention = step.begin_change(revision.table(new_belief(term).functor))
    revision.believe(term, intention.cause, first)


@internal_action(".asserta")
def asserta(belief: Term, *, revision: Revision, step: CurrentStep) -> None:
    """Add a fact or rule before the others. Its event starts an intention of its own."""
    _assert(revision, step, belief, first=True)


@internal_action(".assertz")
def assertz(belief: Term, *, revision: Revision, step: CurrentStep) -> None:
    """Add a fact or rule after the others."""
    _assert(revision, step, belief, first=False)


@internal_action(".abolish")
def abolish(pattern: Term, *, solver: Solver, revision: Revision, step: CurrentStep) -> None:
    """Remove every fact that matches, whatever its source. A variable stays in its namespace."""
    if type(pattern) is Struct and pattern.functor.is_predicate:
        literals = [pattern]
    else:
        names_one = type(pattern) is Struct and pattern.functor is IN_NAMESPACE
        rows = [row for row in _rows(solver, pattern) if row.functor.ns != "bdi"]
        rows = rows if names_one else [row for row in rows if row.functor.ns == DEFAULT]
        literals = [row.literal for row in rows if unifiable(pattern, row.literal)]
    for literal in literals:
        intention = step.begin_change(revision.table(literal.functor))
        revision.abolish(literal, intention.cause)


@function(".relevant_rules")
def relevant_rules(head: Term, *, solver: Solver) -> list[Term]:
    """The rules whose head matches, without their sources."""
    rules = [row for row in _rows(solver, head) if row.body is not None]
    return [remove_source_annot.run(rename(r.term)) for r in rules if unifiable(head, r.literal)]


@internal_action(".list_rules")
def list_rules(*, context: Context, solver: Solver) -> None:
    """Print every rule."""
    context.effects += [Print(f"{show(row.term)}\n") for row in solver.base if row.body is not None]


@internal_action(".namespace")
def namespace(name: Term, *, solver: Solver) -> Iterator[Match]:
    """Each namespace that has a belief."""
    used = [
        f.ns for f, table in solver.base.tables.items() if table.rows and may_stand_for(name, f)
    ]
    return ((name, struct(ns)) for ns in dict.fromkeys(["default", *used]))


@internal_action(".namespace_set_prop")
def set_property(
    namespace: Struct, key: Struct, value: Term, *, solver: Solver, step: CurrentStep
) -> None:
    """Give a namespace a property."""
    step.begin()
    table = solver.base.table(_PROPERTY)
    for old in list(table.lookup((0, 1), (namespace, key))):
        solver.base.delete(table, old)
    solver.base.insert(table, new_belief(Struct(_PROPERTY, (namespace, key, value))), first=False)


@internal_action(".namespace_get_prop")
def get_property(
    namespace: Struct,
    key: Term,
    value: Term | None = None,
    default: Term | None = None,
    *,
    solver: Solver,
) -> Iterator[Match]:
    """Each key of a namespace, with its value; or the default, for a key that it lacks."""
    asked = Struct(_PROPERTY, (namespace, key, Var() if value is None else value))
    rows = _rows(solver, Struct(_PROPERTY, (namespace, key, Var())))
    if not rows and value is not None and default is not None:
        yield value, default
    yield from ((asked, rename(row.literal)) for row in rows)


def _answer(approvals: Approvals, step: CurrentStep, id: Term, yes: bool) -> bool:
    step.begin()
    number = canonical(id)  # An id that came back in a topic or a payload is text.
    return type(number) is int and approvals.answer(number, yes)


@internal_action(".approve")
def approve(id: Term, *, approvals: Approvals, step: CurrentStep) -> bool:
    """Say yes to an entry of ``bdi::pending``."""
    return _answer(approvals, step, id, True)


@internal_action(".reject")
def reject(id: Term, *, approvals: Approvals, step: CurrentStep) -> bool:
    """Say no to an entry of ``bdi::pending``."""
    return _answer(approvals, step, id, False)
