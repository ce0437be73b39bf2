"""A table on a terminal of any width, with no name or number broken over lines."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions
from rich.text import Text

_SHORT = 5  # characters of a row's number
_MOST_TIERS = 3  # lines of a heading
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

    @property
    def _name(self) -> int:
        """The column that says what a row is: the first, or the second if the first only numbers the rows."""
        is_numbering = all(len(row[0]) <= _SHORT and not row[0].isalpha() for row in self.rows)
        return int(is_numbering and len(self.columns) > 1 and not self.numeric[1])

    def _grid(self, shown: Sequence[int], room: int, named: bool = False) -> list[Text]:
        """With headings on as few lines as fit. Empty if none do."""
        indent, gaps = _INDENT * named, len(shown) - 1
        cells = {i: max((cell_len(row[i]) for row in self.rows), default=0) for i in shown}
        for height in range(1, _MOST_TIERS + 1):
            headings = {i: _tiers(self.columns[i], height, cells[i]) for i in shown}
            widths = {i: max(cells[i], *map(cell_len, headings[i])) for i in shown}
            if (spare := room - len(indent) - sum(widths.values())) >= gaps >= 0:
                break
        else:
            return []
        gap = "  " if spare >= 2 * gaps else " "

        def line(texts: Sequence[str] | Mapping[int, str]) -> str:
            pads = {i: " " * (widths[i] - cell_len(texts[i])) for i in shown}
            padded = (pads[i] + texts[i] if self.numeric[i] else texts[i] + pads[i] for i in shown)
            return (indent + gap.join(padded)).rstrip()

        lines = [Text(line({i: headings[i][k] for i in shown}), style="bold") for k in range(height)]
        lines.append(Text("─" * (room - spare + len(gap) * gaps)))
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


def _tiers(heading: str, height: int, room: int) -> list[str]:
    """On so many lines, of which the first may be empty. They are no wider than `room`, if that can be."""
    words = heading.split()
    while len(lines := _filled(words, " ", room)) > height:
        room += 1
    return [""] * (height - len(lines)) + lines
