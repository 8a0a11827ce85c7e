"""Python source for a plan's terms, patterns and conditions.

The emitter knows which variables are *seen*, and so hold a term, at the point being written. The
first occurrence of any other is a plain assignment. What has no quick form here is built as a term
and handed to the solver, so the quick forms only ever save time.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Final

from volition.beliefs.solver import Solver
from volition.beliefs.walking import is_computed, structures
from volition.terms.model import (
    FALSE,
    OPERATOR,
    TRUE,
    Cons,
    Struct,
    Term,
    Var,
    is_plain,
    split_list,
)
from volition.terms.syntax import conjuncts, form, form_name
from volition.terms.unification import variables

MAX_LOOPS: Final = 12
"""Python allows 20 nested blocks; longer conjunctions hand their rest to the solver."""
SMALL: Final = 10**9
"""CPython compares whole numbers up to here on a quick path."""
COMPARISONS: Final = {"<": "<", "<=": "<=", ">": ">", ">=": ">=", "==": "==", "\\==": "!="}


class Emitter:
    """Writes the functions of one plan."""

    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self.names: dict[str, Any] = {"solver": solver, "trail": solver.trail}
        self.slots: dict[Var, int] = {}
        self.seen: set[Var] = set()
        self.indirect: set[Var] = set()
        """Variables whose slot was given a ``Var``, which a subgoal or the like may have bound."""
        self.lines: list[str] = []
        self.in_frame = False
        """Whether variables live in the frame's list ``v`` or, while matching, in locals."""
        self._depth = 1
        self._loops = 0
        self._otherwise: Callable[[], None] = lambda: self.line("break")
        self._temps = 0

    def line(self, text: str) -> None:
        """Write a line at the current depth."""
        self.lines.append("    " * self._depth + text)

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        """Write a header, and indent what is written meanwhile."""
        self.line(header)
        self._depth += 1
        yield
        self._depth -= 1

    def constant(self, value: object) -> str:
        """A name for a value."""
        name = f"k{len(self.names)}"
        self.names[name] = value
        return name

    def temp(self, expression: str) -> str:
        """A local that holds the expression's value."""
        if expression.isidentifier():
            return expression
        self._temps += 1
        self.line(f"t{self._temps} = {expression}")
        return f"t{self._temps}"

    def slot(self, var: Var) -> str:
        """Where a variable's term is kept."""
        index = self.slots.setdefault(var, len(self.slots))
        return f"v[{index}]" if self.in_frame else f"v{index}"

    def assign(self, var: Var, expression: str) -> None:
        """The first occurrence of a variable."""
        self.line(f"{self.slot(var)} = {expression}")
        self.seen.add(var)

    def ensure(self, wanted: Iterable[Var]) -> list[Var]:
        """Make a free variable for each that is not yet seen, and return those."""
        new = [var for var in wanted if var not in self.seen]
        for var in new:
            self.assign(var, f"Var({self.constant(var.name)})")
            self.indirect.add(var)
        return new

    def tidy(self, bound: Iterable[Var]) -> None:
        """Replace variables that may have been bound by their values, which compute faster."""
        for var in bound:
            self.line(f"{self.slot(var)} = resolve({self.slot(var)})")

    def tuple_of(self, expressions: Iterable[str]) -> str:
        """A tuple display."""
        return f"({''.join(f'{expression}, ' for expression in expressions)})"

    # Terms

    def quoted(self, term: Term) -> str:
        """An expression for the term as written, with the frame's variables in it."""
        if not variables(term):
            return self.constant(term)
        if type(term) is Var:
            self.ensure([term])
            return self.slot(term)
        if type(term) is Struct:
            args = self.tuple_of([self.quoted(arg) for arg in term.args])
            annots = self.tuple_of([self.quoted(annot) for annot in term.annots])
            return self.temp(f"Struct({self.constant(term.functor)}, {args}, {annots})")
        items, tail = split_list(term)
        return self.temp(
            f"make_list({self.tuple_of(map(self.quoted, items))}, {self.quoted(tail)})"
        )

    def value(self, term: Term, kept: bool = True) -> str:
        """An expression for the term, computed. A lone variable is left for its user to resolve.

        A number that is only compared, and not ``kept``, needs no check on its size.
        """
        if type(term) is Var and term in self.seen and term in self.indirect:
            name = self.temp(f"({self.slot(term)})")
            self.line(f"if type({name}) is Var and {name}.value is not None: {name} = {name}.value")
            return name
        if is_plain(term) or type(term) is Var:
            return self.quoted(term)
        if type(term) is Struct and term.functor.plain and not term.annots:
            args = self.tuple_of([self.resolved(arg) for arg in term.args])
            return self.temp(f"Struct({self.constant(term.functor)}, {args})")
        if type(term) is Cons:
            items, tail = split_list(term)
            built = self.tuple_of([self.resolved(item) for item in items])
            return self.temp(f"make_list({built}, {self.resolved(tail)})")
        if type(term) is Struct and term.functor.ns == OPERATOR and is_computed(term):
            operands = term.args if len(term.args) == 2 else (0, term.args[0])
            return self._arithmetic(term.functor.name, operands, kept)
        return self.temp(f"solver.evaluate({self.quoted(term)})")

    def resolved(self, term: Term) -> str:
        """Like ``value``, with a lone variable resolved too."""
        value = self.value(term)
        if type(term) is not Var:
            return value
        value = self.temp(value)
        return self.temp(f"{value} if type({value}) in SCALARS else resolve({value})")

    def _arithmetic(self, name: str, operands: tuple[Term, ...], kept: bool) -> str:
        left, right = names = [self.temp(self.value(operand, kept)) for operand in operands]
        general = f"calculate({self.constant(name)}, {left}, {right})"
        unknown = [n for n, term in zip(names, operands, strict=True) if not _is_small(term)]
        checks = [f"type({n}) is int" for n in unknown]
        if name in ("div", "mod"):
            checks += [f"{left} >= 0", f"{right} > 0"]
        elif name in ("+", "-", "*") and not kept:
            pass
        elif name == "*":
            checks += [f"{-SMALL} < {n} < {SMALL}" for n in unknown]
        elif name in ("+", "-"):
            # With one operand small, a sum cannot outgrow the limit on digits in any useful time.
            checks += [f"{-SMALL} < {n} < {SMALL}" for n in unknown[1:]]
        else:
            return self.temp(general)
        symbol = {"div": "//", "mod": "%"}.get(name, name)
        return self.temp(
            f"{left} {symbol} {right} if {' and '.join(checks) or True} else {general}"
        )

    # Patterns and conditions

    @contextmanager
    def search(self) -> Iterator[None]:
        """A block for ``match`` and ``prove``. What follows them in it runs for the first answer,
        and must return; what follows the block runs if there is none."""
        with self.block("while True:"):
            yield
            self._depth -= self._loops
            self._loops = 0
            self.line("break")

    def require(self, test: str) -> None:
        """Go on only if the test is true; otherwise try the next answer."""
        with self.block(f"if not ({test}):"):
            self.line("continue") if self._loops else self._otherwise()

    def insist(self, relation: Struct, otherwise: Callable[[], None]) -> None:
        """Prove a comparison or an equation outside a search. ``otherwise`` has to raise."""
        usual, self._otherwise = self._otherwise, otherwise
        self._prove_quickly(relation)
        self._otherwise = usual

    def loop(self, header: str) -> None:
        """Go on once for each turn of a loop."""
        self.line(header)
        self._depth += 1
        self._loops += 1
        if self._loops > 1:
            self.line("solver.spend()")

    def match(self, pattern: Term, value: str) -> None:
        """Unify a pattern with a value. Use only before the search's first loop."""
        if type(pattern) is Var and pattern not in self.seen:
            self.assign(pattern, value)
        elif is_plain(pattern):
            constant, value = self.constant(pattern), self.temp(value)
            slow = f"type({value}) not in SCALARS and unify({constant}, {value}, trail)"
            self.require(f"{value} == {constant} or {slow}")
        elif type(pattern) is Cons and pattern.size < 50:
            self._match_parts((pattern.head, pattern.tail), f"arguments({value}, None, trail)")
        elif type(pattern) is Struct and pattern.functor.plain and not pattern.annots:
            functor = self.constant(pattern.functor)
            self._match_parts(pattern.args, f"arguments({value}, {functor}, trail)")
        else:
            new = self.ensure(variables(pattern))
            self.require(f"unify({self.quoted(pattern)}, {value}, trail)")
            self.tidy(new)

    def _match_parts(self, patterns: tuple[Term, ...], expression: str) -> None:
        found = self.temp(expression)
        self.require(f"{found} is not None")
        for index, pattern in enumerate(patterns):
            self.match(pattern, f"{found}[{index}]")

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
        new = self.ensure(variables(goal))
        kept = [self.temp(f"({self.slot(var)})") for var in new]
        self.loop(f"for _ in solver.solve({self.quoted(goal)}):")
        for var, name in zip(new, kept, strict=True):
            self.line(f"{self.slot(var)} = resolve({name})")

    def _prove_quickly(self, goal: Struct) -> bool:
        name = form_name(goal)
        if name in COMPARISONS:
            self._compare(name, goal.args)
            return True
        if name == "=":
            return self._equate(*goal.args)
        return goal.functor.plain and not goal.annots and goal != FALSE and self._look_up(goal)

    def _compare(self, name: str, operands: tuple[Term, ...]) -> None:
        left, right = names = [self.temp(self.value(operand, kept=False)) for operand in operands]
        checks = [
            f"type({n}) in NUMBERS"
            for n, term in zip(names, operands, strict=True)
            if not isinstance(term, (int, float))
        ]
        quick = f"{left} {COMPARISONS[name]} {right} if {' and '.join(checks) or True}"
        self.require(f"{quick} else compare({self.constant(name)}, {left}, {right})")

    def _equate(self, left: Term, right: Term) -> bool:
        if type(left) is Var and left not in self.seen and left not in variables(right):
            self.assign(left, self.resolved(right))
        elif self._loops:
            return False
        elif any(map(is_computed, structures(left))):
            self.require(f"unify({self.value(left)}, {self.value(right)}, trail)")
        elif type(left) is Var:
            target, value = self.temp(self.quoted(left)), self.temp(self.value(right))
            is_free = f"type({target}) is Var and {target}.value is None"
            with self.block(f"if {is_free} and type({value}) in SCALARS:"):
                self.line(f"{target}.value = {value}")
                self.line(f"trail.append({target})")
            with self.block("else:"):
                self.require(f"unify({target}, {value}, trail)")
        else:
            self.match(left, self.temp(self.value(right)))
        return True

    def _look_up(self, goal: Struct) -> bool:
        """A literal whose arguments are each either known, or a new variable of its own."""
        new = {
            arg: position
            for position, arg in enumerate(goal.args)
            if type(arg) is Var and arg not in self.seen
        }
        mask = tuple(position for position in range(len(goal.args)) if position not in new.values())
        given = [goal.args[position] for position in mask]
        if not self.seen.issuperset(variables(*given)):
            return False
        table = self.constant(self.solver.base.table(goal.functor))
        key = self.tuple_of([self.resolved(arg) for arg in given])
        rows = f"solver.facts({table}, {self.constant(mask)}, {key})"
        self.loop(
            f"for row in {rows if mask else f'{rows} if {table}.irregular else {table}.rows'}:"
        )
        for var, position in new.items():
            self.assign(var, f"row.args[{position}]")
        return True


def _is_small(term: Term) -> bool:
    return type(term) is int and abs(term) < SMALL
