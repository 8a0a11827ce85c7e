"""What a sentence can speak of, for one agent."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final, TypeAlias

from volition.devices.entity import Entity
from volition.devices.language.finder import DeviceFinder
from volition.llm.english.words import Word, listed, singular, words
from volition.teaching.arguments import spelt, take
from volition.teaching.inventory import Shape
from volition.teaching.rule import Declined

Choose: TypeAlias = Callable[[str, Sequence[str]], int | None]
"""Has a model say which of some options a text means. None if it is none of them."""
Fill: TypeAlias = Callable[[str, Mapping[str, Sequence[str]], dict[str, Any]], object]
"""Has a model fill in a form for a sentence, given the form's options and its JSON Schema."""

DEVICE_STEPS: Final = ("dev::set", "dev::ensure")


@dataclass(frozen=True)
class Surroundings:
    """The agent's devices, percepts and recipients, and what ``[ask]`` lets a rule use."""

    finder: DeviceFinder
    allowed: Sequence[str] = ()
    runnable: Sequence[Shape] = ()
    """The listed goals, actions and tools, other than those for devices and recipients."""
    recipients: Sequence[str] = ()
    has_location: bool = False
    percepts: Sequence[Shape] = ()
    unlisted: Sequence[str] = ()
    """The names of the agent's other actions and tools."""

    @property
    def entities(self) -> list[Entity]:
        """All that the agent knows."""
        return [described.entity for described in self.finder.descriptions.values()]

    @property
    def may_command(self) -> bool:
        """Whether a rule may command devices."""
        return bool(set(DEVICE_STEPS) & set(self.allowed))

    def require_commands(self) -> None:
        """Raises ``Declined`` unless a rule may command devices."""
        if not self.may_command:
            raise Declined('To let a rule command devices, add "dev::set" to [ask] tools.')

    def require_notify(self) -> None:
        """Raises ``Declined`` unless a rule may send messages."""
        if not (self.recipients or "notify" in self.unlisted):
            raise Declined('There is nobody to notify. Add [tools.notify], with to.NAME = "URL".')
        if "notify" not in self.allowed:
            raise Declined('To let a rule send messages, add "notify" to [ask] tools.')

    def require_listed(self, spoken: Sequence[Word]) -> None:
        """Raises ``Declined`` if words name an action or a tool that a rule may not use."""
        for name in (name for name in self.unlisted if take(spelt(name), spoken)[0]):
            raise Declined(f'To let a rule use {name}, add "{name}" to [ask] tools.')

    def require_sun(self) -> None:
        """Raises ``Declined`` unless the sun's times are known."""
        if not self.has_location:
            raise Declined(
                "That follows the sun. Put location = [latitude, longitude] at the top of "
                "agent.toml, or give times by the clock."
            )

    def nearby(self, entities: Sequence[Entity], text: str) -> list[Entity]:
        """Those in the one area that a sentence names: "the light", beside "motion in the hall"."""
        said = {singular(word) for word in self.finder.respelt(words(text))}
        areas = {d.area for d in self.finder.descriptions.values() if d.area and d.area <= said}
        return [e for e in entities if {self.finder.descriptions[e.id].area} == areas]

    def which(self, entities: Sequence[Entity]) -> Declined:
        """The refusal of words that fit several devices."""
        names = listed(dict.fromkeys(map(self.finder.label, entities)), "or")
        return Declined(f"Which do you mean: {names}? Say it again with the name.")
