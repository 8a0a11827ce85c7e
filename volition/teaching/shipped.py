"""Fills in a shipped module's parameters, for a wish such as "tell me when the washer is done".

Every device, figure and time in the sentence must find a parameter. If other words are left that
the module's phrases do not have, a model must agree that the sentence means this module.
"""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Final

from volition.devices.entity import Entity, Value
from volition.devices.language.finder import FILLERS
from volition.devices.language.nouns import nouns
from volition.llm.english.words import (
    Word,
    cut,
    listed,
    number,
    quoted,
    singular,
    vocabulary,
)
from volition.plans.loader import SHIPPED
from volition.teaching.calendar import duration, length, take_calendar
from volition.teaching.guesses import MAX_UNKNOWN, Guesses
from volition.teaching.module_phrases import PHRASES, Phrases, Slot
from volition.teaching.rule import Declined, Use
from volition.teaching.source import toml
from volition.teaching.spelling import spoken_words
from volition.teaching.surroundings import Surroundings
from volition.terms.daytimes import WEEKDAYS

_COMMON: Final = FILLERS | vocabulary("when whenever if is are has have please it me i with using")
_ADDRESSING: Final = vocabulary("tell notify let alert warn ping text nag reminding telling")
_NEVER_LEFT: Final = (
    r"\S*\d\S*|\W+|and|or|but|not|no|never|unless|except|only|until|off|than|after|before|every|"
    r"\w*days?|\w*night|winter|summer|stop\w*|open\w*|clos\w+"
)


def read_use(around: Surroundings, sentence: str, guesses: Guesses | None) -> Use | None:
    """None if the sentence asks for no shipped module. Raises ``Declined``."""
    text, spoken = spoken_words(sentence)
    for module, phrases in PHRASES.items():
        cue, rest = cut(phrases.cue, spoken)
        if not cue or (filled := _filled(around, module, phrases, rest)) is None:
            continue
        given, left = filled
        if left and (len(left) > MAX_UNKNOWN or cut(_NEVER_LEFT, left)[0] or not guesses):
            continue
        if left and guesses and not guesses.pick(quoted(text, spoken), {phrases.meaning: module}):
            continue
        if phrases.commands:
            around.require_commands()
        if "to" in _manifest(module)["parameters"]:
            around.require_notify()
        if module == "irrigation" and "rain" in cue[0] and "rain_gauge" not in given:
            raise Declined("To skip a watering after rain, the agent needs a rain gauge.")
        if module == "cheap_charging" and "charge_for" not in given:
            raise Declined('For how long is it to charge each day? Add, say, "for 4 hours".')
        return Use(module, given)
    return None


def _filled(
    around: Surroundings, module: str, phrases: Phrases, spoken: list[Word]
) -> tuple[dict[str, Value], list[Word]] | None:
    """The parameters, and the words that are left."""
    declared, finder = _manifest(module)["parameters"], around.finder
    given, spoken = _figures_and_times(around, phrases, spoken)
    said = [word for word in finder.respelt(spoken) if word not in FILLERS]
    named = {singular(word) for word in said if finder.knows(word)}
    best = {
        name: _best(around, slot, declared[name], named) for name, slot in phrases.slots.items()
    }
    if not given.keys() <= declared.keys():
        return None
    if any(not (best[name][0] or slot.is_optional) for name, slot in phrases.slots.items()):
        return None
    used = {
        w for entities, _ in best.values() for e in entities for w in finder.descriptions[e.id].all
    }
    plain = _COMMON | vocabulary(phrases.words)
    left = [word for word in said if word not in plain and singular(word) not in used]
    # A word that names no device may name one that the agent lacks: "the attic fan".
    pattern = rf"(the|my|our) ({'|'.join(map(re.escape, left))})"
    if left and (any(map(finder.knows, left)) or cut(pattern, spoken)[0]):
        return None
    if module == "thermostat" and "comfort" not in given:
        return None
    if module == "door_left_open" and "open" not in spoken:
        return None
    if module == "appliance_finished" and not named & used - {"power"}:
        return None
    for name, (entities, is_named) in best.items():
        is_many = phrases.slots[name].is_many and (is_named or module == "low_battery")
        if len(entities) > 1 and not is_many:
            raise around.which(entities)
        if entities:
            given[name] = (
                [e.id for e in entities] if phrases.slots[name].is_many else entities[0].id
            )
    if module == "thermostat" and "start" not in given:  # With no hours, nothing is turned down.
        given["setback"] = given["comfort"]
    if module == "appliance_finished":
        label = re.sub(r"(?i)\s*power$", "", best["power"][0][0].name)
        given["label"] = label.replace("${", "") or "The appliance"
    return given, [Word(word, 0, 0) for word in left]


def _figures_and_times(
    around: Surroundings, phrases: Phrases, spoken: list[Word]
) -> tuple[dict[str, Value], list[Word]]:
    given: dict[str, Value] = {}
    for name, pattern in phrases.figures.items():
        found, spoken = cut(pattern, spoken)
        if found:
            figure = number(found["it"])
            given[name] = duration(length(found["it"])) if figure is None else figure
    if phrases.at == "ready_by":  # "At 7" would be when to begin, which is the module's to choose.
        if cut(r"at \d\S*", spoken)[0]:
            return {"at": ""}, spoken
        spoken = [Word("at", w.start, w.end) if w == "by" else w for w in spoken]
    calendar, spoken = take_calendar(spoken)
    known = {name.casefold(): name for name in around.recipients}
    told = [name for before, name in pairwise(spoken) if before in _ADDRESSING and name in known]
    if len(told) == 1:
        given["to"], spoken = known[told[0]], [word for word in spoken if word != told[0]]
    if calendar.follows_the_sun:
        around.require_sun()
    start, end = calendar.hours or ("", "")
    days = [WEEKDAYS[day][:3] for day in calendar.days]
    times = {
        phrases.at: calendar.at,
        "start": start,
        "end": end,
        "days": days,
        "every": calendar.interval,
    }
    return given | {name: value for name, value in times.items() if value}, spoken


def _best(
    around: Surroundings, slot: Slot, parameter: Mapping[str, Value], named: set[str]
) -> tuple[list[Entity], bool]:
    """The devices of a slot's sort that have the most of the words, and whether that is any."""
    kinds = parameter.get("kind", ())
    kinds = [kinds] if isinstance(kinds, str) else kinds
    scores, places = {}, named & around.finder.places
    for d in around.finder.descriptions.values():
        entity = d.entity
        sorts = {entity.kind, entity.device_class, *d.name}
        if (not kinds or entity.kind in kinds) and sorts & set(slot.sorts):
            is_elsewhere = bool(places and d.place and not places & d.all)
            if not is_elsewhere or slot.is_optional:
                scores[entity.id] = len(named & d.own - nouns(entity, d.name)[0])
    most = max(scores.values(), default=0)
    best = [around.finder.descriptions[id].entity for id, score in scores.items() if score == most]
    return best, most > 0


def _manifest(module: str) -> dict[str, Value]:
    return tomllib.loads((SHIPPED / f"{module}.toml").read_text("utf-8"))


def usual_words(use: Use) -> str:
    """Those in which people ask for its module, and which so add nothing."""
    return f"{PHRASES[use.module].meaning} {PHRASES[use.module].words}"


def in_words(use: Use, around: Surroundings) -> Iterator[str]:
    """What the module does, and the value of each parameter that has one."""
    manifest, known = _manifest(use.module), around.finder.descriptions
    yield f"The module {use.module}. {manifest['doc']}"
    for name, parameter in manifest["parameters"].items():
        if (value := use.given.get(name, parameter.get("default"))) is not None:
            items = value if isinstance(value, list) else [value or listed(around.recipients)]
            names = [around.finder.label(known[v].entity) if v in known else str(v) for v in items]
            whose = "" if name in use.given else " (its default)"
            yield f"  {name}: {listed(names, most=100)}{whose}. {parameter['doc']}"


def copied(use: Use, name: str) -> tuple[str, str]:
    """The module's plans, and its manifest with the given values as its defaults."""
    plans, manifest = (
        (SHIPPED / f"{use.module}{end}").read_text("utf-8") for end in (".asl", ".toml")
    )
    for key, value in use.given.items():
        section = re.search(rf"(?m)^\[parameters\.{key}\]\n(?:.+\n)+", manifest)
        assert section is not None
        kept = re.sub(r"(?m)^(default|optional) = .*\n", "", section[0])
        manifest = manifest.replace(section[0], f"{kept}default = {toml(value)}\n")
    return plans.replace(f"{use.module}.toml", f"{name}.toml"), manifest
