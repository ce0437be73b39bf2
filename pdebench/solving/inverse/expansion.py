"""All that is sought as one vector of coefficients, and how rough each function is."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, combinations_with_replacement, pairwise
from typing import Any

import numpy as np

from pdebench.problem.inverse import Sought, Values
from pdebench.problem.series import Series
from pdebench.symbolic.expression import Expr
from pdebench.symbolic.program import Array, evaluate

NOUGHT = 0.01
"""Of its start: the size by which a constant is judged that comes out as 0."""

# By the number of arguments on which a function really depends: its first degree, and the growth from level to level.
_FIRST_DEGREE, _GROWTH = (1, 8, 6, 4), (1, 1.5, 1.4, 1.3)
_MOST_DEGREE = 100  # grids that follow a higher one are slow, and readings seldom tell so much
_MOST_COEFFICIENTS = 800  # each costs a solve with the factors in hand, and their SVD grows with the cube


class Expansion:
    """A function has the Legendre products whose degrees lie in a ball, which grows with its level."""

    def __init__(self, sought: Sequence[Sought], levels: Sequence[int] = ()) -> None:
        self.sought, self.levels = sought, levels or [0] * len(sought)
        self.degrees = [_degrees(own, level) for own, level in zip(sought, self.levels, strict=True)]
        self.slices = [slice(a, b) for a, b in pairwise([0, *accumulate(map(len, self.degrees))])]
        self.size = self.slices[-1].stop
        self.numbers = {own.name: j for j, own in enumerate(sought)}

    @cached_property
    def functions(self) -> list[int]:
        """Those of the sought that are smoothed. What is implied on the ends of one axis is a few numbers."""
        return [j for j, own in enumerate(self.sought) if _dimension(own)]

    def finer(self, kept: Container[int] = ()) -> "Expansion | None":
        """One level up, but for those of the sought that are `kept`."""
        finer = Expansion(self.sought, [level + (j not in kept) for j, level in enumerate(self.levels)])
        return finer if self.size < finer.size <= _MOST_COEFFICIENTS else None

    def arrays(self, vectors: Array) -> list[Array]:
        """For each of the sought, the series' coefficients behind the axis of the vectors."""
        found = []
        for degrees, part in zip(self.degrees, self.slices, strict=True):
            found.append(np.zeros((len(vectors), *degrees.max(axis=0) + 1)))
            found[-1].reshape(len(vectors), -1)[:, _flat(degrees)] = vectors[:, part]
        return found

    def values(self, vector: Array) -> Values:
        arrays = zip(self.sought, self.arrays(vector[None]), strict=True)
        return [Series(own.name, own.intervals, np.array(coefficients[0])) for own, coefficients in arrays]

    def vector(self, values: Values) -> Array:
        """The series may be of a lower level."""
        parts = []
        for series, degrees in zip(values, self.degrees, strict=True):
            padded = np.zeros(degrees.max(axis=0) + 1)
            padded[tuple(map(slice, series.coefficients.shape))] = series.coefficients
            parts.append(padded.ravel()[_flat(degrees)])
        return np.concatenate(parts)

    def columns(self, node: Expr, arguments: Sequence[Any]) -> tuple[slice, Any]:
        """The coefficients on which a node of `series_in` depends, and its slopes by them along a last axis."""
        j = self.numbers[node.value.name]
        return self.slices[j], replace(self._zeros[j], along=node.value.along).columns(self.degrees[j], arguments)

    @cached_property
    def _zeros(self) -> Values:
        return self.values(np.zeros(self.size))

    @cached_property
    def tables(self) -> list[Array]:
        """For each of the sought, the matrix from its coefficients to its values at its `points`, less its base."""
        return [
            np.atleast_2d(zero.columns(degrees, list(own.points.T)))
            * evaluate([own.in_own_arguments(own.factor)], own.points)
            for own, zero, degrees in zip(self.sought, self._zeros, self.degrees, strict=True)
        ]

    def sizes(self, vector: Array, solution: float) -> Array:
        """Of each of the sought. One that is near 0 takes a share of its start, and an implied one the solution's."""
        sizes = []
        for own, table, part in zip(self.sought, self.tables, self.slices, strict=True):
            size = np.abs(own.base_values + table @ vector[part]).max()
            sizes.append(max(size, solution if own.is_implied else NOUGHT * abs(own.start)) or 1)
        return np.array(sizes)

    def changes(self, steps: Array) -> Array:
        """Of each of the sought, as a root mean square. Several steps add in squares."""
        parts = zip(self.tables, self.slices, strict=True)
        return np.array([np.linalg.norm(steps[..., part] @ table.T) / np.sqrt(len(table)) for table, part in parts])

    @cached_property
    def penalties(self) -> list[Array]:
        """For each function, L with |L y|² = Σ_ij ∫ (∂_i ∂_j f)² over its intervals, each scaled to length 1."""
        return list(self._penalties())

    def _penalties(self) -> Iterator[Array]:
        for j in self.functions:
            degrees, gram = self.degrees[j], 0
            unit = replace(self._zeros[j], intervals=((0.0, 1.0),) * degrees.shape[1])
            for pair in combinations_with_replacement(range(degrees.shape[1]), 2):
                factors = []
                for k, own in enumerate(degrees.T):
                    slopes = unit.derivative_matrix(k, pair.count(k))
                    factors.append((slopes.T / (2 * np.arange(len(slopes)) + 1) @ slopes)[np.ix_(own, own)])
                gram = gram + len(set(pair)) * np.prod(factors, axis=0)
            curved = np.flatnonzero(degrees.sum(axis=1) > 1)  # a plane costs nothing
            root = np.zeros((len(curved), self.size))
            root[:, self.slices[j].start + curved] = np.linalg.cholesky(np.asarray(gram)[np.ix_(curved, curved)]).T
            yield root


def _flat(degrees: Any) -> Any:
    """Their positions in a series' flattened coefficients."""
    return np.ravel_multi_index(degrees.T, degrees.max(axis=0) + 1) if degrees.size else [0]


def _dimension(sought: Sought) -> int:
    return len(sought.arguments) - bool(sought.faces)


def _degrees(sought: Sought, level: int) -> Any:
    """With a row for each coefficient, and a column for each argument."""
    count, dimension = len(sought.arguments), min(_dimension(sought), len(_GROWTH) - 1)
    if not count:
        return np.zeros((1, 0), int)
    radius = min(round(_FIRST_DEGREE[dimension] * _GROWTH[dimension] ** level), _MOST_DEGREE)
    every = np.indices([max([radius, *sought.faces.values()])] * count).reshape(count, -1).T
    squares = (every**2).sum(axis=1)
    if not sought.faces:
        return every[squares < radius**2]
    on_faces = [(every[:, d] < n) & (squares - every[:, d] ** 2 < radius**2) for d, n in sought.faces.items()]
    return every[np.any(on_faces, axis=0)]
