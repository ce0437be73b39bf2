"""The exponential of M y' = J y + b by shift and invert (van den Eshof and Hochbruck, 2006).

Arnoldi's method on B = (σ M - J)⁻¹ M, from x = (σ M - J)⁻¹ f(y₀), gives B V ≈ V H. With the eigenvalues θ of H, which
stand for the rates λ = σ - 1/θ,

    y(t₀ + τ) ≈ y₀ + V g(H) e₁ |x|,      g(θ) = (exp(λ τ) - 1) / (λ θ).

One space serves all τ up to some length, and its size does not depend on how stiff J is.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pdebench.numerics.marching import Tolerance
from pdebench.numerics.panels import Panel, radau_nodes
from pdebench.numerics.radau import Semidiscrete
from pdebench.symbolic.program import Array

MOST_VECTORS = 40
"""Of one space. Past this, a factorisation at a new σ is cheaper than further vectors."""

_REACH = 10.0  # 1/σ, in steps of the length at which a space is begun: later ones are usually far longer
_SPAN = 10.0  # the least σ, times the duration
_KEPT = 3.0  # the factor by which σ may be off before it is factored again
_BATCH = 3  # vectors between two approximations that are compared
_AGREED = 0.3  # of the tolerance, for the sum of all that the last batch changed
# e-foldings over the duration: a mode that would grow by more is an artefact of the mesh or of H, and is made to decay.
_SPURIOUS = 100
_EXHAUSTED = 1e-13  # of a new vector: what is left of it when the space holds the exact solution


class Krylov:
    """A `Stepper` for a real, affine system with constant data. It serves one unbroken march."""

    name = "Krylov exponential"

    def __init__(
        self, system: Semidiscrete, degree: int, weights: Array, duration: float, check: Callable[[], None]
    ) -> None:
        """`weights` are those of an inner product in which J is nearly symmetric."""
        self.system, self.degree, self.norm, self.check = system, degree, system.norm, check
        self.weights, self.duration = weights, duration
        self.shift = 0.0
        self._solve: Callable[[Any], Any] | None = None
        self._space: _Space | None = None

    def attempt(self, t: float, y: Any, h: float, tolerance: Tolerance, before: Panel | None) -> Any:
        times, allowed = t + h * radau_nodes(self.degree).nodes[1:], tolerance(y[None])
        states = self._space.states(times, allowed) if self._space else None
        if states is None:
            self._space = None  # its memory is free before the next is taken
            try:
                self._factor(t, y, h)
            except np.linalg.LinAlgError:  # the shift has met an eigenvalue
                return None
            self._space = _Space(self, t, y, allowed)
            states = self._space.states(times, allowed)
        return None if states is None else np.vstack([y, states])

    def _factor(self, t: float, y: Array, h: float) -> None:
        shift = float(np.copysign(max(1 / (_REACH * abs(h)), _SPAN / self.duration), h))
        if self._solve is None or not 1 / _KEPT < self.shift / shift < _KEPT:
            self._solve = None
            self.system.linearise(t, y)
            self._solve, self.shift = self.system.factor(np.array([shift])), shift

    def inverted(self, b: Array) -> Array:
        """(σ M - J)⁻¹ b."""
        assert self._solve
        self.check()
        return np.asarray(self._solve(b[None])[0])


class _Space:
    """It grows as later times are asked for."""

    def __init__(self, stepper: Krylov, t: float, y: Array, allowed: Array) -> None:
        self.stepper, self.t, self.y, self.shift = stepper, t, y, stepper.shift
        self.weights = stepper.weights * (allowed.min() / allowed) ** 2
        self.vectors, self.hessenberg = np.empty((MOST_VECTORS + 1, len(y))), np.zeros((MOST_VECTORS + 1, MOST_VECTORS))
        self.heights = np.zeros(MOST_VECTORS + 1)  # each vector's largest entry, in units of `self.allowed`
        self.allowed, self.size = allowed, 0
        self.length = self._put(0, stepper.inverted(stepper.system.rates(np.array([t]), y[None])[0]))
        self.is_exact = not self.length

    def _put(self, k: int, x: Array) -> float:
        length = float(np.sqrt(x @ (self.weights * x)))
        self.vectors[k] = x / (length or 1)
        self.heights[k] = np.abs(self.vectors[k] / self.allowed).max()
        return length

    def _grow(self) -> None:
        k, stepper = self.size, self.stepper
        x, basis = stepper.inverted(stepper.system.mass * self.vectors[k]), self.vectors[: k + 1]
        for _ in range(2):  # once leaves too much, as the new part is small
            parts = basis @ (self.weights * x)
            x -= parts @ basis
            self.hessenberg[: k + 1, k] += parts
        self.hessenberg[k + 1, k] = self._put(k + 1, x)
        self.size, self.is_exact = k + 1, self.hessenberg[k + 1, k] < _EXHAUSTED * abs(self.hessenberg[k, k])

    def _coefficients(self, size: int, times: Array) -> Array:
        """Of the first so many vectors at each time, padded with zeros."""
        found = np.zeros((len(times), self.size))
        if size > 0:
            theta, modes = np.linalg.eig(self.hessenberg[:size, :size])
            rates = self.shift - 1 / theta
            is_spurious = rates.real * np.copysign(self.stepper.duration, self.shift) > _SPURIOUS
            spans = (times - self.t)[:, None]
            exponents = spans * np.where(is_spurious, -rates, rates)
            growth = np.where(rates == 0, spans, np.expm1(exponents) / rates) / theta
            found[:, :size] = ((growth * np.linalg.solve(modes, np.eye(size)[0])) @ modes.T).real
        return found * self.length

    def states(self, times: Array, allowed: Array) -> Array | None:
        """None if the largest space does not reach them."""
        while True:
            found = self._coefficients(self.size, times)
            change = np.abs(found - self._coefficients(self.size - _BATCH, times)) @ self.heights[: self.size]
            if self.is_exact or (self.size > _BATCH and change.max() * (self.allowed / allowed).max() < _AGREED):
                return np.asarray(self.y + found @ self.vectors[: self.size])
            if self.size == MOST_VECTORS:
                return None
            self._grow()
