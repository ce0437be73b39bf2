"""A data file, CSV or NPZ, as named columns whose rows know their line."""

import csv
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from lzma import LZMAError
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import webencodings

from pdebench import limits
from pdebench.errors import ProblemError, located
from pdebench.reading.document import Entry
from pdebench.reading.folder import Folder
from pdebench.reading.sheets import cells, headings
from pdebench.reading.sheets.headings import BLANK, Column, Layout
from pdebench.reading.spelling import plain_name
from pdebench.symbolic.program import Array

KEYS = ("file", "columns")
_BLOCK = 100_000  # cells that are held as strings of their own at one time

# What zipfile, its decompressors and numpy's header parser raise on a damaged file. RuntimeError covers a flipped
# bit that marks a member as encrypted, and MemoryError one that gives an array an absurd shape.
_DAMAGE = (OSError, ValueError, TypeError, EOFError, RuntimeError, MemoryError, OverflowError, SyntaxError)
_UNREADABLE = (*_DAMAGE, BadZipFile, zlib.error, LZMAError, TokenError, csv.Error)


@dataclass(frozen=True)
class DataFile:
    path: Path
    content: bytes
    columns: tuple[str, ...] = ()  # their names from left to right, in place of headings


@dataclass(frozen=True, eq=False)
class Sheet:
    """Columns of one length, with NaN for an empty cell."""

    path: Path
    columns: Mapping[str, Array]
    lines: Sequence[int] | None = None  # of each row; an NPZ file has none

    def error(self, row: int, cause: str, remedy: str) -> ProblemError:
        return ProblemError(cause, remedy, str(self.path), self.lines[row] if self.lines else None)

    def filled(self, names: Sequence[str]) -> Array:
        """These columns side by side. An empty cell in them is refused."""
        table = np.column_stack([self.columns[name] for name in names])
        for row, column in np.argwhere(np.isnan(table))[:1]:
            raise self.error(
                row, f"The cell of '{names[column]}' is empty or NaN.", "Give a number, or remove the row."
            )
        return table


def data_file(entry: Entry, folder: Folder, what: str, other_keys: Sequence[str] = ()) -> DataFile:
    """From `NAME` or `{file: NAME, columns: [...]}`, where NAME is relative to `folder`."""
    example = "{file: export.dat, columns: [x, y, u]}"
    keys = entry.mapping(example, (*KEYS, *other_keys)) if isinstance(entry.value, dict) else {"file": entry}
    if "file" not in keys:
        raise entry.error(f"The {what} file is not named.", f"Write, for example, {example}")
    name, items = keys["file"].text("a file name"), keys["columns"].items() if "columns" in keys else []
    with located(line=entry.line):
        content = folder.read(name, what)
    return DataFile(folder.path_of(name), content, tuple(plain_name(item.text("a column's name")) for item in items))


def read_sheet(file: DataFile, wanted: Sequence[Column]) -> Sheet:
    """The wanted columns. Of the optional ones, the file must hold one, and the sheet has only those that it holds."""
    with reading(file.path):
        if file.path.suffix.lower() == ".npz":
            return _checked(Sheet(file.path, _npz(file.content, wanted)))
        lines = text_lines(file)
        layout = headings.by_names(lines, file.columns, wanted) if file.columns else headings.by_headings(lines, wanted)
        return read_rows(file.path, lines, layout)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """All that can go wrong with the file becomes a `ProblemError` that names it."""
    with located(file=str(path)):
        try:
            yield
        except ProblemError:
            raise
        except _UNREADABLE as error:
            remedy = "If the file is damaged, save it again: as CSV, or with numpy.savez."
            raise ProblemError(f"Cannot read the data: {error}.", remedy) from None


def text_lines(file: DataFile) -> list[str]:
    if file.path.suffix.lower() in (".xls", ".xlsx", ".ods", ".numbers"):
        raise ProblemError("A workbook cannot be read.", "Save the sheet as CSV.")
    # A byte order mark picks UTF-16. Bytes that are not UTF-8, as in a cp1252 title, become U+FFFD.
    text, _ = webencodings.decode(file.content, "utf-8", errors="replace")
    return str(text).replace("\0", "").splitlines()  # NULs pad ASCII in UTF-32, and in UTF-16 without its mark


def read_rows(path: Path, lines: Sequence[str], layout: Layout) -> Sheet:
    start, delimiter, width, sources, comment = layout
    indices = [source.cell for source in sources.values()]
    parts = [(index, part) for index, part in sources.values() if part]
    # Between spaces an empty cell leaves no trace, so a short row is safe only if no other column comes first.
    narrowest = width if delimiter == " " and max(indices) >= len(set(indices)) else max(indices) + 1
    kept = [n for n in range(start, len(lines)) if not (BLANK.match(lines[n]) or comment.match(lines[n]))]
    if kept and _is_units(lines[kept[0]]):
        del kept[0]
    reader = headings.rows([lines[n] for n in kept], delimiter)
    numbers: list[int] = []
    blocks: list[str] = []
    block: list[str] = []
    for row in reader:
        numbers.append(kept[reader.line_num - 1] + 1)
        if len(row) != width and (len(row) < narrowest or "".join(row[width:]).strip()):
            remedy = "Give one for each heading. With decimal commas, part the cells with ';'."
            raise ProblemError(
                f"This row has {len(row)} cell{'s' * (len(row) > 1)} under {width} headings.", remedy, line=numbers[-1]
            )
        if len(block) > _BLOCK:
            blocks.append("\n".join(block))
            block.clear()
        if parts:
            block += [cells.complex_part(row[index], part) if part else row[index] for index, part in sources.values()]
        else:
            block += map(row.__getitem__, indices)
    if not numbers:
        raise ProblemError("The data are empty.", "Give a row of numbers below the headings.")
    if len(numbers) < len(kept):
        _check_quotes(lines, sorted(set(kept) - {number - 1 for number in numbers}), layout)
    table = cells.numbers("\n".join([*blocks, "\n".join(block)]), numbers, len(indices))
    return _checked(Sheet(path, dict(zip(sources, table.T, strict=True)), numbers))


def _check_quotes(lines: Sequence[str], continued: Sequence[int], layout: Layout) -> None:
    """A note in quotes may run over several lines. But a quote that is never closed swallows the rows below it."""
    for n in (n + 1 for n in continued):
        row = lines[n].split(layout.delimiter) if n < len(lines) else []
        if len(row) >= layout.width and all(cells.is_number(row[source.cell]) for source in layout.sources.values()):
            raise ProblemError("A quote opens here, and takes in the next row.", "Close it, or remove it.", line=n)


def _is_units(line: str) -> bool:
    """A row such as `m, W/m2` below the headings. `#N/A` is a spreadsheet's failed number."""
    return not re.search(r"[\d#]", re.sub(r"(?<=[^\W\d])\^?-?\d\b|\b1/(?=[^\W\d])", "", line))


def _checked(sheet: Sheet) -> Sheet:
    for name, column in sheet.columns.items():
        if not column.size:
            raise ProblemError("The data are empty.", "Give at least one row.")
        if np.isinf(column).any():
            raise sheet.error(int(np.isinf(column).argmax()), f"A value of '{name}' is not finite.", "Remove it.")
    return sheet


def _npz(content: bytes, wanted: Sequence[Column]) -> dict[str, Array]:
    """`points` and `values`; or an array for each name, of one shape or on the tensor grid of the first few."""
    with ZipFile(BytesIO(content)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    limits.enforce(unpacked, limits.REFERENCE_BYTES, "The unpacked size in bytes", "Use fewer points.")
    with np.load(BytesIO(content), allow_pickle=False) as file:
        if "points" in file:
            columns = np.column_stack([file[key] for key in ("points", "values") if key in file]).T
            for names in (list(dict.fromkeys(c.whole or c.name for c in wanted)), [c.name for c in wanted]):
                if len(columns) == len(names):
                    return {column.name: _array(dict(zip(names, columns, strict=True)), column) for column in wanted}
        found = {column.name: _array(file, column) for column in wanted if column.name in file or column.whole in file}
    if not headings.suffices(list(found), wanted):
        raise ProblemError(f"The file lacks the arrays {headings.listed(wanted)}.", "Or give 'points' and 'values'.")
    arrays = list(found.values())
    dimension = arrays[-1].ndim
    if arrays[-1].shape == tuple(array.size for array in arrays[:dimension]):
        arrays[:dimension] = np.meshgrid(*arrays[:dimension], indexing="ij")
    if len({array.shape for array in arrays}) > 1:
        order = ", ".join(list(found)[:dimension])
        raise ProblemError("The arrays' shapes differ.", f"Index the values as [{order}].")
    return {name: array.ravel() for name, array in zip(found, arrays, strict=True)}


def _array(arrays: Mapping[str, Any], column: Column) -> Array:
    if column.whole and column.name not in arrays:
        values = np.asarray(arrays[column.whole]).astype(complex, casting="same_kind")
        return values.real if column.part == "re" else values.imag
    values = np.asarray(arrays[column.name]).astype(complex, casting="same_kind")
    if values.imag.any():
        raise ProblemError(f"The data of '{column.name}' are complex, but it is real.", "Save their real part.")
    return values.real
