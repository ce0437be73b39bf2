"""Which rows each constraint takes. The equations hold at the inner nodes, and the conditions on the boundary's sides.

At a joint, the flux on the short sides equals that of the long one, node by node; and the values on the long side are
the L² projection of those on the short ones. As one map is the other's adjoint, nothing is lost in the joint.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pdebench.fdm.assembly.system import Block
from pdebench.fdm.assembly.terms import Formula, Term
from pdebench.fdm.patches.nodes import Local, Metric, Sides
from pdebench.fdm.patches.rules import Rules
from pdebench.symbolic.expression import Expr, field


class Rows:
    def __init__(self, metric: Metric, rules: Rules, compiled: Callable[[Expr], Formula]) -> None:
        self.metric, self.rules, self.compiled = metric, rules, compiled
        square, joints = metric.square, metric.tiling.joints
        self.inner, self.rim = Local(metric, slice(0, square.inner)), Local(metric, slice(square.inner, None))
        start, end = joints.spans.T[:, :, None]
        to_short = square.gauss.cardinals(start + (end - start) * square.gauss.nodes)
        to_long = to_short.mT * (end - start)[:, None] * (square.weights / square.weights[:, None])
        long, holders = np.unique(joints.long, return_inverse=True)
        self.short, self.long = Sides(metric, joints.short, inward=1), Sides(metric, long)
        self.facing_short = self.short.opposite(np.arange(len(to_short)), joints.long, to_short)
        self.facing_long = self.long.opposite(holders, joints.short, to_long)

    def blocks(self, equations: Sequence[Expr]) -> list[Block]:
        """The equations' come first, by unknown."""
        found = [Block(m, self.inner, [Term(self.compiled(e), self.inner)], True) for m, e in enumerate(equations)]
        for m, lowered in enumerate(self.metric.layout.lowered):
            value = field(m, [0] * len(self.metric.layout.fixed))
            if lowered:  # its values on the sides serve only to interpolate it like the others
                stored = replace(self.rim, as_stored=True)
                found.append(self._equal(m, value, stored, self.rim))
            else:
                found.append(self._equal(m, value, self.long, self.facing_long))
                found.append(self._equal(m, self.rules.fluxes[m], self.short, self.facing_short))
                found += self._conditions(m)
        return found

    def _equal(self, unknown: int, formula: Expr, own: Local | Sides, other: Local | Sides) -> Block:
        return Block(unknown, own, [Term(self.compiled(formula), own), Term(self.compiled(-formula), other)])

    def _conditions(self, unknown: int) -> Iterator[Block]:
        free = self.metric.tiling.joints.free
        curves, by_formula = self.metric.tiling.curves(free), dict[Expr, list[int]]()
        for curve, conditions in enumerate(self.rules.conditions):
            if conditions:
                by_formula.setdefault(conditions[unknown], []).append(curve)
        for formula, own in by_formula.items():
            nodes = Sides(self.metric, free[np.isin(curves, own)])
            yield Block(unknown, nodes, [Term(self.compiled(formula), nodes)])
