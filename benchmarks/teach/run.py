"""Teaches each sentence, and plays its stories against the installed rule.

python -m benchmarks.teach.run [blind] [fitted] [refusals]

Code alone reads the sentences, unless this is run under .ci/model. A rule that needs review is
installed too, as if a person had agreed to it unread.

A sentence is for the house, unless "cottage: " or "coldroom: " comes before it. Its stories are the
indented lines below it, and one with none must be declined. A story starts at a time of Thursday
14 January 2027, or of a named day after it, in Berlin, where the sun rises at 08:11 and sets at
16:20. Its steps:

    ID=STATE, ROOM.PART=STATE   a reading of a device, or of a cold room
    ID!TYPE                     an event
    +10m                        time passing
    > DEED, ...                 all that the agent has done since the last such step
    ? DEED, ...                 some of that

A deed is ID=STATE, ID.KEY=VALUE, notify, notify=RECIPIENT, cool=ROOM or deice=ROOM.
"""

import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.teach.house import COTTAGE, HOUSE, build
from volition.agent.location import AgentLocation
from volition.agent.module_files import install
from volition.teaching.rule import Declined
from volition.teaching.teacher import Teacher
from volition.testing import VirtualAgent

MODEL = """
[[models]]
name = "local"
url = "{VOLITION_TEST_MODEL_URL}"
model = "{VOLITION_TEST_MODEL}"
max_tokens = 250
timeout = "10m"
"""
HOUSES = {"house": HOUSE, "cottage": COTTAGE}
IDS = {entity.id.partition(".")[2]: entity.id for entity, _ in (*HOUSE, *COTTAGE)}
DAYS = ("Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed")
COLDROOM = Path(__file__).parents[2] / "examples" / "coldroom"
COLDROOM_GOALS = """
+!cool(Room) <- .print("cool=", Room).
+!deice(Room) <- .print("deice=", Room).
"""
"""These replace the cold room's plans once a rule is taught, so that only the rule acts."""


def served_model() -> str:
    """The ``[[models]]`` entry for the one that .ci/model serves, if it does."""
    return MODEL.format_map(os.environ) if "VOLITION_TEST_MODEL_URL" in os.environ else ""


def cases(name: str) -> Iterator[tuple[str, list[str]]]:
    """Each sentence of a file, with its stories."""
    text = Path(__file__).with_name(f"{name}.txt").read_text("utf-8")
    for sentence, stories in re.findall(r"^([^#\s].*)\n((?: .*\n)*)", text, re.MULTILINE):
        yield sentence, [story.strip() for story in stories.splitlines()]


def play(folder: Path, story: str) -> None:
    """Raises ``AssertionError`` if the agent does anything but what the story says."""
    start, *steps = story.split("; ")
    day, _, time = start.rpartition(" ")
    date = f"2027-01-{14 + DAYS.index(day or 'Thu')}"
    agent = VirtualAgent(folder, start=datetime.fromisoformat(f"{date}T{time}"))
    if folder.name == "coldroom":
        others = {"print": "=", "call": "notify(_, _)"}
    else:
        others = {"action": ["dev::set(_, _)", "dev::set(_, _, _)"], "call": "notify(_, _, _)"}
        for entity, values in HOUSES.get(folder.name, HOUSE):
            if values["state"] is not None:
                agent.device(entity.id, state=values["state"], retain=True)
    for step in ["+1s", ">", *steps]:
        if step[0] == "+":
            agent.advance(step[1:])
        elif step[0] in ">?":
            for deed in filter(None, step[2:].split(", ")):
                agent.expect(**({"call": others["call"]} if deed == "notify" else _check(deed)))
            if step[0] == ">":
                agent.forbid(**others)
        else:
            _report(agent, step)


def _report(agent: VirtualAgent, step: str) -> None:
    name, sign, text = re.split("([=!])", step)
    value = int(text) if text[-1].isdecimal() else text
    room, _, part = name.partition(".")
    if not part:
        agent.device(IDS[name], **{"event" if sign == "!" else "state": value})
    elif part == "temp":
        agent.send(f"site/{room}/climate", {"sensor": {"temperature": value}})
    else:
        agent.send(f"site/{room}/door" if part == "door" else f"site/{room}/{part}/state", text)


def _check(deed: str) -> dict[str, str]:
    subject, _, value = deed.partition("=")
    if subject == "notify":
        return {"call": f'notify(_, _, "{value}")'}
    if subject in ("cool", "deice"):
        return {"print": deed}
    name, *keys = subject.split(".")
    args = [f'"{each}"' for each in (IDS[name], *keys)] + [value if keys else f'"{value}"']
    return {"action": f"dev::set({', '.join(args)})"}


def _coldroom(folder: Path, model: str) -> Path:
    shutil.copytree(COLDROOM, folder, ignore=shutil.ignore_patterns(".volition", "tests"))
    with (folder / "agent.toml").open("a", encoding="utf-8") as config:
        config.write(model)
    return folder


def outcome(root: Path, sentence: str, stories: list[str]) -> tuple[str, int, str]:
    """Whether it is right, wrong or declined, the number of model calls, and why."""
    place, sentence = re.fullmatch(r"(?:(coldroom|cottage): )?(.*)", sentence).groups("house")
    is_cold, model, folder = place == "coldroom", served_model(), root / place
    folder = _coldroom(folder, model) if is_cold else build(folder, model, HOUSES[place])
    teacher = Teacher(AgentLocation(folder))
    try:
        proposal = teacher.propose(sentence, seconds=0.2)
        install(folder, proposal.files)
        if is_cold:
            for plans in (folder / "plans").iterdir():
                plans.unlink()
            (folder / "plans" / "goals.asl").write_text(COLDROOM_GOALS)
        assert stories, "it should have been declined"
        for story in stories:
            play(folder, story)
        result, why = "right", ""
    except Declined as refusal:
        result, why = "declined", str(refusal)
    except AssertionError as failure:
        result, why = "wrong", "\n".join([*proposal.rule, str(failure)])
    return result, teacher.models.calls if teacher.models else 0, why


def main(names: list[str]) -> None:
    """Print each outcome, and the totals."""
    totals = Counter()
    for name in names or ["blind", "fitted", "refusals"]:
        for sentence, stories in cases(name):
            with TemporaryDirectory() as root:
                result, calls, why = outcome(Path(root), sentence, stories)
            kind = name if stories else f"{name}, of those to decline,"
            totals[kind, result, "with a model" if calls else "by code alone"] += 1
            print(f"{name:8} {result:8} {calls} calls  {sentence}", flush=True)
            print(*(f"    {line}\n" for line in why.splitlines()[:14]), sep="", end="")
    for key, count in sorted(totals.items()):
        print(f"{count:3}", *key)


if __name__ == "__main__":
    main(sys.argv[1:])
