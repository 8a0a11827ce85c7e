"""A template's table of agents, and the beliefs by which plans read a row of it."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Final

from volition.agent.homes import homes_at
from volition.agent.layout import CONFIG, TABLE, about
from volition.beliefs.walking import structures
from volition.config import load_config
from volition.config.reading import Row, read_text
from volition.plans.loader import load
from volition.plans.program import Clause, LoadError, Place, Problem, Program, Source
from volition.social.messages import is_name
from volition.terms.convert import from_python
from volition.terms.model import Functor, atom_name, struct

MAX_ROWS: Final = 200_000
MAX_BYTES: Final = 100 * 2**20
_PARAMETER: Final = Functor.of("parameter", 2)
_NUMBER: Final = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")


def read_table(path: Path) -> list[dict[str, str]]:
    """Each row by column. Raises ``LoadError``, which shows no cell but a name."""
    if path.stat().st_size > MAX_BYTES:
        raise LoadError([about(path, f"this table is larger than {MAX_BYTES >> 20} MB")])
    text = read_text(path)
    text = re.sub(r"\Asep=.$", "", text, flags=re.MULTILINE)  # a hint that some write for Excel
    heading = text.lstrip().partition("\n")[0]
    separator = max(",;\t", key=heading.count)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    lines = (cells for line in reader if any(cells := [cell.strip() for cell in line]))
    try:
        return list(_rows(lines, separator))
    except (ValueError, csv.Error) as error:
        line = max(reader.line_num, 1)
        place = Place(Source(str(path), "\n" * line), line - 1)
        raise LoadError([Problem(place, str(error))]) from None


def _rows(lines: Iterator[list[str]], separator: str) -> Iterator[dict[str, str]]:
    columns = [re.sub(r"[\s-]+", "_", cell.lower()) for cell in next(lines, [])]
    while columns and not columns[-1]:
        columns.pop()
    if "name" not in columns:
        raise ValueError("the first line names the columns, and one of them must be name")
    for place, column in enumerate(columns, 1):
        if not re.fullmatch(r"[a-z][a-z0-9_]*", column) or columns.count(column) > 1:
            raise ValueError(f"column {place} needs a heading of its own, in a-z, 0-9 and _")
    names = set[str]()
    for cells in lines:
        if any(cells[len(columns) :]):
            raise ValueError(f"this row has too many cells; put one with {separator!r} in quotes")
        if any(re.fullmatch(r"-?[0-9.]+(,[0-9.]+)+", cell) for cell in cells):
            raise ValueError("a number in this row has a comma; write it like 4.5 or 1200")
        row = dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))
        if not is_name(name := row["name"]) or name in (".", ".."):
            raise ValueError(
                "this row needs a name: up to 200 printable characters, without /, + or #"
            )
        if name in names:
            raise ValueError(f"two rows are named {name}")
        if len(names) == MAX_ROWS:
            raise ValueError(f"a table holds at most {MAX_ROWS:,} agents")
        names.add(name)
        yield row
    if not names:
        raise ValueError("this table lists no agent")


def first_wrong_row(path: Path) -> list[Problem]:
    """The mistakes in ``agent.toml`` for the first of a template's agents that has any."""
    for home in homes_at(path):
        try:
            load_config(home.folder / CONFIG, home.parameters, allow_unset=True)
        except LoadError as error:
            return [
                replace(p, message=f"for the agent {home.name}, {p.message}")
                for p in error.problems
            ]
    return []


class Template:
    """A template's plan files, parsed and checked once for all of its agents."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._versions = _versions(program)
        self.problems: list[Problem] | None = None
        """What checking them has found."""
        # Columns that no plan file names, such as a password, never become beliefs.
        self._columns = {
            column: program.place(part) or clause.place
            for clause in program.clauses
            for part in structures(clause.term)
            if part.functor is _PARAMETER and (column := atom_name(part.args[0]))
        }

    @property
    def is_current(self) -> bool:
        """Whether it is sound, and none of its files has changed."""
        return not self._program.problems and self._versions == _versions(self._program)

    def program_for(self, row: Row) -> Program:
        """The plans, after ``parameter(Column, Value)`` for each cell that is filled in."""
        facts, problems = [], list(self._program.problems)
        for column, place in self._columns.items():
            if column not in row:
                message, advice = f"{TABLE} has no column {column}", f"It has {', '.join(row)}."
                problems.append(Problem(place, message, advice, "warning"))
            elif cell := row[column]:
                value = json.loads(cell) if column != "name" and _NUMBER.fullmatch(cell) else cell
                fact = struct("parameter", struct(column), from_python(value))
                facts.append(Clause("belief", fact, place))
        return replace(self._program, clauses=facts + self._program.clauses, problems=problems)


_templates: Final[dict[object, Template]] = {}


def template(files: list[Path], search: list[Path], libraries: list[tuple[Path, str]]) -> Template:
    """The one for these arguments of ``load``."""
    key = (tuple(files), tuple(search), tuple(libraries))
    if key not in _templates or not _templates[key].is_current:
        _templates[key] = Template(load(files, search, libraries))
    return _templates[key]


def _versions(program: Program) -> list[bytes | None]:
    return [path.read_bytes() if path.is_file() else None for path in program.files]
