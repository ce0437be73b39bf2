"""A fit's residuals against the noise of the readings: how large that is, and whether they are like it."""

from collections.abc import Mapping

import numpy as np
from scipy import special
from scipy.spatial import KDTree

from pdebench.geometry.box import to_unit
from pdebench.problem.inverse import Readings
from pdebench.problem.model import Problem
from pdebench.symbolic.program import Array

_FALSE_ALARMS = 1e-4  # the share of true models that each test of the misfit rejects
_ROUGHLY = 1.1  # a stated noise is seldom known better, and many readings would show any difference
_MOST_COMPARED = 20_000  # readings, each with its neighbours: more would tell nothing new
_ALIKE = 0.1  # a smaller correlation of neighbours is no sign of a wrong model, however many readings show it
_UNEXPLAINED = 0.3  # of the readings' own scatter: with a misfit so large, the model has to prove itself
_SUSPECT = 0.05  # the level of the test for such a misfit
_ENOUGH = 8  # free readings from which an unknown's noise is estimated
_LEAST_NOISE = 3e-3  # beside the noisiest unknown's, as shares of their ranges: else one could take all the weight


class Residuals:
    """Of one unknown's readings."""

    def __init__(self, problem: Problem, readings: Readings, m: int, residuals: Array, freedom: float) -> None:
        """`freedom` is the share of them that the fit has left free."""
        is_read = ~np.isnan(readings.values[:, m])
        self.name, self.residuals, self.count = problem.unknowns[m], residuals, max(freedom * len(residuals), 1)
        self.points, self.scatter = to_unit(problem.axes, readings.points[is_read]), readings.values[is_read, m].std()
        self.stated = None if readings.noise is None else float(readings.noise[m])
        self.misfit = float(np.sqrt(np.mean(residuals**2)))
        self.deviation = float(np.sqrt(residuals @ residuals / self.count))
        self.correlation = 0.0 if self.stated else self._correlation()

    def _correlation(self) -> float:
        """Of each residual with the mean of its nearest neighbours'. It is 0 for noise, and 1 for a smooth error."""
        count, nearest = len(self.points), 2 * self.points.shape[1]
        if count <= nearest + 2 or not self.misfit:
            return 0.0
        own = np.arange(0, count, 1 + count // _MOST_COMPARED)
        near = KDTree(self.points).query(self.points[own], nearest + 1)[1]
        a, b = self.residuals[own], (self.residuals[near] * (near != own[:, None])).sum(axis=1)
        return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) or 1))

    @property
    def noise(self) -> float:
        """As stated; else the part of the misfit that neighbours do not share, in von Neumann's manner."""
        return self.stated or self.deviation * float(np.sqrt(1 - max(self.correlation, 0) ** 2))

    def fault(self, tolerance: float) -> str | None:
        """A misfit within `tolerance` may be the solver's."""
        if self.misfit <= tolerance:
            return None
        cause = f"The model does not fit the readings of {self.name}: the misfit is {self.misfit:.2g}"
        if self.stated:
            limit = self.stated * max(np.sqrt(special.chdtri(self.count, _FALSE_ALARMS) / self.count), _ROUGHLY)
            remedy = "Check the equation, the starting values and 'noise'."
            return f"{cause}, against a noise of {self.stated:.2g}. {remedy}" if self.deviation > limit else None
        # Fisher's transformation. Each pair of neighbours counts twice.
        z = np.arctanh(min(self.correlation, 0.999)) * np.sqrt(max(min(len(self.points), _MOST_COMPARED) - 3, 0) / 2)
        level = _SUSPECT if self.misfit > _UNEXPLAINED * self.scatter else _FALSE_ALARMS
        if (self.correlation > _ALIKE and z > -special.ndtri(level)) or self.misfit > self.scatter > 0:
            remedy = "Check the equation and the starting values. If errors of this size are expected, give 'noise'."
            return f"{cause}, and is not like noise. {remedy}"
        return None


def noise_levels(readings: Readings, residuals: Mapping[int, Residuals], least: float) -> Array:
    """By unknown: as stated; else in proportion to its misfit, or without one to its range. `least` is a share."""
    if readings.noise is not None:
        return readings.noise
    read = [column[~np.isnan(column)] for column in readings.values.T]
    ranges = np.array([(np.ptp(own) or np.abs(own).max() or 1) if len(own) else 1 for own in read])
    shares = np.full(len(ranges), np.inf)
    for m, own in residuals.items():
        shares[m] = own.deviation / ranges[m] if own.count > _ENOUGH else np.inf
    top = shares[np.isfinite(shares)].max(initial=least)
    return np.asarray(ranges * np.clip(shares, max(_LEAST_NOISE * top, least), top))
