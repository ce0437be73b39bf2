"""Dissipation that keeps central differences stable where convection dominates."""

from dataclasses import replace

import numpy as np

from pdebench.fdm.assembly.terms import Formula, Term
from pdebench.fdm.grids.grid import Grid
from pdebench.fdm.grids.layout import TensorNodes
from pdebench.fdm.grids.lines import FROM_LEFT, FROM_RIGHT, Uniform
from pdebench.problem.governing import Governing
from pdebench.problem.structure import order_in, pure
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import ZERO, Expr, call, step, where
from pdebench.symbolic.program import Array

_SAMPLED = 64  # nodes on each axis at which the Péclet number is looked at


def stabilised(governing: Governing, m: int, grid: Grid, u: Array | None, marching: bool) -> Governing:
    """For b u_x + a u_xx on a uniform line, with `u` as a sample of the solution.

    Order 2 raises |a| to |b| h / 2 where it is less, which keeps the solution monotone, and changes nothing
    on a grid that resolves the boundary layer. Without diffusion, marching gets upwind stencils.
    """
    equation, extra = governing.equation, ZERO
    for d, line in enumerate(grid):
        if not isinstance(line, Uniform) or order_in(equation, m, d) not in (1, 2):
            continue
        b, a = (partial(equation, pure(m, d, k, len(grid))) for k in (1, 2))
        if a is ZERO and marching:
            left, right, central = (pure(m, d, k, len(grid)) for k in (FROM_LEFT, FROM_RIGHT, 1))
            extra += b * (where(step(b), right, left) - central)
        elif a is not ZERO and b is not ZERO and line.order == 2:
            lack = call("abs", b) * float((line.lengths / (line.counts - 1)).max() / 2) - call("abs", a)
            if _positive_somewhere(lack, grid, u):
                extra += call("sign", a) * step(lack) * lack * pure(m, d, 2, len(grid))
    return replace(governing, equation=equation + extra)


def _positive_somewhere(formula: Expr, grid: Grid, u: Array | None) -> bool:
    index = [np.arange(line.size > 2, line.size, 1 + line.size // _SAMPLED) for line in grid]
    return bool(np.any(Term(Formula(formula), TensorNodes(grid, index)).value(u) > 0))
