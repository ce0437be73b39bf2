"""What any geometry provides: the sets on which constraints hold. Points are arrays of shape (n, axes)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from pdebench.symbolic.program import Array

Flags = NDArray[np.bool_]


class Sample(NamedTuple):
    points: Array
    normals: Array  # outward, of the points' shape; 0 inside
    weights: Array  # they sum to the region's measure


class Region(Protocol):
    """The interior, a part of the boundary, or an interface."""

    def sample(self, count: int, seed: int = 0) -> Sample:
        """Evenly spread points on no grid. A region that is one point gives only that."""

    def project(self, points: Array) -> Array:
        """The region's nearest point to each; where its shape is intricate, a near one."""

    def contains(self, points: Array) -> Flags:
        """With its rim, and to within the rounding of typed positions."""

    @property
    def sides(self) -> Sequence[tuple[float, Region]]:
        """A constraint's residual is Σ sign · formula over these: the region itself, or an interface's two sides."""
