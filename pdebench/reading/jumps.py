"""The derivative of a jump is a delta function. Each is either balanced by an interface condition, or refused.

Across a surface with normal n, a formula Σ c_v ∂_d(I_v) + ... holds the delta Σ c_v [I_v] n_d, where [I] is I's jump.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np

from pdebench.errors import ProblemError
from pdebench.geometry.box import Box, Face, Interior, lengths, sample
from pdebench.problem.model import Equation, Problem
from pdebench.problem.scaling import derivative_sizes
from pdebench.problem.structure import continuous_quantities, pure
from pdebench.reading.switches import Crossing, find_crossing, switch_arguments
from pdebench.symbolic.calculus import expand, insert, partial, variables_in
from pdebench.symbolic.expression import Expr, coord, field, fields_in, substitute, walk
from pdebench.symbolic.program import Array, evaluate

_WIDER = 100  # a jump stays as it is between points this much farther apart; a kink's or a cusp's gap grows
_BEYOND_SLACK = 1e4  # and at this reach a point is clear of the slack with which a region holds its boundary
_NEGLIGIBLE = 1e-6  # of what jumps: pieces whose constants are typed with eight digits still meet
_SAMPLES = 32  # for the usual size of what jumps
_NEWTON_STEPS = 20  # a linear flux takes two
_LEAST_STATE = 1e-6  # unknowns from 1 down to this are tried, since a saturating flux can match only small ones
_MATCHED = 1e-9  # relative: well below what counts as a jump

TwoSided = Callable[[Expr, float], tuple[Array, Array]]
"""From a formula and a reach, to its values before and after a crossing."""


def check_differentiated(derivatives: Iterable[tuple[Expr, Expr]], box: Box, face: Face | None) -> None:
    """Each formula, with what it is differentiated along, in an equation or on a condition's face."""
    times = [d for d, axis in enumerate(box) if axis.is_time]
    for written, along in derivatives:
        inner = expand(written)
        for argument in switch_arguments([inner]):
            is_plane = not argument.has_field and argument.axes.bit_count() == 1
            in_flux = face is None and inner.has_field
            is_still = not argument.has_field and not any(argument.depends_on(d) for d in times)
            if not (argument.has_field or argument.axes & along.axes) or (in_flux and (is_plane or is_still)):
                continue  # `check_fluxes` judges the planes, and `problem.contacts` stand for the others
            formulas = (face.trace(inner), face.trace(argument)) if face else (inner, argument)
            if (point := _jump(*formulas, box)) is None:
                continue
            if in_flux:
                raise ProblemError(
                    "Inside diff(...), moving interfaces and those that an unknown sets are not supported.",
                    "Let each test depend on space alone, or smooth the jump with tanh.",
                )
            where = f" at {position(box, point, formulas[1])}" if formulas[1].axes else ""
            raise ProblemError(
                f"The derivative of a jump{where} is a delta function, which is not supported here.",
                "Keep the jump inside an equation's leading flux: diff(k*u_x, x) for k*u_xx + diff(k, x)*u_x, and "
                "diff(u_x - g, x) = 0 for u_xx = diff(g, x). Or smooth it with tanh, or give each piece's slope "
                "with where(...).",
            )


def position(box: Box, point: Array, formula: Expr | None = None) -> str:
    """A point for a message; with a formula, only the coordinates in it."""
    shown = [d for d in range(len(box)) if formula is None or formula.depends_on(d)]
    rounded = [point[d] * (abs(point[d]) > np.spacing(box[d].length)) + 0.0 for d in shown]
    return ", ".join(f"{box[d].name} = {x:.6g}" for d, x in zip(shown, rounded, strict=True))


def _jump(formula: Expr, argument: Expr, box: Box) -> Array | None:
    """A point at which the formula jumps as `argument` changes sign. The unknowns count as unbounded coordinates."""
    free = {v: coord(len(box) + k) for k, v in enumerate(fields_in(formula, argument))}
    formula, argument = substitute(formula, free), substitute(argument, free)
    crossing = _crossing(argument, box, len(free))
    near, far = (np.diff([evaluate([formula], x)[:, 0] for x in crossing.sides(r)], axis=0)[0] for r in (1, _WIDER))
    elsewhere = np.hstack([sample(box, _SAMPLES), np.ones((_SAMPLES, len(free)))])
    values = np.nan_to_num(evaluate([formula], elsewhere)[:, 0], posinf=0, neginf=0)
    return _lasting(crossing, near, far, np.ptp(values) + _NEGLIGIBLE * np.abs(values).max())


def _crossing(argument: Expr, box: Box, unbounded: int = 0) -> Crossing:
    lo, hi = [a.lo for a in box] + [-np.inf] * unbounded, [a.hi for a in box] + [np.inf] * unbounded
    return find_crossing(argument, np.array(lo), np.array(hi))


def _lasting(crossing: Crossing, near: Array, far: Array, size: Array | float) -> Array | None:
    """A point whose gap does not close as the two sides approach each other."""
    jumps = (np.abs(near) > np.abs(far) / 2) & (np.abs(near) > _NEGLIGIBLE * size)
    return crossing.points[jumps.argmax()] if jumps.any() else None


def check_fluxes(problem: Problem) -> None:
    """Where a flux jumps across a plane, what the solvers keep continuous must leave no delta in any equation."""
    fluxes = [node for node in walk(e.residual for e in problem.equations) if node.op == "flux"]
    for d in range(len(problem.axes)):
        arguments = switch_arguments(expand(flux.args[0]) for flux in fluxes if flux.value == d)
        for argument in (a for a in arguments if a.axes == 1 << d and not a.has_field):
            crossing = _crossing(argument, problem.axes)
            values = _matched(problem, d, crossing)
            for equation in problem.equations:
                if (point := _delta(equation.residual, crossing, values)) is not None:
                    name, at = problem.coordinates[d], position(problem.axes, point, argument)
                    raise ProblemError(
                        f"In '{equation.text}', the derivative of the jump at {at} "
                        "is a delta function outside the leading flux, which is not supported.",
                        f"Gather all that is differentiated along {name} in one term, as in "
                        f"diff(k*u_{name} + b*u, {name}), or smooth the jump with tanh.",
                        line=equation.line,
                    )


def _matched(problem: Problem, d: int, crossing: Crossing) -> TwoSided:
    """Arbitrary unknowns before the crossing, and after it those that the interface conditions give, by Newton."""
    count, n = len(problem.unknowns), len(problem.axes)
    quantities = [q for m in range(count) for q in continuous_quantities(problem, m, d)]
    across = [pure(m, d, k, n) for m in range(count) for k in range(problem.orders[m][d])]
    slopes = [partial(q, v) for q in quantities for v in across]
    units = derivative_sizes(across, np.ones(count), 1 / lengths(problem.axes))

    sizes = np.geomspace(1, _LEAST_STATE, len(crossing.points))

    def values(formulas: Sequence[Expr], points: Array, state: Array) -> Array:
        others = {v: value * sizes for v, value in arbitrary_values(fields_in(*formulas), problem).items()}
        return evaluate(formulas, points, others | dict(zip(across, state.T, strict=True)))

    first = np.outer(sizes, list(arbitrary_values(across, problem).values()))
    second = {}
    for reach in (1.0, _WIDER):
        (before, after), state = crossing.sides(reach), first
        target = values(quantities, before, first)
        for _ in range(_NEWTON_STEPS):
            gap = values(quantities, after, state) - target
            if (met := (np.abs(gap) <= _MATCHED * np.abs(target)).all(axis=1)).all():
                break
            jacobian = values(slopes, after, state).reshape(len(after), len(quantities), len(across)) * units
            rows = np.abs(jacobian).max(axis=2, keepdims=True)
            inverse = np.linalg.pinv(np.nan_to_num(jacobian / rows, posinf=0, neginf=0))
            state = state - (inverse @ (gap[..., None] / rows))[..., 0] * units
        # A state that cannot cross shows nothing. If none can, the first state stays, and the flux's jump is found.
        second[reach] = np.where(np.reshape(met, (-1, 1)), state, np.nan) if np.any(met) else first

    def two_sided(formula: Expr, reach: float) -> tuple[Array, Array]:
        before, after = crossing.sides(reach)
        return values([expand(formula)], before, first)[:, 0], values([expand(formula)], after, second[reach])[:, 0]

    return two_sided


def arbitrary_values(variables: Sequence[Expr], problem: Problem) -> dict[Expr, np.float64]:
    """Of the size of a smooth unknown's derivatives; below 1 and positive, so that roots and logarithms are finite."""
    sizes = derivative_sizes(variables, np.ones(len(problem.unknowns)), 1 / lengths(problem.axes))
    return {v: size * _share(v.unknown, *v.alpha) for v, size in zip(variables, sizes, strict=True)}


@cache
def _share(*seed: int) -> float:
    return np.random.default_rng(seed).uniform(0.5, 0.9)


def exact_delta(equation: Equation, exact: Sequence[Expr], region: Interior) -> Array | None:
    """A point at which piecewise `exact` formulas put a delta function into the equation.

    A branch cut may lie outside the region, or along its boundary.
    """
    box = region.box
    for argument in switch_arguments(exact):
        crossing = _crossing(argument, box)
        is_inner = np.logical_and(*map(region.contains, crossing.sides(_BEYOND_SLACK)))
        crossing = Crossing(*(part[is_inner] for part in crossing))

        def two_sided(formula: Expr, reach: float, crossing: Crossing = crossing) -> tuple[Array, Array]:
            before, after = (evaluate([insert(formula, exact)], x)[:, 0] for x in crossing.sides(reach))
            return before, after

        def usual(formula: Expr) -> float:
            values = evaluate([insert(formula, exact)], sample(box, _SAMPLES))
            return float(np.abs(np.nan_to_num(values, posinf=0, neginf=0)).mean())

        if (point := _delta(equation.residual, crossing, two_sided, usual)) is not None:
            return point
    return None


def _delta(
    formula: Expr, crossing: Crossing, values: TwoSided, usual: Callable[[Expr], float] = lambda formula: 0.0
) -> Array | None:
    """A point with a delta function in the formula, or in one that it differentiates. `usual` gives typical sizes."""
    pending = [formula]
    for current in pending:  # grows while it is read
        near, far, size = np.zeros((3, len(crossing.points)))
        for variable in variables_in(current):
            if variable.op == "field" and not variable.order:
                continue
            inner, d = _integrand(variable)
            pending += [inner] * (inner not in pending)
            weight = np.mean(values(partial(current, variable), 1), axis=0) * crossing.normals[:, d]
            (a, b), (wide_a, wide_b) = values(inner, 1), values(inner, _WIDER)
            near, far = near + weight * (b - a), far + weight * (wide_b - wide_a)
            size = size + np.abs(weight) * (np.abs(a) + np.abs(b) + usual(inner))
        if (point := _lasting(crossing, near, far, size)) is not None:
            return point
    return None


def _integrand(variable: Expr) -> tuple[Expr, int]:
    """I and d with variable = ∂_d I, for a flux term or a derivative of an unknown."""
    if variable.op == "flux":
        return variable.args[0], variable.value
    d = int(np.argmax(variable.alpha))
    return field(variable.unknown, [n - (j == d) for j, n in enumerate(variable.alpha)]), d
