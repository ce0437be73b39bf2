"""The rows of a file as a table: which columns it takes, and whether they form a grid."""

from collections.abc import Sequence

import numpy as np

from pdebench.errors import ProblemError
from pdebench.reading.sheets import headings
from pdebench.reading.sheets.cells import is_number
from pdebench.reading.sheets.files import DataFile, Sheet, read_rows, read_sheet, reading, text_lines
from pdebench.reading.sheets.headings import Column, Layout, Source
from pdebench.reading.spelling import excerpt
from pdebench.symbolic.tables import Gridded, Table

_SAME = 1e-9  # of the span: positions of a grid that were computed apart may differ by round-off


def read_table(file: DataFile, names: Sequence[str | None], chosen: Sequence[str]) -> Table:
    """`names` are those that the formula has for the arguments and the value. `chosen` head the last few columns."""
    with reading(file.path):
        if file.path.suffix.lower() == ".npz":
            wanted = [*names[: len(names) - len(chosen)], *chosen]
            if not all(wanted):
                raise ProblemError("The arrays are not named.", 'Write, for example, interp(T, "k.npz", "T", "k").')
            return _table(read_sheet(file, [Column(str(name)) for name in wanted]))
        lines = text_lines(file)
        start, delimiter, width = headings.first_numbers(lines, len(names))
        above = [headings.cells_of(line, delimiter) for line in lines[max(0, start - headings.TITLE_LINES) : start]]
        if width and delimiter != " " and len(first := headings.cells_of(lines[start], delimiter)) > width:
            width = max([width, *(_width(row) for row in above if len(row) == len(first))])  # its last cells are empty
        rows = [row for row in above if _width(row) == width and not any(map(is_number, row))]
        cells = _columns(rows, width, names, chosen)
        titles = [*rows, [""] * width][0]
        sources = {titles[cell].strip() or f"column {cell + 1}": Source(cell, None) for cell in cells}
        if len(sources) < len(cells):
            sources = {f"column {cell + 1}": Source(cell, None) for cell in cells}
        return _table(read_rows(file.path, lines, Layout(start, delimiter, width, sources)))


def _width(row: Sequence[str]) -> int:
    return max((i + 1 for i, cell in enumerate(row) if cell.strip()), default=0)


def _columns(rows: Sequence[list[str]], width: int, names: Sequence[str | None], chosen: Sequence[str]) -> list[int]:
    """By heading where there is one. If the file has no column to spare, the rest follow from left to right."""
    first = len(names) - len(chosen)
    found = [_headed(rows, name, any_case=len(names) > 2) if name else None for name in names[:first]]
    found += [_headed(rows, name, any_case=True) for name in chosen]
    known = ", ".join(f"'{excerpt(cell.strip())}'" for row in rows[:1] for cell in row[:width]) or "none"
    for name, cell in zip(chosen, found[first:], strict=True):
        if cell is None:
            raise ProblemError(f"No column has the heading '{excerpt(name)}'.", f"The headings are: {known}.", line=1)
    if width < len(names):
        cause = f"The table needs {len(names)} columns of numbers, and the file has {width}."
        raise ProblemError(cause, "Give a row for each point: its arguments, and then the value.", line=1)
    free = [cell for cell in range(width) if cell not in found]
    if len(free) != width - len(names) + found.count(None) or (None in found and width > len(names)):
        raise ProblemError(
            f"It is not clear which {len(names)} of the {width} columns are meant. The headings are: {known}.",
            'Name them after the file, the value last: interp(t, "weather.csv", "hour", "air"). '
            "A table of two arguments takes a row for each point, not a matrix.",
            line=1,
        )
    return [free.pop(0) if cell is None else cell for cell in found]


def _headed(rows: Sequence[list[str]], name: str, any_case: bool) -> int | None:
    """Letter case counts for a lone argument, as t and T may head one table."""
    for row in reversed(rows):
        plain = [headings.heading(cell, ()) for cell in row]
        cells = [i for i, cell in enumerate(row) if cell.strip() == name] or headings.matches(name, plain, ())
        if cells := [i for i in cells if any_case or name in (plain[i], row[i].strip())]:
            if len(cells) > 1:
                raise ProblemError(f"The heading '{excerpt(name)}' is repeated.", "Keep one of the columns.", line=1)
            return cells[0]
    return None


def _table(sheet: Sheet) -> Table:
    """The rows may come in any order."""
    *positions, values = sheet.filled(list(sheet.columns)).T
    knots, indices = [], []
    for name, x in zip(sheet.columns, positions, strict=False):
        ordered = np.unique(x)
        knots.append(ordered[np.append(True, np.diff(ordered) > _SAME * np.ptp(x) * (len(positions) > 1))])
        indices.append(knots[-1].searchsorted(x, side="right") - 1)
        if len(knots[-1]) < 2:
            raise ProblemError(f"'{name}' has one value only.", "A table needs two or more, to interpolate between.")
    shape = tuple(map(len, knots))
    _, kept, owners = np.unique(np.ravel_multi_index(indices, shape), return_index=True, return_inverse=True)
    for row in np.flatnonzero(values != values[kept][owners])[:1]:
        earlier = f" on line {sheet.lines[kept[owners[row]]]}" if sheet.lines else " elsewhere"
        remedy = "Keep one of the rows. For a step, move one of them a little, or use where(...)."
        raise sheet.error(int(row), f"This point has another value{earlier}.", remedy)
    if len(kept) == np.prod(shape, dtype=float):
        return Gridded(sheet.path.name, knots, values[kept].reshape(shape))
    if len(knots) > 2:
        raise ProblemError("The rows do not fill a grid.", "Only a table of two arguments may be scattered.")
    from pdebench.symbolic.scattered import Scattered  # scipy.spatial is slow to import

    return Scattered(sheet.path.name, np.column_stack(positions)[kept], values[kept])
