"""A region with the conditions on each of its parts, drawn in characters for `pdebench check`."""

from collections.abc import Iterator
from string import ascii_letters

import numpy as np

from pdebench.geometry.box import lengths, to_unit
from pdebench.geometry.levels import TOUCH, Levels
from pdebench.geometry.parts import Part
from pdebench.geometry.points import tensor
from pdebench.problem.model import Problem

_COLUMNS, _ROWS = (16, 60), (7, 25)  # the least and the most: with the headings, this fits a terminal of 80 by 40
_CHARACTER = 2  # its height over its width
_INSIDE, _INTERFACE = ".", "+"


def by_conditions(problem: Problem) -> dict[str, list[Part]]:
    """The parts that carry the same conditions, by the text of those. Interfaces come last."""
    groups: dict[str, list[Part]] = {}
    for part in problem.parts:
        text = "; ".join(dict.fromkeys(condition.text for condition in problem.conditions_on(part)))
        groups.setdefault(text or "periodic", []).append(part)
    if surfaces := list(dict.fromkeys(contact.region.surface for contact in problem.contacts)):
        groups["an interface: values and fluxes are continuous"] = surfaces
    return groups


def drawing(problem: Problem) -> Iterator[str]:
    """Beyond the plane, a cut through the middle of the smallest part. The legend follows."""
    assert problem.shape
    box, space, groups = problem.axes, problem.shape.space, by_conditions(problem)
    plane, size = space[:2], lengths(box)[space[:2]]
    columns = int(np.clip(_CHARACTER * _ROWS[1] * size[0] / size[-1], *_COLUMNS))
    counts = np.array([columns, np.clip(columns * size[-1] / size[0] / _CHARACTER, *_ROWS)], int)[: len(plane)]
    lo, cell = np.array([box[d].lo for d in plane]), size / (counts - 1)
    smallest = min(problem.parts, key=lambda part: (part.face is not None, np.ptp(part.seen, axis=0).max()))
    through = problem.shape.corners.mean(axis=0) if smallest.face else smallest.window.mean(axis=0)
    through = np.array([axis.lo for axis in box]) + lengths(box) * to_unit(box, through).round(2)
    points = np.tile(through, (counts.prod(), 1))
    points[:, plane] = lo + cell * tensor([np.arange(float(n)) for n in counts])
    canvas = np.where(problem.shape.contains(points), _INSIDE, " ").reshape(counts)
    marks = [
        _INTERFACE if parts[0].is_interface else ascii_letters.swapcase()[k % 52]
        for k, parts in enumerate(groups.values())
    ]
    marked = [(mark, part) for mark, parts in zip(marks, groups.values(), strict=True) for part in parts]
    for mark, part in sorted(marked, key=lambda pair: -np.ptp(pair[1].seen, axis=0).max()):  # small ones on top
        level = Levels([part.level], box, plane)
        feet = level.onto(points)
        feet = feet[(np.abs(level.linearised(feet)[0][:, 0]) < TOUCH) & part.holds(feet)]
        feet = np.vstack([feet, part.middle]) if len(space) <= 2 else feet
        canvas[tuple(np.rint((feet[:, plane] - lo) / cell).astype(int).T)] = mark
    yield from ("".join(row).rstrip() for row in canvas.reshape(columns, -1).T[::-1])
    directions = [f"{box[d].name} {way}" for d, way in zip(plane, ("across", "up"), strict=False)]
    yield ", ".join([*directions, *(f"cut at {box[d].name} = {through[d].round(9) + 0:.3g}" for d in space[2:])])
    yield from (f"{mark}  {text}" for mark, text in zip(marks, groups, strict=True))
