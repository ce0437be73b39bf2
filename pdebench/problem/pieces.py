"""Where piecewise data switch, and the smooth formula that holds between the switches."""

from collections.abc import Sequence

import numpy as np

from pdebench import limits
from pdebench.geometry.box import Box, faces
from pdebench.geometry.coordinates import Coordinate
from pdebench.problem.corners import CORNER_RADIUS
from pdebench.problem.model import Problem
from pdebench.symbolic.expression import Expr, const, transform, walk
from pdebench.symbolic.program import Array, Program, evaluate


def is_switch(node: Expr) -> bool:
    """Whether the node jumps or kinks where its argument, which holds no unknown, changes sign."""
    return not node.has_field and (node.op == "step" or (node.op == "call" and node.value in ("abs", "sign")))


def find_breaks(formulas: Sequence[Expr], axis: Coordinate, d: int) -> tuple[float, ...]:
    """The inner positions at which a switch that depends on coordinate d alone changes."""
    found: list[float] = []
    for node in walk(formulas):
        if is_switch(node) and node.axes == 1 << d:
            found += _sign_changes(Program(node.args), axis, d, [f for f in found if f > axis.lo]).tolist()
            limits.enforce(
                len(set(found)), limits.BREAKPOINTS, f"The number of jumps along '{axis.name}'", "Smooth them."
            )
    breaks: list[float] = []
    for position in sorted(found):
        if min(position - max(breaks, default=axis.lo), axis.hi - position) > 1e-9 * axis.length:
            breaks.append(position)
    return tuple(breaks)


def _sign_changes(g: Program, axis: Coordinate, d: int, known: Sequence[float]) -> Array:
    def positive(x: Array) -> Array:
        return np.asarray(g([x] * (d + 1))[0] > 0)

    # Inner switches come first in the walk, and mark where a narrow window such as abs(x - c) < w lies.
    x = np.union1d(np.linspace(axis.lo, axis.hi, 4097), known)
    signs = positive(x)
    changes = np.flatnonzero(signs[1:] != signs[:-1])
    lo, hi = x[changes], x[changes + 1]
    for _ in range(60 if changes.size else 0):
        middle = (lo + hi) / 2
        left = positive(middle) == signs[changes]
        lo, hi = np.where(left, middle, lo), np.where(left, hi, middle)
    return np.where(signs[changes], hi, lo)


def restrict(formula: Expr, cell: Box) -> Expr:
    """The formula inside a cell that no breakpoint crosses, continued smoothly onto the cell's faces."""
    inside = np.array([[a.lo + 0.48231 * a.length for a in cell]])  # off centre, where x^2 > 0 would fail

    def settle(node: Expr) -> Expr:
        if not is_switch(node) or node.axes.bit_count() != 1:
            return node
        value, argument = evaluate([node, node.args[0]], inside)[0]
        return float(np.sign(argument)) * node.args[0] if node.value == "abs" else const(value)

    return transform(formula, settle)


def cuts(problem: Problem, d: int, features: bool = True) -> list[float]:
    """An axis's ends and breakpoints, with pieces that shrink toward singular faces and, if asked, narrow features."""
    axis = problem.axes[d]
    wanted = []  # (the gap to keep from other cuts, position)
    for clash in (clash for clash in problem.clashes if features and d in clash.position):
        # The polynomial that rings at the clash then stays where errors are not judged.
        reaches = axis.length * CORNER_RADIUS * np.array([0.6, 4])
        wanted += [(reach / 2, clash.position[d] + sign * reach) for reach in reaches for sign in (-1, 1)]
    for feature in (*problem.features, *problem.layers) if features else ():
        reach = 2 * feature.widths[d]
        while reach < 0.4 * axis.length:  # a feature's tails would slip between the nodes of a long piece
            wanted += [(reach / 2, feature.centre[d] - reach), (reach / 2, feature.centre[d] + reach)]
            reach *= 4
    for face in (face for face in faces(problem.axes, d) if face in problem.singular_faces):
        reaches = axis.length * 5.0 ** -np.arange(1, 11 if len(problem.axes) == 1 else 5)
        wanted += [(reach / 2, face.position - reach * face.outward) for reach in reaches]
    edges = [axis.lo, *axis.breaks, axis.hi]
    for gap, x in sorted(wanted):
        if axis.lo < x < axis.hi and min(abs(x - edge) for edge in edges) > gap:
            edges.append(float(x))
    return sorted(edges)
