"""The separate pieces of a region, each as the parts that bound it. Pieces that touch in a point are separate."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pdebench.geometry.box import Face, faces
from pdebench.geometry.levels import TOUCH, Levels
from pdebench.geometry.outline import Arc, Outline
from pdebench.geometry.parts import BESIDE, Part
from pdebench.geometry.roots import crossings, segments
from pdebench.symbolic.program import Array

Links = Iterator[tuple[int, int]]

_ON_ARC = 129  # points: the polygon through them has the arc's area to three digits
_RAYS, _ALONG_RAY = 24, 33  # from each part, and samples of each, between which no level turns twice
_AT_EDGE = 10 * BESIDE  # a part is seen at points this close to each of its edges


class Island(NamedTuple):
    point: Array
    parts: list[Part]


def islands(parts: Sequence[Part], outline: Outline | None) -> list[Island]:
    """Outside the plane, two pieces that share a part are taken for one."""
    units: list[tuple[Array, object]]
    if len(space := parts[0].shape.space) == 1:  # each piece is an interval, and a period joins the outer two
        ends = sorted(parts, key=lambda part: part.middle[space[0]])
        pairs = [(k, k + 1) for k in range(0, len(ends), 2)]
        labels = _joined(len(ends), [*pairs, *_across_periods(ends)])
        units = [(part.middle, part) for part in ends]
    elif outline:
        labels = _in_plane(outline, space)
        units = [(arc.ends[0], arc.part) for arc in outline.arcs]
    else:
        labels = _joined(len(parts), [*_at_edges(parts), *_in_sight(parts), *_across_periods(parts)])
        units = [(part.middle, part) for part in parts]
    found: dict[int, Island] = {}
    for label, (point, part) in zip(labels, units, strict=True):
        if isinstance(part, Part):  # an interface bounds nothing
            found.setdefault(label, Island(point, [])).parts.append(part)
    return list(found.values())


def _joined(count: int, links: Iterable[tuple[int, int]]) -> list[int]:
    """A label for each of the graph's vertices, which those that are connected share."""
    first, second = np.reshape([(0, 0), *links], (-1, 2)).T
    graph = sparse.coo_array((np.ones(len(first)), (first, second)), (count, count))
    return list(connected_components(graph, directed=False)[1])


def _in_plane(outline: Outline, space: Sequence[int]) -> list[int]:
    """Corners join arcs to loops. With the region on its left, a loop of positive area is the rim of a piece."""
    arcs, links = outline.arcs, [(corner.first, corner.second) for corner in outline.corners]
    points = [arc.at(np.linspace(0, 1, _ON_ARC)) for arc in arcs]
    lines = [own[:, space] @ np.array([1, 1j]) for own in points]
    loops: dict[int, list[int]] = {}
    for k, label in enumerate(_joined(len(arcs), links)):
        loops.setdefault(label, []).extend([] if arcs[k].is_interface else [k])
    areas = {label: sum(_area(lines[k] - lines[own[0]][0]) for k in own) for label, own in loops.items() if own}
    rims = [loops[label] for label in sorted(areas, key=areas.__getitem__) if areas[label] > 0]
    for hole in (loops[label][0] for label in areas if areas[label] <= 0):
        around = (rim for rim in rims if np.median(sum(_turns(lines[k], lines[hole]) for k in rim)) > 0.5)
        links.append((hole, next(around, rims[-1])[0]))
    return _joined(len(arcs), [*links, *_twins(arcs, points)])


def _area(line: Array) -> float:
    """That the polygon sweeps, as seen from 0."""
    return float((line[:-1].conj() * line[1:]).imag.sum() / 2)


def _turns(line: Array, points: Array) -> Array:
    """That the polygon makes round each of the points. Those of a whole loop add up to its winding number."""
    rays = line[:, None] - points[:: _ON_ARC // 8]
    return np.asarray(np.angle(rays[1:] * rays[:-1].conj()).sum(axis=0) / (2 * np.pi))


def _twins(arcs: Sequence[Arc], points: Sequence[Array]) -> Links:
    """Arcs that face each other on the two ends of a periodic axis."""
    ends = [(k, arc.part.face) for k, arc in enumerate(arcs) if isinstance(arc.part, Part) and arc.part.face]
    for i, face in ends:
        for j in (j for j, other in ends if other in _periodic_ends(face) and other != face):
            middle, opposite = face.project(points[j])[_ON_ARC // 2], points[i]
            if ((opposite.min(axis=0) <= middle) & (middle <= opposite.max(axis=0))).all():
                yield i, j


def _owners(parts: Sequence[Part], points: Array) -> Iterator[int]:
    return (k for k, part in enumerate(parts) if part.contains(points).any())


def _across_periods(parts: Sequence[Part]) -> Links:
    for i, part in enumerate(parts):
        for face in _periodic_ends(part.face):
            yield from ((i, j) for j in _owners(parts, face.project(part.seen)))


def _periodic_ends(face: Face | None) -> list[Face]:
    """Both ends of the face's axis, if they are joined."""
    return [end for d in face.fixed for end in faces(face.box, d)] if face and face.coordinate.periodic else []


def _at_edges(parts: Sequence[Part]) -> Links:
    levels = Levels([part.level for part in parts], parts[0].shape.box)
    for i, part in enumerate(parts):
        is_near = np.abs(levels.linearised(part.seen)[0]) < _AT_EDGE
        for j in np.flatnonzero(is_near.any(axis=0)).tolist():
            lo, hi = parts[j].window
            if ((lo <= part.seen[is_near[:, j]]) & (part.seen[is_near[:, j]] <= hi)).all(axis=1).any():
                yield i, j


def _in_sight(parts: Sequence[Part]) -> Links:
    """A ray into the region leaves it through a part of the same piece. So each hole is joined to what holds it."""
    shape = parts[0].shape
    for i, part in enumerate(parts):
        starts, normals, _ = part.sample(_RAYS)
        paths = segments(starts, starts - 2 * np.linalg.norm(shape.levels.lengths[shape.space]) * normals)
        ray, _, s = crossings(shape.levels, paths, len(starts), _ALONG_RAY)
        is_exit = (s > TOUCH) & ~shape.inside(paths(ray, s + TOUCH))
        first = np.ones(len(starts))
        np.minimum.at(first, ray[is_exit], s[is_exit])
        yield from ((i, j) for j in _owners(parts, paths(np.arange(len(starts)), first)))
