"""Writes Python source for a plan's patterns and conditions.

For ``+temp(Room, T) : limit(Room, Max) & T > Max`` it writes this, less the checks on types::

    def match(functor, args, annots):
        while True:
            (v0, v1) = args
            for row in k2.lookup(k3, (v0,)):    # the table limit/2, by its first argument
                v2 = row.args[1]
                if not (v1 > v2):
                    continue
                return [v0, v1, v2]
            break

Backtracking is Python's own control flow. Each goal that may have several answers opens a ``for``
loop, and the goals after it are written inside. A test that fails does ``continue``, or ``break``
if there is no loop yet. Neither undoes the trail, so unification is written inline only before the
first loop. A goal with no quick form is handed to the solver, whose answers are one more loop.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Final, TypeGuard

from volition.beliefs.base import Mask
from volition.beliefs.code_writer import COMPARISONS, tuple_of
from volition.beliefs.solver import Solver
from volition.plans.compiler.bound_calls import ENUMERATORS, BoundCall
from volition.plans.compiler.emitter import Emitter
from volition.plans.compiler.lookups import WantedAnnotations, columns
from volition.terms.model import FALSE, NIL, TRUE, Cons, Struct, Term, Var, is_constant
from volition.terms.syntax import conjuncts, form, form_name
from volition.terms.traversal import is_computed, structures
from volition.terms.unification import variables

MAX_LOOPS: Final = 12
"""Python allows 20 nested blocks; longer conjunctions hand their rest to the solver."""


class Conditions(Emitter):
    """Writes searches."""

    def __init__(self, solver: Solver) -> None:
        super().__init__(solver)
        self._loops = 0
        self._spends = False
        """Whether even the outermost loop takes steps of the budget, as it does in the solver."""
        self._on_failure: Callable[[], None] = lambda: self.line("break")
        self._markers: dict[Var, Var] = {}
        """What stands in ``seen`` for a variable that is left free, and so follows each branch."""

    @contextmanager
    def search(self) -> Iterator[None]:
        """A block for ``match`` and ``prove``. What follows them in it runs for the first answer,
        and must return; what follows the block runs if there is none."""
        with self.block("while True:"):
            yield
            # Close the loops. An inner one that runs out is a miss for the outermost.
            if self._loops > 1:
                self._depth -= self._loops - 1
                self._loops = 1
                self._charge_for_miss()
            self._depth -= self._loops
            self._loops = 0
            self.line("break")

    def require(self, test: str) -> None:
        """Go on only if the test is true; otherwise try the next answer."""
        with self.block(f"if not ({test}):"):
            self._charge_for_miss()
            self.line("continue") if self._loops else self._on_failure()

    def _charge_for_miss(self) -> None:
        """Count a rejected row of the outermost loop as work, so that a long scan ends its slice.

        That loop takes no steps of the budget. Inner loops multiply, so they do.
        """
        if self._loops == 1:
            self.line("METER.total += 6.0")

    def prove_or_raise(self, relation: Struct, otherwise: Callable[[], None]) -> None:
        """Prove a comparison or an equation outside a search. ``otherwise`` has to raise."""
        usual, self._on_failure = self._on_failure, otherwise
        self._prove_quickly(relation)
        self._on_failure = usual

    def loop(self, header: str, has_spent: bool = False) -> None:
        """Open a loop over answers. All that follows in the search is written inside it.

        ``has_spent`` says that whatever gives the answers takes a step of the budget for each.
        """
        if not self._loops:
            self.line("METER.unpaid = 0")
        self.line(header)
        self._depth += 1
        self._loops += 1
        self.line("if METER.unpaid: solver.pay_arrears()")
        if (self._loops > 1 or self._spends) and not has_spent:
            self.line("solver.spend()")

    def match(self, pattern: Term, value: str) -> None:
        """Unify a pattern with a value. Use only before the search's first loop."""
        if type(pattern) is Var and pattern not in self.seen:
            self.assign(pattern, value)
        elif is_constant(pattern):
            self.require(self._is_matched(pattern, self.temp(value)))
        elif type(pattern) is Cons and pattern.size < 50:
            cell = self.temp(value)
            other = f"arguments({cell}, None, trail)"
            parts = f"({cell}.head, {cell}.tail) if type({cell}) is Cons else {other}"
            self._match_parts((pattern.head, pattern.tail), parts)
        elif type(pattern) is Struct and pattern.functor.is_predicate and not pattern.annots:
            functor = self.constant(pattern.functor)
            self._match_parts(pattern.args, f"arguments({value}, {functor}, trail)")
        else:
            new = self.declare(variables(pattern))
            self.require(f"unify({self.quoted(pattern)}, {value}, trail)")
            self.resolve_slots(new)

    def _is_matched(self, pattern: Term, value: str) -> str:
        """A test that unifies a constant with a value. For another constant it makes no call."""
        constant = self.constant(pattern)
        is_open = f"type({value}) not in SCALARS and not {value}.is_constant"
        slow = f"{is_open} and unify({constant}, {value}, trail)"
        if is_atom(pattern):
            functor = self.constant(pattern.functor)
            return f"type({value}) is Struct and {value}.functor is {functor} or {slow}"
        return f"{value} {'is' if pattern is NIL else '=='} {constant} or {slow}"

    def _match_parts(self, patterns: tuple[Term, ...], expression: str) -> None:
        found = self.temp(expression)
        self.require(f"{found} is not None")
        self.match_all(patterns, found)

    def match_all(self, patterns: tuple[Term, ...], values: str) -> None:
        """As ``match``, for as many patterns as there are values."""
        targets, pending, met = [], [], set[Var]()
        for pattern in patterns:
            if type(pattern) is Var and pattern not in self.seen and pattern not in met:
                targets.append(self.slot(pattern))
                self.seen.add(pattern)
                self.fetched.pop(pattern, None)
            else:
                targets.append(self._fresh())
                pending.append((pattern, targets[-1]))
                met.update(variables(pattern))
        if targets:
            self.line(f"{tuple_of(targets)} = {values}")
        for pattern, value in pending:
            self.match(pattern, value)

    def match_annotations(self, literal: Struct, present: str) -> None:
        """Go on once for each way to find a literal's annotations among those present."""
        parts = columns(literal)
        new = None if parts is None else self._new_variables(parts, [])
        if parts is None or new is None:
            wanted = tuple_of([self.quoted(annot) for annot in literal.annots])
            self.loop(f"for _ in match_annots({wanted}, {present}, trail):")
            return
        mask = tuple(at for at in range(len(parts)) if at not in new.values())
        wanted = self.constant(WantedAnnotations(self.solver, literal, mask))
        given = tuple_of([self.quoted(parts[at]) for at in mask])
        self.loop(f"for row in {wanted}.of_event({present}, {given}):")
        for var, position in new.items():
            self.assign(var, f"row[{position}]")

    def prove(self, formula: Term) -> None:
        """Go on once for each answer to a formula."""
        goals = conjuncts(formula)
        for index, goal in enumerate(goals):
            if self._loops >= MAX_LOOPS:
                self._solve(form("&", *goals[index:]))
                return
            if goal != TRUE and not (type(goal) is Struct and self._prove_quickly(goal)):
                self._solve(goal)

    def leave_free(self, own: Iterable[Var]) -> None:
        """Treat the own variables of a ``not`` or an aggregate as unseen, though they were met.

        Their next use is then a plain assignment. But in the stored format they are ordinary free
        variables, which matters in two places. Each ``_`` is stored under its number among the
        slots, so they need a slot. And a ``for`` stores them otherwise than new ones, so it must
        declare those that ``left_free`` lists.
        """
        for var in own:
            if var not in self.slots:
                self.line(f"{self.slot(var)} = None")
            self.seen.discard(var)
            self.seen.add(self._markers.setdefault(var, Var()))

    def left_free(self, formula: Term) -> list[Var]:
        """The variables of a formula that ``leave_free`` was given on the way to this point."""
        return [var for var in variables(formula) if self._markers.get(var) in self.seen]

    def unseen(self, term: Term) -> list[Var]:
        """The variables of a term that hold nothing yet."""
        return [var for var in variables(term) if var not in self.seen]

    def _solve(self, goal: Term) -> None:
        new = self.declare(variables(goal))
        # Each answer overwrites the slots with values, so keep the variables for the next one.
        kept = [self.temp(f"({self.slot(var)})") for var in new]
        self.loop(f"for _ in {self._answers(goal)}:")
        for var, name in zip(new, kept, strict=True):
            self.resolve_into(var, name)

    def _answers(self, goal: Term) -> str:
        """An iterable that binds a goal's variables, all of them seen, to each answer in turn."""
        if type(goal) is Struct and (call := self.action(goal)):
            return f"{self.constant(call)}.answers({self.arguments(call, goal.args)})"
        if type(goal) is Struct and form_name(goal) == "=":
            return f"equated({', '.join([self.evaluated(side) for side in goal.args])}, trail)"
        if _is_query(goal) and not goal.annots:
            table = self.constant(self.solver.base.table(goal.functor))
            return f"proofs(solver, {table}, {tuple_of([self.quoted(a) for a in goal.args])})"
        return f"solver.solve({self.quoted(goal)})"

    def action(self, goal: Struct) -> BoundCall | None:
        """The built-in to run for a step or a condition, if it is one that is known."""
        name, arity = goal.functor.name, len(goal.args)
        found = self.solver.builtins.action(name, arity) if goal.functor.internal else None
        return BoundCall.of(found, self.solver)

    def assigns_result(self, goal: Struct) -> bool:
        """Write a function's call as an assignment, if its last argument is a new variable."""
        call, target = self.action(goal), self._new_result(goal)
        if call is None or target is None or not call.builtin.is_function:
            return False
        self.assign(target, self.result(call, goal.args[:-1]))
        return True

    def _new_result(self, goal: Struct) -> Var | None:
        """A goal's last argument, if that is a variable's first occurrence."""
        target = goal.args[-1] if goal.args else None
        if type(target) is not Var or target in self.seen:
            return None
        return None if target in variables(*goal.args[:-1]) else target

    def _prove_quickly(self, goal: Struct) -> bool:
        """Write a goal's quick form. If it has none, write nothing and return False."""
        name = form_name(goal)
        if name in COMPARISONS:
            self._compare(name, goal.args)
            return True
        if name == "=":
            return self._equate(*goal.args)
        if goal.functor.internal:
            return self.assigns_result(goal) or self._enumerate(goal)
        return self._look_up(goal.args[0], True) if name == "not" else self._look_up(goal)

    def _enumerate(self, goal: Struct) -> bool:
        """Write ``.member`` or ``.range`` as a plain loop, if its first argument is new."""
        call, target = self.action(goal), goal.args[0] if goal.args else None
        if not (call and call.builtin.pure and call.builtin.name in ENUMERATORS):
            return False
        others = variables(*goal.args[1:])
        if type(target) is not Var or target in self.seen or not self.seen.issuperset(others):
            return False
        # The first argument is converted too, so that the others keep their numbers in errors.
        args = self.arguments(call, (0, *goal.args[1:]))
        self.loop(f"for row in {self.constant(call)}.values({self.constant(target.name)}, {args}):")
        self.assign(target, "row")
        return True

    def _compare(self, name: str, operands: tuple[Term, ...]) -> None:
        left, right = names = [self.temp(self.value(operand, kept=False)) for operand in operands]
        quick = f"{left} {COMPARISONS[name]} {right}"
        if name in ("==", "\\==") and any(map(is_atom, operands)):
            quick = f"{left}.functor {COMPARISONS[name]} {right}.functor"
            checks = [f"type({n}) is Struct and {n}.is_constant" for n in names]
        elif any(isinstance(operand, str) and len(operand) < 1000 for operand in operands):
            checks = [f"type({n}) is str" for n in names]
        else:
            unknown = [n for n in names if n not in self.numbers]
            checks = [f"(type({n}) is int or type({n}) is float)" for n in unknown]
        general = f"compare({self.constant(name)}, {left}, {right})"
        self.require(f"{quick} if {' and '.join(checks) or True} else {general}")

    def _equate(self, left: Term, right: Term) -> bool:
        if type(left) is Var and left not in self.seen and left not in variables(right):
            self.assign(left, self.resolved(right))
        elif self._loops:
            return False  # It may bind a ``Var``, which the loop's next turn would not free.
        elif any(map(is_computed, structures(left))):
            self.require(f"unify({self.value(left)}, {self.value(right)}, trail)")
        elif type(left) is Var:
            target, value = self.temp(self.quoted(left)), self.temp(self.value(right))
            is_free = f"type({target}) is Var and {target}.value is None"
            is_scalar = "" if value in self.numbers else f" and type({value}) in SCALARS"
            with self.block(f"if {is_free}{is_scalar}:"):
                self.line(f"{target}.value = {value}")
                self.line(f"trail.append({target})")
            with self.block("else:"):
                self.require(f"unify({target}, {value}, trail)")
        else:
            self.match(left, self.temp(self.value(right)))
        return True

    def _look_up(self, goal: Term, negated: bool = False) -> bool:
        """Write an index lookup, if each argument is either seen or a distinct new variable."""
        if not _is_query(goal):
            return False
        parts = columns(goal)
        new = None if parts is None else self._new_variables(parts, goal.args)
        if parts is None or new is None:
            return not negated and self._take_apart(goal)
        mask = tuple(at for at in range(len(goal.args)) if at not in new.values())
        if goal.annots:
            self._look_up_annotated(goal, parts, mask, new, negated)
            return True
        given = [goal.args[position] for position in mask]
        table = self.constant(self.solver.base.table(goal.functor))
        values = [self.temp(self.resolved(arg) if negated else self.value(arg)) for arg in given]
        query = f"{self.constant(mask)}, {tuple_of(values)}"
        if negated:
            self.require(f"solver.lacks({table}, {query})")
            return True
        doubts = [f"{table}.rule_count", "solver.background.view"] + [
            f"type({value}) not in SCALARS and not {value}.is_constant"
            for value, arg in zip(values, given, strict=True)
            if not is_constant(arg) and value not in self.numbers
        ]
        usual = f"{table}.lookup({query})" if mask else f"{table}.rows"
        self.loop(
            f"for row in facts(solver, {table}, {query}) if {' or '.join(doubts)} else {usual}:"
        )
        for var, position in new.items():
            self.assign(var, f"row.args[{position}]")
        return True

    def _take_apart(self, goal: Struct) -> bool:
        """Write a lookup whose new variables lie in patterns, as in ``at(R, pos(X, Y))``.

        Each row is ground, or has been unified with the patterns. So matching it binds nothing.
        """
        mask = tuple(at for at, a in enumerate(goal.args) if self.seen.issuperset(variables(a)))
        patterns = {at: arg for at, arg in enumerate(goal.args) if at not in mask}
        new = [var for pattern in patterns.values() for var in _places(pattern)]
        is_linear = None not in new and len(set(new)) == len(new) and self.seen.isdisjoint(new)
        if goal.annots or goal.size > 50 or not is_linear:
            return False
        table = self.constant(self.solver.base.table(goal.functor))
        key = tuple_of([self.evaluated(goal.args[at]) for at in mask])
        query = f"{table}, {self.constant(mask)}, {key}, {self.constant(goal.args)}"
        self.loop(f"for row in shaped(solver, {query}):")
        args = self.temp("row.args")
        for at, pattern in patterns.items():
            self.match(pattern, f"{args}[{at}]")
        return True

    def _new_variables(self, parts: list[Term], args: Sequence[Term]) -> dict[Var, int] | None:
        """Where each new variable is, among some arguments and then the columns of annotations.

        None if one of them is repeated or nested, or if a column would have to be computed.
        """
        terms = [*args, *parts]
        new = {t: at for at, t in enumerate(terms) if type(t) is Var and t not in self.seen}
        given = [term for at, term in enumerate(terms) if at not in new.values()]
        is_plain = all(type(part) is Var or is_constant(part) for part in parts)
        return new if is_plain and self.seen.issuperset(variables(*given)) else None

    def _look_up_annotated(
        self, goal: Struct, parts: list[Term], mask: Mask, new: dict[Var, int], negated: bool
    ) -> None:
        known = tuple(at for at in range(len(parts)) if len(goal.args) + at not in new.values())
        wanted = self.constant(WantedAnnotations(self.solver, goal, known))
        table = self.constant(self.solver.base.table(goal.functor))
        key = tuple_of([self.evaluated(goal.args[at]) for at in mask])
        given = tuple_of([self.evaluated(parts[at]) for at in known])
        query = f"{table}, {self.constant(mask)}, {key}, {given}"
        if negated:
            self.leave_free(self.unseen(goal))
            self.require(f"{wanted}.lacks({query})")
            return
        self.loop(f"for row in {wanted}.of_beliefs({query}):", has_spent=True)
        for var, position in new.items():
            self.assign(var, f"row[{position}]")


def _places(pattern: Term) -> Iterator[Var | None]:
    """Each occurrence of a variable in a pattern, and None for a part that takes unification."""
    if type(pattern) is Var:
        yield pattern
    elif is_constant(pattern):
        return
    elif type(pattern) is Cons:
        yield from (*_places(pattern.head), *_places(pattern.tail))
    elif type(pattern) is Struct and pattern.functor.is_predicate and not pattern.annots:
        for arg in pattern.args:
            yield from _places(arg)
    else:
        yield None


def _is_query(goal: Term) -> TypeGuard[Struct]:
    """Whether the goal is a literal that beliefs can answer."""
    is_literal = type(goal) is Struct and goal.functor.is_predicate
    return is_literal and goal.functor not in (TRUE.functor, FALSE.functor)  # type: ignore[union-attr]


def is_atom(term: Term) -> TypeGuard[Struct]:
    """Whether the term is a literal with no arguments or annotations."""
    return type(term) is Struct and term.is_constant and not term.args
