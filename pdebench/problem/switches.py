"""Where piecewise data switch: breakpoints along one coordinate, and curves across several."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pdebench import limits
from pdebench.geometry.box import Box, lengths
from pdebench.geometry.levels import is_switch
from pdebench.geometry.points import bisected
from pdebench.problem.cells import Cells, Enclosure, spread_over
from pdebench.problem.kinks import table_breaks
from pdebench.problem.model import Feature
from pdebench.symbolic.expression import Expr, const, transform, walk
from pdebench.symbolic.kinks import written_out
from pdebench.symbolic.program import Array, evaluate

DISTINCT = 1e-12
"""Positions closer than this share of their axis's magnitude are one: formulas for the same point round apart."""

_FAN = 64  # parts of a cell in a search along lines: numpy takes as long for one as for these
_LEVELS = 7  # of that search, which reach DISTINCT
_BISECTIONS = 24  # from there to the last bit
_MOST_BRACKETS = 4096  # more mean that the bounds are loose, or that there are more jumps than the limit allows
_OUTLINE = 128  # cells that trace a curve well enough to tell its extent
_CHORDS = 8  # lines through each part of a curve, on which its distance to the next is measured
_NODES_ACROSS = 4  # that a grid needs between two curves to see what lies there


def _tests(formulas: Sequence[Expr]) -> list[Expr]:
    return list(dict.fromkeys(node.args[0] for node in walk(formulas) if is_switch(node)))


def _may_switch(least: Array, most: Array) -> Any:
    return (least <= 0) & (most >= 0) & (least < most)


def find_breaks(formulas: Sequence[Expr], box: Box, d: int) -> tuple[float, ...]:
    """The inner positions at which a switch that depends on coordinate d alone changes, or a table kinks."""
    axis, breaks = box[d], table_breaks(formulas, box, d)
    gap = DISTINCT * max(abs(axis.lo), abs(axis.hi))
    for test in (test for test in _tests(formulas) if test.axes == 1 << d):
        found = sorted([*breaks, *_roots(Enclosure(test, len(box)), Cells.whole(box), d)[:, d].tolist()])
        breaks = []
        for position in found:
            if min(position - (breaks[-1] if breaks else axis.lo), axis.hi - position) > gap:
                breaks.append(position)
        limits.enforce(len(breaks), limits.BREAKPOINTS, f"The number of jumps along '{axis.name}'", "Smooth them.")
    return tuple(breaks)


def _roots(z: Enclosure, lines: Cells, d: int) -> Array:
    """The points of these lines along axis d at which z changes sign, however close together they lie."""
    for _ in range(_LEVELS):
        if len(lines) > _MOST_BRACKETS:
            break
        lines = lines.split(d, _FAN)
        lines = lines[_may_switch(*z.plain(lines.lo, lines.hi)[0])]
    brackets = [np.empty((2, 0, z.dimension))]
    for sign in (1, -1):  # a test may be 0 along a whole stretch, and leave it either way
        lo = np.where(np.arange(z.dimension) == d, lines.lo, lines.centres)
        hi = np.where(np.arange(z.dimension) == d, lines.hi, lines.centres)
        at_lo, at_hi = sign * z.at(lo) > 0, sign * z.at(hi) > 0
        brackets.append(np.where(at_lo[:, None], [hi, lo], [lo, hi])[:, at_lo != at_hi])
    outside, inside = np.concatenate(brackets, axis=1)
    signs, steps = np.sign(z.at(inside)), _BISECTIONS * (1 + (len(lines) > _MOST_BRACKETS))
    return bisected(lambda middle: signs * z.at(middle) > 0, inside, outside, steps)[1]


def find_curves(formulas: Sequence[Expr], box: Box) -> dict[Enclosure, Cells]:
    """Each switch in several coordinates that changes inside the box, with cells that cover where it does."""
    curves = {}
    for z in (Enclosure(test, len(box)) for test in _tests([*map(written_out, formulas)]) if test.axes.bit_count() > 1):
        cells = Cells.whole(box)
        while 0 < len(cells) < _OUTLINE and (cells.widths / lengths(box)).min() > DISTINCT:
            cells = cells.split(_longest(cells, z.z, box))
            cells = cells[_may_switch(*z(cells)[:2])]
        if len(cells) >= _OUTLINE:  # fewer are a point at which the test only touches 0
            curves[z] = cells
    return curves


def _longest(cells: Cells, z: Expr, box: Box) -> int:
    """The axis along which the cells are longest, against the extent that they cover together."""
    shares = cells.widths[0] / (cells.hi.max(axis=0) - cells.lo.min(axis=0))
    return int(np.argmax([share * z.depends_on(d) for d, share in enumerate(shares + cells.widths[0] / lengths(box))]))


def between_curves(curves: dict[Enclosure, Cells], box: Box) -> Iterator[Feature]:
    """Small shapes and thin strips, as wide as the typical chord from a curve to the next crossing of any."""
    for z, outline in curves.items():
        for part in outline.clusters():
            through = part.centres[spread_over(len(part), _CHORDS)]
            spacing, middles = np.full(len(box), np.inf), []
            for d in (d for d in range(len(box)) if z.z.depends_on(d)):
                if chords := list(_chords(list(curves), through, box, d)):
                    spacing[d] = np.median([width for width, _ in chords]) / _NODES_ACROSS
                    middles += [middle for _, middle in chords]
            if middles:
                yield Feature(part.lo.min(axis=0), part.hi.max(axis=0), spacing, np.array(middles))


def _chords(curves: Sequence[Enclosure], through: Array, box: Box, d: int) -> Iterator[tuple[float, Array]]:
    """For the line along axis d through each point: the length and middle of its shortest chord between curves."""
    along = np.arange(len(box)) == d
    lines = Cells(np.where(along, box[d].lo, through), np.where(along, box[d].hi, through))
    roots = np.concatenate([_roots(z, lines, d) for z in curves])
    for point in through:
        x = np.sort(roots[(roots == point)[:, ~along].all(axis=1), d])
        gaps = np.where(np.diff(x) > DISTINCT * box[d].length, np.diff(x), np.inf)
        if np.isfinite(gaps).any():
            yield float(gaps.min()), np.where(along, x[gaps.argmin()] + gaps.min() / 2, point)


def restrict(formula: Expr, cell: Box) -> Expr:
    """The formula inside a cell that no breakpoint crosses, continued smoothly onto the cell's faces."""
    off_centre = 0.48231  # at the centre, a test such as x^2 > 0 may fail for a moment
    inside = np.array([[a.lo + off_centre * a.length for a in cell]])

    def settle(node: Expr) -> Expr:
        if not is_switch(node) or node.axes.bit_count() != 1:
            return node
        value, argument = evaluate([node, node.args[0]], inside)[0]
        return float(np.sign(argument)) * node.args[0] if node.value == "abs" else const(value)

    return transform(formula, settle)
