"""The units at a corner of a flow. There the viscous terms rule, and the pressure is as singular as the slopes."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from pdebench.ann.shapes.charts import NEGLIGIBLE, Wedge, Weights
from pdebench.geometry.points import quasi_random
from pdebench.symbolic.program import Array

_SCAN = np.linspace(0.4, 1.6, 1200)  # exponents among which those of two walls are sought; 1 is always one
_NEWTON_STEPS = 4  # from a thousandth to round-off
_TOP = 3.0  # higher powers of r are smooth enough for the plain layer
_WAVES = 5.0  # the largest w of the units that follow inertia
_LOGARITHM = 1e-3  # r^(g + ε) beside r^g stands for r^g log r


class FlowWedge(Wedge):
    """Stokes's equations have the velocities r^g sin(w θ + b) with w = g and g - 2, and the pressures with g - 1."""

    def weights(self, count: int, seed: int, lowered: bool) -> Sequence[tuple[Weights, Array]]:
        unit = quasi_random(count, 3 + len(self.plain), seed)
        g, w, phases = 1 + (_TOP - 1) * unit[:, 0], _WAVES * unit[:, 1], 2 * np.pi * unit[:, 2]
        if self.is_jump and self.angle < np.pi:  # inertia raises the exponent 0 in whole steps
            g = np.resize([1.0, 2.0, 1.0, 2.0, 3.0], count)
        shifts = [1] if lowered else [0, 2]
        stokes = [(own, own - shift, phase) for own, shift, phase in product(self._exponents(), shifts, (0, np.pi / 2))]
        own = np.transpose(stokes[: 2 * count // 3])
        g[: own.shape[1]], w[: own.shape[1]], phases[: own.shape[1]] = own
        w[w == 0] = NEGLIGIBLE  # sin(εθ) stands for θ
        g -= lowered and self.has_unbounded_slope
        return [(np.vstack([g, 1j * w, self._others(unit)]), phases)]

    def _exponents(self) -> list[float]:
        """Of a jump; between two walls; and where a wall meets a free side. The leading ones come first."""
        mixed = np.pi / 2 / self.angle * np.arange(1, 4)
        others = [g for g in (*self._between_walls(), *mixed) if g < _TOP and abs(g - round(g)) > _LOGARITHM]
        return [0.0, 1 + _LOGARITHM, *others] if self.is_jump else [*others, 1 + _LOGARITHM]

    def _between_walls(self) -> list[float]:
        """The real roots of sin(g angle) = ± g sin(angle)."""
        roots = []
        for slope in np.sin(self.angle) * np.array([-1, 1]):
            g = _SCAN[np.flatnonzero(np.diff(np.sin(_SCAN * self.angle) > slope * _SCAN))]
            for _ in range(_NEWTON_STEPS):
                g = g - (np.sin(g * self.angle) - slope * g) / (self.angle * np.cos(g * self.angle) - slope)
            roots += g.tolist()
        return sorted(roots)
