"""Convection and sources: fifth-order WENO differences, marched by a Runge–Kutta method that keeps their bounds."""

from typing import Any

import numpy as np

from pdebench.fdm.fronts import kernels
from pdebench.fdm.fronts.boundary import minmod
from pdebench.fdm.fronts.state import State, States
from pdebench.problem.conservation import jumps_along
from pdebench.symbolic.expression import ZERO, Expr
from pdebench.symbolic.program import Array, Program

# Shu and Osher's third-order method. Each stage: the share of the first state in it, and its start and end in time.
_STAGES = ((0.0, 0.0, 1.0), (0.75, 1.0, 0.5), (1 / 3, 0.5, 1.0))
_REPAIRS = 4  # passes that hand the cells past a bound to the first-order flux, which may push their neighbours past
_JUMP = 0.2  # of an unknown's range: across more, the states between two cells may be much faster than either
_MOST_JUMPS = 64  # that are looked into along an axis, evenly picked: those along one front are alike
_BETWEEN = (np.arange(15)[:, None] + 1) / 16


class Transport:
    """U_τ + Σ ∂_d F_d = S. Lax–Friedrichs splitting needs only the largest speed, so it serves any flux."""

    def __init__(self, states: States) -> None:
        self.states, self.cells, self.system = states, states.cells, states.cells.system
        system, cells = self.system, self.cells
        self._fluxes = cells.compile([*system.densities, *(flux for along in system.convective for flux in along)])
        self._densities = cells.compile(system.densities)
        self._layered = [any(jumps_along(density, d) for density in system.densities) for d in system.space]
        self._sourced = [i for i, source in enumerate(system.sources) if source is not ZERO]
        self._sources = cells.compile([system.sources[i] for i in self._sourced], averaged=True)
        self._speeds = cells.compile([*system.speeds, system.reaction_rate])
        self._speeds_between = Program(system.speeds)
        # Kept, since fresh memory of this size costs as much as the arithmetic on it.
        self._stacked = np.empty(((len(cells.axes) + 1) * len(system.values), *cells.shape))
        self._work = np.empty((3, self._stacked[0].size))
        self._nonlinear = any(speed.has_field for speed in system.speeds)

    def fields(self, u: Array) -> dict[Expr, Any]:
        return dict(zip(self.system.values, u, strict=True))

    def speeds(self, state: State, elapsed: float) -> tuple[Array, float]:
        """The largest speed along each axis, and the largest rate of the sources."""
        self.states.boundary.extend(state.unknowns, elapsed)
        *speeds, reaction = (float(np.max(v)) for v in self._speeds(self.fields(state.unknowns), elapsed))
        if self._nonlinear:
            return np.maximum(speeds, self._across_jumps(state.unknowns, self.system.values, elapsed)), reaction
        return np.array(speeds), reaction

    def _across_jumps(self, values: Array, variables: list[Expr], elapsed: float) -> Array:
        """The largest speeds between neighbours that differ much. In Buckley and Leverett's flux, both stand still."""
        cells, flat = self.cells, values.reshape(len(values), -1)
        least, largest = _JUMP * np.ptp(flat, axis=1, keepdims=True), np.zeros(len(cells.axes))
        for stride in cells.strides:
            jumps = flat[:, stride:] - flat[:, :-stride]
            index = np.flatnonzero((np.abs(jumps) > least).any(axis=0))
            if not len(index):
                continue
            index = index[:: 1 + len(index) // _MOST_JUMPS]
            between = flat[:, None, index] + _BETWEEN * jumps[:, None, index]
            coordinates = [line[i] for line, i in zip(cells.centres, np.unravel_index(index, cells.shape), strict=True)]
            coordinates.insert(self.system.time, np.array(self.system.clock(elapsed)))
            speeds = self._speeds_between(coordinates, dict(zip(variables, between, strict=True)))
            largest = np.fmax(largest, [np.max(speed) for speed in speeds])
        return largest

    def step(self, first: State, times: tuple[float, float], speeds: Array) -> State:
        """A cell that would pass a bound, as by a negative depth, is redone with the first-order flux, which cannot."""
        start, dt, state = times[0], times[1] - times[0], first
        for kept, begins, ends in _STAGES:
            self.states.boundary.extend(state.unknowns, start + begins * dt)
            coarse = self.states.boundary.marks
            if len(self.system.inflections):
                coarse = np.maximum(coarse, self._at_inflections(state.unknowns[0]))
            for _ in range(_REPAIRS):
                densities = self.rates(state.unknowns, start + begins * dt, speeds, coarse)
                densities *= dt
                densities += state.densities
                if kept:
                    densities *= 1 - kept
                    densities += kept * first.densities
                following, cut = self.states.recover(densities, state.unknowns, start + ends * dt)
                if cut is None or (coarse[cut] == 1).all():
                    break
                coarse = np.where(cut, 1.0, coarse)
            state = following
        return state

    def _at_inflections(self, u: Array) -> Array:
        """Marks where a scalar's flux turns. High order may settle on a wrong shock there (Qiu and Shu)."""
        branch, marked = np.searchsorted(self.system.inflections, u).ravel(), np.zeros(u.size, bool)
        for stride in self.cells.strides:
            turns = branch[stride:] != branch[:-stride]
            marked[stride:] |= turns
            marked[:-stride] |= turns
        return marked.reshape(u.shape) / 2

    def rates(self, u: Array, elapsed: float, speeds: Array, coarse: Array) -> Array:
        cells, fields = self.cells, self.fields(u)
        rates = np.zeros(u.shape)
        for i, source in zip(self._sourced, self._sources(fields, elapsed), strict=True):
            rates[i] = source
        if not self.system.convects:
            return rates
        self.states.boundary.wrap(coarse[None])  # both ends of a periodic axis must take the same flux
        marks = coarse.ravel()
        stacked, flat = cells.stacked(self._fluxes(fields, elapsed), self._stacked), rates.reshape(len(u), -1)
        densities, *fluxes = stacked.reshape(-1, *flat.shape)
        for k, (stride, width) in enumerate(zip(cells.strides, cells.widths, strict=True)):
            damped = self._bridged(u, k, elapsed) if self._layered[k] else densities
            kernels.subtract_divergence(damped, fluxes[k], speeds[k], stride, width, marks, flat, self._work)
        return rates

    def _bridged(self, u: Array, k: int, elapsed: float) -> Array:
        """The densities less the jumps of their coefficients along axis k, which the splitting must not damp.

        From cell to cell they change by what the unknowns' change makes in the lighter of the two materials.
        """
        own, of_next, of_last = (
            self.cells.stacked(self._densities(self.fields(np.roll(u, shift, k + 1)), elapsed)) for shift in (0, -1, 1)
        )
        changes = minmod(np.roll(of_next - own, 1, k + 1), own - of_last)
        return np.cumsum(changes, axis=k + 1).reshape(len(u), -1)


class HamiltonJacobi(Transport):
    """u_τ + H((p⁻ + p⁺)/2) − Σ α_d (p⁺_d − p⁻_d)/2 = 0, with one-sided WENO derivatives p± (Osher and Shu).

    With α_d ≥ |∂H/∂p_d| the flux is monotone, which selects the viscosity solution.
    """

    def __init__(self, states: States) -> None:
        super().__init__(states)
        self._hamiltonian = self.cells.compile([self.system.hamiltonian or ZERO], averaged=True)
        self._variables = [*self.system.values, *(along[0] for along in self.system.gradients)]

    def speeds(self, state: State, elapsed: float) -> tuple[Array, float]:
        u, cells = state.unknowns, self.cells
        self.states.boundary.extend(u, elapsed)
        values = np.stack([u[0], *(self._differences(u, k) for k in range(len(cells.axes)))])
        found = self._speeds(dict(zip(self._variables, values, strict=True)), elapsed)
        *speeds, reaction = (float(np.nanmax(v, initial=0)) for v in found)  # |p| has no slope at 0
        return np.maximum(speeds, self._across_jumps(values, self._variables, elapsed)), reaction

    def _differences(self, u: Array, k: int) -> Array:
        """From the cell before each along axis k."""
        slopes = np.diff(u[0], axis=k) / self.cells.widths[k]
        return np.concatenate([slopes.take([0], axis=k), slopes], axis=k)

    def rates(self, u: Array, elapsed: float, speeds: Array, coarse: Array) -> Array:
        values, viscosity = [u[0]], np.zeros(u.shape)
        for k, stride in enumerate(self.cells.strides):
            left, right = np.zeros((2, *self.cells.shape))
            slopes = self._differences(u, k).ravel()
            kernels.reconstruct(np.stack([slopes, slopes]), stride, left.ravel(), right.ravel())
            values.append((left + right) / 2)
            viscosity += speeds[k] * (right - left) / 2
        return np.asarray(viscosity - self._hamiltonian(dict(zip(self._variables, values, strict=True)), elapsed)[0])
