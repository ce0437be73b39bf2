"""Which rows each constraint takes: the equations those of the inner nodes, the conditions those on their surfaces.

An unknown that is not differentiated in space obeys its equation at every node. The two sides of an interface take
the jump of the value and the jump of the flux.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdebench.fdm.assembly.system import Block
from pdebench.fdm.assembly.terms import Term
from pdebench.fdm.cut.nodes import CutNodes
from pdebench.fdm.cut.stencils import derivative_matrices
from pdebench.numerics.elimination import Indices, Matrix
from pdebench.symbolic.expression import Expr, fields_in
from pdebench.symbolic.program import Array


@dataclass(frozen=True, eq=False)
class _Stencil:
    matrix: Matrix
    unknown: int

    def __call__(self, u: Array) -> Array:
        return np.asarray((self.matrix @ u[self.unknown].T).T)

    @cached_property
    def entries(self) -> tuple[Indices, Indices, Array]:
        (count, size), matrix = self.matrix.shape, self.matrix
        rows = np.arange(count, dtype=np.int32).repeat(np.diff(matrix.indptr))
        return rows, matrix.indices + self.unknown * size, matrix.data


class Subset:
    """Some nodes of a cut grid, as `Nodes`."""

    def __init__(self, nodes: CutNodes, members: Indices, order: int) -> None:
        self.nodes, self.members, self.order, self.shape = nodes, members, order, (len(members),)
        is_run = len(members) and (np.diff(members) == 1).all()
        self.key = (..., slice(members[0], members[-1] + 1) if is_run else members)
        self._matrices: dict[tuple[int, ...], Matrix] = {}

    @cached_property
    def coordinates(self) -> list[Array]:
        body = self.nodes.body
        return [x[self.key].copy() if d in body.space else x[:1] for d, x in enumerate(self.nodes.points.T)]

    @cached_property
    def of_order_two(self) -> "Subset":
        return Subset(self.nodes, self.members, 2)

    def _in_space(self, variable: Expr) -> tuple[int, ...]:
        return tuple(variable.alpha[d] for d in self.nodes.body.space)

    def prepare(self, variables: Sequence[Expr]) -> None:
        """Derivatives that are made together share their fits."""
        alphas = [alpha for alpha in dict.fromkeys(map(self._in_space, variables)) if alpha not in self._matrices]
        matrices = derivative_matrices(self.nodes, self.members, alphas, self.order) if alphas else []
        self._matrices.update(zip(alphas, matrices, strict=True))

    def derivative(self, variable: Expr) -> _Stencil:
        self.prepare([variable])
        return _Stencil(self._matrices[self._in_space(variable)], variable.unknown)

    def term(self, formula: Expr) -> Term:
        self.prepare(fields_in(formula))
        return Term(self.nodes.body.compiled(formula), self)


class Rows:
    def __init__(self, nodes: CutNodes, order: int) -> None:
        self.body = nodes.body
        self.inner, self.every = (Subset(nodes, np.arange(n), order) for n in (nodes.inner, nodes.count))
        members = [np.flatnonzero(nodes.surface[: nodes.count] == number) for number in range(len(self.body.surfaces))]
        self._surfaces = [
            (surface, Subset(nodes, own, order), Subset(nodes, nodes.twin[own], order))
            for surface, own in zip(self.body.surfaces, members, strict=True)
            if len(own)
        ]

    def blocks(self, equations: Sequence[Expr]) -> Iterator[Block]:
        """The equations' come first, by unknown."""
        for m, equation in enumerate(equations):
            own = self.inner if m in self.body.full else self.every
            yield Block(m, own, [own.term(equation)], is_equation=True)
        for surface, own, twins in self._surfaces:
            for m, formula in surface.rows.items():
                beyond = [twins.term(-formula)] if surface.part.is_interface else []
                yield Block(m, own, [own.term(formula), *beyond])
