"""What runs a core: the one list of effects to carry out.

The core only describes what it wants done. Its driver commits the core's changes, and then hands
each effect to a ``Host``. The daemon (``daemon_host.py``), a dry run and a test differ in their
host, and in nothing that decides what the agent does.

Each effect but ``Save`` has an abstract method, and ``dispatch`` ends in ``assert_never``. So a new
effect does not type-check, and no host can be built, until each host says what it does with it.
"""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import assert_never

from volition.runtime.effects import (
    Call,
    Cancel,
    Create,
    Effect,
    Leave,
    Log,
    Print,
    Publish,
    RequestGoals,
    RequestOutcome,
    RequestPlan,
    Save,
    Stop,
)


def write_file(host: "Host", effect: Save) -> None:
    """Really carry out a ``Save``. Its plan has gone on, so a failure can only be logged."""
    try:
        Path(effect.path).write_text(effect.text, encoding="utf-8")
    except (OSError, ValueError) as error:
        host.log(Log("error", "the agent was not saved", {"cause": str(error)}))


class Host(ABC):
    """Carries out committed effects. No method may block: an answer comes later, as an input."""

    def dispatch(self, effect: Effect) -> None:
        """Carry out one effect."""
        if isinstance(effect, Publish):  # Most are, and a class pattern costs several times this.
            self.publish(effect)
            return
        match effect:
            case Call():
                self.call(effect)
            case Print():
                self.print(effect)
            case Log():
                self.log(effect)
            case RequestPlan():
                self.request_plan(effect)
            case RequestGoals():
                self.request_goals(effect)
            case Cancel():
                self.cancel(effect)
            case RequestOutcome():
                self.report_outcome(effect)
            case Create():
                self.create(effect)
            case Save():
                self.save(effect)
            case Leave():
                self.leave(effect)
            case Stop():
                self.stop(effect)
            case _:
                assert_never(effect)

    @abstractmethod
    def publish(self, effect: Publish) -> None:
        """Send a message, and answer with ``Delivered``."""

    @abstractmethod
    def call(self, effect: Call) -> None:
        """Run a tool, and answer with ``CallResult``."""

    @abstractmethod
    def print(self, effect: Print) -> None:
        """Show what a plan has printed."""

    @abstractmethod
    def log(self, effect: Log) -> None:
        """Write a line of the log."""

    @abstractmethod
    def request_plan(self, effect: RequestPlan) -> None:
        """Look for a plan, and answer with ``CallResult``."""

    @abstractmethod
    def request_goals(self, effect: RequestGoals) -> None:
        """Ask a model for goals, and answer with ``CallResult``."""

    @abstractmethod
    def cancel(self, effect: Cancel) -> None:
        """Stop work on a request for a plan or for goals. The core ignores a late answer."""

    @abstractmethod
    def report_outcome(self, effect: RequestOutcome) -> None:
        """Tell whoever holds a ticket how the request ended."""

    @abstractmethod
    def create(self, effect: Create) -> None:
        """Start another agent, and answer with ``Started``."""

    def save(self, effect: Save) -> None:
        """Write a plan file. Only a host of a real run does: any other says that it would."""
        self.log(Log("info", "would save the agent", {"file": effect.path}))

    @abstractmethod
    def leave(self, effect: Leave) -> None:
        """Stop this agent, and let the others go on."""

    @abstractmethod
    def stop(self, effect: Stop) -> None:
        """Stop this agent, and those that run with it."""
