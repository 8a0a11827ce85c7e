"""Unification, and the substitution and renaming of variables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

from volition.terms.model import (
    DEFAULT,
    INTERNAL,
    SCALARS,
    SYNTAX,
    Collection,
    Cons,
    Functor,
    Struct,
    Term,
    Var,
    atom_name,
    deref,
    make_list,
    split_list,
    struct,
    too_large,
)
from volition.terms.order import in_order
from volition.terms.syntax import (
    ANNOTATED,
    IN_NAMESPACE,
    OPEN_LITERALS,
    RULE,
    TAIL,
    bare,
    flat_steps,
    form,
    form_name,
)
from volition.terms.work import BATCH, BUILD, SMALL, charge

Trail: TypeAlias = list[Var]


def undo(trail: Trail, mark: int) -> None:
    """Free the variables bound since the trail had length ``mark``."""
    while len(trail) > mark:
        trail.pop().value = None


def unify(left: Term, right: Term, trail: Trail) -> bool:
    """Make two terms equal. The annotations on the left must be among those on the right.

    Bindings go on the trail even when the answer is no; the caller undoes them.
    """
    cells = 0
    while True:
        while type(left) is Var and left.value is not None:
            left = left.value
        while type(right) is Var and right.value is not None:
            right = right.value
        if left is right:
            return True
        if type(left) is Var:
            return _bind(left, right, trail)
        if type(right) is Var:
            return _bind(right, left, trail)
        if type(left) is Struct:
            return type(right) is Struct and _unify_structs(left, right, trail)
        if type(left) is not Cons:
            return left == right
        if type(right) is not Cons:
            return False
        if left.is_constant and right.is_constant:
            return left == right
        if not unify(left.head, right.head, trail):
            return False
        left, right = left.tail, right.tail
        if (cells := cells + 1) == SMALL:
            charge(8 * SMALL)
            cells = 0


def unify_all(lefts: Sequence[Term], rights: Sequence[Term], trail: Trail) -> bool:
    """Unify two sequences of one length, item by item."""
    for index, left in enumerate(lefts):  # noqa: SIM110  # a generator costs twice as much here
        if not unify(left, rights[index], trail):
            return False
    return True


def match_head(
    patterns: Sequence[Term], values: Sequence[Term], fresh: dict[Var, Term], trail: Trail
) -> bool:
    """Unify values with a renamed copy of a rule's head, building as little of it as possible.

    ``fresh`` gains what each of the head's variables stands for, ready to rename the body with.
    """
    for index, pattern in enumerate(patterns):
        value = values[index]
        if type(value) is Var:
            value = deref(value)
        if type(pattern) is Var and pattern not in fresh:
            fresh[pattern] = value
            continue
        if type(pattern) in SCALARS and type(value) is not Var:
            fits = value == pattern
        elif type(pattern) is Cons and type(value) is Cons and not pattern.is_constant:
            fits = match_head((pattern.head, pattern.tail), (value.head, value.tail), fresh, trail)
        elif type(pattern) is Struct and type(value) is Struct and _is_bare(pattern, value):
            same = pattern.functor is value.functor
            fits = same and match_head(pattern.args, value.args, fresh, trail)
        else:
            fits = unify(value, _substitute(pattern, fresh), trail)
        if not fits:
            return False
    return True


def _is_bare(pattern: Struct, value: Struct) -> bool:
    return (
        pattern.functor.is_predicate
        and value.functor.is_predicate
        and not value.annots
        and not pattern.annots
    )


def unifiable(left: Term, right: Term) -> bool:
    """Whether the terms unify. Binds nothing."""
    trail: Trail = []
    try:
        return unify(left, right, trail)
    finally:
        undo(trail, 0)


def _bind(var: Var, value: Term, trail: Trail) -> bool:
    is_open = (type(value) is Struct or type(value) is Cons) and not value.is_constant
    if is_open and var in variables(value):  # The occurs check: no term may contain itself.
        return False
    var.value = value
    trail.append(var)
    return True


def _unify_structs(left: Struct, right: Struct, trail: Trail) -> bool:
    if not left.functor.is_predicate and (name := form_name(left)) and name == form_name(right):
        if name == ";":
            return _unify_steps(left, right, bool(left.annots or right.annots), trail)
        if name == "<-":
            heads = unify_all(left.args[:3], right.args[:3], trail)
            return heads and _unify_steps(left.args[3], right.args[3], True, trail)
        if name in ("&", "|"):
            count = min(len(left.args), len(right.args))
            return unify_all(_grouped(left, count), _grouped(right, count), trail)
    if left.functor is right.functor:
        if left.size > SMALL:
            if left.is_constant and right.is_constant:
                return left == right
            charge(2 * (SMALL + len(left.args)))
        others = right.args
        for index, arg in enumerate(left.args):
            if arg is not (other := others[index]) and not unify(arg, other, trail):
                return False
        return not left.annots or any(match_annots(left.annots, right.annots, trail))
    if left.functor in OPEN_LITERALS and right.functor.is_predicate:
        return _unify_open(left, right, trail)
    if right.functor is ANNOTATED and left.functor.is_predicate:
        plain = Struct(left.functor, left.args)
        return unify(plain, right.args[0], trail) and any(
            match_annots(left.annots, right.annots, trail)
        )
    if right.functor in OPEN_LITERALS and left.functor.is_predicate:
        return _unify_open(right, left, trail)
    return False


def _grouped(formula: Struct, count: int) -> tuple[Term, ...]:
    """This many parts, the last holding any others: ``a & b & c`` is ``a & (b & c)``."""
    if len(formula.args) == count:
        return formula.args
    return (*formula.args[: count - 1], form(formula.functor.name, *formula.args[count - 1 :]))


def _unify_steps(one: Term, other: Term, is_bare: bool, trail: Trail) -> bool:
    """A variable in a body stands for one step or, as the last, for all that are left."""
    lefts, rights = flat_steps(one), flat_steps(other)
    rest = bare if is_bare else partial(form, ";")
    for index in range(max(len(lefts), len(rights))):
        left, right = lefts[index : index + 2], rights[index : index + 2]
        is_open = [bool(steps) and type(steps[0]) is Var for steps in (left, right)]
        if all(is_open) and len(left) == len(right):
            pair = (left[0], right[0])
        elif is_open[0] and len(left) == 1:
            return unify(left[0], rest(*rights[index:]), trail)
        elif is_open[1] and len(right) == 1:
            return unify(rest(*lefts[index:]), right[0], trail)
        elif not (left and right):
            return False
        elif is_open[0] == is_open[1]:
            pair = (left[0], right[0])
        else:
            pair = (left[0], bare(right[0])) if is_open[0] else (bare(left[0]), right[0])
        if not unify(*pair, trail):
            return False
    return True


def _unify_open(pattern: Struct, literal: Struct, trail: Trail) -> bool:
    functor = literal.functor
    if pattern.functor is ANNOTATED:
        if type(inner := deref(pattern.args[0])) is Struct and inner.functor.is_predicate:
            return unify(resolve(pattern), literal, trail)
        plain = Struct(functor, literal.args)
        return unify(pattern.args[0], plain, trail) and any(
            match_annots(pattern.annots, literal.annots, trail)
        )
    if pattern.functor is IN_NAMESPACE:
        if not unify(pattern.args[0], struct(functor.ns), trail):
            return False
        functor = Functor.of(functor.name, functor.arity, DEFAULT, functor.negated)
    elif functor.negated:
        functor = Functor.of(functor.name, functor.arity, functor.ns)
    else:
        return False
    return unify(pattern.args[-1], Struct(functor, literal.args, literal.annots), trail)


def match_annots(
    wanted: Sequence[Term], present: Sequence[Term], trail: Trail, used: tuple[int, ...] = ()
) -> Iterator[bool]:
    """Yield once for each way to find the wanted annotations among those present."""
    if not wanted:
        yield True
        return
    if len(present) > 1 and not used and not _has_one_way(wanted, present):
        present = in_order(present)
    if len(used) > 2 or len(present) > SMALL:
        charge(BUILD * (len(present) + len(wanted)))
    mark = len(trail)
    first = wanted[0]
    if type(first) is Struct and first.functor is TAIL:
        rest = [annot for index, annot in enumerate(present) if index not in used]
        if unify(first.args[0], _annotation_list(rest), trail):
            yield True
        undo(trail, mark)
        return
    indexes: Iterable[int] = range(len(present))
    if used:  # Those not yet matched go first, so that ``p[A, B]`` finds two different ones.
        indexes = sorted(indexes, key=used.__contains__)
    for index in indexes:
        if unify(first, present[index], trail):
            yield from match_annots(wanted[1:], present, trail, (*used, index))
        undo(trail, mark)
    if present and type(last := present[-1]) is Struct and last.functor is TAIL:
        missing = [annot for annot in wanted if not any(unifiable(annot, p) for p in present[:-1])]
        if missing[:1] == [first] and unify(last.args[0], make_list(missing), trail):
            others = [annot for annot in wanted if annot not in missing]
            yield from match_annots(others, present[:-1], trail, used)
        undo(trail, mark)


def _has_one_way(wanted: Sequence[Term], present: Sequence[Term]) -> bool:
    """Whether all are literals, and no two present share a functor, so that order cannot matter."""
    functors = set()
    for annot in present:
        if type(annot) is not Struct or not annot.functor.is_predicate:
            return False
        functors.add(annot.functor)
    for annot in wanted:
        if type(annot) is not Struct or not annot.functor.is_predicate:
            return False
    return len(functors) == len(present)


def _annotation_list(annots: list[Term]) -> Term:
    last = annots[-1] if annots else None
    if type(last) is Struct and last.functor is TAIL:
        return make_list(annots[:-1], last.args[0])
    return make_list(annots)


def variables(*terms: Term) -> list[Var]:
    """The free variables of the terms, each once, from left to right."""
    found: dict[Var, None] = {}
    followed: set[Var] = set()
    pending = list(reversed(terms))
    parts = 0
    while pending:
        term = pending.pop()
        if (parts := parts + 1) == 2 * SMALL:
            charge(12 * SMALL)
            parts = 0
        if type(term) is Var:
            if term.value is None:
                found[term] = None
            elif term not in followed:
                followed.add(term)
                pending.append(term.value)
        elif type(term) is Struct and not term.is_constant:
            pending += reversed(term.args + term.annots)
        elif type(term) is Cons and not term.is_constant:
            pending += (term.tail, term.head)
    return list(found)


def resolve(term: Term) -> Term:
    """The term with each bound variable replaced by its value. Computes nothing."""
    try:
        return _substitute(term, None)
    except RecursionError:
        raise too_large() from None


def rename(term: Term, fresh: dict[Var, Term] | None = None) -> Term:
    """An independent copy: resolved, with new variables for free ones, and collections copied.

    ``fresh`` maps old variables to their replacements; share it to rename several terms alike.
    """
    try:
        return _substitute(term, {} if fresh is None else fresh)
    except RecursionError:
        raise too_large() from None


def _substitute(term: Term, fresh: dict[Var, Term] | None) -> Term:
    while type(term) is Var:
        if term.value is None:
            if fresh is None:
                return term
            copy = fresh.get(term)
            if copy is None:
                copy = fresh[term] = Var(term.name)
            return copy
        term = term.value
    if type(term) in SCALARS or term.is_constant:  # type: ignore[union-attr]
        return term
    if type(term) is Collection:
        return term if fresh is None else _copy(term, fresh)
    if type(term) is not Struct or term.annots or term.functor in OPEN_LITERALS:
        return _substitute_in_other(term, fresh)
    args = []
    for arg in term.args:
        if type(arg) is Var and fresh and arg.value is None and arg in fresh:
            args.append(fresh[arg])
        else:
            args.append(arg if type(arg) in SCALARS else _substitute(arg, fresh))
    return Struct(term.functor, tuple(args))


def _substitute_in_other(term: Term, fresh: dict[Var, Term] | None) -> Term:
    """Kept out of ``_substitute``, whose every call would otherwise pay for these closures."""
    if type(term) is Struct:
        args = tuple([_substitute(arg, fresh) for arg in term.args])
        return rebuild(term.functor, args, [_substitute(annot, fresh) for annot in term.annots])
    if type(term) is Cons:
        return map_list(term, lambda item: _substitute(item, fresh))
    return term


def _copy(collection: Collection, fresh: dict[Var, Term]) -> Collection:
    copy = Collection(collection.kind)
    if collection.entries:
        copy.entries = collection.entries.copy()
        copy.depth, copy.size = collection.depth, collection.size
        if len(copy.entries) > SMALL:
            charge(2 * len(copy.entries))
        value: Any
        for key, value in collection.entries.items():
            if type(value) not in SCALARS and not value.is_constant:
                copy.put(key, _substitute(value, fresh))
                charge(2 * BUILD)
    return copy


def map_list(cell: Cons, change: Callable[[Term], Term]) -> Term:
    """Apply ``change`` to each item and to the tail, sharing the constant end of the list."""
    items, is_same = [], True
    term: Term = cell
    while type(term) is Cons and not term.is_constant:
        items.append(item := change(term.head))
        is_same = is_same and item is term.head
        if type(term := term.tail) is Var and term.value is not None:
            term, is_same = deref(term), False
        if not len(items) % BATCH:
            charge(BUILD * BATCH)
    tail = change(term)
    if is_same and tail is term and len(items) <= SMALL:  # A longer list is charged as it is made.
        return cell
    return make_list(items, tail)


def rebuild(functor: Functor, args: tuple[Term, ...], annots: Iterable[Term]) -> Struct:
    """A structure from resolved parts, closing a literal whose variable parts are now known."""
    flat: list[Term] = []
    for annot in annots:
        if type(annot) is Struct and annot.functor is TAIL:
            items, tail = split_list(annot.args[0])
            flat += items
            if type(tail) is Var:
                flat.append(Struct(TAIL, (tail,)))
        else:
            flat.append(annot)
    if (
        functor in OPEN_LITERALS
        and type(inner := args[-1]) is Struct
        and inner.functor.is_predicate
    ):
        old = inner.functor
        if functor is ANNOTATED:
            return Struct(old, inner.args, tuple(dict.fromkeys((*inner.annots, *flat))))
        ns = atom_name(args[0]) if functor is IN_NAMESPACE else old.ns
        if ns is not None and not ns.startswith("#"):
            negated = old.negated if functor is IN_NAMESPACE else not old.negated
            return Struct(Functor.of(old.name, old.arity, ns, negated), inner.args, inner.annots)
    if functor is ANNOTATED and type(rule := args[0]) is Struct and rule.functor is RULE:
        return Struct(RULE, (rebuild(ANNOTATED, rule.args[:1], flat), rule.args[1]))
    formula = args[-1] if functor is IN_NAMESPACE else None
    if type(formula) is Struct and formula.functor.ns in (SYNTAX, INTERNAL):
        return formula
    return Struct(functor, args, tuple(flat))
