"""A problem regrouped by unknown: the equation, conditions and interfaces that each one obeys."""

from collections.abc import Sequence
from dataclasses import dataclass

from pdebench.geometry.box import faces
from pdebench.problem.model import Condition, Problem
from pdebench.problem.structure import continuous_quantities, governing_equations, owned_conditions
from pdebench.symbolic.expression import Expr, fields_in


@dataclass(frozen=True)
class Governing:
    equation: Expr  # the residual; for an unknown that is marched, its rate of change
    conditions: Sequence[Sequence[Condition]]  # by the axis that their face cuts
    continuous: Sequence[Sequence[Expr]]  # by axis: what matches across a seam, lowest order first


def governing(problem: Problem, lend: bool = True) -> list[Governing]:
    """With `lend`, an unknown with more conditions than its order gives the highest to one that has too few.

    So does u in u'' = v, v'' = f with u and u' given at both ends.
    """
    owned, axes = owned_conditions(problem), range(len(problem.axes))
    by_axis = [[[c for c in own if c.region in faces(problem.axes, d)] for d in axes] for own in owned]
    for d in axes if lend else ():
        lists, orders = [own[d] for own in by_axis], [row[d] for row in problem.orders]
        for own, order in zip(lists, orders, strict=True):
            for condition in sorted(own, key=_rank)[order:]:
                room = [wanted - len(other) for other, wanted in zip(lists, orders, strict=True)]
                if max(room) > 0:
                    own.remove(condition)
                    lists[room.index(max(room))].append(condition)
    return [
        Governing(equation, conditions, [continuous_quantities(problem, m, d) for d in axes])
        for m, (equation, conditions) in enumerate(zip(governing_equations(problem), by_axis, strict=True))
    ]


def _rank(condition: Condition) -> tuple[int, int]:
    face = condition.region
    return max(map(face.order, fields_in(condition.residual))), face.outward
