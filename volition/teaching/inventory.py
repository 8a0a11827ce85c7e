"""An agent's percepts and the steps that ``[ask]`` lists, with their arguments' known values.

Nothing declares that a door can be "open". That is known from the constants in the agent's plans,
and from its stored beliefs.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final

from volition.config import Config
from volition.devices.entity import Value
from volition.mind import Mind
from volition.percepts.settings import PerceptSettings
from volition.planning.repertoire import Subgoal
from volition.plans.values import Values
from volition.plans.vocabulary import Signature, action_name
from volition.terms.convert import from_python
from volition.terms.model import Term, Var, atom_name

_TYPES: Final = {"string": "text", "integer": "number", "number": "number", "boolean": "bool"}


@dataclass(frozen=True)
class Argument:
    """One place of a percept or a step."""

    name: str
    type: str = ""
    """``text``, ``number``, ``bool`` or ``json``, if that is known."""
    values: tuple[Term, ...] = ()
    """The texts and atoms that it is known to take."""
    is_complete: bool = False
    """Whether those are from a schema or from stored beliefs, so that another is likely a slip."""
    is_key: bool = False
    """Whether it says which thing a percept is about, and is no reading."""
    unit: str = ""
    is_optional: bool = False
    key: str = ""
    """For a step: the name of the percepts' key that it is the same as, such as ``Room``."""
    constant: Value = None
    """For a percept: what its pattern has here, if that is no variable."""


@dataclass(frozen=True)
class Shape:
    """A percept or a step. Its ``kind`` is belief, event, goal, action or tool."""

    name: str
    kind: str
    arguments: tuple[Argument, ...] = ()
    result: str = ""
    """For a tool that returns something: its type in JSON Schema, or ``any``."""

    @property
    def fields(self) -> list[Argument]:
        """A percept's readings."""
        return [each for each in self.arguments if not each.is_key and each.constant is None]

    def __str__(self) -> str:
        names = ", ".join(argument.name for argument in self.arguments)
        return f"{self.name}({names})" if names else self.name


class Inventory:
    """For a core that has the agent's plans and its stored beliefs."""

    def __init__(self, config: Config, core: Mind) -> None:
        self._core = core
        self._values = Values(core.program_loader.program.clauses, core.world.vocabulary)
        self._keys: dict[Hashable, Argument] = {}
        """The percepts' keys, by their names in lower case and by their groups of slots."""
        readable = [each for each in config.percepts if _is_readable(each)]
        self.percepts = list(dict.fromkeys(map(self._percept, readable)))
        listed = core.acquisition.repertoire(config.ask.tools).signatures
        stock = ["dev::set", "dev::ensure", *["notify"] * bool(config.tools.notify)]
        self.steps = [self._step(each) for name, each in listed.items() if name not in stock]
        others = core.world.vocabulary.signatures.keys() - {*listed, *stock}
        self.unlisted = sorted(name for name in others if "::" not in name)

    def _percept(self, settings: PerceptSettings) -> Shape:
        percept, arguments = settings.percept, []
        functor = percept.pattern.functor
        table = self._core.base.tables.get(functor)
        for place, arg in enumerate(percept.pattern.args):
            if type(arg) is not Var:
                arguments.append(Argument("_", constant=arg))
                continue
            heard = _names(args[place] for args in (table.facts if table else ()))
            is_key = place in percept.key or percept.kind == "event"
            field = settings.fields.get(arg.name)
            argument = Argument(
                arg.name,
                percept.types[place] or "",
                tuple(
                    v
                    for v in _names([*heard, *self._values.of((functor, place))])
                    if type(v) is str
                ),
                is_complete=is_key and bool(heard),
                is_key=is_key,
                unit=field.unit if field else "",
            )
            arguments.append(argument)
            for link in (arg.name.lower(), self._values.group((functor, place))) if is_key else ():
                if link not in self._keys or argument.is_complete:
                    self._keys[link] = argument
        return Shape(action_name(functor), percept.kind, tuple(arguments))

    def _step(self, signature: Signature) -> Shape:
        kind = "goal" if isinstance(signature, Subgoal) else signature.kind
        result = "" if signature.result is None else str(signature.result.get("type", "any"))
        return Shape(signature.name, kind, tuple(self._parameters(signature)), result)

    def _parameters(self, signature: Signature) -> Iterator[Argument]:
        count = len(signature.parameters)
        repertoire = self._core.acquisition.repertoire([signature.name])
        functor = repertoire.step(signature.name, [0] * count).functor
        for place, (name, schema) in enumerate(signature.parameters.items()):
            slot = (functor, place)
            key = self._keys.get(name.lower()) or self._keys.get(self._values.group(slot))
            met = [*(key.values if key else ()), *self._values.of(slot)]
            yield Argument(
                name,
                _type(schema, met),
                _names(map(from_python, schema["enum"]) if "enum" in schema else met),
                is_complete="enum" in schema or bool(key and key.is_complete),
                is_optional=place >= count - signature.optional,
                key=key.name if key else "",
            )


def _is_readable(settings: PerceptSettings) -> bool:
    """Whether it is a belief or an event, each of whose arguments is a variable or a constant."""
    percept = settings.percept
    is_flat = all(type(arg) is Var or _names([arg]) for arg in percept.pattern.args)
    return percept.kind != "goal" and is_flat


def _names(terms: Iterable[Term]) -> tuple[Term, ...]:
    return tuple(dict.fromkeys(t for t in terms if isinstance(t, str) or atom_name(t)))


def _type(schema: Mapping[str, Any], met: Sequence[Term]) -> str:
    if "type" in schema:
        return _TYPES.get(str(schema["type"]), "json")
    if met and all(atom_name(value) in ("true", "false") for value in met):
        return "bool"
    return "number" if any(isinstance(value, (int, float)) for value in met) else ""
