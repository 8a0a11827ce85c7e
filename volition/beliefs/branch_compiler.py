"""Compiles a rule for the proof trees of watched conditions.

The code is the rule's *parts* (``rule_compiler.py``), with two differences. A tree must keep a node
for each lookup, so no part looks a belief up by itself: it returns the literal as the next goal.
And a condition on the clock is rewritten along with the goals that follow it, so each part can be
turned back into the goals that it proves.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, Final

from volition.beliefs.base import Belief
from volition.beliefs.code_writer import Source, can_compile, linker, tuple_of
from volition.beliefs.goals import DEAD, Code, Negation
from volition.beliefs.rule_compiler import PartWriter
from volition.terms.model import Struct, Term, Var, deref
from volition.terms.syntax import conjuncts
from volition.terms.traversal import variant_key
from volition.terms.unification import rename, unify, variables

MAX_CODES: Final = 2048
_CODES: Final[dict[Hashable, Code]] = {}
"""For the agents of a fleet and the restarts of ``verify``, which have copies of the same rules."""
_link: Final = linker(DEAD=DEAD, Negation=Negation, deref=deref, unify=unify)


def compile_branch(rule: Belief) -> Code:
    """The code that resolves a call with this rule."""
    if rule.body is None or not can_compile(rule):
        return lambda solver, args, rest: solver.interpret(args, rule, rest, {})
    key = variant_key(*rule.args, rule.body)
    if (code := _CODES.get(key)) is None:
        source = Source()
        part = _BranchWriter(source, ())
        part.match_all(rule.args, "terms")
        part.prove(conjuncts(rule.body))
        if len(_CODES) >= MAX_CODES:
            _CODES.clear()
        code = _CODES[key] = _link(source)
    return code


def as_terms(goals: Any) -> Iterator[Term]:
    """What is left to prove, with each part as the goals from which it was compiled."""
    while goals is not None:
        goal, goals = goals
        if type(goal) is tuple:
            written, given = goal[0].written
            fresh = dict(zip(given, goal[1], strict=True))
            yield from (rename(each, fresh) for each in written)
        else:
            yield goal


class _BranchWriter(PartWriter):
    def _part(self, goals: Sequence[Term], seen: set[Var]) -> tuple[str, list[Var]]:
        given = [var for var in variables(*goals) if var in seen]
        part = _BranchWriter(self._source, given)
        part.prove(goals)
        part.lines.append(f"{part.name}.written = {self._constant((goals, given))}")
        return part.name, given

    def _call(self, goal: Struct, later: Sequence[Term]) -> None:
        args = tuple_of(map(self._value, goal.args))
        self._line(f"return ({self._constant(goal)}, {args}), {self._then(later)}")
