"""The one exception that makes a step of a plan fail."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from volition.terms.model import Term


class Failure(Exception):
    """A step cannot be done. Its plan fails with ``error(Id)`` and ``error_msg(Text)``."""

    def __init__(self, error: str, message: str, annots: tuple[Term, ...] = ()) -> None:
        super().__init__(message)
        self.error = error
        self.message = message
        self.annots = annots
