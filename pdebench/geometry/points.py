"""Point sets of the unit cube."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from pdebench.symbolic.program import Array


def tensor(lines: Sequence[Array]) -> Array:
    """Every combination of the given positions; the last axis runs fastest."""
    points = np.empty((*map(len, lines), len(lines)), np.result_type(*map(np.asarray, lines)))
    for axis, line in enumerate(lines):
        points[..., axis] = np.reshape(line, (-1,) + (1,) * (len(lines) - 1 - axis))
    return points.reshape(-1, len(lines))


def quasi_random(count: int, dimension: int, seed: int = 0) -> Array:
    """Evenly spread points of the open unit cube that lie on no grid: x_n = shift + n φ^-d mod 1 (Kronecker).

    Unlike the sequences of scipy.stats.qmc, it is as even for 12 points as for 2^k, and needs no slow import.
    """
    return np.asarray((_shift(dimension, seed) + np.arange(count)[:, None] * _strides(dimension)) % 1)


@cache
def _shift(dimension: int, seed: int) -> Array:
    return np.random.default_rng(seed).random(dimension)


@cache
def _strides(dimension: int) -> Array:
    """φ^-1, φ^-2, ... for the generalised golden ratio, which solves φ^(dimension + 1) = φ + 1."""
    phi = 2.0
    for _ in range(40):  # each pass gains a factor of 3 or more
        phi = (1 + phi) ** (1 / (dimension + 1))
    return np.asarray(phi ** -np.arange(1.0, dimension + 1))


def toward_faces(unit: Array) -> Array:
    """Turn a uniform density on the unit cube into Chebyshev's."""
    return np.asarray(np.sin(np.pi / 2 * unit) ** 2)


def bisected(holds: Callable[[Array], Any], inside: Array, outside: Array, steps: int) -> tuple[Array, Array]:
    """Pairs of points or numbers, closed in on where a test changes. It holds at `inside`, and fails at `outside`."""
    for _ in range(steps if len(inside) else 0):
        middle = (inside + outside) / 2
        is_in = holds(middle).reshape(-1, *[1] * (middle.ndim - 1))
        inside, outside = np.where(is_in, middle, inside), np.where(is_in, outside, middle)
    return inside, outside


def nearest(points: Array, pool: Array) -> Any:
    """For each point, the number of the pool's nearest."""
    from scipy.spatial import KDTree  # slow to import, and boxes never get here

    return KDTree(pool).query(points)[1]
