"""Compiles a rule to steps of the search, so that calling it renames nothing.

For ``warm(R) :- temp(R, T) & T > 8`` it writes this, less the checks on types and the budget::

    def part0(solver, terms, rest):
        (v0,) = terms                                    # the head
        rows = ground_rows(solver, k0, (0,), (v0,))      # temp/2, by its first argument
        if rows is None:                                 # temp/2 has rules, or R is free
            v1 = Var("T")
            return (k1, (v0, v1)), ((part1, (v1,)), rest)
        if len(rows) == 1:
            (row,) = rows
            return part1(solver, (row.args[1],), rest)
        return (((part1, (row.args[1],)), rest) for row in rows)

    def part1(solver, terms, rest):
        (v1,) = terms
        if not v1 > 8:
            return DEAD
        return rest

A body is cut into *parts* at each goal that may have several answers. A part returns what
``Solver.step`` would: new goals, ``DEAD`` or alternatives. It never calls a rule itself, so
recursion stays on the solver's stacks, where it may be deep, is budgeted, and can be paused.

A goal with no quick form is built as a term and left to ``Solver.step``. So the solver defines the
meaning, and a quick form may only save time.

This form takes any call. Where ``procedure_compiler.py`` applies, its code is several times faster.
"""

from collections.abc import Sequence
from typing import Final, TypeGuard

from volition.beliefs.base import Belief
from volition.beliefs.code_writer import Source, Writer, constant_test, is_plain_literal, tuple_of
from volition.terms.model import FALSE, TRUE, Cons, Struct, Term, Var
from volition.terms.syntax import NOT, RELATIONS, conjuncts, form_name
from volition.terms.traversal import structures
from volition.terms.unification import variables

MAX_PATTERN: Final = 16
"""A larger argument of a head is built and unified, since each level is an indented block."""


def write_rule(rule: Belief) -> Source:
    """The source that resolves a call with this rule, or with a fact that has variables."""
    source = Source()
    part = PartWriter(source, ())
    part.match_all(rule.args, "terms")
    part.prove([] if rule.body is None else conjuncts(rule.body))
    return source


class PartWriter(Writer):
    """Writes one part. ``branch_compiler.py`` overrides ``_call`` and ``_part``."""

    def __init__(self, source: Source, given: Sequence[Var]) -> None:
        super().__init__(source, "solver, terms, rest", given)
        if given:
            self._line(f"{tuple_of(map(self._local, given))} = terms")

    def _require(self, test: str) -> None:
        self._line(f"if not ({test}): return DEAD")

    # The head

    def match_all(self, patterns: Sequence[Term], values: str) -> None:
        """Unify values with patterns, as ``match_head`` does."""
        names = [f"a{len(self.lines)}_{index}" for index in range(len(patterns))]
        self._line(f"{tuple_of(names)} = {values}")
        for pattern, name in zip(patterns, names, strict=True):
            self._line(f"if type({name}) is Var and {name}.value is not None:")
            self._line(f"    {name} = deref({name})")
            self._match(pattern, name)

    def _match(self, pattern: Term, value: str) -> None:
        if self._is_new(pattern):
            self._assign(pattern, value)
        elif type(pattern) is Cons and _is_small_and_open(pattern):
            with self._branch(f"if type({value}) is Cons:"):
                self.match_all((pattern.head, pattern.tail), f"{value}.head, {value}.tail")
            self._otherwise_build(pattern, value)
        elif is_plain_literal(pattern) and _is_small_and_open(pattern):
            same = f"{value}.functor is {self._constant(pattern.functor)} and not {value}.annots"
            with self._branch(f"if type({value}) is Struct and {same}:"):
                self.match_all(pattern.args, f"{value}.args")
            self._otherwise_build(pattern, value)
        else:
            term = self._quoted(pattern)
            self._require(f"{value} is {term} or unify({value}, {term}, solver.trail)")

    def _otherwise_build(self, pattern: Term, value: str) -> None:
        # A term of constants and new variables cannot contain the caller's: no occurs check.
        old = [self._local(var) for var in variables(pattern) if var in self._seen]
        can_bind = " and ".join([f"type({value}) is Var", *map(constant_test, old)])
        with self._branch("else:"):
            term = self._quoted(pattern)
            with self._branch(f"if {can_bind}:"):
                self._line(f"{value}.value = {term}")
                self._line(f"solver.trail.append({value})")
            with self._branch("else:"):
                self._require(f"unify({value}, {term}, solver.trail)")
        self._seen.update(variables(pattern))

    # The body

    def prove(self, goals: Sequence[Term]) -> None:
        """Write the goals up to the first that may have several answers, and the rest as parts."""
        for index, goal in enumerate(goals):
            later = goals[index + 1 :]
            if _is_quick(goal) and form_name(goal) in RELATIONS:
                self._relate(goal)
                continue
            if _is_quick(goal) and is_plain_literal(goal):
                self._call(goal, later)
            elif type(goal) is Struct and goal.functor is NOT:
                negation = f"Negation({self._goal(conjuncts(goal.args[0]))})"
                self._line(f"return {negation}, {self._then(later)}")
            elif type(goal) is Struct and form_name(goal) == "|":
                self._choose(goal, later)
            else:
                self._line(f"return {self._quoted(goal)}, {self._then(later)}")
            return
        self._line("return rest")

    def _part(self, goals: Sequence[Term], seen: set[Var]) -> tuple[str, list[Var]]:
        """Write a part for some goals. Returns its name, and the variables to give it."""
        given = [var for var in variables(*goals) if var in seen]
        part = PartWriter(self._source, given)
        part.prove(goals)
        return part.name, given

    def _goal(self, goals: Sequence[Term]) -> str:
        """A ``CompiledGoal`` that proves these goals."""
        name, given = self._part(goals, self._seen)
        return f"({name}, {tuple_of(map(self._local, given))})"

    def _then(self, later: Sequence[Term]) -> str:
        return f"({self._goal(later)}, rest)" if later else "rest"

    def _relate(self, goal: Struct) -> None:
        self._spend(goal)
        name, (one, other) = goal.functor.name, goal.args
        if name == "=" and self._is_new(one) and one not in variables(other):
            self._assign(one, self._value(other))
        else:
            self._require(self._relation(goal))

    def _choose(self, goal: Struct, later: Sequence[Term]) -> None:
        self._spend(goal)
        needed = variables(*later)
        self._declare([var for var in variables(goal) if var in needed])
        then = self._temp(self._then(later))
        sides = [f"({self._goal(conjuncts(side))}, {then})" for side in goal.args]
        self._line(f"return iter({tuple_of(sides)})")

    def _call(self, goal: Struct, later: Sequence[Term]) -> None:
        """Look a literal up if its table has only ground facts, and else hand it to the search."""
        written = self._spend(goal)
        functor = self._constant(goal.functor)
        self._line(f"table = solver.base.tables.get({functor}) or solver.table({functor})")
        self._require("table is not None")
        outputs = self._outputs(goal.args)
        mask = tuple(at for at in range(len(goal.args)) if at not in outputs.values())
        inputs = {position: self._value(goal.args[position]) for position in mask}
        name, given = self._part(later, self._seen | set(outputs)) if later else ("", [])

        def goals_after(terms: str) -> str:
            return f"(({name}, {terms}), rest)" if later else "rest"

        tests = [
            "not table.rule_count and not solver.is_overlaid",
            *map(constant_test, inputs.values()),
        ]
        lookup = f"ground_rows(solver, table.functor, {mask}, {tuple_of(inputs.values())})"
        with self._branch(f"if not ({' and '.join(tests)}) or (rows := {lookup}) is None:"):
            args = [inputs.get(at) or self._quoted(arg) for at, arg in enumerate(goal.args)]
            then = goals_after(tuple_of(map(self._local, given)))
            self._line(f"return ({written}, {tuple_of(args)}), {then}")
        terms = tuple_of(
            f"row.args[{outputs[v]}]" if v in outputs else self._local(v) for v in given
        )
        with self._branch("if len(rows) == 1:"):
            self._line("(row,) = rows")
            self._line(f"return {name}(solver, {terms}, rest)" if later else "return rest")
        self._require("rows")
        # A generator expression here would make cells of the locals, and slow the other paths.
        kept = tuple_of(["rows", *(self._local(var) for var in given if var not in outputs)])
        loop = PartWriter(self._source, ())
        self._line(f"return {loop.name}(solver, {kept}, rest)")
        loop._line(f"{kept} = terms")
        with loop._branch("for row in rows:"):
            loop._spend(goal)
            loop._line(f"yield {goals_after(terms)}")


def _is_small_and_open(pattern: Struct | Cons) -> bool:
    return not pattern.is_constant and pattern.size <= MAX_PATTERN


def _is_quick(goal: Term) -> TypeGuard[Struct]:
    """A function may start a search of its own, so it is not called from deep among the parts."""
    return (
        type(goal) is Struct
        and goal.functor not in (TRUE.functor, FALSE.functor)
        and not any(part.functor.internal for part in structures(goal))
    )
