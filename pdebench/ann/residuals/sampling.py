"""Where the residual is taken, and how much each point counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, prod

import numpy as np

from pdebench.ann.residuals.ansatz import Ansatz, Statement
from pdebench.geometry.box import from_unit, to_unit
from pdebench.geometry.points import quasi_random, tensor, toward_faces
from pdebench.problem.corners import CORNER_RADIUS
from pdebench.problem.features import around
from pdebench.solving.options import AnnOptions
from pdebench.symbolic.program import Array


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
        if self.grid is None or self.kind == "random" or len(ansatz.cells) > 1:
            return None
        return [a.lo + a.length * self._line(n) for a, n in zip(ansatz.problem.axes, self.grid, strict=True)]

    def _line(self, n: int) -> Array:
        return toward_faces(np.linspace(0, 1, n)) if self.kind == "chebyshev" else np.linspace(0, 1, n)

    def points(self, ansatz: Ansatz, statement: Statement) -> Array:
        box = ansatz.cells[statement.formulas[0].cell].box
        face = dict(statement.faces[:1])
        free = [d for d in range(len(box)) if d not in face]
        count = self.total
        if face:
            count = round(count ** (len(free) / len(box)) * (1 if self.grid or not free else 2))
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
        weights = np.ones(len(points))
        box = ansatz.problem.axes
        for clash in (c for c in ansatz.problem.clashes if c.jump or len(statement.formulas) > 1):
            distance = np.sqrt(sum(((points[:, d] - x) / box[d].length) ** 2 for d, x in clash.position.items()))
            weights *= np.minimum(1, distance / CORNER_RADIUS) ** (2 if statement.faces else 3)
        for face in ansatz.problem.singular_faces if not statement.faces else ():
            weights *= np.minimum(1, 5 * face.distance(points)) ** 2
        if self.kind == "chebyshev" and not self.grid and not statement.faces and len(box) > 1:
            s = to_unit(ansatz.cells[statement.formulas[0].cell].box, points)
            weights *= np.prod(np.maximum(4 * s * (1 - s), 0) ** 0.25, axis=1)
        return weights


def sampler_for(options: AnnOptions, ansatz: Ansatz, count: int, seed: int, kind: str = "chebyshev") -> Sampler:
    """What the options ask for; `count` and `kind` where they are silent. The paper's trainer has 10 even points."""
    coordinates, is_paper = ansatz.problem.coordinates, options.optimizer == "paper"
    if not (options.points or is_paper or options.sampling == "uniform"):
        return Sampler(count, options.sampling or kind, seed)
    default = 10 if is_paper and len(coordinates) < 5 else max(3, ceil(count ** (1 / len(coordinates))))
    grid = [n or default for n in options.points_along(coordinates)]
    return Sampler(count, options.sampling or ("uniform" if is_paper else "chebyshev"), seed, grid)
