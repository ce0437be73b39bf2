"""A table of values at scattered points of a plane, linear on the triangles between them (Delaunay's)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial import Delaunay, QhullError

from pdebench.errors import ProblemError
from pdebench.symbolic.tables import Array, Orders, Table

_BULGE = 0.25  # of a hull's edge: points on a curved boundary leave out a cap, which is this high for 106° of arc
_MOST_BULGE = 0.02  # of the span, for the long edges of a few points
_PAIRS = 1_000_000  # of a point and an edge of the hull, at one time
_MOST_CELLS = 512  # along each side of the grid that holds the bounds


class Scattered(Table):
    """Lengths are shares of the spans, so that the units of the two arguments do not shape the triangles."""

    highest_order = 1

    def __init__(self, name: str, points: Array, values: Array) -> None:
        super().__init__(name, [*points.T], values)
        self.points = points
        try:
            self.mesh = Delaunay(np.nan_to_num(self._unit([*points.T])))
        except QhullError:
            raise ProblemError("The table's points lie on one line.", "Give it one argument, or more points.") from None
        corners = values[self.mesh.simplices]
        slopes = np.einsum("tc,tcd->td", corners[:, :2] - corners[:, 2:], self.mesh.transform[:, :2])
        self._slopes = np.nan_to_num(slopes)  # a triangle of three points in line has none, and holds no point
        self._rim = self.mesh.points[self.mesh.convex_hull]

    def _unit(self, z: Sequence[Any]) -> Array:
        return np.asarray((np.stack(np.broadcast_arrays(*z), axis=-1) - self.lo) / (self.hi - self.lo))

    def _nearest_on_hull(self, points: Array) -> tuple[Any, Array, Array]:
        """The edge, the share of the way along it, and the distance."""
        start, along = self._rim[:, 0], self._rim[:, 1] - self._rim[:, 0]
        found = []
        for some in np.array_split(points, 1 + len(points) * len(start) // _PAIRS):
            offsets = some[:, None] - start
            shares = np.clip((offsets * along).sum(axis=2) / (along**2).sum(axis=1), 0, 1)
            distances = np.linalg.norm(offsets - shares[..., None] * along, axis=2)
            nearest = np.arange(len(some)), distances.argmin(axis=1)
            found.append((nearest[1], shares[nearest], distances[nearest]))
        edges, shares, distances = map(np.concatenate, zip(*found, strict=True))
        return edges, shares, distances

    def at(self, orders: Orders, z: Sequence[Any]) -> Any:
        """Outside the hull, the value is that of the nearest point on it."""
        unit = self._unit(z)
        points = unit.reshape(-1, 2)
        triangles = self.mesh.find_simplex(points)
        slopes, corner, outside = self._slopes[triangles], self.mesh.simplices[triangles, 2], triangles < 0
        values = self.values[corner] + (slopes * (points - self.mesh.points[corner])).sum(axis=1)
        if outside.any():
            edges, shares, _ = self._nearest_on_hull(points[outside])
            first, second = self.values[self.mesh.convex_hull[edges]].T
            along = self._rim[edges, 1] - self._rim[edges, 0]
            values[outside] = first + shares * (second - first)
            slopes[outside] = along * ((second - first) * (shares % 1 > 0) / (along**2).sum(axis=1))[:, None]
        if any(orders):
            values = (slopes / (self.hi - self.lo))[:, orders.index(1)]
        return values.reshape(unit.shape[:-1])[()]

    def beyond(self, z: Sequence[Any]) -> Any:
        unit = self._unit(z)
        points = unit.reshape(-1, 2)
        shares, outside = np.zeros(len(points)), self.mesh.find_simplex(points) < 0
        edges, _, distances = self._nearest_on_hull(points[outside])
        caps = np.minimum(_BULGE * np.linalg.norm(self._rim[edges, 1] - self._rim[edges, 0], axis=1), _MOST_BULGE)
        shares[outside] = np.maximum(distances - caps, 0)
        return shares.reshape(unit.shape[:-1])

    def cell_ranges(self, orders: Orders) -> tuple[Sequence[Array], Array, Array]:
        """Each triangle counts in all cells that its bounding box meets. A cell that the hull does not hold whole
        counts all of the hull's edges that a point of it may be nearest to; for short, all of them."""
        n = int(np.clip(np.sqrt(len(self.values)), 2, _MOST_CELLS))
        corners, hull = self.mesh.points[self.mesh.simplices], self.values[self.mesh.convex_hull]
        own, outer = self.values[self.mesh.simplices], hull.ravel()
        if any(orders):
            k, along = orders.index(1), self._rim[:, 1] - self._rim[:, 0]
            own = self._slopes[:, k, None] / (self.hi - self.lo)[k]
            outer = np.append(along[:, k] * np.diff(hull)[:, 0] / (along**2).sum(axis=1), 0) / (self.hi - self.lo)[k]
        first, last = (1 + np.minimum(n * x, n - 1).astype(int) for x in (corners.min(axis=1), corners.max(axis=1)))
        sides = last - first + 1
        triangles = np.repeat(np.arange(len(sides)), counts := sides.prod(axis=1))
        number = np.arange(len(triangles)) - (np.cumsum(counts) - counts)[triangles]
        cells = tuple(first[triangles].T + np.divmod(number, sides[triangles, 1]))
        lines = np.linspace(0, 1, n + 1)
        held = np.pad(self.mesh.find_simplex(np.stack(np.meshgrid(lines, lines, indexing="ij"), axis=-1)) >= 0, 1)
        whole = held[1:, 1:] & held[:-1, 1:] & held[1:, :-1] & held[:-1, :-1]
        least, most = np.where(whole, np.inf, outer.min()), np.where(whole, -np.inf, outer.max())
        np.minimum.at(least, cells, own.min(axis=1)[triangles])
        np.maximum.at(most, cells, own.max(axis=1)[triangles])
        return [a + lines * (b - a) for a, b in zip(self.lo, self.hi, strict=True)], least, most
