"""A few well-shaped curved triangles that fill a region, by Delaunay refinement after Ruppert.

Two things differ from his method. Angles are those between the true tangents. And a triangle that spans a narrow gap
may be as thin as it likes, if it is not obtuse: so tangent faces and sharp corners need only a few.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NoReturn

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay

from pdebench.errors import SolveError
from pdebench.fdm.patches.segments import Curve, Points, Segment, cross, dot
from pdebench.numerics.elimination import Indices
from pdebench.symbolic.program import Array

WIDEST = np.radians(150)
"""The largest angle of a cell. A patch's map is singular at 180°."""

_WIDEST_OPPOSITE = np.radians(110)  # of an angle that faces a segment, whose splitting leaves two right angles
_NARROWEST = np.radians(12)  # of a triangle that spans no gap: sizes then grow about fourfold from ring to ring
_PINCH = 0.3  # the least share of a straight triangle's angle that a curved side may leave
_SHORTEST = 2e-7  # of the region's size: Delaunay's test squares lengths, and cannot tell closer vertices apart
_MOST_VERTICES, _MOST_PASSES = 4000, 120
_FRAME = 4 * np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])  # far vertices, so that no straight side lies on the hull
_LENS = 0.7  # times its turning: a vertex that sees a segment under more than π less this is too near its bulge
_ENCROACHING = np.radians(105)  # a new vertex may see no segment under a larger angle
_CROWDED = 0.8  # of its circle's radius: a new vertex this close to another new one waits for the next pass


class TooThin(SolveError):
    """No mesh could be made."""


class Triangulation:
    triangles: Indices  # of shape (n, 3), counterclockwise
    angles: Array  # at each of their vertices, between the tangents

    def __init__(self, curves: Sequence[Curve], twins: Mapping[int, int], check: Callable[[], None]) -> None:
        """`twins` pairs straight curves on the opposite ends of a periodic axis, which are to be split alike.

        `check` is called in each pass, and may raise to end the meshing.
        """
        self.check = check
        outline = np.array([curve.at(np.linspace(0, 1, 9)) for curve in curves])
        self.centre, self.size = outline.mean(), float(max(np.ptp(outline.real), np.ptp(outline.imag)))
        ends = outline[:, [0, -1]].ravel()
        firsts = (np.abs(ends[:, None] - ends) < _SHORTEST * self.size).argmax(axis=1)
        kept, numbers = np.unique(firsts, return_inverse=True)
        self.vertices: list[complex] = ends[kept].tolist()
        self.junctions = len(kept)  # the first vertices are those at which curves end
        # A curve that closes on itself is smooth where it starts, unless another ends there.
        self.seams = [i for i, j in numbers.reshape(-1, 2) if i == j and (numbers == i).sum() == 2]
        self.segments = [Segment(c, (0, 1), (i, j)) for c, (i, j) in zip(curves, numbers.reshape(-1, 2), strict=True)]
        self.twins = {self.segments[i]: self.segments[j] for pair in twins.items() for i, j in (pair, pair[::-1])}
        while rough := self._rough():
            self.split(dict.fromkeys(rough, 0.5))

    def _rough(self) -> list[Segment]:
        """Those that cannot be sides of cells. The two arcs of a lens would be one edge."""
        counts = Counter(frozenset(segment.ends) for segment in self.segments)
        return [s for s in self.segments if not s.is_simple or (counts[frozenset(s.ends)] > 1 and not s.is_straight)]

    def refine(self) -> None:
        for _ in range(_MOST_PASSES):
            self.z: Points = np.array(self.vertices)
            self.along = {s.ends[::way]: s for s in self.segments for way in (1, -1)}
            scaled = np.concatenate([(self.z - self.centre) / self.size, _FRAME])
            delaunay = Delaunay(np.column_stack([scaled.real, scaled.imag]))
            if splits := dict(self._unfit_segments(delaunay.simplices)):
                self.split(splits)
                continue
            self.triangles = delaunay.simplices[self._inside(delaunay.simplices, delaunay.neighbors)]
            if not self._improve():
                return
        self.give_up(self.vertices[-1])

    def give_up(self, z: complex) -> NoReturn:
        raise TooThin(
            f"The region is too thin or too finely detailed to mesh near ({z.real:.6g}, {z.imag:.6g}). "
            "Widen or close the gap there, or simplify the shape."
        )

    def split(self, shares: dict[Segment, float]) -> None:
        self.check()
        for segment in [segment for segment in shares if segment in self.twins]:
            shares[self.twins[segment]] = 1 - shares[segment]
        self.segments, made = [segment for segment in self.segments if segment not in shares], {}
        for segment, share in shares.items():
            parts = made[segment] = segment.split(share, len(self.vertices))
            self.segments += parts
            self.vertices.append(complex(parts[1].points[0]))
            shortest = min(np.abs(part.points - part.points[0]).max() for part in parts)
            if not shortest > _SHORTEST * self.size or len(self.vertices) > _MOST_VERTICES:
                self.give_up(self.vertices[-1])
        for segment in (segment for segment in shares if segment in self.twins):
            self.twins.update(zip(made[segment], made[self.twins.pop(segment)][::-1], strict=True))

    def _sight(self, points: Points) -> Array:
        """The angle under which each point sees each segment's chord, of shape (points, segments). 0 at its ends."""
        tails, heads = self.z[np.array([segment.ends for segment in self.segments]).T][:, None] - points[:, None]
        return np.asarray(np.arctan2(np.abs(cross(tails, heads)), dot(tails, heads) + 0.0))  # -0.0 would give π

    def _unfit_segments(self, triangles: Indices) -> Iterator[tuple[Segment, float]]:
        """Those that are no edge of a triangle, or that have a vertex between their chord and their curve."""
        edges = set(zip(triangles.ravel().tolist(), np.roll(triangles, -1, axis=1).ravel().tolist(), strict=True))
        sight = self._sight(self.z)
        for segment, vertex, angle in zip(self.segments, sight.argmax(axis=0), sight.max(axis=0), strict=True):
            if segment.ends not in edges or angle > np.pi - _LENS * segment.turning:
                yield segment, segment.facing(self.z[vertex], anywhere=angle > _WIDEST_OPPOSITE)

    def _inside(self, triangles: Indices, neighbours: Indices) -> Indices:
        """The triangles that can be reached from the left of a segment without crossing another."""
        edges = list(zip(*(np.roll(triangles, -k, axis=1).ravel().tolist() for k in (1, 2)), strict=True))
        segments, owners = [self.along.get(edge) for edge in edges], np.arange(len(edges)) // 3
        is_open = np.array([s is None or s.curve.is_interface for s in segments]) & (neighbours.ravel() >= 0)
        graph = sparse.coo_array(
            (is_open[is_open], (owners[is_open], neighbours.ravel()[is_open])), (len(triangles),) * 2
        )
        labels = connected_components(graph, directed=False)[1]
        left = [k // 3 for k, s in enumerate(segments) if s and s.ends == edges[k] and not s.curve.is_interface]
        inside = np.isin(labels, labels[left])
        if triangles[inside].max() >= len(self.z):  # the outline is not closed, or crosses itself
            self.give_up(self.vertices[-1])
        return np.flatnonzero(inside)

    def _improve(self) -> bool:
        """One pass over the triangles. False if all are fit."""
        corners = self.z[self.triangles]
        sides = np.roll(corners, -1, axis=1) - corners  # side k leads from vertex k to the next
        straight = np.abs(np.angle(-np.roll(sides, 1, axis=1) / sides))
        self.angles, on_outline = straight.copy(), {segment.ends[k] for segment in self.segments for k in (0, 1)}
        splits: dict[Segment, float] = {}
        centres: list[tuple[complex, float]] = []
        for t, vertices in enumerate(self.triangles.tolist()):
            edges = [(vertices[k], vertices[k - 2]) for k in range(3)]
            segments, angles = [self.along.get(edge) for edge in edges], self.angles[t]
            for k, segment in enumerate(segments):
                if segment:
                    first, second = segment.swerves if segment.ends == edges[k] else -np.array(segment.swerves[::-1])
                    angles[k], angles[k - 2] = angles[k] - first, angles[k - 2] - second
            pinched = [
                k for k in range(3) if angles[k] < _PINCH * straight[t, k] and not (segments[k] and segments[k - 1])
            ]
            widest, sharpest = int(angles.argmax()), int(straight[t].argmin())
            is_gap = not segments[sharpest - 2] and on_outline.issuperset(edges[sharpest - 2])
            if pinched:
                k = pinched[0] if segments[pinched[0]] else pinched[0] - 1
                splits.setdefault(self.along[edges[k]], self.along[edges[k]].facing(corners[t, k - 1]))
            elif angles[widest] > WIDEST or (segments[widest - 2] and straight[t, widest] > _WIDEST_OPPOSITE):
                self._divide_angle(corners[t], straight[t], segments, widest, splits, centres)
            elif straight[t, sharpest] < _NARROWEST and not is_gap:
                self._fill_circle(corners[t], splits, centres)
        self.split(splits)
        self._insert(centres)
        return bool(splits or centres)

    def _divide_angle(
        self,
        corners: Points,
        straight: Array,
        segments: Sequence[Segment | None],
        k: int,
        splits: dict[Segment, float],
        centres: list[tuple[complex, float]],
    ) -> None:
        """Of vertex k, which is too wide."""
        curved = [segment for segment in (segments[k], segments[k - 1]) if segment and segment.turning]
        if opposite := segments[k - 2]:
            splits[opposite] = opposite.facing(corners[k], anywhere=True)
        elif len(curved) == 1 and straight[k] < WIDEST and not (segments[k] and segments[k - 1]):
            splits.setdefault(curved[0], 0.5)
        else:
            self._fill_circle(corners, splits, centres)

    def _fill_circle(self, corners: Points, splits: dict[Segment, float], centres: list[tuple[complex, float]]) -> None:
        """Add the centre of the triangle's circle; or split the segment that lies in the way, or too near it."""
        a, b = corners[1:] - corners[0]
        centre, middle = corners[0] - 1j * (abs(a) ** 2 * b - abs(b) ** 2 * a) / (2 * cross(a, b)), corners.mean()
        tails, heads = self.z[np.array([segment.ends for segment in self.segments]).T] - middle
        with np.errstate(all="ignore"):
            reach = cross(tails, heads) / cross(centre - middle, heads - tails)
        crossed = (cross(centre - middle, tails) * cross(centre - middle, heads) <= 0) & (reach > 0) & (reach <= 1)
        sight = self._sight(np.array([centre]))[0]
        if crossed.any():
            splits.setdefault(self.segments[np.where(crossed, reach, np.inf).argmin()], 0.5)
        elif sight.max() > _ENCROACHING:
            splits.setdefault(self.segments[sight.argmax()], 0.5)
        else:
            centres.append((complex(centre), abs(centre - corners[0])))

    def _insert(self, centres: Sequence[tuple[complex, float]]) -> None:
        first = len(self.z)
        for centre, radius in sorted(centres, key=lambda pair: pair[1]):
            if all(abs(centre - other) > _CROWDED * radius for other in self.vertices[first:]):
                self.vertices.append(centre)
        if len(self.vertices) > _MOST_VERTICES:
            self.give_up(self.vertices[-1])
