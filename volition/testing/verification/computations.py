"""What plans compute from a value before they test it.

``Values`` finds the constants that a value is compared with, which is no help once the value has
been through a computation. There are two cases:

- The computation takes a part, as ``json.path(J, "battery.charge") < 20`` does. The part has
  constants of its own, so a document can be built from it.
- Any other is *opaque*, such as ``X mod 7 == 3`` or a function of ``tools.py``. Its constants are
  worth trying, but no choice of values is sure to reach each outcome, and the verdict must say so.

A pure built-in is opaque unless it is listed as understood, so a new one errs on the safe side.
A computation counts only if its result is tested: text that is put together for a person is not.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from inspect import unwrap
from itertools import chain
from types import CodeType, FunctionType
from typing import Any, Final, NamedTuple

from volition.beliefs.builtins import Builtin
from volition.percepts.payloads import JsonPath
from volition.plans.checks.uses import Role, Use, uses_in
from volition.plans.program import Clause
from volition.plans.values import OF_A_LIST, SAME_SCALE, Values
from volition.plans.vocabulary import Vocabulary
from volition.terms.model import OPERATOR, TRUE, Cons, Struct, Term, Var, is_constant
from volition.terms.syntax import ARITHMETIC, RELATIONS, form_name
from volition.terms.traversal import is_computed
from volition.terms.unification import variables
from volition.testing.verification.fixed_facts import FixedFacts

PARSED: Final = None
"""The key of the part that ``json.parse`` takes from a text."""
SUM: Final = "a sum or difference"
MAX_HINTS: Final = 12
"""Constants that are taken from one Python function."""
_OF_LISTS: Final = (*OF_A_LIST, ".length", ".empty", "math.min", "math.max")
_OF_TYPES: Final = (".number", ".string", ".atom", ".ground", ".literal", ".structure", ".list")
_UNDERSTOOD: Final = (*SAME_SCALE, *_OF_LISTS, *_OF_TYPES)
_TESTS: Final = (".substring", ".prefix", ".suffix", ".sublist", ".term2string")
"""Their last argument need not be a result."""
_STORES: Final = (".map.put", ".set.add", ".set.add_all", ".queue.add", ".queue.add_all")
"""Their first argument is the result."""
_TIMED: Final = (".wait", ".at", "ttl", "held", "expires", "deadline")
_OUTPUTS: Final = (".print", ".println", ".printf", ".log", ".send", ".broadcast")
_MATCHED: Final = (Role.READ, Role.AWAITED, Role.PLANNED, Role.REMOVED, Role.DATA)
"""A literal as data may be a pattern, as in ``bdi::last``."""


class _Call(NamedTuple):
    name: str
    arguments: list[Hashable]
    """The groups of the variables and expressions in them."""
    result: Hashable | None
    """A group, or None if the call is itself a test."""
    hints: list[Term]
    is_opaque: bool


class Computations:
    """Those of some clauses. A slot is one of ``Values``."""

    def __init__(self, clauses: Iterable[Clause], values: Values, vocabulary: Vocabulary) -> None:
        self._values, self._builtins = values, vocabulary.builtins
        self._calls: list[_Call] = []
        self._parts: dict[Hashable, dict[Any, list[Hashable]]] = defaultdict(dict)
        self._list_readers: dict[Hashable, set[str]] = defaultdict(set)
        self._matched: dict[Hashable, list[Term]] = defaultdict(list)
        """For a group, the constants that it meets and that ``Values`` does not find."""
        tested: set[Hashable | None] = {None}
        uses = [list(uses_in(clause)) for clause in clauses]
        self._fixed = FixedFacts(chain.from_iterable(uses), vocabulary)
        for clause in uses:
            given = Counter[Term]()
            for use in clause:
                if type(term := use.term) is Struct:
                    tested.update(map(values.group, _tested_by(term, use.role)))
                    given.update(_given_by(term, use.role))
                    self._read(term, use.role, clause)
                elif use.role is Role.READ:  # As in ``not Ok``.
                    self._matched[values.group(term)].append(TRUE)
            # Two parts of a clause that give one variable its value must agree.
            tested.update(values.group(var) for var, count in given.items() if count > 1)
        while more := {a for c in self._calls if c.result in tested for a in c.arguments} - tested:
            tested |= more
        self._opaque: dict[Hashable, list[_Call]] = defaultdict(list)
        for call in (c for c in self._calls if c.is_opaque and c.result in tested):
            for group in {*call.arguments, call.result}:  # ``T > limit(Season)`` hides T's too.
                self._opaque[group].append(call)

    def parts(self, slots: Iterable[Hashable]) -> dict[Any, list[Hashable]]:
        """For each key or position that the plans read in their values, the slots of that part."""
        found: dict[Any, list[Hashable]] = defaultdict(list)
        for group in dict.fromkeys(map(self._values.group, slots)):
            for key, each in self._parts[group].items():
                found[key] += each
        return dict(found)

    def opaque(self, slot: Hashable) -> set[str]:
        """The names of the opaque computations through which its values are tested."""
        names = {call.name for call in self._opaque[self._values.group(slot)]}
        # Each step of arithmetic is undone alone, which misses the edge of ``T * 1.8 + 32 > 90``.
        steps = self._values.adjustments(slot)
        if len(steps) > 1 and any(operator == "*" for operator, _ in steps):
            names.add("arithmetic in several steps")
        return names

    def hints(self, slot: Hashable) -> list[Term]:
        """The constants around those computations, such as the "on" of ``.substring("on", S)``."""
        group = self._values.group(slot)
        return [*self._matched[group], *(e for call in self._opaque[group] for e in call.hints)]

    def list_readers(self, slot: Hashable) -> set[str]:
        """What treats its values as lists or their items, which share a slot."""
        return self._list_readers[self._values.group(slot)]

    def _read(self, term: Struct, role: Role, clause: Sequence[Use]) -> None:
        name, args, group = term.functor.name, term.args, self._values.group
        for var in (v for arg in args if type(arg) is Cons for v in variables(arg)):
            self._list_readers[group(var)].add("a list pattern")
        if term.functor.ns == OPERATOR and name in ARITHMETIC and len(args) == 2:
            self._read_arithmetic(term, clause)
        if name in _TIMED:
            self._add("a length of time", [arg for arg in args if _is_slot(arg)], None)
        if not term.functor.internal or not args:
            return
        is_goal = role in (Role.READ, Role.STEP)
        find = self._builtins.action if is_goal else self._builtins.function
        if (builtin := find(name, len(args))) is None:
            return
        arguments, result = (args[:-1], args[-1]) if is_goal else (args, term)
        if not builtin.run.__module__.startswith("volition."):
            hints = list(dict.fromkeys(_constants_in(builtin)))[:MAX_HINTS]
            if builtin.is_function:
                self._add(name, arguments, result, hints)
            else:
                self._add(name, args, None, hints)
        elif name in _UNDERSTOOD:
            self._add(name, arguments, result, is_opaque=False)
            if name in _OF_LISTS and not any(type(arg) is Cons for arg in args):
                for arg in args[1:] if name in (".member", ".nth") else args[:1]:
                    self._list_readers[group(arg)].add(name)
        elif name in _TESTS:
            self._add(name, args, None)
        elif name in _STORES:
            self._add(name, args[1:], args[0])
        elif name == ".map.get":
            self._add_part(name, args[0], args[1:2], args[2])
        elif name in (".field", "json.path", "json.parse"):
            self._add_part(name, arguments[0], arguments[1:], result)
        elif builtin.is_plain or name == "time.parse":
            self._add(name, arguments, result)

    def _read_arithmetic(self, term: Struct, clause: Sequence[Use]) -> None:
        name, values = term.functor.name, self._values
        if results := self._fixed.results(term, clause):
            self._matched[values.group(term)] += results
        elif not _is_linear(term):
            self._add(name, term.args, term)
        elif all(map(_is_slot, term.args)) and len(values.of(term)) > 1:
            # ``A - B > 8`` is easy. With ``A < 85`` too, some corners may be out of reach.
            self._add(SUM, term.args, term)

    def _add(
        self,
        name: str,
        arguments: Sequence[Term],
        result: Term | None,
        hints: Sequence[Term] = (),
        is_opaque: bool = True,
    ) -> None:
        group, met = self._values.group, list(hints)
        slots = [each for arg in arguments for each in (*variables(arg), *[arg] * is_computed(arg))]
        for each in arguments if result is None else [*arguments, result]:
            met += [each] if is_constant(each) else self._values.of(each)
        outcome = group(result) if result is not None and _is_slot(result) else None
        self._calls.append(_Call(name, [*map(group, slots)], outcome, met, is_opaque))

    def _add_part(self, name: str, whole: Term, keys: tuple[Term, ...], part: Term) -> None:
        path = _path(name, keys)
        self._add(name, [whole, *keys], part, is_opaque=path is None)
        slot: Hashable = whole
        for key in path or ():
            group = self._values.group(slot)
            (slots := self._parts[group].setdefault(key, [])).append(slot := (group, key))
        if path and _is_slot(part):
            slots.append(part)
        elif path and is_constant(part):
            self._matched[slot].append(part)


def _is_slot(term: Term) -> bool:
    return type(term) is Var or is_computed(term)


def _path(name: str, keys: tuple[Term, ...]) -> list[Any] | None:
    """The keys and positions that a call follows, if they are written out."""
    if name == "json.parse":
        return [PARSED]
    if name != "json.path":
        return [*keys] if all(isinstance(key, (str, int)) for key in keys) else None
    with suppress(ValueError):
        return JsonPath(keys[0]).steps or None
    return None


def _is_linear(term: Struct) -> bool:
    numbers = [isinstance(arg, (int, float)) for arg in term.args]
    name = term.functor.name
    return name in ("+", "-") or (name == "*" and any(numbers)) or (name == "/" and numbers[1])


def _tested_by(term: Struct, role: Role) -> Iterator[Hashable]:
    """The slots on whose values it depends whether this holds, or matches."""
    args, relation = term.args, form_name(term)
    if relation == "=" and any(type(arg) is Var for arg in args):
        if role is Role.READ and any(map(is_constant, args)):  # Otherwise it only names a value.
            yield from filter(_is_slot, args)
    elif relation in RELATIONS or (term.functor.name in _OF_LISTS and role is Role.READ):
        yield from filter(_is_slot, args)
    elif term.functor.is_predicate and role in _MATCHED:
        yield from ((term.functor, at) for at, arg in enumerate(args) if is_constant(arg))


def _given_by(term: Struct, role: Role) -> list[Term]:
    """The variables to which this can give a value."""
    if term.functor.internal and term.functor.name not in _OUTPUTS:
        given = term.args[1:][-1:] if role in (Role.READ, Role.STEP) else ()
    elif form_name(term) == "=":
        given = term.args
    else:
        is_read = term.functor.is_predicate and role in (Role.READ, Role.AWAITED, Role.PLANNED)
        given = term.args if is_read else ()
    return [arg for arg in given if type(arg) is Var]


def _constants_in(builtin: Builtin) -> Iterator[Term]:
    """Those in its code, and in the globals that it names."""
    run = unwrap(builtin.run)
    names = getattr(run, "__globals__", {})
    pending: list[Any] = [getattr(run, "__code__", None), getattr(run, "__defaults__", None)]
    seen: set[int] = set()
    for each in pending:
        if type(each) in (int, float, str):
            yield from [each] if each != run.__doc__ else []
        elif id(each) not in seen:
            seen.add(id(each))
            if isinstance(each, CodeType):
                pending += [*each.co_consts, *map(names.get, each.co_names)]
            elif isinstance(each, (set, frozenset)):
                pending += sorted(each, key=repr)
            elif isinstance(each, (tuple, list, dict)):
                pending += each.items() if isinstance(each, dict) else each
            elif isinstance(each, FunctionType) and each.__globals__ is names:
                pending.append(each.__code__)
