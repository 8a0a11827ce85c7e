"""What a project's properties read and its environment never gives.

``volition check`` cannot know a project's percepts, and a sound run may never show the one that a
property is about. So a word is reported only if no run perceived it and the code lacks it too.
"""

import inspect
import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from volition.plans.checks.names import may_tell
from volition.plans.checks.properties import property_reads
from volition.plans.checks.survey import Survey
from volition.plans.checks.uses import Role
from volition.plans.files import files_in
from volition.plans.program import Problem
from volition.terms.model import BDI, Struct, Term, atom_name
from volition.terms.printer import brief, plain_text
from volition.testing.verification.project_model import ProjectModel


def unperceived(model: ProjectModel, perceived: set[Struct]) -> Iterator[Problem]:
    """A warning for each likely misspelling."""
    if (world := model.project.world) is None:
        return  # Then `check` knows every belief.
    files = {*files_in(model.home, ".py"), model.project.path}
    files |= {Path(inspect.getfile(action.function)) for action in world.actions.values()}
    words = {w for file in files for w in re.findall(r"\w+", file.read_text("utf-8", "replace"))}
    words |= {definition.world.name for definition, _ in model.agents}
    told = set().union(*map(may_tell, model.programs))
    found: dict[Problem, None] = {}
    for program in model.programs:
        survey = Survey(program, model.agents[0][0].world.vocabulary, strict=False)
        supplied = {*survey.literals[Role.FACT], *survey.literals[Role.ADDED], *told}
        for use in property_reads(survey):
            literal = use.term
            assert type(literal) is Struct
            if literal.functor.ns == BDI or literal.functor in supplied:
                continue
            if mistake := _mistake(literal, perceived, words):
                verdict = "this is always true" if use.negated else "this may never hold"
                place = program.place(literal) or use.clause.place
                found[Problem(place, f"{verdict}: {mistake[0]}", mistake[1], "warning")] = None
    yield from found


def _mistake(literal: Struct, perceived: set[Struct], words: set[str]) -> tuple[str, str] | None:
    """The cause, and advice."""
    functor = literal.functor
    same = [each for each in perceived if each.functor is functor]
    is_named = any(each.functor.name == functor.name for each in perceived)
    if not same and (is_named or functor.name not in words):
        known = {repr(each.functor) for each in perceived}
        return f"no run perceived {functor!r}", _nearest(repr(functor), known)
    for at, arg in enumerate(literal.args):
        values = {each.args[at] for each in same}
        if not _is_word(arg) or arg in values:
            continue
        text = plain_text(arg)
        # "tea" and tea are different values.
        if text in map(plain_text, values) or not words.issuperset(re.findall(r"\w+", text)):
            cause = f"no run perceived {functor!r} with the value {brief(arg)}"
            return cause, _nearest(brief(arg), {brief(v) for v in values if _is_word(v)})
    return None


def _is_word(term: Term) -> bool:
    return isinstance(term, str) or bool(atom_name(term))


def _nearest(written: str, known: set[str]) -> str:
    near = get_close_matches(written, sorted(known), 1)
    return f"Did you mean {near[0]}?" if near else "Nor does the environment's code mention it."
