"""Finding and decoding the files that people save: plans, settings, scenarios and tables."""

import os
from functools import partial
from math import inf
from pathlib import Path
from typing import Final

from charset_normalizer import from_bytes

from volition.plans.program import LoadError, Place, Problem, Source

_decode: Final = partial(
    from_bytes,
    cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
    preemptive_behaviour=False,
    steps=1,
    chunk_size=1,
    threshold=inf,
)
"""Goes by the byte order mark, or else takes the first of UTF-8 and Windows-1252 that fits. The
library's judgement of how natural a text looks is turned off, since it misjudges short files."""


def about(path: Path, message: str, advice: str = "") -> Problem:
    """A problem with a file as a whole."""
    return Problem(Place(Source(str(path), "")), message, advice)


def warning_about(path: Path, message: str, advice: str = "") -> Problem:
    """A warning about a file as a whole."""
    return Problem(Place(Source(str(path), "")), message, advice, "warning")


def entry(folder: Path, name: str) -> Path:
    """The file or folder of that name or, if there is none, one that differs only in case."""
    path = folder / name
    if os.path.lexists(path):
        return path
    wanted = path.name.lower()
    return next((path.with_name(n) for n in names_in(path.parent) if n.lower() == wanted), path)


def files_in(folder: Path, suffix: str) -> list[Path]:
    """The files in a folder whose names have this ending, in any letter case."""
    return [folder / name for name in names_in(folder) if name.lower().endswith(suffix)]


def names_in(folder: Path) -> list[str]:
    """In order, without the hidden ones: editors and macOS leave ".#a.asl" and "._a.asl" about."""
    try:
        return sorted(name for name in os.listdir(folder) if name[0] != ".")  # noqa: PTH208
    except (OSError, ValueError):
        return []


class TextFile:
    """A file's text, with one kind of line ending and no byte order mark. Raises ``LoadError``."""

    def __init__(self, path: Path) -> None:
        try:
            found = _decode(path.read_bytes()).best()
        except OSError as error:
            raise LoadError([about(path, f"cannot read this file: {error.strerror}")]) from None
        if found is None or "\0" in str(found)[:2]:  # NULs are UTF-16 without its mark.
            message = "this file is not text in UTF-8, Windows-1252, or UTF-16 with its mark"
            raise LoadError([about(path, message, "Save it as UTF-8.")])
        self.path, self.encoding = path, found.encoding
        self.text = str(found).replace("\r\n", "\n").replace("\r", "\n")

    def warnings(self) -> list[Problem]:
        """A warning, if the file may have been decoded with the wrong encoding."""
        if self.text.isascii():
            return []
        from unicodedata import is_normalized

        if self.encoding == "cp1252":
            message = "this file is not UTF-8, so it is read as Windows-1252"
            advice = "Save it as UTF-8: in any other encoding, its letters are misread."
        elif not is_normalized("NFC", self.text):
            message = "this file has an accent that is a separate character from its letter"
            advice = "Type that letter again, or it will not match the same letter in a topic."
        else:
            return []
        return [warning_about(self.path, message, advice)]


def read_text(path: Path) -> str:
    """A file's decoded text. Raises ``LoadError``."""
    return TextFile(path).text
