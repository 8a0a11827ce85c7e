"""Writes Python source for a plan's terms. ``conditions.py`` and ``statements.py`` build on it.

Three ideas make that faster than the solver:

1. A variable is a *slot*: a local while matching, and an item of the frame's list ``v`` in the
   body. The emitter knows which variables are *seen*, and so hold a term, at the point being
   written. The first occurrence of any other is a plain assignment, with no ``Var`` to make and
   nothing to undo. A ``Var`` is made only if a variable is needed while it is still free.
2. Arithmetic on whole numbers uses Python's operators. Types are checked at run time, and other
   operands go to ``calculate``.
3. A built-in is looked up once, and so is the way in which each of its arguments is converted.

Whatever has no such quick form is built as a term and handed to the solver. So the solver defines
the meaning, and a quick form may only save time.

The methods for terms return a Python expression, and may first write lines that it needs.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Final, NamedTuple, TypeGuard

from volition.beliefs.builtins import Quoted
from volition.beliefs.code_writer import is_operation, tuple_of
from volition.beliefs.solver import Solver
from volition.plans.compiler.bound_calls import READY, BoundCall
from volition.terms.model import (
    Cons,
    Struct,
    Term,
    Var,
    is_constant,
    is_literal,
    split_list,
)
from volition.terms.unification import variables

MAX_INLINE: Final = 8
"""Deeper arithmetic, or a longer list, is not one expression, since Python limits nesting."""
SMALL: Final = 10**9
WHOLE: Final = ("+", "-", "*", "div", "mod")
"""The operators that take whole numbers to whole numbers."""


class _Arithmetic(NamedTuple):
    """Arithmetic as two expressions: for whole numbers that pass its checks, and for any terms."""

    quick: str
    general: str
    grows: bool = False
    """Whether it may have many more digits than its operands."""
    small: bool = False
    """Whether it is known to be below ``SMALL``."""


class Emitter:
    """Writes the functions of one plan."""

    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self.names: dict[str, Any] = {"solver": solver, "trail": solver.trail}
        """The constants of the generated code, by the names that it uses."""
        self.slots: dict[Var, int] = {}
        self.seen: set[Var] = set()
        self.indirect: set[Var] = set()
        """Variables whose slot was given a ``Var``, which a subgoal or the like may have bound."""
        self.numbers: set[str] = set()
        """The constants and locals that are sure to hold a number."""
        self.fetched: dict[Var, str] = {}
        """Locals of the function being written that already hold a copy of a variable's slot."""
        self.lines: list[str] = []
        self.helpers: list[str] = []
        """The lines of functions that those in ``lines`` call."""
        self.in_frame = False
        """Whether variables live in the frame's list ``v`` or, while matching, in locals."""
        self.evaluates = False
        """Whether arithmetic inside a variable's value is computed too, as the solver does."""
        self._depth = 1
        self._temps = 0

    @property
    def source(self) -> str:
        """All that has been written."""
        return "\n".join(self.helpers + self.lines)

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
        if isinstance(value, (int, float)):
            self.numbers.add(name)
        return name

    def temp(self, expression: str) -> str:
        """A local that holds the expression's value."""
        if expression.isidentifier():
            return expression
        name = self._fresh()
        self.line(f"{name} = {expression}")
        return name

    def _fresh(self) -> str:
        self._temps += 1
        return f"t{self._temps}"

    def slot(self, var: Var) -> str:
        """Where a variable's term is kept."""
        index = self.slots.setdefault(var, len(self.slots))
        return f"v[{index}]" if self.in_frame else f"v{index}"

    def assign(self, var: Var, expression: str) -> None:
        """Write the first occurrence of a variable."""
        self.line(f"{self.slot(var)} = {expression}")
        self.seen.add(var)
        self.fetched.pop(var, None)
        if self.in_frame and self._depth == 1 and expression in self.numbers:
            self.fetched[var] = expression

    def declare(self, wanted: Iterable[Var]) -> list[Var]:
        """Make a free variable for each that is not yet seen, and return those."""
        new = [var for var in wanted if var not in self.seen]
        for var in new:
            self.assign(var, f"Var({self.constant(var.name)})")
            self.indirect.add(var)
        return new

    def resolve_slots(self, bound: Iterable[Var]) -> None:
        """Replace variables that may have been bound by their values, which compute faster."""
        for var in bound:
            self.resolve_into(var, self.slot(var))

    def resolve_into(self, var: Var, made: str) -> None:
        """Put in a variable's slot what has become of the ``Var`` that was made for it."""
        value = self.temp(f"{made}.value")
        is_ready = f"type({value}) in SCALARS or {value} is not None and {value}.is_constant"
        self.line(f"{self.slot(var)} = {value} if {is_ready} else resolve({made})")
        self.fetched.pop(var, None)

    # Terms

    def quoted(self, term: Term) -> str:
        """An expression for the term as written, with the frame's variables in it."""
        if not variables(term):
            return self.constant(term)
        if type(term) is Var:
            self.declare([term])
            return self.slot(term)
        if type(term) is Struct:
            args = tuple_of([self.quoted(arg) for arg in term.args])
            annots = tuple_of([self.quoted(annot) for annot in term.annots])
            return self.temp(f"Struct({self.constant(term.functor)}, {args}, {annots})")
        items, tail = split_list(term)
        return self._list(list(map(self.quoted, items)), self.quoted(tail))

    def value(self, term: Term, kept: bool = True) -> str:
        """An expression for the term, computed. A lone variable is left for its user to resolve.

        A number that is only compared, and not ``kept``, needs no check on its size.
        """
        if type(term) is Var and term in self.seen and self.evaluates:
            return self._evaluated_variable(term)
        if type(term) is Var and term in self.seen and term in self.indirect:
            name = self.temp(f"({self.slot(term)})")
            self.line(f"if type({name}) is Var and {name}.value is not None: {name} = {name}.value")
            return name
        if type(term) is Var and term in self.seen:
            return self._read(term)
        if is_constant(term) or type(term) is Var:
            return self.quoted(term)
        if type(term) is Struct and term.functor.is_predicate and not term.annots:
            args = tuple_of([self.resolved(arg) for arg in term.args])
            return self.temp(f"Struct({self.constant(term.functor)}, {args})")
        if is_annotated(term):
            args, annots = map(tuple_of, self.annotated_parts(term))
            return self.temp(f"Struct({self.constant(term.functor)}, {args}, {annots})")
        if type(term) is Cons:
            items, tail = _open_part(term)
            return self._list([self.resolved(item) for item in items], self.resolved(tail))
        if is_operation(term):
            return self._arithmetic(term, kept)
        if type(term) is Struct and term.functor.internal:
            found = self.solver.builtins.function(term.functor.name, len(term.args))
            if call := BoundCall.of(found, self.solver):
                return self.result(call, term.args)
        return self.temp(f"solver.evaluate({self.quoted(term)})")

    def evaluated(self, term: Term) -> str:
        """An expression for what ``Solver.evaluate`` would make of the term."""
        usual, self.evaluates = self.evaluates, True
        value = self.temp(self.value(term))
        self.evaluates = usual
        return value

    def _evaluated_variable(self, var: Var) -> str:
        if self.fetched.get(var) in self.numbers:
            return self.fetched[var]
        name = self.temp(f"({self.slot(var)})")
        is_open = f"type({name}) not in COMPUTED and not {name}.is_constant"
        self.line(f"if {is_open}: {name} = evaluate(solver, {name})")
        return name

    def annotated_parts(self, literal: Struct) -> tuple[list[str], list[str]]:
        """The arguments and the annotations of a literal that ``is_annotated``, computed."""
        return list(map(self.evaluated, literal.args)), list(map(self.evaluated, literal.annots))

    def _list(self, items: list[str], tail: str) -> str:
        if len(items) > MAX_INLINE:
            return self.temp(f"make_list({tuple_of(items)}, {tail})")
        for item in reversed(items):
            tail = f"Cons({item}, {tail})"
        return self.temp(tail)

    def resolved(self, term: Term) -> str:
        """Like ``value``, with a lone variable resolved too."""
        is_new, value = term not in self.seen, self.value(term)
        if type(term) is not Var or is_new or value in self.numbers or self.evaluates:
            return value
        value = self.temp(value)
        is_resolved = f"type({value}) in SCALARS or {value}.is_constant"
        return self.temp(f"{value} if {is_resolved} else resolve({value})")

    def _read(self, var: Var) -> str:
        """A seen variable's term. Outside any block, a step fetches it from the frame once."""
        if self.in_frame and self._depth == 1 and var not in self.fetched:
            self.fetched[var] = self.temp(self.slot(var))
        return self.fetched.get(var) or self.slot(var)

    # Built-ins

    def result(self, call: BoundCall, args: tuple[Term, ...]) -> str:
        """An expression for the result of a function."""
        values = tuple_of(self._converted(call, args))
        return self.temp(f"{self.constant(call)}.compute({values})")

    def arguments(self, call: BoundCall, args: tuple[Term, ...]) -> str:
        """The arguments of an internal action, or of a function that is used as one."""
        if not call.builtin.is_function:
            return tuple_of(self._converted(call, args))
        result = self.evaluated(args[-1])
        return tuple_of([*self._converted(call, args[:-1]), result])

    def _converted(self, call: BoundCall, args: tuple[Term, ...]) -> Iterator[str]:
        """Each argument, in the form that its parameter's hint asks for."""
        hints = call.builtin.hints
        for index, arg in enumerate(args):
            hint = hints[min(index, len(hints) - 1)]
            value = self.temp(self.quoted(arg)) if hint == Quoted else self.evaluated(arg)
            if hint not in (Term, Quoted, Term | None, Quoted | None):
                ready = f"type({value}) in {self.constant(READY.get(hint, ()))}"
                read = f"{self.constant(call)}.read({index}, {value})"
                value = self.temp(f"{value} if {ready} else {read}")
            yield value

    # Arithmetic

    def _arithmetic(self, term: Struct, kept: bool) -> str:
        """Python's own operators if all the operands are whole numbers, and else ``calculate``."""
        checks: dict[str, None] = {}  # An ordered set. "False" in it rules the quick form out.
        quick, general, grows, _ = self._operation(term, checks)
        if grows and kept:
            quick = self._check(quick, "{}.bit_length() < 1000", checks)
        if "False" not in checks:
            general = f"{quick} if {' and '.join(checks) or True} else {general}"
        result = self.temp(general)
        if term.functor.name != "+":  # That also joins strings, and lists.
            self.numbers.add(result)
        return result

    def _operation(self, term: Struct, checks: dict[str, None]) -> _Arithmetic:
        name = term.functor.name
        operands = term.args if len(term.args) == 2 else (0, term.args[0])
        left, right = [self._operand(operand, checks) for operand in operands]
        general = f"calculate({self.constant(name)}, {left.general}, {right.general})"
        first, second, grows = left.quick, right.quick, left.grows or right.grows
        if name in ("div", "mod"):
            # Python rounds down and AgentSpeak towards zero. They agree if nothing is negative.
            first = self._check(first, "{} >= 0", checks)
            if not (type(operands[1]) is int and operands[1] > 0):
                second = self._check(second, "{} > 0", checks)
            if name == "mod":
                return _Arithmetic(f"({first} % {second})", general, right.grows, right.small)
            return _Arithmetic(f"({first} // {second})", general, grows)
        if name not in WHOLE:
            checks["False"] = None
        # With one operand small, a sum cannot outgrow the limit on digits in any useful time.
        grows = grows or name == "*" or not (left.small or right.small)
        return _Arithmetic(f"({first} {name} {second})", general, grows)

    def _operand(self, term: Term, checks: dict[str, None]) -> _Arithmetic:
        if is_operation(term) and term.functor.name in WHOLE and term.depth < MAX_INLINE:
            return self._operation(term, checks)
        name = self.temp(self.value(term))
        if type(term) is not int:
            checks["False" if is_constant(term) else f"type({name}) is int"] = None
        return _Arithmetic(name, name, small=type(term) is int and abs(term) < SMALL)

    def _check(self, expression: str, test: str, checks: dict[str, None]) -> str:
        """Add a test of an expression to the checks, and return a name for its value."""
        name = expression
        if not expression.isidentifier():
            name = self._fresh()
            expression = f"({name} := {expression})"
        checks[test.format(expression)] = None
        return name


def is_annotated(term: Term) -> TypeGuard[Struct]:
    """Whether the term is a literal with annotations, each of which is a literal too."""
    return is_literal(term) and bool(term.annots) and all(map(is_literal, term.annots))  # type: ignore[union-attr]


def _open_part(cell: Term) -> tuple[list[Term], Term]:
    """A list's items up to its constant end, and that end, which every copy can share."""
    items = []
    while type(cell) is Cons and not cell.is_constant:
        items.append(cell.head)
        cell = cell.tail
    return items, cell
