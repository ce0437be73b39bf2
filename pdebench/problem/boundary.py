"""Faces near which a solution varies fast: singular sources and boundary layers."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from pdebench.geometry.box import Face, faces, sample
from pdebench.problem.cells import Cells
from pdebench.problem.model import Feature, Problem
from pdebench.problem.structure import pure
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import ZERO, fields_in, substitute
from pdebench.symbolic.program import Array, evaluate

_DEPTHS = (1e-5, 1e-8, 1e-11)  # shares of the box at which a source is looked at
_GROWTH = 1.2  # from each to the next: log x gives 1.6 and 1.4, and a bounded source 1
_THIN = 200  # e-foldings across the box, past which the first grids would not see a boundary layer
_TOO_THIN = 1e9  # past this, the highest derivative vanishes on the face rather than forming a layer
_E_FOLDINGS = 4  # that a boundary layer's first piece spans
_INSIDE = 0.05  # the share of the box from the face at which coefficients are frozen


def _off(face: Face, points: Array, depth: float) -> Array:
    """The points' projections on the face, moved this share of the box inward."""
    on_face = face.sample(1)
    return np.asarray(face.project(points) - depth * face.coordinate.length * on_face.normals)


def find_singular_faces(problem: Problem) -> tuple[Face, ...]:
    """The faces toward which a source, over the equation's highest coefficient, keeps growing as 1/x or log x do."""
    box, ratios = problem.axes, []
    for equation in problem.equations:
        variables = fields_in(equation.expanded)
        leading = partial(equation.expanded, max(variables, key=lambda v: v.order))
        ratios.append(substitute(equation.expanded / leading, dict.fromkeys(variables, ZERO)))
    every, points = [face for d in range(len(box)) for face in faces(box, d)], sample(box, 8)
    near = np.concatenate([_off(face, points, depth) for face in every for depth in _DEPTHS])
    values = np.abs(evaluate(ratios, near)).reshape(len(every), len(_DEPTHS), -1).max(axis=2)
    growing = (values[:, 1:] > _GROWTH * values[:, :-1]).all(axis=1)
    return tuple(face for face, grows in zip(every, growing, strict=True) if grows)


def find_boundary_layers(problem: Problem) -> Iterator[Feature]:
    """Where steady a u_xx + b u_x + c u has a mode e^(r x), with a r² + b r + c = 0, that decays fast from a face."""
    box = problem.axes
    if len(problem.unknowns) > 1 or problem.evolution:
        return
    for d, upper in product(range(len(box)), (0, 1)):
        face = faces(box, d)[upper]
        slopes = [partial(problem.equations[0].expanded, pure(0, d, k, len(box))) for k in (2, 1, 0)]
        if problem.orders[0][d] != 2 or box[d].periodic or any(slope.has_field for slope in slopes):
            continue
        point = sample(box, 1)
        coefficients = np.nan_to_num(evaluate(slopes, _off(face, point, _INSIDE))[0], posinf=0, neginf=0)
        coefficients[np.abs(coefficients) < 1e-100 * np.abs(coefficients).max()] = 0  # the roots would overflow
        rate = max(np.roots(coefficients).real * face.outward, default=0)
        if _THIN < rate * box[d].length < _TOO_THIN:
            whole, spacing = Cells.whole(box), np.full(len(box), np.inf)
            whole.lo[0, d], whole.hi[0, d] = sorted([face.position, face.position - face.outward * _E_FOLDINGS / rate])
            spacing[d] = 2 / rate
            yield Feature(whole.lo[0], whole.hi[0], spacing, whole.centres)
