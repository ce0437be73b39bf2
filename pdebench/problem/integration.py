"""The quadrature rules of an integral of a solution."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from pdebench.geometry.box import space_axes
from pdebench.geometry.quadrature import along, over_part, over_space, turning_points
from pdebench.geometry.shape import Shape
from pdebench.problem.features import find_peaks
from pdebench.problem.model import Problem
from pdebench.problem.pieces import cuts
from pdebench.problem.quantities import Integral
from pdebench.problem.switches import find_breaks
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array

Nodes = tuple[Expr, Array, Array, Any]
"""An integrand, points and weights, and for each the number of the integral that it belongs to."""


class Rules:
    """Gauss rules between the cuts that the solution needs, and those that the integrand's own data need."""

    def __init__(self, problem: Problem, integral: Integral) -> None:
        self.problem, self.integral = problem, integral
        self.data = [*integral.integrands, *(equation.residual for equation in problem.equations)]

    @cached_property
    def shape(self) -> Shape:
        box = self.problem.axes
        box = tuple(
            replace(axis, breaks=find_breaks([*self.data, *self.problem.residuals], box, d))
            for d, axis in enumerate(box)
        )
        problem = replace(self.problem, axes=box, features=(*self.problem.features, *find_peaks(self.data, box)))
        box = tuple(replace(axis, breaks=tuple(cuts(problem, d)[1:-1])) for d, axis in enumerate(box))
        shape, d = replace(self.problem.shape or Shape(box), box=box), self.integral.along
        if d is None or self.integral.through is not None:
            return shape
        turns = turning_points(shape, d, self.data).tolist() if d in shape.space else []
        return Shape(
            [replace(a, breaks=tuple(sorted([*a.breaks, *turns]))) if k == d else a for k, a in enumerate(box)]
        )

    def __call__(self, points: Array, n: int) -> list[Nodes]:
        """For the integrals at these values of the free coordinates, with n nodes across each piece."""
        integral, space = self.integral, space_axes(self.problem.axes)
        if integral.along is not None:
            through, lines = integral.through or {}, points.copy()
            lines[:, list(through)] = list(through.values())
            nodes, weights, owners = along(self.shape, lines, integral.along, n, self.data, roots=True)
            nodes[:, list(through)] = points[owners][:, list(through)]
            return [(integral.integrands[0], nodes, weights, owners)]
        rules = [over_part(part, n, self.shape.box) for part in integral.parts] or [
            over_space(self.shape, n, self.data)
        ]
        found: list[Nodes] = []
        for integrand, (nodes, weights) in zip(integral.integrands, rules, strict=True):
            owners = np.repeat(np.arange(len(points)), len(nodes))
            everywhen = points[owners]
            everywhen[:, space] = np.tile(nodes[:, space], (len(points), 1))
            found.append((integrand, everywhen, np.tile(weights, len(points)), owners))
        return found
