"""The stored text of plans, and each plan's record of successes and failures.

A stored intention names its plans by their hashes. Their text is stored too, so that it can finish
a plan that has since been edited out of the files.
"""

import json
from collections.abc import Callable, Iterable
from typing import Final, TypeAlias

from volition.beliefs.solver import Solver
from volition.plans.library import Library, Plan
from volition.runtime.state import State, decoded
from volition.terms.codec import Encoder
from volition.terms.model import Struct

RECORD: Final = "record "
"""Before a plan's hash, the key of its successes and failures. They are in ``meta``, which each
commit writes anyway."""

PlanMaker: TypeAlias = Callable[[Struct, tuple[str, int], str], Plan | None]
"""Takes a plan's term, its place and its origin. Returns None if an ordinary ``Plan`` will do."""


class StoredPlans:
    """Owns the table ``plans``."""

    def __init__(self, state: State, solver: Solver, library: Library) -> None:
        self._state, self._solver, self._library = state, solver, library
        self.used: dict[Plan, None] = {}
        """Plans whose record has changed since the last commit."""
        self._hashes = set(state.stored("plans"))
        self._restored: dict[str, Plan] = {}
        self._makers: list[PlanMaker] = []
        state.before_commit(self._write_records)

    def __len__(self) -> int:
        return len(self._hashes)

    def add_maker(self, maker: PlanMaker) -> None:
        """Let another package give some plans a class of its own."""
        self._makers.append(maker)

    def make(self, term: Struct, where: tuple[str, int], origin: str) -> Plan:
        """A plan that does not come from the present files."""
        made = (maker(term, where, origin) for maker in self._makers)
        return next(filter(None, made), None) or Plan(term, self._solver, where, origin)

    def record(self, plan: Plan, succeeded: bool) -> None:
        """Count a run of a plan."""
        plan.successes += succeeded
        plan.failures += not succeeded
        self.used[plan] = None

    def _write_records(self) -> None:
        if not self.used:
            return
        for plan in self.used if self._state.durable else ():
            if plan in self._library.ranks:
                self._state.put("meta", RECORD + plan.hash, f"[{plan.successes},{plan.failures}]")
        self.used.clear()

    def store(self, plan: Plan) -> str:
        """See that a plan has a row, and return the hash by which other rows name it."""
        if plan.hash not in self._hashes:
            self._hashes.add(plan.hash)
            out = Encoder()
            row = {"term": out.term(plan.term), "where": plan.where, "origin": plan.origin}
            self._state.put("plans", plan.hash, out.text(row))
        return plan.hash

    def keep_only(self, needed: Iterable[Plan]) -> None:
        """Delete the rows of all other plans."""
        unneeded = self._hashes.difference(plan.hash for plan in needed)
        for hash in unneeded:
            self._state.put("plans", hash, None)
            self._state.put("meta", RECORD + hash, None)
        self._hashes -= unneeded

    def restore_records(self, plans: Iterable[Plan]) -> None:
        """Give these plans their stored records, and have ``restore`` return them."""
        for plan in plans if self._hashes else ():
            self._restored[plan.hash] = plan
            record = self._state.meta.get(RECORD + plan.hash, "[0,0]")
            plan.successes, plan.failures = json.loads(record)

    def restore(self, hash: str) -> Plan:
        """The plan that a stored row names."""
        if hash not in self._restored:
            row, terms = decoded(self._state.stored("plans")[hash])
            file, line = row["where"]
            self._restored[hash] = self.make(
                terms.literal(row["term"]), (file, line), row["origin"]
            )
        return self._restored[hash]
