"""Whether a problem's data are finite, balance, and agree with its exact solution, judged at sample points."""

from collections.abc import Iterator, Sequence

import numpy as np

from pdebench.errors import ProblemError
from pdebench.geometry.box import sample_face, seams
from pdebench.problem.corners import plain_form
from pdebench.problem.features import around
from pdebench.problem.misfit import misfit
from pdebench.problem.model import Condition, Equation, Problem
from pdebench.problem.structure import continuous_quantities, pure
from pdebench.symbolic.calculus import differentiate, partial
from pdebench.symbolic.expression import ZERO, Expr, call, fields_in, substitute, walk
from pdebench.symbolic.program import Array, Program, evaluate

_MISMATCH = 1e-8  # of the size of the terms


def _statements(problem: Problem) -> Iterator[tuple[Equation | Condition, Expr, Array]]:
    """Each equation and condition, with its expanded residual and points at which it holds."""
    box = problem.axes
    inside = np.concatenate([sample_face(box, {}, 200), around(problem.features, box, 64)])
    for equation in problem.equations:
        yield equation, equation.expanded, inside
    for c in problem.conditions:
        points = inside.copy()
        points[:, c.axis] = box[c.axis].end(c.side)
        yield c, c.residual, points


def _place(problem: Problem, point: Array) -> str:
    return ", ".join(f"{name} = {x:.6g}" for name, x in zip(problem.coordinates, point, strict=True))


def check_finite(problem: Problem) -> None:
    """Data may be singular on the boundary, but not inside the box or all over a face."""
    for statement, residual, points in _statements(problem):
        data = [node for node in walk([residual], lambda node: node.has_field) if not node.has_field]
        generic = dict.fromkeys(fields_in(residual), np.float64(0.7))
        values = evaluate([residual, *data], points, generic)
        bad = ~np.isfinite(values[:, 0]) & ~np.isfinite(values[:, 1:]).all(axis=1)
        point = points[bad.argmax()] if bad.any() else _pole(data, points)
        if point is not None:
            raise ProblemError(
                f"The data of '{statement.text}' are not finite at {_place(problem, point)}.",
                "Check roots, logarithms and divisions, or change the domain.",
                line=statement.line,
            )


def _pole(data: Sequence[Expr], points: Array) -> Array | None:
    """A point between the samples at which a divisor changes sign and the data grow without bound."""
    nodes = walk(data)
    divisors = [n.args[0] for n in nodes if n.op == "pow" and n.args[1].op == "const" and n.args[1].value <= -1]
    divisors += [call("cos", n.args[0]) for n in nodes if n.op == "call" and n.value == "tan"]
    for divisor in divisors:  # grows while it is read: a product or a power vanishes where its factors do
        divisors += (
            divisor.args[: 1 if divisor.op == "pow" else None]
            if divisor.op in ("mul", "pow") and len(divisors) < 99
            else ()
        )
    for divisor in list(dict.fromkeys(divisors))[:20]:
        g = Program([divisor])
        values = g.at(points)[0]
        if not values.min() < 0 < values.max():
            continue
        a, b = points[values.argmin()], points[values.argmax()]
        span = b - a
        for _ in range(6):
            line = np.linspace(a, b, 257)
            crossing = max(1, int((g.at(line)[0] >= 0).argmax()))
            a, b = line[crossing - 1], line[crossing]
        far, near = np.abs(evaluate(data, np.array([b + 1e-4 * span, b + 1e-7 * span])))
        if (near > 300 * np.maximum(far, np.nanmedian(np.abs(evaluate(data, points)), axis=0))).any():
            return np.asarray(b)
    return None


def check_exact(problem: Problem, exact: Sequence[Expr], line: int | None) -> None:
    box = problem.axes
    inside = sample_face(box, {}, 200)
    values = evaluate(exact, inside)
    if not np.isfinite(values).all():
        point = inside[np.isfinite(values).all(axis=1).argmin()]
        raise ProblemError(f"'exact' is not finite at {_place(problem, point)}.", "Check it.", line=line)
    sizes = np.abs(values).max(axis=0)
    for statement, residual, points in _statements(problem):
        gap, scale = misfit(residual, exact, points, sizes, box)
        excess = np.nan_to_num(np.abs(gap) / (_MISMATCH * scale + 1e-300), posinf=0)
        if excess.max() > 1:
            worst = np.where(excess > 1, np.abs(gap), 0).argmax()
            raise ProblemError(
                f"'exact' does not satisfy '{statement.text}': at {_place(problem, points[worst])} "
                f"the residual is {gap[worst]:.4g}.",
                "Check signs and factors in both, and give constants in full. "
                + ("'source: from exact'" if statement in problem.equations else "'conditions: from exact'")
                + " derives the data.",
                line=statement.line,
            )
    for d, axis in enumerate(box):
        for left, right in ((s.before.position, s.after.position) for s in seams(box, d)):
            for quantity in (q for m in range(len(exact)) for q in continuous_quantities(problem, m, d)):
                (a, scale), (b, _) = (
                    misfit(quantity, exact, sample_face(box, {d: x}, 16), sizes, box) for x in (left, right)
                )
                if np.abs(a - b).max() > 100 * _MISMATCH * scale.max():
                    kind = "is not periodic in" if left > right else f"or its flux jumps at {left:.6g} in"
                    raise ProblemError(f"'exact' {kind} '{axis.name}'.", "Correct it, or leave it out.", line=line)


def check_balance(problem: Problem) -> None:
    """For Σ ∂_d(a_d ∂_d u) + f = 0 with fluxes given all round, the divergence theorem must hold."""
    if not (problem.floating and problem.linear and len(problem.unknowns) == 1) or problem.features:
        return
    box, equation, n = problem.axes, problem.equations[0], len(problem.axes)
    residual = equation.expanded
    a = [partial(residual, pure(0, d, 2, n)) for d in range(n)]
    source = substitute(residual, dict.fromkeys(fields_in(residual), ZERO))
    divergence = sum((differentiate(a[d] * pure(0, d, 1, n), d) for d in range(n)), source)
    generic = {v: np.float64(np.sin(i + 1)) for i, v in enumerate(fields_in(residual, divergence))}
    forms = [plain_form(c) for c in problem.conditions]
    given, conservative = evaluate([residual, divergence], sample_face(box, {}, 16), generic).T
    if not np.allclose(given, conservative, rtol=1e-9, atol=0):
        return
    if any(form is None or list(form.coefficients) != [1] for form in forms) or problem.evolution:
        return
    if any(axis.breaks for axis in box) and not any(node.op == "flux" for node in walk([equation.residual])):
        return
    totals = []
    for budget in (20_000, 7_000):
        points, weights = problem.interior.quadrature(budget)
        parts = [weights * evaluate([source], points)[:, 0]]
        for c, form in zip(problem.conditions, forms, strict=True):
            face = np.where(np.arange(n) == c.axis, box[c.axis].end(c.side), points)
            flux = a[c.axis] * (form.data if form else ZERO)
            parts.append(weights * evaluate([flux], face)[:, 0] * (2 * c.side - 1) / box[c.axis].length)
        totals.append(np.sum(parts))
    volume = np.prod([axis.length for axis in box])
    if abs(totals[0]) > 1e-6 * np.abs(parts).sum() + 100 * abs(totals[0] - totals[1]):
        raise ProblemError(
            "There is no solution: with only derivative or periodic conditions, the source must balance the flux "
            f"through the boundary, but the imbalance is {abs(totals[0]) * volume:.6g}.",
            "Correct the source or the fluxes, or fix the value on one side.",
            line=equation.line,
        )
