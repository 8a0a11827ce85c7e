"""The shape that an answer must have."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Final, Literal

from pydantic import BaseModel, Field, FiniteFloat, ValidationError, create_model

from volition.reasoning.asking.dialogue import Options
from volition.reasoning.menu import Schema, record
from volition.reasoning.replies import Reply
from volition.terms.errors import Failure

Text = Annotated[str, Field(min_length=1)]

PLAIN: Final[Mapping[str, Any]] = {
    "number": int | FiniteFloat,
    "bool": bool,
    "list": list[str],
    "verdict": create_model("Verdict", reason=(str, ...), passed=(bool, ...)),
    "parts": Annotated[list[Text], Field(min_length=1, max_length=8)],
}
_SCALAR: Final = {"anyOf": [{"type": kind} for kind in ("string", "number", "boolean")]}


class Contract:
    """A model of ``tools.py``, or a plain value, which travels as ``{"answer": ...}``."""

    def __init__(self, model: type[BaseModel], plain: bool = False) -> None:
        self._model = model
        self._plain = plain
        self.schema = strict(model.model_json_schema())

    @classmethod
    def of(cls, options: Options, models: Mapping[str, type[BaseModel]]) -> "Contract | None":
        """The one that the options name, if any."""
        name = options.contract
        if options.one_of:
            kind: Any = Literal[tuple(options.one_of)]
        elif name is None:
            return None
        elif name in models:
            return cls(models[name])
        elif (kind := PLAIN.get(name)) is None:
            known = ", ".join([*models, *PLAIN])
            raise Failure("action_failed", f"there is no contract {name}; there are {known}")
        return cls(create_model("Answer", answer=(kind, ...)), plain=True)

    def describe(self) -> str:
        """For the prompt, since local servers do not show a model its schema."""
        return f"Answer only with JSON that fits this schema: {compact(self.schema)}"

    def read(self, reply: Reply) -> Any:
        """The answer as JSON's values. Raises ``ValueError`` with what to tell the model."""
        try:
            answer = self._model.model_validate_json(json.dumps(reply.document()))
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
            raise ValueError("; ".join(faults)) from None
        value = answer.model_dump(mode="json")
        return value["answer"] if self._plain else value


def strict(schema: Mapping[str, Any]) -> Schema:
    """As hosted servers want it: every key required and no other allowed, and each value typed."""
    out = {key: value for key, value in schema.items() if key not in ("title", "default")}
    for key in out.keys() & {"properties", "$defs"}:
        out[key] = {name: strict(part) for name, part in out[key].items()}
    for key in out.keys() & {"anyOf", "oneOf"}:
        out["anyOf"] = [strict(part) for part in out.pop(key)]
    if isinstance(out.get("items"), dict):
        out["items"] = strict(out["items"])
    if "properties" in out:
        out |= record(out["properties"])
    return out if out.keys() - {"description"} else out | _SCALAR


def compact(value: Any) -> str:
    """JSON in few tokens."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
