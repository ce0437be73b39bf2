"""What Newton's method, the linear solvers and marching need of a discretisation. Each kind of grid is one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.assembly.system import System
from pdebench.fdm.assembly.terms import Nodes
from pdebench.numerics.pencils import Solve
from pdebench.problem.gauge import Fields
from pdebench.problem.governing import Governing
from pdebench.problem.model import Problem
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array


@dataclass(frozen=True)
class FastInverse:
    """An inverse of the Jacobian J, or of something close to it, that needs no factorisation."""

    name: str
    # Overwrites b with (J - shift)⁻¹ b. The shift is 0; or an array, along which each unknown's values lead in b,
    # and then it is on the equations' rows.
    solve: Callable[[Any, Any], None]
    exact: bool  # it holds all of J
    stable: bool  # to round-off, so that it needs no refinement


class Discretisation(Protocol):
    """Values are arrays with the unknowns first. While marching, time has one node."""

    @property
    def order(self) -> int | None:
        """Of its stencils; None if it is spectral."""

    @property
    def dimension(self) -> int:
        """The axes that have nodes."""

    @property
    def nodes(self) -> int: ...

    @property
    def shape(self) -> str: ...

    @property
    def spacing(self) -> float | None:
        """The mesh width of stencils, as a share of the box."""

    @property
    def coordinates(self) -> Sequence[Array]:
        """The nodes' positions on each axis, which broadcast to the shape of one unknown's values."""

    def system(self, governing: Sequence[Governing], u: Array | None) -> System:
        """`u` is a sample of the solution, by which a scheme may be stabilised."""

    def all_nodes(self) -> Nodes: ...

    def tabulate(self, formulas: Sequence[Expr]) -> Array: ...

    def interpolant(self, values: Array) -> Fields: ...

    def transferred(self, values: Array, other: Any) -> Array:
        """The values on another discretisation of the same kind."""

    def fast_inverse(self, jacobian: Jacobian, floating: Sequence[int], principal: bool = False) -> FastInverse:
        """With `principal`, of the highest derivatives alone. Raises `LinAlgError` where there is none."""

    def lu_cost(self, unknowns: int) -> tuple[float, float]:
        """Rough bytes and seconds of a factorisation."""

    def fast_cost(self) -> tuple[float, float]:
        """The same for setting up a fast inverse."""

    def waves(self) -> Sequence[Array] | None:
        """If all axes are Fourier series: the wavenumbers of a real transform on each, shaped to broadcast."""

    def tail(self, values: Array, time: float | None = None) -> float:
        """The size of the highest modes outside the blind zones, which tells what is not resolved; 0 for stencils.

        On a cut grid, an error at the boundary that two grids may share.
        """

    def holds(self, wavenumbers: Array | float) -> bool: ...

    def posed(self, problem: Problem) -> Discretisation:
        """The same nodes, for a problem that differs only in its formulas."""

    def graded(self) -> Discretisation:
        """The same, but expecting a singularity at the boundary when it is next refined."""

    def scaled(self, factor: float) -> Discretisation:
        """With `factor` times the intervals."""

    def finer(self, values: Array | None, time: float | None = None) -> Discretisation:
        """Refined where the modes of `values` are above 1; everywhere for None.

        Without a `time`, this is the next rung, which differs a little even where nothing needs it.
        """


def points_of(mesh: Discretisation) -> Array:
    """All nodes, of shape (n, axes)."""
    return np.stack(np.broadcast_arrays(*mesh.coordinates), axis=-1).reshape(-1, len(mesh.coordinates))


@runtime_checkable
class Cut(Discretisation, Protocol):
    """Stencils whose nodes fill no box. Their fast inverse is multigrid."""

    @property
    def multipliers(self) -> Sequence[int]:
        """None: there is no room for a pressure."""

    def jacobi_gap(self) -> float:
        """1 - ρ for Jacobi's iteration, roughly."""

    def finer_in_limits(self, seconds: float) -> Discretisation:
        """After multigrid took that long on this one. If only one more grid fits the limits, the largest that does."""


@runtime_checkable
class Condensing(Discretisation, Protocol):
    """One that factors its whole Jacobian faster than a sparse solver could, and has room for a pressure."""

    @property
    def degree(self) -> int:
        """Of all its pieces. Only a rise changes every one."""

    @property
    def multipliers(self) -> Sequence[int]: ...

    def pencil(self, jacobian: Jacobian, mass: Array, floating: Sequence[int]) -> Callable[[Any], Solve]:
        """`Semidiscrete.factor`, with M by component. A floating one's first value is added to all its equations."""
