"""The choice among scipy's integrators, from the spectrum and the structure of the Jacobian."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import integrate, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from pdebench.fdm.dynamics import Dynamics
from pdebench.fdm.lines import Matrix
from pdebench.fdm.separable import Separable
from pdebench.problem.program import Array

_DENSE = 200  # unknowns up to which LSODA factors the whole Jacobian
_FEW_STEPS = 100  # ρT up to which an explicit method is not held back by stability
_MANY_STEPS = 3e5  # ρT past which even an oscillating system is cheaper to march implicitly


def _same(y: Array) -> Array:
    return y


@dataclass(frozen=True)
class Integrator:
    """A scipy solver class with its options, which works on `forward(y)`."""

    kind: Any
    options: dict[str, Any]
    forward: Callable[[Array], Array] = _same
    backward: Callable[[Array], Array] = _same

    @property
    def name(self) -> str:
        return str(self.kind.__name__)


def choose(dynamics: Dynamics, t: float, y: Array, duration: float) -> Integrator:
    def dense(t: float, y: Array) -> Array:
        matrix = dynamics.jacobian(t, y)
        return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)

    system = dynamics.system
    if system.size == len(system.laws):  # ODEs may turn stiff on the way, which LSODA detects
        return Integrator(integrate.LSODA, {"jac": dense})
    radius, oscillates = _spectrum(dynamics, t, y)
    if radius * duration < (_MANY_STEPS if oscillates else _FEW_STEPS):
        return Integrator(integrate.DOP853, {"max_step": 5 / max(radius, 1e-300)} if oscillates else {})
    if oscillates:  # BDF is unstable near the imaginary axis
        return Integrator(integrate.Radau, {"jac": dynamics.jacobian})
    if len(y) <= _DENSE:
        return Integrator(integrate.LSODA, {"jac": dense})
    if sum(line.size > 1 for line in system.grid) > 1 and (modal := _modal(dynamics, t, y)):
        return modal
    return _banded(dynamics, t, y) or Integrator(integrate.BDF, {"jac": dynamics.jacobian})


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
            m, alpha = variable.value
            separate = m == block.unknown and max(alpha) == sum(alpha) == 2 and slope.op == "const"
            if sum(alpha) > 1 and not separate:
                return None
    try:
        parts = [Separable(jacobian, m, principal=True) for m in range(len(system.laws))]
    except np.linalg.LinAlgError:
        return None
    if any(np.iscomplexobj(part.eigenvalues) for part in parts):
        return None
    diagonal = np.concatenate([part.eigenvalues.ravel() for part in parts])[None]
    ends = np.cumsum([0] + [part.eigenvalues.size for part in parts])

    def by_unknown(transform: Callable[[Separable, Array], Array]) -> Callable[[Array], Array]:
        return lambda y: np.concatenate(
            [
                transform(part, y[a:b].reshape(part.eigenvalues.shape).copy()).ravel()
                for part, a, b in zip(parts, ends, ends[1:], strict=False)
            ]
        )

    options = {"jac": lambda t, z: diagonal, "lband": 0, "uband": 0}
    return Integrator(integrate.LSODA, options, by_unknown(Separable.forward), by_unknown(Separable.backward))


def _banded(dynamics: Dynamics, t: float, y: Array) -> Integrator | None:
    """LSODA on the unknowns in an order that makes the Jacobian banded, if its band is narrow."""
    pattern: Matrix = abs(dynamics.jacobian(t, y + 1e-3 * (np.abs(y).max() or 1) * np.sin(np.arange(len(y)))))
    order = reverse_cuthill_mckee(sparse.csr_matrix(pattern + pattern.T), symmetric_mode=True)
    position = np.argsort(order)
    rows, columns = pattern.nonzero()
    width = int(np.abs(position[rows] - position[columns]).max(initial=0))
    if width**2 * len(y) > 3e8:
        return None

    def packed(t: float, z: Array) -> Array:
        entries = dynamics.jacobian(t, z[position]).tocoo()
        i, j = position[entries.row], position[entries.col]
        inside = np.abs(i - j) <= width
        band = np.zeros((2 * width + 1, len(z)))
        band[(width + i - j)[inside], j[inside]] = entries.data[inside]
        return band

    options = {"jac": packed, "lband": width, "uband": width}
    return Integrator(integrate.LSODA, options, lambda y: y[order], lambda z: z[position])
