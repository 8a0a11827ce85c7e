"""What ``verify`` found, and exactly what it covered."""

from dataclasses import dataclass, field
from textwrap import indent

from volition.testing.verification.stories import Finding


def counted(count: int, noun: str) -> str:
    """Such as ``1,200 runs``."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


@dataclass
class Verdict:
    """``str`` of it is what ``volition verify`` prints."""

    fault: Finding | None = None
    """A violation, an agent that never rests, a deadlock, or a mistake of an environment's."""
    failures: list[Finding] = field(default_factory=list)
    """Failures that nothing handles. They do not fail the verification."""
    complete: bool = False
    """Whether every state that ``inputs`` can lead to was covered."""
    depth: int = 0
    """Every story of up to this many steps was tried."""
    states: int = 0
    transitions: int = 0
    """For a project, rounds of turns."""
    seconds: float = 0
    properties: int = 0
    inputs: list[str] = field(default_factory=list)
    not_covered: list[str] = field(default_factory=list)
    plans_never_reached: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Those of ``volition check``, such as for a property that can never hold."""
    seeds: list[int] = field(default_factory=list)
    """For a project, that of each run."""

    @property
    def ok(self) -> bool:
        """Whether it found no ``fault``."""
        return self.fault is None

    @property
    def effort(self) -> str:
        """How much has been searched."""
        if self.seeds:
            return f"{counted(len(self.seeds), 'run')}, {counted(self.transitions, 'round')}"
        return f"{counted(self.states, 'state')}, {counted(self.transitions, 'transition')}"

    def __str__(self) -> str:
        parts = list(self.warnings)
        effort = f"{self.effort}, {self.seconds:.1f} s"
        if fault := self.fault:
            parts += [fault.account.strip("\n"), f"As a scenario:\n{indent(fault.scenario, '  ')}"]
            return "\n".join([*self.warnings, f"FAIL {fault.headline}", *parts[-2:], f"({effort})"])
        for each in self.failures:
            steps = each.scenario.partition("\n")[2].strip()
            parts.append(f"A failure that nothing handles: {each.headline}\n{indent(steps, '  ')}")
        sections = {
            "Plans that were never reached": self.plans_never_reached,
            "Inputs": self.inputs or ["none"],
            "Not covered": self.not_covered,
        }
        parts += [
            f"{title}:\n  " + "\n  ".join(lines) for title, lines in sections.items() if lines
        ]
        return "\n\n".join([*parts, f"{self.conclusion}\n({effort})"])

    @property
    def conclusion(self) -> str:
        """One sentence on what was covered, if there is no ``fault``."""
        count = self.properties
        subject = f"No violation of {count} propert{'y' if count == 1 else 'ies'}"
        if not count:
            subject = "There is no property. No deadlock" + " and no endless loop" * (
                not self.seeds
            )
        if self.seeds:
            runs = counted(len(self.seeds), "run")
            return f"{subject} in {runs}. They are a sample, and do not cover every state."
        if not self.states:
            return "Nothing was verified: the search ended before the start had come to rest."
        if self.complete:
            return f"{subject}, in every state that these inputs lead to."
        tried = f"every story of up to {counted(self.depth, 'step')}, and some longer ones"
        if self.not_covered:
            tried += ", apart from what is listed as not covered"
        return f"{subject}, but the search did not cover every state: it tried {tried}."
