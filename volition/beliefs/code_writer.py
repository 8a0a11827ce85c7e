"""What the compilers of rules share: writing lines of Python, terms and arithmetic.

A variable is a local, and is *seen* once it holds a term. As in compiled plans, its first
occurrence is a plain assignment where it can be, with no ``Var`` to make and nothing to undo.
Constants are passed by reference, never as text, so no text in a rule can become Python.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from textwrap import indent
from typing import Any, Final, TypeGuard

from volition.beliefs.arithmetic import calculate, relate
from volition.beliefs.base import Belief
from volition.terms.model import NIL, SCALARS, Collection, Cons, Struct, Term, Var, is_constant
from volition.terms.syntax import OPEN_LITERALS
from volition.terms.traversal import is_computed
from volition.terms.unification import rename, variables

MAX_RULE: Final = 120
"""A rule with more subterms is interpreted: writing it, and running it, both use Python's stack."""
COMPARISONS: Final = {"<": "<", "<=": "<=", ">": ">", ">=": ">=", "==": "==", "\\==": "!="}
_SMALL: Final = 10**18
_GLOBALS: Final[dict[str, Any]] = {
    "NIL": NIL,
    "SCALARS": SCALARS,
    **{thing.__name__: thing for thing in (Cons, Struct, Var, calculate, relate, rename)},
}


def can_compile(rule: Belief) -> bool:
    """Whether a rule is small, and holds no map, set or queue, which may hide variables."""
    pending, count = [*rule.args, *([] if rule.body is None else [rule.body])], 0
    while pending:
        term = pending.pop()
        if (count := count + 1) > MAX_RULE or type(term) is Collection:
            return False
        if type(term) is Cons and not term.is_constant:
            pending += (term.head, term.tail)
        elif type(term) is Struct and not term.is_constant:
            pending += term.args + term.annots
    return True


class Source:
    """Some functions that call each other, and their constants."""

    def __init__(self) -> None:
        self.functions: list[Writer] = []
        self.constants: dict[str, object] = {}
        self._locals: dict[Var, str] = {}

    def constant(self, value: object) -> str:
        """A name for a value."""
        name = f"k{len(self.constants)}"
        self.constants[name] = value
        return name

    def local(self, var: Var) -> str:
        """A variable's name, which is the same in all the functions."""
        return self._locals.setdefault(var, f"v{len(self._locals)}")


def linker(**names: object) -> Callable[[Source], Any]:
    """What turns a source that uses these globals into the first of its functions."""
    namespace = _GLOBALS | names

    @lru_cache(maxsize=1024)  # Rules that differ only in their constants share their code.
    def factory(text: str, constants: str) -> Any:
        made: dict[str, Any] = {}
        body = indent(f"{text}\nreturn part0", "    ")
        exec(compile(f"def make({constants}):\n{body}", "<rule>", "exec"), namespace, made)
        return made["make"]

    def link(source: Source) -> Any:
        text = "\n".join(line for function in source.functions for line in function.lines)
        return factory(text, ", ".join(source.constants))(*source.constants.values())

    return link


class Writer:
    """Writes one function. The methods for terms return a name, and may first write lines."""

    def __init__(self, source: Source, parameters: str, seen: Iterable[Var]) -> None:
        self._source, self._constant, self._local = source, source.constant, source.local
        self.name = f"part{len(source.functions)}"
        source.functions.append(self)
        self.lines = [f"def {self.name}({parameters}):"]
        self._seen = set(seen)
        self._depth = 1

    def _line(self, text: str) -> None:
        self.lines.append("    " * self._depth + text)

    @contextmanager
    def _branch(self, header: str) -> Iterator[None]:
        """A block. The variables that it sees first are not seen after it."""
        self._line(header)
        depth, seen = self._depth, set(self._seen)
        self._depth += 1
        yield
        self._depth, self._seen = depth, seen

    def _temp(self, expression: str) -> str:
        name = f"t{len(self.lines)}"
        self._line(f"{name} = {expression}")
        return name

    def _spend(self, goal: Struct) -> str:
        """Take a step of the budget. Returns the goal's name."""
        name = self._constant(goal)
        self._line(f"solver.spend({name})")
        return name

    def _assign(self, var: Var, expression: str) -> None:
        self._line(f"{self._local(var)} = {expression}")
        self._seen.add(var)

    def _declare(self, wanted: Iterable[Var]) -> None:
        for var in wanted:
            if var not in self._seen:
                self._assign(var, f"Var({self._namesake(var)}.name)")

    def _namesake(self, var: Var) -> str:
        """The variable whose name this one has in messages."""
        return self._constant(var)

    def _is_new(self, term: Term) -> TypeGuard[Var]:
        return type(term) is Var and term not in self._seen

    def _outputs(self, args: Sequence[Term]) -> dict[Var, int]:
        """The arguments that an answer can simply give: new variables that occur once."""
        return {
            arg: position
            for position, arg in enumerate(args)
            if self._is_new(arg) and arg not in variables(*args[:position], *args[position + 1 :])
        }

    def _quoted(self, term: Term) -> str:
        """The term as ``rename`` would give it."""
        if is_constant(term):
            return self._constant(term)
        if type(term) is Var:
            self._declare([term])
            return self._local(term)
        if type(term) is Cons:
            return self._temp(f"Cons({self._quoted(term.head)}, {self._quoted(term.tail)})")
        if type(term) is Struct and not term.annots and term.functor not in OPEN_LITERALS:
            args = tuple_of(map(self._quoted, term.args))
            return self._temp(f"Struct({self._constant(term.functor)}, {args})")
        pairs = [f"{self._constant(var)}: {self._quoted(var)}" for var in variables(term)]
        return self._temp(f"rename({self._constant(term)}, {{{', '.join(pairs)}}})")

    def _value(self, term: Term) -> str:
        """The term as ``Solver.evaluate`` would give it."""
        if is_constant(term) or self._is_new(term):
            return self._quoted(term)
        if type(term) is Cons:
            return self._temp(f"Cons({self._value(term.head)}, {self._value(term.tail)})")
        if is_plain_literal(term):
            args = tuple_of(map(self._value, term.args))
            return self._temp(f"Struct({self._constant(term.functor)}, {args})")
        if is_operation(term):
            return self._arithmetic(term)
        name = self._quoted(term)
        return self._temp(f"{name} if {constant_test(name)} else solver.evaluate({name})")

    def _arithmetic(self, term: Struct) -> str:
        """Python's own operator for small whole numbers, and else ``calculate``."""
        name, operands = term.functor.name, (0, *term.args)[-2:]
        left, right = names = [self._value(operand) for operand in operands]
        general = f"calculate({self._constant(name)}, {left}, {right})"
        unsure = [each for each, arg in zip(names, operands, strict=True) if type(arg) is not int]
        checks = [f"type({each}) is int" for each in unsure]
        if name in ("+", "-", "*"):
            checks.append(f"{-_SMALL} < (number := {left} {name} {right}) < {_SMALL}")
            return self._temp(f"number if {' and '.join(checks)} else {general}")
        if name in ("div", "mod"):
            # Python rounds down and AgentSpeak towards zero. They agree if nothing is negative.
            checks.append(f"0 <= {left} < {_SMALL} and {right} > 0")
            quick = f"{left} {'//' if name == 'div' else '%'} {right}"
            return self._temp(f"{quick} if {' and '.join(checks)} else {general}")
        return self._temp(general)

    def _relation(self, goal: Struct) -> str:
        """The test of whether a relation holds."""
        name, (left, right) = goal.functor.name, map(self._value, goal.args)
        general = f"relate({self._constant(name)}, {left}, {right}, solver.trail)"
        if name not in COMPARISONS:
            return general
        sides = zip((left, right), goal.args, strict=True)
        unsure = [side for side, arg in sides if type(arg) not in (int, float)]
        checks = [f"(type({side}) is int or type({side}) is float)" for side in unsure]
        return (
            f"{left} {COMPARISONS[name]} {right} if {' and '.join(checks) or True} else {general}"
        )


def tuple_of(expressions: Iterable[str]) -> str:
    """A tuple display."""
    return f"({''.join(f'{expression}, ' for expression in expressions)})"


def constant_test(name: str) -> str:
    """``is_constant``, inline."""
    return f"(type({name}) in SCALARS or {name}.is_constant)"


def is_plain_literal(term: Term) -> TypeGuard[Struct]:
    """Whether the term is a literal with no annotations."""
    return type(term) is Struct and term.functor.is_predicate and not term.annots


def is_operation(term: Term) -> TypeGuard[Struct]:
    """Whether the term is arithmetic, as opposed to a function's call."""
    return type(term) is Struct and is_computed(term) and not term.functor.internal
