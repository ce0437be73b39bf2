"""Conditions with constant coefficients, and corners at which their data contradict each other."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from pdebench.geometry.box import Box, Seam, faces, lengths, sample, sample_face, seams, space_axes
from pdebench.problem.misfit import misfit
from pdebench.problem.model import Clash, Condition, Edge, Problem
from pdebench.problem.structure import continuous_quantities
from pdebench.symbolic.calculus import differentiate, insert, is_linear, partial
from pdebench.symbolic.expression import ZERO, Expr, add, fields_in, substitute
from pdebench.symbolic.program import Array, evaluate

BLIND_RADIUS = 0.005
"""Errors are not judged within this share of the box from a jump in the solution, which no smooth function fits."""

LEAST_CLASH = 1e-9  # of the data's size: a smaller gap comes from rounded constants, and is no clash
_EDGE_MARGIN = 0.05  # of their extent: an edge reaches beyond the points at which it was seen
_SAMPLES = 32  # points at which data are compared


@dataclass(frozen=True)
class RobinForm:
    """Σ_k coefficients[k] ∂^k u = data, for one unknown, with derivatives along one coordinate only."""

    unknown: int
    along: int
    coefficients: Mapping[int, float]
    data: Expr

    @property
    def is_value(self) -> bool:
        return list(self.coefficients) == [0]

    def terms(self, formula: Expr) -> list[Expr]:
        """The left side's terms with `formula` for u."""
        return [c * differentiate(formula, self.along, k) for k, c in self.coefficients.items()]


def robin_form(condition: Condition) -> RobinForm | None:
    """None for a nonlinear, coupled or oblique condition, or one whose coefficients vary along the face."""
    residual, face = condition.residual, condition.region
    variables = fields_in(residual)
    if len({v.unknown for v in variables}) != 1 or not is_linear(residual):
        return None
    if any(v.order != face.order(v) for v in variables):
        return None
    (across,), first = face.fixed, variables[0]
    slopes = [partial(residual, v) for v in variables]
    data = -substitute(residual, dict.fromkeys(variables, ZERO))
    if len(variables) == 1:  # a varying coefficient can be divided out
        return RobinForm(first.unknown, across, {first.order: 1.0}, data / slopes[0])
    if any(slope.op != "const" for slope in slopes):
        return None
    return RobinForm(first.unknown, across, {v.order: c.value for v, c in zip(variables, slopes, strict=True)}, data)


def find_clashes(problem: Problem) -> tuple[Clash, ...]:
    forms = {i: form for i, c in enumerate(problem.conditions) if (form := robin_form(c))}
    return (*_at_corners(problem, forms), *_at_seams(problem, forms), *_of_general_conditions(problem, forms))


def _at_corners(problem: Problem, forms: Mapping[int, RobinForm]) -> Iterator[Clash]:
    """Conditions C_1 u = g_1 and C_2 u = g_2 agree if C_1 g_2 = C_2 g_1 where their faces meet."""
    box = problem.axes
    for (i, first), (j, second) in combinations(forms.items(), 2):
        if first.along != second.along and first.unknown == second.unknown:
            corner = problem.conditions[i].region.fixed | problem.conditions[j].region.fixed
            gap = add(*first.terms(second.data)) - add(*second.terms(first.data))
            worst = 0 if gap is ZERO else np.abs(evaluate([gap], sample_face(box, corner, _SAMPLES))).max()
            if worst and not worst <= LEAST_CLASH * (_size(first, second, box) + _size(second, first, box)):
                yield Clash((i, j), corner, first.is_value and second.is_value)


def _at_seams(problem: Problem, forms: Mapping[int, RobinForm]) -> Iterator[Clash]:
    for (i, form), d in product(forms.items(), range(len(problem.axes))):
        for seam in seams(problem.axes, d) if d != form.along else ():
            if (order := _first_jump(problem, form, d, seam)) is not None:
                for face in (seam.before, seam.after)[: 1 + seam.wraps]:
                    yield Clash((i,), problem.conditions[i].region.fixed | face.fixed, form.is_value and order == 0)


def _of_general_conditions(problem: Problem, forms: Mapping[int, RobinForm]) -> Iterator[Clash]:
    """A nonlinear, varying or coupled condition must hold for the values that a neighbouring face prescribes."""
    box = problem.axes
    general = [(j, c) for j, c in enumerate(problem.conditions) if j not in forms]
    for (j, condition), face in product(general, (face for d in range(len(box)) for face in faces(box, d))):
        given = {f.unknown: i for i, f in forms.items() if problem.conditions[i].region == face and f.is_value}
        variables, corner = fields_in(condition.residual), face.fixed | condition.region.fixed
        if len(corner) < 2 or any(v.unknown not in given or face.order(v) for v in variables):
            continue
        data = [forms[given[m]].data if m in given else ZERO for m in range(len(problem.unknowns))]
        sizes = np.nan_to_num(np.abs(evaluate(data, sample(box, _SAMPLES))).max(axis=0))
        gap, scale = misfit(condition.residual, data, sample_face(box, corner, _SAMPLES), sizes, box)
        if not np.abs(gap).max() <= LEAST_CLASH * scale.max():
            involved = sorted({j, *(given[v.unknown] for v in variables)})
            yield Clash(tuple(involved), corner, not any(v.order for v in variables))


def _first_jump(problem: Problem, form: RobinForm, d: int, seam: Seam) -> int | None:
    """The lowest order at which a condition's data jump across a seam of axis d, where the solution may not."""
    box = problem.axes
    quantities = continuous_quantities(problem, form.unknown, d)[: 2 if form.is_value else 1]
    for k, quantity in enumerate(quantities):
        variables = fields_in(quantity)
        if any(v.alpha[form.along] for v in variables):
            continue
        own = form.is_value and all(v.unknown == form.unknown for v in variables)
        data = insert(quantity, [form.data] * len(problem.unknowns)) if own else differentiate(form.data, d, k)
        before, after = (evaluate([data], face.sample(_SAMPLES).points) for _, face in seam.sides)
        size = _size(RobinForm(0, d, {k: 1.0}, ZERO), form, box) + np.abs(before).max()
        if not np.abs(before - after).max() <= LEAST_CLASH * size:
            return k
    return None


def _size(operator: RobinForm, source: RobinForm, box: Box) -> float:
    """The size of operator[source.data] over the face, against which a gap at its edge is round-off."""
    values = np.abs(evaluate([source.data, *operator.terms(source.data)], sample(box, _SAMPLES)))
    values[~np.isfinite(values)] = 0
    reach = sum(abs(c) / box[operator.along].length ** k for k, c in operator.coefficients.items())
    return float(reach * values[:, 0].max() + values[:, 1:].max())


def judged(problem: Problem, points: Array) -> NDArray[np.bool_]:
    """Which points lie outside the blind zones round the solution's jumps."""
    keep = np.ones(len(points), bool)
    for clash in (clash for clash in problem.clashes if clash.jump):
        distances = [abs(points[:, d] - x) / problem.axes[d].length for d, x in clash.position.items()]
        if clash.edge:
            distances += _distances_from(clash.edge, points, problem.axes)
        keep &= np.max(distances, axis=0) >= BLIND_RADIUS
    return keep


def _distances_from(edge: Edge, points: Array, box: Box) -> list[Array]:
    """From each of its levels, and from the box round its points. All are shares of the domain."""
    lo, hi = edge.points.min(axis=0), edge.points.max(axis=0)
    beyond = (np.maximum(lo - points, points - hi) - _EDGE_MARGIN * (hi - lo)) / lengths(box)
    return [*np.abs(edge.levels.linearised(points)[0]).T, beyond[:, space_axes(box)].max(axis=1)]
