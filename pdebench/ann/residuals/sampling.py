"""Where the residual is taken, and how much each point counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, prod

import numpy as np

from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.statements import Statement
from pdebench.geometry.box import Face, Interior, from_unit, to_unit
from pdebench.geometry.points import quasi_random, tensor, toward_faces
from pdebench.problem.features import around
from pdebench.solving.options import AnnOptions
from pdebench.symbolic.program import Array

_CLASH_REACH = 0.05  # of the box: within it, points count less the nearer they are to a jump
_SINGULAR_REACH = 0.2  # the same toward a face at which a source is unbounded
_FACE_DENSITY = 2  # times the interior's along a face, because an error there enters the solution whole


@dataclass(frozen=True)
class Sampler:
    """About `count` quasi-random points in each cell, or a tensor grid with `grid` nodes along each axis."""

    count: int
    kind: str = "chebyshev"
    seed: int = 0
    grid: Sequence[int] | None = None

    @property
    def total(self) -> int:
        return prod(self.grid) if self.grid else self.count

    def lines(self, ansatz: Ansatz) -> list[Array] | None:
        """The grid's positions on each axis of the whole box."""
        return None if len(ansatz.cells) > 1 or ansatz.scatter else self._nodes(ansatz)

    def _nodes(self, ansatz: Ansatz) -> list[Array] | None:
        if self.grid is None or self.kind == "random":
            return None
        return [a.lo + a.length * self._line(n) for a, n in zip(ansatz.problem.axes, self.grid, strict=True)]

    def _line(self, n: int) -> Array:
        return toward_faces(np.linspace(0, 1, n)) if self.kind == "chebyshev" else np.linspace(0, 1, n)

    def points(self, ansatz: Ansatz, statement: Statement) -> Array:
        if ansatz.scatter:
            return ansatz.scatter.points(statement, self.total, self.seed, self._nodes(ansatz))
        region = statement.region
        assert isinstance(region, Interior | Face)
        box, face = region.box, region.fixed if isinstance(region, Face) else {}
        free = [d for d in range(len(box)) if d not in face]
        count = self.total
        if face:
            count = round(count ** (len(free) / len(box)) * (1 if self.grid or not free else _FACE_DENSITY))
        if not free:
            unit = np.empty((1, 0))
        elif self.grid and self.kind != "random":
            unit = tensor([self._line(self.grid[d]) for d in free])
        else:
            unit = quasi_random(count, len(free), self.seed)
            unit = toward_faces(unit) if self.kind == "chebyshev" else unit
        points = np.empty((len(unit), len(box)))
        points[:, free] = from_unit([box[d] for d in free], unit)
        if free and not self.grid:
            points = np.concatenate([points, around(ansatz.problem.features, box, count // 2, self.seed)])
        points[:, list(face)] = list(face.values())
        return points

    def emphasis(self, ansatz: Ansatz, statement: Statement, points: Array) -> Array:
        """Points count less where they crowd, and near jumps and singularities, which no smooth function can fit."""
        if ansatz.scatter:
            return ansatz.scatter.emphasis(statement, points)
        weights = np.ones(len(points))
        box = ansatz.problem.axes
        for clash in (c for c in ansatz.problem.clashes if c.jump or len(statement.formulas) > 1):
            distance = np.sqrt(sum(((points[:, d] - x) / box[d].length) ** 2 for d, x in clash.position.items()))
            # Second derivatives grow as 1/r² there, and first ones as 1/r: one power more makes their rows vanish.
            weights *= np.minimum(1, distance / _CLASH_REACH) ** (3 if statement.is_equation else 2)
        if not isinstance(statement.region, Interior):
            return weights
        for face in ansatz.problem.singular_faces:
            weights *= np.minimum(1, face.distance(points) / _SINGULAR_REACH)  # as Green's function does
        if self.kind == "chebyshev" and not self.grid and len(box) > 1:
            s = to_unit(statement.region.box, points)  # the squared weights undo the density 1 / √(s (1 - s))
            weights *= np.prod(np.maximum(4 * s * (1 - s), 0) ** 0.25, axis=1)
        return weights


def sampler_for(options: AnnOptions, ansatz: Ansatz, count: int, seed: int, kind: str = "chebyshev") -> Sampler:
    """What the options ask for; `count` and `kind` where they are silent."""
    if not (options.points or options.sampling == "uniform"):
        return Sampler(count, options.sampling or kind, seed)
    coordinates = ansatz.problem.coordinates
    grid = [n or nodes_per_axis(count, len(coordinates)) for n in options.points_along(coordinates)]
    return Sampler(count, options.sampling or "chebyshev", seed, grid)


def nodes_per_axis(count: int, dimension: int) -> int:
    """Of a grid with about `count` nodes, one of them at least inside."""
    return int(max(3, ceil(count ** (1 / dimension))))
