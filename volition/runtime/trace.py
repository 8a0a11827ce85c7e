"""The record of why each recent action was taken."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING, Any, Final

from volition.runtime.intention import Intention
from volition.terms.model import Struct
from volition.terms.printing import brief

if TYPE_CHECKING:
    from volition.runtime.core import Core

MAX_FRAMES: Final = 8


class Trace:
    """Keeps the last ``limits.trace`` actions, each with the plans and the cause behind it."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self.ids: deque[int] = deque()
        self.unsaved: dict[int, dict[str, Any] | None] = {}

    def note(self, id: int, it: Intention, action: Struct, length: int = 200) -> None:
        """Record an action that an intention is taking."""
        core = self._core
        if not core.durable or not core.world.limits.trace:
            return
        plans: list[tuple[str, str, int]] = []
        frame = it.frame
        while frame is not None and len(plans) < MAX_FRAMES:
            if frame.plan.origin != "runtime":
                trigger = frame.relevant.op + brief(Struct(frame.relevant.functor, frame.args))
                plans.append((trigger, frame.plan.where[0], frame.plan.line(frame.pc - 1)))
            frame = frame.parent
        self.unsaved[id] = {
            "time": round(core.wall),
            "action": brief(action, length),
            "intention": it.id,
            "plans": plans,
            "cause": it.cause.text,
        }
        self.ids.append(id)
        while len(self.ids) > core.world.limits.trace:
            self.unsaved[self.ids.popleft()] = None
