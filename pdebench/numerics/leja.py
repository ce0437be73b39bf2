"""Polynomial interpolation on the unit cube that grows by one point at a time.

The interpolant is Σ_ν s_ν Π_d h_{ν_d}(z_d) over a set of degrees ν that holds all below each of its members. Here
h_k(z) = Π_{j<k} (z - z_j) / (z_k - z_j), and the surplus s_ν is the value at (z_{ν_1}, z_{ν_2}, ...) less that of the
interpolant so far (Chkifa, Cohen and Schwab, 2014). Leja's points z_k have Chebyshev's density, and keep |h_k| ≤ 1.
"""

from functools import cache, reduce
from operator import mul
from types import ModuleType
from typing import Any

import numpy as np

from pdebench.geometry.points import toward_faces
from pdebench.symbolic.program import Array

FIRST = 0.4567
"""The first point. Off the centre, so that no symmetry makes a surplus vanish."""

MOST_DEGREE = 64

_CANDIDATES = 4001  # from which each point is picked


@cache
def sequence() -> tuple[Array, Array]:
    """The points, each of which maximises the product of its distances to those before; and these products."""
    candidates, products = toward_faces(np.linspace(0, 1, _CANDIDATES)), np.ones(_CANDIDATES)
    points, heights = [FIRST], [1.0]
    for _ in range(MOST_DEGREE + 1):
        products *= candidates - points[-1]
        best = np.abs(products).argmax()
        points.append(candidates[best])
        heights.append(products[best])
    return np.array(points), np.array(heights)


def point(degrees: tuple[int, ...]) -> Array:
    """The one that the term of these degrees adds."""
    return np.asarray(sequence()[0][list(degrees)])


def terms(degrees: Any, points: Any, nodes: Any, heights: Any, library: ModuleType = np) -> Any:
    """Π_d h_{ν_d}(z_d) for each row ν of `degrees`, of shape (points, terms). For numpy arrays and torch tensors."""
    top, z = int(degrees.max()), points.T[..., None]
    h = library.concatenate([library.ones_like(z), (z - nodes[:top]).cumprod(-1) / heights[1 : top + 1]], -1)
    return reduce(mul, (own[:, degrees[:, d]] for d, own in enumerate(h)))
