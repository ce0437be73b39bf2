"""The range of each component of a march, of which both back ends allow a share as its error."""

import numpy as np

from pdebench.problem.evolution import FirstOrder
from pdebench.symbolic.program import Array

_AT_REST = 1e-2  # of its size: the range that is guessed for a constant


class Ranges:
    def __init__(self, form: FirstOrder, duration: float) -> None:
        self._components, self._duration = form.components, duration
        self.expected = np.zeros(len(form.components))  # from the data, then from the march before
        self.forget()

    def forget(self) -> None:
        """All that has been observed."""
        self.least, self.most = np.full((2, len(self._components)), [[np.inf], [-np.inf]])

    def observe(self, values: Array) -> None:
        """Of shape (times, components, *nodes)."""
        others = (0, *range(2, values.ndim))
        np.minimum(self.least, values.min(axis=others), out=self.least)
        np.maximum(self.most, values.max(axis=others), out=self.most)

    @property
    def seen(self) -> Array:
        return np.asarray(self.most - self.least)

    @property
    def magnitudes(self) -> Array:
        return np.asarray(np.maximum(self.most, -self.least))

    def known(self, floor: Array | float = 0.0) -> Array:
        """As seen or expected so far, and never 0. One that has not moved yet borrows from its neighbour in time."""
        ranges = np.maximum(self.expected, self.seen)
        for i, (m, j) in enumerate(self._components):
            if j:
                ranges[i] = max(ranges[i], ranges[m] / self._duration**j)
                ranges[m] = ranges[m] or ranges[i] * self._duration**j
        ranges = np.maximum(ranges, floor)
        at_rest = np.where(self.magnitudes > 0, _AT_REST * self.magnitudes, ranges.max() or 1)
        return np.asarray(np.where(ranges > 0, ranges, at_rest))
