"""Trying a new module beside the agent's own files, where a running agent cannot see it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from volition.agent.definition import Definition, errors
from volition.agent.layout import MODULES, PRIVATE
from volition.agent.location import AgentLocation
from volition.agent.stored_agent import present_files
from volition.devices.records import Record
from volition.devices.saved import SAVED, save
from volition.history.comparison import Remark
from volition.history.queries import History
from volition.history.replay import Replay
from volition.history.tape import HistoryError
from volition.plans.files import entry
from volition.store import State
from volition.teaching.rule import Declined
from volition.testing import verify
from volition.testing.module_scenarios import module_scenarios
from volition.testing.runner import cast, play

REPLAYED: Final = "7d"
MOST_SHOWN: Final = 10
REPEATS_WITHIN: Final = 120_000
"""Milliseconds. No device answers a replay's new commands, so the rule sends them again."""
_DETAILS: Final = r"\n  (?:plans that did not apply|what it believes):"


@contextmanager
def trial_in(location: AgentLocation, records: Iterable[Record]) -> Iterator[Trial]:
    """The copy is made of links. The folders above it are too, so that ``../library`` is found."""
    real = location.folder.resolve()
    with TemporaryDirectory(prefix="volition-") as root:
        copy = Path(root, *real.parts[1:])
        modules = entry(real, MODULES)
        (copy / modules.name).mkdir(parents=True)
        for folder in (modules, real, *real.parents):
            with suppress(OSError):
                for path in folder.iterdir():
                    link = Path(root, *path.parts[1:])
                    is_replaced = folder == real and path.name.lower() in (PRIVATE, SAVED)
                    if not (is_replaced or link.exists()):
                        link.symlink_to(path)
        if records := list(records):
            save(copy, records)
        yield Trial(location, copy)


class Trial:
    """Each test gives a line for the person, or raises ``Declined``."""

    def __init__(self, location: AgentLocation, copy: Path) -> None:
        self._location, self._copy = location, copy
        self._files: Mapping[str, str] = {}

    def put(self, files: Mapping[str, str]) -> None:
        """Have these files in ``modules/``, in place of the last."""
        folder = entry(self._copy, MODULES)
        for name in self._files:
            (folder / name).unlink()
        for name, text in files.items():
            (folder / name).write_text(text, "utf-8")
        self._files = files

    def check(self, name: str) -> str | None:
        """Why the module's scenarios fail in the whole agent, if they do."""
        definition = Definition(self._copy, allow_unset=True)
        program = definition.read_plans()
        if mistakes := [*program.modules[name].errors, *errors(program)]:
            raise Declined(self._placed(f"The rule does not pass the check:\n{mistakes[0]}"))
        for title, read in module_scenarios(definition):
            if title == f"module {name}":
                scenario, places = read()
                try:
                    play(scenario, places, *cast(scenario, self._copy))
                except AssertionError as failure:
                    # The story says enough. The rest is for somebody who debugs plans.
                    return self._placed(re.split(_DETAILS, str(failure))[0])
        return None

    def verify(self, seconds: float) -> str:
        """A fault counts against the rule unless the agent has the same without it."""
        verdict = verify(self._copy, seconds=seconds)
        if verdict.fault is None:
            return f"Verification: {verdict.conclusion}"
        files = self._files
        self.put({})
        before = verify(self._copy, seconds=seconds).fault
        self.put(files)
        if before is None or before.headline != verdict.fault.headline:
            raise Declined(
                self._placed(f"With this rule, the agent fails verification:\n{verdict}")
            )
        return f"Not verified, since the agent fails without the rule too: {before.headline}"

    def replay(self, state: State) -> list[str]:
        """What the agent would have done with the rule, and not without it."""
        try:
            history = History(state.between)
            since, until = history.span(REPLAYED, None)
            copy = replace(self._location, folder=self._copy)
            report = Replay(history.tape, present_files(copy, state), since).run(until)
        except HistoryError:
            return ["There is no history to replay it on."]
        added, removed = report.added, report.removed
        if added or removed:  # The agent's other files may have changed since, too.
            without = Replay(history.tape, present_files(self._location, state), since).run(until)
            added = sorted(set(added) - set(without.added))
            removed = sorted(set(removed) - set(without.removed))
        when, acts = history.tape.when, list(_without_repeats(added))
        span = f"From {when(report.since)} to {when(report.until)}"
        lines = [f"{span}, it would {'have done this:' if acts else 'not have acted.'}"]
        lines += [f"  ({len(acts) - MOST_SHOWN:,} earlier actions)"] * (len(acts) > MOST_SHOWN)
        lines += [f"  {when(time)}  {text}" for time, text in acts[-MOST_SHOWN:]]
        return lines + [f"Actions that it would have prevented: {len(removed):,}."] * bool(removed)

    def _placed(self, text: str) -> str:
        return text.replace(str(self._copy), str(self._location.folder))


def _without_repeats(acts: list[Remark]) -> Iterator[Remark]:
    last: dict[str, int] = {}
    for act in acts:
        if act.time - last.get(act.text, -REPEATS_WITHIN) >= REPEATS_WITHIN:
            last[act.text] = act.time
            yield act
