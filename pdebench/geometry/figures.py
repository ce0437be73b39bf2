"""Balls and polygons as tests, and the ways of joining tests."""

from collections.abc import Sequence

import numpy as np

from pdebench.errors import ProblemError
from pdebench.symbolic.expression import Expr, add, mul, step
from pdebench.symbolic.program import Array

_STRAIGHT = 1e-12  # the sine of an angle that is only round-off


def any_of(*tests: Expr) -> Expr:
    return 1 - mul(*(1 - test for test in tests))


def ball(coordinates: Sequence[Expr], centre: Sequence[Expr], radius: Expr) -> Expr:
    return step(radius**2 - add(*((x - c) ** 2 for x, c in zip(coordinates, centre, strict=True))))


def polygon(x: Expr, y: Expr, vertices: Array) -> Expr:
    """A simple polygon as `and` and `or` of its edges' half-planes (Dobkin, Guibas, Hershberger and Snoeyink, 1988).

    A chain of edges whose ends run on to infinity is split at a vertex of its convex hull. There the two halves can
    run on without meeting, so the chain's inner side is the intersection or the union of theirs.
    """
    vertices = _anticlockwise(vertices)
    first = int(np.lexsort(vertices.T[::-1])[0])
    vertices = np.roll(vertices, -first, axis=0)
    last = int(np.lexsort(vertices.T[::-1])[-1])
    directions = _directions(vertices)

    def left_of(start: int, stop: int) -> Expr:
        """The chain of these edges. Edge k leaves vertex k."""
        if stop - start == 1:
            (dx, dy), (x0, y0) = directions[start].tolist(), vertices[start].tolist()
            return step(dx * (y - y0) - dy * (x - x0))
        away = directions[start] - directions[stop - 1]  # from both infinite ends
        inner = vertices[start + 1 : stop]
        heights = inner @ away
        if np.abs(away).max() < _STRAIGHT:  # the ends are opposite: the hull is the strip between the outermost
            offsets = _cross(directions[start], inner - inner[0])
            heights = offsets if offsets.max() > max(offsets[-1], 0) else -offsets
        k = start + 1 + int(heights.argmax())
        halves = left_of(start, k), left_of(k, stop)
        return mul(*halves) if _cross(directions[k - 1], directions[k]) > 0 else any_of(*halves)

    return left_of(0, last) * left_of(last, len(vertices))


def _cross(a: Array, b: Array) -> Array:
    return np.asarray(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0])


def _directions(vertices: Array) -> Array:
    edges = np.roll(vertices, -1, axis=0) - vertices
    return np.asarray(edges / np.linalg.norm(edges, axis=1, keepdims=True))


def _anticlockwise(vertices: Array) -> Array:
    """Without vertices that are repeated, or that lie on a straight edge."""
    vertices = vertices[(vertices != np.roll(vertices, 1, axis=0)).any(axis=1)]
    if len(vertices) > 2:
        directions = _directions(vertices)
        vertices = vertices[np.abs(_cross(np.roll(directions, 1, axis=0), directions)) > _STRAIGHT]
    if len(vertices) < 3:
        raise ProblemError("The polygon has no area.", "Give three or more vertices that are not on one line.")
    following = np.roll(vertices, -1, axis=0)
    edges = (following - vertices)[:, None]
    straddles = _cross(edges, vertices - vertices[:, None]) * _cross(edges, following - vertices[:, None]) < 0
    if (straddles & straddles.T).any():
        raise ProblemError("The polygon's edges cross each other.", "List the vertices in their order round it.")
    area = _cross(vertices - vertices[0], following - vertices[0]).sum() / 2
    return np.asarray(vertices if area > 0 else vertices[::-1])
