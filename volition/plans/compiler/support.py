"""What generated code calls, apart from the runtime's interpreter."""

from collections.abc import Iterator, Sequence
from typing import Any, Final

from volition.beliefs.arithmetic import calculate, compare
from volition.beliefs.solver import Solver
from volition.plans.compiler.bound_calls import evaluate
from volition.plans.compiler.lookups import facts, proofs, shaped
from volition.terms.errors import Failure
from volition.terms.failures import not_a_literal
from volition.terms.model import (
    HEADROOM,
    NIL,
    SCALARS,
    SOURCE_SELF,
    Collection,
    Cons,
    Functor,
    Struct,
    Term,
    Var,
    annotation,
    check_headroom,
    deref,
    is_constant,
    make_list,
    split_list,
    struct,
    too_large,
)
from volition.terms.printer import brief
from volition.terms.syntax import PLAN, RULE
from volition.terms.unification import (
    Trail,
    match_annots,
    rename,
    resolve,
    undo,
    unify,
    unify_all,
    variables,
)
from volition.terms.work import METER

SELF: Final[tuple[Term, ...]] = (SOURCE_SELF,)
COMPUTED: Final = SCALARS | {Collection}
"""The kinds of term that hold nothing to resolve or compute."""


def with_source(annots: tuple[Term, ...]) -> tuple[Term, ...]:
    """The annotations, with ``source(self)`` unless they name a source."""
    if not annots:
        return SELF
    return annots if annotation(annots, "source") is not None else (*annots, SOURCE_SELF)


def parts(term: Term) -> tuple[Functor, tuple[Term, ...], tuple[Term, ...]]:
    """The functor, arguments and annotations of a literal that is known only at run time."""
    if type(term) is Struct and (term.functor.is_predicate or term.functor in (RULE, PLAN)):
        return term.functor, term.args, with_source(term.annots)
    raise not_a_literal(term)


def storable(term: Term) -> Term:
    """An argument of a belief or an event, resolved."""
    if type(term) is Var and term.value is None:
        return term
    check_headroom(term := resolve(term))
    return term


def resolve_goal(args: tuple[Term, ...]) -> tuple[tuple[Term, ...], Sequence[Var]]:
    """A goal's arguments resolved, and its free variables."""
    free: list[Var] = []
    arg: Any
    for position, arg in enumerate(args):
        if type(arg) in SCALARS:
            continue
        if type(arg) is Var and arg.value is None:
            free.append(arg)
            continue
        if not arg.is_constant and type(arg) is not Collection:
            arg = resolve(arg)
            args = (*args[:position], arg, *args[position + 1 :])
            if is_constant(arg):
                check_headroom(arg)
                continue
            free += variables(arg)
        if arg.depth > HEADROOM:
            raise too_large()
    return args, free


def goal_parts(term: Term) -> tuple[Functor, tuple[Term, ...], tuple[Term, ...], Sequence[Var]]:
    """Like ``parts``, and then the free variables."""
    check_headroom(term)
    return *parts(term), variables(term)


def arguments(term: Term, functor: Functor | None, trail: Trail) -> Sequence[Term] | None:
    """The arguments of a term with this functor or, for None, the head and tail of a list.

    A free variable is bound to a new such term.
    """
    term = deref(term)
    if type(term) is Cons and functor is None:
        return term.head, term.tail
    if type(term) is Struct and term.functor is functor:
        return term.args
    if type(term) is not Var:
        return None
    args = tuple([Var() for _ in range(functor.arity)]) if functor else (Var(), Var())
    term.value = Struct(functor, args) if functor else Cons(*args)
    trail.append(term)
    return args


def equated(left: Term, right: Term, trail: Trail) -> Iterator[bool]:
    """``=`` inside a loop, whose next turn must find its bindings undone."""
    mark = len(trail)
    if unify(left, right, trail):
        yield True
    undo(trail, mark)


def has_none(answers: Iterator[object], trail: Trail) -> bool:
    """Whether a search has no answer. Binds nothing."""
    mark = len(trail)
    for _ in answers:
        undo(trail, mark)
        return False
    return True


def free_list(*terms: Term) -> Term:
    """The variables that a loop finds free, and must free again for each turn."""
    term: Any
    for term in terms:
        if type(term) not in COMPUTED and not term.is_constant:
            return make_list(variables(*terms))
    return NIL


def free_again(free: Term) -> None:
    """Undo what one turn of a loop bound."""
    while type(free) is Cons:
        assert type(free.head) is Var
        free.head.value = None
        free = free.tail


def answer_list(solver: Solver, own: tuple[Term, ...], free: Term, formula: Term) -> Term:
    """For each answer, the values of the loop's own variables and then of the free ones."""
    template = (*own, *split_list(free)[0])
    return make_list(solver.answers(struct("answer", *template), formula))


def take_answer(answer: Struct, free: Term, trail: Trail) -> tuple[Term, ...]:
    """Bind the free variables to one answer, and return the values of the loop's own."""
    free_vars = split_list(free)[0]
    own = len(answer.args) - len(free_vars)
    unify_all(free_vars, answer.args[own:], trail)
    return answer.args[:own]


def whole_range(*bounds: Term) -> tuple[int, int, int]:
    """The first number, last number and stride of a ``.range``."""
    numbers = [bound for bound in map(deref, bounds) if isinstance(bound, (int, float))]
    if len(numbers) < len(bounds) or int(numbers[2]) == 0:
        given = ", ".join(brief(bound) for bound in bounds)
        raise Failure("ia_failed", f".range needs numbers and a step other than 0, not {given}")
    return int(numbers[0]), int(numbers[1]), int(numbers[2])


def does_not_hold(error: str, formula: Term) -> Failure:
    """The failure of a step that is a formula."""
    return Failure(error, f"{brief(formula)} does not hold")


def has_failed(action: Term) -> Failure:
    """The failure of an internal action that has no answer."""
    return Failure("ia_failed", f"{brief(action)} failed")


NAMES: Final[dict[str, Any]] = {
    "SCALARS": SCALARS,
    "COMPUTED": COMPUTED,
    "SELF": SELF,
    "NIL": NIL,
    "METER": METER,
    **{
        thing.__name__: thing
        for thing in (
            *(Struct, Var, make_list, calculate, compare, match_annots, resolve, undo, unify),
            *(parts, arguments, free_list, free_again, answer_list, take_answer, whole_range),
            *(storable, does_not_hold, goal_parts, resolve_goal, has_failed),
            *(Cons, evaluate, rename, facts, proofs, shaped, equated, has_none),
        )
    },
}
"""The globals of generated code, which all plans share."""
