"""The centre of polar or spherical coordinates, and their poles: faces of the box that are no boundary.

At a distance ρ from such a face, the equation is a series a₂/ρ² + a₁/ρ + ... in which each a is a formula in the
unknowns on the face. A smooth solution makes both vanish, so the equation itself gives the condition there.
For Laplace's in the plane, a₂ = u_θθ and a₁ = u_r + u_rθθ. The one condition a₂ - εL a₁ = 0 says u_r = 0 of the
mean and u = 0 of the first mode, and is of Robin's kind, with the stable sign, for the others.
"""

from functools import reduce
from math import factorial, inf
from typing import NamedTuple

import numpy as np

from pdebench.geometry.box import Face
from pdebench.problem.structure import pure
from pdebench.symbolic.calculus import differentiate, partial
from pdebench.symbolic.expression import ZERO, Expr, add, fields_in, walk
from pdebench.symbolic.program import evaluate

_SHARE = 1e-3  # ε. Stencils in θ get the first mode slightly wrong, which a larger one magnifies.
_POINTS = 5  # on the face
_ROUND_OFF = 1e-9
_HIGHEST_ZERO = 3  # the order to which a smooth factor is followed where it vanishes


class _Series(NamedTuple):
    """ρ^power (first + second ρ + ...)."""

    power: float
    first: Expr
    second: Expr


def regularity(equation: Expr, unknown: int, face: Face) -> Expr | None:
    """The condition on a smooth solution, if the equation is c (u_ρρ + b u_ρ/ρ + ...) near the face with b ≥ 1.

    Only then is the other solution, ρ^(1-b) or log ρ, unbounded, so that nothing is left to choose.
    """
    (d,) = face.fixed
    curvature, slope = (partial(equation, pure(unknown, d, k, len(face.box))) for k in (2, 1))
    if curvature is ZERO or slope is ZERO or max(map(face.order, fields_in(equation))) > 2:
        return None
    b = _series(-face.outward * slope / curvature, face)
    state = dict.fromkeys(fields_in(b.first), np.float64(0.7))  # any that makes no coefficient vanish
    if b.power != -1 or not (evaluate([b.first], face.sample(_POINTS).points, state) > 1 - _ROUND_OFF).all():
        return None
    whole = _series(equation / curvature, face)
    if whole.power not in (-1, -2):
        return None
    condition = whole.first if whole.power == -1 else whole.first - _SHARE * face.coordinate.length * whole.second
    variables, times = fields_in(condition), [k for k, axis in enumerate(face.box) if axis.is_time]
    is_usable = variables and all(face.order(v) < 2 and not any(v.alpha[k] for k in times) for v in variables)
    return condition if is_usable else None


def _series(formula: Expr, face: Face) -> _Series:
    (d,) = face.fixed
    known: dict[Expr, _Series] = {}

    def is_opened(node: Expr) -> bool:
        is_power = node.op == "pow" and node.args[1].op == "const"
        return node.depends_on(d) and (is_power or node.op == "mul" or (node.op == "add" and node.has_field))

    for node in walk([formula], is_opened):
        parts = [known[arg] for arg in node.args] if is_opened(node) else []
        if not parts:
            known[node] = _taylor(node, face)
        elif node.op == "mul":
            known[node] = reduce(_product, parts)
        elif node.op == "pow":
            (power, first, second), p = parts[0], node.args[1].value
            known[node] = _Series(power * p, first**p, p * first ** (p - 1) * second)
        else:
            known[node] = _sum(parts)
    return known[formula]


def _taylor(formula: Expr, face: Face) -> _Series:
    """Of a factor that is smooth, unless it is a sum of data with poles."""
    (d,) = face.fixed
    terms = [_series(term, face) for term in formula.args] if formula.op == "add" else []
    if any(term.power < 0 for term in terms):
        return _sum(terms)

    def coefficient(k: int) -> Expr:
        return face.trace(differentiate(formula, d, k)) * float((-face.outward) ** k / factorial(k))

    power = next((k for k in range(_HIGHEST_ZERO + 1) if coefficient(k) is not ZERO), None)
    return _Series(inf, ZERO, ZERO) if power is None else _Series(power, coefficient(power), coefficient(power + 1))


def _product(a: _Series, b: _Series) -> _Series:
    return _Series(a.power + b.power, a.first * b.first, a.first * b.second + a.second * b.first)


def _sum(terms: list[_Series]) -> _Series:
    power = min(term.power for term in terms)
    leading, following = ([term for term in terms if term.power == power + k] for k in (0, 1))
    second = add(*(term.second for term in leading), *(term.first for term in following))
    return _Series(power, add(*(term.first for term in leading)), second)
