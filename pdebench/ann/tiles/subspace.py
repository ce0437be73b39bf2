"""The few directions in which the weights of all tiles move, where the equations are linear and only data hold time.

For the state y' = L y + f(t), one least-squares factorisation gives S = (γ - L)⁻¹. Arnoldi's method spans what S makes
of the initial state and the data, and projects S on that span: shift-and-invert Krylov (van den Eshof and Hochbruck,
2006). The state holds the unknowns and their time derivatives below the highest, in coordinates of equal weight.
"""

from itertools import pairwise

import numpy as np
from scipy.linalg import qr, solve_triangular

from pdebench.ann.budget import Budget
from pdebench.ann.tiles.factors import Factors
from pdebench.ann.tiles.rows import Block, Rows
from pdebench.ann.tiles.sites import Sites
from pdebench.geometry.points import quasi_random
from pdebench.problem.pieces import cuts, needed_spacing
from pdebench.problem.states import start_of
from pdebench.symbolic.program import Array

_RIDGE = 1e-10  # of a column's norm: weights that cancel more than this count as large
_NOTHING_NEW = 1e-10  # of a vector: what is left of it beside the span, if it lies in that
_LEAST_TIMES, _MOST_TIMES = 32, 1024  # at which the data are sampled: in a piece of time, and about the most in all
_LEAST_IN_PIECE = 3  # where there are many, as a table of data makes them
_NEGLIGIBLE = 0.01  # of the allowed error: a pattern of the data that is left out
_SINGULAR_VECTORS = 4  # their cost, in QR factorisations
_RAISING = 1.5  # of the rate, until it is found
_SHIFT = 0.5  # of the fastest waves' rate: γ. The modes near it are found first.


def shift_for(rows: Rows) -> float:
    """|γ|. At the rate of the shortest waves that the units hold, the terms in time are as large as those in space."""
    problem, equation = rows.terrain.problem, rows.sides[0].rows
    instant, rate = np.array([start_of(problem).position]), 1 / problem.axes[rows.time].length
    rest = np.zeros((1 + problem.orders[0][rows.time], 1, rows.size))
    rows.weigh(instant, rest, rate)
    slow = rows.weights[equation]
    while np.nanmedian(rows.weights[equation] / slow) > 0.5:
        rate *= _RAISING
        rows.weigh(instant, rest, rate)
    return _SHIFT * rate


class Coordinates:
    """z = R θ on each tile, so that |z| is about the root mean square of the unknowns, as shares of their sizes."""

    def __init__(self, sites: Sites, rows: Rows) -> None:
        layers, terrain, inner = sites.layers, sites.terrain, sites.inner
        volumes = np.array([sum(piece.volume for piece in tile.pieces) for tile in sites.tiling.tiles])
        self._blocks: list[tuple[slice, Array]] = []
        for i, members in inner.members.items():
            rows.goal.check_time()
            tables = layers.columns(i, inner.points[members], [(0,) * inner.points.shape[1]])
            for place, table, size in zip(layers.slices[i], tables, terrain.sizes, strict=True):
                matrix = table[0] * np.sqrt(volumes[i] / volumes.sum() / len(members)) / size
                ridge = np.diag(_RIDGE * np.linalg.norm(matrix, axis=0).clip(np.finfo(float).tiny))
                self._blocks.append((place, qr(np.vstack([matrix, ridge]), mode="r")[0][: len(ridge)]))

    def of(self, weights: Array) -> Array:
        """Along the last axis."""
        return np.concatenate([weights[..., place] @ r.T for place, r in self._blocks], axis=-1)

    def weights(self, z: Array) -> Array:
        flat = z.reshape(-1, z.shape[-1])
        parts = [solve_triangular(r, flat[:, place].T, check_finite=False) for place, r in self._blocks]
        return np.concatenate(parts).T.reshape(z.shape)


class Subspace:
    """`basis` has orthonormal rows. S has been applied to the first `count`, and `projection` is S on those."""

    def __init__(self, rows: Rows, sites: Sites, initial: Array, share: float) -> None:
        """`initial` holds the weights of each derivative in time in a row."""
        self.rows, self.order, problem = rows, len(initial), rows.terrain.problem
        self.instant = np.array([start_of(problem).position])  # any will do for the coefficients
        self.rest = np.zeros((self.order + 1, 1, rows.size))
        self.rate = -start_of(problem).outward * shift_for(rows)
        rows.weigh(self.instant, self.rest, self.rate)
        slopes = rows.slopes(self.instant, self.rest, [self.rate**k for k in range(self.order + 1)])
        self.factors = Factors(rows.blocks(slopes), Budget(rows.goal), share)
        self._coordinates, self._scales = Coordinates(sites, rows), self.rate ** np.arange(self.order)[:, None]
        self._in_time = [self._blocks(only) for only in np.eye(self.order + 1)[1:]]
        self.patterns = self._patterns(share)
        self.start = self._state(initial[None])[0]
        self.responses = self._solved(np.zeros((len(self.patterns), *initial.shape)), self.patterns)
        self.basis, self._images = np.empty((0, initial.size)), np.empty((0, initial.size))
        self.count = self._found = 0
        self._reserve(1 + len(self.patterns))
        self._add(np.vstack([self.start, self.responses]))

    def _blocks(self, factors: Array) -> list[tuple[slice, Block]]:
        """Of the terms with some orders in time: those of each tile that has any, with the place of its weights."""
        slopes = self.rows.slopes(self.instant, self.rest, factors)
        slopes.eliminate_zeros()
        places = [slice(own[0].start, own[-1].stop) for own in self.rows.layers.slices]
        return [(place, block) for place, block in zip(places, self.rows.blocks(slopes), strict=True) if len(block[0])]

    def data(self, times: Array) -> Array:
        """The residual of a state at rest, with a row for each time."""
        return self.rows.residual(times, self.rest)

    def _patterns(self, share: float) -> Array:
        """Orthonormal rows that span the data of all times."""
        problem, time = self.rows.terrain.problem, self.rows.time
        times, pieces = [], list(pairwise(cuts(problem, time, clashes=False)))  # each pulse has pieces of its own
        for lo, hi in pieces:
            wanted = np.clip((hi - lo) / needed_spacing(problem, time, lo, hi), _LEAST_TIMES, _MOST_TIMES)
            count = int(min(wanted, _MOST_TIMES // len(pieces) + _LEAST_IN_PIECE))
            times.append(lo + (hi - lo) * quasi_random(count, 1)[:, 0])
        budget, count = Budget(self.rows.goal), sum(map(len, times))
        budget.reserve(self.rows.count, count, square=False)
        budget.goal.check_time(_SINGULAR_VECTORS * budget.seconds(self.rows.count, count))
        _, values, vectors = np.linalg.svd(self.data(np.concatenate(times)), full_matrices=False)
        return np.asarray(vectors[values > _NEGLIGIBLE * share * min(values[0], 1.0)])

    def _state(self, weights: Array) -> Array:
        """From the shape (vectors, derivatives, weights), to rows."""
        return self._coordinates.of(weights / self._scales).reshape(len(weights), self.order * weights.shape[2])

    def weights(self, states: Array) -> Array:
        """The reverse."""
        return np.asarray(
            self._coordinates.weights(states.reshape(len(states), self.order, self.rows.layers.size)) * self._scales
        )

    def _solved(self, given: Array, data: Array | None = None) -> Array:
        """The states x with γ x - L x = given + f. Each derivative in time is γ times the last, less what is given."""
        levels = [np.zeros_like(given[:, 0])]
        for k in range(self.order):
            levels.append(self.rate * levels[-1] - given[:, k])
        if data is None:
            data = np.zeros((len(given), self.rows.count))
            for level, blocks in zip(levels[1:], self._in_time, strict=True):
                for place, (rows, matrix) in blocks:
                    data[:, rows] += level[:, place] @ matrix.T
        values = self.factors.solve(data) if len(given) else levels[0]
        return self._state(np.stack(levels[:-1], axis=1) + self._scales * values[:, None])

    def _reserve(self, count: int) -> None:
        self.rows.goal.afford(f"{count} modes of {self.start.size:,} weights", 6 * 8 * count * self.start.size)
        more = (0, max(0, count - len(self.basis))), (0, 0)
        self.basis, self._images = np.pad(self.basis, more), np.pad(self._images, more)

    def _add(self, vectors: Array) -> None:
        """By Gram and Schmidt's method, twice."""
        for vector in vectors:
            known, left = self.basis[: self._found], vector
            for _ in range(2):
                left = left - (known @ left) @ known
            if np.linalg.norm(left) > _NOTHING_NEW * np.linalg.norm(vector):
                self.basis[self._found] = left / np.linalg.norm(left)
                self._found += 1

    @property
    def is_whole(self) -> bool:
        """Whether S leads nowhere out of the span."""
        return self.count == self._found

    def grow(self, count: int) -> None:
        """To so many vectors at least, unless the span is whole before."""
        self._reserve(count + 2 * (1 + len(self.patterns)))
        while self.count < count and not self.is_whole:
            self.rows.goal.check_time()
            fresh = slice(self.count, self._found)
            self._images[fresh] = self._solved(self.weights(self.basis[fresh]))
            self.count = self._found
            self._add(self._images[fresh])

    @property
    def projection(self) -> Array:
        """With more rows than columns: the last are for what S makes beyond the first `count` vectors."""
        return np.asarray(self.basis[: self._found] @ self._images[: self.count].T)
