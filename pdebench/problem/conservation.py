"""An evolution as a balance, ∂_t U + Σ ∂_d F_d = S. Which quantity is conserved decides how fast a jump moves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pdebench.problem.model import Problem
from pdebench.problem.states import data_states, initial_values, values_of
from pdebench.symbolic.calculus import differentiate, expand, partial, variables_in
from pdebench.symbolic.expression import ZERO, Expr, add, coord, field, fields_in, mul, rebuild, substitute, walk
from pdebench.symbolic.kinks import is_jump

_GAUSS_NODES = 24  # of an implied flux: round-off for a smooth speed, and 1e-5 for one like √u
_HIGHEST_DEGREE = 8  # up to which a polynomial speed is recognised, and integrated exactly with fewer nodes
_PLACEHOLDER = field(-1, ())  # a variable that no formula holds


@dataclass(frozen=True)
class ConservationLaw:
    """Σ_d ∂_d fluxes[d][i] = sources[i] for each equation i. The flux along time is the conserved density U.

    A flux may hold first derivatives, as that of diffusion does. A source holds them only in a scalar equation
    that is nonlinear in its gradient, such as one of Hamilton–Jacobi.
    """

    fluxes: tuple[tuple[Expr, ...], ...]
    sources: tuple[Expr, ...]


def conservation_law(problem: Problem) -> ConservationLaw | None:
    """The equations in the form in which they are written. None where that is no balance, or of order above 2.

    A coefficient free of unknowns moves inside its derivative: c ∂G = ∂(cG) − G ∂c. A scalar equation also implies
    the flux ∫ a du of a term a(u) u_x. A system does not, since its smooth solutions fit many balances.
    """
    if not problem.evolution or any(v.order > 2 for v in fields_in(*(e.expanded for e in problem.equations))):
        return None
    balances = []
    for equation in problem.equations:
        if (balance := _balance(problem, equation.residual)) is None:
            return None
        balances.append(balance)
    fluxes, sources = zip(*balances, strict=True)
    return ConservationLaw(tuple(zip(*fluxes, strict=True)), sources)


def has_derivative(*formulas: Expr) -> bool:
    return any(v.order for v in fields_in(*formulas))


def jumps_along(formula: Expr, d: int) -> bool:
    """Whether data in the formula switch along coordinate d."""
    switches = filter(is_jump, walk([formula]))
    return any(node.depends_on(d) and not node.has_field for node in switches)


def without_derivatives(formula: Expr) -> Expr:
    """The formula where the gradient vanishes. Of a flux, this is the convective part."""
    return substitute(formula, {v: ZERO for v in fields_in(formula) if v.order})


def nonconservative_terms(residual: Expr) -> list[Expr]:
    """The derivatives and flux terms whose coefficient holds an unknown."""
    return [v for v in _derivatives(residual) if partial(residual, v).has_field]


def _derivatives(residual: Expr) -> list[Expr]:
    return [v for v in variables_in(residual) if v.op == "flux" or v.order]


def _as_flux(term: Expr) -> tuple[int, Expr]:
    """(d, G) with term = ∂_d G."""
    if term.op == "flux":
        return term.value, expand(term.args[0])
    d = int(np.flatnonzero(term.alpha)[0])
    return d, field(term.unknown, [n - (k == d) for k, n in enumerate(term.alpha)])


def _balance(problem: Problem, residual: Expr) -> tuple[list[Expr], Expr] | None:
    """One equation's fluxes and source. Each pass takes the terms of one kind out of `rest`, and leaves lower ones."""
    awkward = nonconservative_terms(residual)
    if awkward and len(problem.unknowns) > 1:
        return None
    rest = _weighted(substitute(residual, {v: expand(v) for v in awkward}))
    fluxes = [ZERO] * len(problem.axes)
    for order in (None, 2, 1):  # flux terms first
        terms = [v for v in _derivatives(rest) if (None if v.op == "flux" else v.order) == order]
        coefficients = {v: partial(rest, v) for v in terms}
        if order == 1:  # what is nonlinear in the gradient stays in the source
            coefficients = {v: c for v, c in coefficients.items() if not has_derivative(c)}
        rest = _without(rest, list(coefficients))
        for term, c in coefficients.items():
            d, inner = _as_flux(term)
            if has_derivative(c) or _jumping_factors(c, d):
                return None
            if order == 1 and c.has_field:
                implied = _implied_flux(problem, c)
                fluxes[d] += implied
                rest -= explicit_derivative(implied, d)
            else:
                fluxes[d] += c * inner
                rest -= differentiate(c, d) * inner
    return fluxes, -rest


def explicit_derivative(formula: Expr, d: int) -> Expr:
    """Along coordinate d, with the unknowns and their derivatives held fixed."""
    if not formula.depends_on(d):
        return ZERO
    slope = partial(substitute(formula, {coord(d): _PLACEHOLDER}), _PLACEHOLDER)
    return substitute(slope, {_PLACEHOLDER: coord(d)})


def _without(residual: Expr, terms: Sequence[Expr]) -> Expr:
    """The residual with the given outermost terms set to 0. The same fields inside other flux terms stay."""
    new = dict.fromkeys(terms, ZERO)
    for node in walk([residual], lambda node: node.has_field and node.op != "flux"):
        if node.has_field and node.op not in ("flux", "field"):
            new[node] = rebuild(node, [new.get(arg, arg) for arg in node.args])
    return new.get(residual, residual)


def _factors(formula: Expr) -> list[Expr]:
    return list(formula.args) if formula.op == "mul" else [formula]


def _jumping_factors(coefficient: Expr, d: int) -> list[Expr]:
    """Those that jump along coordinate d, and so cannot move inside a derivative along it."""
    return [factor for factor in _factors(coefficient) if jumps_along(factor, d)]


def _is_denominator(factor: Expr) -> bool:
    return factor.op == "pow" and factor.args[1].op == "const" and factor.args[1].value < 0


def _weighted(residual: Expr) -> Expr:
    """The equation divided by the factors that should not move inside a derivative.

    Where c jumps, u_t + c(x) u_x becomes u_t / c + u_x: it is u that stays continuous there, and not c u.
    And u_t + ∂_r(r F) / r becomes r u_t + ∂_r(r F), which is regular at r = 0.
    """
    coefficients = {v: partial(residual, v) for v in _derivatives(residual)}
    divisors = dict.fromkeys(f for v, c in coefficients.items() for f in _jumping_factors(c, _as_flux(v)[0]))
    for term, c in ((v, c) for v, c in coefficients.items() if v.op == "flux"):
        divisors |= {f: None for f in _factors(c) if _is_denominator(f) and f.depends_on(term.value)}
    if not divisors or any(d.has_field for d in divisors) or has_derivative(*map(expand, coefficients.values())):
        return residual

    def divided(formula: Expr) -> Expr:
        factors = _factors(formula)
        for divisor in divisors:
            if divisor in factors:
                factors.remove(divisor)
            else:
                factors.append(divisor.args[0] ** -divisor.args[1] if _is_denominator(divisor) else divisor**-1)
        return mul(*factors)

    return add(*(divided(c) * v for v, c in coefficients.items()), divided(_without(residual, list(coefficients))))


def _implied_flux(problem: Problem, speed: Expr) -> Expr:
    """∫ speed du by Gauss's rule, from the value nearest to 0 that the data take. 0 is where |u| and √u kink."""
    (u,) = values_of(problem)
    degree = _degree(speed, u)
    base = 0.0
    if degree is None and (initial := initial_values(problem)):
        states = data_states(problem, initial)
        base = float(np.clip(0.0, states.min(), states.max()))
    nodes, weights = np.polynomial.legendre.leggauss(_GAUSS_NODES if degree is None else degree // 2 + 1)
    speed = substitute(speed, {u: _PLACEHOLDER})
    samples = [substitute(speed, {_PLACEHOLDER: base + (1 + node) / 2 * (u - base)}) for node in nodes]
    return (u - base) * add(*(weight / 2 * sample for weight, sample in zip(weights, samples, strict=True)))


def _degree(formula: Expr, u: Expr) -> int | None:
    """Of a polynomial in u."""
    for node in walk([formula]):
        if node.has_field and (
            node.op in ("step", "call", "given") or (node.op == "pow" and not _is_natural(node.args[1]))
        ):
            return None
    for degree in range(_HIGHEST_DEGREE + 1):
        if (formula := partial(formula, u)) is ZERO:
            return degree
    return None


def _is_natural(exponent: Expr) -> bool:
    return exponent.op == "const" and exponent.value > 0 and exponent.value % 1 == 0
