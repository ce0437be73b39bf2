"""The positions along an axis at which the cross-sections of a shape change their kind."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from pdebench.geometry.box import Box, sample
from pdebench.geometry.levels import TOUCH, Levels
from pdebench.symbolic.calculus import differentiate
from pdebench.symbolic.expression import ZERO, Expr
from pdebench.symbolic.program import Array

_TANGENT = 1e-6  # the squared sine of an angle below which levels count as touching
_STARTS = 16  # of Newton's method toward each kind of point at which levels meet or turn


def events(levels: Sequence[Expr], box: Box, points: Array, outer: int, inner: Sequence[int]) -> tuple[Any, Array]:
    """For each point: where on axis `outer` the levels meet or turn, as seen along the one or two inner axes.

    These are the extremes of that coordinate on each level, on each edge of two, and at each vertex of three.
    Returns the points' numbers, and the positions as shares of the axis, with its ends.
    """
    moving = [outer, *inner]
    slopes = {z: [differentiate(z, d) for d in inner] for z in levels}
    systems = [(z, *slopes[z]) for z in levels if any(z.depends_on(d) for d in moving)]
    systems += combinations(levels, len(moving))
    for a, b in combinations(levels, 2) if len(inner) == 2 else ():
        systems.append((a, b, slopes[a][0] * slopes[b][1] - slopes[a][1] * slopes[b][0]))
    systems = [s for s in systems if all(f is ZERO or any(f.depends_on(d) for d in moving) for f in s)]
    formulas = list(dict.fromkeys(f for system in systems for f in system))
    tries = [_starts_needed(system, moving) for system in systems]
    chosen = np.reshape([[formulas.index(f) for f in system] for system in systems], (-1, len(moving))).astype(int)
    chosen = np.repeat(chosen, tries, axis=0)
    owners, found = np.repeat(np.arange(len(points)), len(chosen)), Levels(formulas, box, moving)
    starts, chosen = points[owners], np.tile(chosen, (len(points), 1))
    starts[:, moving] = sample(box, len(starts))[:, moving]
    ends = found.onto(starts, chosen)
    rows = np.arange(len(ends))[:, None]
    distances, normals = (part[rows, chosen] for part in found.linearised(ends))
    is_void = np.array([f is ZERO for f in formulas], bool)[chosen]
    gram = normals @ normals.transpose(0, 2, 1) + is_void[..., None] * np.eye(len(moving))
    # Levels that only touch change no cross-section, and Newton's method would scatter round them.
    is_met = ((np.abs(distances) < TOUCH) | is_void).all(axis=1) & (np.linalg.det(gram) > _TANGENT)
    unit = (ends - [a.lo for a in box]) / found.lengths
    is_met &= (np.abs(unit[:, moving] - 0.5) < 0.5 + TOUCH).all(axis=1)
    every = np.arange(len(points))
    s = np.concatenate([unit[is_met, outer].clip(0, 1), np.zeros(len(every)), np.ones(len(every))])
    return np.concatenate([owners[is_met], every, every]), s


def _starts_needed(system: Sequence[Expr], moving: Sequence[int]) -> int:
    """Planes meet at once, and parallel ones never."""
    gradients = [[differentiate(f, d) for d in moving] for f in system if f is not ZERO]
    planes = [[g.value for g in gradient] for gradient in gradients if all(g.op == "const" for g in gradient)]
    if planes and np.linalg.matrix_rank(planes) < len(planes):
        return 0
    return 1 if len(planes) == len(gradients) else _STARTS
