"""The fit's least-squares problem about one point: its steps, and what it says of the errors."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pdebench.solving.inverse.expansion import Expansion
from pdebench.solving.inverse.smoothing import Reduced, smoothing_weights
from pdebench.symbolic.program import Array

_HELD = 1e4  # the weight of a condition beside the readings: it is then met to 1e-8 of their pull
_NEGLIGIBLE = 1e-10  # a scaled singular value that is round-off: no step is taken along it
_INERT = 1e-6  # of the residual: a constant whose whole size does less has slopes that are round-off
_BISECTIONS = 40


class Linearised:
    """|r + A δ|² + |W (g + C δ)|² + Σ λ_j |L_j (y + δ)|², for readings in units of their noise and conditions g = 0.

    Steps are measured by |D δ|, where D holds the norms of the columns (Moré, 1978). A function's coefficients share
    one, so that a short step is small in L², and leaves alone what the readings hardly see.
    """

    def __init__(
        self,
        expansion: Expansion,
        y: Array,
        readings: tuple[Array, Array],
        conditions: tuple[Array, Array],
        before: Sequence[float],
        floor: float,
        sizes: Array,
    ) -> None:
        """`readings` are A and r, and `conditions` C and g. `before` and `floor` are for `smoothing_weights`.

        `sizes` are those of the sought.
        """
        (self.slopes, r), (c, g) = readings, conditions
        self.expansion, self.y = expansion, y
        self.scales = np.linalg.norm(self.slopes if len(r) else c, axis=0)
        for part in (expansion.slices[j] for j in expansion.functions):
            self.scales[part] = self.scales[part].max()
        for own, part, size in zip(expansion.sought, expansion.slices, sizes, strict=True):
            if not own.arguments:  # a constant that hardly acts yet must not be thrown far for that
                least = np.linalg.norm(r) / size
                self.slopes[:, part] *= self.scales[part] > _INERT * least
                self.scales[part] = np.maximum(self.scales[part], least * (1 if own.start else _INERT))
        self.scales[~(self.scales > 0)] = 1
        norms = np.linalg.norm(c / self.scales, axis=1)
        self.held = (_HELD if len(r) else 1) / np.where(norms > 0, norms, 1)
        self.reduced = Reduced.of(self.slopes, self.slopes @ y - r)
        self.conditions = self.held[:, None] * c
        held = self.conditions, self.conditions @ y - self.held * g
        self.weights = smoothing_weights(self.reduced, held, expansion.penalties, before, floor)
        self.penalty = self._penalty(self.weights)
        self._left, self._singular, self._right = self._factors(self.penalty)
        pulls = np.concatenate([self.reduced.matrix @ y - self.reduced.target, self.held * g, self.penalty @ y])
        self._pulls = np.where(self._singular > _NEGLIGIBLE, pulls @ self._left[: len(pulls)], 0)

    def _penalty(self, weights: Sequence[float]) -> Array:
        rows = [np.sqrt(weight) * L for weight, L in zip(weights, self.expansion.penalties, strict=True)]
        return np.vstack([np.zeros((0, len(self.y))), *rows])

    def _factors(self, penalty: Array) -> tuple[Array, Array, Array]:
        """The SVD of all rows, with scaled columns. Rows of zeros give it a value for each coefficient."""
        rows = np.vstack([self.reduced.matrix, self.conditions, penalty])
        rows = np.pad(rows, ((0, max(len(self.y) - len(rows), 0)), (0, 0)))
        return np.linalg.svd(rows / self.scales, full_matrices=False)

    def merit(self, y: Array, r: Array, g: Array) -> float:
        return float(r @ r + ((self.held * g) ** 2).sum() + ((self.penalty @ y) ** 2).sum())

    def step(self, radius: float = np.inf) -> tuple[Array, float]:
        """Levenberg and Marquardt's δ with |D δ| <= radius, and the fall of the merit that it promises."""
        s, pulls = np.maximum(self._singular, _NEGLIGIBLE), self._pulls
        damping, (low, high) = 0.0, (2 * np.log(_NEGLIGIBLE) - 5, np.log(np.linalg.norm(s * pulls) / radius + 1e-300))
        if np.linalg.norm(pulls / s) > radius:
            for _ in range(_BISECTIONS):
                damping = np.exp(middle := (low + high) / 2)
                is_long = np.linalg.norm(s * pulls / (s**2 + damping)) > radius
                low, high = (middle, high) if is_long else (low, middle)
        shares = s**2 / (s**2 + damping)
        return -(shares * pulls / s) @ self._right / self.scales, float((pulls**2 * shares * (2 - shares)).sum())

    def length(self, step: Array) -> float:
        return float(np.linalg.norm(self.scales * step))

    def effect(self, steps: Array, j: int) -> float:
        """How far the readings move with the steps' part in one of the sought. Several steps add in squares."""
        part = self.expansion.slices[j]
        return float(np.linalg.norm(steps[..., part] @ self.reduced.matrix[:, part].T))

    @cached_property
    def freedom(self) -> float:
        """How many of the readings' degrees of freedom the fit takes up."""
        return float((self._left[: len(self.reduced.matrix), self._singular > _NEGLIGIBLE] ** 2).sum())

    @cached_property
    def spread(self) -> Array:
        """S, with Sᵀ S the coefficients' covariance for a noise of 1. With smoothing, that of Wahba (1983)."""
        return self._spread(self._singular, self._right)

    def spread_under(self, weights: Sequence[float]) -> Array:
        """The same for other weights of the smoothing."""
        return self._spread(*self._factors(self._penalty(weights))[1:])

    def _spread(self, singular: Array, right: Array) -> Array:
        return np.asarray(right / np.maximum(singular, _NEGLIGIBLE**2)[:, None] / self.scales)

    def dependence(self, constants: Sequence[int]) -> tuple[Array, Array]:
        """For these coefficients, with their columns scaled to 1: the singular values and vectors of what is left once
        the rest have explained all they can. Only implied functions are smoothed here: one that is to be found could
        be anything."""
        expansion, implied = self.expansion, np.zeros(len(self.y), bool)
        for own, part in zip(expansion.sought, expansion.slices, strict=True):
            implied[part] = own.is_implied
        rows = [self.reduced.matrix, self.conditions / (_HELD if self.reduced.count else 1), self.penalty * implied]
        matrix = np.vstack([*rows, np.zeros((len(self.y),) * 2)]) / self.scales
        own, rest = matrix[:, constants], np.delete(matrix, constants, axis=1)
        if rest.size:
            own = own - rest @ np.linalg.lstsq(rest, own, rcond=_NEGLIGIBLE**0.5 / 10)[0]
        _, singular, vectors = np.linalg.svd(own, full_matrices=False)
        return singular, vectors
