"""A whole plan as Python functions: its match, its steps and its ``finally``."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from textwrap import indent
from typing import Any, Final, TypeAlias

from volition.beliefs.code_writer import tuple_of
from volition.beliefs.solver import Solver
from volition.plans.compiler.statements import Body
from volition.plans.compiler.support import NAMES
from volition.plans.expiry import with_deadline
from volition.plans.written_atoms import with_written_atoms
from volition.terms.model import Struct, Term, Var, annotation
from volition.terms.syntax import form
from volition.terms.traversal import lift_arithmetic
from volition.terms.unification import variables

Step: TypeAlias = Callable[[Any, Any], Any]
Vars: TypeAlias = list[Term | None]
UNSET: Final = "<unset>"
"""Placeholder for the body's slots in what ``match`` returns, until their number is known."""


@dataclass(frozen=True)
class Code:
    """A compiled plan."""

    match: Callable[..., Vars | None]
    """From an event's functor, arguments and annotations to the variables, if the plan applies.
    Bindings are left on the trail either way."""
    annotations: Callable[[Vars], tuple[Term, ...]]
    """The label's annotations, with a frame's variables in them."""
    steps: tuple[Step, ...]
    statements: tuple[Term | None, ...]
    """The statement that each step comes from."""
    names: tuple[str, ...]
    """A distinct name for each variable, by which it is stored."""
    exit: int
    """The first step of the ``finally`` or, without one, the last step."""
    tails: frozenset[int]
    """Where a frame stands during a tail call: after a last statement that may push a frame."""


def compile_plan(plan: Struct, solver: Solver) -> Code:
    """Compile a plan for the agent that owns this solver."""
    label, trigger, context, body = with_deadline(with_written_atoms(plan)).args
    assert type(trigger) is Struct
    annots = label.annots if type(label) is Struct else ()
    out = Body(solver)
    head = trigger.args[0]
    if trigger.functor.name == "+!" and type(head) is Struct and head.functor.is_predicate:
        out.own_goal = head.functor
    _write_match(out, head, context, variables(*annots))

    matched, out.in_frame = len(out.slots), True
    out.lines.append("def annotations(v):")
    out.line(f"return {tuple_of([out.quoted(annot) for annot in annots])}")

    cleanup = annotation(annots, "finally")
    seen_at_start = set(out.seen)
    if any(annotation(annots, name) is not None for name in ("claims", "during", "finally")):
        with out.step(None):
            out.line("return m.begin(f)")
    out.body(body, last=True)
    with out.step(None):
        out.line("return m.end(f)")
    exit_ = len(out.statements)
    out.seen = seen_at_start  # The body may fail at any step, so none of its variables is sure.
    out.body(form(";") if cleanup is None else cleanup)
    with out.step(None):
        out.line("return m.leave(f)")

    source = out.source.replace(UNSET, "None, " * (len(out.slots) - matched))
    functions = _factory(source, tuple(out.names))(*out.names.values())
    return Code(
        match=functions["match"],
        annotations=functions["annotations"],
        steps=tuple(
            functions.get(f"step{number}", _never) for number in range(len(out.statements))
        ),
        statements=tuple(out.statements),
        names=_distinct_names(out.slots),
        exit=exit_,
        tails=frozenset(out.tails),
    )


def compile_matches(
    plan: Struct, solver: Solver
) -> tuple[Callable[..., Iterator[Vars]], list[Var]]:
    """A ``match`` that yields for every answer to the context, and the variables that it gives.

    They are the first of those in a frame, in the same order.
    """
    label, trigger, context, _ = with_deadline(with_written_atoms(plan)).args
    assert type(trigger) is Struct
    out, annots = Body(solver), label.annots if type(label) is Struct else ()
    _write_match(out, trigger.args[0], context, variables(*annots), "yield")
    source = out.source.replace(UNSET, "")
    return _factory(source, tuple(out.names))(*out.names.values())["match"], list(out.slots)


def _write_match(
    out: Body, head: Term, context: Term, label_variables: list[Var], give: str = "return"
) -> None:
    out.lines.append("def match(functor, args, annots):")
    with out.search():
        sums: list[Term] = []
        if type(head) is Struct and head.functor.is_predicate:
            head, sums = lift_arithmetic(head)
            out.match_all(head.args, "args")
            if head.annots:
                out.match_annotations(head, "annots")
        else:
            out.match(head, out.temp("Struct(functor, args, annots)"))
        out.prove(form("&", context, *sums))
        out.declare(label_variables)
        out.line(f"{give} [{''.join(f'{out.slot(var)}, ' for var in out.slots)}{UNSET}]")


def _never(interpreter: object, frame: object) -> None:
    raise AssertionError("a frame stands at a step that only the one before it runs")


@lru_cache(maxsize=1024)
def _factory(source: str, constants: tuple[str, ...]) -> Callable[..., dict[str, Any]]:
    """From constants to a plan's functions. Plans that differ only in constants share their code.

    The constants are closure cells: with globals of its own, each plan would invalidate
    CPython's inline caches in the code that it shares with the others.
    """
    made: dict[str, Any] = {}
    body = indent(f"{source}\nreturn locals()", "    ")
    exec(compile(f"def make({', '.join(constants)}):\n{body}", "<plan>", "exec"), NAMES, made)
    factory: Callable[..., dict[str, Any]] = made["make"]
    return factory


def _distinct_names(slots: dict[Var, int]) -> tuple[str, ...]:
    counts: dict[str, int] = {}
    names = []
    for var in slots:
        count = counts[var.name] = counts.get(var.name, 0) + 1
        names.append(var.name if count == 1 else f"{var.name}#{count}")
    return tuple(names)
