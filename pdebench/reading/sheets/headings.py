"""Where the data of a text file start, what parts their cells, and which column is which."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from pdebench.errors import ProblemError
from pdebench.reading.sheets.cells import is_number
from pdebench.reading.spelling import plain_name

if TYPE_CHECKING:
    from _csv import Reader

BLANK = re.compile(r"""[\s",;|\x1a]*$""")  # \x1a ended files under DOS
COMMENT = re.compile(r"\s*[#%](\s|[#%]|$)")  # below headings, #1 may be a label
ANY_COMMENT = re.compile(r"\s*(%|#(?!N/A|[A-Z/0]+[!?]))")  # but #N/A and #REF! are cells
_DELIMITERS = ";\t|, "  # those first that can be nothing else
TITLE_LINES = 100  # the most that are searched for the headings
_UNIT = re.compile(r"\s+(\([^()]*\)|\[[^][]*\]|@ \S+)")  # and COMSOL's `@ t=1`
_STARTS_WITH_NUMBER = re.compile(r"""[\s"',;|]*[-+−(]?[.,]?\d""")


class Column(NamedTuple):
    """Numbers that are wanted from a file."""

    name: str
    whole: str | None = None  # they may also stand as a part of this complex quantity
    optional: bool = False

    @property
    def part(self) -> str:
        return self.name.rpartition("_")[2]


class Source(NamedTuple):
    cell: int
    part: str | None  # to take of a complex number


class Layout(NamedTuple):
    start: int  # lines above the data
    delimiter: str
    width: int
    sources: dict[str, Source]
    comment: re.Pattern[str] = COMMENT


def rows(lines: Sequence[str], delimiter: str) -> Reader:
    spaced = (line.replace("\t", " ").strip() for line in lines) if delimiter == " " else lines
    return csv.reader(spaced, delimiter=delimiter, skipinitialspace=True)


def cells_of(line: str, delimiter: str) -> list[str]:
    """Of a line of headings, which may be a comment. Between spaces, a unit is no cell."""
    line = line.lstrip("#% ")
    return next(rows([_UNIT.sub("", line) if delimiter == " " else line], delimiter), [])


def suffices(found: Sequence[str], wanted: Sequence[Column]) -> bool:
    """Every column that is needed, and one of the optional ones if there are any."""
    optional = [column.name in found for column in wanted if column.optional]
    return all(column.name in found for column in wanted if not column.optional) and (any(optional) or not optional)


def listed(wanted: Sequence[Column]) -> str:
    needed, optional = (
        dict.fromkeys(c.whole or c.name for c in wanted if c.optional is flag) for flag in (False, True)
    )
    either = f"one of {', '.join(optional)}" if len(optional) > 1 else "".join(optional)
    return ", ".join([*needed, either] if either else needed)


def by_headings(lines: Sequence[str], wanted: Sequence[Column]) -> Layout:
    """The line that names the columns, below any title. A title may mention them too."""
    found: Layout | None = None
    for number, line in enumerate(lines[:TITLE_LINES], 1):
        if found and _STARTS_WITH_NUMBER.match(line):
            break
        if not (found and COMMENT.match(line)):
            layout = _as_headings(line, number, wanted)
            if layout and not (found and len(layout.sources) < len(found.sources)):
                found = layout
    if found is None:
        remedy = "Put them above the data, or name the columns: {file: ..., columns: [...]}."
        raise ProblemError(f"No row holds the headings {listed(wanted)}.", remedy, line=1)
    return found


def _as_headings(line: str, number: int, wanted: Sequence[Column]) -> Layout | None:
    layouts = []
    for delimiter in _DELIMITERS:
        row = cells_of(line, delimiter)
        if suffices(list(sources := _sources(row, wanted, number)), wanted):
            layouts.append(Layout(number, delimiter, len(row), sources))
    return next((layout for layout in layouts if layout.width > 1), layouts[0] if layouts else None)


def by_names(lines: Sequence[str], names: Sequence[str], wanted: Sequence[Column]) -> Layout:
    """The user names the columns from left to right. Headings that the file has are passed over."""
    sources = _sources(names, wanted, None)
    if not suffices(list(sources), wanted):
        raise ProblemError(f"'columns' must hold {listed(wanted)}.", "Name the file's columns from left to right.")
    start, delimiter, width = first_numbers(lines, len({source.cell for source in sources.values()}))
    if width > len(names):
        remedy = "Name every column. Any other name, such as _, leaves one out."
        raise ProblemError(f"This row has {width} cells, but 'columns' has {len(names)}.", remedy, line=start + 1)
    return Layout(start, delimiter, len(names), sources, ANY_COMMENT)


def first_numbers(lines: Sequence[str], least: int) -> tuple[int, str, int]:
    """The first row of data: the number of lines above it, its delimiter and its width.

    A row with fewer than `least` numbers is a title such as `Station,42` if words follow it, and else faulty data.
    """
    first = None
    for start, line in enumerate(lines):
        if ANY_COMMENT.match(line) or BLANK.match(line):
            continue
        delimiter, row = _parted(line)
        count = sum(map(is_number, row))
        first = (first or (start, delimiter, len(row))) if count else None
        if count >= least or (first and start > first[0] + TITLE_LINES):
            break
    return first or (len(lines), _DELIMITERS[0], 0)


def _parted(line: str) -> tuple[str, list[str]]:
    """At the first delimiter that gives a number; else not at all."""
    for delimiter in (d for d in _DELIMITERS if d in line and (d != " " or _STARTS_WITH_NUMBER.match(line))):
        row = next(rows([line.rstrip(f"{delimiter} ")], delimiter), [])
        is_spaced = delimiter == "," and any(re.fullmatch(r"[0-9]+\s+[-+]?[0-9]+", cell) for cell in row)  # 0,5 1,5
        if any(map(is_number, row)) and not is_spaced:
            return delimiter, row
    return _DELIMITERS[0], [line]


def _sources(row: Sequence[str], wanted: Sequence[Column], line: int | None) -> dict[str, Source]:
    names = [column.name for column in wanted]
    headings = [heading(cell, names) for cell in row]
    found = {}
    for column in wanted:
        own = [Source(index, None) for index in matches(column.name, headings, names)]
        parts = [Source(index, column.part) for index in matches(column.whole, headings, names)] if column.whole else []
        found[column.name] = own or parts
    found = {name: sources for name, sources in found.items() if sources}
    if suffices(list(found), wanted) and max(map(len, found.values())) > 1:
        raise ProblemError("A heading is repeated.", "Keep one of the two columns.", line=line)
    return {name: sources[0] for name, sources in found.items()}


def heading(cell: str, names: Sequence[str]) -> str:
    """Without its unit; and Re(psi) or Re psi as psi_re."""
    text = plain_name(cell).strip()
    part = re.match(r"(re|im)[ (]+(\w+)", text, re.IGNORECASE)
    if part and (name := f"{part[2]}_{part[1].lower()}") in names:
        return name
    return re.sub(r"[(\[].*", "", text).strip()


def matches(name: str, headings: Sequence[str], names: Sequence[str]) -> list[int]:
    """Letter case counts only where it tells two names apart, as with T and t."""
    exactly = [i for i, heading in enumerate(headings) if heading == name]
    return exactly or [i for i, h in enumerate(headings) if h.lower() == name.lower() and h not in names]
