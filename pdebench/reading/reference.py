"""Reference data: points and values from a CSV or NPZ file."""

import csv
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from pdebench import limits
from pdebench.errors import ProblemError, located
from pdebench.geometry.box import Box, to_unit
from pdebench.reading.loaded import Reference
from pdebench.reading.spelling import plain_name
from pdebench.symbolic.program import Array

_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}(?P<mark>[ ',.])[0-9]{3}((?P=mark)[0-9]{3})*((?!(?P=mark))[.,][0-9]+)?")


def read_reference(path: Path, box: Box, unknowns: Sequence[str]) -> Reference:
    names = [*(axis.name for axis in box), *unknowns]
    if not os.path.isfile(path):
        raise ProblemError(f"There is no reference file '{path}'.", "Give its path relative to the problem file.")
    with located(file=str(path)):
        limits.enforce(path.stat().st_size, limits.REFERENCE_BYTES, "The file's size in bytes", "Use fewer points.")
        try:
            table = _npz(path, names, len(box)) if path.suffix.lower() == ".npz" else _csv(path.read_bytes(), names)
        except ProblemError:
            raise
        except (OSError, ValueError, TypeError, EOFError, BadZipFile, csv.Error) as error:
            raise ProblemError(f"Cannot read the data: {error}.", "Save them as CSV or with numpy.savez.") from None
        if not (len(table) and np.isfinite(table).all()):
            raise ProblemError("The data are empty or not finite.", "Give a number in every column of every row.")
        points = table[:, : len(box)]
        outside = np.abs(to_unit(box, points) - 0.5).max(axis=1) > 0.5 + 1e-5  # ends such as π come rounded
        if outside.any():
            point = ", ".join(f"{name} = {x:g}" for name, x in zip(names, points[outside.argmax()], strict=False))
            raise ProblemError(f"The point {point} lies outside the domain.", "Check the units and the columns.")
    return Reference(path.name, np.clip(points, [a.lo for a in box], [a.hi for a in box]), table[:, len(box) :])


def _npz(path: Path, names: Sequence[str], dimension: int) -> Array:
    """`points` and `values`; or an array for each name, of one shape or on the coordinates' tensor grid."""
    with np.load(path, allow_pickle=False) as file:
        unpacked = sum(member.file_size for member in file.zip.infolist())
        limits.enforce(unpacked, limits.REFERENCE_BYTES, "The unpacked size in bytes", "Use fewer points.")
        if {"points", "values"} <= set(file):
            table = np.column_stack([file["points"], file["values"]]).astype(float, casting="same_kind")
            if table.shape[1] == len(names):
                return table
        if not set(names) <= set(file):
            raise ProblemError(f"The file lacks the arrays {', '.join(names)}.", "Or give 'points' and 'values'.")
        arrays = [file[name].astype(float, casting="same_kind") for name in names]
    if arrays[-1].shape == tuple(array.size for array in arrays[:dimension]):
        arrays[:dimension] = np.meshgrid(*arrays[:dimension], indexing="ij")
    if len({array.shape for array in arrays}) > 1:
        raise ProblemError("The arrays' shapes differ.", f"Index the values as [{', '.join(names[:dimension])}].")
    return np.column_stack([array.ravel() for array in arrays])


def _csv(content: bytes, names: Sequence[str]) -> Array:
    lines = content.decode(json.detect_encoding(content), errors="replace").splitlines()
    start, delimiter, columns, width = _header(lines, names)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    cells: list[tuple[int, str]] = []
    for row in reader:
        line = start + reader.line_num
        row = [plain_name(cell).strip() for cell in row]
        is_comment = re.match("#(\\s|#|$)", lines[line - 1])  # but #N/A is a cell
        if not any(row) or is_comment or (line == start + 1 and not re.search("[0-9#]", lines[start])):  # units
            continue
        if any(row[width:]) or len(row) <= max(columns):
            remedy = "Give one for each heading. With decimal commas, part the cells with ';'."
            raise ProblemError(f"This row has {len(row)} cells under {width} headings.", remedy, line=line)
        cells += [(line, _plain_number(row[column], line)) for column in columns]
    # 1,250 and 1.250 are decimals only if the other cells use the same mark.
    marks = {mark: [(line, cell) for line, cell in cells if mark in cell] for mark in ",."}
    if marks[","] and (marks["."] or all(_GROUPED.fullmatch(cell) for _, cell in marks[","])):
        line, cell = next((pair for pair in marks[","] + marks["."] if _GROUPED.fullmatch(pair[1])), marks[","][0])
        cause = f"The mark in '{cell}' may stand for decimals or thousands."
        raise ProblemError(cause, "Use decimal points throughout, and no thousands separators.", line=line)
    return np.array([float(cell.replace(",", ".")) for _, cell in cells]).reshape(-1, len(names))


def _plain_number(cell: str, line: int) -> str:
    """Without an accountant's minus, and without thousands separators that can be nothing else."""
    text = re.sub(r"^\((.*)\)$|^([^-]*)-$", r"-\1\2", cell.replace("−", "-"))
    if not _NUMBER.fullmatch(text) and (grouped := _GROUPED.fullmatch(text)):
        text = text.replace(grouped["mark"], "")
    if not _NUMBER.fullmatch(text):
        raise ProblemError(f"'{cell[:40]}' is not a number.", "Write it like -1234.5, or remove the row.", line=line)
    return text


def _header(lines: Sequence[str], names: Sequence[str]) -> tuple[int, str, list[int], int]:
    """The first line that names every column, below any title: its number, delimiter, columns and width."""
    for number, line in enumerate(lines[:100], 1):
        for delimiter in ",;\t| ":
            row = next(csv.reader([line.lstrip("# ")], delimiter=delimiter, skipinitialspace=True))
            headings = [re.sub(r"[(\[].*", "", plain_name(cell)).strip() for cell in row]  # without units
            # Letter case counts only where it tells two names apart, as with T and t.
            found = [
                [i for i, h in enumerate(headings) if h == name]
                or [i for i, h in enumerate(headings) if h.lower() == name.lower() and h not in names]
                for name in names
            ]
            if all(found):
                if max(map(len, found)) > 1:
                    raise ProblemError("A heading is repeated.", "Keep one of the two columns.", line=number)
                return number, delimiter, [columns[0] for columns in found], len(row)
    raise ProblemError(f"No row holds the headings {', '.join(names)}.", "Put them above the data.", line=1)
