"""What a phrase asks of a device, whichever device that turns out to be."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Final

from volition.devices.language.nouns import LAMPS
from volition.llm.english.words import DETERMINERS, Word, cut, number, singular, without

_ACTIONS: Final = {
    "toggle": "toggl(e|ing)",
    "unlock": "unlock(ed|ing)?",
    "unmute": "unmut(e|ed|ing)",
    "mute": "mut(e|ed|ing)|silenc(e|ing)|hush",
    "off": "off|deactivat(e|ed|ing)|disabl(e|ed|ing)|kill|extinguish",
    "shut down": "(power|shut) down",
    "open": "open(ed|ing)?( up)?",
    "close": "(close|closed|closing|shut|shutting)( up| down)?",
    "dock": "dock|return|back to (\\w+ )?(base|dock|charger)|(to go )?home$|recharge",
    "pause": "paus(e|ed|ing)",
    "stop": "stop(ped|ping)?( playing| cleaning)?",
    "play": "^(play|resum(e|ing)|unpause|continue)( playing)?|(resume|unpause)$",
    "start": "start(ed|ing)?( up)?|^run|^(fire|power|spin|boot) up|going$|running$",
    "press": "press|push|trigger",
    "disarm": "disarm",
    "arm": "^arm",
    "lock": "^lock(ing)?( up)?|locked|^secure",
    "heat": "^heat( up)?(?! (on|up|down))",
    "cool": "^cool( down)?",
    "clean": "^(vacuum|clean|hoover)",
    "water": "^(water|irrigate)(?! (is|on|off))",
    "illuminate": "^(light up|illuminate)",
    "on": "activat(e|ed|ing)|enabl(e|ed|ing)",
}
_CHANGES: Final = (
    ("brightness", 1, "brighten( up)?|brighter"),
    ("brightness", -1, "dim(med|ming)?( down)?|dimmer|darken|darker"),
    ("temperature", 1, "warmer|hotter|^warm( up)?"),
    ("temperature", -1, "cooler|colder"),
    ("volume", 1, "louder"),
    ("volume", -1, "quieter|softer"),
    ("speed", 1, "faster|^speed up"),
    ("speed", -1, "slower|^slow"),
    ("", 1, "increas(e|ing)|rais(e|ing)|lift|boost|higher|up"),
    ("", -1, "decreas(e|ing)|reduc(e|ing)|lower(ing)?|down"),
)
_QUANTITIES: Final = {
    "kelvin": "color temp(erature)?",
    "brightness": "brightness",
    "volume": "volume",
    "speed": "speed",
    "tilt": "tilt",
    "position": "position",
    "temperature": "temp(erature)?",
    "humidity": "humidity",
}
COLORS: Final = {
    "red": [255, 0, 0],
    "orange": [255, 165, 0],
    "yellow": [255, 255, 0],
    "green": [0, 128, 0],
    "blue": [0, 0, 255],
    "purple": [128, 0, 128],
    "pink": [255, 192, 203],
    "cyan": [0, 255, 255],
    "turquoise": [64, 224, 208],
    "brown": [165, 42, 42],
    "magenta": [255, 0, 255],
    "violet": [238, 130, 238],
    "white": [255, 255, 255],
}
"""As CSS names them."""
_WHITES: Final = {"candle ?light": 1900, "warm white": 2700, "(cold|cool) white": 4000}
NAMED_LEVELS: Final = {"low": 33, "medium": 66, "high": 100}
_LEVELS: Final = {
    "(the )?(max|maximum|highest|full|brightest)( blast| power)?": 100,
    "(the )?(min|minimum|lowest)": 1,
    "half( ?way)?": 50,
    **{f"(?<=on ){name}$": percent for name, percent in NAMED_LEVELS.items()},
    "(a )?quarter": 25,
}
_OPENING: Final = (
    r"^((i|we) (would like|want|need)( you)?( to( have| get)?)?|lets( have)?|make sure|ensure|"
    r"(it is )?time to|do not forget to|remember to|try to|you can|just|then|now|also)"
)
_VERB: Final = (
    r"^(turn|switch|set|put|make|change|adjust|bring|get|flip|flick|power|leave|keep|send|move|"
    r"tell|transition|roll|pull|crank|bump|turning|switching|setting|putting|making|changing)"
)
_SETTING: Final = ("put", "set")
_PADDING: Final = (
    r"a lot|again|as well|too$|also|"
    r"(right )?now|right away|immediately|back(?= on| off| up| down|$)|is|are|should be|to be|"
    r"turned|switched|completely|level|color(?! temp)|for (me|us)"
)
_UNITS: Final = r"percent|degrees( (celsius|fahrenheit|c|f))?|celsius|fahrenheit|kelvin|k|c|f"
_COMPLAINTS: Final = (
    ("dark|dim|gloomy", "brightness", 1),
    ("bright", "brightness", -1),
    ("cold|chilly|freezing", "temperature", 1),
    ("hot|warm|boiling", "temperature", -1),
    ("loud|noisy", "volume", -1),
    ("quiet", "volume", 1),
)
_DEGREE: Final = r"(way|far|much|too|so|very|really|rather|pretty|quite|getting|a bit|a little)"


@dataclass
class Wish:
    """Any of its parts may be absent."""

    action: str = ""
    quantity: str = ""
    direction: int = 0
    amount: float | None = None
    unit: str = ""
    is_relative: bool = False
    """Whether the amount is that of a change, as in "by 2 degrees"."""
    color: str = ""
    choice: Sequence[str] = ()
    """Words that may name a mode, a source or an option."""
    verb: str = ""
    """One that says nothing by itself, such as "turn"."""

    def __bool__(self) -> bool:
        given = (self.action, self.direction, self.color, self.choice)
        return any(given) or self.amount is not None


class _Phrase:
    """Words from which parts are taken, one after another. Those of names are never taken."""

    def __init__(self, spoken: Sequence[Word], names: Collection[int]) -> None:
        self._words = [
            Word(f"_{word}", word.start, word.end) if place in names else word
            for place, word in enumerate(spoken)
        ]

    def take(self, pattern: str) -> str:
        found, self._words = cut(pattern, self._words)
        return found[0] if found else ""

    def drop(self, pattern: str) -> None:
        self._words = without(pattern, self._words)

    @property
    def rest(self) -> list[Word]:
        return [Word(word.removeprefix("_"), word.start, word.end) for word in self._words]


def read_wish(spoken: Sequence[Word], names: Collection[int]) -> tuple[Wish, list[Word]]:
    """The wish, and the words that are left to name its devices. ``names`` are places of words."""
    phrase, wish = _Phrase(spoken, names), Wish()
    # "Keep the vacuum from running" is no wish that it run.
    if phrase.take(r"(keep|stop|prevent)( \S+)+ from \w+ing(?! room)"):
        return wish, list(spoken)
    if phrase.take(r"^((i|we) (would like|want|need|could use)|lets have|give (me|us)) some"):
        wish.action = "on"
    phrase.drop(_OPENING)
    wish.verb = phrase.take(_VERB) or phrase.take("turn|change|set")  # "In the hall, turn ..."
    if wish.verb == "power" and (particle := phrase.take("(up|down)$")):
        wish.action = "on" if particle == "up" else "off"
    if phrase.take("all the way|fully"):
        wish.amount, wish.unit, wish.is_relative = 100, "percent", True
    is_slight = phrase.take(r"(by )?a (little|bit|tad|touch|notch)( bit)?( more)?|slightly")
    phrase.drop(_PADDING)
    _read_action(phrase, wish)
    if is_slight and wish.action in ("open", "close"):
        wish.amount, wish.unit, wish.is_relative = 20, "percent", True
    for quantity, direction, pattern in _CHANGES:
        if wish.direction in (0, direction) and phrase.take(pattern):
            wish.quantity, wish.direction = wish.quantity or quantity, direction
            phrase.take("up" if direction > 0 else "down")
    wish.quantity = next((q for q, p in _QUANTITIES.items() if phrase.take(p)), wish.quantity)
    _read_level(phrase, wish)
    rest = phrase.rest
    # "On" is a preposition in "the lights on the porch", unless a verb needs it.
    ons = [
        place
        for place, word in enumerate(rest)
        if word == "on" and (wish.verb or DETERMINERS.isdisjoint(rest[place + 1 : place + 2]))
    ]
    is_on = bool(ons) and ons[0] in (0, len(rest) - 1)
    option = r"(to|into) .+|(?<=\w )on(?! the| in| _| my) .+" if wish.verb in _SETTING else "to .+"
    if not (wish or is_on) and (mode := phrase.take(rf"{option}|\w+ mode$")):
        wish.choice = [w.removeprefix("_") for w in mode.split() if w not in ("to", "into")]
        return wish, phrase.rest
    if (ons and not wish) or (is_on and not wish.action and wish.verb in ("turn", "switch")):
        wish.action = "on"
    return wish, rest


def _read_action(phrase: _Phrase, wish: Wish) -> None:
    found = (name for name, pattern in _ACTIONS.items() if phrase.take(pattern))
    wish.action = next(found, wish.action)
    if wish.action == "off":
        phrase.take("^(shut|cut|shutting)")
    elif wish.action == "dock":
        phrase.drop(r"(back )?to (\w+ )?(base|dock|charger)|^return")
    elif wish.action == "arm":
        wish.choice = phrase.take("away|home|night|vacation").split()
        phrase.take("mode")
    elif not wish.action and not LAMPS.isdisjoint(map(singular, phrase.rest)):
        wish.action = "off" if phrase.take("out(?! of)") else ""


def _read_level(phrase: _Phrase, wish: Wish) -> None:
    figure = r"-?[\d.,]*\d"
    # A number with no unit and no "to" before it is part of a name, unless nothing else is asked.
    said = phrase.take(rf"((to|at|by) )?{figure} ({_UNITS})") or phrase.take(
        rf"(to|at|by) {figure}"
    )
    is_level = wish.quantity == "volume" or not (wish.direction or wish.action)
    if not said and is_level and (wish.quantity or wish.verb in ("set", "make")):
        said = phrase.take(rf"{figure}(?= for| on| in|$)")
    if said:
        parts = said.split()
        wish.amount = next((n for n in map(number, parts) if n is not None), None)
        wish.is_relative = parts[0] == "by" or (
            bool(wish.direction) and parts[0] not in ("to", "at")
        )
        unit = "" if number(parts[-1]) is not None else parts[-1]
        wish.unit = {"k": "kelvin", "c": "celsius", "f": "fahrenheit"}.get(unit, unit)
        return
    for pattern, kelvin in {**_WHITES, "day ?light": 6500}.items():
        if phrase.take(pattern):
            wish.amount, wish.unit = kelvin, "kelvin"
            return
    for pattern, percent in _LEVELS.items():
        if phrase.take(pattern):
            wish.amount, wish.unit, wish.is_relative = percent, "percent", False
            return
    # In "turn on the red lamp" the colour says which lamp.
    wish.color = phrase.take(rf"(?<!the )({'|'.join(COLORS)})(?= in| on|$)")


def read_complaint(spoken: Sequence[Word]) -> tuple[Wish, list[Word]] | None:
    """As ``read_wish``, for a remark such as "it is too dark in the kitchen"."""
    for pattern, quantity, direction in _COMPLAINTS:
        found, rest = cut(rf"(is|are|am|feels|feel)( {_DEGREE})* ({pattern})", spoken)
        # To be warm, bright or quiet is no fault, unless it is too much so.
        if found and ("too" in found[0] or not found[0].endswith(("warm", "bright", "quiet"))):
            return Wish(quantity=quantity, direction=direction), without("^(it|i|we)|here", rest)
    return None
