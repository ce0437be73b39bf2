"""The nearest operator of the form s(x) Σ_d A_d(x_d), and its fast inverse.

Where the operator separates, this solves the system. Elsewhere it preconditions a Krylov method.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from pdebench.fdm.assembly.jacobian import Jacobian, Product
from pdebench.fdm.assembly.system import block_key
from pdebench.fdm.grids.grid import along, spread
from pdebench.fdm.grids.lines import Indices, Matrix, Uniform, as_dense
from pdebench.fdm.solvers.modes import Eigenvectors, Modes, Sines, bands, sines
from pdebench.symbolic.program import Array

_LONG = 100  # nodes past which a fast transform beats a better fit


def _profile(values: Any, axis: int) -> Any:
    """The mean over all other axes."""
    if not np.ndim(values):
        return values
    return values.mean(axis=tuple(d for d in range(values.ndim) if d != axis), keepdims=True)


def _same(a: Any, b: Any) -> bool:
    return a is b or bool(np.abs(a - b).max() <= 1e-13 * np.abs(a).max())


class AxisOperator:
    """A_d on the inner nodes, with the axis's constraints eliminated."""

    def __init__(self, operator: Matrix, constraints: Array, inner: Indices, outer: Indices) -> None:
        self.outer = outer
        self.inverse = np.linalg.inv(constraints[:, outer])
        extension = -self.inverse @ constraints[:, inner]
        coupling = as_dense(operator[:, outer])
        wrap = sparse.csr_array if sparse.issparse(operator) else np.asarray
        self.matrix = operator[:, inner] + wrap(coupling) @ wrap(extension)
        # Only a few nodes lie within a stencil of a constraint.
        self.near, self.read = np.flatnonzero(coupling.any(axis=1)), np.flatnonzero(extension.any(axis=0))
        self.injection, self.extension = coupling[self.near] @ self.inverse, extension[:, self.read]


class Separable:
    """For one unknown; its coupling to the others is left out. Raises `LinAlgError` where there is no such inverse."""

    def __init__(self, jacobian: Jacobian, m: int, floating: bool = False, principal: bool = False) -> None:
        """With `principal`, only derivatives of the highest order are kept, and every axis is diagonalised."""
        self.grid, self.inner = jacobian.system.grid, jacobian.system.equations[m].index
        self.exact = True
        products = [p for p in jacobian.products if p.block.unknown == m and np.any(p.coefficient)]
        operators = self._operators([p for p in products if p.block.axis is None], principal)
        self.axes = [
            AxisOperator(operator, *self._constraints([p for p in products if p.block.axis == d], d))
            for d, operator in enumerate(operators)
        ]
        modes: dict[int, Modes | None] = {d: sines(axis.matrix) for d, axis in enumerate(self.axes)}
        # The longest axis without a fast transform is solved directly if it is tridiagonal.
        banded = [d for d in modes if modes[d] is None and len(self.inner[d]) > _LONG and bands(self.axes[d].matrix)]
        self.banded = None if floating or principal else max(banded, key=lambda d: len(self.inner[d]), default=None)
        self.modes = {d: modes[d] or Eigenvectors(self.axes[d].matrix) for d in modes if d != self.banded}
        self.stable = all(isinstance(mode, Sines) for mode in self.modes.values())
        spectra = (spread(mode.eigenvalues, d, len(self.grid)) for d, mode in self.modes.items())
        self.eigenvalues = reduce(np.add, spectra, np.zeros([1] * len(self.grid)))
        if floating:
            self.eigenvalues.flat[np.abs(self.eigenvalues).argmin()] = np.inf
        if self.banded is not None:
            self._factor(self.banded)

    def _operators(self, products: Sequence[Product], principal: bool) -> list[Matrix]:
        n = len(self.grid)
        terms: list[dict[int, Any]] = [{} for _ in range(n)]
        reaction: Any = 0.0
        for p in products:
            axes = np.flatnonzero(p.derivative.alpha)
            if p.derivative.unknown != p.block.unknown or len(axes) > 1:
                self.exact = False
            elif len(axes):
                terms[axes[0]][p.derivative.alpha[axes[0]]] = p.coefficient
            elif not principal:
                reaction = p.coefficient
        if principal:
            terms = [{k: c for k, c in by_order.items() if k == max(by_order)} for by_order in terms]
        self.scale = _row_scale([by_order[max(by_order)] if by_order else None for by_order in terms], principal)
        if np.ndim(self.scale):
            terms = [{k: c / self.scale for k, c in by_order.items()} for by_order in terms]
            reaction = reaction / self.scale
        fits = [{k: _profile(c, d) for k, c in by_order.items()} for d, by_order in enumerate(terms)]
        self.exact &= all(_same(c, fits[d][k]) for d, by_order in enumerate(terms) for k, c in by_order.items())
        if np.any(reaction):
            parts = [_profile(reaction, d) - (d > 0) * np.mean(reaction) for d in range(n)]
            self.exact &= _same(reaction, sum(parts))
            for fit, part in zip(fits, parts, strict=True):
                fit[0] = part
        return [self._operator(d, fit) for d, fit in enumerate(fits)]

    def _operator(self, d: int, fit: dict[int, Any]) -> Matrix:
        line, inner = self.grid[d], self.inner[d]
        if not self.exact and isinstance(line, Uniform) and line.size > _LONG and 2 in fit:
            drift = np.abs(fit.get(1, 0) / fit[2]).max() * line.lengths.sum()
            if drift < 8:  # constant coefficients admit the sine transform
                fit = {k: np.mean(c) for k, c in fit.items() if k != 1}
        terms = [
            line.matrix(k)[inner] * (np.reshape(c, (-1, 1)) if np.size(c) > 1 else np.sum(c)) for k, c in fit.items()
        ]
        operator = reduce(lambda a, b: a + b, terms or [line.matrix(0)[inner] * 0])
        return operator.tocsr() if sparse.issparse(operator) else operator

    def _constraints(self, products: Sequence[Product], d: int) -> tuple[Array, Indices, Indices]:
        line = self.grid[d]
        outer = np.delete(np.arange(line.size), self.inner[d])
        rows = np.zeros((len(outer), line.size))
        for p in products:
            k, c = p.derivative.alpha[d], _profile(p.coefficient, d)
            if p.derivative.unknown != p.block.unknown or sum(p.derivative.alpha) != k:
                self.exact = False
                continue
            self.exact &= _same(p.coefficient, c)
            stencils = as_dense(line.matrix(k)[p.derivative.index[d]])
            rows[np.searchsorted(outer, p.block.index[d])] += np.reshape(c, (-1, 1)) * stencils
        return rows, self.inner[d], outer

    def _factor(self, d: int) -> None:
        """One tridiagonal system for each mode of the other axes, joined end to end."""
        lower, diagonal, upper = (self.axes[d].matrix.diagonal(k) for k in (-1, 0, 1))
        shifts = np.moveaxis(self.eigenvalues, d, -1).reshape(-1, 1)
        off = [np.tile(np.append(band, 0), len(shifts))[:-1] for band in (lower, upper)]
        factor, self._substitute = lapack.get_lapack_funcs(("gttrf", "gttrs"), (shifts,))
        *self._factors, info = factor(off[0], (shifts + diagonal).ravel(), off[1], True, True, True)
        if info:
            raise np.linalg.LinAlgError("singular")

    def forward(self, values: Array) -> Array:
        for d, mode in self.modes.items():
            values = mode.forward(values, d)
        return values

    def backward(self, values: Array) -> Array:
        for d, mode in self.modes.items():
            values = mode.backward(values, d)
        return values.real

    def solve(self, b: Array) -> None:
        """Overwrite the right-hand side of this unknown's rows with the solution."""
        key = block_key(self.inner)
        f = b[key] / self.scale
        for d, axis in enumerate(self.axes):
            if len(axis.near):
                data = b[block_key([*self.inner[:d], axis.outer, *self.inner[d + 1 :]])]
                f[(slice(None),) * d + (axis.near,)] -= along(axis.injection, data, d)
        f = self.forward(f)
        if self.banded is None:
            f /= self.eigenvalues
        else:
            lines = np.ascontiguousarray(np.moveaxis(f, self.banded, -1))
            solved = self._substitute(*self._factors, lines.reshape(-1, 1), overwrite_b=True)[0]
            f = np.moveaxis(solved.reshape(lines.shape), -1, self.banded)
        b[key] = self.backward(f)
        whole = [np.arange(line.size) for line in self.grid]
        for d, axis in enumerate(self.axes):
            if len(axis.outer):
                face = block_key([*whole[:d], axis.outer, *self.inner[d + 1 :]])
                b[face] = along(axis.inverse, b[face], d)
                if len(axis.read):
                    known = b[block_key([*whole[:d], self.inner[d][axis.read], *self.inner[d + 1 :]])]
                    b[face] += along(axis.extension, known, d)


def _row_scale(leading: Sequence[Any], unscaled: bool) -> Any:
    """s(x) such that the leading coefficient of the first axis, over s, depends on that axis alone."""
    present = [d for d, c in enumerate(leading) if c is not None]
    if unscaled or len(present) < 2:
        return 1.0
    first, second = (np.abs(leading[d]) for d in present[:2])
    if not (np.ndim(first) or np.ndim(second)) or not (np.all(first) and np.all(second)):
        return 1.0
    return first / _profile(first / second, present[0])
