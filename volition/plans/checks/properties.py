"""Properties that can never hold. Nothing else would show them, since they pass every test."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import permutations
from typing import Final

from volition.plans import bdi
from volition.plans.checks.names import check_action
from volition.plans.checks.survey import Survey, is_unknown, may_match
from volition.plans.checks.uses import Role, Use
from volition.plans.program import Clause
from volition.plans.values import Values
from volition.terms.model import BDI, Functor, Struct, Term, Var, atom_name, is_constant, is_literal
from volition.terms.printer import brief, plain_text
from volition.terms.syntax import RULE, form_name
from volition.terms.traversal import structures

_BARE: Final = Functor.of("never", 1)
_ABOUT_GOALS: Final = (".intend", ".desire")


def check(survey: Survey) -> None:
    """Report a ``bdi::last`` of no action, and what a property reads that never comes about."""
    for use in survey.literals[Role.READ].get(bdi.LAST, ()):
        action = use.term.args[0] if type(use.term) is Struct else use.term
        if type(action) is Struct and is_literal(action):
            _check_last(survey, action, use)
        elif not is_unknown(action):
            message = f"bdi::last is about an action, and {brief(action)} is not one"
            survey.report("error", use.term, use.clause, message)
    if _BARE not in survey.literals[Role.READ]:
        for use in survey.literals[Role.FACT].get(_BARE, ()):
            if use.clause.kind == "rule" and _BARE not in survey.literals[Role.DATA]:
                message = "this is no property, and nothing reads it"
                survey.report("warning", use.term, use.clause, message, "Write bdi::never.")
    if bdi.NEVER not in survey.literals[Role.FACT]:
        return
    reads = list(property_reads(survey))
    own = {id(use.clause) for use in reads if _is_property(use)}
    values = Values([c for c in survey.program.clauses if id(c) not in own], survey.vocabulary)
    mentions = Counter(text for c in survey.program.clauses for text in _texts_in(c.term))
    lone = {text for text, count in mentions.items() if count == 1}
    for use in reads:
        assert type(use.term) is Struct
        if use.term.functor is bdi.LAST:
            _check_values(survey, values, use.term.args[0], use, lone)
        elif (use.term.functor.name, use.term.functor.arity) == ("parameter", 2):
            _check_parameter(survey, use.term, use)
        elif use.term.functor.ns != BDI:
            _check_values(survey, values, use.term, use, lone)
    _check_goals(survey, {id(use.clause): use.clause for use in _properties(survey)}.values())
    _check_entities(survey, reads)
    names = [use.term for use in survey.literals[Role.FACT][bdi.NEVER]]
    for use in survey.literals[Role.AWAITED].get(bdi.VIOLATED, ()):
        assert type(use.term) is Struct
        if not any(may_match(Struct(bdi.NEVER, use.term.args), name) for name in names):
            message = f"there is no property {brief(use.term.args[0])}"
            survey.report("warning", use.term, use.clause, message)


def _properties(survey: Survey) -> Sequence[Use]:
    return survey.literals[Role.FACT][bdi.NEVER]


def _check_goals(survey: Survey, clauses: Iterable[Clause]) -> None:
    """A goal that nothing plans for, posts or declares is never intended."""
    known = {*survey.literals[Role.PLANNED], *survey.literals[Role.POSTED]}
    known |= {goal.functor for goal, _ in survey.declarations(bdi.GOAL)}
    known |= {goal.functor for goal, _ in survey.declarations(bdi.WANTED)}
    for clause in clauses:
        for part in structures(clause.term, constants=True):
            goal = part.args[0] if part.functor.name in _ABOUT_GOALS and part.args else None
            if type(goal) is Struct and is_literal(goal) and goal.functor not in known:
                advice = survey.nearest(repr(goal.functor), [repr(each) for each in known])
                message = f"this never holds: there is no goal {goal.functor!r}"
                survey.report("warning", part, clause, message, advice)


def _check_entities(survey: Survey, reads: Sequence[Use]) -> None:
    """Without a saved list of devices, only a near miss of the plans' own texts shows a slip."""
    in_properties = {id(use.clause) for use in _properties(survey)}
    about = [u for u in reads if id(u.clause) in in_properties and _namespace(u.term) == "dev"]
    elsewhere = [c.term for c in survey.program.clauses if about and id(c) not in in_properties]
    texts = {a for term in elsewhere for p in structures(term, True) for a in _texts(p)}
    for use in about:
        for text in set(_texts(use.term)) - texts:
            cutoff = 0.92 if "." in text else 0.8  # All ids of a kind begin alike.
            near = get_close_matches(text, sorted(texts), 1, cutoff)
            if near and _is_slip(text, near[0]):
                message = f"only properties mention {brief(text)}, so this may never match"
                advice = f"Did you mean {brief(near[0])}?"
                survey.report("warning", use.term, use.clause, message, advice)


def _namespace(term: Term) -> str:
    return term.functor.ns if type(term) is Struct else ""


def _texts(term: Term) -> list[str]:
    return [arg for arg in term.args if isinstance(arg, str)] if type(term) is Struct else []


def _texts_in(term: Term) -> set[str]:
    return {text for part in structures(term, True) for text in _texts(part)}


def _check_parameter(survey: Survey, literal: Struct, use: Use) -> None:
    """An optional parameter may have no fact, so only a near miss shows a slip."""
    facts = [fact.term for fact in survey.literals[Role.FACT].get(literal.functor, ())]
    names = {plain_text(fact.args[0]) for fact in facts if type(fact) is Struct}
    name = atom_name(literal.args[0])
    if not name or name in names or use.clause.module == literal.functor.ns:
        return
    if advice := survey.nearest(name, sorted(names), 0.8):
        survey.report("warning", literal, use.clause, f"there is no parameter {name}", advice)


def _check_last(survey: Survey, action: Struct, use: Use) -> None:
    signature = check_action(survey, action, use.clause)
    if signature and len(action.args) > len(signature.parameters):
        message = f"bdi::last does not keep the result of {signature.name}"
        survey.report("error", action, use.clause, message, "Leave out the last argument.")


def _is_property(use: Use) -> bool:
    clause = use.clause.term
    return clause.functor is RULE and getattr(clause.args[0], "functor", None) is bdi.NEVER


def property_reads(survey: Survey) -> Iterator[Use]:
    """The literals that properties read, through rules too."""
    uses_of = {id(clause): uses for clause, uses in survey.clauses}
    functors = [bdi.NEVER]
    for functor in functors:
        for rule in survey.literals[Role.FACT].get(functor, ()):
            for use in uses_of.pop(id(rule.clause), ()) if rule.clause.kind == "rule" else ():
                if use.role is Role.READ and type(use.term) is Struct and is_literal(use.term):
                    functors.append(use.term.functor)
                    yield use


def _required(literal: Struct, clause: Clause) -> Iterator[tuple[int, Term]]:
    """Each argument by its place, and what ``S == "open"`` asks of one that is a variable."""
    yield from enumerate(literal.args)
    for part in structures(clause.term, True):
        for one, other in permutations(part.args) if form_name(part) in ("=", "==") else ():
            if type(one) is Var and one in literal.args:
                yield literal.args.index(one), other


def _check_values(survey: Survey, values: Values, literal: Term, use: Use, lone: set[str]) -> None:
    """``values`` has those of the rules that properties read. ``lone`` texts are in one clause."""
    if type(literal) is not Struct or not is_literal(literal):
        return
    is_action = literal is not use.term
    verdict = "this property can never hold" if not use.negated else "this is always true"
    if is_action and not values.is_made(literal.functor):
        message = f"{verdict}: no step takes {literal.functor!r}"
        survey.report("warning", literal, use.clause, message)
        return
    for place, arg in _required(literal, use.clause):
        if not is_constant(arg) or not (isinstance(arg, str) or atom_name(arg)):
            continue
        known = values.of((literal.functor, place))
        if arg in known and arg not in lone:
            continue
        spelt = {plain_text(each).lower(): each for each in known if each != arg}
        near = get_close_matches(plain_text(arg).lower(), spelt, 1, 0.8)
        advice = f"Did you mean {brief(spelt[near[0]])}?" if near else ""
        if known and arg not in known and values.is_closed((literal.functor, place)):
            message = f"{verdict}: nothing gives {literal.functor!r} the value {brief(arg)}"
            advice = advice or f"It has {', '.join(map(brief, known[:8]))}."
            survey.report("warning", literal, use.clause, message, advice)
        elif near and literal.functor.ns != "dev" and _is_slip(arg, spelt[near[0]]):
            who = "this rule mentions" if arg in known else "properties mention"
            message = f"only {who} {brief(arg)} here, so this may never match"
            survey.report("warning", literal, use.clause, message, advice)


def _is_slip(written: Term, known: Term) -> bool:
    """Not so for an opposite such as "unlocked", or a neighbour such as "room2"."""
    one, other = sorted((plain_text(written).lower(), plain_text(known).lower()), key=len)
    is_opposite = other.endswith(one) and len(other) - len(one) > 1
    return one == other or not (is_opposite or any(map(str.isdigit, one + other)))
