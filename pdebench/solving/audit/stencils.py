"""The audit's own nodes: Gauss–Lobatto points, which no method uses."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import legendre

from pdebench.numerics import weights
from pdebench.symbolic.program import Array

HIGHEST_DERIVATIVE = 4


@dataclass(frozen=True)
class Rule:
    """On [0, 1]."""

    nodes: Array
    derivatives: list[Array]  # matrices, by order
    moments: Array  # row j integrates a function against the orthonormal Legendre polynomial of degree j
    barycentric: Array

    def interpolation(self, x: Array) -> Array:
        """Cardinal functions, of shape (nodes, points)."""
        return weights.interpolation(x - self.nodes[:, None], self.barycentric[:, None])


@cache
def lobatto(n: int) -> Rule:
    """The ends and the roots of P'_(n-1), with the weights 2 / (n (n - 1) P_(n-1)²)."""
    top = legendre.Legendre.basis(n - 1)
    x = np.concatenate([[-1], top.deriv().roots(), [1]])
    nodes, barycentric = (x + 1) / 2, 1 / top(x)
    polynomials = legendre.legvander(x, n - 1).T * np.sqrt(2 * np.arange(n) + 1)[:, None]
    derivatives = [weights.differentiation(nodes, barycentric, k) for k in range(HIGHEST_DERIVATIVE + 1)]
    return Rule(nodes, derivatives, polynomials * barycentric**2 / (n * (n - 1)), barycentric)
