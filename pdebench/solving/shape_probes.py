"""The points of a shape at which a maximum error may lie."""

from collections.abc import Iterator

import numpy as np

from pdebench.geometry.box import Interior, lengths, space_axes
from pdebench.geometry.parts import Part
from pdebench.geometry.points import quasi_random
from pdebench.problem.cells import spread_over
from pdebench.problem.corners import BLIND_RADIUS
from pdebench.problem.model import Problem
from pdebench.symbolic.program import Array

_LEAST = 16  # points on each part, however small
_DEPTH_DECADES = 1, 4  # of a part's size: the depths at which it is probed from inside
_CORNER_DECADES = 1.5, 6  # of the box: from where the even points thin out, to below any grid
_APPROACH = 24  # points on the way to a corner


def spread_in_shape(problem: Problem, count: int, seed: int) -> Array:
    """Half are even. The others lie on and near the boundary and the interfaces, and approach corners and edges.

    Some of those lie outside the region, and are left to the caller to drop.
    """
    rng, surfaces = np.random.default_rng(seed), [*problem.parts, *{c.region.surface: 0 for c in problem.contacts}]
    each = max(_LEAST, count // 4 // len(surfaces))
    found = [problem.interior.sample(count // 2, seed).points]
    for part in surfaces:
        found += _near_part(part, each, seed, rng)
    if problem.outline and problem.outline.corners:
        found.append(_near_corners(problem, seed, rng))
    for edge, position in ((clash.edge, clash.position) for clash in problem.clashes if clash.edge and clash.jump):
        points = edge.points[spread_over(len(edge.points), _APPROACH)].repeat(4, axis=0)
        points[:, list(position)] = list(position.values())
        steps = rng.uniform(-1, 1, points.shape) ** 3
        steps *= rng.uniform(1.01, 2, (len(points), 1)) * BLIND_RADIUS / np.abs(steps).max(axis=1, keepdims=True)
        found.append(Interior(problem.axes).project(points + steps * lengths(problem.axes)))  # not before the start
    return np.concatenate(found)


def _near_part(part: Part, count: int, seed: int, rng: np.random.Generator) -> Iterator[Array]:
    points, normals, _ = part.sample(2 * count, seed)
    size = np.linalg.norm(np.ptp(part.seen[:, part.shape.space], axis=0))
    depths = size * 10 ** -rng.uniform(*_DEPTH_DECADES, (len(points), 1))
    sides = rng.choice([-1, 1], depths.shape) if part.is_interface else 1
    yield points[:count]
    yield (points - sides * depths * normals)[count:]
    if not part.curves:  # out to its edges and vertices
        yield part.seen[np.linspace(0, len(part.seen) - 1, count).astype(int)]


def _near_corners(problem: Problem, seed: int, rng: np.random.Generator) -> Array:
    """Each corner itself, and points of its wedge at every scale."""
    assert problem.outline
    space, clouds = space_axes(problem.axes), []
    for corner in problem.outline.corners:
        points = problem.interior.sample(_APPROACH, seed).points
        distances = 10 ** -np.interp(quasi_random(_APPROACH, 1, seed)[:, 0], [0, 1], _CORNER_DECADES)
        distances[0] = 0
        angles = corner.direction + corner.angle * np.sin(rng.uniform(0, np.pi / 2, _APPROACH)) ** 2
        directions = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        reaches = distances / np.abs(directions / lengths(problem.axes)[space]).max(axis=1)
        points[:, space] = corner.point[space] + reaches[:, None] * directions
        clouds.append(points)
    return np.concatenate(clouds)
