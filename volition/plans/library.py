"""Plans, and the library that finds the relevant ones for an event.

One plan answers an event. So that modules do not compete, each module's plans for a belief that is
not its own are set apart, in an ``Audience``, and get a copy of the event.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Final

from volition.beliefs.solver import Solver
from volition.plans.compiler import Code, compile_plan
from volition.plans.expiry import EXPIRES
from volition.plans.program import Place
from volition.plans.subplans import MODULE, ONLY, SCOPE, WITHIN, scopes
from volition.terms.model import (
    DEFAULT,
    SCALARS,
    Cons,
    Functor,
    Struct,
    Term,
    annotation,
    is_constant,
    split_list,
)
from volition.terms.printer import show
from volition.terms.syntax import UNTIL
from volition.terms.traversal import is_computed

HOLDS: Final = frozenset(("claims", "during", "finally", EXPIRES))
"""Annotations that tie something to a frame for as long as it is on the stack."""
NESTED: Final = frozenset((SCOPE.name, WITHIN.name))
MEANINGFUL: Final = HOLDS | {"atomic", "reactive", "priority", "utility", "settle", UNTIL, *NESTED}
"""Annotations that the interpreter acts on. A plan with none takes its fast path."""
MIN_INDEXED: Final = 5
"""With fewer relevant plans than this, each is tried in turn."""


def plan_hash(term: Struct) -> str:
    """What stored state knows a plan by. Comments and layout do not change it."""
    return hashlib.sha256(show(term).encode(errors="backslashreplace")).hexdigest()[:16]


class Plan:
    """A plan of one agent, compiled when it is first tried."""

    def __init__(
        self,
        term: Struct,
        solver: Solver,
        where: tuple[str, int] = ("", 0),
        origin: str = "library",
        place_of: Callable[[Term], Place | None] = lambda term: None,
        hash: str = "",
    ) -> None:
        label, trigger = term.args[:2]
        assert type(trigger) is Struct
        self.term = term
        self.where = where
        """The file and line."""
        self.origin = origin
        """``library`` (from a file), ``added``, ``learned``, or ``runtime`` for our own."""
        self.label = label if type(label) is Struct else None
        self.op = trigger.functor.name
        self.head = trigger.args[0]
        annots = self.label.annots if self.label else ()
        self.flags = MEANINGFUL & {a.functor.name for a in annots if type(a) is Struct}
        if EXPIRES in self.flags and annotation(annots, EXPIRES) is None:
            self.flags -= {EXPIRES}
        elif EXPIRES in self.flags:
            self.flags |= {"during"}  # which it is compiled as
        self.scope = next(iter(scopes(label, SCOPE)), None) if self.flags else None
        """The name of the scope of its sub-plans, if it has any."""
        self.within = scopes(label, WITHIN) if self.flags else ()
        """The scopes that it is a sub-plan in, from the outermost."""
        self.module = "".join(map(str, scopes(label, MODULE))) if annots else ""
        self.successes = 0
        self.failures = 0
        self.match: Callable[..., list[Any] | None] = self._compile_and_match
        self.steps: tuple[Callable[[Any, Any], Any], ...] = ()
        self._solver = solver
        self._place_of = place_of
        self._code: Code | None = None
        self._hash = hash
        self._lines: list[int] = []

    @property
    def code(self) -> Code:
        """The compiled plan. Its ``match`` and ``steps`` are copied here, to be quick to reach."""
        if self._code is None:
            self._code = compile_plan(self.term, self._solver)
            self.match, self.steps = self._code.match, self._code.steps
        return self._code

    def _compile_and_match(self, *event: object) -> list[Any] | None:
        return self.code.match(*event)

    @property
    def hash(self) -> str:
        """Its ``plan_hash``."""
        if not self._hash:
            self._hash = plan_hash(self.term)
        return self._hash

    @property
    def log_fields(self) -> dict[str, str]:
        """What a line of the log about this plan adds: its module, if it has one."""
        return {"module": self.module} if self.module else {}

    def annotation(self, name: str, vars: list[Any]) -> list[Term]:
        """The arguments of its annotations with this name, with a frame's variables in them."""
        annots = self.code.annotations(vars) if name in self.flags else ()
        return [found for annot in annots if (found := annotation((annot,), name)) is not None]

    def line(self, step: int) -> int:
        """The line of a step, or of the plan where that is not known."""
        if not self._lines:
            places = [s and self._place_of(s) for s in self.code.statements]
            self._lines = [p.line if isinstance(p, Place) else self.where[1] for p in places]
        return self._lines[max(step, 0)]

    def relocate(self, reloaded: Plan) -> None:
        """Take the file and lines of an equal plan, after the files have been reloaded."""
        self.where, self.term, self._place_of = reloaded.where, reloaded.term, reloaded._place_of
        self._lines = [reloaded.line(step) for step in range(len(self.steps))]


class RelevantPlans:
    """The plans for one kind of event, in order. It stays the same object as they change."""

    __slots__ = (
        "_index",
        "_others",
        "audience",
        "flags",
        "functor",
        "listener",
        "observer_count",
        "op",
        "plans",
        "position",
    )

    def __init__(self, op: str, functor: Functor, listener: str = "") -> None:
        self.op = op
        self.functor = functor
        self.listener = listener
        """In an audience: the module whose plans these are, or ``default`` for the agent's."""
        self.audience: Audience | None = None
        """The others who have plans for this event. It counts as one observer."""
        self.plans: list[Plan] = []
        self.flags: frozenset[str] = frozenset()
        """The flags of all its plans."""
        self.observer_count = 0
        """Observers of this event, such as ``.wait`` steps. At 0, the fast path is taken."""
        self.position = -1
        """The argument that tells the plans apart best, if they are enough to be indexed."""
        self._index: dict[Hashable, list[Plan]] = {}
        self._others: list[Plan] = []

    def fill(self, plans: list[Plan]) -> None:
        """Replace the plans."""
        self.plans = plans
        self.flags = frozenset().union(*(plan.flags for plan in plans))
        self.position, self._index, self._others = -1, {}, []
        if len(plans) < MIN_INDEXED or not self.functor.arity:
            return
        columns = [[_key(plan.head, at) for plan in plans] for at in range(self.functor.arity)]
        keys = max(columns, key=lambda column: len(set(column)))
        self.position = columns.index(keys)
        self._index = {key: [] for key in keys if key is not None}
        for plan, key in zip(plans, keys, strict=True):
            for bucket in (
                [self._others, *self._index.values()] if key is None else [self._index[key]]
            ):
                bucket.append(plan)
        for key, bucket in self._index.items():
            # A constant structure also meets the open patterns that share its functor.
            if type(key) is Struct and key.functor in self._index:
                either = {*bucket, *self._index[key.functor]}
                bucket[:] = [plan for plan in plans if plan in either]

    def lookup(self, args: tuple[Term, ...]) -> Sequence[Plan]:
        """The plans whose trigger may match these resolved arguments."""
        if self.position < 0:
            return self.plans
        value = args[self.position]
        if type(value) in SCALARS:
            return self._index.get(value, self._others)
        if type(value) is Struct and value.is_constant:
            return self._index.get(value) or self._index.get(value.functor, self._others)
        return self.plans


def _key(head: Term, position: int) -> Hashable:
    if type(head) is not Struct or not head.functor.is_predicate:
        return None
    pattern = head.args[position]
    if type(pattern) is Cons or is_computed(pattern):
        return None
    if is_constant(pattern):
        return pattern
    return pattern.functor if type(pattern) is Struct and pattern.functor.is_predicate else None


class Audience:
    """The listeners to one kind of event, indexed so that those who ignore it cost nothing."""

    def __init__(self, members: list[RelevantPlans]) -> None:
        self.members = members
        self._order = {member: place for place, member in enumerate(members)}
        self._position = -1
        self._index: dict[Hashable, list[RelevantPlans]] = {}
        self._others = members
        for position in range(members[0].functor.arity):
            index: dict[Hashable, list[RelevantPlans]] = {}
            for member in members:
                values = [value for plan in member.plans for value in _values(plan, position)]
                for value in [None] if None in values else set(values):
                    index.setdefault(value, []).append(member)
            others = index.pop(None, [])
            if (-len(others), len(index)) > (-len(self._others), len(self._index)):
                self._position, self._index, self._others = position, index, others

    def lookup(self, args: tuple[Term, ...]) -> list[RelevantPlans]:
        """Those with a plan that may apply to these resolved arguments, in order."""
        if self._position < 0 or not is_constant(value := args[self._position]):
            return self.members
        found = self._index.get(value)
        if found and self._others:
            return sorted(found + self._others, key=self._order.__getitem__)
        return found or self._others


def _values(plan: Plan, position: int) -> Sequence[Term | None]:
    """The values of one argument that a plan may apply to. None stands for any."""
    for annot in plan.label.annots if plan.label else ():
        if type(annot) is Struct and annot.functor is ONLY and annot.args[0] == position:
            return split_list(annot.args[1])[0]
    head = plan.head
    if type(head) is Struct and head.functor.is_predicate:
        pattern = head.args[position]
        if type(pattern) in SCALARS or (type(pattern) is Struct and _is_atom(pattern)):
            return [pattern]
    return [None]


def _is_atom(term: Struct) -> bool:
    return term.is_constant and not term.args and not term.annots


class Triggers(dict[Functor, RelevantPlans]):
    """The relevant plans for each functor under one operator, gathered on first use."""

    def __init__(self, op: str, modules: set[str]) -> None:
        self.op = op
        self._modules = modules
        self._listeners: dict[tuple[Functor, str], RelevantPlans] = {}
        self._observers_of_all = 0
        self.named: dict[Functor | None, list[tuple[int, Plan]]] = {}

    def __missing__(self, functor: Functor) -> RelevantPlans:
        relevant = self[functor] = RelevantPlans(self.op, functor)
        relevant.observer_count = self._observers_of_all
        self.refill(relevant)
        return relevant

    def attend(self, functor: Functor | None, change: int) -> None:
        """Add to the ``observer_count`` of one functor or, for None, of all."""
        if change:
            self._observers_of_all += change if functor is None else 0
            for relevant in self.values() if functor is None else [self[functor]]:
                relevant.observer_count += change

    def refill(self, relevant: RelevantPlans) -> None:
        """Gather the plans that name the functor and those whose trigger is a variable."""
        ranked = self.named.get(relevant.functor, []) + self.named.get(None, [])
        # Sub-plans come before the plans of the scopes around them.
        ranked.sort(key=lambda pair: (-len(pair[1].within), pair[0]))
        plans = [plan for _, plan in ranked]
        if self.op in ("+", "-") and (self._modules or relevant.audience):
            plans = self._set_apart(relevant, plans)
        relevant.fill(plans)

    def of(self, functor: Functor, listener: str = "") -> RelevantPlans:
        """The relevant plans of one listener or, with none, of whoever owns the name."""
        if not listener:
            return self[functor]
        if (functor, listener) not in self._listeners:
            self._listeners[functor, listener] = RelevantPlans(self.op, functor, listener)
        return self._listeners[functor, listener]

    def _set_apart(self, relevant: RelevantPlans, plans: list[Plan]) -> list[Plan]:
        """Make an audience of all but the plans of the belief's owner, which are returned."""
        functor, before = relevant.functor, relevant.audience
        grouped: dict[str, list[Plan]] = {}
        for plan in plans:
            grouped.setdefault(plan.module or DEFAULT, []).append(plan)
        own = grouped.pop(functor.ns if functor.ns in self._modules else DEFAULT, [])
        for member in before.members if before else ():
            member.fill([])
        members = [self.of(functor, listener) for listener in grouped]
        for member in members:
            member.fill(grouped[member.listener])
        relevant.audience = Audience(members) if members else None
        relevant.observer_count += bool(members) - bool(before)
        return own


class Library(dict[str, Triggers]):
    """An agent's plans: ``library[op][functor]`` are those relevant to an event."""

    def __init__(self) -> None:
        self.ranks: dict[Plan, int] = {}
        self.version = 0
        """Counts the changes."""
        self.has_reflexes = False
        self.has_had_expiry = False
        """Whether any plan has had ``expires``. One that was removed may still be running."""
        self.modules: set[str] = set()
        """The names of the agent's modules. Change it in place, and before their plans."""
        self._count = self._reflexes = 0
        self._labelled: dict[Functor, dict[Plan, None]] = {}

    def labelled(self, label: Term) -> list[Plan]:
        """The plans whose label may match."""
        if type(label) is Struct:
            return list(self._labelled.get(label.functor, ()))
        return [plan for plan in self.plans if plan.label and plan.label.functor.name]

    def __missing__(self, op: str) -> Triggers:
        triggers = self[op] = Triggers(op, self.modules)
        return triggers

    @property
    def plans(self) -> list[Plan]:
        """All the plans, in order."""
        return sorted(self.ranks, key=self.ranks.__getitem__)

    def change(
        self, add: Iterable[Plan] = (), remove: Iterable[Plan] = (), first: bool = False
    ) -> None:
        """Remove some plans, then add some, after the rest or each before them."""
        touched: dict[tuple[str, Functor | None], None] = {}
        for plan in remove:
            del self.ranks[plan]
            self._reflexes -= "reactive" in plan.flags
            if plan.label:
                del self._labelled[plan.label.functor][plan]
            touched[plan.op, _functor(plan)] = None
        for op, functor in touched:
            named = self[op].named
            named[functor] = [pair for pair in named[functor] if pair[1] in self.ranks]
        for plan in add:
            if plan.label:
                self._labelled.setdefault(plan.label.functor, {})[plan] = None
            self._count += 1
            self._reflexes += "reactive" in plan.flags
            self.has_had_expiry |= EXPIRES in plan.flags
            rank = self.ranks[plan] = -self._count if first else self._count
            self[plan.op].named.setdefault(_functor(plan), []).append((rank, plan))
            touched[plan.op, _functor(plan)] = None
        self.version, self.has_reflexes = self.version + 1, self._reflexes > 0
        for op, functor in touched:
            triggers = self[op]
            for relevant in triggers.values() if functor is None else [triggers[functor]]:
                triggers.refill(relevant)


def _functor(plan: Plan) -> Functor | None:
    head = plan.head
    return head.functor if type(head) is Struct and head.functor.is_predicate else None
