"""The fast inverse of a separable operator (Lynch, Rice and Thomas, 1964).

With A_d = V_d Λ_d V_d⁻¹ on each axis, (Σ_d A_d)⁻¹ = (⊗ V_d) (Σ_d Λ_d)⁻¹ (⊗ V_d⁻¹).
Where the Jacobian separates, this solves the system. Elsewhere it preconditions an iteration.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from scipy.linalg import lapack

from pdebench.errors import SINGULAR, IllPosed
from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.discretisation import FastInverse
from pdebench.fdm.grids.fitting import LONG, SeparableFit
from pdebench.fdm.grids.layout import block_key
from pdebench.fdm.grids.modes import Eigenvectors, Sines, bands, sines
from pdebench.numerics.elimination import Elimination, as_dense
from pdebench.numerics.tensors import along, spread

_RESONANT = 1e-9  # of the coefficient of u: an eigenvalue that cancels so well is 0, to the round-off of its matrix


def separable_inverse(jacobian: Jacobian, floating: Sequence[int], principal: bool) -> FastInverse:
    """Each unknown on its own: the coupling between them is left out."""
    parts = [_Separable(jacobian, m, m in floating, principal) for m in range(jacobian.system.shape[0])]

    def solve(b: Any, shift: Any) -> None:
        for part, rows in zip(parts, b, strict=True):
            part.solve(rows, shift)

    # Eigenvectors lose digits that an iteration must win back; sines do not.
    by_sines = all(isinstance(mode, Sines) for part in parts for mode in part.modes.values())
    exact = all(part.fit.exact for part in parts)
    return FastInverse("sine transform" if by_sines else "diagonalised", solve, exact, by_sines)


class _Axis:
    """A_d on the inner nodes, with the axis's constraints eliminated, and what links it to their rows."""

    def __init__(self, fit: SeparableFit, d: int) -> None:
        rows, outer = fit.constraints(d)
        operator, inner, whole = fit.operators[d], fit.inner, [np.arange(line.size) for line in fit.grid]
        self.elimination = Elimination(rows, inner[d], outer)
        self.matrix = self.elimination.schur(operator)
        # Only a few nodes lie within a stencil of a constraint.
        injection, extension = as_dense(self.elimination.injection(operator)), self.elimination.extension
        self.near, read = np.flatnonzero(injection.any(axis=1)), np.flatnonzero(extension.any(axis=0))
        self.injection, self.extension = injection[self.near], extension[:, read]
        self.data = block_key([*inner[:d], outer, *inner[d + 1 :]]) if len(self.near) else None
        self.face = block_key([*whole[:d], outer, *inner[d + 1 :]]) if len(outer) else None
        self.known = block_key([*whole[:d], inner[d][read], *inner[d + 1 :]]) if len(read) else None


class _Separable:
    def __init__(self, jacobian: Jacobian, m: int, floating: bool, principal: bool) -> None:
        self.fit = fit = SeparableFit(jacobian, m, principal)
        n = len(fit.grid)
        self.axes, self.key = [_Axis(fit, d) for d in range(n)], block_key(fit.inner)
        fast = {d: sines(axis.matrix) for d, axis in enumerate(self.axes)}
        # The longest axis without a fast transform is solved directly if it is tridiagonal.
        long = [d for d in fast if fast[d] is None and len(fit.inner[d]) > LONG and bands(self.axes[d].matrix)]
        self.banded = None if floating or principal else max(long, key=lambda d: len(fit.inner[d]), default=None)
        self.modes = {d: fast[d] or Eigenvectors(self.axes[d].matrix) for d in fast if d != self.banded}
        spectra = (spread(mode.eigenvalues, d, n) for d, mode in self.modes.items())
        self.eigenvalues = reduce(np.add, spectra, np.zeros([1] * n))
        if floating:
            self.eigenvalues.flat[np.abs(self.eigenvalues).argmin()] = np.inf
        can_resonate = fit.exact and fit.reaction and not principal
        if self.banded is not None:
            self._factor(self.banded)
        elif can_resonate and np.abs(self.eigenvalues).min() < _RESONANT * fit.reaction:
            raise IllPosed(SINGULAR)  # an iteration would only stagnate

    def _factor(self, d: int) -> None:
        """One tridiagonal system for each mode of the other axes, joined end to end."""
        lower, diagonal, upper = (self.axes[d].matrix.diagonal(k) for k in (-1, 0, 1))
        shifts = np.moveaxis(self.eigenvalues, d, -1).reshape(-1, 1)
        off = [np.tile(np.append(band, 0), len(shifts))[:-1] for band in (lower, upper)]
        factor, self._substitute = lapack.get_lapack_funcs(("gttrf", "gttrs"), (shifts,))
        *self._factors, info = factor(off[0], (shifts + diagonal).ravel(), off[1], True, True, True)
        if info:
            raise np.linalg.LinAlgError("singular")

    def solve(self, b: Any, shift: Any) -> None:
        """Overwrite the right-hand side of this unknown's rows with the solution."""
        f, lead = b[self.key] / self.fit.scale, b.ndim - len(self.axes)
        for d, axis in enumerate(self.axes, lead):
            if axis.data:
                f[(slice(None),) * d + (axis.near,)] -= along(axis.injection, b[axis.data], d)
        for d, mode in self.modes.items():
            f = mode.forward(f, lead + d)
        if self.banded is None:
            f /= self.eigenvalues - spread(shift, 0, b.ndim) if lead else self.eigenvalues
        else:
            lines = np.ascontiguousarray(np.moveaxis(f, self.banded, -1))
            solved = self._substitute(*self._factors, lines.reshape(-1, 1), overwrite_b=True)[0]
            f = np.moveaxis(solved.reshape(lines.shape), -1, self.banded)
        for d, mode in self.modes.items():
            f = mode.backward(f, lead + d)
        b[self.key] = f if np.iscomplexobj(b) else f.real
        for d, axis in enumerate(self.axes, lead):
            if axis.face:
                b[axis.face] = along(axis.elimination.inverse, b[axis.face], d)
                if axis.known:
                    b[axis.face] += along(axis.extension, b[axis.known], d)
