"""What a new plan will teach if it succeeds.

That is worked out before the plan runs, from the beliefs that verified it. It travels as
annotations on the running plan's label, which is stored, until the plan ends.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Final, TypeAlias

from volition.beliefs.base import Belief
from volition.planning import execution_monitor
from volition.planning.generalisation import generalise
from volition.planning.learned_plans import SEARCH, LearnedPlan, parts
from volition.planning.necessity import needed
from volition.planning.verifier import CheckedPlan, Verifier
from volition.terms.errors import Failure
from volition.terms.model import Struct, annotation, make_list, split_list, struct

MAX_STEPS: Final = 100
Lookups: TypeAlias = Sequence[tuple[Struct, list[Belief]]]


def of_search(verifier: Verifier, plan: CheckedPlan, seen: Lookups) -> tuple[Struct, ...]:
    """The annotations for the label of a plan that search found; none if it must not be learned.

    It has no needless step, so the lookups that verified it, ``seen``, serve for the lesson too.
    """
    count = len(plan.steps)
    is_declared = all(verifier.simulation.has_effects(checked.step) for checked in plan.steps)
    if is_declared and 0 < count <= MAX_STEPS:
        with suppress(Failure):
            return _lesson(verifier, plan, seen, SEARCH, (count, count))
    return ()


def of_proposal(verifier: Verifier, steps: Sequence[Struct], by: str) -> tuple[Struct, ...]:
    """The same for anyone else's plan, of which only the needed steps are learned."""
    if len(steps) > MAX_STEPS:
        return ()
    with suppress(Failure):
        # The goal may come true before the last steps, which then need no excuse.
        for length in range(len(steps), 0, -1):
            if places := needed(verifier, steps[:length]):
                seen = verifier.simulation.seen = []
                checked = verifier.verify([steps[place] for place in places])
                return _lesson(verifier, checked, seen, by, (places[-1] + 1, length))
    return ()


def _lesson(
    verifier: Verifier, plan: CheckedPlan, seen: Lookups, by: str, span: tuple[int, int]
) -> tuple[Struct, ...]:
    example = parts(execution_monitor.bare(verifier.goal, plan))[3]
    row = LearnedPlan(generalise(verifier, plan.steps, seen), example, by).row()
    return struct("lesson", row), struct("after", make_list(span))


def taught(label: Struct, begun: int) -> LearnedPlan | None:
    """The plan to keep, now that the goal has come true with so many steps begun.

    Too soon is chance, and too late may be due to a step that the lesson leaves out.
    """
    row, span = (annotation(label.annots, name) for name in ("lesson", "after"))
    if not isinstance(row, str):
        return None
    learned = LearnedPlan.of(row)
    least, most = split_list(span)[0] if span else [len(learned.example.args)] * 2
    assert isinstance(least, int) and isinstance(most, int)
    return learned if least <= begun <= most else None
