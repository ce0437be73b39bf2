"""An approximate inverse of a cut grid's Jacobian: a cycle of algebraic multigrid on the stencils of order 2.

Those have the signs that coarsening relies on, which one-sided stencils of higher order lack.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, gmres

from pdebench.errors import SolveError
from pdebench.fdm.assembly.jacobian import Condensed, Jacobian
from pdebench.fdm.assembly.terms import Term
from pdebench.fdm.cut.rows import Subset
from pdebench.fdm.discretisation import FastInverse
from pdebench.fdm.solvers.linear import multigrid_cycle
from pdebench.numerics.pencils import Solve
from pdebench.symbolic.program import Array

_LIFT = 0.1  # of the slowest wave's eigenvalue: the one that a floating unknown's constant is given in place of 0
_REDUCTION, _RESTART = 3e-3, 20  # of one solve in a step: Radau's own iteration takes up what is left


def multigrid_inverse(jacobian: Jacobian, floating: Sequence[int], spacing: float) -> FastInverse:
    """It maps a floating unknown's uniform source to 0, so that this takes up any imbalance of the data."""
    try:
        condensed = Condensed(_of_order_two(jacobian))
    except SolveError as error:
        raise np.linalg.LinAlgError(str(error)) from None
    matrix, owners = condensed.matrix, condensed.elimination.inner // jacobian.system.shape[1]
    for m in floating:
        lift = _LIFT * spacing**2 * np.median(matrix.diagonal()[owners == m])
        matrix = matrix + sparse.diags_array(lift * (owners == m))
    cycle = multigrid_cycle(matrix)

    def solve(b: Any, shift: complex) -> None:
        inner = condensed.restrict(b)
        for m in floating:
            inner[owners == m] -= inner[owners == m].mean()
        b[:] = condensed.extend(cycle(inner), b)
        for m in floating:
            b[m] -= b[m].mean()

    return FastInverse("multigrid", solve, False, False)


def multigrid_pencil(jacobian: Jacobian, mass: Array, check: Callable[[], None]) -> Callable[[Any], Solve]:
    """Approximate solvers for μ M - J, by GMRES. `check` is called in each iteration, and may raise.

    One real cycle for |μ| M - J serves all the complex shifts of a step. For a mode that decays at the rate λ it leaves
    (μ + λ)/(|μ| + λ), which stays near the unit circle's arc from 1 to μ/|μ|, however stiff the mode is.
    """
    condensed, whole = Condensed(_of_order_two(jacobian)), jacobian.sparse

    def factor(shifts: Any) -> Solve:
        shifted = sparse.diags_array(np.abs(shifts).mean() * mass[condensed.elimination.inner])
        cycle = multigrid_cycle(condensed.matrix - shifted)

        def roughly(b: Any) -> Any:
            real, imaginary = (condensed.extend(cycle(condensed.restrict(part)), part) for part in (b.real, b.imag))
            return -(real + 1j * imaginary)

        def solved(shift: complex, b: Any) -> Any:
            def apply(v: Any) -> Any:
                check()
                return roughly(shift * mass * v - whole @ v.real - 1j * (whole @ v.imag))

            operator = LinearOperator(whole.shape, apply, dtype=complex)
            x, missed = gmres(operator, roughly(b), rtol=_REDUCTION, restart=_RESTART, maxiter=2)
            return x * np.nan if missed else x  # it could pass for a small correction; now the step is shortened

        return lambda b: np.array(list(map(solved, shifts, b)))

    return factor


def _of_order_two(jacobian: Jacobian) -> Jacobian:
    terms: dict[Term, Term] = {}
    for term in dict.fromkeys(p.term for p in jacobian.products):
        assert isinstance(term.nodes, Subset)
        terms[term] = term if term.nodes.order == 2 else term.nodes.of_order_two.term(term.formula.expression)
    lower = copy(jacobian)
    lower.products = [replace(p, term=terms[p.term]) for p in jacobian.products]
    vars(lower).pop("sparse", None)
    return lower
