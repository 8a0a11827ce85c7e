"""Compiles the rules of one table to a *procedure*: a generator that needs no search.

Most calls give each argument either as a constant or as a variable to be filled in. A procedure is
written for one such *mask*, and yields the arguments of each answer. For
``warm(R, T) :- sensor(R, S) & reading(S, T) & T > 8`` with R given, it is this, less the checks::

    def part0(solver, rows, args, depth, exhaustive):
        (a0, a1) = args
        for row in rows:
            if row is k0:                                       # the rule
                for t1 in ground_rows(solver, k1, (0,), (a0,)):     # sensor/2 has only facts
                    v1 = t1.args[1]
                    for (_, v2) in call(solver, k2, (0,), (v1, a1), depth, exhaustive):
                        if not v2 > 8:                          # reading/2 has rules
                            continue
                        yield (a0, v2)
            elif row.args[0] == a0:                             # any ground fact
                yield row.args

Backtracking is Python's own: a goal with several answers opens a loop, and a test that fails does
``continue``. Every variable that a goal reads holds a constant. So matching only takes terms apart
and compares them, and answers are built from the inside out, with no ``Var``, trail or resolving.

That is checked wherever a term comes from elsewhere. If it is no constant, the procedure *leaves*:
the solver proves the rest of the body (``calls.solve_rest``). The solver also proves any one goal
that has no quick form. So it defines the meaning, and a procedure may only save time.

The free variables among ``args`` are never bound. They only lend their names to error messages.
"""

from collections.abc import Sequence
from typing import Final, NamedTuple

from volition.beliefs.base import BeliefBase, Mask, Spelling, Table
from volition.beliefs.builtins import Builtin, Builtins
from volition.beliefs.code_writer import (
    COMPARISONS,
    Source,
    Writer,
    can_compile,
    constant_test,
    is_operation,
    is_plain_literal,
    tuple_of,
)
from volition.beliefs.formula_shapes import take_apart
from volition.terms.model import FALSE, NIL, TRUE, Cons, Struct, Term, Var, is_constant
from volition.terms.syntax import conjuncts, form_name
from volition.terms.unification import variables

MAX_DEPTH: Final = 64
"""Procedures that may be running inside each other."""
MAX_RULES: Final = 24
"""A procedure picks a row's code by comparing it with each rule in turn."""
MAX_SHAPE: Final = 16
"""A recursion may make its pattern grow, and each shape is compiled."""
MAX_BLOCKS: Final = 16
"""Python allows 20 nested loops. A longer body leaves its rest to the solver."""


class Subject(NamedTuple):
    """The procedure that is being written."""

    table: Table
    mask: Mask
    """The positions of the arguments that its calls give."""
    base: BeliefBase
    """Consulted to pick each literal's quick form. The code checks again whatever can change."""
    builtins: Builtins
    spelling: Spelling | None
    """That of the solver that will call it."""


def write_procedure(subject: Subject) -> Source | None:
    """The source of a procedure, or None if such calls need a search."""
    table, mask = subject.table, subject.mask
    if table.derive or table.rule_count > MAX_RULES:
        return None
    rules = [row for row in table.rows if not row.is_ground_fact]
    if not all(can_compile(r) and all(_is_pattern(r.args[at]) for at in mask) for r in rules):
        return None
    source = Source()
    writer = _GuardProcedure if subject.spelling else _Procedure
    writer(source, subject, ("rows", "args"), (), None).choose_row()
    return source


def can_unfold(table: Table) -> bool:
    """Whether a table's heads are simple enough to be unified with a pattern ahead of time."""
    if table.derive or table.rule_count > MAX_RULES:
        return False
    return all(can_compile(rule) and all(map(_is_pattern, rule.args)) for rule in table.rows)


class _Procedure(Writer):
    """Writes a procedure, or the function for a ``|`` or a ``not`` inside one."""

    def __init__(
        self,
        source: Source,
        subject: Subject,
        parameters: Sequence[str],
        seen: Sequence[Var],
        answer: Sequence[Term] | None,
    ) -> None:
        super().__init__(source, ", ".join(["solver", *parameters, "depth", "exhaustive"]), seen)
        self._subject = subject
        self._answer = answer
        """What to yield for each proof. With None, the function returns True at the first."""
        self._namesakes: dict[Var, str] = {}
        """For each variable that stands for one of the caller's, the local that holds that one."""

    def choose_row(self) -> None:
        """Write the loop over the rows, with a branch for each rule and one for the facts."""
        table, mask, _, _, spelling = self._subject
        args = [Var() for _ in range(table.functor.arity)]
        names = [self._local(arg) for arg in args]
        self._line(f"{tuple_of(names)} = args")
        self._seen.update(args)
        self._open("for row in rows:")
        for number, rule in enumerate(row for row in table.rows if not row.is_ground_fact):
            with self._branch(f"{'elif' if number else 'if'} row is {self._constant(rule)}:"):
                head = tuple(map(spelling, rule.args)) if spelling else rule.args
                self._answer = [args[at] if at in mask else arg for at, arg in enumerate(head)]
                self._namesakes = {}
                for at, pattern in enumerate(head):
                    if at in mask:
                        self._match(pattern, names[at])
                    elif type(pattern) is Var and pattern not in variables(*head[:at]):
                        self._namesakes[pattern] = names[at]
                self._prove([] if rule.body is None else conjuncts(rule.body))
        fits = " and ".join(f"{self._stored('row')}[{at}] == {names[at]}" for at in mask)
        with self._branch(f"{'elif' if table.rule_count else 'if'} {fits or True}:"):
            self._line(f"yield {self._stored('row')}")
            self._line("solver.spend()")

    def _open(self, header: str) -> None:
        """Open a loop. The rest of the body is written inside it."""
        self._line(header)
        self._depth += 1

    def _require(self, test: str) -> None:
        self._line(f"if not ({test}): continue")

    def _namesake(self, var: Var) -> str:
        return self._namesakes.get(var) or self._constant(var)

    # Terms

    def _stored(self, fact: str) -> str:
        """A fact's arguments."""
        return f"{fact}.args"

    def _can_match(self, patterns: Sequence[Term], annots: Sequence[Term] = ()) -> bool:
        """Whether a goal's terms can be left to ``_match``. Annotations need distinct functors."""
        functors = {annot.functor for annot in annots if type(annot) is Struct}
        return len(functors) == len(annots) and all(map(_is_pattern, (*patterns, *annots)))

    def _is_given(self, term: Term) -> bool:
        """Whether the term's value is sure to be a constant."""
        if type(term) is Cons and not term.is_constant:
            return self._is_given(term.head) and self._is_given(term.tail)
        if is_plain_literal(term) or is_operation(term):
            return term.is_constant or all(map(self._is_given, term.args))
        return is_constant(term) or (type(term) is Var and term in self._seen)

    def _value(self, term: Term) -> str:
        if type(term) is Var:
            return self._quoted(term)
        if type(term) is Struct and (function := self._builtin(term, is_goal=False)):
            return self._temp(self._run(function, term.args))
        return super()._value(term)

    def _builtin(self, term: Struct, is_goal: bool) -> Builtin | None:
        """The built-in for a call, if the procedure can compute the arguments and run it itself."""
        if term.functor.internal and all(_is_pattern(a) or self._is_given(a) for a in term.args):
            return self._subject.builtins.plain(term.functor.name, len(term.args), is_goal)
        return None

    def _run(self, builtin: Builtin, args: Sequence[Term]) -> str:
        return f"{self._constant(builtin.call)}(None, {tuple_of(map(self._value, args))}, None)"

    def _match(self, pattern: Term, value: str) -> None:
        """Unify a pattern with a constant."""
        if self._is_new(pattern):
            self._assign(pattern, value)
        elif pattern is NIL:
            self._require(f"{value} is NIL")
        elif type(pattern) is Cons and not pattern.is_constant:
            self._require(f"type({value}) is Cons")
            self._match_part(pattern.head, f"{value}.head")
            self._match_part(pattern.tail, f"{value}.tail")
        elif type(pattern) is Struct and not (pattern.is_constant and pattern.args):
            functor = self._constant(pattern.functor)
            self._require(f"type({value}) is Struct and {value}.functor is {functor}")
            for at, arg in enumerate(pattern.args):
                self._match_part(arg, f"{value}.args[{at}]")
        else:
            self._require(f"{value} == {self._quoted(pattern)}")

    def _match_part(self, pattern: Term, expression: str) -> None:
        self._match(pattern, expression if type(pattern) is Var else self._temp(expression))

    # The body

    def _prove(self, goals: Sequence[Term]) -> None:
        """Write the goals, each inside the loops of those before it, and then the answer."""
        for index, goal in enumerate(goals):
            later = goals[index + 1 :]
            if self._depth >= MAX_BLOCKS:
                self._leave(goals[index:])
                return
            if form_name(goal) == "|" and not later:
                self._either(goal)
                return
            # The answer may hold any term, so only what later goals read must be constant.
            unsure = [var for var in self._goal(goal, later) if var in variables(*later)]
            if unsure:
                tests = " and ".join(constant_test(self._local(var)) for var in unsure)
                with self._branch(f"if not ({tests}):"):
                    self._leave(later)
        if self._answer is None:
            self._line("return True")
        else:
            self._line(f"yield {tuple_of(map(self._quoted, self._answer))}")

    def _leave(self, goals: Sequence[Term], row: str = "None") -> None:
        """Let the solver prove these goals, the first with one row if that is given."""
        answer = self._answer or ()
        values = [f"{self._constant(v)}: {self._quoted(v)}" for v in variables(*goals, *answer)]
        rest = f"{self._constant(goals)}, {self._constant(answer)}, {{{', '.join(values)}}}"
        with self._branch(f"for answer in solve_rest(solver, {rest}, exhaustive, {row}):"):
            self._line("return True" if self._answer is None else "yield answer")
        self._line("continue")

    def _needed(self, term: Term, later: Sequence[Term]) -> list[Var]:
        """The new variables of a term that later goals or the answer use."""
        used = variables(*later, *(self._answer or ()))
        return [var for var in variables(term) if var not in self._seen and var in used]

    def _goal(self, goal: Term, later: Sequence[Term]) -> Sequence[Var]:
        """Write one goal. Returns the variables that it may set to something not constant."""
        if type(goal) is not Struct:
            return self._solve(goal, later)
        name = form_name(goal)
        if goal.functor in (TRUE.functor, FALSE.functor):
            self._require(str(goal.functor is TRUE.functor))
            return ()
        if goal.functor.is_predicate:
            return self._literal(goal, later)
        if goal.functor.name == ".member" and self._builtin(goal, is_goal=True):
            return self._member(goal, later)
        if name == "=":
            return self._equate(goal, later)
        if name == "|":
            outputs = self._needed(goal, later)
            answers = self._helper([goal], outputs, "exhaustive")
            self._open(f"for {tuple_of(map(self._local, outputs))} in {answers}:")
            self._seen.update(outputs)
            return outputs
        if name == "not":
            self._line("mark = len(solver.trail)")
            with self._branch(f"if {self._helper(conjuncts(goal.args[0]), None, 'False')}:"):
                self._line("if len(solver.trail) > mark: undo(solver.trail, mark)")
                self._line("continue")
            return ()
        if name in COMPARISONS and not self._needed(goal, later):
            self._require(self._relation(goal))
            return ()
        return self._solve(goal, later)

    def _either(self, goal: Term) -> None:
        """Write a ``|`` that ends the body, so that each side can give the answer itself."""
        assert type(goal) is Struct
        for side in goal.args:
            with self._branch("for _ in (0,):"):
                self._prove(conjuncts(side))

    def _helper(self, goals: Sequence[Term], answer: Sequence[Var] | None, exhaustive: str) -> str:
        """Write a function for some goals, and return its call."""
        given = [var for var in variables(*goals) if var in self._seen]
        namesakes = {v: name for v, name in self._namesakes.items() if v not in self._seen}
        values = [*map(self._local, given), *namesakes.values()]
        helper = type(self)(self._source, self._subject, values, given, answer)
        helper._namesakes = namesakes
        with helper._branch("for _ in (0,):"):
            helper._prove(goals)
        return f"{helper.name}({', '.join(['solver', *values])}, depth + 1, {exhaustive})"

    def _solve(self, goal: Term, later: Sequence[Term]) -> Sequence[Var]:
        """Hand one goal to the solver, with a ``Var`` for each new variable."""
        outputs = self._needed(goal, later)
        free = [self._temp(self._quoted(var)) for var in outputs]
        if type(goal) is Struct and goal.functor.internal:
            self._open(f"for _ in answers(solver, {self._spend(goal)}, {self._outcome(goal)}):")
        else:
            self._open(f"for _ in solver.solve({self._quoted(goal)}, exhaustive):")
        for var, name in zip(outputs, free, strict=True):
            self._assign(var, f"settle({name})")
        return outputs

    def _member(self, goal: Struct, later: Sequence[Term]) -> Sequence[Var]:
        """Loop over a list's items as over facts, with no variable to bind for each."""
        item, whole = goal.args
        if self._is_given(item) or not (_is_pattern(item) and self._is_given(whole)):
            return self._solve(goal, later)
        self._open(f"for item in items({self._value(whole)}):")
        self._spend(goal)
        self._match(item, "item")
        return ()

    def _outcome(self, goal: Struct) -> str:
        """As ``Solver.outcome``."""
        if (builtin := self._builtin(goal, is_goal=True)) is None:
            args = tuple_of(map(self._quoted, goal.args))
            return f"solver.outcome({self._constant(goal.functor)}, {args})"
        if builtin.is_function:
            return f"({self._value(goal.args[-1])}, {self._run(builtin, goal.args[:-1])})"
        return self._run(builtin, goal.args)

    def _equate(self, goal: Struct, later: Sequence[Term]) -> Sequence[Var]:
        left, right = goal.args
        for pattern, term in ((left, right), (right, left)):
            if self._can_match([pattern]) and self._is_given(term):
                self._match(pattern, self._value(term))
                return ()
        if self._is_new(left) and left not in variables(right) and not self._needed(right, later):
            self._assign(left, self._value(right))
            return (left,)
        return self._solve(goal, later)

    def _literal(self, goal: Struct, later: Sequence[Term]) -> Sequence[Var]:
        mask = tuple(at for at, arg in enumerate(goal.args) if self._is_given(arg))
        others = [arg for at, arg in enumerate(goal.args) if at not in mask]
        table = self._subject.base.tables.get(goal.functor)
        if table and table.rule_count:
            if not goal.annots and len(self._outputs(goal.args)) == len(others):
                return self._call(goal, mask)
            if not goal.annots and not table.facts and self._can_match(others):
                return self._call_with_pattern(goal, later)
        elif self._can_match(others, goal.annots):
            self._look_up(goal, mask, later)
            return ()
        return self._solve(goal, later)

    def _inputs(self, goal: Struct, mask: Mask) -> dict[int, str]:
        is_absent = goal.functor not in self._subject.base.tables
        if is_absent and not all(_is_pattern(goal.args[at]) for at in mask):
            # Without a table the solver computes no argument, and so meets no error in one.
            self._require(f"solver.table({self._constant(goal.functor)})")
        return {at: self._value(goal.args[at]) for at in mask}

    def _call(self, goal: Struct, mask: Mask) -> Sequence[Var]:
        """Call a procedure."""
        self._spend(goal)
        outputs = {at: var for var, at in self._outputs(goal.args).items()}
        given = self._inputs(goal, mask) | {at: self._namesake(var) for at, var in outputs.items()}
        args = self._temp(tuple_of(given[at] for at in sorted(given)))
        answers = f"call(solver, {self._constant(goal.functor)}, {mask}, {args}, depth, exhaustive)"
        table = self._subject.table
        if self.name == "part0" and (goal.functor, mask) == (table.functor, self._subject.mask):
            # A change during a query gives the table new ``rows``, so the same ones need no lookup.
            is_same = f"rows is {self._constant(table)}.rows and depth < {MAX_DEPTH}"
            answers = (
                f"part0(solver, rows, {args}, depth + 1, exhaustive) if {is_same} else {answers}"
            )
        targets = [self._local(outputs[at]) if at in outputs else "_" for at in sorted(given)]
        self._open(f"for {tuple_of(targets)} in {answers}:")
        self._seen.update(outputs.values())
        return list(outputs.values())

    def _call_with_pattern(self, goal: Struct, later: Sequence[Term]) -> Sequence[Var]:
        """Call a procedure that is made for this goal's shape."""
        inputs: list[Term] = []
        parted = take_apart(Struct(goal.functor, tuple(self._blank(a, inputs) for a in goal.args)))
        # Through a repeated variable, a given 1.0 could come back as a head's 1.
        places = sum(type(part) is int for part in parted.shape) if parted else 0
        if parted is None or len(parted.shape) > MAX_SHAPE or places > len(parted.free):
            return self._solve(goal, later)
        self._spend(goal)
        args = tuple_of([*map(self._value, inputs), *map(self._namesake, parted.free)])
        shape = f"{self._constant(goal.functor)}, {self._constant(parted)}"
        found = self._temp(f"call_with_pattern(solver, {shape}, {args}, depth, exhaustive)")
        with self._branch(f"if {found} is None:"):
            self._leave([goal, *later])
        targets = ["_"] * len(inputs) + list(map(self._local, parted.free))
        self._open(f"for {tuple_of(targets)} in {found}:")
        self._seen.update(parted.free)
        return parted.free

    def _blank(self, pattern: Term, given: list[Term]) -> Term:
        """The pattern with 0 for each part whose value is known. Those are added to ``given``."""
        if self._is_given(pattern):
            given.append(pattern)
            return 0
        if type(pattern) is Cons:
            return Cons(self._blank(pattern.head, given), self._blank(pattern.tail, given))
        if type(pattern) is Struct:
            return Struct(pattern.functor, tuple(self._blank(arg, given) for arg in pattern.args))
        return pattern

    def _look_up(self, goal: Struct, mask: Mask, later: Sequence[Term]) -> None:
        """Loop over the facts of a table that has no rules, unless it has gained one since."""
        key = tuple_of(self._inputs(goal, mask).values())
        rows = self._temp(f"ground_rows(solver, {self._constant(goal.functor)}, {mask}, {key})")
        with self._branch(f"if {rows} is None:"):
            self._leave([goal, *later])
        self._open(f"for fact in {rows}:")
        self._spend(goal)
        fact = self._temp("fact") if goal.annots else "fact"
        patterns = {
            f"{self._stored(fact)}[{at}]": a for at, a in enumerate(goal.args) if at not in mask
        }
        if goal.annots:
            functors = tuple(annot.functor for annot in goal.annots if type(annot) is Struct)
            ways = self._temp(f"annotation_choices({fact}, {self._constant(functors)})")
            with self._branch(f"if {ways} is None:"):
                self._leave([goal, *later], fact)
            self._open(f"for way in {ways}:")
            patterns |= {f"way[{at}]": annot for at, annot in enumerate(goal.annots)}
        for expression, pattern in patterns.items():
            self._match_part(pattern, expression)


class _GuardProcedure(_Procedure):
    """For ``GuardSolver``, which normalises each term that it computes or reads from a belief."""

    def _stored(self, fact: str) -> str:
        return f"tuple(map(solver.spelling, {fact}.args))"

    def _can_match(self, patterns: Sequence[Term], annots: Sequence[Term] = ()) -> bool:
        return not annots and len(self._outputs(patterns)) == len(patterns)

    def _value(self, term: Term) -> str:
        if self._subject.spelling and is_constant(term):
            return self._constant(self._subject.spelling(term))
        return self._temp(f"solver.evaluate({self._quoted(term)})")

    def _builtin(self, term: Struct, is_goal: bool) -> None:
        return None

    def _relation(self, goal: Struct) -> str:
        left, right = map(self._value, goal.args)
        return f"solver.relate({self._constant(goal.functor.name)}, {left}, {right})"


def _is_pattern(term: Term) -> bool:
    """Whether the term is made of variables, constants, lists and plain literals alone."""
    if is_constant(term) or type(term) is Var:
        return True
    if type(term) is Cons:
        return _is_pattern(term.head) and _is_pattern(term.tail)
    return is_plain_literal(term) and all(map(_is_pattern, term.args))
