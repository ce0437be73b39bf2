"""Points of the problem's region, and values there, from a data file."""

from collections.abc import Sequence

import numpy as np

from pdebench.geometry.box import Box, Interior, lengths, to_unit
from pdebench.problem.model import Problem, Unknown
from pdebench.reading.jumps import position
from pdebench.reading.loaded import Reference
from pdebench.reading.sheets.files import DataFile, Sheet, read_sheet
from pdebench.reading.sheets.headings import Column
from pdebench.symbolic.program import Array

_END_SLACK = 1e-5  # of the box: an end such as π comes rounded to six digits


def load_reference(file: DataFile, problem: Problem) -> Reference:
    sheet = read_sheet(file, columns_of(problem.axes, problem.dependents))
    values = sheet.filled([unknown.name for unknown in problem.dependents])
    return Reference(
        file.path.name, points_in(sheet, problem.axes, None if problem.is_box else problem.interior), values
    )


def columns_of(box: Box, unknowns: Sequence[Unknown] = (), *, optional: bool = False) -> list[Column]:
    """The coordinates and the unknowns. With `optional`, any of the unknowns will do."""
    return [*(Column(axis.name) for axis in box), *(Column(u.name, u.part_of, optional) for u in unknowns)]


def points_in(sheet: Sheet, box: Box, region: Interior | None = None) -> Array:
    """The sheet's points. Those of a boundary come rounded, and are moved onto it; one outside is refused."""
    given = sheet.filled([axis.name for axis in box])

    def refuse(outside: Array, where: str, remedy: str) -> None:
        for row in np.flatnonzero(outside)[:1]:
            raise sheet.error(int(row), f"The point {position(box, given[row])} lies outside the {where}.", remedy)

    refuse(
        np.abs(to_unit(box, given) - 0.5).max(axis=1) > 0.5 + _END_SLACK, "domain", "Check the units and the columns."
    )
    points = np.clip(given, [axis.lo for axis in box], [axis.hi for axis in box])
    if region is None:
        return points
    moved = region.project(points)
    far = np.abs((moved - points) / lengths(box)).max(axis=1) > _END_SLACK
    refuse(far, "region", "Leave out such points, or check the units.")
    return moved
