"""The output weights of a steady problem on tiles: Gauss–Newton, and continuation where that does not settle."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from pdebench.ann.budget import Budget
from pdebench.ann.tiles.factors import Factors
from pdebench.ann.tiles.forms import steady_form
from pdebench.ann.tiles.layers import Layers
from pdebench.ann.tiles.probes import Probes
from pdebench.ann.tiles.rows import Rows
from pdebench.ann.tiles.sites import Sites
from pdebench.errors import SolveError
from pdebench.forms.form import Form
from pdebench.numerics.continuation import follow
from pdebench.numerics.newton import Damping, newton
from pdebench.solving.goal import Goal
from pdebench.symbolic.expression import Alpha, Expr, field
from pdebench.symbolic.program import Array

Derivatives = Callable[[Sequence[Expr], Array], Array]
"""A function's given derivatives at points, of shape (variables, points)."""

_NOW = np.zeros(1)  # the one time of a steady problem
_DAMPING = Damping(shares=[1.0, 0.5, 0.2], reuse=0.4)  # a solve costs a fiftieth of the factors
_SETTLED = 0.1  # of the residual: a correction that no longer matters
_ROUND_OFF = 1e-13  # the same, of the unknowns' sizes
_ROUGHLY = 1e-3  # the same on the way of a continuation
_MOST_FACTORS = 7  # if more are needed, a shorter stride of continuation is cheaper
_FIRST_STRIDE = 0.3  # the whole way has just failed


@dataclass(frozen=True)
class SteadyFit:
    layers: Layers
    theta: Array
    residuals: Array  # by tile, at fresh points
    loss: list[float]
    dw: list[float]
    is_settled: bool
    is_singular: bool

    def derivatives(self, variables: Sequence[Expr], points: Array) -> Array:
        return self.layers.derivatives(self.theta, variables, points)

    def derivative(self, unknown: int, alpha: Alpha, points: Array) -> Array:
        return np.asarray(self.derivatives([field(unknown, alpha)], points)[0])

    @property
    def snapshots(self) -> Array:
        return self.theta[None]

    @property
    def fields(self) -> Form:
        return steady_form(self.layers, self.theta)


class _Equations:
    """L + θ (E - L) as `newton` takes them, where L is the equations E linearised about some jets.

    The merit is the size of the correction. That of the residual has a floor, near which it tells nothing.
    """

    def __init__(self, rows: Rows, probes: Probes) -> None:
        self.rows, self.probes, self.budget = rows, probes, Budget(rows.goal)
        self.loss: list[float] = []
        self.dw: list[float] = []
        self.reached = np.zeros(rows.layers.size)  # the last root on the way
        self._last: tuple[Array, Array, float] | None = None

    def begin(self, jets: Array) -> Array:
        """The root at θ = 0."""
        self.share, self._about = 0.0, jets
        self._offset = self.rows.residual(_NOW, jets[None, None])[0]
        self._tangent = self.rows.slopes(_NOW, jets[None, None])
        self._factor(self._tangent)
        self.reached = np.asarray(self.factors.solve((self._offset - jets @ self._tangent)[None])[0])
        return self.reached

    def _factor(self, slopes: Array) -> None:
        vars(self).pop("factors", None)  # their memory is free before the next is taken
        self.factors, self._last = Factors(self.rows.blocks(slopes), self.budget), None

    def residual(self, x: Array) -> Array:
        jets = self.rows.jets(x)
        whole = self.rows.residual(_NOW, jets[None, None])[0]
        return whole if self.share == 1 else self._blend(self._offset + (jets - self._about) @ self._tangent, whole)

    def _blend(self, linear: Array, whole: Array) -> Array:
        return (1 - self.share) * linear + self.share * whole

    def linearise(self, x: Array) -> None:
        self._factor(self._blend(self._tangent, self.rows.slopes(_NOW, self.rows.jets(x[None, None]))))

    def _step(self, f: Array) -> tuple[Array, float]:
        if self._last is None or self._last[0] is not f:
            delta = self.factors.solve(f[None])[0]
            changes = self.probes(delta[None], self.rows.sizes)
            self._last = f, delta, float(np.nan_to_num(np.abs(changes).max(), nan=np.inf))
        return self._last[1:]

    def correction(self, x: Array, f: Array) -> tuple[Array, bool]:
        delta, size = self._step(f)
        self.loss.append(float(np.mean(f**2)))
        self.dw.append(float(np.abs(delta).max()))
        return delta, size < max(_SETTLED * self.loss[-1] ** 0.5, _ROUND_OFF if self.share == 1 else _ROUGHLY)

    def merit(self, f: Array) -> float:
        return self._step(f)[1]

    def root(self, share: float, x: Array) -> Array:
        """Raises `SolveError` unless the iteration settles."""
        self.share, renewed = share, 0
        for step in newton(self, x, self.residual(x), _DAMPING, fresh=False):
            renewed += step.fresh
            # Corrections that are as small as the residual, and no longer shrink, are round-off.
            if step.settled or (step.after > step.before / 2 and step.before < self.loss[-1] ** 0.5):
                self.reached = np.asarray(step.x)
                return self.reached
            if renewed >= _MOST_FACTORS:
                break
        raise SolveError("Gauss–Newton does not settle.")


def fit_steady(layers: Layers, start: Derivatives, goal: Goal, seed: int) -> SteadyFit:
    """From the function `start`; or else along L + θ (E - L), where L is linearised about the guess.

    For a flow that starts from rest, θ is the share of the Reynolds number. If that fails too, the fit is the last on
    the way, from which finer tiles may get further.
    """
    terrain, sites = layers.tiling.terrain, Sites(layers, seed)
    rows = Rows(layers, sites.constraints(), goal)
    about = np.nan_to_num(rows.jets_of(start)) if not terrain.problem.linear else np.zeros(rows.size)
    rows.weigh(_NOW, about[None, None], 0.0)
    equations, is_settled = _Equations(rows, Probes(sites, goal)), False
    with suppress(SolveError):
        equations.root(1.0, equations.begin(about))
        is_settled = True
    if not (is_settled or terrain.problem.linear):
        with suppress(SolveError):
            follow(equations.root, equations.begin(rows.jets_of(terrain.ansatz.guess)), _FIRST_STRIDE)
            is_settled = True
    theta, is_singular, loss, dw = equations.reached, equations.factors.is_singular(), equations.loss, equations.dw
    del rows, equations
    fresh = Rows(layers, Sites(layers, seed + 1).constraints(), goal)
    jets = fresh.jets(theta[None, None])
    fresh.weigh(_NOW, jets, 0.0)
    return SteadyFit(layers, theta, fresh.by_tile(fresh.residual(_NOW, jets)[0]), loss, dw, is_settled, is_singular)
