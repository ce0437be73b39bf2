"""The corners of a plane region, and the straight edges of a solid one, as wedges."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from pdebench.ann.shapes.charts import Wedge, Weights
from pdebench.ann.shapes.junctions import Exponents
from pdebench.geometry.box import lengths, space_axes
from pdebench.geometry.levels import TOUCH
from pdebench.geometry.outline import SAME_VERTEX, Outline
from pdebench.geometry.parts import BESIDE, Part
from pdebench.geometry.points import quasi_random
from pdebench.problem.model import Problem
from pdebench.symbolic.program import Array

_STEPS = np.linspace(-1, 1, 801)  # of the box's diagonal, along the line in which two planes meet
_TOP = 2.5  # higher exponents are left to the other units
_NEARLY = 0.05  # sin(εθ) stands for θ, and r^ε for log r
_MILD_SHARE = 0.2  # of the units, where the slope is bounded: a cube has twelve such edges
_REPEATED = 0.75  # of an edge's units


class Opening(NamedTuple):
    """A wedge of the region."""

    centre: Array
    rays: Array  # unit vectors along its first side, its middle and its second side
    along: Array | None  # from the centre to an end of the edge; None in the plane
    is_junction: bool  # of materials
    is_jump: bool  # in the solution
    exponents: Sequence[float] = ()  # of the solution's terms at a junction, if they are known


class Edge(Wedge):
    """Each singular term takes a factor that varies along the edge, so most units repeat Laplace's own exponents."""

    def units(self, width: int) -> int:
        return int(super().units(width) * (1 if self.has_unbounded_slope else _MILD_SHARE))

    def weights(self, count: int, seed: int, lowered: bool) -> Sequence[tuple[Weights, Array]]:
        ((weights, phases),) = super().weights(count, seed, lowered)
        own = np.arange(1, _TOP * 2 * self.angle / np.pi) * np.pi / 2 / self.angle
        is_whole = np.abs(own - own.round()) < _NEARLY
        pairs = [(g, g) for g in own + _NEARLY * is_whole]
        # The second derivative along the edge drives r^(g + 2) sin(g θ).
        pairs += [(g + 2, g) for g in own[~is_whole] if g + 1 < _TOP]
        if self.is_jump:
            pairs += [(g, w) for g in (0, 2) for w in (_NEARLY, 2 * _NEARLY)]
        repeated, unit = int(_REPEATED * count), quasi_random(count, 3, seed + 1)
        g, w = np.array(pairs)[(unit[:repeated, 0] * len(pairs)).astype(int)].T
        weights[:2, :repeated], phases[:repeated] = [g, 1j * w], 2 * np.pi * unit[:repeated, 1]
        weights[2, :repeated] = 1j * np.abs(weights[2]).max() * (2 * unit[:repeated, 2] - 1)
        return [(weights, phases)]


def openings(problem: Problem) -> Iterator[Opening]:
    """Time is left as the geometry has it."""
    space, outline = space_axes(problem.axes), problem.outline
    if outline:
        yield from _corners(problem, outline)
    flat = [part for part in problem.parts if len(space) == 3 and np.ptp(part.normals(part.seen), axis=0).max() < TOUCH]
    for pair in combinations(flat, 2):
        if opening := _edge(problem, pair):
            yield opening


def _corners(problem: Problem, outline: Outline) -> Iterator[Opening]:
    plane, exponents = np.eye(len(problem.axes))[space_axes(problem.axes)], Exponents(problem, outline)
    for corner in outline.corners:
        angles = corner.direction + corner.angle * np.array([0, 0.5, 1])
        rays = np.column_stack([np.cos(angles), np.sin(angles)]) @ plane
        is_junction = outline.arcs[corner.first].is_interface or outline.arcs[corner.second].is_interface
        is_jump = _jumps_at(problem, corner.point)
        known = exponents.at(corner.point) if is_junction and not is_jump else ()
        yield Opening(corner.point, rays, None, is_junction, is_jump, known)


def has_edges(problem: Problem) -> bool:
    """For a steady solid. In time, its layer has no room for their units."""
    return len(space_axes(problem.axes)) == len(problem.axes) == 3 and any(openings(problem))


def _edge(problem: Problem, pair: Sequence[Part]) -> Opening | None:
    """None unless they meet. And none if the line runs on into the region, where its units would be singular."""
    assert problem.shape
    space, scale = problem.shape.space, float(np.linalg.norm(lengths(problem.axes)[problem.shape.space]))
    normals, direction = np.array([part.normals(part.seen[:1])[0] for part in pair]), np.zeros(len(problem.axes))
    direction[space] = np.cross(*normals[:, space])
    if np.linalg.norm(direction) < BESIDE:
        return None
    direction /= np.linalg.norm(direction)
    start = pair[0].seen[0]
    foot = start + np.linalg.pinv(normals) @ [0, normals[1] @ (pair[1].seen[0] - start)]
    line, outward = (
        foot + scale * np.outer(_STEPS, direction),
        normals.sum(axis=0) / np.linalg.norm(normals.sum(axis=0)),
    )
    line = line[problem.shape.contains(line)]
    if len(line) < 2 or problem.shape.inside(line + BESIDE * scale * outward).any():
        return None
    centre, sides = line[len(line) // 2], np.zeros_like(normals)
    for side, normal, part in zip(sides, normals, pair, strict=True):
        side[space] = np.cross(direction[space], normal[space])
        first, second = part.holds(centre + BESIDE * scale * np.array([side, -side]))
        if first == second:
            return None
        side *= 1 if first else -1
    rays = np.array([sides[0], -outward, sides[1]])
    return Opening(centre, rays, (line[-1] - line[0]) / 2, False, _jumps_at(problem, centre))


def _jumps_at(problem: Problem, point: Array) -> bool:
    """At all times."""
    for clash in (clash for clash in problem.clashes if clash.jump and problem.time not in clash.position):
        gaps = [(point[d] - x) / problem.axes[d].length for d, x in clash.position.items()]
        if clash.edge:
            gaps += clash.edge.levels.linearised(point[None])[0][0].tolist()
        if np.abs(gaps).max() < SAME_VERTEX:
            return True
    return False
