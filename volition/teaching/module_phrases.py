"""How people ask for each shipped module."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final

from volition.llm.english.words import (
    cut,
    words,
)
from volition.teaching.calendar import LENGTH
from volition.teaching.senses import MOTION
from volition.teaching.spelling import MAX_TEXT

_TELLING: Final = "tell notify let know alert warn send message notification ping text us once "


@dataclass(frozen=True)
class Slot:
    """A parameter that takes devices, of these kinds or classes."""

    sorts: Sequence[str]
    is_many: bool = False
    is_optional: bool = False


@dataclass(frozen=True)
class Phrases:
    """How people ask for one module."""

    meaning: str
    cue: str
    words: str
    """Those that add nothing to the meaning."""
    slots: Mapping[str, Slot]
    figures: Mapping[str, str] = field(default_factory=dict)
    """For each parameter, a pattern whose group ``it`` is a number or a length of time."""
    commands: bool = True
    at: str = "at"
    """The parameter that takes a time of day."""


_FIGURE: Final = r"(?P<it>\d+(?:\.\d+)?)"
PHRASES: Final = {
    "appliance_finished": Phrases(
        "tell me when the appliance has finished",
        r"finish(es|ed)?|done|complete[sd]?|ends|ready|over|through",
        _TELLING + "cycle running its load",
        {"power": Slot(["power"])},
        commands=False,
    ),
    "low_battery": Phrases(
        "tell me when a battery is low",
        r"low|flat|dying|empty",
        _TELLING + "battery batteries any runs run running gets get getting goes about sensor need",
        {"sensors": Slot(["battery"], is_many=True)},
        commands=False,
    ),
    "thermostat": Phrases(
        "keep the room at that temperature with its heater",
        r"^(keep|hold|maintain|heat)",
        "temperature warm heated heater room around",
        {"sensor": Slot(["temperature"]), "heater": Slot(["heater", "radiator", "heating"])},
        {"comfort": rf"(?:at|to) {_FIGURE}(?: degrees)?(?: c| celsius)?"},
    ),
    "humidity_fan": Phrases(
        "run the fan while the air is humid from a shower",
        r"shower(s|ing)?|steam(y|s)?|humid|spikes|jumps",
        "run turn switch start someone somebody takes take taking gets during humidity air up",
        {"sensor": Slot(["humidity"]), "fan": Slot(["fan"])},
    ),
    "motion_light": Phrases(
        "switch the light on for motion, and off when the room is still",
        r"motion (activated|controlled|sensitive)|follow (the )?motion|automate|(with|by) motion",
        "make control sensor",
        {"sensor": Slot(MOTION, is_many=True), "light": Slot(["light"])},
        {"off_after": rf"(?:and )?(?:off after|for) (?P<it>{LENGTH})"},
    ),
    "irrigation": Phrases(
        "water the garden on a schedule, unless it has rained",
        r"(unless|except when) it (has |is )?(rained|rains|raining)|^irrigate",
        "water run sprinkler",
        {
            "zones": Slot(["valve"], is_many=True),
            "rain_gauge": Slot(["precipitation", "rain", "rainfall"], is_optional=True),
        },
        {"each_for": rf"for (?P<it>{LENGTH})(?: each)?"},
    ),
    "presence_simulation": Phrases(
        "switch lights at random so that the house seems occupied",
        r"lived in|occupied|simulate presence|(at )?random(ly)?|(someone|somebody) is home",
        "make house look seem like while turn switch",
        {"lights": Slot(["light"], is_many=True), "away": Slot(["holiday", "vacation", "away"])},
    ),
    "cheap_charging": Phrases(
        "charge the car in the cheapest hours",
        r"cheap(est|ly)?|lowest",
        "charge charging car ev electricity power energy price prices hour hours time times during "
        "so that ready by",
        {
            "charger": Slot(["wallbox", "charger", "charging"]),
            "prices": Slot(["price", "prices", "tariff", "monetary"]),
        },
        {"charge_for": rf"for (?P<it>{LENGTH})(?: a (?:day|night))?"},
        at="ready_by",
    ),
    "door_left_open": Phrases(
        "keep reminding me while the door is left open",
        r"nag|keep (on )?(reminding|telling|nagging|notifying)",
        _TELLING + "remind about while left open been stays",
        {"door": Slot(["door", "garage", "garage_door", "gate"])},
        {
            "remind_every": rf"every (?P<it>{LENGTH})",
            "after": rf"(?:for|after)(?: more than| over)? (?P<it>{LENGTH})",
        },
    ),
}
_LEAK: Final = r"leak\w*|flood\w*"
_PROTECTION: Final = r"protect\w*|guard|shut ?off|shut|cut|valve|mains?|water|escalate"
_HAS_A_GUARD: Final = (
    "The module leak_shutoff shuts the water off at a leak and keeps it off. It does that with a "
    "guard, which a taught rule cannot declare, so add it under [[modules]] in agent.toml. "
    "See: volition modules --available"
)


def advice(sentence: str) -> str:
    """For a declined sentence: the shipped module that cannot be taught, if it would serve."""
    spoken = words(sentence[:MAX_TEXT])
    return _HAS_A_GUARD if cut(_LEAK, spoken)[0] and cut(_PROTECTION, spoken)[0] else ""
