"""Solvers for μ M - J of a Galerkin system: with the whole Jacobian, or with the part that its bases make diagonal."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from pdebench.ann.marching.galerkin import Block, Galerkin
from pdebench.ann.marching.sides import Side, transformed
from pdebench.numerics.pencils import Solve, dense_pencil, modal_pencil
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array


def _slopes(side: Side, t: float, weights: Array) -> Iterator[tuple[Expr, Array]]:
    slopes = side.slopes(np.array([t]), side.fields(weights[None]))
    return zip(side.variables, (slope[0] for slope in slopes), strict=True)


class Dense:
    def __init__(self, system: Galerkin, t: float, y: Array) -> None:
        self.mass, matrix = system.mass, np.zeros(system.shape * 2)
        for block in system.blocks:
            rows = matrix[block.component][block.rows]
            rows[...] = 0
            by_component = np.moveaxis(rows, len(block.rows), 0)
            for side in block.sides:
                for v, slope in _slopes(side, t, y.reshape(system.shape)):
                    by_component[v.unknown] += _assembled(block, side.matrices[v], slope)
        for i, pin in system.pins.items():
            np.moveaxis(matrix[i], pin.ndim, 0)[i] += np.multiply.outer(pin, pin) / (pin**2).sum()
        self.matrix = matrix.reshape(len(y), len(y))

    def factor(self, shifts: Any) -> Solve:
        return dense_pencil(self.matrix, self.mass, shifts)


def _assembled(block: Block, trials: list[Array], slope: Array) -> Array:
    """Σ_q test_i(q) slope(q) trial_j(q), summed over one axis at a time, as an array (*i, *j)."""
    for test, trial in zip(block.tests, trials, strict=True):
        slope = (test * np.moveaxis(slope, 0, -1)[..., None, :]) @ trial
    return slope.transpose(*range(0, slope.ndim, 2), *range(1, slope.ndim, 2))


@dataclass(frozen=True)
class _Term:
    row: int
    column: int
    coefficient: float
    matrices: list[Array]


class Modal:
    """Each coefficient is frozen at the middle of its range, and terms of odd order are left out.

    Iteration makes up for the rest, at a rate of about `defect`: the share of the stiffest terms that is missing.
    """

    def __init__(self, system: Galerkin, t: float, y: Array) -> None:
        self.system, self.terms, self.defect = system, list[_Term](), 0.0
        for block in system.equations:
            side, bases = block.sides[0], system.bases[block.component]
            top = max((v.order for v in side.variables), default=0)
            for v, slope in _slopes(side, t, y.reshape(system.shape)):
                least, most, orders = float(slope.min()), float(slope.max()), side.orders(v)
                is_diagonal = system.bases[v.unknown] == bases and not any(order % 2 for order in orders)
                if is_diagonal:
                    matrices = [basis.projected(order) for basis, order in zip(bases, orders, strict=True)]
                    self.terms.append(_Term(block.component, v.unknown, (least + most) / 2, matrices))
                if top and v.order == top:
                    missing = (most - least) / (abs(most) + abs(least) or 1) if is_diagonal else 1.0
                    self.defect = max(self.defect, missing)

    def factor(self, shifts: Any) -> Solve:
        system, count = self.system, self.system.shape[0]
        symbol = np.zeros((count, *system.shape))
        for term in self.terms:
            diagonal = reduce(np.multiply.outer, [matrix.diagonal() for matrix in term.matrices])
            symbol[term.row, term.column] += term.coefficient * diagonal * system.free[term.row]
        for i, pin in system.pins.items():
            symbol[i, i] += pin**2 / (pin**2).sum()
        inner = modal_pencil(symbol.reshape(count, count, -1), 1.0 * np.logical_not(system.form.algebraic), shifts)
        if not system.conditions:
            return inner

        def solve(b: Any) -> Any:
            """The conditions' rows are nearly the identity. What their weights do to the free ones is passed on."""
            b = b.reshape(-1, *system.shape).copy()
            bound = np.where(system.free, 0, -b)
            parts = np.concatenate([bound.real, bound.imag])
            for term in self.terms:
                real, imaginary = np.split(term.coefficient * transformed(term.matrices, parts[:, term.column]), 2)
                b[:, term.row] += real + 1j * imaginary
            free = inner((b * system.free).reshape(len(b), -1))
            return np.where(system.free.ravel(), free, bound.reshape(len(b), -1))

        return solve
