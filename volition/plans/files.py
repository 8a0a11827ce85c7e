"""Finding and decoding the files that people save: plans, settings, scenarios and tables."""

import codecs
import os
from contextlib import suppress
from pathlib import Path
from typing import Final

from volition.plans.program import LoadError, Place, Problem, Source

_MARKS: Final = {
    codecs.BOM_UTF32_LE: "utf_32",  # It begins like the mark of UTF-16.
    codecs.BOM_UTF32_BE: "utf_32",
    codecs.BOM_UTF16_LE: "utf_16",
    codecs.BOM_UTF16_BE: "utf_16",
    codecs.BOM_UTF8: "utf_8_sig",
}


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


def _decode(data: bytes) -> tuple[str, str] | None:
    """The text and its encoding: that of its byte order mark, or else the first that fits."""
    marked = [encoding for mark, encoding in _MARKS.items() if data.startswith(mark)]
    for encoding in marked or ("utf_8", "cp1252"):
        with suppress(UnicodeError):
            return data.decode(encoding), encoding
    return None


class TextFile:
    """A file's text, with one kind of line ending and no byte order mark. Raises ``LoadError``."""

    def __init__(self, path: Path) -> None:
        try:
            found = _decode(path.read_bytes())
        except OSError as error:
            raise LoadError([about(path, f"cannot read this file: {error.strerror}")]) from None
        if found is None or "\0" in found[0][:2]:  # NULs are UTF-16 without its mark.
            message = "this file is not text in UTF-8, Windows-1252, or UTF-16 with its mark"
            raise LoadError([about(path, message, "Save it as UTF-8.")])
        self.path = path
        text, self.encoding = found
        self.text = text.replace("\r\n", "\n").replace("\r", "\n")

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
