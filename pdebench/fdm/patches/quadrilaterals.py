"""Straight quadrilaterals, by their corners at (0, 0), (1, 0), (0, 1) and (1, 1) of the unit square."""

import numpy as np

from pdebench.fdm.patches.segments import Points, cross, dot
from pdebench.numerics.elimination import Indices
from pdebench.symbolic.program import Array

_CHUNK = 2**17  # distances held at once, so that they stay in cache
_ROUND_OFF = 1e-14  # of a point's size


def bilinear(corners: Points, local: Points) -> tuple[Points, Points, Points]:
    """The images of a row of points for each quadrilateral, and the map's two derivatives there."""
    origin, right, top, far = corners.T[:, :, None]
    twist = far - right - top + origin
    along, across = right - origin + twist * local.imag, top - origin + twist * local.real
    return origin + (right - origin) * local.real + across * local.imag, along, across


def unmapped(corners: Points, z: Points) -> Points:
    """The inverse of `bilinear`, for one point in each. Each coordinate is the root of a quadratic."""
    origin, right, top, far = corners.T
    along, across, twist, gap = right - origin, top - origin, far - right - top + origin, z - origin
    area, lean = cross(along, across), cross(gap, twist)

    def root(a: Array, b: Array, c: Array) -> Array:
        """Of a x² + b x = c: the one at which the Jacobian, 2 a x + b, is positive."""
        jacobian = np.sqrt(np.maximum(b * b + 4 * a * c, 0))
        with np.errstate(all="ignore"):
            return np.where(b > 0, 2 * c / (b + jacobian), (jacobian - b) / (2 * a))

    xi = root(cross(along, twist), area - lean, cross(gap, across))
    return np.asarray(
        np.nan_to_num(xi) + 1j * np.nan_to_num(root(cross(twist, across), area + lean, cross(along, gap)))
    )


class Enclosures:
    """For each quadrilateral, four half-planes along its sides, moved out until they hold some points."""

    def __init__(self, corners: Points, held: Points, margins: Array | float = 0.0) -> None:
        sides = corners[:, [1, 3, 2, 0]] - corners[:, [0, 1, 3, 2]]
        normals = (-1j * sides / np.abs(sides)).T
        offsets = dot(normals[:, :, None], held).max(axis=2) + margins
        self._planes = np.stack([normals.real, normals.imag, -offsets], axis=2).reshape(-1, 3)

    def distances(self, z: Points) -> Array:
        """Of shape (quadrilaterals, points): beyond the furthest side, and so negative inside."""
        return np.asarray(
            (self._planes @ np.array([z.real, z.imag, np.ones(len(z))])).reshape(4, -1, len(z)).max(axis=0)
        )

    def candidates(self, z: Points) -> tuple[Indices, Indices]:
        """Pairs of a point and an enclosure that holds it; or that is nearest, if none does."""
        pairs, chunk = [np.zeros((2, 0), int)], max(16, _CHUNK // len(self._planes))
        for start in range(0, len(z), chunk):
            part = z[start : start + chunk]
            distances = self.distances(part)
            holders, points = np.nonzero(distances <= np.maximum(distances.min(axis=0), 0) + _ROUND_OFF * np.abs(part))
            pairs.append(np.array([points + start, holders]))
        points, holders = np.concatenate(pairs, axis=1)
        return points, holders
