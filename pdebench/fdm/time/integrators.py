"""The choice among scipy's integrators, from the spectrum and the structure of the Jacobian."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import integrate, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from pdebench.fdm.grids.lines import Matrix, as_dense
from pdebench.fdm.solvers.linear import lu_cost
from pdebench.fdm.solvers.separable import Separable
from pdebench.fdm.time.dynamics import DENSE, Dynamics
from pdebench.symbolic.program import Array

_FILLED = 3000  # unknowns up to which a dense factorisation is used where a sparse one would fill in
_FEW_STEPS = 100  # ρT up to which an explicit method is not held back by stability
_MANY_STEPS = 3e5  # ρT past which even an oscillating system is cheaper to march implicitly


def _same(y: Array) -> Array:
    return y


@dataclass(frozen=True)
class Integrator:
    """One of scipy's solvers, working on z = forward(y)."""

    kind: Any
    jacobian: Callable[[float, Array], Matrix]  # of z' by z, or close to it
    band: int | None = None  # its half width, for LSODA
    forward: Callable[[Array], Array] = _same
    backward: Callable[[Array], Array] = _same
    modal: bool = False
    max_step: float = np.inf  # finite for an oscillating system that is marched explicitly

    @property
    def name(self) -> str:
        return str(self.kind.__name__)

    def options(self) -> dict[str, Any]:
        if self.kind is integrate.DOP853:
            return {}
        if self.kind is not integrate.LSODA:
            return {"jac": self.jacobian}
        if self.band is None:
            return {"jac": lambda t, z: as_dense(self.jacobian(t, z))}
        return {"jac": self._packed, "lband": self.band, "uband": self.band}

    def _packed(self, t: float, z: Array) -> Array:
        entries, width = self.jacobian(t, z).tocoo(), self.band or 0
        inside = np.abs(entries.row - entries.col) <= width
        packed = np.zeros((2 * width + 1, len(z)))
        packed[(width + entries.row - entries.col)[inside], entries.col[inside]] = entries.data[inside]
        return packed


def choose(dynamics: Dynamics, t: float, y: Array, duration: float) -> Integrator:
    if dynamics.system.size == len(dynamics.system.laws):  # ODEs are tried explicitly until they prove stiff
        return Integrator(integrate.DOP853, dynamics.jacobian)
    radius, oscillates = _spectrum(dynamics, t, y)
    if oscillates and radius * duration < _MANY_STEPS:
        return Integrator(integrate.DOP853, dynamics.jacobian, max_step=5 / max(radius, 1 / duration))
    if oscillates:  # BDF is unstable near the imaginary axis
        return Integrator(integrate.Radau, dynamics.jacobian)
    return Integrator(integrate.DOP853, dynamics.jacobian) if radius * duration < _FEW_STEPS else _stiff(dynamics, t, y)


def reconsider(method: Integrator, solver: Any, dynamics: Dynamics, steps: int) -> Integrator:
    """After some steps: another integrator if stability, not accuracy, is what keeps the steps short."""
    explicit = method.kind is integrate.DOP853 and method.max_step == np.inf
    if not (explicit or (method.kind is integrate.LSODA and not solver.njev and steps > 100)):
        return method
    radius, oscillates = _spectrum(dynamics, solver.t, method.backward(solver.y))
    if oscillates or radius * solver.step_size < (3 if explicit else 0.3):
        return method
    if explicit:
        return (
            Integrator(integrate.LSODA, dynamics.jacobian)
            if dynamics.system.size <= DENSE
            else replace(method, kind=integrate.BDF)
        )
    return replace(method, kind=integrate.BDF)  # LSODA can overlook stiffness


def _stiff(dynamics: Dynamics, t: float, y: Array) -> Integrator:
    system, whole = dynamics.system, Integrator(integrate.LSODA, dynamics.jacobian)
    if len(y) < 150:
        return whole
    if sum(line.size > 1 for line in system.grid) > 1 and (modal := _modal(dynamics, t, y)):
        return modal
    if system.size <= DENSE or (len(y) <= _FILLED and lu_cost(system)[0] > 4 * system.size**2):
        return whole
    return _banded(dynamics, t, y) or Integrator(integrate.BDF, dynamics.jacobian)


def _spectrum(dynamics: Dynamics, t: float, y: Array) -> tuple[float, bool]:
    """The spectral radius by power iteration on J², and whether the largest eigenvalues are far from real."""
    v = np.random.default_rng(0).standard_normal(len(y))
    # A state of rest can hide convection, so the Jacobian is taken near it.
    matrix = dynamics.jacobian(t, y + 1e-3 * (np.abs(y).max() or 1) * np.abs(v))
    growth, turn = [], []
    for _ in range(12):
        v /= np.linalg.norm(v) or 1
        w = matrix @ (matrix @ v)
        growth.append(np.linalg.norm(w))
        turn.append(v @ w / (growth[-1] or 1))
        v = w
    return float(np.prod(np.power(growth[6:], 1 / 12))), bool(np.mean(turn[6:]) < 0.5)


def _modal(dynamics: Dynamics, t: float, y: Array) -> Integrator | None:
    """Where the stiff part separates and stays constant, its eigenvectors make the Jacobian nearly diagonal."""
    system, jacobian = dynamics.system, dynamics.linearised(t, y)
    for block in system.equations:
        term = block.terms[0]
        for variable, slope in zip(term.derivatives, term.slopes.roots, strict=True):
            m, alpha = variable.unknown, variable.alpha
            separate = m == block.unknown and max(alpha) == sum(alpha) == 2 and slope.op == "const"
            if sum(alpha) > 1 and not separate:
                return None
    try:
        parts = [Separable(jacobian, m, principal=True) for m in range(len(system.laws))]
    except np.linalg.LinAlgError:
        return None
    if any(np.iscomplexobj(part.eigenvalues) for part in parts):
        return None
    diagonal = sparse.diags_array(np.concatenate([part.eigenvalues.ravel() for part in parts]), format="coo")
    ends = np.cumsum([0] + [part.eigenvalues.size for part in parts])

    def by_unknown(transform: Callable[[Separable, Array], Array]) -> Callable[[Array], Array]:
        return lambda y: np.concatenate(
            [
                transform(part, y[a:b].reshape(part.eigenvalues.shape).copy()).ravel()
                for part, a, b in zip(parts, ends, ends[1:], strict=False)
            ]
        )

    forward, backward = by_unknown(Separable.forward), by_unknown(Separable.backward)
    return Integrator(integrate.LSODA, lambda t, z: diagonal, 0, forward, backward, modal=True)


def _banded(dynamics: Dynamics, t: float, y: Array) -> Integrator | None:
    """LSODA on the unknowns in an order that makes the Jacobian banded, if its band is narrow."""
    pattern: Matrix = abs(dynamics.jacobian(t, y + 1e-3 * (np.abs(y).max() or 1) * np.sin(np.arange(len(y)))))
    order = reverse_cuthill_mckee(sparse.csr_matrix(pattern + pattern.T), symmetric_mode=True)
    position = np.argsort(order)
    rows, columns = pattern.nonzero()
    width = int(np.abs(position[rows] - position[columns]).max(initial=0))
    if width**2 * len(y) > 3e8:
        return None

    def jacobian(t: float, z: Array) -> Matrix:
        entries = dynamics.jacobian(t, z[position]).tocoo()
        return sparse.coo_array((entries.data, (position[entries.row], position[entries.col])), shape=entries.shape)

    return Integrator(integrate.LSODA, jacobian, width, lambda y: y[order], lambda z: z[position])
