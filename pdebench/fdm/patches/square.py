"""The nodes of one patch, on the unit square: q² Gauss points inside, and q on each of the four sides.

A function is the polynomial of degree q + 1 in each direction through them and the corners, where it takes the mean of
the two sides' extrapolations. No node lies at a corner, so none has two normals or two conditions. An unknown that is
not differentiated twice, such as a pressure, is `lowered`: of degree q - 1 through the inner nodes alone.
"""

from functools import cache, cached_property

import numpy as np
from numpy.polynomial import legendre

from pdebench.fdm.patches.segments import Points
from pdebench.numerics import weights
from pdebench.symbolic.program import Array

ORDERS = ((0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2))
"""The derivatives along a and b that `Square.derivatives` holds."""


class Rule:
    """Polynomials through some nodes of [0, 1]."""

    def __init__(self, nodes: Array) -> None:
        self.nodes = nodes
        self.barycentric = 1 / (4 * (nodes[:, None] - nodes) + np.eye(len(nodes))).prod(axis=1)

    def cardinals(self, x: Array) -> Array:
        """Of shape (*x.shape, nodes)."""
        values = weights.interpolation(x.ravel() - self.nodes[:, None], self.barycentric[:, None])
        return values.T.reshape(*x.shape, len(self.nodes))

    def derivative(self, order: int) -> Array:
        return weights.differentiation(self.nodes, self.barycentric, order)


class Square:
    def __init__(self, q: int, by_parts: bool = False) -> None:
        """With `by_parts`, the derivatives of full unknowns are those of `_sum_by_parts`."""
        self.by_parts = by_parts
        x, w = legendre.leggauss(q)
        self.q, self.inner, self.size = q, q * q, q * q + 4 * q
        self.gauss, self.weights, self.closed = Rule((x + 1) / 2), w / 2, Rule(np.r_[0, (x + 1) / 2, 1])
        self.modes = legendre.legvander(x, q - 1).T * self.weights * (2 * np.arange(q)[:, None] + 1)  # of Legendre
        self.grid: Points = np.add.outer(self.closed.nodes, 1j * self.closed.nodes).ravel()  # with the corners
        numbers = np.arange((q + 2) ** 2).reshape(q + 2, q + 2)
        self._sides = numbers[:, 0], numbers[:, -1], numbers[0], numbers[-1]
        self.on_grid = np.concatenate([numbers[1:-1, 1:-1].ravel(), *(side[1:-1] for side in self._sides)])

    @cached_property
    def completions(self) -> dict[bool, Array]:
        """By whether the unknown is lowered: the matrix from the nodes' values to those on the whole grid."""
        q, extension = self.q, self.gauss.cardinals(self.closed.nodes)
        full = np.zeros((len(self.grid), self.size))
        full[self.on_grid, np.arange(self.size)] = 1
        for k, side in enumerate(self._sides):
            full[side[[0, -1]], self.inner + k * q : self.inner + (k + 1) * q] = extension[[0, -1]] / 2
        return {False: full, True: np.pad(np.kron(extension, extension), [(0, 0), (0, 4 * q)])}

    @cached_property
    def _derivatives(self) -> dict[bool, Array]:
        return {}

    def derivatives(self, lowered: bool) -> Array:
        """Of shape (nodes, orders, nodes): from the values to each of `ORDERS` at each node."""
        if lowered not in self._derivatives:
            line, p = [self.closed.derivative(k) for k in range(3)], self.q + 2
            values = self.completions[lowered].reshape(p, -1)
            on_grid = [(line[j] @ (line[i] @ values).reshape(p, p, -1)).reshape(p * p, -1) for i, j in ORDERS]
            self._derivatives[lowered] = np.stack(on_grid, axis=1)[self.on_grid]
            if self.by_parts and not lowered:
                self._sum_by_parts(self._derivatives[lowered])
        return self._derivatives[lowered]

    def _sum_by_parts(self, derivatives: Array) -> None:
        """Take u_ab inside, and the slopes along the sides, from the lowered polynomials through u_a and u_b.

        Gauss's rule then integrates them by parts exactly, so that on a parallelogram the Laplacian is symmetric and
        negative. With the corners' values it is not, and on a skew patch some modes grow, which a march would follow.
        """
        n, q, lowered = self.inner, self.q, self.derivatives(True)[..., : self.inner]
        along, across = derivatives[:n, 1], derivatives[:n, 2]
        derivatives[:n, 4] = (lowered[:n, 2] @ along + lowered[:n, 1] @ across) / 2
        derivatives[n : n + 2 * q, 1] = lowered[n : n + 2 * q, 0] @ along
        derivatives[n + 2 * q :, 2] = lowered[n + 2 * q :, 0] @ across


square = cache(Square)
