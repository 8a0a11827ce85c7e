"""An agent under test."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from volition.beliefs.builtins import Builtin
from volition.mind import Mind
from volition.runtime import inputs
from volition.settings import Mistake
from volition.terms.convert import from_python, to_python
from volition.terms.durations import parse_duration
from volition.terms.errors import Failure
from volition.terms.model import Struct, Var, make_list, struct
from volition.terms.printer import brief
from volition.terms.unification import variables
from volition.testing.checks import (
    Occurrence,
    check_mentioned,
    conditions,
    encode,
    literal_of,
    occurrences,
    term_of,
)
from volition.testing.failure_report import account
from volition.testing.journal import Entry
from volition.testing.scenario import Check, advice_on
from volition.testing.scripts import Script
from volition.testing.virtual_host import VirtualHost
from volition.testing.virtual_process import VirtualProcess, load


class VirtualAgent:
    """An agent folder or plan file on a virtual clock. It touches no network and no state file.

    Each step of a scenario is a method here. The agent starts at the first one that is not a
    script, and each returns once the agent has done all that it can without time passing.
    A failed check raises ``AssertionError``, and a mistake in the test ``ValueError``.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        *,
        start: datetime | None = None,
        tools: Iterable[Callable[..., Any] | Builtin] = (),
    ) -> None:
        process = VirtualProcess([load(Path(path), tools)], start)
        self._drive(process, *process.hosts.values())

    def _drive(self, process: VirtualProcess, host: VirtualHost) -> None:
        self._process, self._host = process, host
        self._definition, self._program = host.definition, host.program
        self._mentions = [clause.term for clause in self._program.clauses]
        self._mentions += [p.pattern for p in self._definition.world.vocabulary.percepts]
        self._repeating: dict[str, object] = {}
        self._checked_to = self._window = 0
        self._matched: set[Entry] = set()
        self._checked_at = -1
        """The number of steps that had been taken at the last check."""

    # The world

    def send(
        self,
        topic: str,
        payload: object = "",
        *,
        retain: bool = False,
        every: str | None = None,
        qos: int = 1,
        hex: str | None = None,
        metrics: Mapping[str, object] | None = None,
    ) -> None:
        """Publish as a device, and repeat that ``every`` so often until the topic's next send.

        A message at ``qos`` 0 is lost if the agent is down or cut off. To an agent with
        ``[http]`` and no broker, the message is a webhook, which is lost if the agent is down.
        ``hex`` spells a binary payload, and ``metrics`` makes a Sparkplug B one.
        """
        config = self._definition.config
        has_sources = self._definition.features and self._definition.features.sources
        if config is None or not (config.broker or config.http or has_sources):
            raise Mistake("this agent has no [broker], [http] or @source, so it hears no messages")
        if qos not in (0, 1, 2):
            raise Mistake("qos is 0, 1 or 2", "qos")
        if every is not None and parse_duration(every) < 1:
            raise Mistake('every must be "1ms" or longer', "every")
        data, turn = self._payload(payload, hex, metrics), object()
        shown = hex or (json.dumps(metrics) if metrics is not None else None)
        self._repeating[topic], self._host.sent[topic] = turn, data

        def publish() -> None:
            if self._repeating[topic] is turn:
                self._host.journal.note(f"{topic}: {shown or data.decode(errors='replace')}")
                self._host.receive(topic, data, retain, qos)
                if every is not None:
                    self._process.clock.later(parse_duration(every), publish)

        with self._acting():
            publish()

    def _payload(
        self, payload: object, hex: str | None, metrics: Mapping[str, object] | None
    ) -> bytes:
        if (payload != "") + (hex is not None) + (metrics is not None) > 1:
            raise Mistake("a message has only one of payload, hex and metrics")
        if metrics is not None:
            from volition.percepts.sparkplug import codec

            return codec.encode(metrics, int(self._process.clock.now))
        try:
            return encode(payload) if hex is None else bytes.fromhex(hex)
        except ValueError:
            if hex is None:
                raise
            raise Mistake('hex is pairs of digits, like "01 ff"', "hex") from None

    def device(
        self,
        id: str,
        *,
        state: object = None,
        attributes: Mapping[str, object] | None = None,
        event: str | None = None,
        retain: bool = False,
        every: str | None = None,
        deaf: bool | None = None,
        slow: str | None = None,
        unavailable: bool | None = None,
    ) -> None:
        """Have an entity report, and repeat that ``every`` so often until its next report.

        It obeys ``dev::set`` at once, unless it has been made ``deaf``, ``slow`` or unavailable.
        """
        devices = self._host.devices
        if devices is None:
            raise Mistake("this agent has no [devices]", advice="Add one to agent.toml.")
        if every is not None and parse_duration(every) < 1:
            raise Mistake('every must be "1ms" or longer', "every")
        record = devices.find(id, self._host.running_core)
        news = devices.news(record, state, attributes, event, unavailable, retain)
        devices.behave(id, deaf, None if slow is None else parse_duration(slow))
        if news.items:
            with self._acting():
                devices.keep_saying(news, parse_duration(every) if every else None)

    def advance(self, length: str) -> None:
        """Let time pass, such as ``"10m"``."""
        with self._acting():
            self._process.advance(parse_duration(length))

    def broker(self, state: Literal["down", "up"]) -> None:
        """Break or mend the agent's link. Messages sent meanwhile wait for it."""
        with self._acting(f"the broker is {state}"):
            if self._host.reachable != (state == "up"):
                self._host.set_reachable(state == "up")

    def crash(self) -> None:
        """Kill the agent. It stays down until ``restart``."""
        with self._acting("the agent crashes"):
            self._process.kill(self._host)

    def restart(self) -> None:
        """Start the agent again from its last commit, killing it first if it runs."""
        with self._acting("the agent restarts"):
            self._process.kill(self._host)
            self._host.start()

    def interrupt(self, commits: int) -> None:
        """Have the agent killed and restarted after so many commits that leave work in hand.

        The last one's messages and calls have then gone out, and their answers are lost.
        """
        if commits < 1:
            raise Mistake("interrupt is a number of commits, 1 or more")
        if self._host.world.in_project:
            raise Mistake("an agent of a project cannot be interrupted")
        self._host.commits_to_live = commits

    def reload(self, config: str | None = None) -> None:
        """Reload the agent's files, with ``config`` from its folder in place of ``agent.toml``."""
        folder = self._definition.folder
        file = folder / config if folder and config else None
        if config and not (file and file.is_file()):
            raise Mistake(f"the agent's folder has no file {config}")
        with self._acting("the files are reloaded"):
            self._host.reload(file)
        self._definition, self._program = self._host.definition, self._host.program
        self._mentions += [clause.term for clause in self._program.clauses]
        self._mentions += [p.pattern for p in self._definition.world.vocabulary.percepts]

    # People and programs

    def goal(self, goal: str) -> None:
        """Hand over a goal."""
        term = literal_of(goal)
        self._tell(f"!{goal}", inputs.Adopt(term, self._host.ticket(term)))

    def believe(self, belief: str) -> None:
        """Add a belief."""
        term = _changeable(belief)
        for var in variables(term):
            advice = "Put text in double quotes."
            raise Mistake(f"a belief cannot hold the variable {var.name}", advice=advice)
        self._mentions.append(term)
        self._tell(f"+{belief}", inputs.Believe(term))

    def forget(self, belief: str) -> None:
        """Remove every belief that matches."""
        self._tell(f"-{belief}", inputs.Believe(_changeable(belief), holds=False))

    def approve(self, what: str = "_") -> None:
        """Say yes to the oldest pending entry that matches."""
        self._answer(what, True)

    def reject(self, what: str = "_") -> None:
        """Say no to it."""
        self._answer(what, False)

    def _answer(self, what: str, yes: bool) -> None:
        self.expect(pending=what)
        id, solver = Var(), self._core().solver
        ids = solver.answers(id, struct("pending", id, term_of(what), Var(), ns="bdi"))
        answer = inputs.Answer(min(map(to_python, ids)), yes)
        self._tell(f"a person says {'yes' if yes else 'no'}", answer)

    def _tell(self, text: str, taken: inputs.Input) -> None:
        self._core()
        with self._acting(text):
            self._host.post(taken)

    # Scripts

    def tool(
        self,
        name: str,
        *,
        returns: object = None,
        fails: str | None = None,
        real: bool = False,
        takes: str | None = None,
    ) -> None:
        """Say what a tool does from now on: return a value, fail with a message, or really run."""
        tools = self._definition.tools
        if name not in tools:
            raise Mistake(f"there is no tool {name}", advice=advice_on(name, tools, "tools"))
        if (returns is not None) + (fails is not None) + real > 1:
            raise Mistake("a tool's script has only one of returns, fails and real")
        if returns is not None and tools[name].signature.result is None:
            raise Mistake(f"{name} returns nothing", "returns")
        try:
            value = tools[name].result(returns)
        except Failure as failure:
            raise Mistake(failure.message, "returns") from None
        self._host.scripts.tools[name] = Script(value, fails, real, parse_duration(takes or "0s"))

    def model(
        self,
        *,
        plan: Sequence[str] | None = None,
        goals: Sequence[str] | None = None,
        takes: str | None = None,
    ) -> None:
        """Queue the model's answer to its next request for a plan, or for goals."""
        scripts, delay = self._host.scripts, parse_duration(takes or "0s")
        if not scripts.has_models:
            raise Mistake("agent.toml lists no [[models]], so none is ever asked")
        if (plan is None) == (goals is None):
            raise Mistake("a model answers with either plan or goals")
        if plan is not None:
            # Read as one term, so that a step can use an earlier step's result.
            steps = term_of(f"[{', '.join(step.removeprefix('!') for step in plan)}]")
            scripts.plans.append(Script(steps, takes=delay))
        else:
            reason = from_python("the test says so")
            answers = [struct("proposal", literal_of(goal), reason) for goal in goals or ()]
            answers = answers or [struct("declined", reason)]
            scripts.goals.append(Script(make_list(answers), takes=delay))

    # Checks

    def expect(self, **check: Any) -> None:
        """Fail unless all that is named has happened since the last checks, or holds now."""
        __tracebackhide__ = True
        parsed = Check.model_validate(check)
        for series in occurrences(parsed, self._definition.world.vocabulary):
            entries, after = self._unmatched(), ""
            for occurrence in series:
                found = next(filter(occurrence.matches, entries), None)
                if found is None:
                    raise AssertionError(account(self._missing(occurrence, after), self._host))
                self._matched.add(found)
                after = f" after {occurrence.noun}"
        for condition in conditions(parsed):
            if not condition.holds(self._core()):
                headline = f"expected {condition.noun}, but there is none"
                raise AssertionError(account(headline, self._host, formula=condition.formula))

    def forbid(self, **check: Any) -> None:
        """Fail if anything that is named has happened since the last checks, or holds now."""
        __tracebackhide__ = True
        parsed = Check.model_validate(check)
        check_mentioned(parsed, self._mentions)
        for series in occurrences(parsed, self._definition.world.vocabulary):
            for occurrence in series:
                for found in filter(occurrence.matches, self._unmatched()):
                    headline = f"{occurrence.noun} is forbidden, but:\n{found}"
                    raise AssertionError(account(headline, self._host, found))
        for condition in conditions(parsed):
            if condition.holds(self._core()):
                headline = f"{condition.noun} is forbidden, but there is one"
                raise AssertionError(account(headline, self._host, formula=condition.formula))

    def _unmatched(self) -> Iterator[Entry]:
        self._start()
        journal = self._host.journal
        if self._checked_at != self._process.steps:
            self._window, self._checked_to = self._checked_to, len(journal)
            self._checked_at = self._process.steps
        return (entry for entry in journal[self._window :] if entry not in self._matched)

    def _missing(self, occurrence: Occurrence, after: str) -> str:
        seen = any(map(occurrence.matches, self._host.journal))
        cause = "it has not happened since the last check" if seen else "it never happened"
        return f"expected {occurrence.noun}{after}, but {'it did not' if after else cause}"

    # Looking at it

    def query(self, condition: str) -> list[dict[str, Any]]:
        """The answers to a condition such as ``"temp(Room, T) & T > 8"``, by variable name."""
        formula, solver = term_of(condition), self._core().solver
        named = {var.name: var for var in variables(formula) if not var.name.startswith("_")}
        try:
            solver.refuel()
            answers = solver.answers(make_list(list(named.values())), formula)
        except Failure as failure:
            raise Mistake(failure.message) from None
        return [dict(zip(named, to_python(answer), strict=True)) for answer in answers]

    @property
    def published(self) -> list[tuple[str, str]]:
        """The topic and payload of every message that the agent has sent."""
        self._start()
        return [(e.message.topic, e.message.payload) for e in self._host.journal if e.message]

    @property
    def plans_never_run(self) -> list[str]:
        """``file:line trigger`` for each plan of the agent's own files that has not run."""
        root = self._definition.folder or self._definition.path
        plans = [clause for clause in self._program.clauses if clause.kind == "plan"]
        return [
            f"{plan.place.source.name}:{plan.place.line} {brief(plan.term.args[1]).strip('{ }')}"
            for plan in plans
            if Path(plan.place.source.name).is_relative_to(root)
            and (plan.place.source.name, plan.place.line) not in self._host.ran
        ]

    def _start(self) -> None:
        with self._accounting():
            self._process.start()

    def _core(self) -> Mind:
        self._start()
        if self._host.core is None:
            raise Mistake("the agent is down at this point", advice="Restart it first.")
        return self._host.core

    @contextmanager
    def _acting(self, text: str = "") -> Iterator[None]:
        with self._accounting():
            self._process.start()
            self._process.steps += 1
            if text:
                self._host.journal.note(text)
            yield
            self._process.settle()

    @contextmanager
    def _accounting(self) -> Iterator[None]:
        """Add what has happened to a failure's message."""
        try:
            yield
        except AssertionError as error:
            if not error.args:  # This one is a fault of the runtime's.
                raise
            raise AssertionError(self._account(str(error))) from None

    def _account(self, headline: str) -> str:
        return account(headline, self._host)


def _changeable(text: str) -> Struct:
    term = literal_of(text)
    if term.functor.ns == "bdi":
        raise Mistake("only plan files can declare anything in bdi::")
    return term
