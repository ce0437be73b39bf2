"""A table on a terminal of any width, with no name or number broken over lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions
from rich.text import Text

_SHORT = 4  # characters: a column this narrow numbers the rows, and names none
_INDENT = "  "


@dataclass(frozen=True)
class Listing:
    """Takes the first layout that fits: plain columns; each name on a line over its figures; a paragraph a row."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[bool]  # by column
    notes: Sequence[str]
    blanks: Sequence[str]  # cells that a paragraph leaves out

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        width, every = options.max_width, range(len(self.columns))
        yield Text(self.title, style="bold")
        yield from (
            self._grid(every, width)
            or self._grid([i for i in every if i != self._name], width, named=True)
            or self._paragraphs(width)
        )
        yield from (Text(note, style="dim") for note in self.notes)
        yield Text()

    def _width(self, column: int) -> int:
        """A heading may take a line for each word."""
        return max(map(cell_len, [*self.columns[column].split(), *(row[column] for row in self.rows)]), default=0)

    @property
    def _name(self) -> int:
        """The column that says what a row is."""
        texts = (i for i, is_numeric in enumerate(self.numeric) if not is_numeric)
        return next((i for i in texts if any(len(row[i]) > _SHORT for row in self.rows)), 0)

    def _grid(self, shown: Sequence[int], room: int, named: bool = False) -> list[Text]:
        """Empty if it does not fit."""
        indent = _INDENT * named
        widths = {i: self._width(i) for i in shown}
        spare, gaps = room - len(indent) - sum(widths.values()), len(shown) - 1
        if spare < gaps or not shown:
            return []
        gap = " " * (2 if spare >= 2 * gaps else 1)
        spare -= len(gap) * gaps
        for i in sorted(shown, key=lambda i: cell_len(self.columns[i]) - widths[i]):
            if 0 < (more := cell_len(self.columns[i]) - widths[i]) <= spare:
                widths[i], spare = widths[i] + more, spare - more

        def line(cells: Sequence[str]) -> str:
            pads = {i: " " * (widths[i] - cell_len(cells[i])) for i in shown}
            texts = (pads[i] + cells[i] if self.numeric[i] else cells[i] + pads[i] for i in shown)
            return (indent + gap.join(texts)).rstrip()

        headings = [_filled(name.split(), " ", widths.get(i, room)) for i, name in enumerate(self.columns)]
        height = max(len(headings[i]) for i in shown)
        tiers = zip(*(([""] * height + heading)[-height:] for heading in headings), strict=True)
        lines = [*(Text(line(tier), style="bold") for tier in tiers), Text("─" * (room - spare))]
        name, last = self._name, None
        for row in self.rows:
            if named and row[name] != last:
                lines.append(Text(last := row[name]))
            lines.append(Text(line(row)))
        return lines

    def _paragraphs(self, room: int) -> Iterator[Text]:
        name = self._name
        for row in self.rows:
            heading = [cell for cell in row[: name + 1] if cell not in self.blanks]
            yield Text(" ".join(heading))
            pairs = list(zip(self.columns, row, strict=True))[name + 1 :]
            items = [f"{column}: {cell}" for column, cell in pairs if cell not in self.blanks]
            for text in _filled(items, "  ", room - len(_INDENT)):
                parts = [text] if cell_len(_INDENT + text) <= room else _filled(text.split(), " ", room - len(_INDENT))
                yield from (Text(_INDENT + part) for part in parts)


def _filled(items: Sequence[str], gap: str, room: int) -> list[str]:
    """As many whole items on each line as fit."""
    lines: list[str] = []
    for item in items:
        if lines and cell_len(lines[-1] + gap + item) <= room:
            lines[-1] += gap + item
        else:
            lines.append(item)
    return lines
