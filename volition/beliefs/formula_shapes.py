"""Takes a formula apart into its shape and its values, so that it can be compiled as a rule.

``.findall(T, task(T, 3) & not done(T), L)`` builds its formula anew for each call, with another
value in place of 3. All of those have one shape, and so share the rule
``query(A, B) :- task(B, A) & not done(B)``.

A call with a pattern, such as ``lookup(pair(a, V), [...])``, has a shape too. Its rule is
*unfolded*: each of lookup's heads is unified with the pattern once, when it is compiled.
"""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, Final, NamedTuple

from volition.beliefs.base import Belief, Key
from volition.terms.model import SCALARS, SYNTAX, TRUE, Cons, Functor, Struct, Term, Var, deref
from volition.terms.unification import Trail, match_head, rename, undo

MAX_PARTS: Final = 100
_CONNECTIVES: Final = ("&", "|", "not")


class Parted(NamedTuple):
    """A formula's shape, with the arguments for the rule of that shape."""

    shape: tuple[Hashable, ...]
    """The parts from left to right. A structure is its functor and its count of annotations, a
    cell of a list is ``Cons``, a constant is None, and a free variable is its number."""
    constants: Key
    free: tuple[Var, ...]


def take_apart(formula: Term) -> Parted | None:
    """None if the formula is large, or holds a map, set or queue."""
    shape: list[Hashable] = []
    constants: list[Term] = []
    free: dict[Var, int] = {}
    pending: list[tuple[Any, bool]] = [(formula, True)]
    while pending:
        term: Any
        term, keeps_functor = pending.pop()
        if type(term) is Var and type(term := deref(term)) is Var:
            shape.append(free.setdefault(term, len(free)))
        elif type(term) is Struct and (keeps_functor or not term.is_constant):
            functor = term.functor
            shape.append((functor, len(term.annots)))
            are_goals = keeps_functor and functor.ns == SYNTAX and functor.name in _CONNECTIVES
            for annot in reversed(term.annots):
                pending.append((annot, True))
            for arg in reversed(term.args):
                pending.append((arg, are_goals))
        elif type(term) in SCALARS or term.is_constant:
            shape.append(None)
            constants.append(term)
        elif type(term) is Cons:
            shape.append(Cons)
            pending += ((term.tail, False), (term.head, False))
        else:
            return None
        if len(shape) > MAX_PARTS:
            return None
    return Parted(tuple(shape), tuple(constants), tuple(free))


def rule_for(parted: Parted) -> Belief:
    """The rule that proves any formula of a shape, given its constants and free variables."""
    constants, free = [Var() for _ in parted.constants], [Var(v.name) for v in parted.free]
    head = (*constants, *free)
    body = _build(iter(parted.shape), iter(constants), free)
    return Belief(Functor.of("query", len(head), "#query"), head, body=body)


def unfold(parted: Parted, rules: Iterable[Belief]) -> Iterator[Belief]:
    """The rules that prove a literal of a shape directly, one for each of these that fits it."""
    query, trail = rule_for(parted), Trail()
    assert type(query.body) is Struct
    for rule in rules:
        fresh: dict[Var, Term] = {}
        if match_head(rule.args, query.body.args, fresh, trail):
            body = TRUE if rule.body is None else rename(rule.body, fresh)
            copy: dict[Var, Term] = {}
            head = tuple([rename(arg, copy) for arg in query.args])
            yield Belief(query.functor, head, body=rename(body, copy))
        undo(trail, 0)


def _build(parts: Iterator[Any], constants: Iterator[Var], free: list[Var]) -> Term:
    def following(count: int) -> Key:
        return tuple([_build(parts, constants, free) for _ in range(count)])

    part = next(parts)
    if part is None:
        return next(constants)
    if part is Cons:
        return Cons(*following(2))
    if type(part) is int:
        return free[part]
    functor, annots = part
    return Struct(functor, following(functor.arity), following(annots))
