"""How other packages, such as the trace and episodic memory, hear of what the agent does."""

from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

from volition.plans.library import Plan, RelevantPlans
from volition.runtime.events import Args
from volition.runtime.intentions.intention import Ending, Frame, Intention
from volition.terms.model import Struct

Trigger: TypeAlias = tuple[RelevantPlans, Args, Args]
"""The kind of an event, its arguments and its annotations."""


class Observer:
    """Override what is of interest. An observer must not change what the agent does."""

    follows_choices = False
    """Whether it wants ``plan_chosen``, which comes at nearly every subgoal."""

    def plan_chosen(
        self, plan: Plan, vars: list[Any], event: Trigger, tried: Collection[str], mark: int | None
    ) -> None:
        """One of several plans was chosen. What it bound is on the trail, from ``mark`` on."""

    def no_plan_applies(self, event: Trigger) -> None:
        """Every relevant plan was tried for an event. Only for one that ``follows_choices``."""

    def plan_failed(self, intention: Intention, frame: Frame, ending: Ending) -> None:
        """An intention, or an option of a declared goal, has failed and left the stack."""

    def action_taken(self, id: int, intention: Intention, action: Struct) -> None:
        """A message has gone into the outbox, or a tool has been called."""

    def action_guarded(self, kind: str, id: int, intention: Intention, guard: Struct) -> None:
        """A guard has stopped an action. ``kind`` is ``forbidden`` or ``approval``."""

    def action_unsent(self, id: int, action: Struct, reason: str) -> None:
        """An action's message has left the outbox without being sent."""

    def goal_adopted(
        self, intention: Intention, goal: Struct, wanted: bool, poster: Intention | None
    ) -> None:
        """A declared goal has got its intention, because it is ``wanted`` or was posted."""

    def option_ended(self, goal: Struct, frame: Frame) -> None:
        """A plan for a declared goal has left the stack, and the goal has not ended."""

    def goal_ended(
        self, intention: Intention, goal: Struct, ending: Ending, setbacks: Sequence[str]
    ) -> None:
        """A declared goal has ended. Its frames are still on the stack."""

    def message_passed(
        self, id: int, sent_by: Intention | None, message: Struct, conversation: str | None
    ) -> None:
        """``message(Peer, Performative, Content)`` was sent to another agent, or received."""


class Observers(list[Observer]):
    """Those that are installed."""

    def __init__(self) -> None:
        self.of_choices: list[Observer] = []
        self.of_actions: list[Observer] = []
        """Those that override ``action_taken``, which comes with nearly every message."""

    def add(self, observer: Observer) -> None:
        """Install one."""
        self.append(observer)
        if observer.follows_choices:
            self.of_choices.append(observer)
        if type(observer).action_taken is not Observer.action_taken:
            self.of_actions.append(observer)
