"""Coefficients from long tables, such as a measured field of permeability, on stencils.

The slope of such a table jumps from cell to cell, and its values at the nodes are noise that falls only with h.
Its mean over a node's own cell, (k(x + h/2) - k(x - h/2)) / h, makes the scheme conservative and of second order.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from pdebench.fdm.assembly.terms import Formula
from pdebench.geometry.box import space_axes
from pdebench.problem.kinks import loose_tables, table_cuts
from pdebench.problem.model import Problem
from pdebench.symbolic.calculus import differentiate
from pdebench.symbolic.expression import Expr, add, given, transform
from pdebench.symbolic.kinks import FEW, kinks_of, lookups
from pdebench.symbolic.tables import Gridded

_RAGGED = 0.01  # of a table's range: many kinks this deep leave polynomials no faster than stencils
_LEAST = 1e-9  # of a table's span: the least width of a cell, where its argument stands still


def _slopes(problem: Problem) -> list[Expr]:
    return [node for node in loose_tables(problem) if sum(node.value.orders) == 1]


def _is_ragged(node: Expr) -> bool:
    table = node.value.table
    depths = (kinks_of(table, k).depths for k in range(len(node.args)) if isinstance(table, Gridded))
    return any(np.count_nonzero(own > _RAGGED) > FEW for own in depths)


def prefers_stencils(problem: Problem) -> bool:
    """Whether a table's slope enters, or its values are ragged, and a spectral mesh cannot be cut at each kink."""
    is_rough = _slopes(problem) or any(map(_is_ragged, loose_tables(problem)))
    return bool(is_rough) and not any(len(table_cuts(problem, d)) for d in space_axes(problem.axes))


def with_mean_slopes(
    compiled: Callable[[Expr], Formula], problem: Problem, spacings: Mapping[int, float]
) -> Callable[[Expr], Formula]:
    """For a grid with these spacings, by axis."""
    if not lookups(problem.residuals):
        return compiled
    means = {node: _mean(node, spacings) for node in _slopes(problem)}
    return lambda formula: compiled(transform(formula, lambda node: means.get(node, node)))


def _mean(node: Expr, spacings: Mapping[int, float]) -> Expr:
    k = node.value.orders.index(1)
    z, values = node.args[k], replace(node.value, orders=(0,) * len(node.args))
    squares = add(*((h * differentiate(z, d)) ** 2 for d, h in spacings.items()))
    if squares.op == "const" and not squares.value:  # the argument is time
        return node
    least = _LEAST * float((values.table.hi - values.table.lo)[k])
    width = (squares + least**2) ** 0.5
    after, before = (given(values, *node.args[:k], z + side * width, *node.args[k + 1 :]) for side in (0.5, -0.5))
    return (after - before) / width
