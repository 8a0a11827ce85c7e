"""Prints what is made of each sentence of third.txt, beside what it should do, to be compared.

MODEL_SIZE=1.7B .ci/model python -m benchmarks.teach.third    # without .ci/model, code alone
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.teach.house import build
from benchmarks.teach.run import served_model
from volition.agent.location import AgentLocation
from volition.teaching.rule import Declined
from volition.teaching.teacher import Teacher

HERE = Path(__file__).parent


def main(root: Path) -> None:
    """The two agents are made in ``root``."""
    build(root / "house", served_model())
    coldroom = HERE.parents[1] / "examples" / "coldroom"
    shutil.copytree(coldroom, root / "cold", ignore=shutil.ignore_patterns(".volition"))
    with (root / "cold" / "agent.toml").open("a", encoding="utf-8") as config:
        config.write(served_model())
    teachers = {name: Teacher(AgentLocation(root / name)) for name in ("house", "cold")}
    for line in (HERE / "third.txt").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            agent, sentence, meant = line.split(" | ")
            try:
                made = " ".join(map(str.strip, teachers[agent].propose(sentence, seconds=0.2).rule))
            except Declined as refusal:
                made = f"declined: {str(refusal).splitlines()[0]}"
            print(f"{sentence}\n  meant: {meant}\n  made:  {made}", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
