"""The building blocks of each part's section in ``agent.toml``."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, PlainValidator, ValidationInfo

from volition.plans.parser import parse_term
from volition.plans.program import LoadError
from volition.terms.durations import parse_duration
from volition.terms.model import Struct


class Settings(BaseModel):
    """A section of ``agent.toml``. It refuses unknown keys, and its errors never echo a value."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        defer_build=True,  # an agent does not pay at start-up for sections that it lacks
    )


class Mistake(ValueError):
    """Raised by a validator, to give advice or to blame a key below the one being checked."""

    def __init__(self, message: str, *key: str | int, advice: str = "") -> None:
        super().__init__(message)
        self.key = key
        self.advice = advice


class Mistakes(ValueError):
    """Everything that one validator found."""

    def __init__(self, mistakes: list[Mistake]) -> None:
        super().__init__("; ".join(map(str, mistakes)))
        self.mistakes = mistakes


def _duration(value: object) -> float:
    if not isinstance(value, str):
        raise ValueError('a duration is text with a unit, like "500ms", "10s" or "1h30m"')
    return parse_duration(value)


def _literal(value: object) -> Struct:
    if not isinstance(value, str):
        raise ValueError('this must be text that holds a literal, like "temp(Room, T)"')
    advice = 'Write a name in lower case and its arguments, like "temp(Room, T)".'
    try:
        term = parse_term(value)
    except LoadError as error:
        raise Mistake(error.problems[0].message, advice=advice) from None
    if not isinstance(term, Struct) or not term.functor.plain:
        raise Mistake("this is not a literal", advice=advice)
    if term.functor.ns == "bdi":
        raise ValueError("only plan files can declare anything in bdi::")
    return term


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", ""), path)


LocalPath = Annotated[Path, AfterValidator(_beside_the_file)]
"""A path that, if relative, starts from the agent's folder."""

Duration = Annotated[float, PlainValidator(_duration)]
"""Text such as ``"1h30m"``, held as milliseconds."""

LiteralTerm = Annotated[Struct, PlainValidator(_literal)]
"""Text such as ``"temp(Room, T)"``, held as a term. It is never in ``bdi::``."""
