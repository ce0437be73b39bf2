"""Faces near which a solution varies fast: singular sources and boundary layers."""

from collections.abc import Iterator, Sequence

import numpy as np

from pdebench.geometry.box import Box, Face, faces, sample
from pdebench.problem.cells import Cells
from pdebench.problem.model import Feature, Problem
from pdebench.problem.structure import pure
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import ZERO, Expr, fields_in, substitute
from pdebench.symbolic.program import Array, evaluate

_DEPTHS = (1e-5, 1e-8, 1e-11)  # shares of the box at which a source is looked at
_GROWTH = 1.2  # from each to the next: log x gives 1.6 and 1.4, and a bounded source 1
_THIN = 200  # e-foldings across the box, past which the first grids would not see a boundary layer
_TOO_THIN = 1e9  # past this, the highest derivative vanishes on the face rather than forming a layer
_E_FOLDINGS = 4  # that a boundary layer's first piece spans
_INSIDE = 0.05  # the share of the box from the face at which coefficients are frozen


def _off(face: Face, points: Array, depths: Sequence[float]) -> Array:
    """The points' projections on the face, moved inward by each of these shares of the box."""
    ((d, position),), inward = face.fixed.items(), -face.outward * face.coordinate.length
    moved = np.concatenate([points] * len(depths))
    moved[:, d] = np.array([position + depth * inward for depth in depths]).repeat(len(points))
    return moved


def find_singular_faces(problem: Problem) -> tuple[Face, ...]:
    """The faces toward which a source, over the equation's highest coefficient, keeps growing as 1/x or log x do."""
    box, ratios = problem.axes, []
    for equation in problem.equations:
        variables = fields_in(equation.expanded)
        leading = partial(equation.expanded, max(variables, key=lambda v: v.order))
        ratios.append(substitute(equation.expanded / leading, dict.fromkeys(variables, ZERO)))
    every, points = [face for d in range(len(box)) for face in faces(box, d)], sample(box, 8)
    near = np.concatenate([_off(face, points, _DEPTHS) for face in every])
    values = np.abs(evaluate(ratios, near)).reshape(len(every), len(_DEPTHS), -1).max(axis=2)
    growing = (values[:, 1:] > _GROWTH * values[:, :-1]).all(axis=1)
    return tuple(face for face, grows in zip(every, growing, strict=True) if grows)


def find_boundary_layers(problem: Problem) -> Iterator[Feature]:
    """Where steady a u_xx + b u_x + c u has a mode e^(r x), with a r² + b r + c = 0, that decays fast from a face."""
    box = problem.axes
    if len(problem.unknowns) > 1 or problem.evolution:
        return
    for d in range(len(box)):
        slopes = [partial(problem.equations[0].expanded, pure(0, d, k, len(box))) for k in (2, 1, 0)]
        is_linear = problem.orders[0][d] == 2 and not any(slope.has_field for slope in slopes)
        if is_linear and not box[d].periodic and slopes[1:] != [ZERO, ZERO]:
            yield from _layers_across(box, d, slopes)


def _layers_across(box: Box, d: int, slopes: Sequence[Expr]) -> Iterator[Feature]:
    """`slopes` are a, b and c."""
    for face in faces(box, d):
        coefficients = np.nan_to_num(evaluate(slopes, _off(face, sample(box, 1), [_INSIDE]))[0], posinf=0, neginf=0)
        coefficients[np.abs(coefficients) < 1e-100 * np.abs(coefficients).max()] = 0  # the roots would overflow
        rate = max(np.roots(coefficients).real * face.outward, default=0)
        if _THIN < rate * box[d].length < _TOO_THIN:
            whole, spacing = Cells.whole(box), np.full(len(box), np.inf)
            whole.lo[0, d], whole.hi[0, d] = sorted([face.position, face.position - face.outward * _E_FOLDINGS / rate])
            spacing[d] = 2 / rate
            yield Feature(whole.lo[0], whole.hi[0], spacing, whole.centres)
