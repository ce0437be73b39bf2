"""A wave equation as a first-order system, in which its jumps are those of a conservation law."""

from dataclasses import replace

from pdebench.errors import Unsupported
from pdebench.geometry.box import Face
from pdebench.problem.conservation import conservation_law
from pdebench.problem.model import Condition, Constraint, Problem, Unknown
from pdebench.problem.states import prescribed, slopes_of, space_of, start_of, time_of, values_of
from pdebench.symbolic.calculus import is_linear, partial
from pdebench.symbolic.expression import ZERO, Expr, add, field, fields_in, flux, substitute

_UNSUPPORTED = (
    "A wave equation with jumps is solved only as m*u_tt + b*u_t = diff(k*u_x, x) + S(u), with coefficients that hold "
    "neither t nor u, and ends that are fixed, free or absorbing. Write this one as a first-order system."
)


def as_first_order(problem: Problem) -> Problem:
    """(m u_t + b u)_t − Σ ∂_d (k_d ∂_d u) = S, integrated once in time. The unknown u stays the first.

    With q_d = −∫ k_d ∂_d u dt and w = m u_t + b u at the start, plus ∫ S dt:

        (m u)_t + Σ ∂_d q_d = w − b u,      (q_d / k_d)_t + ∂_d u = 0,      w_t = S.
    """
    law, start, time, space = conservation_law(problem), start_of(problem), time_of(problem), space_of(problem)
    if law is None or len(problem.unknowns) > 1:
        raise Unsupported(_UNSUPPORTED)
    (u,), (rate,), at_start = values_of(problem), slopes_of(problem, time), prescribed(problem.conditions_on(start))
    density, source = law.fluxes[time][0], law.sources[0]
    mass, damping = _coefficients(density, [rate, u], time)
    stiffness = {d: -_coefficients(law.fluxes[d][0], slopes_of(problem, d), time)[0] for d in space}
    if any(v.order for v in fields_in(source)) or not {u, rate} <= set(at_start):
        raise Unsupported(_UNSUPPORTED)
    integrals = {d: field(1 + k, u.alpha) for k, d in enumerate(space)}
    initial = {u: at_start[u]} | dict.fromkeys(integrals.values(), ZERO)
    momentum, equations = substitute(density, at_start), []
    if source is not ZERO:
        initial[w := field(len(initial), u.alpha)] = momentum
        momentum, equations = w, [flux(w, time) - source]
    divergence = add(*(flux(q, d) for d, q in integrals.items()))
    equations += [flux(mass * u, time) + divergence + damping * u - momentum]
    equations += [flux(q / stiffness[d], time) + flux(u, d) for d, q in integrals.items()]
    conditions: list[Condition] = [Constraint(v - data, start) for v, data in initial.items()]
    for condition in (c for c in problem.conditions if c.region != start):
        residual = condition.residual
        if any(v.order for v in fields_in(residual)):
            residual = _integrated(problem, residual, condition.region, at_start[u], stiffness, integrals)
        conditions.append(Constraint(residual, condition.region))
    return replace(
        problem,
        dependents=tuple(Unknown(f"u{m}", problem.dependents[0].depends_on) for m in range(len(initial))),
        equations=tuple(Constraint(residual, problem.interior) for residual in equations),
        conditions=tuple(conditions),
    )


def _integrated(
    problem: Problem, residual: Expr, face: Face, initial: Expr, stiffness: dict[int, Expr], integrals: dict[int, Expr]
) -> Expr:
    """a u_t + c u_x = 0 becomes a (u − u at the start) − c q / k = 0."""
    (d,), time = face.fixed, time_of(problem)
    a, c = _coefficients(residual, [*slopes_of(problem, time), *slopes_of(problem, d)], time)
    return face.trace(a * (values_of(problem)[0] - initial) - c * integrals[d] / stiffness[d])


def _coefficients(formula: Expr, variables: list[Expr], time: int) -> list[Expr]:
    """Of a formula that is a combination of the variables, and does not change in time."""
    rest = substitute(formula, dict.fromkeys(variables, ZERO))
    if rest is not ZERO or not is_linear(formula) or formula.depends_on(time):
        raise Unsupported(_UNSUPPORTED)
    return [partial(formula, v) for v in variables]
