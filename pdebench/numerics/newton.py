"""Damped Newton iteration, for square systems and for least squares, on numpy arrays or torch tensors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

Vector = Any
"""An array or a tensor."""


class Equations(Protocol):
    """F(x) = 0, or |F(x)| least, with a factorised Jacobian J that `linearise` renews."""

    def residual(self, x: Vector) -> Vector: ...

    def linearise(self, x: Vector) -> None: ...

    def correction(self, x: Vector, f: Vector) -> tuple[Vector, bool]:
        """δ = -J⁻¹ f, and whether it is so short that x + δ is the answer, without a further look."""

    def merit(self, f: Vector) -> float:
        """The measure of a residual that each step must lower."""


@dataclass(frozen=True)
class Damping:
    shares: Sequence[float]  # of the full step, tried in turn
    armijo: float = 0.0  # a share t must lower the merit by the factor 1 - armijo · t
    reuse: float = 0.0  # the Jacobian is kept after a step that lowers the merit by this factor: the chord method


@dataclass(frozen=True)
class Iterate:
    x: Vector
    step: Vector
    share: float  # of the full step; 0 if none lowered the merit, so that x is unchanged
    fresh: bool  # whether the Jacobian was that of the step's start
    before: float = 0.0  # the merit
    after: float = 0.0  # the merit of the last trial, taken or not
    settled: bool = False


def newton(equations: Equations, x: Vector, f: Vector, damping: Damping, fresh: bool = True) -> Iterator[Iterate]:
    """x <- x - t J⁻¹ F(x), with t from a backtracking search. `f` is F(x), and `fresh` says that J is that of x.

    Ends after a settled step, or when no step from a fresh Jacobian lowers the merit. The caller may stop sooner.
    """
    while True:
        before = equations.merit(f)
        delta, settled = equations.correction(x, f)
        if settled:
            yield Iterate(x + delta, delta, 1.0, fresh, settled=True)
            return
        taken = 0.0
        for share in damping.shares if fresh else (1.0,):  # an old Jacobian is renewed, not searched along
            trial = x + share * delta
            f_trial = equations.residual(trial)
            after = equations.merit(f_trial)
            if after < (1 - damping.armijo * share) * before:
                x, f, taken = trial, f_trial, share
                break
        yield Iterate(x, taken * delta, taken, fresh, before, after)
        if fresh and not taken:
            return
        fresh = not (taken and after < damping.reuse * before)
        if fresh:
            equations.linearise(x)
