"""How far given functions are from meeting an equation or a condition."""

from collections.abc import Sequence

import numpy as np

from pdebench.geometry.box import Box, lengths
from pdebench.problem.scaling import derivative_sizes, term_size
from pdebench.problem.states import state_on
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import Expr, fields_in
from pdebench.symbolic.program import Array, evaluate

_LEAST = 1e-4  # of a function's size: a derivative that happens to vanish still has this much round-off to its scale


def misfit(residual: Expr, functions: Sequence[Expr], points: Array, sizes: Array, box: Box) -> tuple[Array, Array]:
    """The residual, and the size of the terms that should cancel in it. `sizes` are the functions' own."""
    variables = fields_in(residual)
    state = state_on(variables, functions, points)
    roots = [residual, *(partial(residual, v) for v in variables)]
    gap, *slopes = evaluate(roots, points, state).T
    with np.errstate(all="ignore"):
        floor = derivative_sizes(variables, _LEAST * sizes, 1 / lengths(box))
        terms = term_size(slopes, np.abs([*state.values()]) + floor[:, None])
    return gap, terms + terms[np.isfinite(terms)].sum() / len(terms)
