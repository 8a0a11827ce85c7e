"""What a message may carry, and how that is written as text."""

from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from typing import Final, TypeGuard

from volition.plans.lexer import tokens
from volition.plans.parser import parse_term
from volition.plans.program import LoadError
from volition.terms.errors import Failure
from volition.terms.model import (
    NIL,
    Collection,
    Cons,
    Functor,
    Struct,
    Term,
    Var,
    annotation,
    is_constant,
    is_literal,
    make_list,
    split_list,
    struct,
)
from volition.terms.order import members
from volition.terms.printer import brief, show
from volition.terms.syntax import PLAN, RULE, TAIL, form_name

ACL: Final = "acl"
MAX_TOKENS: Final = 50_000
_MAP: Final = Functor.of("map", 1, ACL)
_OWN: Final = ("source", "ttl")
"""With a ttl, another agent could make the receiver's own beliefs expire."""


def unreadable(message: str) -> Failure:
    """The failure for what is no message, or cannot be put in one."""
    return Failure("not_understood", message)


@lru_cache(maxsize=10_000)
def atom(name: str) -> Struct:
    """The atom for an agent or a performative. Each message needs several, and always the same."""
    return struct(name)


def write(term: Term, code: bool = False) -> str:
    """Content as text. The language cannot write a map, so one goes as ``acl::map(Pairs)``."""
    if not (code or is_constant(term)):
        term = _apart_from_rules(term, lambda data: _rewrite(data, _flatten))
    check_length(text := show(term))
    return text


def read(text: str, code: bool = False, query: bool = False) -> Term:
    """Content as a term. Only a query may speak of sources."""
    check_length(text)
    try:
        term = parse_term(text)
    except LoadError as error:
        raise unreadable(f"the content is not a term: {error.problems[0].message}") from None
    if not code:
        if is_constant(term) and "::" not in text:  # So it holds no map, source or calculation.
            return term
        return _rewrite(term, _data) if query else _apart_from_rules(term, unsourced)
    # Anything else would be computed by the rule that judges it.
    items, tail = split_list(term) if type(term) is Cons or term is NIL else ([term], NIL)
    if tail is not NIL or not all(form_name(item) in ("<-", ";") for item in items):
        raise unreadable("a plan or a trigger is written in braces")
    return term


def unsourced(term: Term) -> Term:
    """Content without the annotations that only its receiver may write."""
    return _rewrite(term, _unsourced)


def each(term: Term) -> list[Term]:
    """The items of a list, or else the term alone."""
    return split_list(term)[0] if type(term) is Cons or term is NIL else [term]


def is_rule(term: Term) -> TypeGuard[Struct]:
    """Whether an item of content is a rule."""
    return type(term) is Struct and term.functor is RULE and is_literal(term.args[0])


def told_by(sender: str, term: Term) -> Term:
    """A literal, rule or plan, or each in a list, with its sender as its only source.

    Only in a project can a literal arrive with sources. They go inside the new one, as in Jason.
    """
    if type(term) is Struct and term.functor.is_predicate:
        if not term.annots:
            return Struct(term.functor, term.args, source_of(sender))
        earlier = tuple([a for a in term.annots if annotation((a,), "source") is not None])
        others = [a for a in term.annots if a not in earlier]
        source = struct("source", atom(sender), annots=earlier)
        return Struct(term.functor, term.args, (*others, source))
    if is_rule(term) or (type(term) is Struct and term.functor is PLAN):
        head = term.args[0]  # A plan's source is on its label.
        head = head if type(head) is Struct and head.functor.is_predicate else struct("")
        bare = Struct(head.functor, head.args, tuple([a for a in head.annots if not is_own(a)]))
        return Struct(term.functor, (told_by(sender, bare), *term.args[1:]))
    if type(term) is Cons:
        items, tail = split_list(term)
        return make_list([told_by(sender, i) if type(i) is Struct else i for i in items], tail)
    return term


@lru_cache(maxsize=10_000)
def source_of(sender: str) -> tuple[Struct]:
    """The annotations of a literal that came from this agent with none."""
    return (struct("source", struct(sender)),)


def check_length(text: str) -> None:
    """Refuse a text that would take long to parse."""
    if len(text) > MAX_TOKENS and next(islice(tokens(text), MAX_TOKENS, None), None):
        raise unreadable(f"the content has more than {MAX_TOKENS:,} words and signs")


def _apart_from_rules(content: Term, change: Callable[[Term], Term]) -> Term:
    """A rule can be the content or one of its items, where it is judged, but not lie deeper."""
    if type(content) is not Cons:
        return content if is_rule(content) else change(content)
    items, tail = split_list(content)
    return make_list([item if is_rule(item) else change(item) for item in items], change(tail))


def _rewrite(term: Term, change: Callable[[Struct | Collection], Term]) -> Term:
    if type(term) is Cons:
        items, tail = split_list(term)
        return make_list([_rewrite(item, change) for item in items], _rewrite(tail, change))
    if type(term) is Struct and (term.args or term.annots):
        args = tuple([_rewrite(arg, change) for arg in term.args])
        term = Struct(term.functor, args, tuple([_rewrite(a, change) for a in term.annots]))
    return change(term) if isinstance(term, (Struct, Collection)) else term


def _flatten(term: Struct | Collection) -> Term:
    if isinstance(term, Struct):
        return _literal(term)
    if term.kind != "map":
        return _rewrite(make_list(members(term)), _flatten)
    pairs = make_list([make_list(pair) for pair in term.entries.items()])
    return Struct(_MAP, (_rewrite(pairs, _flatten),))


def _literal(term: Struct) -> Struct:
    if not term.functor.is_predicate and term.functor is not TAIL:
        raise unreadable(f"content is data, but {brief(term, 60)} is code or a calculation")
    return term


def _data(term: Struct | Collection) -> Term:
    assert isinstance(term, Struct)
    if term.functor is not _MAP:
        return _literal(term)
    pairs = [split_list(pair)[0] for pair in split_list(term.args[0])[0]]
    if not all(len(pair) == 2 and is_constant(pair[0]) for pair in pairs):
        raise unreadable("acl::map takes a list of [Key, Value] pairs")
    return Collection("map", ((key, value) for key, value in pairs))


def _unsourced(term: Struct | Collection) -> Term:
    if isinstance(term, Collection):
        pairs = ((key, unsourced(value)) for key, value in term.entries.items())
        return Collection(term.kind, pairs)
    if term.annots:
        kept = [a for a in term.annots if not is_own(a)]
        term = Struct(term.functor, term.args, tuple(kept))
    return _data(term)


def is_own(annot: Term) -> bool:
    """Whether only the receiver may write an annotation. It is known by name in any namespace."""
    if type(annot) is not Struct:
        return type(annot) is Var  # It would match any source.
    functor = annot.functor
    return functor is TAIL or (functor.arity == 1 and functor.name in _OWN)
