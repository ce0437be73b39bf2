"""The nearest operator of the form s(x) Σ_d A_d(x_d) to one unknown's part of a Jacobian."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, cast

import numpy as np
from scipy import sparse

from pdebench.fdm.assembly.jacobian import Jacobian, Product
from pdebench.fdm.assembly.terms import Nodes
from pdebench.fdm.grids.layout import TensorNodes
from pdebench.fdm.grids.lines import Uniform
from pdebench.numerics.elimination import Indices, Matrix, as_dense
from pdebench.symbolic.program import Array

LONG = 100
"""Nodes on a line past which a fast transform beats a better fit."""

_SAME = 1e-13  # relative: a coefficient that differs from its fit by less is fitted exactly
_WEAK_DRIFT = 8  # the Péclet number of the box below which a preconditioner does well without convection

ByOrder = dict[int, Any]
"""On one axis, the coefficient of each derivative."""


def _tensor(nodes: Nodes) -> TensorNodes:
    return cast(TensorNodes, nodes)


def _profile(values: Any, axis: int) -> Any:
    """The mean over all other axes."""
    if not np.ndim(values):
        return values
    return values.mean(axis=tuple(d for d in range(values.ndim) if d != axis), keepdims=True)


class SeparableFit:
    """`exact` tells whether nothing was lost. With `principal`, only each axis's highest derivative is kept."""

    def __init__(self, jacobian: Jacobian, m: int, principal: bool) -> None:
        interior = _tensor(jacobian.system.equations[m].nodes)
        self.grid, self.inner, self.exact = interior.grid, interior.index, True
        self._products = [p for p in jacobian.products if p.block.unknown == m and np.any(p.coefficient)]
        coefficients, reaction = self._by_axis([p for p in self._products if p.block.is_equation])
        if principal:
            highest = [{k: c for k, c in own.items() if k == max(own) or not np.ndim(c)} for own in coefficients]
            self.exact &= list(map(len, highest)) == list(map(len, coefficients)) and not np.ndim(reaction)
            coefficients, reaction = highest, 0.0 if np.ndim(reaction) else reaction
        self.scale = 1.0 if principal else _row_scale([own[max(own)] if own else None for own in coefficients])
        fits = [{k: self._fitted(c / self.scale, d) for k, c in own.items()} for d, own in enumerate(coefficients)]
        self.reaction = float(np.max(np.abs(reaction / self.scale)))  # the size of the coefficient of u
        if np.any(reaction):
            for fit, part in zip(fits, self._shared_out(reaction / self.scale), strict=True):
                fit[0] = part
        self.operators = [self._operator(d, fit) for d, fit in enumerate(fits)]

    def _by_axis(self, products: Sequence[Product]) -> tuple[list[ByOrder], Any]:
        """The derivatives along one axis, and the coefficient of the value. Cross and coupling terms are dropped."""
        coefficients: list[ByOrder] = [{} for _ in self.grid]
        reaction: Any = 0.0
        for p in products:
            axes = [d for d, k in enumerate(p.variable.alpha) if k]
            if p.variable.unknown != p.block.unknown or len(axes) > 1:
                self.exact = False
            elif axes:
                coefficients[axes[0]][p.variable.order] = p.coefficient
            else:
                reaction = p.coefficient
        return coefficients, reaction

    def _note(self, c: Any, fit: Any) -> None:
        self.exact &= c is fit or bool(np.abs(c - fit).max() <= _SAME * np.abs(c).max())

    def _fitted(self, c: Any, d: int) -> Any:
        self._note(c, fit := _profile(c, d))
        return fit

    def _shared_out(self, c: Any) -> list[Any]:
        """c(x) ≈ Σ_d c_d(x_d): each axis's profile, with the overall mean counted once."""
        parts = [_profile(c, d) - (d > 0) * np.mean(c) for d in range(len(self.grid))]
        self._note(c, sum(parts))
        return parts

    def _operator(self, d: int, fit: ByOrder) -> Matrix:
        """A_d, from all the line's nodes to the inner ones."""
        line, inner = self.grid[d], self.inner[d]
        is_long = not self.exact and isinstance(line, Uniform) and line.size > LONG and 2 in fit
        if is_long and np.abs(fit.get(1, 0) / fit[2]).max() * line.lengths.sum() < _WEAK_DRIFT:
            fit = {k: np.mean(c) for k, c in fit.items() if k != 1}  # constants admit the sine transform
        terms = [
            line.matrix(k)[inner] * (np.reshape(c, (-1, 1)) if np.size(c) > 1 else np.sum(c)) for k, c in fit.items()
        ]
        operator = reduce(lambda a, b: a + b, terms or [line.matrix(0)[inner] * 0])
        return operator.tocsr() if sparse.issparse(operator) else operator

    def constraints(self, d: int) -> tuple[Array, Indices]:
        """The rows of the axis's conditions and interfaces, less oblique and coupled terms; and their nodes."""
        line = self.grid[d]
        outer = np.delete(np.arange(line.size), self.inner[d])
        rows = np.zeros((len(outer), line.size))
        for p in (p for p in self._products if _tensor(p.block.nodes).across == d):
            k = p.variable.alpha[d]
            if p.variable.unknown != p.block.unknown or p.variable.order != k:
                self.exact = False
                continue
            stencils = as_dense(line.matrix(k)[_tensor(p.term.nodes).index[d]])
            taken = np.searchsorted(outer, _tensor(p.block.nodes).index[d])
            rows[taken] += np.reshape(self._fitted(p.coefficient, d), (-1, 1)) * stencils
        return rows, outer


def _row_scale(leading: Sequence[Any]) -> Any:
    """s(x) such that the leading coefficient of the first axis, over s, depends on that axis alone."""
    present = [d for d, c in enumerate(leading) if c is not None]
    if len(present) < 2:
        return 1.0
    first, second = (np.abs(leading[d]) for d in present[:2])
    if not (np.ndim(first) or np.ndim(second)) or not (np.all(first) and np.all(second)):
        return 1.0
    return first / _profile(first / second, present[0])
