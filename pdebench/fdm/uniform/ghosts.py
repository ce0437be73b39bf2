"""The values at and beyond the faces, with which every inner node can take the same central stencil."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import inf

import numpy as np

from pdebench.errors import Unsupported
from pdebench.fdm.grids.meshes import Mesh
from pdebench.fdm.uniform.kernels import REACH
from pdebench.geometry.box import sample
from pdebench.numerics import weights
from pdebench.problem.corners import RobinForm, robin_form
from pdebench.problem.evolution import FirstOrder
from pdebench.problem.model import Problem
from pdebench.symbolic.expression import ZERO, fields_in
from pdebench.symbolic.program import Array, Program, evaluate

_DEGREES = {1.2: 8, 2.5: 5, inf: 3}  # of the polynomial at a wall, up to each cell Péclet number: more is unstable
_STATES, _SAME = 64, 1e-9  # random states at which a symmetry is tried, and the relative round-off that it may show


@dataclass(frozen=True)
class Wall:
    """One unknown's condition a u + b u' = g at one end of an axis."""

    condition: RobinForm
    upper: bool
    parity: int = 0  # ±1 where the solution continues as its own even or odd image


def walls_of(problem: Problem, form: FirstOrder) -> list[Wall]:
    """By axis. Raises `Unsupported` unless each unknown has such a condition of its own at each wall."""
    found: list[Wall] = []
    for d in (d for d, axis in enumerate(problem.axes) if d != form.time and not axis.periodic):
        for upper in (False, True):
            walls = []
            for m, governing in enumerate(form.governing):
                own = [robin_form(c) for c in governing.conditions[d] if (c.region.outward > 0) == upper]
                if len(own) != 1 or not own[0] or own[0].unknown != m or max(own[0].coefficients) > 1:
                    raise Unsupported("A condition has no compiled form.")
                walls.append(Wall(own[0], upper))
            found += _as_mirror(problem, form, walls)
    return found


def _as_mirror(problem: Problem, form: FirstOrder, walls: list[Wall]) -> list[Wall]:
    """With their parities, if each unknown or its slope is 0 there, and the image solves the equations too.

    Stencils are then as accurate at the wall as inside. A polynomial needs a grid half as fine again for that.
    """
    if any(wall.condition.data is not ZERO or len(wall.condition.coefficients) > 1 for wall in walls):
        return walls
    parities, d = [-1 if wall.condition.is_value else 1 for wall in walls], walls[0].condition.along
    rates, points = [own.equation for own in form.governing], sample(problem.axes, _STATES)
    random, images = np.random.default_rng(0), points.copy()
    images[:, d] = 2 * problem.axes[d].end(walls[0].upper) - points[:, d]
    state = {v: random.standard_normal(len(points)) for v in fields_in(*rates)}
    image = {v: parities[v.unknown] * (-1) ** v.alpha[d] * values for v, values in state.items()}
    here, there = evaluate(rates, points, state), evaluate(rates, images, image) * parities
    if not np.allclose(here, there, rtol=_SAME, atol=0, equal_nan=True):
        return walls
    return [replace(wall, parity=parity) for wall, parity in zip(walls, parities, strict=True)]


def degree_for(peclet: float) -> int:
    return next(degree for most, degree in _DEGREES.items() if not peclet > most)


@cache
def _continuation(degree: int) -> Array:
    """The matrix from a polynomial's values at the nodes 0, 1, ... to those at -REACH, ..., 0."""
    nodes, barycentric = weights.uniform(degree + 1)
    return weights.interpolation(np.arange(-REACH, 1) - nodes[:, None], barycentric[:, None]).T


class _Polynomial:
    """It meets a wall's condition and passes through the nearest inner nodes, and so gives the outer ones."""

    def __init__(self, mesh: Mesh, wall: Wall, degree: int) -> None:
        self._degree = degree
        condition, line = wall.condition, mesh.grid[wall.condition.along]
        inward = (-1 if wall.upper else 1) * (line.nodes[1] - line.nodes[0])
        rows = [weights.differentiation(*weights.uniform(degree + 1), k)[0] / inward**k for k in range(2)]
        row = np.dot([condition.coefficients.get(k, 0) for k in range(2)], rows)
        known = np.eye(degree + 1)  # from the datum and the inner values, to the values from the wall on
        known[0] = np.append(1, -row[1:]) / row[0]
        self._of_datum, self._of_inner = np.hsplit(_continuation(degree) @ known, [1])
        self._program, self._coordinates = Program([condition.data]), [line.positions for line in mesh.grid]
        self._coordinates[condition.along] = line.positions[-1 if wall.upper else 0]
        self._time, self._part = mesh.time, np.zeros(0)
        self._moves = mesh.time is not None and condition.data.depends_on(mesh.time)

    def __call__(self, inner: Array, t: float) -> Array:
        if self._moves or not self._part.size:
            (datum,) = self._program([t if d == self._time else x for d, x in enumerate(self._coordinates)])
            if np.ndim(datum):  # it is continued past the corners too
                beyond = _continuation(self._degree)[:-1]
                before, after = (beyond @ end[: self._degree + 1] for end in (datum, datum[::-1]))
                datum = np.concatenate([before, datum, after[::-1]])
            self._part = self._of_datum * datum
        return np.asarray(self._of_inner @ np.array(inner[: self._degree], float) + self._part)


class Ghosts:
    """For values of shape (unknowns, nodes + 2 REACH, nodes + 2 REACH)."""

    def __init__(self, mesh: Mesh, walls: Sequence[Wall], degree: int) -> None:
        self._space, self.degree = mesh.space, degree
        self._walls = [(wall, None if wall.parity else _Polynomial(mesh, wall, degree)) for wall in walls]
        self._cyclic = [1 + k for k, d in enumerate(mesh.space) if mesh.grid[d].cyclic]

    def fill(self, u: Array, t: float) -> None:
        for wall, polynomial in self._walls:
            plane = u[wall.condition.unknown].swapaxes(0, self._space.index(wall.condition.along))
            lines = plane[::-1] if wall.upper else plane
            if polynomial:
                lines[: REACH + 1] = polynomial(lines[REACH + 1 :], t)
            else:
                lines[:REACH] = wall.parity * lines[2 * REACH : REACH : -1]
                lines[REACH] *= wall.parity > 0
        for k in self._cyclic:
            lines = u.swapaxes(0, k)
            lines[:REACH], lines[-REACH:] = lines[-2 * REACH : -REACH], lines[REACH : 2 * REACH]


def with_ghosts(mesh: Mesh) -> Mesh:
    """Continued past the walls, so that interpolation near them is central too. One-sided, it magnifies errors."""
    partitions = list(mesh.partitions)
    for d in (d for d in mesh.space if not partitions[d].cyclic):
        (lo, hi), (count,) = partitions[d].edges, partitions[d].counts
        margin = REACH * (hi - lo) / (count - 1)
        partitions[d] = replace(partitions[d], edges=[lo - margin, hi + margin], counts=[count + 2 * REACH])
    return replace(mesh, partitions=partitions, order=2 * REACH - 2)  # which interpolates through 2 REACH + 2 nodes
