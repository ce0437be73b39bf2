"""Derivatives of a rung: those that it offers, those of its plain data, or else differences along rays."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pdebench.forms.form import Form, Function, NoForm, form_of, parts_of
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
