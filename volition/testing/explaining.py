"""The account of a failed check: what happened, and why."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Final

from volition.beliefs.walking import structures
from volition.runtime import explaining, views
from volition.runtime.core import Core
from volition.runtime.goal_rules import State
from volition.runtime.ports import Rows
from volition.terms.durations import show_duration
from volition.terms.model import Term
from volition.testing.bench import Bench
from volition.testing.journal import Entry, timeline

MAX_LINES: Final = 12


def account(
    headline: str, bench: Bench, culprit: Entry | None = None, formula: Term | None = None
) -> str:
    """``culprit`` is what should not have happened, and ``formula`` a condition that was wrong."""
    now = Entry(bench.now, "log", "(now)")
    sections = {
        "why": list(_chain(bench.rows, culprit)) if culprit else [],
        "what happened (> to the agent, < from it)": timeline([*bench.journal, now]),
    }
    if bench.core and not culprit:
        sections["what it believes"] = _few(_beliefs(bench.rows, formula))
        sections["what it wants"] = _few(list(_desires(bench.core)))
        doing = [line for it in views.intentions(bench.rows) for line in it["text"].split("\n")]
        sections["what it is doing"] = _few(doing) or ["nothing"]
    lines = [headline]
    for title, body in sections.items():
        lines += [f"{title}:", *(f"  {line}" for line in body)] if body else []
    return "\n".join(lines)


def _few(lines: Sequence[str]) -> list[str]:
    more = [f"({len(lines) - MAX_LINES:,} more)"] if len(lines) > MAX_LINES else []
    return [*islice(lines, MAX_LINES), *more]


def _chain(rows: Rows, culprit: Entry) -> Iterator[str]:
    trace = explaining.entries(rows)
    if culprit.id and (entry := explaining.find(trace, culprit.id)):
        yield from explaining.as_text(explaining.chain(trace, entry), times=False)


def _beliefs(rows: Rows, formula: Term | None) -> list[str]:
    """Those that a condition names or, if it names none, those that came from outside."""
    names = {part.functor.name for part in structures(formula or 0, plain=True)}
    beliefs = views.beliefs(rows)
    named = [belief for belief in beliefs if belief["name"] in names]
    shown = named or [belief for belief in beliefs if belief["source"] != "self"] or beliefs
    return [belief["text"] for belief in sorted(shown, key=lambda belief: -belief["since"])]


def _desires(core: Core) -> Iterator[str]:
    """The goals that are wanted and not pursued, each with the reason."""
    for goal in core.desires.records.values():
        timer = "retry" if goal.state is State.RESTING else "after"
        if goal.achieved:
            yield f"{goal.name}: it is achieved already"
        elif goal.state is not State.PURSUED:
            due = core.timers.due.get((timer, goal.name))
            left = show_duration(due - core.now) if due else ""
            reason = f"its {timer}(...) has {left} to go" if due else "it was ended, and stays so"
            yield f"{goal.name}: {reason}"
