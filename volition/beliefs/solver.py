"""The solver: answers a formula by depth-first search over the belief base, as Prolog does.

This file says what each goal means: ``step`` reduces one goal to what is left to prove, and
``evaluate`` computes a term. ``search.py`` has the loop that takes those steps and backtracks.

``step`` interprets a rule, by renaming its body. The search runs the rule's compiled forms instead
(``calls.py``), which must give the same answers.

Authors write rules that never end, and a daemon must outlive them. So a query fails with
``limit_exceeded`` once it has used up its steps (``fuel``) or its work on large terms (``work``),
or sooner if ``loop_check.py`` shows that it cannot end. The same counting tells ``background.py``
when to pause a long query.

Two clients use the solver a piece at a time. ``proof_trees.py`` runs its own search with ``step``,
``candidates`` and ``resolve_with``, and learns from ``reads`` what each answer depends on. Compiled
plans loop over ``facts``, which needs no search for a table of ground facts.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from math import inf
from types import GeneratorType
from typing import Any, Final, Literal, TypeVar

from volition.beliefs.arithmetic import calculate, relate
from volition.beliefs.background import Background
from volition.beliefs.base import Belief, BeliefBase, Key, Mask, Spelling, Table, known
from volition.beliefs.builtins import Builtin, Builtins, Match, Outcome
from volition.beliefs.calls import Answer, Query, instances
from volition.beliefs.goals import DEAD, Dead, Next
from volition.beliefs.goals import Goals as Goals
from volition.beliefs.loop_check import OutOfFuel
from volition.beliefs.search import first_goals, search
from volition.terms.errors import Failure
from volition.terms.model import (
    FALSE,
    OPERATOR,
    SCALARS,
    SYNTAX,
    TRUE,
    Cons,
    Functor,
    Struct,
    Term,
    Var,
    is_constant,
    too_large,
)
from volition.terms.printer import brief
from volition.terms.syntax import ANNOTATED, OPEN_LITERALS, RELATIONS, form
from volition.terms.traversal import may_stand_for
from volition.terms.unification import (
    Trail,
    map_list,
    match_annots,
    match_head,
    rebuild,
    rename,
    resolve,
    undo,
    unify,
)
from volition.terms.work import METER, PAYER, STEP, charged

WORK_PER_STEP: Final = 3 * STEP // 2
"""Besides its steps, a query may do this much work on large terms for each step of its limit."""
LEAST_WORK: Final = 50_000 * STEP
"""And this much more, so that a low limit on steps does not forbid sorting one long list."""
_PACE_EVERY: Final = 64
"""Steps between two checks of whether to pause."""

T = TypeVar("T")


class Solver:
    """Proves formulas. Its owner calls ``refuel`` before each piece of work."""

    spelling: Spelling | None = None
    """If set, terms are normalised by it before they are matched, as in ``GuardSolver``."""

    def __init__(
        self,
        base: BeliefBase,
        builtins: Builtins,
        limit: int = 1_000_000,
        parts: Mapping[type, object] | None = None,
    ) -> None:
        self.base = base
        self.builtins = builtins
        self.limit = limit
        self.parts = {} if parts is None else parts
        """The parts of the agent that built-ins may need, by type."""
        self._parts_by_builtin: dict[object, dict[str, object]] = {}
        self.trail: Trail = []
        self.fuel = limit
        """The steps that are left."""
        self.work = self._most_work = limit * WORK_PER_STEP + LEAST_WORK
        """The work on large terms that is left, in the units of ``terms.work``."""
        self.reads: list[Hashable] | None = None
        """While a watched condition is evaluated, everything that its answer depends on."""
        self.background = Background(base)
        self.compiles = True
        """Whether its searches run rules in their compiled forms."""
        self.formulas: dict[Hashable, Query | None] = {}
        """The compiled conjunctions of ``.findall`` and the like, by their shapes."""
        self.nesting = 0
        """How many searches are running inside each other on Python's stack."""
        self.is_overlaid = bool(self.spelling) or type(self).candidates is not Solver.candidates
        """Whether a subclass changes the rows, so that every lookup must use ``candidates``."""

    def share(self, background: Background) -> None:
        """Let this solver's queries be paused along with those of the agent's other solvers."""
        self.background = background
        background.registers += [(self, name) for name in ("fuel", "work", "reads", "nesting")]
        background.registers.append((METER, "unpaid"))
        background.trails.append(self.trail)

    def refuel(self) -> None:
        """Start a new budget."""
        self.fuel = self.limit
        self.work = self._most_work

    def spend(self, doing: Term | None = None) -> None:
        """Take one step of the budget."""
        self.fuel = fuel = self.fuel - 1
        if fuel < 0:
            where = "" if doing is None else f", last in {brief(doing, 60)}"
            message = f"a query took more than {self.limit:,} steps{where}; does a rule never end?"
            raise OutOfFuel("limit_exceeded", message)
        if not fuel % _PACE_EVERY:
            METER.total += _PACE_EVERY * STEP
            self.background.pace(_PACE_EVERY * STEP)

    def pay(self, work: int) -> None:
        """Take work on large terms from the budget."""
        self.work -= work
        if self.work < 0:
            allowed = f"limits.query_steps ({self.limit:,}) allows"
            message = f"a query did more work on large terms than {allowed}; does a rule never end?"
            raise OutOfFuel("limit_exceeded", message)
        self.background.pace(work)

    def pay_arrears(self) -> None:
        """For compiled plans, which compute and compare without the solver: pay for that."""
        work, METER.unpaid = METER.unpaid, 0
        self.pay(work)

    def note_new(self, collection: object) -> None:
        """The query has made a map, set or queue, which it may change and still be run again."""
        if self.background.left < inf:
            self.background.own.add(id(collection))

    def note_change(self, collection: object) -> None:
        """The query is about to change a map, set or queue in place."""
        # Running the query again would repeat a change to a collection that outlives it.
        if id(collection) not in self.background.own:
            self.background.forbid()

    def read(self, signal: Hashable) -> None:
        """Note that the answer being computed may change when this signal is given."""
        if self.reads is not None:
            self.reads.append(signal)
        elif view := self.background.view:
            view.reads_more = True

    def holds(self, formula: Term) -> bool:
        """Whether the formula has an answer. Binds nothing."""
        mark = len(self.trail)
        try:
            return next(self.solve(formula), False)
        finally:
            undo(self.trail, mark)

    def answers(self, template: Term, formula: Term) -> list[Term]:
        """A copy of the template for each answer. Binds nothing."""
        outer = PAYER.set(self)
        try:
            return [rename(self.evaluate(template)) for _ in self.solve(formula, exhaustive=True)]
        finally:
            PAYER.reset(outer)

    def solve(self, formula: Term, exhaustive: bool = False) -> Iterator[bool]:
        """Yield for each answer, with its variables bound. Stopping early leaves them bound.

        A caller that will not stop early says ``exhaustive``, so that an endless search fails soon.
        """
        return self.search(first_goals(self, formula, exhaustive), exhaustive)

    def search(self, goals: Next, exhaustive: bool, is_deep: bool = False) -> Iterator[bool]:
        """As ``solve``. Once Python's stack ``is_deep``, the search calls no procedure."""
        return self.run(search(self, goals, exhaustive, is_deep))

    def run(self, found: Iterator[T]) -> Iterator[T]:
        """A search's answers, at this solver's expense. Its end, or an error, unbinds all."""
        start = len(self.trail)
        while True:
            # Set for each answer, so that the caller's work between answers is not charged to us.
            outer = PAYER.set(self)
            self.nesting += 1
            try:
                answer = next(found, None)
            except (Failure, RecursionError) as error:
                undo(self.trail, start)
                raise error if isinstance(error, Failure) else too_large() from None
            finally:
                self.nesting -= 1
                PAYER.reset(outer)
            if answer is None:
                break
            yield answer
        undo(self.trail, start)

    def perform(self, action: Struct) -> bool:
        """The first answer of ``solve`` for an internal action, which needs no search."""
        start, outer = len(self.trail), PAYER.set(self)
        try:
            goals = self.step(action, None)
            if goals is None or (isinstance(goals, Iterator) and next(goals, DEAD) is None):
                return True
        except (Failure, RecursionError) as error:
            undo(self.trail, start)
            raise error if isinstance(error, Failure) else too_large() from None
        finally:
            PAYER.reset(outer)
        undo(self.trail, start)
        return False

    def table(self, functor: Functor) -> Table | None:
        """The table for a literal, or None if there is none and nobody waits for one."""
        table = self.base.tables.get(functor)
        if table is None and (self.reads is not None or self.background.view is not None):
            # A watch or a paused query must notice the first such belief, so it needs a table.
            return self.base.table(functor)
        return table

    def step(self, goal: Term, rest: Goals) -> Next:
        """What is left to prove after one step on a goal other than a negation."""
        self.spend(goal)
        if type(goal) is not Struct:
            found = f"{goal.name} has no value" if type(goal) is Var else f"got {brief(goal)}"
            raise Failure("constraint_failed", f"a condition must be a formula, but {found}")
        functor = goal.functor
        if functor.is_predicate:
            return self._literal(goal, rest)
        if functor.internal:
            return self.conclude(goal, self.outcome(goal.functor, goal.args), rest)
        if functor in OPEN_LITERALS:
            return self._open_literal(goal, rest)
        if functor.ns == SYNTAX and functor.name == "&":
            for part in reversed(goal.args):
                rest = (part, rest)
            return rest
        if functor.ns == SYNTAX and functor.name == "|":
            return iter([(part, rest) for part in goal.args])
        if functor.ns == SYNTAX and functor.name in RELATIONS:
            left, right = self.evaluate(goal.args[0]), self.evaluate(goal.args[1])
            return rest if self.relate(functor.name, left, right) else DEAD
        raise Failure("constraint_failed", f"{brief(goal)} is not a condition")

    def relate(self, name: str, left: Term, right: Term) -> bool:
        """Whether a relation holds between two computed terms."""
        return relate(name, left, right, self.trail)

    def _literal(self, goal: Struct, rest: Goals) -> Next:
        functor = goal.functor
        if functor is TRUE.functor:
            return rest
        if functor is FALSE.functor:
            return DEAD
        table = self.table(functor)
        if table is None:
            return DEAD
        if table.derive:
            return (table.derive(self, tuple(map(self.evaluate, goal.args))), rest)
        args = goal.args if goal.is_constant and not self.spelling else self.arguments(goal)
        return self.resolve(goal, args, table, rest)

    def resolve(self, goal: Struct, args: Key, table: Table, rest: Goals) -> Next:
        """As ``step`` on a literal with these computed arguments."""
        beliefs: Any = self.candidates(table, args)
        if not beliefs:
            return DEAD
        if goal.annots:
            annotated = Struct(goal.functor, args, self.literal(goal).annots)
            return self._annotated_resolutions(annotated, beliefs, rest)
        if type(beliefs) is not GeneratorType and len(beliefs) == 1:
            # With no choice to come back to, a recursion leaves nothing behind at each level.
            (only,) = beliefs
            return self.interpret(args, only, rest, {})
        return self._resolutions(goal, args, beliefs, rest)

    def arguments(self, term: Struct) -> Key:
        """The computed arguments. If none has changed, they are the very same tuple."""
        if self.spelling:
            return tuple(map(self.evaluate, term.args))
        args: Any = term.args
        arg: Any
        for position, arg in enumerate(args):
            if arg.value is None if type(arg) is Var else type(arg) in SCALARS or arg.is_constant:
                continue
            is_ready = type(arg) is Var and type(arg.value) in SCALARS
            if (value := arg.value if is_ready else self.evaluate(arg)) is not arg:
                args = args if type(args) is list else list(args)
                args[position] = value
        return tuple(args)

    def _open_literal(self, goal: Struct, rest: Goals) -> Next:
        """A literal with a variable part, such as ``P[source(S)]``, may match in any table."""
        literal = self.literal(goal)
        if literal.functor.is_predicate:
            return (literal, rest)
        if literal.functor is ANNOTATED and type(literal.args[0]) is not Var:
            return (literal.args[0], rest)
        self.read(self.base)  # A table that is made later would count too.
        tables = charged(list(self.base.tables.items()), STEP)
        functors = [f for f, table in tables if not table.derive and may_stand_for(literal, f)]
        samples = [
            Struct(functor, tuple(Var() for _ in range(functor.arity))) for functor in functors
        ]
        if literal.functor is ANNOTATED:
            asked = [Struct(sample.functor, sample.args, literal.annots) for sample in samples]
            literal = literal.args[0]  # type: ignore[assignment]
        else:
            asked = samples
        pairs = zip(samples, asked, strict=True)
        return iter([(form("=", literal, sample), (query, rest)) for sample, query in pairs])

    def candidates(self, table: Table, args: Key) -> Iterable[Belief]:
        """The rows that may match these computed arguments. The lookup is noted in ``reads``."""
        mask, key = known(args)
        if self.reads is not None:
            table.watched[mask] = None
            self.reads.append((table, mask, key))
        if view := self.background.view:
            table = view.of(table)
        return table.lookup(mask, key, self.spelling)

    def _resolutions(
        self, goal: Struct, args: Key, beliefs: Iterable[Belief], rest: Goals
    ) -> Iterator[Goals]:
        trail, mark = self.trail, len(self.trail)
        for belief in beliefs:
            self.spend(goal)
            if (goals := self.interpret(args, belief, rest, {})) is not DEAD:
                yield goals
            undo(trail, mark)

    def _annotated_resolutions(
        self, goal: Struct, beliefs: Iterable[Belief], rest: Goals
    ) -> Iterator[Goals]:
        trail, mark = self.trail, len(self.trail)
        for belief in beliefs:
            yield from self.resolve_with(goal, belief, rest)
            undo(trail, mark)

    def resolve_with(self, goal: Struct, belief: Belief, rest: Goals) -> Iterable[Goals]:
        """What is left to prove, for each way in which one fact or rule matches the goal."""
        self.spend(goal)
        fresh: dict[Var, Term] = {}
        goals = self.interpret(goal.args, belief, rest, fresh)
        if goals is DEAD:
            return ()
        if not goal.annots:
            return (goals,)
        annots = map(self._spell_annot, belief.annots) if self.spelling else belief.annots
        present = [rename(annot, fresh) for annot in annots]
        return (goals for _ in match_annots(goal.annots, present, self.trail))

    def interpret(
        self, args: Key, belief: Belief, rest: Goals, fresh: dict[Var, Term]
    ) -> Goals | Literal[Dead.END]:
        """One resolution step: unify with a belief's head, and put its body before the rest."""
        head = tuple(map(self.spelling, belief.args)) if self.spelling else belief.args
        if not match_head(head, args, fresh, self.trail):
            return DEAD
        body = belief.body
        if type(body) is Struct and body.functor.name == "&" and body.functor.ns == SYNTAX:
            for part in reversed(body.args):
                rest = (rename(part, fresh), rest)
        elif body is not None:
            rest = (rename(body, fresh), rest)
        return rest

    def _spell_annot(self, annot: Term) -> Term:
        return self.literal(annot) if type(annot) is Struct else annot

    def _call(self, builtin: Builtin, args: tuple[Term, ...]) -> Any:
        parts = self._parts_by_builtin.get(builtin.run)
        if parts is None:
            known = {**self.parts, Solver: self}
            needs = builtin.needs.items()
            parts = {name: known[kind] for name, kind in needs if kind in known}
            self._parts_by_builtin[builtin.run] = parts
        return builtin.call(parts, args, self.evaluate)

    def outcome(self, functor: Functor, args: Key) -> Any:
        """Run an internal action."""
        builtin = self.builtins.action(functor.name, len(args))
        if builtin is None:
            raise Failure("ia_failed", f"there is no internal action {functor!r}")
        if builtin.is_function:
            return self.evaluate(args[-1]), self._call(builtin, args[:-1])
        return self._call(builtin, args)

    def conclude(self, goal: Struct, outcome: Outcome, rest: Goals) -> Next:
        """What is left to prove after an internal action has had this outcome."""
        if outcome is True or outcome is None:  # Asking whether it is an iterator is slow.
            return rest
        if outcome is False:
            return DEAD
        if isinstance(outcome, tuple):
            return rest if self._match(outcome) else DEAD
        if isinstance(outcome, Iterator):
            return self._matches(goal, outcome, rest)
        return rest if outcome else DEAD

    def _match(self, match: Match) -> bool:
        left, right = map(self.spelling, match) if self.spelling else match
        return unify(left, right, self.trail)

    def _matches(self, goal: Struct, matches: Iterator[Match], rest: Goals) -> Iterator[Goals]:
        mark = len(self.trail)
        for match in matches:
            self.spend(goal)
            if self._match(match):
                yield rest
            undo(self.trail, mark)

    def facts(self, table: Table, mask: Mask, key: Key) -> Iterable[Belief | Answer]:
        """For compiled plans: each answer to a literal with these arguments, and the rest free."""
        if view := self.background.view:
            table = view.of(table)
        if not table.rule_count:
            for value in key:
                if type(value) not in SCALARS and not is_constant(value):
                    break
            else:
                return table.lookup(mask, key)
        return instances(self, table, mask, key)

    def lacks(self, table: Table, mask: Mask, key: Key) -> bool:
        """For compiled plans: whether ``facts`` has no answer. Binds nothing."""
        mark = len(self.trail)
        for _ in self.facts(table, mask, key):
            undo(self.trail, mark)
            return False
        return True

    def literal(self, term: Struct) -> Struct:
        """The structure with its arguments and annotations computed."""
        if term.is_constant and not self.spelling:
            return term
        args = self.arguments(term)
        if not term.annots and term.functor.is_predicate:
            return term if args is term.args else Struct(term.functor, args)
        annots = [self.literal(a) if type(a) is Struct else resolve(a) for a in term.annots]
        return rebuild(term.functor, args, annots)

    def evaluate(self, term: Term) -> Term:
        """The term resolved, with its arithmetic and functions computed. Formulas stay as is."""
        while type(term) is Var and term.value is not None:
            term = term.value
        if type(term) in SCALARS or term.is_constant:  # type: ignore[union-attr]
            return term
        if type(term) is Cons:
            return map_list(term, self.evaluate)
        if type(term) is not Struct:
            return term
        functor, args = term.functor, term.args
        if functor.is_predicate and not term.annots:  # ``literal``, less one call.
            args = self.arguments(term)
            return term if args is term.args else Struct(functor, args)
        if functor.is_predicate or functor in OPEN_LITERALS:
            return self.literal(term)
        if functor.ns == OPERATOR:
            left = self.evaluate(args[0]) if len(args) == 2 else 0
            return calculate(functor.name, left, self.evaluate(args[-1]))
        if functor.internal and (builtin := self.builtins.function(functor.name, len(args))):
            outer = PAYER.set(self)
            try:
                result: Term = self._call(builtin, args)
            finally:
                PAYER.reset(outer)
            return result
        return resolve(term)
