"""Off-grid points at which solutions are compared and scored."""

from collections.abc import Iterator

import numpy as np

from pdebench.geometry.box import Box, from_unit, lengths, sample
from pdebench.geometry.points import quasi_random, toward_faces
from pdebench.problem.corners import BLIND_RADIUS, judged
from pdebench.problem.features import NARROW, around
from pdebench.problem.model import Problem
from pdebench.symbolic.program import Array

FRONT_PROBES = 80_000
"""For a mean error, which gathers in a few cells at each front: fewer points would hit those by chance."""

_JITTERED = 10_000  # so many points are asked for only where there are fronts
_APPROACH = 24  # points on the way to a corner, a clash or the start, at distances spread over the decades
_CORNER_DECADES = (1.5, 6)  # of the box: from where the even points thin out, to below any grid
_START_DECADES = (2, 12)  # of the duration: a transient can be very short beside it


def probe_points(problem: Problem, count: int, seed: int) -> Array:
    """About `count` points where a maximum error may lie. The first half are spread evenly."""
    box = problem.axes
    if problem.is_box:
        spread = _spread_in_box(box, count, seed)
    else:
        from pdebench.solving.shape_probes import spread_in_shape  # which boxes never load

        spread = spread_in_shape(problem, count, seed)
    points = np.concatenate([spread, around(problem.features, box, count // 2, seed), *_near_rough_data(problem, seed)])
    points = problem.family.spread(points) if problem.family else points
    points = points if problem.is_box else points[problem.interior.contains(points)]
    return points[judged(problem, points)]


def _spread_in_box(box: Box, count: int, seed: int) -> Array:
    unit = quasi_random(count, len(box), seed)
    if count > _JITTERED:  # the sequence is a lattice, whose rows can run along a straight front
        unit = (unit + np.random.default_rng(seed).random(unit.shape) * count ** (-1 / len(box))) % 1
    unit[count // 2 :] = toward_faces(unit[count // 2 :])
    on_faces = np.arange(count - count // 8, count)
    unit[on_faces, on_faces // 2 % len(box)] = on_faces % 2
    corners = np.arange(2 ** min(len(box), 6))[:, None] >> np.arange(len(box)) & 1
    # Singularities sit at corners, so these are approached at every scale: along the diagonal, and along each edge.
    directions = np.vstack([np.ones(len(box)), np.eye(len(box))])[np.arange(_APPROACH) % (len(box) + 1)]
    near = np.abs(corners[:4, None] - _decades(*_CORNER_DECADES, seed) * directions).reshape(-1, len(box))
    return from_unit(box, np.vstack([unit, corners, near]))


def _decades(first: float, last: float, seed: int) -> Array:
    return np.asarray(10.0 ** (-first - (last - first) * quasi_random(_APPROACH, 1, seed)))


def _near_rough_data(problem: Problem, seed: int) -> Iterator[Array]:
    """Round each clash, on each narrow piece between breakpoints, and just after the start."""
    box, rng = problem.axes, np.random.default_rng(seed)
    for clash in (clash for clash in problem.clashes if not clash.edge):
        points, axes = sample(box, 2 * _APPROACH, seed), list(clash.position)
        closest = -np.log10(BLIND_RADIUS) if clash.jump else _CORNER_DECADES[1]
        distances = np.vstack([_decades(1, closest, seed), np.full((_APPROACH, 1), 1.01 * 10**-closest)])
        directions = rng.choice([-1, 1], (len(points), 2)) * rng.random((len(points), 2)) ** 3  # many graze a face
        offsets = distances * directions / np.abs(directions).max(axis=1, keepdims=True)
        points[:, axes] = list(clash.position.values()) + offsets * lengths(box)[axes]
        yield problem.interior.project(points)
    for d, axis in enumerate(box):
        for lo, hi in (piece for piece in axis.intervals if piece[1] - piece[0] < NARROW * axis.length):
            points = sample(box, 4 * len(box), seed)
            points[:, d] = rng.uniform(lo, hi, len(points))
            yield points
    if problem.evolution:
        (t, backward), points = problem.evolution, problem.interior.sample(_APPROACH, seed).points
        delays = box[t].length * _decades(*_START_DECADES, seed)[:, 0]
        points[:, t] = box[t].end(backward) + problem.evolution.direction * delays
        yield points
