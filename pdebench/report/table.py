"""One table model, written for the terminal, Markdown, LaTeX and CSV. Every cell is plain text, never markup."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from rich import box
from rich.console import Group, JustifyMethod
from rich.table import Table as RichTable
from rich.text import Text

from pdebench.errors import printable


@dataclass(frozen=True)
class Number:
    """Rounded for the eye, and whole for a spreadsheet."""

    text: str
    value: float
    spread: str = ""  # the range of the samples, for which a terminal has no room

    def __str__(self) -> str:
        return f"{self.text} ({self.spread})" if self.spread else self.text


Cell = str | Number
DASH = "–"

_UNBROKEN = 14  # characters: in a terminal, a column this narrow is never folded, so that numbers stay whole
_PARAGRAPH, _WIDEST = (
    40,
    80,
)  # characters: in LaTeX a longer column is set as a paragraph, up to a landscape page's half
_EM_PER_CHARACTER = 0.35  # in the document's small type
_TENTH = 0.0995  # the least that rounds to 0.10 in two digits


def scientific(value: float | None, bound: bool = False) -> Cell:
    if value is None:
        return DASH
    text = f"{value:.3g}" if 0.1 <= abs(value) < 1000 or not value else re.sub(r"e\+?(-?)0?", r"e\1", f"{value:.2e}")
    return f"<{text}" if bound else Number(text, value)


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

    @cached_property
    def texts(self) -> list[list[str]]:
        return [[printable(str(cell)) for cell in row] for row in self.rows]

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], Number) for row in self.rows)

    def without_empty(self, *optional: str) -> Table:
        """Drop each of these columns that holds only dashes."""
        kept = [
            i for i, name in enumerate(self.columns) if name not in optional or any(row[i] != DASH for row in self.rows)
        ]
        return replace(
            self, columns=[self.columns[i] for i in kept], rows=[[row[i] for i in kept] for row in self.rows]
        )

    def terminal(self) -> Group:
        texts = [[printable(c.text if isinstance(c, Number) else c) for c in row] for row in self.rows]
        table = RichTable(box=box.SIMPLE_HEAD, padding=0, show_edge=False)
        for i, name in enumerate(self.columns):
            widest = max((len(text) for text in [*name.split(), *(row[i] for row in texts)]), default=1)
            justify: JustifyMethod = "right" if self.is_numeric(i) else "left"
            table.add_column(
                Text(name), justify=justify, width=widest if widest <= _UNBROKEN else None, overflow="fold"
            )
        for row in texts:
            table.add_row(*map(Text, row))
        notes = (Text(printable(note), style="dim") for note in self.notes)
        return Group(Text(printable(self.title), style="bold"), table, *notes, Text())

    def markdown(self) -> str:
        rule = ["--:" if self.is_numeric(i) else "---" for i in range(len(self.columns))]
        rows = [list(map(markdown_text, self.columns)), rule, *(list(map(markdown_text, row)) for row in self.texts)]
        body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        return "\n\n".join([f"## {markdown_text(self.title)}", body, *map(markdown_text, self.notes)]) + "\n"

    def latex(self) -> str:
        widths = [max((len(row[i]) for row in self.texts), default=0) for i in range(len(self.columns))]
        spec = "".join(
            "r"
            if self.is_numeric(i)
            else f"p{{{min(n, _WIDEST) * _EM_PER_CHARACTER:.0f}em}}"
            if n > _PARAGRAPH
            else "l"
            for i, n in enumerate(widths)
        )
        head, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in [self.columns, *self.texts])
        lines = [rf"\subsection*{{{latex_text(self.title)}}}", rf"\begin{{longtable}}{{{spec}}}", r"\toprule", head]
        lines += [r"\midrule", *("{}" + row for row in rows), r"\bottomrule", r"\end{longtable}"]
        return "\n".join([*lines, *(latex_text(note) + r"\par" for note in self.notes)]) + "\n"

    def csv(self) -> str:
        stream = io.StringIO()
        csv.writer(stream).writerows([map(_csv_cell, row) for row in [self.columns, *self.rows]])
        return stream.getvalue()


def stacked(tables: Sequence[Table]) -> Table:
    """One under the other, with their titles in a first column. A dash stands where a table lacks a column."""

    def keys(table: Table) -> list[tuple[str, int]]:  # an unknown may have the name of another column
        return [(name, table.columns[:i].count(name)) for i, name in enumerate(table.columns)]

    columns = list(dict.fromkeys(key for table in tables for key in keys(table)))
    rows = []
    for table in tables:
        for row in table.rows:
            cells = dict(zip(keys(table), row, strict=True))
            rows.append([table.title, *(cells.get(key, DASH) for key in columns)])
    return Table("", ["table", *(name for name, _ in columns)], rows)


def markdown_text(text: str) -> str:
    text = re.sub(r"[\\`*\[\]|#$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
    return text.replace("&", "&amp;").replace("<", "&lt;")


_LATEX = {c: "\\" + c for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "–": "--",
    "µ": r"$\mu$",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "Δ": r"$\Delta$",
    "∞": r"$\infty$",
    "ε": r"$\varepsilon$",
    "μ": r"$\mu$",
    "φ": r"$\phi$",
    "π": r"$\pi$",
    "λ": r"$\lambda$",
    "Ψ": r"$\Psi$",
    "†": r"\dag{}",
    '"': "''",
    "`": "'",
}


def latex_text(text: str) -> str:
    """Characters that pdfLaTeX has no glyph for are written by their code."""
    return "".join(
        _LATEX.get(c, c if c.isascii() or ("À" <= c <= "ÿ" and c not in "ÐÞðþ") else f"(U+{ord(c):04X})")
        for c in printable(text)
    )


def latex_document(tables: Sequence[Table]) -> str:
    preamble = [r"\documentclass{article}", r"\usepackage[landscape,margin=15mm]{geometry}"]
    preamble += [r"\usepackage{booktabs,longtable}", r"\parindent=0pt\tabcolsep=3pt", r"\begin{document}\scriptsize"]
    return "\n".join([*preamble, *(table.latex() for table in tables), r"\end{document}", ""])


def _csv_cell(cell: Cell) -> float | str:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(cell, Number):
        return cell.value
    text = "" if cell == DASH else printable(cell)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
