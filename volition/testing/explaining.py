"""The account of a failed check: what happened, and why."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice
from typing import Final

from volition.beliefs.walking import structures
from volition.brokers.payloads import ABSENT, Payload
from volition.brokers.percepts import PerceptSettings
from volition.brokers.topics import Trie
from volition.runtime.core import Core
from volition.runtime.desiring.declarations import WANTED
from volition.runtime.desiring.goal_rules import State
from volition.runtime.ports import Rows
from volition.runtime.state import views
from volition.runtime.why import explaining
from volition.runtime.why.onlooker import Onlooker
from volition.terms.durations import show_duration
from volition.terms.model import Struct, Term
from volition.terms.printing import brief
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
        sections["what it could not use"] = _few(list(_unused(bench)))
        sections["what it believes"] = _few(_beliefs(bench.rows, formula))
        sections["what it wants"] = _few(list(_desires(bench.core)))
        sections["what it does not want"] = _few(list(_unwanted(bench.core)))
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


def _unused(bench: Bench) -> Iterator[str]:
    """The test's messages that the daemon would pass over in silence, each with the reason."""
    if (config := bench.definition.config) is None:
        return
    heard: Trie[PerceptSettings] = Trie()
    for percept in config.percepts:
        heard.add(percept.topic.levels, percept)
    for topic, data in bench.sent.items():
        if percepts := heard.find(topic.split("/")):
            absent = [_absent_path(p, Payload(data, config.limits.nesting)) for p in percepts]
            if all(absent):
                yield f"{topic}: the payload has no {' or '.join(absent)}"
        elif not topic.startswith("volition/"):
            near = get_close_matches(topic, [p.topic.text for p in config.percepts], 1)
            advice = f" The nearest is {near[0]}." if near else ""
            yield f"{topic}: no percept has this topic.{advice}"


def _absent_path(percept: PerceptSettings, payload: Payload) -> str:
    with suppress(ValueError):  # An unreadable payload is in the log already.
        for path in filter(None, (field.path for field in percept.fields.values())):
            if payload.document() is not None and path.find(payload.document()) is ABSENT:
                return path.text
    return ""


def _unwanted(core: Core) -> Iterator[str]:
    """For each kind of goal of which none is wanted, the condition that fails."""
    onlooker = Onlooker(core, explaining.LOOK_STEPS)
    heads = {brief(row.args[0]): row.args for row in core.base.table(WANTED).rows}
    for args in islice(heads.values(), MAX_LINES):
        yield from onlooker.obstacle(Struct(WANTED, args))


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
