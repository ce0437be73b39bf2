"""J - μ M patch by patch, for any number of shifts μ.

A velocity v = u_t takes no part in it. Its row says v - μ u = f, so v is replaced in the other rows, where it is never
differentiated. That halves a wave's inner values.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy import sparse

from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.patches.nodes import LocalDerivative, Metric, SideDerivative, Sides, combined
from pdebench.fdm.patches.skeleton import Skeleton
from pdebench.fdm.patches.square import ORDERS
from pdebench.numerics.elimination import Matrix
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array


class Linearised:
    def __init__(
        self,
        jacobian: Jacobian,
        metric: Metric,
        skeleton: Skeleton,
        mass: Sequence[float],
        velocities: Mapping[int, int],
    ) -> None:
        """`mass` is M by component. `velocities` are the last components, each with the one whose rate it is."""
        self.jacobian, self.metric, self.skeleton, self.velocities = jacobian, metric, skeleton, velocities
        self.mass, self.count = mass, len(mass) - len(velocities)
        self.patches, self.inner = len(metric.tiling), metric.square.inner
        self.traces: dict[Expr, LocalDerivative] = {}  # what the rows on the sides are made of

    @cached_property
    def _factors(self) -> dict[tuple[int, int], tuple[slice, Array]]:
        """By row and component: the square's derivatives that are there, and their factors on the inner nodes.

        A velocity's equation takes the row of the component whose rate it is.
        """
        totals: dict[tuple[int, int], Array] = {}
        ends: dict[tuple[int, int], int] = {}
        for p in self.jacobian.products:
            if p.block.is_equation and p.block.unknown not in self.velocities.values():
                derivative, row = cast(LocalDerivative, p.derivative), p.block.unknown
                key = self.velocities.get(row, row), p.variable.unknown
                total = totals.setdefault(key, np.zeros((len(ORDERS), self.patches, self.inner)))
                total[derivative.orders] += derivative.factors * np.broadcast_to(p.coefficient, p.block.nodes.shape)
                ends[key] = max(ends.get(key, 0), derivative.orders.stop)
        return {key: (slice(ends[key]), total[: ends[key]]) for key, total in totals.items()}

    @cached_property
    def _frictions(self) -> list[tuple[int, int, Array]]:
        """Each row that holds a velocity, that velocity, and its coefficient on the inner nodes."""
        return [(i, j, factors[0]) for (i, j), (_, factors) in self._factors.items() if j in self.velocities]

    def fill(self, patches: slice, shift: complex, a: Any, b: Any) -> None:
        """Write A and B of these patches, of shapes (patches, rows, columns), over zeros."""
        n, full = self.inner, self.skeleton.full
        blocks = a.reshape(len(a), self.count, n, self.count, n)
        for (i, j), (orders, factors) in self._factors.items():
            if j not in self.velocities:
                block = combined(factors[:, patches], self.metric.square.derivatives(j not in full)[:n, orders])
                blocks[:, i, :, j] = block[..., :n]
                if j in full:
                    b[:, i * n : (i + 1) * n, self.skeleton.columns(j)] = block[..., n:]
        diagonals = np.einsum("einjn->ijen", blocks)  # a view
        for m in range(self.count):
            diagonals[m, m] -= self.mass[m] * (shift * shift if m in self.velocities.values() else shift)
        for i, v, coefficient in self._frictions:
            diagonals[i, self.velocities[v]] += shift * coefficient[patches]

    def inner_rows(self, b: Any, shift: complex) -> Any:
        """The right side f of A, by patch, from the whole one by component."""
        given = b[..., : self.inner]
        f = np.array(given[: self.count].swapaxes(0, 1), order="C")
        for v, m in self.velocities.items():
            f[:, m] = given[v] + shift * given[m]
        for i, v, coefficient in self._frictions:
            f[:, i] -= coefficient * given[self.velocities[v]]
        return f.reshape(self.patches, -1)

    @cached_property
    def weights(self) -> Matrix:
        """From the `traces` on all sides, one after the other, to the rows of y."""
        rows, columns, values, total = [], [], [], self.metric.normals.size
        for p in self.jacobian.products:
            if not p.block.is_equation and p.block.unknown in self.skeleton.full:
                derivative = cast(SideDerivative, p.derivative)
                self.traces.setdefault(p.variable, derivative.local)
                own, others, shares = derivative.nodes.gathered
                rows.append(self.skeleton.numbers(p.block.unknown, cast(Sides, p.block.nodes).numbers.ravel())[own])
                columns.append(others + total * list(self.traces).index(p.variable))
                values.append(shares * np.broadcast_to(p.coefficient, p.block.nodes.shape).ravel()[own])
        entries = np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))
        return sparse.csr_array(entries, (self.skeleton.size, total * len(self.traces)))
