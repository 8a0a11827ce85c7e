"""A plan's body as a flat list of steps, so that a position and variables are all a frame needs.

A step is a function of the interpreter ``m`` and the frame ``f``. It sets ``f.pc`` to the next step
and returns the frame to go on with, or None to end the slice. To add a kind of statement, write one
function like ``_achieve`` and give it a line in ``STATEMENTS``.

Stored frames hold positions in this layout, and name the hidden variables of loops by them:

    begin (only with claims, during or finally) · the body · end · the finally · leave

So a change in how many steps a statement takes needs a migration of stored state.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Final

from volition.beliefs.code_writer import COMPARISONS, constant_test, tuple_of
from volition.beliefs.solver import Solver
from volition.plans.compiler.conditions import is_atom
from volition.plans.compiler.emitter import is_annotated
from volition.plans.compiler.subqueries import Subqueries, is_aggregate
from volition.plans.compiler.support import with_source
from volition.terms.model import (
    FALSE,
    HEADROOM,
    TRUE,
    Functor,
    Struct,
    Term,
    Var,
    annotation,
    is_constant,
    struct,
)
from volition.terms.syntax import OPEN_LITERALS, TRIGGERS, form_name
from volition.terms.unification import variables


class Body(Subqueries):
    """Lays out the steps of one plan."""

    def __init__(self, solver: Solver) -> None:
        super().__init__(solver)
        self.statements: list[Term | None] = []
        self.tails: set[int] = set()
        self.last = False
        """Whether the plan ends with the statement being written."""
        self.following: Term | None = None
        """The statement after the one being written."""
        self.own_goal: Functor | None = None
        """The functor of a ``+!`` trigger. A tail call to it can reuse the frame."""
        self._in_function = False

    @contextmanager
    def step(self, statement: Term | None, falls_through: bool = False) -> Iterator[None]:
        """Write one step. Unless it returns, the next one follows.

        With ``falls_through``, the next step is written into the same function, which saves a
        call. That is only for a step that just computes, since no frame can stop after it.
        """
        number = len(self.statements)
        self.statements.append(statement)
        if not self._in_function:
            self.lines.append(f"def step{number}(m, f):")
            self.line("v = f.vars")
            self.fetched.clear()
        self.line(f"f.pc = {number + 1}")
        yield
        self._in_function = True
        if not falls_through:
            self.end_function()

    def end_function(self) -> None:
        """Start the next step in a function of its own, so that a frame can resume there."""
        if self._in_function:
            self.line("return f")
            self._in_function = False

    def label(self) -> str:
        """A name for a position that ``place`` will fix."""
        return self.constant(None)

    def place(self, label: str) -> None:
        """Point a label at the next step to be written."""
        self.end_function()
        self.names[label] = len(self.statements)

    def hidden(self, role: str) -> Var:
        """A variable for a loop's own state."""
        return Var(f"#{role}{len(self.statements)}")

    def literal(self, term: Term) -> tuple[str, str | None]:
        """The functor, arguments and annotations of a literal, as arguments to a call.

        With them comes a test that it is a fact to store as it is, or None if it never is.
        """
        if type(term) is Struct and term.functor.is_predicate and not term.annots:
            args, annots = [self._for_literal(arg) for arg in term.args], "SELF"
            tests = [constant_test(value) for value in self._unknown(args, term.args)]
        elif is_annotated(term):
            args, parts = self.annotated_parts(term)
            tests = [_is_storable(value) for value in self._unknown(args, term.args)]
            tests += [_is_storable(value) for value in self._unknown(parts, term.annots)]
            if all(map(is_constant, term.annots)):  # Beliefs that share a tuple compare quickly.
                annots = self.constant(with_source(term.annots))
            else:
                has_source = annotation(term.annots, "source") is not None
                annots = tuple_of(parts if has_source else [*parts, "SELF[0]"])
        else:
            return f"*parts({self.resolved(term)})", None
        is_timed = annotation(term.annots, "ttl") is not None
        arguments = f"{self.constant(term.functor)}, {tuple_of(args)}, {annots}"
        return arguments, None if is_timed else " and ".join(tests) or "True"

    def _unknown(self, values: list[str], terms: tuple[Term, ...]) -> list[str]:
        """The values that the text alone does not show to be constant and fit to store."""
        return [
            value
            for value, term in zip(values, terms, strict=True)
            if not (value in self.numbers or isinstance(term, str) or is_atom(term))
        ]

    def _for_literal(self, arg: Term) -> str:
        """An argument, resolved and not too deep to store."""
        value = self.temp(self.value(arg))
        if value in self.numbers or isinstance(arg, str) or is_atom(arg):
            return value
        return self.temp(f"{value} if {_is_storable(value)} else storable({value})")

    def achieve(self, term: Term) -> None:
        """Hand a subgoal to the interpreter, with its arguments resolved and its free variables."""
        if type(term) is not Struct or not term.functor.is_predicate or term.annots:
            self.line(f"return m.achieve(f, *goal_parts({self.resolved(term)}), {self.last})")
            return
        new = [arg for arg in term.args if type(arg) is Var and arg not in self.seen]
        values = [self.temp(self.value(arg)) for arg in term.args]
        free = [value for value, arg in zip(values, term.args, strict=True) if arg in new]
        unknown = [
            value
            for value, arg in zip(values, term.args, strict=True)
            if arg not in new and not is_constant(arg) and value not in self.numbers
        ]
        args, functor = tuple_of(values), self.constant(term.functor)
        if unknown:
            with self.block(f"if {' or '.join(map(_needs_resolving, unknown))}:"):
                *others, final = unknown
                if not free:  # A plan often passes its own result on, for the subgoal to bind.
                    tests = [f"type({final}) is Var and {final}.value is None"]
                    tests += [f"not ({_needs_resolving(other)})" for other in others]
                    with self.block(f"if {' and '.join(tests)}:"):
                        call = f"m.achieve(f, {functor}, {args}, SELF, ({final},), {self.last})"
                        self.line(f"return {call}")
                self.line(f"args, free = resolve_goal({args})")
                self.line(f"return m.achieve(f, {functor}, args, SELF, free, {self.last})")
        if self.last and term.functor is self.own_goal and not free:
            self.line(f"return m.repeat(f, {args})")
        else:
            free_tuple = tuple_of(free)
            self.line(f"return m.achieve(f, {functor}, {args}, SELF, {free_tuple}, {self.last})")

    def test(self, formula: Term) -> set[Var]:
        """Go to the next step if the formula holds, and return the variables seen there.

        What is written next runs if it does not hold, with nothing bound.
        """
        before = set(self.seen)
        self.line("mark = len(trail)")
        with self.search():
            self.prove(formula)
            self.line("return f")
        self.line("if trail: undo(trail, mark)")
        proved, self.seen = self.seen, before
        return proved

    def body(self, body: Term, last: bool = False) -> None:
        """Write a body, or one statement."""
        statements = body.args if type(body) is Struct and form_name(body) == ";" else (body,)
        for index, statement in enumerate(statements, 1):
            self.last = last and index == len(statements)
            self.following = statements[index] if index < len(statements) else None
            if type(statement) is Struct and (write := STATEMENTS.get(form_name(statement))):
                write(self, statement)
            else:
                _action_or_formula(self, statement)


def _is_storable(value: str) -> str:
    return f"(type({value}) in SCALARS or {value}.is_constant and {value}.depth < {HEADROOM})"


def _needs_resolving(value: str) -> str:
    """A test of whether a goal's argument may hold variables, or be too deep."""
    is_open = f"not {value}.is_constant and type({value}) not in COMPUTED"
    is_compound = f"type({value}) is not int and type({value}) not in SCALARS"
    return f"{is_compound} and ({is_open} or {value}.depth > {HEADROOM})"


def _achieve(out: Body, statement: Struct) -> None:
    with out.step(statement):
        out.achieve(statement.args[0])
    if out.last:
        out.tails.add(len(out.statements))


def _call(method: str, *options: bool) -> Callable[[Body, Struct], None]:
    """A statement that hands its literal to a method of the interpreter.

    ``add`` and ``replace`` each have a twin for a fact that needs no copy, check or timer.
    """

    def write(out: Body, statement: Struct) -> None:
        with out.step(statement):
            literal, is_fact = out.literal(statement.args[0])
            arguments = ", ".join([literal, *map(str, options)])
            if is_fact and method in ("add", "replace"):
                out.line(f"if {is_fact}: return m.{method}_fact(f, {arguments})")
            out.line(f"return m.{method}(f, {arguments})")
        if out.last:
            out.tails.add(len(out.statements))

    return write


def _test(out: Body, statement: Struct) -> None:
    with out.step(statement):
        proved = out.test(statement.args[0])
        out.line(f"return m.test(f, {out.quoted(statement.args[0])})")
        out.seen = proved  # A variable inside a ``not`` has no slot if the formula held.


def _if(out: Body, statement: Struct) -> None:
    condition, then, otherwise = statement.args
    last, starts, done = out.last, (out.label(), out.label()), out.label()
    with out.step(statement):
        proved = out.test(condition)
        out.line(f"f.pc = {starts[1]}")
    # Which branch ran is not known afterwards, so each ends by declaring the variables of both.
    for start, branch, seen in zip(starts, (then, otherwise), (proved, out.seen), strict=True):
        out.place(start)
        out.seen = seen
        out.body(branch, last)
        with out.step(statement):
            out.declare(variables(statement))
            out.line(f"f.pc = {done}")
    out.place(done)


def _start_loop(out: Body, statement: Struct) -> str:
    """Note the free variables that the loop could bind: no binding outlasts its turn."""
    if form_name(statement) == "for":
        out.declare(out.left_free(statement.args[0]))
    outer = [out.slot(var) for var in variables(statement) if var in out.seen]
    free = out.hidden("free")
    out.assign(free, f"free_list({', '.join(outer)})")
    return out.slot(free)


@contextmanager
def _loop(out: Body, statement: Struct, free: str) -> Iterator[str]:
    """Write the step that begins each turn, which jumps to the label given when there is none."""
    before, again, done = set(out.seen), out.label(), out.label()
    out.place(again)
    with out.step(statement):
        out.line(f"if {free} is not NIL: free_again({free})")
        yield done
    out.body(statement.args[1])
    with out.step(statement):
        out.line(f"f.pc = {again}")
    out.place(done)
    out.seen = before


def _while(out: Body, statement: Struct) -> None:
    with out.step(statement):
        free = _start_loop(out, statement)
    with _loop(out, statement, free) as done:
        out.seen = out.test(statement.args[0])
        out.line(f"f.pc = {done}")


def _for(out: Body, statement: Struct) -> None:
    formula = statement.args[0]
    met = out.left_free(formula)
    own = [var for var in out.unseen(formula) if var not in met]
    if type(formula) is Struct and _is_range(formula, own):
        _for_range(out, statement, formula)
        return
    answers = out.hidden("answers")
    with out.step(statement):
        free = _start_loop(out, statement)
        found = out.aggregate(".findall", struct("answer", *own), formula) or out.temp("(None)")
        template = tuple_of([out.quoted(var) for var in own])
        with out.block(f"if {found} is None or {free} is not NIL:"):
            out.line(f"{found} = answer_list(solver, {template}, {free}, {out.quoted(formula)})")
        out.assign(answers, found)
        out.seen.difference_update(own)
    with _loop(out, statement, free) as done:
        with out.block(f"if {out.slot(answers)} is NIL:"):
            out.line(f"f.pc = {done}")
            out.line("return f")
        first = out.temp(f"{out.slot(answers)}.head")
        values = out.temp(f"{first}.args if {free} is NIL else take_answer({first}, {free}, trail)")
        out.assign(answers, f"{out.slot(answers)}.tail")
        for index, var in enumerate(own):
            out.assign(var, f"{values}[{index}]")


def _is_range(formula: Struct, own: list[Var]) -> bool:
    is_range = formula.functor.internal and formula.functor.name == ".range"
    return is_range and len(formula.args) in (3, 4) and own == [formula.args[0]]


def _for_range(out: Body, statement: Struct, formula: Struct) -> None:
    """A ``for`` over ``.range`` counts, so that it takes no memory however long it is."""
    counter, *bounds = (*formula.args, 1)[:4]
    assert type(counter) is Var
    number, last, stride = [out.slot(out.hidden(role)) for role in ("next", "last", "stride")]
    with out.step(statement):
        free = _start_loop(out, statement)
        out.line(f"{number}, {last}, {stride} = whole_range({', '.join(map(out.value, bounds))})")
        out.seen.discard(counter)
    with _loop(out, statement, free) as done:
        with out.block(f"if ({number} - {last}) * {stride} > 0:"):
            out.line(f"f.pc = {done}")
            out.line("return f")
        out.assign(counter, number)
        out.line(f"{number} += {stride}")


def _fork(out: Body, statement: Struct) -> None:
    starts, done = [out.label() for _ in statement.args], out.label()
    with out.step(statement):
        out.declare(variables(statement))
        out.line(f"f.pc = {done}")
        out.line(f"return m.fork(f, {tuple_of(starts)}, {form_name(statement) == '|&|'})")
    for start, branch in zip(starts, statement.args, strict=True):
        out.place(start)
        out.body(branch)
        with out.step(statement):
            out.line("return m.join(f)")
    with out.step(statement):
        # Never run. A frame is reported at the step before its position, and one that waits for
        # its branches stands at ``done``. This step makes that the fork.
        pass
    out.place(done)


def _relation(out: Body, statement: Struct) -> None:
    def fail() -> None:
        seen = set(out.seen)
        out.line(f"raise does_not_hold('constraint_failed', {out.quoted(statement)})")
        out.seen = seen

    with out.step(statement, falls_through=True):
        out.prove_or_raise(statement, fail)


def _action_or_formula(out: Body, statement: Term) -> None:
    """An action, an internal action, or a formula that must hold."""
    functor = statement.functor if type(statement) is Struct else None
    # The runtime may have such a step taken again, as after an approval.
    out.end_function()
    with out.step(statement):
        if statement == TRUE:
            return
        if type(statement) is Struct and statement.functor.internal:
            _internal_action(out, statement)
        elif statement != FALSE and (
            not functor or functor.is_predicate or functor in OPEN_LITERALS
        ):
            action = out.resolved(statement)
            awaited = _awaited(out.following)
            out.line(f"return m.act(f, {action}, {out.quoted(awaited) if awaited else None})")
        else:
            proved = out.test(statement)
            out.line(f"raise does_not_hold('constraint_failed', {out.quoted(statement)})")
            out.seen = proved


def _internal_action(out: Body, action: Struct) -> None:
    """A built-in that needs no part of the agent cannot change it, and so needs no interpreter."""
    call = out.action(action)
    new = out.unseen(action)
    for var in new:
        out.slot(var)  # Slots are numbered in the order of the text.
    is_apart = call is not None and not call.builtin.needs
    found = out.aggregate_of(call, action.args[:-1]) if call else None
    if found:
        _take_result(out, action.args[-1], found)
    if call and not (is_apart and call.builtin.pure):
        out.line("solver.spend()")  # ``Interpreter.run`` then tidies up what the step has noted.
    if is_apart and out.assigns_result(action):
        return
    if call is None:
        holds = f"m.perform(solver.perform, {out.quoted(action)})"
    elif is_apart:
        holds = f"{out.constant(call)}.perform({out.arguments(call, action.args)})"
    else:
        holds = f"m.perform({out.constant(call.perform)}, {out.arguments(call, action.args)})"
    out.declare(new)
    with out.block(f"if not {holds}:"):
        out.line(f"raise has_failed({out.quoted(action)})")
    out.resolve_slots(new)
    if not is_apart:
        out.line("return m.proceed()")
    if call and is_aggregate(call):
        # The formula's own variables are still free, and may have no slot. That goes for the
        # solver's form too, since the frame may have been stored before ``tools.py`` changed.
        out.leave_free([var for var in new if var not in variables(action.args[-1])])


def _take_result(out: Body, target: Term, found: str) -> None:
    """End an aggregate's step, if its quick form gave a result that fits."""
    before = set(out.seen)
    with out.block(f"if {found} is not None:"):
        if type(target) is Var and target not in out.seen:
            out.assign(target, found)
            out.line("return f")
        else:
            out.line("mark = len(trail)")
            out.line(f"if unify({out.evaluated(target)}, {found}, trail): return f")
            out.line("undo(trail, mark)")
    out.seen = before


def _awaited(statement: Term | None) -> Term | None:
    """The event that a statement waits for, which may come before the action ahead of it ends."""
    if type(statement) is Struct and statement.functor.name == ".wait" and statement.args:
        body = statement.args[0]
        if type(body) is Struct and form_name(body) == ";" and len(body.args) == 1:
            return body.args[0] if form_name(body.args[0]) in TRIGGERS else None
    return None


STATEMENTS: Final[dict[str | None, Callable[[Body, Struct], None]]] = {
    "!": _achieve,
    "!!": _call("spawn"),
    "?": _test,
    "+": _call("add"),
    "+<": _call("add"),
    "+>": _call("add", False),
    "++": _call("add", True, True),
    "-": _call("remove"),
    "--": _call("remove", True),
    "-+": _call("replace"),
    **dict.fromkeys(("=", *COMPARISONS), _relation),
    "if": _if,
    "while": _while,
    "for": _for,
    "|&|": _fork,
    "|||": _fork,
    ";": lambda out, body: out.body(body, out.last),
}
