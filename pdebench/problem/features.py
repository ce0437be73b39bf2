"""Narrow peaks and fronts in the data, and how fast the data oscillate.

exp(-r²/w²) is narrow only through its outer function, and its argument is smooth. So each such function has a
window of arguments in which it varies, and cells are split until the argument's bounds cross little of that window.
A factor in front does not matter: a seed of 1e-9 is found like any other, as it may grow.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pdebench.geometry.box import Box, lengths, sample
from pdebench.geometry.points import quasi_random, tensor
from pdebench.problem.cells import Cells, Enclosure, spread_over
from pdebench.problem.model import Feature
from pdebench.problem.switches import DISTINCT
from pdebench.symbolic.expression import Expr, call, given, walk
from pdebench.symbolic.intervals import Bounds
from pdebench.symbolic.kinks import FEW, OUTLIER, bends
from pdebench.symbolic.program import Array, evaluate
from pdebench.symbolic.tables import Gridded, Lookup

NARROW = 0.05
"""Data that need nodes closer than this share of an axis could slip through the first grids."""

_MOST_CELLS = 2048  # enough for hundreds of pulses; a ridge would need more at every level
_BEAM = 64  # cells that are followed from there on, to learn how thin the ridge is
_LANDMARKS = 32  # points kept on each feature
_OVERFLOW = 700.0  # an exponent past this is no peak: it is masked, or in a divisor that is searched itself
_WAVE_SAMPLES, _PHASE_STEP = 32, 1e-7  # points, and the share of the box over which a phase's slope is taken
_TABLE_STEP = 0.75  # of a table's range: the change that a few nodes can follow, as loose bounds measure it
_ROUGH = 0.02  # of a table's range, for the mean change from row to row
_STEEP_POWER = 12  # sin(x)^12 is the first that is narrower than a tenth of its period


@dataclass(frozen=True)
class _Window:
    """The arguments over which a function varies."""

    depth: float
    step: float  # the change of the argument that a few nodes can follow
    below_peak: bool  # from the argument's greatest value down; else on both sides of 0

    def variation(self, least: Array, most: Array, top: float) -> Array:
        """The steps that these bounds span; 0 if they lie outside the window."""
        lo, hi = (top - self.depth, np.inf) if self.below_peak else (-self.depth, self.depth)
        return np.where((most > lo) & (least < hi), np.nan_to_num(most - least, nan=np.inf) / self.step, 0)


_PEAK = _Window(30, 12, below_peak=True)  # exp: e^-30 is round-off
_ALGEBRAIC = _Window(3.5, 2, below_peak=True)  # of log(1/z): the long tails are left to graded pieces
_FRONT = _Window(8, 4, below_peak=False)  # tanh and its kin: flat to 1e-7 outside


def _shape(node: Expr) -> tuple[Expr, _Window] | None:
    """The argument and window of a function that can be narrow."""
    if node.has_field or not node.args:
        return None
    z = node.args[0]
    if node.op == "call" and node.value == "exp":
        return z, _PEAK
    if node.op == "call" and node.value in ("tanh", "sech", "cosh", "atan", "asinh", "erf", "erfc"):
        return z, _FRONT
    if node.op != "pow":
        return None
    exponent, logarithm = node.args[1], call("log", call("abs", z))
    if exponent.op != "const" or abs(exponent.value) >= _STEEP_POWER:
        return exponent * logarithm, _PEAK
    return (-logarithm, _ALGEBRAIC) if exponent.value < 0 else None


def _table_shapes(node: Expr, box: Box) -> Iterator[tuple[Expr, _Window]]:
    """A table is narrow where it changes fast, or where its curvature does: that shows a small bump on a large slope.

    Breakpoints see to few kinks, and a march stops at all. What is rough everywhere cannot slip between any nodes.
    """
    table, is_in_time = node.value.table, all(axis.is_time for d, axis in enumerate(box) if node.depends_on(d))
    if node.has_field or is_in_time:
        return
    tables = [table]
    if isinstance(table, Gridded):
        axes = range(len(node.args))
        if all(z.axes.bit_count() < 2 for z in node.args) and table.values.size <= FEW:
            return
        if max(np.abs(np.diff(table.values, axis=k)).mean() for k in axes) > _ROUGH * np.ptp(table.values):
            return
        curvature = np.sum([bends(table, k, "edge") for k in axes], axis=0)
        tables += [Gridded("", table.knots, curvature)] if curvature.max() > OUTLIER * curvature.mean() else []
    for each in tables:
        yield (
            given(Lookup(each, (0,) * len(node.args)), *node.args),
            _Window(np.inf, _TABLE_STEP * np.ptp(each.values) or 1, False),
        )


def find_peaks(formulas: Sequence[Expr], box: Box) -> Iterator[Feature]:
    nodes = walk(formulas)
    of_tables = [shape for node in nodes if isinstance(node.value, Lookup) for shape in _table_shapes(node, box)]
    shapes = list(dict.fromkeys([*filter(None, map(_shape, nodes)), *of_tables]))
    whole = Cells.whole(box)
    for (z, window), (least, most) in zip(shapes, Bounds([z for z, _ in shapes])(whole.lo, whole.hi), strict=True):
        if window.variation(least, most, float(least[0]))[0] > 1:
            yield from _search(Enclosure(z, len(box)), window, box)


def _search(z: Enclosure, window: _Window, box: Box) -> Iterator[Feature]:
    """Branch and bound. Nothing is found for a singularity, which has no width."""
    live, outline, resolved, heights = Cells.whole(box), list[Cells](), list[Cells](), list[Array]()
    top = float(np.nan_to_num(z.at(tensor([np.array([a.lo, a.hi]) for a in box])), nan=-np.inf).max())
    while len(live):
        values = np.nan_to_num(z.at(live.centres), nan=-np.inf)
        top = max(top, float(values.max()))
        if (window.below_peak and top > _OVERFLOW) or (live.widths / lengths(box)).min() < DISTINCT:
            return
        least, most, axes = z(live)
        variation = window.variation(least, most, top)
        done = (variation > 0) & (variation <= 1)
        resolved.append(live[done])
        heights.append(most[done])
        rest = np.flatnonzero(variation > 1)
        if len(rest) > (_BEAM if outline else _MOST_CELLS):
            outline = outline or [live[rest]]
            rest = rest[np.argsort(-values[rest] if window.below_peak else np.abs(values[rest]))[:_BEAM]]
        live = live[rest].split(axes[rest])
    cells = Cells.joined(resolved)
    if window.below_peak:  # some were kept before the true peak was known
        cells = cells[np.concatenate(heights) > top - window.depth]
    cells = cells[(cells.widths < NARROW * lengths(box)).any(axis=1)]
    if len(cells):
        yield from _features(cells, Cells.joined([cells, *outline]) if outline else None, box)


def _features(cells: Cells, ridge: Cells | None, box: Box) -> Iterator[Feature]:
    for part in [cells] if ridge or len(cells) > _MOST_CELLS else cells.clusters():
        extent, finest = ridge or part, part.widths.min(axis=0)
        spacing = np.where(finest < lengths(box) / 2, finest, np.inf)
        landmarks = part.centres[spread_over(len(part), _LANDMARKS)]
        yield Feature(extent.lo.min(axis=0), extent.hi.max(axis=0), spacing, landmarks)


def around(features: Sequence[Feature], box: Box, count: int, seed: int = 0) -> Array:
    """About `count` points in all on the features: over their extent, or near their landmarks if they are thin."""
    whole, clouds = Cells.whole(box), [np.empty((0, len(box)))]
    for feature in features:
        lo, hi = np.maximum(feature.lo, whole.lo[0]), np.minimum(feature.hi, whole.hi[0])
        if (lo < hi).all():
            unit = quasi_random(max(8, count // len(features)), len(box), seed)
            points = lo + (hi - lo) * unit
            if np.prod(np.maximum(1, (hi - lo) / feature.spacing / 8)) > len(unit):  # most would miss it
                near = np.resize(feature.landmarks, unit.shape) + np.minimum(feature.spacing, hi - lo) * (4 * unit - 2)
                points[::2] = np.where(np.isfinite(feature.spacing), np.clip(near, lo, hi), points)[::2]
            clouds.append(points)
    return np.concatenate(clouds)


def find_wavenumbers(formulas: Sequence[Expr], box: Box) -> Array:
    """The data's highest angular frequency along each axis: that of sin(z) is |∂z|, and products add theirs."""
    nodes = walk(formulas)
    waves = [node for node in nodes if not node.has_field and node.value in ("sin", "cos")]
    if not waves:
        return np.zeros(len(box))
    points, steps = sample(box, _WAVE_SAMPLES), np.vstack([np.zeros(len(box)), _PHASE_STEP * np.diag(lengths(box))])
    phases = evaluate([wave.args[0] for wave in waves], (points + steps[:, None]).reshape(-1, len(box)))
    at_points, *moved = phases.reshape(len(steps), len(points), len(waves))
    changes = np.nan_to_num(np.abs(np.array(moved) - at_points), posinf=0).max(axis=1)
    own = dict(zip(waves, changes.T / (_PHASE_STEP * lengths(box)), strict=True))
    band: dict[Expr, Array] = {}
    for node in nodes:
        inner = [band[arg] for arg in node.args if arg in band]
        if node in own:
            band[node] = sum(inner, own[node])
        elif inner and node.op == "mul" and not node.has_field:
            band[node] = np.sum(inner, axis=0)
        elif inner:
            band[node] = np.max(inner, axis=0)
    return np.asarray(np.max([np.zeros(len(box)), *band.values()], axis=0))
