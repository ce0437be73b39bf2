"""Derivatives of a rung: those that it offers, those of its plain data, or else differences in a cell or along rays."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pdebench.forms.form import Form, Function, NoForm, form_of, parts_of
from pdebench.geometry.levels import Levels, levels_in
from pdebench.geometry.regions import Flags
from pdebench.problem.gauge import Fields
from pdebench.problem.model import Derivatives, Problem
from pdebench.solving.protocol import Rung
from pdebench.solving.rays import Rays
from pdebench.solving.services import service
from pdebench.symbolic.expression import Alpha
from pdebench.symbolic.program import Array

_REACH = {1: 0.02, 2: 0.04, 3: 0.1, 4: 0.2}  # of the box, by order: the longest rays. Round-off grows as reach^-order.
_SHARES = 1, 1 / 5, 1 / 25, 1 / 125  # of those, for solutions that vary on smaller scales
_BATCH = 2000  # points whose rays are laid at once, which bounds the memory
# Of the box. Nearer to a face or a breakpoint, a tiny piece of a grid, or data such as sin(x)/x, may turn an exact
# derivative into round-off. Rays choose their scale.
_MARGIN = 1e-3
_IN_CELL = 1e-3  # of a cell: a step whose truncation error is below that of the finest stencils, and its round-off too
_BEND = 0.01  # of a first difference: with a larger second one, the slope is nearly 0 or the values are noisy
_SLOPES = 20_000  # points whose steps are taken at once


class Differentiator:
    def __init__(self, problem: Problem, rung: Rung) -> None:
        self.problem, self.rung = problem, rung
        self._known: dict[Alpha, Function | None] = {}

    @cached_property
    def _form(self) -> Form | None:
        """Not of stencils, whose interpolants are not smooth from cell to cell."""
        try:
            return form_of(self.rung.evaluate) if self.rung.spacing is None else None
        except NoForm:
            return None

    def plain(self, alpha: Alpha) -> Function | None:
        """The derivative of its plain data."""
        if alpha not in self._known and (form := self._form):
            is_network = all(part.takes_tensors for part in parts_of(form)) and any(p.trained for p in parts_of(form))
            self._known[alpha] = (
                service("autograd")(form, self.problem, alpha) if is_network else form.derivative(alpha)
            )
        return self._known.get(alpha)

    def offered(self) -> Derivatives | None:
        """The same as a rung's own `derivative`, for a loaded one that had it."""
        dimension = len(self.problem.axes)
        if not all(self.plain(tuple(int(d == k) for d in range(dimension))) for k in range(dimension)):
            return None

        def derivative(unknown: int, alpha: Alpha, points: Array) -> Array:
            function = self.plain(alpha)
            assert function
            return np.asarray(function(points)[:, unknown])

        return derivative


def derivatives(rungs: Sequence[Differentiator], alphas: Sequence[Alpha], points: Array) -> Array:
    """Of one order and span, with the errors of their differences: of shape (rungs, 2, alphas, points, unknowns)."""
    problem = rungs[0].problem
    found = np.zeros((len(rungs), 2, len(alphas), len(points), len(problem.unknowns)))
    own = [one.rung.derivative for one in rungs if one.rung.derivative]
    is_pinned = problem.pins and problem.time is not None and any(alpha[problem.time] for alpha in alphas)
    if not any(alphas[0]):
        found[:, 0, 0] = [one.rung.evaluate(points) for one in rungs]
    elif len(own) == len(rungs) and not is_pinned:  # a pin adds a function of time, unknown to the rung
        columns = [[[d(m, alpha, points) for m in range(len(problem.unknowns))] for alpha in alphas] for d in own]
        found[:, 0] = np.swapaxes(columns, 2, 3)
    else:
        is_done = _clear_of_edges(problem, points)
        plain = [[f for alpha in alphas if (f := one.plain(alpha))] for one in rungs] if is_done.any() else [[]]
        if all(len(functions) == len(alphas) for functions in plain):
            found[:, 0][:, :, is_done] = [[f(points[is_done]) for f in functions] for functions in plain]
            is_done &= np.isfinite(found).all(axis=(0, 1, 2, 4))
        elif sum(alphas[0]) == 1 and all(one.rung.spacing for one in rungs):
            clear = np.flatnonzero(is_done)
            for rows in (clear[start : start + _SLOPES] for start in range(0, len(clear), _SLOPES)):
                slopes = [[_in_cell(problem, one.rung, a.index(1), points[rows]) for a in alphas] for one in rungs]
                found[..., rows, :] = np.swapaxes(slopes, 1, 2)
            is_done &= np.isfinite(found).all(axis=(0, 1, 2, 4))
        else:
            is_done[:] = False
        rest = np.flatnonzero(~is_done)
        for rows in (rest[start : start + _BATCH] for start in range(0, len(rest), _BATCH)):
            found[..., rows, :] = differenced(problem, [one.rung.evaluate for one in rungs], alphas, points[rows])
    return found


def _clear_of_edges(problem: Problem, points: Array) -> Flags:
    is_clear = np.ones(len(points), bool)
    for axis, x in zip(problem.axes, points.T, strict=True):
        for edge in (axis.lo, *axis.breaks, axis.hi):
            is_clear &= np.abs(x - edge) > _MARGIN * axis.length
    return is_clear


def _in_cell(problem: Problem, rung: Rung, d: int, points: Array) -> tuple[Array, Array]:
    """The slope of a grid's interpolant along an axis, and its round-off. NaN near a surface, or where it is rough.

    The interpolant is a polynomial in each cell, and may jump a little between two. So (-3 u₀ + 4 u₁ - u₂) / 2δ is
    taken over a small share of a cell, to the side on which u bends less.
    """
    assert rung.spacing
    step = np.exp2(np.round(np.log2(_IN_CELL * rung.spacing * problem.axes[d].length)))  # so x + step is exact
    nodes = points + np.multiply.outer(step * np.arange(-2, 3), np.eye(points.shape[1])[d])[:, None]
    flat = nodes.reshape(-1, points.shape[1])
    u = rung.evaluate(flat).reshape(*nodes.shape[:2], -1)
    before, after = u[0] - 2 * u[1] + u[2], u[2] - 2 * u[3] + u[4]
    changes = np.where(np.abs(before) < np.abs(after), u[2] - u[1] + before / 2, u[3] - u[2] - after / 2)
    is_smooth = np.minimum(np.abs(before), np.abs(after)) < _BEND * np.abs(changes)
    is_smooth &= u[2].astype(np.float32) != u[2]  # a plug-in's single precision cannot carry so short a step
    sides = Levels(levels_in((e.residual for e in problem.equations), problem.axes), problem.axes)
    is_clear = ((sides.values(nodes[0]) > 0) == (sides.values(nodes[-1]) > 0)).all(axis=1)
    if problem.shape:
        is_clear &= problem.shape.inside(flat).reshape(nodes.shape[:2]).all(axis=0)
    round_off = 4 * np.finfo(float).eps * np.abs(u[2])
    return np.where(is_smooth & is_clear[:, None], changes, np.nan) / step, round_off / step


def differenced(
    problem: Problem, fields: Sequence[Fields], alphas: Sequence[Alpha], points: Array
) -> list[tuple[Array, Array]]:
    """For each of the fields, which may have any number of columns: the derivatives from values, and their errors."""
    rays = Rays(problem, alphas[0], points, _REACH[sum(alphas[0])], _SHARES)
    nodes, weights = rays.nodes(), np.array([rays.weights(alpha) for alpha in alphas])
    samples = (own(nodes.reshape(-1, points.shape[1])).reshape(*nodes.shape[:3], -1) for own in fields)
    return [_best_stencil(values, weights) for values in samples]


def _best_stencil(samples: Array, weights: Array) -> tuple[Array, Array]:
    """Of the stencils of several lengths, each point takes the one that is closest to the next shorter."""
    candidates = np.einsum("aspn,spnu->sapu", weights, samples - samples[:, :, :1])
    noise = np.finfo(float).eps * np.einsum("aspn,spnu->sapu", np.abs(weights), np.abs(samples))
    gaps = np.abs(np.diff(candidates, axis=0)) + noise[:-1]
    best = np.nan_to_num(gaps, nan=np.inf).argmin(axis=0)[None]
    return np.take_along_axis(candidates, best, 0)[0], np.take_along_axis(gaps, best, 0)[0]
