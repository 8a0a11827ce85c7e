"""What words such as "opens", "wet" and "above 25" ask of a device, whichever that is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Final

from volition.devices.entity import Entity
from volition.devices.kinds import MOVING, states_of
from volition.llm.english.words import Word, cut, number, words
from volition.teaching.rule import INVERSES, Sensed, Test, plain_number

OPENINGS: Final = ("door", "garage_door", "window", "opening")
MOTION: Final = ("motion", "occupancy", "presence")
PEOPLE: Final = ("person", "device_tracker")
_SORTS: Final = {"door": "door", "window": "window", "leak": "moisture", "motion": "motion"}
_BUTTONS: Final = ("event", "device_automation", "input_button")

_STATES: Final = {
    "away": r"away( from home)?|leaves?( (the )?(home|house))?|(has|have) (left|gone)( out)?"
    r"( (the )?(home|house))?$|(goes|go|is|am|are)( both| all)? out$|departs?",
    "home": r"(gets?|comes?|arrives?|returns?|is|am|are)( not)?( back)?( at)? home"
    r"|arrives?|(is|am) back|are (both|all)( at)? home|(?<!there )(is|am|are)( not)? in$",
    "alarm": r"(goes|go|going|gone) off|sounds|triggers|triggered|trips|tripped",
    "unlocked": r"unlock(s|ed)?$",
    "locked": r"locked|locks$",
    "open": r"open(s|ed)?|ajar",
    "closed": r"clos(e|es|ed)|shuts?",
    "dry": r"dry|dries( up| out)?",
    "wet": r"wet|leaks$|leaking|(detects|senses) (water|moisture|a leak)",
    "paused": r"paus(es|ed)",
    "playing": r"playing|plays",
    "pressed": r"((double|long|single|triple|short) )?(press(es|ed)?|push(es|ed)?|click(s|ed)?)"
    r"|rings?|rung",
    "vacant": r"empty|vacant|unoccupied",
    "occupied": r"occupied|enters?|(walks?|comes?|goes|go|steps?) (in|into)|moves|moving",
    "stopped": r"stop(s|ped)?( running)?",
    "off": r"off|clear(s|ed)?|ends|inactive|disabled|deactivated",
    "detected": r"detect(s|ed)?|sens(es|ed)|sees",
    "on": r"on(?! the| my| our| a )|running|runs|active|activate[sd]|enabled|starts$",
}
"""The first that a clause has is its sense."""
_COMPARISONS: Final = {
    ">=": r"at least|at or above|reach(es|ed)?|hits|(rises|climbs|gets) to",
    "<=": r"at most|at or below|(drops|falls|is down)( back| down)? to",
    ">": r"above|over|exceeds?|past|(more|greater|higher|warmer|hotter|brighter) than",
    "<": r"below|under|beneath|(less|lower|colder|cooler|darker) than",
}
_UNITS: Final[dict[str, dict[str, float]]] = {
    r"(degrees )?(f|fahrenheit)": {"°F": 1},
    r"(degrees )?(c|celsius|centigrade)": {"°C": 1},
    "degrees": {"°C": 1, "°F": 1},
    "percent": {"%": 1},
    "w|watts?": {"W": 1, "kW": 0.001},
    "kw|kilowatts?": {"W": 1000, "kW": 1},
    "kwh": {"kWh": 1, "Wh": 1000},
    "lux|lx": {"lx": 1},
    "ppm": {"ppm": 1},
    "v|volts?": {"V": 1},
    "mm": {"mm": 1},
}
"""For each word, the units that a sensor may have, and what the number is in those."""
_IMPLIED_UNITS: Final = {
    **dict.fromkeys(("warmer", "hotter", "colder", "cooler"), "degrees"),
    **dict.fromkeys(("brighter", "darker"), "lux"),
}
_FIGURE: Final = (
    r"(?P<sign>minus |negative )?(?P<figure>-?[\d.,]*\d|freezing)"
    rf"(?: (?P<unit>{'|'.join(_UNITS)}))?"
)


@dataclass(frozen=True)
class Sense:
    """``test`` gives None for a device of which the words cannot be said."""

    name: str
    test: Callable[[Entity], Test | None]


def take_sense(spoken: Sequence[Word]) -> tuple[Sense | None, list[Word]]:
    """The sense, and the other words."""
    forms = [(relation, f"(?:{said}) {_FIGURE}") for relation, said in _COMPARISONS.items()]
    forms += [
        (">=", f"{_FIGURE} or (more|above|higher)"),
        ("<=", f"{_FIGURE} or (less|below|lower)"),
    ]
    for relation, pattern in forms:
        found, rest = cut(pattern, spoken)
        figure = found and (0 if found["figure"] == "freezing" else number(found["figure"]))
        if found and figure is not None:
            unit = "celsius" if found["figure"] == "freezing" else found["unit"]
            unit = unit or _IMPLIED_UNITS.get(found[0].split()[0], "")
            figure = -figure if found["sign"] else figure
            return Sense(relation, partial(_compared, relation, figure, unit)), rest
    for name, pattern in _STATES.items():
        found, rest = cut(pattern, spoken)
        if found and name == "pressed":
            return Sense(name, partial(_pressed, found[0].split()[:-1])), rest
        if found and " not " in found[0]:
            name = "away"
        if found:
            return Sense(name, partial(in_state, name)), rest
    return None, list(spoken)


def _compared(relation: str, figure: float, unit: str, entity: Entity) -> Test | None:
    scales = next((s for p, s in _UNITS.items() if unit and cut(f"^({p})$", words(unit))[0]), None)
    if entity.kind == "climate" and unit in ("", "degrees"):
        return Test(entity, relation, plain_number(figure), "current_temperature")
    if not (entity.numeric or entity.unit or entity.kind in ("number", "input_number")):
        return None
    if scales and entity.unit not in scales:
        return None
    return Test(entity, relation, plain_number(figure * (scales[entity.unit] if scales else 1)))


def _pressed(manner: list[str], entity: Entity) -> Test | None:
    if entity.kind == "binary_sensor" and not (manner or entity.device_class in OPENINGS + MOTION):
        return Test(entity, "is", "on")
    if entity.kind not in _BUTTONS and not entity.events:
        return None
    if len(entity.events) < 2 and not manner:
        return Test(entity, "event", entity.events[0] if entity.events else None)
    names = manner or ["single", "press", "pressed", "short_press", "single_press", "ring", "click"]
    types = [t for name in names for t in entity.events if t == name or (manner and name in t)]
    return Test(entity, "event", types[0]) if types else None


def in_state(name: str, entity: Entity) -> Test | None:
    """The test for one of the senses of a state, such as "open"."""
    kind, sort = entity.kind, sort_of(entity)
    if name == "stopped":
        if kind == "media_player":
            return Test(entity, "is not", "playing")
        name = "off"
    if kind in PEOPLE:
        relation = {"home": "is", "away": "is not"}.get(name)
        return Test(entity, relation, "home") if relation else None
    if kind == "binary_sensor":
        senses = {"on": "on", "off": "off"}
        if sort in OPENINGS:
            senses |= {"open": "on", "closed": "off"}
        elif sort == "lock":
            senses |= {"unlocked": "on", "locked": "off"}
        else:
            senses |= {"detected": "on", "alarm": "on"}
        if sort in MOTION:
            senses |= {"occupied": "on", "vacant": "off"}
        if sort == "moisture":
            senses |= {"wet": "on", "dry": "off"}
        return Test(entity, "is", senses[name]) if name in senses else None
    if name == "alarm":  # An alarm that goes off is on, and a lamp that goes off is not.
        name = {"alarm_control_panel": "triggered", "siren": "on"}.get(kind, "off")
    if name == "on" and kind in ("media_player", "climate"):
        return Test(entity, "is not", "off")
    if name in states(entity) and not (kind == "lock" and name == "open"):
        return Test(entity, "is", name)
    return None


def sort_of(entity: Entity) -> str:
    """Its device class, or for a sensor that has none, the one that its name implies."""
    named = [_SORTS[word] for word in words(entity.name) if word in _SORTS]
    return entity.device_class or (named[-1] if named and entity.kind == "binary_sensor" else "")


def states(entity: Entity) -> tuple[str, ...]:
    """Those that it is known to have."""
    control = entity.controls.get("state")
    usual = {"alarm_control_panel": ("triggered",), "media_player": ("playing", "paused", "off")}
    known = (*states_of(entity), *(control.values if control else ()), *usual.get(entity.kind, ()))
    return tuple(dict.fromkeys(state for state in known if isinstance(state, str)))


def state_tests(entity: Entity) -> list[Test]:
    """One for each of its states or events, for a model to choose from."""
    if isinstance(entity, Sensed):
        if entity.field is None:
            return [Test(entity, "event", None)]
        if entity.field.type == "bool":
            return [Test(entity, "is", truth) for truth in (True, False)]
        return [Test(entity, r, value) for value in entity.field.values for r in ("is", "is not")]
    if entity.kind in PEOPLE:
        return [Test(entity, relation, "home") for relation in ("is", "is not")]
    if entity.events or entity.kind == "event":
        return [Test(entity, "event", type) for type in entity.events or [None]]
    return [Test(entity, "is", state) for state in states(entity) if state not in MOVING]


def is_detector(entity: Entity) -> bool:
    """Whether its noun alone says that it is on, as in "there is smoke"."""
    return entity.kind == "binary_sensor" and sort_of(entity) not in OPENINGS


def inverse(test: Test) -> Test:
    """The test that holds for every other known value."""
    if isinstance(test.value, bool):
        return replace(test, value=not test.value)
    if test.relation == "is" and set(states(test.entity)) == {"on", "off"}:
        return replace(test, value="off" if test.value == "on" else "on")
    return replace(test, relation=INVERSES[test.relation])
