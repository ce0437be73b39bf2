"""Reference data: points and values from a CSV or NPZ file."""

import csv
import os
import re
import zlib
from collections.abc import Mapping, Sequence
from lzma import LZMAError
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np
import webencodings

from pdebench import limits
from pdebench.errors import ProblemError, located
from pdebench.geometry.box import Box, Interior, lengths, to_unit
from pdebench.problem.model import Unknown
from pdebench.reading.jumps import position
from pdebench.reading.loaded import Reference
from pdebench.reading.spelling import excerpt, plain_name
from pdebench.symbolic.program import Array

_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}(?P<mark>[ ',.])[0-9]{3}((?P=mark)[0-9]{3})*((?!(?P=mark))[.,][0-9]+)?")
_COMPLEX = re.compile(r"\(?(?P<re>.+?)??(?P<im>(?:^[+-]?|(?<![eE])[+-])[0-9.,]+(?:[eE][+-]?[0-9]+)?)\*?[ijI]\)?")
_END_SLACK = 1e-5  # of the box: an end such as π comes rounded to six digits
_TITLE_LINES = 100  # the most that are searched for the headings

# What zipfile, its decompressors and numpy's header parser raise on a damaged file. RuntimeError covers a flipped
# bit that marks a member as encrypted, and MemoryError one that gives an array an absurd shape.
_DAMAGE = (OSError, ValueError, TypeError, EOFError, RuntimeError, MemoryError, OverflowError, SyntaxError)
_UNREADABLE = (*_DAMAGE, BadZipFile, zlib.error, LZMAError, TokenError, csv.Error)


class _Column(NamedTuple):
    """Where the numbers of a coordinate or an unknown may stand."""

    name: str
    whole: str | None = None  # or as a part of this complex quantity

    @property
    def part(self) -> str:
        return self.name.rpartition("_")[2]


def read_reference(path: Path, box: Box, unknowns: Sequence[Unknown]) -> Reference:
    wanted = [*(_Column(axis.name) for axis in box), *(_Column(u.name, u.part_of) for u in unknowns)]
    if not os.path.isfile(path):
        raise ProblemError(f"There is no reference file '{path}'.", "Give its path relative to the problem file.")
    with located(file=str(path)):
        limits.enforce(path.stat().st_size, limits.REFERENCE_BYTES, "The file's size in bytes", "Use fewer points.")
        try:
            table = _npz(path, wanted, len(box)) if path.suffix.lower() == ".npz" else _csv(path.read_bytes(), wanted)
        except ProblemError:
            raise
        except _UNREADABLE as error:
            remedy = "If the file is damaged, save it again: as CSV, or with numpy.savez."
            raise ProblemError(f"Cannot read the data: {error}.", remedy) from None
        if not (len(table) and np.isfinite(table).all()):
            raise ProblemError("The data are empty or not finite.", "Give a number in every column of every row.")
        points = table[:, : len(box)]
        outside = np.abs(to_unit(box, points) - 0.5).max(axis=1) > 0.5 + _END_SLACK
        if outside.any():
            point = position(box, points[outside.argmax()])
            raise ProblemError(f"The point {point} lies outside the domain.", "Check the units and the columns.")
    return Reference(path.name, np.clip(points, [a.lo for a in box], [a.hi for a in box]), table[:, len(box) :])


def within_region(reference: Reference, region: Interior) -> Reference:
    """Points of a curved boundary come rounded, and are moved onto it."""
    points = region.project(reference.points)
    outside = np.abs((points - reference.points) / lengths(region.box)).max(axis=1) > _END_SLACK
    if outside.any():
        point = position(region.box, reference.points[outside.argmax()])
        raise ProblemError(f"The point {point} lies outside the region.", "Leave out such points, or check the units.")
    return Reference(reference.name, points, reference.values)


def _npz(path: Path, wanted: Sequence[_Column], dimension: int) -> Array:
    """`points` and `values`; or an array for each name, of one shape or on the coordinates' tensor grid."""
    names = list(dict.fromkeys(column.whole or column.name for column in wanted))
    with ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    limits.enforce(unpacked, limits.REFERENCE_BYTES, "The unpacked size in bytes", "Use fewer points.")
    with np.load(path, allow_pickle=False) as file:
        if {"points", "values"} <= set(file):
            columns = np.column_stack([file["points"], file["values"]]).T
            for layout in (names, [column.name for column in wanted]):
                if len(columns) == len(layout):
                    return np.column_stack([_array(dict(zip(layout, columns, strict=True)), c) for c in wanted])
        if not all(column.name in file or column.whole in file for column in wanted):
            raise ProblemError(f"The file lacks the arrays {', '.join(names)}.", "Or give 'points' and 'values'.")
        arrays = [_array(file, column) for column in wanted]
    if arrays[-1].shape == tuple(array.size for array in arrays[:dimension]):
        arrays[:dimension] = np.meshgrid(*arrays[:dimension], indexing="ij")
    if len({array.shape for array in arrays}) > 1:
        raise ProblemError("The arrays' shapes differ.", f"Index the values as [{', '.join(names[:dimension])}].")
    return np.column_stack([array.ravel() for array in arrays])


def _array(arrays: Mapping[str, Any], column: _Column) -> Array:
    if column.whole and column.name not in arrays:
        values = np.asarray(arrays[column.whole]).astype(complex, casting="same_kind")
        return values.real if column.part == "re" else values.imag
    values = np.asarray(arrays[column.name]).astype(complex, casting="same_kind")
    if values.imag.any():
        raise ProblemError(f"The data of '{column.name}' are complex, but it is real.", "Save their real part.")
    return values.real


def _csv(content: bytes, wanted: Sequence[_Column]) -> Array:
    # A byte order mark picks UTF-16. Bytes that are not UTF-8, as in a cp1252 title, become U+FFFD.
    text, _ = webencodings.decode(content, "utf-8", errors="replace")
    lines = text.replace("\0", "").splitlines()  # NULs pad ASCII in UTF-32, and in UTF-16 without its mark
    start, delimiter, columns, width = _header(lines, wanted)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    cells: list[tuple[int, str]] = []
    for row in reader:
        line = start + reader.line_num
        row = [plain_name(cell).strip() for cell in row]
        is_comment = re.match("#(\\s|#|$)", lines[line - 1])  # but #N/A is a cell
        if not any(row) or is_comment or (line == start + 1 and not re.search("[0-9#]", lines[start])):  # units
            continue
        if any(row[width:]) or len(row) <= max(index for index, _ in columns):
            remedy = "Give one for each heading. With decimal commas, part the cells with ';'."
            raise ProblemError(f"This row has {len(row)} cells under {width} headings.", remedy, line=line)
        cells += [(line, _plain_number(_part(row[index], part), line)) for index, part in columns]
    # 1,250 and 1.250 are decimals only if the other cells use the same mark.
    marks = {mark: [(line, cell) for line, cell in cells if mark in cell] for mark in ",."}
    if marks[","] and (marks["."] or all(_GROUPED.fullmatch(cell) for _, cell in marks[","])):
        line, cell = next((pair for pair in marks[","] + marks["."] if _GROUPED.fullmatch(pair[1])), marks[","][0])
        cause = f"The mark in '{cell}' may stand for decimals or thousands."
        raise ProblemError(cause, "Use decimal points throughout, and no thousands separators.", line=line)
    return np.array([float(cell.replace(",", ".")) for _, cell in cells]).reshape(-1, len(wanted))


def _part(cell: str, part: str | None) -> str:
    """The `re` or `im` of a cell such as 1.5-2i or (1.5-2j); with None, the cell as it is."""
    if part is None:
        return cell
    match = _COMPLEX.fullmatch(cell.replace(" ", "").replace("−", "-"))
    return (match[part] or "0") if match else cell if part == "re" else "0"


def _plain_number(cell: str, line: int) -> str:
    """Without an accountant's minus, and without thousands separators that can be nothing else."""
    text = re.sub(r"^\((.*)\)$|^([^-]*)-$", r"-\1\2", cell.replace("−", "-"))
    if not _NUMBER.fullmatch(text) and (grouped := _GROUPED.fullmatch(text)):
        text = text.replace(grouped["mark"], "")
    if not _NUMBER.fullmatch(text):
        raise ProblemError(
            f"'{excerpt(cell)}' is not a number.", "Write it like -1234.5, or remove the row.", line=line
        )
    return text


def _header(lines: Sequence[str], wanted: Sequence[_Column]) -> tuple[int, str, list[tuple[int, str | None]], int]:
    """The first line that names every column, below any title: its number, delimiter, columns and width."""
    names = [column.name for column in wanted]
    for number, line in enumerate(lines[:_TITLE_LINES], 1):
        for delimiter in ",;\t| ":
            row = next(csv.reader([line.lstrip("# ")], delimiter=delimiter, skipinitialspace=True))
            headings = [_heading(cell, names) for cell in row]
            found = [_sources(column, headings, names) for column in wanted]
            if all(found):
                if max(map(len, found)) > 1:
                    raise ProblemError("A heading is repeated.", "Keep one of the two columns.", line=number)
                return number, delimiter, [columns[0] for columns in found], len(row)
    raise ProblemError(f"No row holds the headings {', '.join(names)}.", "Put them above the data.", line=1)


def _heading(cell: str, names: Sequence[str]) -> str:
    """Without its unit; and Re(psi) or Re psi as psi_re."""
    text = plain_name(cell).strip()
    part = re.match(r"(re|im)[ (]+(\w+)", text, re.IGNORECASE)
    if part and (name := f"{part[2]}_{part[1].lower()}") in names:
        return name
    return re.sub(r"[(\[].*", "", text).strip()


def _sources(column: _Column, headings: Sequence[str], names: Sequence[str]) -> list[tuple[int, str | None]]:
    """The numbers of the cells that hold the column, each with the part to take of a complex one."""
    if (own := _matches(column.name, headings, names)) or not column.whole:
        return [(index, None) for index in own]
    return [(index, column.part) for index in _matches(column.whole, headings, names)]


def _matches(name: str, headings: Sequence[str], names: Sequence[str]) -> list[int]:
    """Letter case counts only where it tells two names apart, as with T and t."""
    exactly = [i for i, heading in enumerate(headings) if heading == name]
    return exactly or [i for i, h in enumerate(headings) if h.lower() == name.lower() and h not in names]
