"""Diffusion in flux form, marched explicitly in long steps of many cheap stages."""

from math import ceil, sqrt
from typing import Any

import numpy as np

from pdebench.fdm.fronts.cells import GHOSTS
from pdebench.fdm.fronts.state import State, States
from pdebench.solving.goal import Goal
from pdebench.symbolic.expression import Expr, fields_in
from pdebench.symbolic.program import Array

MOST_STAGES = 2000
"""Of a step, which is then a million times Euler's. Round-off grows by as much."""

_MARGIN = 1.2  # on the stiffness, which changes during a step
# Gauss's rule between two cells' values. The mean diffusivity over them moves a front into a dry cell at its speed.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(3)


class Diffusion:
    """U_τ + Σ ∂_d G_d(u, ∇u) = 0, with one flux on each face between two cells."""

    def __init__(self, states: States, goal: Goal) -> None:
        self.goal = goal
        self.states, self.cells, self.system = states, states.cells, states.cells.system
        cells, system = self.cells, self.system
        self._fluxes, self._diffusivities, self._gaps = [], [], []
        for k, count in enumerate(cells.counts):
            lines = [centres[GHOSTS:-GHOSTS] for centres in cells.centres]
            lines[k] = cells.positions(k, np.arange(count + 1.0))
            self._fluxes.append(cells.compile(system.diffusive[k], lines))
            self._diffusivities.append(cells.compile([system.diffusivities[k]], lines))
            gaps = np.full(count + 1, cells.widths[k])
            gaps[[0, -1]] /= 1 if cells.axes[k].periodic else 2  # there the ghost value lies on the face
            self._gaps.append(gaps.reshape(-1, *[1] * (len(lines) - k - 1)))
        self._variables = [fields_in(*along) for along in system.diffusive]
        self._shares = (1 + _NODES.reshape(-1, *[1] * len(cells.axes))) / 2

    def _on_faces(self, u: Array, k: int) -> dict[Expr, Any]:
        """The fields on the faces across axis k. Values have a leading index for Gauss's nodes."""
        cells = self.cells

        def sides(array: Array) -> tuple[Array, Array]:
            inner = list(cells.inner[1:])
            inner[k] = slice(GHOSTS - 1, -GHOSTS)
            before = array[tuple(inner)]
            inner[k] = slice(GHOSTS, 1 - GHOSTS)
            return before, array[tuple(inner)]

        fields = {}
        for v in dict.fromkeys([*self._variables[k], *fields_in(self.system.diffusivities[k])]):
            j = self.system.space.index(v.alpha.index(1)) if v.order else k
            before, after = sides(u[v.unknown] if j == k else np.gradient(u[v.unknown], cells.widths[j], axis=j))
            if not v.order:
                fields[v] = before + self._shares * (after - before)
            else:
                fields[v] = (after - before) / self._gaps[k] if j == k else (before + after) / 2
        return fields

    def stiffness(self, state: State, elapsed: float) -> float:
        """A bound on the decay rates: Σ 4 D_d / h_d²."""
        self.states.boundary.close(state.unknowns, elapsed)
        largest = [
            np.nanmax(diffusivity(self._on_faces(state.unknowns, k), elapsed)[0], initial=0)
            for k, diffusivity in enumerate(self._diffusivities)
        ]
        return float(_MARGIN * (4 * np.array(largest) / self.cells.widths**2).sum())

    def rates(self, u: Array, elapsed: float) -> Array:
        cells, rates = self.cells, np.zeros(u.shape)
        self.states.boundary.close(u, elapsed)
        for k, fluxes in enumerate(self._fluxes):
            for rate, flux in zip(rates[cells.inner], fluxes(self._on_faces(u, k), elapsed), strict=True):
                if np.ndim(flux) == u.ndim:
                    flux = np.einsum("g,g...->...", _WEIGHTS / 2, flux)
                if np.ndim(flux):
                    rate -= np.diff(flux, axis=k) / cells.widths[k]
        return rates

    def step(self, first: State, times: tuple[float, float], stiffness: float) -> State:
        """The second-order Runge–Kutta–Legendre method of Meyer, Balsara and Aslam.

        Its s stages follow the recursion of Legendre's polynomials, and are stable for dt · stiffness ≤ (s² + s − 2)/2.
        """
        start, dt = times[0], times[1] - times[0]
        stages = max(2, ceil((sqrt(9 + 8 * dt * stiffness) - 1) / 2))
        unit = 4 * dt / (stages**2 + stages - 2)
        b = [1 / 3, 1 / 3, *((j**2 + j - 2) / (2 * j * (j + 1)) for j in range(2, stages + 1))]
        reached = [start + unit * b[j] * j * (j + 1) / 2 for j in range(stages + 1)]
        first_change = unit * self.rates(first.unknowns, start)
        older, state = first, self.states.recover(first.densities + b[1] * first_change, first.unknowns, reached[1])[0]
        for j in range(2, stages + 1):
            self.goal.check_time()
            mu, nu = (2 * j - 1) / j * b[j] / b[j - 1], (1 - j) / j * b[j] / b[j - 2]
            densities = mu * unit * self.rates(state.unknowns, reached[j - 1]) - (1 - b[j - 1]) * mu * first_change
            densities += mu * state.densities + nu * older.densities + (1 - mu - nu) * first.densities
            older, state = state, self.states.recover(densities, state.unknowns, reached[j])[0]
        return state
