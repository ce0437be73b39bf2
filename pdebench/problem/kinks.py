"""Where tables of the coordinates kink, and how far the meshes follow that.

Few kinks become breakpoints. Many need no conditions of their own, as the data are continuous: a march stops at each,
and a spectral mesh on one axis has a cut at each. On more axes they are left to refinement.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pdebench import limits
from pdebench.geometry.box import Box, space_axes
from pdebench.geometry.coordinates import Coordinate
from pdebench.geometry.points import bisected
from pdebench.problem.conductivities import kinked_coefficients
from pdebench.problem.model import Problem
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.kinks import FEW, Kinks, kinks_of, lookups, written_out
from pdebench.symbolic.program import Array, Program
from pdebench.symbolic.tables import Gridded

_FEW_EACH = {1: FEW, 2: 15, 3: 5}  # by the number of axes with kinks, so that there are at most 256 cells
_MOST_CUTS = {False: 20_000, True: 300}  # of a lone axis of space, by whether there is a march: seconds of work
_MOST_CROSSINGS = 5_000_000  # of knots by one argument, which may oscillate
_SAMPLES = 4096  # intervals of an axis, on each of which an argument is taken to be monotone
_BISECTIONS = 44  # from there to the last bit
_APART = 1e-12  # of an axis's magnitude: closer positions are one


def _arguments(formulas: Sequence[Expr]) -> Iterator[tuple[Expr, Kinks]]:
    """Those of gridded tables that depend on one coordinate alone."""
    for node in lookups(formulas):
        for k, z in enumerate(node.args if isinstance(node.value.table, Gridded) else ()):
            if not z.has_field and z.axes.bit_count() == 1:
                yield z, kinks_of(node.value.table, k)


def _crossings(z: Expr, knots: Array, box: Box, d: int) -> Array:
    """The positions along axis d at which z passes a knot."""
    program = Program([z])

    def at(x: Array) -> Array:
        return np.asarray(program([x] * len(box))[0])

    x = np.linspace(box[d].lo, box[d].hi, _SAMPLES + 1)
    passed = knots.searchsorted(at(x))
    counts = np.abs(np.diff(passed))
    limits.enforce(counts.sum(), _MOST_CROSSINGS, f"The number of kinks along '{box[d].name}'", "Use fewer rows.")
    interval = np.repeat(np.arange(_SAMPLES), counts)
    number = np.arange(len(interval)) - (np.cumsum(counts) - counts)[interval]
    levels, falls = knots[np.minimum(passed[:-1], passed[1:])[interval] + number], (np.diff(passed) < 0)[interval]
    if z.op == "coord":
        return np.asarray(levels)
    above, below = x[interval + 1 - falls], x[interval + falls]
    return bisected(lambda middle: at(middle) > levels, above, below, _BISECTIONS)[1]


def _positions(formulas: Sequence[Expr], box: Box, d: int, kind: str | None = None) -> Array:
    """Strictly inside the axis, ascending. `kind` names one of the flags of `Kinks`."""
    own = [(z, kinks) for z, kinks in _arguments(formulas) if z.depends_on(d)]
    if not own:
        return np.empty(0)
    found = [_crossings(z, kinks.knots[getattr(kinks, kind) if kind else slice(None)], box, d) for z, kinks in own]
    x, gap = np.sort(np.concatenate(found)), _APART * max(abs(box[d].lo), abs(box[d].hi))
    return np.asarray(x[(np.diff(x, prepend=box[d].lo) > gap) & (x < box[d].hi - gap)])


def table_breaks(formulas: Sequence[Expr], box: Box, d: int) -> list[float]:
    """All kinks along axis d if they are few; else the sharp ones, if those are."""
    axes = {z.axes for z, kinks in _arguments(formulas) if len(kinks.knots)}
    for kind in (None, "sharp") if 1 << d in axes else ():
        if len(found := _positions(formulas, box, d, kind)) <= _FEW_EACH.get(len(axes), 1):
            return [float(x) for x in found]
    return []


def _is_loose(node: Expr, box: Box, axes: Sequence[int]) -> bool:
    """Whether a table of the coordinates has kinks across these axes that are no breakpoints."""
    if not isinstance(node.value.table, Gridded) or any(z.axes.bit_count() > 1 for z in node.args):
        return True
    return any(len(_new(_positions([node], box, d), box[d])) for d in axes)


def loose_tables(problem: Problem) -> list[Expr]:
    """The tables of space whose kinks are neither breakpoints nor curves that a mesh can follow."""
    box, tables = problem.axes, (node for node in lookups(problem.residuals) if not node.has_field)
    return [n for n in tables if _is_loose(n, box, space_axes(box)) and (n.axes.bit_count() < 2 or written_out(n) is n)]


def can_be_lifted(formula: Expr, problem: Problem) -> bool:
    """A lift carries the kinks of its data through the region, where their second derivatives would go unseen."""
    axes = [d for d in range(len(problem.axes)) if d != problem.time or any(own[d] > 1 for own in problem.orders)]
    return not any(_is_loose(node, problem.axes, axes) for node in lookups([formula]) if not node.has_field)


def jumps_anywhere(problem: Problem) -> bool:
    """Whether a table, or a kink in an unknown, makes an equation rough at places that no breakpoint marks."""
    tables = lookups(equation.expanded for equation in problem.equations)
    if any(node.has_field or _is_loose(node, problem.axes, range(len(problem.axes))) for node in tables):
        return True
    return not problem.linear and bool(kinked_coefficients(problem))


def converges_erratically(problem: Problem) -> bool:
    """A mesh may happen to meet a kink well, and so agree with the next by chance."""
    tables, coefficients = lookups(problem.residuals), {} if problem.linear else kinked_coefficients(problem)
    if tables and loose_tables(problem):
        return True
    others = {node.value.table for node in tables if node.has_field}
    if not coefficients:
        return bool(others)
    from pdebench.problem.kirchhoff import leaves_no_kinks  # which other problems never load

    return bool(others - {node.value.table for node in lookups(coefficients.values())}) or not leaves_no_kinks(problem)


def table_cuts(problem: Problem, d: int) -> Array:
    """The kinks along axis d at which a march stops or a spectral mesh is cut, other than breakpoints."""
    box, marched = problem.axes, problem.evolution.time if problem.evolution else problem.time
    if not lookups(problem.residuals):
        return np.empty(0)
    found = _new(_positions(problem.residuals, box, d, "marked"), box[d])
    is_lone = len(box) - (marched is not None) == 1
    return found if d == marched or (is_lone and len(found) <= _MOST_CUTS[marched is not None]) else np.empty(0)


def _new(positions: Array, axis: Coordinate) -> Array:
    gaps = np.abs(positions[:, None] - axis.breaks).min(axis=1, initial=np.inf)
    return np.asarray(positions[gaps > _APART * max(abs(axis.lo), abs(axis.hi))])
