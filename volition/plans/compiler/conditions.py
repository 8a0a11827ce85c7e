"""Writes Python source for a plan's patterns and conditions.

For ``+temp(Room, T) : limit(Room, Max) & T > Max`` it writes this, less the checks on types::

    def match(functor, args, annots):
        while True:
            (v0, v1) = args
            for row in solver.facts(k2, k3, (v0,)):    # the table limit/2, by its first argument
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

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Final, TypeGuard

from volition.beliefs.base import Mask
from volition.beliefs.solver import Solver
from volition.plans.compiler.aggregates import RESULTS, Aggregate
from volition.plans.compiler.annotations import WantedAnnotations, columns
from volition.plans.compiler.bound_calls import BoundCall
from volition.plans.compiler.emitter import Emitter
from volition.terms.model import FALSE, NIL, TRUE, Cons, Struct, Term, Var, is_constant
from volition.terms.syntax import conjuncts, form, form_name
from volition.terms.traversal import is_computed, structures
from volition.terms.unification import variables

MAX_LOOPS: Final = 12
"""Python allows 20 nested blocks; longer conjunctions hand their rest to the solver."""
COMPARISONS: Final = {"<": "<", "<=": "<=", ">": ">", ">=": ">=", "==": "==", "\\==": "!="}


class Conditions(Emitter):
    """Writes searches."""

    def __init__(self, solver: Solver) -> None:
        super().__init__(solver)
        self._loops = 0
        self._is_exhaustive = False
        """Whether the search goes on after an answer, so that every loop must take steps."""
        self._on_failure: Callable[[], None] = lambda: self.line("break")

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

    def loop(self, header: str) -> None:
        """Open a loop over answers. All that follows in the search is written inside it."""
        if not self._loops:
            self.line("METER.unpaid = 0")
        self.line(header)
        self._depth += 1
        self._loops += 1
        self.line("if METER.unpaid: solver.pay_arrears()")
        if self._loops > 1 or self._is_exhaustive:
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
        if _is_atom(pattern):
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
            self.line(f"{self.tuple_of(targets)} = {values}")
        for pattern, value in pending:
            self.match(pattern, value)

    def match_annotations(self, literal: Struct, present: str) -> None:
        """Go on once for each way to find a literal's annotations among those present."""
        parts = columns(literal)
        new = None if parts is None else self._new_variables(parts, [])
        if parts is None or new is None:
            wanted = self.tuple_of([self.quoted(annot) for annot in literal.annots])
            self.loop(f"for _ in match_annots({wanted}, {present}, trail):")
            return
        mask = tuple(at for at in range(len(parts)) if at not in new.values())
        wanted = self.constant(WantedAnnotations(self.solver, literal, mask))
        given = self.tuple_of([self.quoted(parts[at]) for at in mask])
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

    def _solve(self, goal: Term) -> None:
        new = self.declare(variables(goal))
        # Each answer overwrites the slots with values, so keep the variables for the next one.
        kept = [self.temp(f"({self.slot(var)})") for var in new]
        if type(goal) is Struct and (call := self.action(goal)):
            answers = f"{self.constant(call)}.answers({self.arguments(call, goal.args)})"
        else:
            answers = f"solver.solve({self.quoted(goal)})"
        self.loop(f"for _ in {answers}:")
        for var, name in zip(new, kept, strict=True):
            self.resolve_into(var, name)

    def action(self, goal: Struct) -> BoundCall | None:
        """The built-in to run for a step or a condition, if it is one that is known."""
        name, arity = goal.functor.name, len(goal.args)
        found = self.solver.builtins.action(name, arity) if goal.functor.internal else None
        return BoundCall.of(found, self.solver)

    def assigns_result(self, goal: Struct) -> bool:
        """Write a function or an aggregate as an assignment, if its last argument is new."""
        call, target = self.action(goal), goal.args[-1] if goal.args else None
        args = goal.args[:-1]
        if not call or type(target) is not Var or target in self.seen or target in variables(*args):
            return False
        if call.builtin.is_function:
            self.assign(target, self.result(call, args))
            return True
        if (found := self.aggregate_of(call, args)) is None:
            return False
        own = self.declare(variables(*args))
        with self.block(f"if {found} is None:"):
            quoted = self.tuple_of([*map(self.quoted, args), f"({found} := Var())"])
            self.line(f"{self.constant(call)}.perform({quoted})")
            self.line(f"{found} = {found}.value")
        self.seen.difference_update(own)
        self.assign(target, found)
        return True

    def _prove_quickly(self, goal: Struct) -> bool:
        """Write a goal's quick form. If it has none, write nothing and return False."""
        name = form_name(goal)
        if name in COMPARISONS:
            self._compare(name, goal.args)
            return True
        if name == "=":
            return self._equate(*goal.args)
        if goal.functor.internal:
            return self.assigns_result(goal)
        return self._look_up(goal.args[0], True) if name == "not" else self._look_up(goal)

    def _compare(self, name: str, operands: tuple[Term, ...]) -> None:
        left, right = names = [self.temp(self.value(operand, kept=False)) for operand in operands]
        if name in ("==", "\\==") and any(map(_is_atom, operands)):
            checks = [f"type({n}) is Struct and {n}.is_constant" for n in names]
            same = f"{left}.functor {'is' if name == '==' else 'is not'} {right}.functor"
            general = f"compare({self.constant(name)}, {left}, {right})"
            self.require(f"{same} if {' and '.join(checks)} else {general}")
            return
        checks = [
            f"(type({n}) is int or type({n}) is float)" for n in names if n not in self.numbers
        ]
        quick = f"{left} {COMPARISONS[name]} {right} if {' and '.join(checks) or True}"
        self.require(f"{quick} else compare({self.constant(name)}, {left}, {right})")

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
        if type(goal) is not Struct or not goal.functor.is_predicate:
            return False
        parts = columns(goal)
        new = None if parts is None else self._new_variables(parts, goal.args)
        if parts is None or new is None or goal.functor in (TRUE.functor, FALSE.functor):
            return False
        mask = tuple(at for at in range(len(goal.args)) if at not in new.values())
        if goal.annots:
            self._look_up_annotated(goal, parts, mask, new, negated)
            return True
        given = [goal.args[position] for position in mask]
        table = self.constant(self.solver.base.table(goal.functor))
        key = self.tuple_of([self.resolved(arg) for arg in given])
        query = f"{table}, {self.constant(mask)}, {key}"
        if negated:
            self.require(f"solver.lacks({query})")
            return True
        rows = f"solver.facts({query})"
        if not mask:
            rows += f" if {table}.rule_count or solver.background.view else {table}.rows"
        self.loop(f"for row in {rows}:")
        for var, position in new.items():
            self.assign(var, f"row.args[{position}]")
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
        key = self.tuple_of([self.evaluated(goal.args[at]) for at in mask])
        given = self.tuple_of([self.evaluated(parts[at]) for at in known])
        query = f"{table}, {self.constant(mask)}, {key}, {given}"
        if negated:
            self.require(f"{wanted}.lacks({query})")
            return
        self.loop(f"for row in {wanted}.of_beliefs({query}):")
        for var, position in new.items():
            self.assign(var, f"row[{position}]")

    # All the answers to a formula

    def aggregate(self, name: str, template: Term, formula: Term) -> str | None:
        """A local for an aggregate's result, which is None at run time if the solver must be asked.

        If that is always so, write nothing and return None. See ``aggregates.py``.
        """
        aggregate = Aggregate.of(self.solver, name, template, formula)
        if aggregate is None:
            return None
        shared = [var for var in variables(template, formula) if var in self.seen]
        runner = self.constant(aggregate)
        inner = Conditions(self.solver)
        inner.names, inner.seen = self.names, set(shared)
        inner.evaluates = inner._is_exhaustive = True
        inner.lines.append(f"def search_{runner}({', '.join(map(inner.slot, shared))}):")
        with inner.search():
            inner.prove(formula)
            answer = inner.evaluated(template)
            is_own = f"type({answer}) in SCALARS or {answer}.is_constant"
            inner.line(f"yield {answer} if {is_own} else rename({answer})")
        self.helpers += inner.lines
        usual, self.evaluates = self.evaluates, False
        values = self.tuple_of([self.resolved(var) for var in shared])
        self.evaluates = usual
        return self.temp(f"{runner}.result(search_{runner}, {values})")

    def aggregate_of(self, call: BoundCall, args: tuple[Term, ...]) -> str | None:
        """As ``aggregate``, if the built-in is one. The last of ``args`` is the formula."""
        if call.builtin.name not in RESULTS or not call.builtin.pure:  # An author's never is.
            return None
        return self.aggregate(call.builtin.name, args[0] if args[1:] else 0, args[-1])

    def result(self, call: BoundCall, args: tuple[Term, ...]) -> str:
        """An expression for the result of a function, which may be ``.count``."""
        count = self.aggregate_of(call, args)
        if count is None:
            return super().result(call, args)
        own = self.declare(variables(*args))
        with self.block(f"if {count} is None:"):
            self.line(f"{count} = {super().result(call, args)}")
        self.seen.difference_update(own)  # They are still free, and nothing else refers to them.
        return count


def _is_atom(term: Term) -> TypeGuard[Struct]:
    return type(term) is Struct and term.is_constant and not term.args
