"""Finds mistakes in a program without running it."""

from volition.plans.checks import bindings, declarations, names, percepts, reflexes, shadows
from volition.plans.checks.survey import Survey
from volition.plans.program import Problem, Program
from volition.plans.vocabulary import Vocabulary

__all__ = ["check"]


def check(program: Program, vocabulary: Vocabulary, *, strict: bool = True) -> list[Problem]:
    """Every problem of the program, those found in reading it too, in order of place.

    Unless ``strict``, what Jason would load is at worst a warning: its step fails when it runs.
    """
    survey = Survey(program, vocabulary, strict)
    for checks in (names, declarations, bindings, shadows, percepts, reflexes):
        checks.check(survey)
    problems = dict.fromkeys(program.problems + survey.problems)
    return sorted(problems, key=lambda problem: (problem.place.source.name, problem.place.start))
