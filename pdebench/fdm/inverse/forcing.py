"""How the discrete equations change with the sought coefficients, and one factorisation for all of them."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from pdebench.errors import Stagnation
from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.assembly.system import Block
from pdebench.fdm.assembly.terms import Formula, Term, Time
from pdebench.fdm.solvers.linear import SOLVERS, Setting, Solver, candidates
from pdebench.problem.series import series_in, slope_by
from pdebench.solving.inverse.expansion import Expansion
from pdebench.symbolic.program import Array

_ITERATIVE_SECONDS = (5e-3, 2e-6)  # of one iterative solve: its overhead, and for each unknown


class Forcing:
    """∂F/∂y, exactly: each term's slope by a series, times that series' polynomials at the term's nodes."""

    def __init__(self, blocks: Sequence[Block], expansion: Expansion) -> None:
        compiled, sloped = cache(Formula), cache(slope_by)
        self.expansion = expansion
        self.parts = [
            (block, node, [Term(compiled(f), term.nodes) for f in (sloped(term.formula.expression, node), *node.args)])
            for block in blocks
            for term in block.terms
            for node in series_in(term.formula.expression)
        ]

    def __call__(self, u: Array, time: Time = None) -> Array:
        """Of the shape of `u`, with an axis for the coefficients after that of the unknowns."""
        result = np.zeros((len(u), self.expansion.size, *u.shape[1:]))
        for block, node, terms in self.parts:
            slope, *arguments = (term.value(u, time) for term in terms)
            part, columns = self.expansion.columns(node, arguments)
            rows = result[block.unknown][part]
            values = np.broadcast_to(
                np.asarray(slope)[..., None] * columns, (*rows[0][block.nodes.key].shape, len(rows))
            )
            rows[block.nodes.key] += np.moveaxis(values, -1, 0)
        return result


def inverse_of(jacobian: Jacobian, setting: Setting, solves: float) -> tuple[Callable[[Array, float], Array], str]:
    """J⁻¹ b to a relative precision, and the solver's name. It is factored if so many solves repay that."""
    mesh, system = setting.mesh, jacobian.system
    iterating = solves * (_ITERATIVE_SECONDS[0] + _ITERATIVE_SECONDS[1] * system.size)
    try:
        solver: Solver = SOLVERS[candidates("auto", mesh, system.shape[0])[0]](jacobian, setting)
        if not solver.exact and mesh.lu_cost(system.shape[0])[1] < iterating:
            raise Stagnation
    except Stagnation:
        solver = SOLVERS["direct"](jacobian, setting)

    def solved(b: Array, precision: float) -> Array:
        nonlocal solver
        try:
            return solver.solve(np.array(b), 0, precision)[0]
        except Stagnation:
            solver = SOLVERS["direct"](jacobian, setting)
            return solver.approximate(b)

    return solved, solver.name
