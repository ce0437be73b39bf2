"""Weights of polynomial differentiation and interpolation on arbitrary nodes, in barycentric form."""

from functools import cache
from math import comb

import numpy as np

from pdebench.symbolic.program import Array


def uniform(n: int) -> tuple[Array, Array]:
    """The nodes 0, 1, ... and their barycentric weights."""
    return np.arange(float(n)), np.array([(-1.0) ** j * comb(n - 1, j) for j in range(n)])


@cache
def chebyshev(n: int) -> tuple[Array, Array]:
    """Chebyshev–Lobatto nodes of [0, 1] and their barycentric weights."""
    w = np.resize([1.0, -1.0], n)
    w[[0, -1]] /= 2
    return np.sin(np.pi / 2 * np.arange(n) / (n - 1)) ** 2, w


def barycentric(x: Array) -> Array:
    """The weights 1 / Π (x_i - x_j) of any distinct nodes."""
    return np.asarray(1 / (x[:, None] - x + np.eye(len(x))).prod(axis=1))


def differentiation(x: Array, w: Array, k: int) -> Array:
    """The matrix from values at the nodes to the interpolant's k-th derivative there (Welfert's recurrence)."""
    gap = x[:, None] - x + np.eye(len(x))
    matrix = np.eye(len(x))
    for order in range(1, k + 1):
        matrix = order / gap * (w / w[:, None] * matrix.diagonal()[:, None] - matrix)
        np.fill_diagonal(matrix, 0)
        np.fill_diagonal(matrix, -matrix.sum(axis=1))  # constants have derivative 0 to the last bit
    return matrix


def interpolation(gaps: Array, w: Array) -> Array:
    """Cardinal functions, of shape (nodes, points), from each point's distance to each node."""
    gaps[gaps == 0] = 1e-200  # a point on a node takes all its weight from that node
    terms = w / gaps
    terms /= terms.sum(axis=0)
    return terms


@cache
def chebyshev_derivative(n: int, k: int) -> Array:
    return differentiation(*chebyshev(n), k)


@cache
def chebyshev_modes(n: int) -> Array:
    """The matrix from values at the Chebyshev nodes to the coefficients, up to their signs."""
    modes = np.cos(np.pi / (n - 1) * np.outer(np.arange(n), np.arange(n))) * 2 / (n - 1)
    modes[:, [0, -1]] /= 2
    return np.asarray(modes)
