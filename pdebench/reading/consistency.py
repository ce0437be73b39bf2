"""Whether a problem's data are finite and agree with its exact solution, judged at sample points."""

from collections.abc import Iterator, Sequence

import numpy as np

from pdebench.errors import ProblemError
from pdebench.geometry.box import Seam, in_words
from pdebench.geometry.regions import Region
from pdebench.problem.features import around
from pdebench.problem.misfit import misfit
from pdebench.problem.model import Constraint, Problem
from pdebench.reading.jumps import arbitrary_values, exact_delta, position
from pdebench.solving.table_ranges import leaves_table
from pdebench.symbolic.expression import Expr, call, fields_in, walk
from pdebench.symbolic.program import Array, Program, evaluate

_MISMATCH = 1e-8  # of the size of the terms: constants typed with ten digits pass
_SEAM_MISMATCH = 1e-6  # the same across a seam, where a flux takes one more derivative of such constants
_SAMPLES = 200  # in the box: a wrong formula is wrong on most of it
_FEATURE_SAMPLES = 64  # and this many more on its narrow features
_SEAM_SAMPLES = 16

_MOST_FACTORS, _MOST_DIVISORS = 99, 20  # listed and searched, which bounds the time that a huge formula takes
_ZOOMS, _LINE_POINTS = 6, 257  # 256^6 narrows a root to 1e-14 of the span
_APPROACH = 1e-4, 1e-7  # two distances from a root, as shares of the span
_POLE_GROWTH = 300  # between them a pole grows by 1000 or more, and 1/√x by 32


def _statements(problem: Problem) -> Iterator[tuple[Constraint[Region], Expr, Array]]:
    """Each equation and condition, with its expanded residual and points at which it holds."""
    box = problem.axes
    inside = problem.interior.sample(_SAMPLES).points
    if problem.features:
        near = around(problem.features, box, _FEATURE_SAMPLES)
        inside = np.concatenate([inside, near[problem.interior.contains(near)]])
    for equation in problem.equations:
        yield equation, equation.expanded, inside
    for c in problem.conditions:
        yield c, c.residual, c.region.project(inside)
    others: tuple[Constraint[Region], ...] = (*problem.part_conditions, *problem.pins)
    for other in others:
        yield other, other.residual, other.region.sample(_FEATURE_SAMPLES).points


def check_finite(problem: Problem) -> None:
    """Data may be singular on the boundary, but not inside the box or all over a face. Tables must reach."""
    if excursion := leaves_table(problem):
        remedy = "Check the units. Add rows, shorten the domain, or hold an end's value with min(...) or max(...)."
        raise ProblemError(excursion.words(problem), remedy, line=excursion.line)
    for statement, residual, points in _statements(problem):
        data = [node for node in walk([residual], lambda node: node.has_field) if not node.has_field]
        values = evaluate([residual, *data], points, arbitrary_values(fields_in(residual), problem))
        finite = np.isfinite(values.T)
        bad = ~(finite[0] | finite[1:].all(axis=0))
        point = points[bad.argmax()] if bad.any() else _pole(data, points, statement.region)
        if point is not None:
            raise ProblemError(
                f"The data of '{statement.text}' are not finite at {position(problem.axes, point)}.",
                "Check roots, logarithms and divisions, or change the domain.",
                line=statement.line,
            )


def _pole(data: Sequence[Expr], points: Array, region: Region) -> Array | None:
    """A point between the samples at which a divisor changes sign and the data grow without bound."""
    nodes = walk(data)
    divisors = [n.args[0] for n in nodes if n.op == "pow" and n.args[1].op == "const" and n.args[1].value <= -1]
    divisors += [call("cos", n.args[0]) for n in nodes if n.op == "call" and n.value == "tan"]
    for divisor in divisors:  # grows while it is read: a product or a power vanishes where its factors do
        if divisor.op in ("mul", "pow") and len(divisors) < _MOST_FACTORS:
            divisors += divisor.args if divisor.op == "mul" else divisor.args[:1]
    for divisor in list(dict.fromkeys(divisors))[:_MOST_DIVISORS]:
        g = Program([divisor])
        values = g.at(points)[0]
        if not values.min() < 0 < values.max():
            continue
        a, b = points[values.argmin()], points[values.argmax()]
        span = b - a
        for _ in range(_ZOOMS):
            line = np.linspace(a, b, _LINE_POINTS)
            crossing = max(1, int((g.at(line)[0] >= 0).argmax()))
            a, b = line[crossing - 1], line[crossing]
        if not region.contains(b[None])[0]:
            continue
        far, near = np.abs(evaluate(data, b + np.outer(_APPROACH, span)))
        if (near > _POLE_GROWTH * np.maximum(far, np.nanmedian(np.abs(evaluate(data, points)), axis=0))).any():
            return np.asarray(b)
    return None


def check_exact(problem: Problem, exact: Sequence[Expr], line: int | None, forced: bool) -> None:
    """`forced` tells that the source was derived from it."""
    box = problem.axes
    inside = problem.interior.sample(_SAMPLES).points
    values = evaluate(exact, inside)
    if not np.isfinite(values).all():
        point = inside[np.isfinite(values).all(axis=1).argmin()]
        raise ProblemError(f"'exact' is not finite at {position(problem.axes, point)}.", "Check it.", line=line)
    sizes = np.abs(values).max(axis=0)
    for statement, residual, points in _statements(problem):
        gap, scale = misfit(residual, exact, points, sizes, box)
        excess = np.abs(gap) / (_MISMATCH * scale + np.finfo(float).tiny)
        if (missed := (excess > 1) & np.isfinite(excess)).any():
            worst = np.where(missed, np.abs(gap), 0).argmax()
            raise ProblemError(
                f"'exact' does not satisfy '{statement.text}': at {position(problem.axes, points[worst])} "
                f"the residual is {gap[worst]:.4g}.",
                "Check signs and factors in both, and give constants in full. "
                + ("'source: from exact'" if statement in problem.equations else "'conditions: from exact'")
                + " derives the data.",
                line=statement.line,
            )
    _check_seams(problem, exact, sizes, line)
    # An evolution may carry jumps along its characteristics.
    for equation in problem.equations if forced or not problem.evolution else ():
        if (delta := exact_delta(equation, exact, problem.interior)) is not None:
            raise ProblemError(
                f"'exact' or its flux jumps at {position(box, delta)}, which puts a delta function "
                f"into '{equation.text}'.",
                "Correct it so that the flux is continuous, or leave it out.",
                line=line,
            )


def _check_seams(problem: Problem, exact: Sequence[Expr], sizes: Array, line: int | None) -> None:
    joins: tuple[Constraint[Region], ...] = (*problem.interfaces, *problem.contacts)
    for join in joins:
        points = join.region.sample(_SEAM_SAMPLES).points
        (a, scale), (b, _) = (
            misfit(join.residual, exact, side.project(points), sizes, problem.axes) for _, side in join.region.sides
        )
        if np.abs(a - b).max() > _SEAM_MISMATCH * scale.max():
            if not isinstance(seam := join.region, Seam):
                fault = f"or its flux jumps at {in_words(problem.axes, points[np.abs(a - b).argmax()])}"
            else:
                kind = "is not periodic in" if seam.wraps else f"or its flux jumps at {seam.before.position:.6g} in"
                fault = f"{kind} '{seam.before.coordinate.name}'"
            raise ProblemError(f"'exact' {fault}.", "Correct it, or leave it out.", line=line)
