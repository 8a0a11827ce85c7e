"""What a proof tree is made of. ``proof_trees.py`` explains the trees, and grows them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from itertools import islice
from typing import Any, Final, TypeAlias

from volition.beliefs.background import Job
from volition.beliefs.base import Belief, Table, known
from volition.beliefs.branch_compiler import compile_branch
from volition.beliefs.goals import Code
from volition.terms.model import Functor, Term, Var
from volition.terms.traversal import variant_key

MANY: Final = 8
"""A node with more alternatives than this is worth keeping as a spare."""
_ANSWER: Final = Functor.of("answer", 1, "#watch")
Proof: TypeAlias = "tuple[Watch | Node, Term]"
"""An answer, with the watch or negation that counts it."""
Branch: TypeAlias = "list[Node | Proof]"


class Watch:
    """A formula, and the instances of a template for which it now holds."""

    __slots__ = (
        *("before", "code", "counts", "depth", "formula", "from_scratch", "job", "may_lag"),
        *("notify", "proofs", "root", "spares", "template"),
    )

    def __init__(
        self, formula: Term, template: Term, notify: Callable[[list[Term], list[Term]], None]
    ) -> None:
        self.formula = formula
        self.template = template
        self.notify = notify
        self.counts: dict[Term, int] = {}
        """How many proofs the tree has for each answer."""
        self.proofs = self.counts
        """The answers. This is ``counts``, except while the tree is half updated by a ``job``."""
        self.job: Job | None = None
        self.may_lag = True
        """Whether a slow update may become a job."""
        self.before: dict[Term, bool] = {}
        """For answers touched since the last notice, whether each held then."""
        self.root: Branch = []
        self.spares: dict[Hashable, Branch] | None = None
        """Nodes that an update has detached, and will cut at its end unless it needs them."""
        self.from_scratch = False
        """Whether the formula has too many proofs to keep, and is evaluated afresh instead."""
        self.code: Code | None = None
        """The formula compiled, as a rule with the template for its head, if that is worth it."""
        self.depth = 0
        """For a tally, how many aggregates its formula is inside."""

    def compile(self) -> None:
        """Compile the formula. The rules that it calls are compiled in any case."""
        self.code = compile_branch(Belief(_ANSWER, (self.template,), (), self.formula))


class Node:
    """A point in a search that depends on beliefs or on a signal."""

    __slots__ = (
        *("answer", "branches", "free", "goal", "proofs"),
        *("reads", "rest", "sink", "table", "watch"),
    )

    def __init__(
        self, watch: Watch, sink: Watch | Node, goal: Any, rest: Any, answer: Term
    ) -> None:
        self.watch = watch
        self.sink = sink
        self.goal = goal
        """A term or, for a negation, the negated goal, which may be compiled."""
        self.rest = rest
        self.answer = answer
        self.branches: dict[Belief | str, Branch] | None = {}
        """By the belief that each comes from, or "negated" or "onward". None once cut off."""
        self.reads: tuple[Hashable, ...] = ()
        self.table: Table | None = None
        """Set for a lookup."""
        self.free: dict[Var, int] | None = None
        """For a lookup whose arguments are constants or distinct variables, where those are."""
        self.proofs = 0
        """For a negation, how many proofs the negated formula has."""

    def key(self) -> Hashable:
        """Equal for two nodes that will grow alike."""
        terms, parts, goals = [self.goal, self.answer], [], self.rest
        while goals is not None:
            goal, goals = goals
            parts.append(goal[0] if type(goal) is tuple else None)
            terms += goal[1] if type(goal) is tuple else (goal,)
        return self.sink, *parts, variant_key(*terms)

    def is_large(self) -> bool:
        """Whether it is a lookup or a goal with many alternatives."""
        if self.table is None:
            branches = self.branches or {}
            return "negated" not in branches and len(branches.get("onward", ())) > MANY
        return any(islice(self.table.lookup(*known(self.goal.args)), MANY, None))
