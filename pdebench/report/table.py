"""One table model, written for the terminal, Markdown, LaTeX and CSV. Every cell is plain text, never markup."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isfinite

from pdebench.errors import printable
from pdebench.report.latex import tabular
from pdebench.report.terminal import Listing

DASH = "–"

_ROWS_ON_A_PAGE = 30  # in small type, even if each takes two lines
_TENTH = 0.0995  # the least that rounds to 0.10 in two digits


@dataclass(frozen=True)
class Number:
    """Rounded for the eye, and whole for a spreadsheet."""

    text: str
    value: float
    spread: str = ""  # the range of the samples, for which a terminal has no room
    note: str = ""  # for a spreadsheet: what the text says beyond the value

    def __str__(self) -> str:
        return f"{self.text} ({self.spread})" if self.spread else self.text


Cell = str | Number


def scientific(value: float | None, bound: bool = False) -> Cell:
    if value is None:
        return DASH
    text = f"{value:.3g}" if 0.1 <= abs(value) < 999.5 or not value else re.sub(r"e\+?(-?)0?", r"e\1", f"{value:.2e}")
    return Number(f"<{text}", value, note="upper bound") if bound else Number(text, value)


def decimal(value: float | None, places: int = 2) -> Cell:
    return DASH if value is None else Number(f"{value:z.{places}f}", value)


def duration(seconds: float | None) -> Cell:
    if seconds is None:
        return DASH
    scale, unit = (1, "s") if seconds >= _TENTH else (1e3, "ms") if seconds >= _TENTH / 1e3 else (1e6, "µs")
    return Number(f"{float(f'{seconds * scale:.2g}'):g} {unit}", seconds)


def whole(count: int | None) -> Cell:
    return DASH if count is None else Number(str(count), count)


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = field(default_factory=list)
    sheet: str = ""  # tables with the same sheet share a CSV file
    optional: Sequence[str] = ()  # columns that only the CSV file keeps if they are empty
    most_shown: int | None = None  # rows; only the CSV file keeps more

    @cached_property
    def texts(self) -> list[list[str]]:
        return [[printable(str(cell)) for cell in row] for row in self.rows]

    @cached_property
    def numeric(self) -> list[bool]:
        """By column."""
        return [any(isinstance(row[i], Number) for row in self.rows) for i in range(len(self.columns))]

    def without_empty(self, *optional: str) -> Table:
        """Drop each of these columns that holds only dashes."""
        kept = [
            i for i, name in enumerate(self.columns) if name not in optional or any(row[i] != DASH for row in self.rows)
        ]
        return replace(
            self, columns=[self.columns[i] for i in kept], rows=[[row[i] for i in kept] for row in self.rows]
        )

    @property
    def shown(self) -> Table:
        return replace(self, rows=self.rows[: self.most_shown]).without_empty(*self.optional)

    def terminal(self) -> Listing:
        table = self.shown
        rows = [list(map(_brief, row)) for row in table.rows]
        columns, notes = (list(map(printable, texts)) for texts in (table.columns, self.notes))
        return Listing(printable(self.title), columns, rows, table.numeric, notes, blanks=("", DASH))

    def markdown(self) -> str:
        table = self.shown
        head, *body = (list(map(markdown_text, row)) for row in [table.columns, *table.texts])
        rule = ["--:" if is_numeric else "---" for is_numeric in table.numeric]
        lines = "\n".join(f"| {' | '.join(row)} |" for row in [head, rule, *body])
        return "\n\n".join([f"## {markdown_text(self.title)}", lines, *map(markdown_text, self.notes)]) + "\n"

    def latex(self) -> str:
        """The bare `tabular`. The ranges of a row stand under it, since a page has no room beside."""
        table, rows = self.shown, []
        for row in table.rows:
            rows.append(list(map(_brief, row)))
            if any(spreads := [f"({c.spread})" if isinstance(c, Number) and c.spread else "" for c in row]):
                rows.append(spreads)
        return tabular(table.columns, rows, table.numeric)

    def latex_pages(self) -> list[str]:
        """A `tabular` cannot be broken over pages, so a long table takes several."""
        table = self.shown
        starts = range(0, len(table.rows), _ROWS_ON_A_PAGE)
        return [replace(table, rows=table.rows[i : i + _ROWS_ON_A_PAGE], optional=()).latex() for i in starts]

    def csv(self) -> str:
        """A column of numbers holds nothing else. What more its cells say stands in a last column, NAME note."""
        columns, notes = [], []
        for i, (name, is_numeric) in enumerate(zip(self.columns, self.numeric, strict=True)):
            cells = [row[i] for row in self.rows]
            columns.append([_csv_text(name), *map(_csv_number if is_numeric else _csv_text, cells)])
            if is_numeric and any(remarks := list(map(_csv_note, cells))):
                notes.append([_csv_text(f"{name} note"), *remarks])
        stream = io.StringIO()
        csv.writer(stream).writerows(zip(*columns, *notes, strict=True))
        return stream.getvalue()


def _brief(cell: Cell) -> str:
    return printable(cell.text if isinstance(cell, Number) else cell)


def stacked(tables: Sequence[Table]) -> Table:
    """One under the other, with their titles in a first column. A dash stands where a table lacks a column."""

    def keys(table: Table) -> list[tuple[str, int]]:  # an unknown may have the name of another column
        return [(name, table.columns[:i].count(name)) for i, name in enumerate(table.columns)]

    columns = list(dict.fromkeys(key for table in tables for key in keys(table)))
    rows: list[list[Cell]] = []
    for table in tables:
        own = {key: i for i, key in enumerate(keys(table))}
        rows += ([table.title, *[row[own[key]] if key in own else DASH for key in columns]] for row in table.rows)
    return Table("", ["table", *(name for name, _ in columns)], rows)


def markdown_text(text: str) -> str:
    text = re.sub(r"[\\`*\[\]|#$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
    return text.replace("&", "&amp;").replace("<", "&lt;")


def _csv_number(cell: Cell) -> float | str:
    return cell.value if isinstance(cell, Number) and isfinite(cell.value) else ""


def _csv_note(cell: Cell) -> str:
    if isinstance(cell, Number) and isfinite(cell.value):
        return _csv_text(cell.note or cell.spread)
    return _csv_text(cell)


def _csv_text(cell: Cell) -> str:
    """A spreadsheet would run text that starts like a formula."""
    text = "" if cell == DASH else printable(str(cell))
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
