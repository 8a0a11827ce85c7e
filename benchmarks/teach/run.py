"""Teaches each sentence, and runs its story against the installed rule.

MODEL_SIZE=1.7B .ci/model python -m benchmarks.teach.run [SET ...]

The sets are tuning, held, refusals, second and second-refusals. Without a served model, code alone
reads the sentences. A model's guess is installed too, as if a person had agreed to it unread.
"""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.teach.house import HOUSE, build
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
IDS = {entity.id.partition(".")[2]: entity.id for entity, _ in HOUSE}


def served_model() -> str:
    """The ``[[models]]`` entry for the one that .ci/model serves, if it does."""
    return MODEL.format_map(os.environ) if "VOLITION_TEST_MODEL_URL" in os.environ else ""


def cases() -> Iterator[tuple[str, str, str]]:
    """Each sentence's set, the sentence, and its story."""
    for count, (sentence, story) in enumerate(_read("sentences.txt"), 1):
        yield "refusals" if not story else "tuning" if count % 3 else "held", sentence, story
    for sentence, story in _read("second.txt"):
        yield "second" if story else "second-refusals", sentence, story


def _read(name: str) -> Iterator[tuple[str, str]]:
    text = Path(__file__).with_name(name).read_text("utf-8")
    lines = [line for line in text.splitlines() if line and not line.startswith("#")]
    for line, after in zip(lines, [*lines[1:], ""], strict=True):
        if not line.startswith(" "):
            yield line, after.strip() if after.startswith(" ") else ""


def play(folder: Path, story: str) -> None:
    """Raises ``AssertionError`` if the agent does anything but what the story says."""
    start, *steps = story.split("; ")
    agent = VirtualAgent(folder, start=datetime.fromisoformat(f"2027-01-14T{start}"))
    for entity, values in HOUSE:
        if values["state"] is not None:
            agent.device(entity.id, state=values["state"], retain=True)
    for step in ["+1s", ">", *steps]:
        if step[0] == "+":
            agent.advance(step[1:])
        elif step[0] in ">?":
            for deed in filter(None, step[2:].split(", ")):
                agent.expect(**_check(deed))
            if step[0] == ">":
                agent.forbid(action=["dev::set(_, _)", "dev::set(_, _, _)"], call="notify(_, _, _)")
        elif "!" in step:
            agent.device(IDS[step.partition("!")[0]], event=step.partition("!")[2])
        else:
            name, _, value = step.partition("=")
            agent.device(IDS[name], state=int(value) if value[-1].isdecimal() else value)


def _check(deed: str) -> dict[str, str]:
    if deed == "notify":
        return {"call": "notify(_, _, _)"}
    subject, _, value = deed.partition("=")
    name, *keys = subject.split(".")
    args = [f'"{each}"' for each in (IDS[name], *keys)] + [value if keys else f'"{value}"']
    return {"action": f"dev::set({', '.join(args)})"}


def outcome(folder: Path, sentence: str, story: str) -> tuple[str, int, str]:
    """Whether it is right, wrong or declined, the number of model calls, and why."""
    teacher = Teacher(AgentLocation(folder))
    try:
        proposal = teacher.propose(sentence, seconds=0.2)
        install(folder, proposal.files)
        assert story, "it should have been declined"
        play(folder, story)
        result, why = "right", ""
    except Declined as refusal:
        result, why = "declined", str(refusal)
    except AssertionError as failure:
        result, why = "wrong", "\n".join([*proposal.rule, str(failure)])
    return result, teacher.models.calls if teacher.models else 0, why


def main(sets: list[str]) -> None:
    """Print each outcome, and the totals."""
    model, totals = served_model(), Counter()
    for group, sentence, story in cases():
        if group in sets or not sets:
            with TemporaryDirectory() as root:
                result, calls, why = outcome(build(Path(root, "house"), model), sentence, story)
            totals[group, result, "with a model" if calls else "by code alone"] += 1
            print(f"{group:15} {result:8} {calls} calls  {sentence}", flush=True)
            print(*(f"    {line}\n" for line in why.splitlines()[:14]), sep="", end="")
    for key, count in sorted(totals.items()):
        print(f"{count:3}", *key)


if __name__ == "__main__":
    main(sys.argv[1:])
