"""Conditions with constant coefficients, and corners at which their data contradict each other."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from pdebench.geometry.box import Box, sample_face, seams
from pdebench.problem.misfit import misfit
from pdebench.problem.model import Clash, Condition, Problem
from pdebench.problem.structure import continuous_quantities
from pdebench.symbolic.calculus import differentiate, insert, is_linear, partial
from pdebench.symbolic.expression import ZERO, Expr, add, fields_in, substitute
from pdebench.symbolic.program import Array, evaluate

BLIND_RADIUS = 0.005
"""Errors are not judged within this share of the box from a jump in the solution, which no smooth function fits."""

CORNER_RADIUS = 0.05

_ROUND_OFF = 1e-9


@dataclass(frozen=True)
class Plain:
    """Σ_k coefficients[k] ∂^k u = data, for one unknown, with derivatives along the face's axis only."""

    unknown: int
    axis: int
    coefficients: Mapping[int, float]
    data: Expr

    @property
    def is_value(self) -> bool:
        return list(self.coefficients) == [0]

    def terms(self, formula: Expr) -> list[Expr]:
        """The left side's terms with `formula` for u."""
        return [c * differentiate(formula, self.axis, k) for k, c in self.coefficients.items()]


def plain_form(condition: Condition) -> Plain | None:
    """None for a nonlinear, coupled or oblique condition, or one whose coefficients vary along the face."""
    residual, axis = condition.residual, condition.axis
    variables = fields_in(residual)
    if len({v.unknown for v in variables}) != 1 or not is_linear(residual):
        return None
    if any(v.order != v.alpha[axis] for v in variables):
        return None
    slopes = [partial(residual, v) for v in variables]
    data = -substitute(residual, dict.fromkeys(variables, ZERO))
    if len(variables) == 1:  # a varying coefficient can be divided out
        return Plain(variables[0].unknown, axis, {variables[0].alpha[axis]: 1.0}, data / slopes[0])
    if any(slope.op != "const" for slope in slopes):
        return None
    coefficients = {v.alpha[axis]: slope.value for v, slope in zip(variables, slopes, strict=True)}
    return Plain(variables[0].unknown, axis, coefficients, data)


def find_clashes(problem: Problem) -> tuple[Clash, ...]:
    plain = [(i, c, form) for i, c in enumerate(problem.conditions) if (form := plain_form(c))]
    box = problem.axes
    clashes = []
    for (i, a, first), (j, b, second) in combinations(plain, 2):
        place = {a.axis: box[a.axis].end(a.side), b.axis: box[b.axis].end(b.side)}
        if a.axis != b.axis and first.unknown == second.unknown and not _agree(first, second, place, box):
            clashes.append(Clash((i, j), place, first.is_value and second.is_value))
    for (i, condition, form), d in product(plain, range(len(box))):
        for left, right in ((s.before.position, s.after.position) for s in seams(box, d) if d != condition.axis):
            if (order := _first_jump(problem, form, d, left, right)) is not None:
                face = {condition.axis: box[condition.axis].end(condition.side)}
                places = (left, right) if left > right else (left,)
                clashes += [Clash((i,), face | {d: x}, form.is_value and order == 0) for x in places]
    return (*clashes, *_general_clashes(problem, plain))


def _general_clashes(problem: Problem, plain: Sequence[tuple[int, Condition, Plain]]) -> Iterator[Clash]:
    """A nonlinear, varying or coupled condition must hold for the values that a neighbouring face prescribes."""
    box, general = problem.axes, [(j, c) for j, c in enumerate(problem.conditions) if plain_form(c) is None]
    for (j, condition), d, side in product(general, range(len(box)), (0, 1)):
        given = {f.unknown: (i, f.data) for i, c, f in plain if (c.axis, c.side) == (d, side) and f.is_value}
        variables = fields_in(condition.residual)
        if d == condition.axis or any(v.unknown not in given or v.alpha[d] for v in variables):
            continue
        place = {d: box[d].end(side), condition.axis: box[condition.axis].end(condition.side)}
        data = [given[m][1] if m in given else ZERO for m in range(len(problem.unknowns))]
        sizes = np.nan_to_num(np.abs(evaluate(data, sample_face(box, {}, 32))).max(axis=0))
        gap, scale = misfit(condition.residual, data, sample_face(box, place, 16), sizes, box)
        if not np.abs(gap).max() <= 10 * _ROUND_OFF * scale.max():
            involved = sorted({j, *(given[v.unknown][0] for v in variables)})
            yield Clash(tuple(involved), place, not any(v.order > 0 for v in variables))


def _agree(first: Plain, second: Plain, place: dict[int, float], box: Box) -> bool:
    """Conditions C_1 u = g_1 and C_2 u = g_2 agree if C_1 g_2 = C_2 g_1 where their faces meet."""
    gap = add(*first.terms(second.data)) - add(*second.terms(first.data))
    size = _size(first, second, box) + _size(second, first, box)
    return bool(np.abs(evaluate([gap], sample_face(box, place, 16))).max() <= _ROUND_OFF * size)


def _first_jump(problem: Problem, form: Plain, d: int, left: float, right: float) -> int | None:
    """The lowest order at which a condition's data jump across a seam on axis d, where the solution may not."""
    box, is_value = problem.axes, form.is_value
    quantities = continuous_quantities(problem, form.unknown, d)[: 2 if is_value else 1]
    for k, quantity in enumerate(quantities):
        if any(v.unknown != form.unknown or v.alpha[form.axis] for v in fields_in(quantity)):
            continue
        data = insert(quantity, [form.data] * len(problem.unknowns)) if is_value else form.data
        a, b = (evaluate([data], sample_face(box, {d: x}, 16)) for x in (left, right))
        size = _size(Plain(0, d, {k: 1.0}, ZERO), form, box) + np.abs(a).max()
        if not np.abs(a - b).max() <= _ROUND_OFF * size:
            return k
    return None


def _size(operator: Plain, source: Plain, box: Box) -> float:
    """The size of operator[source.data] over the face, against which a gap at its edge is round-off."""
    values = np.abs(evaluate([source.data, *operator.terms(source.data)], sample_face(box, {}, 32)))
    values[~np.isfinite(values)] = 0
    reach = sum(abs(c) / box[operator.axis].length ** k for k, c in operator.coefficients.items())
    return float(reach * values[:, 0].max() + values[:, 1:].max())


def judged(problem: Problem, points: Array) -> NDArray[np.bool_]:
    """Which points lie outside the neighbourhoods of the clashes."""
    keep = np.ones(len(points), bool)
    for clash in problem.clashes:
        distances = [abs(points[:, d] - x) / problem.axes[d].length for d, x in clash.position.items()]
        keep &= np.max(distances, axis=0) >= CORNER_RADIUS
    return keep
