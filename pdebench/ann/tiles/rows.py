"""The constraints' residuals on a tiling, and their Jacobian, tile by tile.

The jets are the derivatives in space that the formulas need, at all their points, in one vector. They are a linear
image of the weights. An array of jets has the shape (orders in time, times, jets).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from scipy import sparse

from pdebench.ann.marching.sides import Compiled
from pdebench.ann.tiles.layers import Layers
from pdebench.ann.tiles.sites import Sides, Site
from pdebench.ann.tiles.tree import Numbers
from pdebench.solving.goal import Goal
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import Expr, field, fields_in
from pdebench.symbolic.program import Array

Block = tuple[Numbers, Array]
"""The rows that a tile's weights enter, and the Jacobian there."""

_LEAST_SLOPE = 1e-3  # of its median: where all coefficients vanish together, a row must not weigh without bound
_TABLE_COPIES = 3  # the tables, and those of the fresh points and of the rung before


@dataclass(frozen=True)
class _Side:
    site: Site
    rows: slice
    variables: Sequence[Expr]
    places: Sequence[tuple[int, slice]]  # of each variable: its order in time, and where it lies in the jets
    value: Compiled
    slopes: Compiled

    def fields(self, jets: Array) -> dict[Expr, Array]:
        return {v: jets[order, :, place] for v, (order, place) in zip(self.variables, self.places, strict=True)}


class Rows:
    def __init__(self, layers: Layers, constraints: Sequence[Sides], goal: Goal) -> None:
        self.layers, self.terrain, self.goal = layers, layers.tiling.terrain, goal
        problem = self.terrain.problem
        self.time = len(problem.axes) if problem.time is None else problem.time
        self._slots: dict[Site, dict[Expr, slice]] = {}
        self.size = 0  # of the jets
        ends = [0, *accumulate(len(sides[0][1].points) for sides in constraints)]
        self.count = ends[-1]
        self.sides = [
            self._side(formula, site, slice(*span))
            for sides, span in zip(constraints, pairwise(ends), strict=True)
            for formula, site in sides
        ]
        width = layers.size / len(layers.networks) / layers.count
        goal.afford(f"A network of {layers.size:,} weights", _TABLE_COPIES * self.size * width * 8)
        self._tables = [self._tabulated(i) for i in range(len(layers.networks))]
        self.weights, self.sizes = np.ones(self.count), self.terrain.sizes  # the unknowns' usual ones

    def _side(self, formula: Expr, site: Site, rows: slice) -> _Side:
        slots, variables, places = self._slots.setdefault(site, {}), fields_in(formula), []
        for v in variables:
            in_space = field(v.unknown, (v.alpha * self.layers.in_space).tolist())
            if in_space not in slots:
                slots[in_space] = slice(self.size, self.size + len(site.points))
                self.size += len(site.points)
            places.append((v.order - in_space.order, slots[in_space]))
        positions = list(site.points.T[self.layers.in_space, None])
        roots = [formula], [partial(formula, v) for v in variables]
        return _Side(site, rows, variables, places, *(Compiled(own, positions, self.time) for own in roots))

    def _tabulated(self, i: int) -> list[tuple[Numbers, Array]]:
        """For each unknown: the jets that belong to tile i, and the matrix from its weights to them."""
        self.goal.check_time()
        sites = [site for site in self._slots if i in site.members]
        if not sites:
            return [(np.empty(0, int), np.empty((0, network.size))) for network in self.layers.networks[i]]
        betas = sorted({v.alpha for site in sites for v in self._slots[site]})
        columns = self.layers.columns(i, np.concatenate([site.points[site.members[i]] for site in sites]), betas)
        places: list[list[Numbers]] = [[np.empty(0, int)] for _ in columns]
        tables = [[own[0, :0]] for own in columns]
        spans = pairwise([0, *accumulate(len(site.members[i]) for site in sites)])
        for site, (start, stop) in zip(sites, spans, strict=True):
            for v, slot in self._slots[site].items():
                places[v.unknown].append(slot.start + site.members[i])
                tables[v.unknown].append(columns[v.unknown][betas.index(v.alpha), start:stop])
        return [(np.concatenate(a), np.concatenate(b)) for a, b in zip(places, tables, strict=True)]

    def jets(self, weights: Array) -> Array:
        """From weights along the last axis."""
        flat = weights.reshape(-1, self.layers.size).T
        jets = np.empty((self.size, flat.shape[1]))
        for tables, slices in zip(self._tables, self.layers.slices, strict=True):
            for (places, table), own in zip(tables, slices, strict=True):
                jets[places] = table @ flat[own]
        return jets.T.reshape(*weights.shape[:-1], -1)

    def jets_of(self, derivatives: Callable[[Sequence[Expr], Array], Array]) -> Array:
        """Of another function."""
        jets = np.empty(self.size)
        for site, slots in self._slots.items():
            for slot, values in zip(slots.values(), derivatives(list(slots), site.points), strict=True):
                jets[slot] = values
        return jets

    def residual(self, times: Array, jets: Array) -> Array:
        """Weighted, of shape (times, rows)."""
        self.goal.check_time()
        total = np.zeros((len(times), self.count))
        for side in self.sides:
            total[:, side.rows] += side.value(times, side.fields(jets))[0]
        return np.where(self.weights > 0, total * self.weights, 0)

    def weigh(self, times: Array, jets: Array, rate: float) -> None:
        """At one state, so that a residual is about the error that it causes, as a share of the unknown's size.

        That is 1 / Σ |∂r/∂v| |δv|, for a wave δv as short as the units can make, which changes at this rate in time.
        Rows whose data are not finite are left out.
        """
        slopes = [np.abs(np.concatenate(side.slopes(times, side.fields(jets)))) for side in self.sides]
        typical = [np.median(np.nan_to_num(own, posinf=0), axis=1) for own in slopes]
        stiffness = np.zeros(self.count)
        self.sizes = np.array([np.median(size) for size in self._sizes(self.sides[0].site, typical, rate)])
        for side, own, usual in zip(self.sides, slopes, typical, strict=True):
            sizes = self._sizes(side.site, typical, rate)
            changes = np.array([sizes[v.unknown] * self._factor(v, side.site, rate) for v in side.variables])
            floor = _LEAST_SLOPE * usual[:, None] if usual.any() else 1.0
            stiffness[side.rows] += (np.maximum(own, floor) * changes).sum(axis=0)
        self.weights = np.nan_to_num(1 / stiffness, posinf=0)
        self.weights *= np.isfinite(self.residual(times, jets)[0])

    def _factor(self, v: Expr, site: Site, rate: float) -> Array:
        """|∂^α u| / |u| for such a wave."""
        return np.asarray(np.prod(np.where(self.layers.in_space, site.wavenumbers, abs(rate)) ** v.alpha, axis=1))

    def _sizes(self, site: Site, typical: Sequence[Array], rate: float) -> list[Array | float]:
        """A multiplier is as large as balances the other terms of its first equation, and so larger in a small tile."""
        sizes: list[Array | float] = self.terrain.sizes.tolist()
        for m in self.terrain.multipliers:
            k = next(k for k, side in enumerate(self.sides) if any(v.unknown == m for v in side.variables))
            terms = [
                (v.unknown, c * self._factor(v, site, rate))
                for v, c in zip(self.sides[k].variables, typical[k], strict=True)
            ]
            sizes[m] = sum(term * sizes[n] for n, term in terms if n != m) / sum(term for n, term in terms if n == m)
        return sizes

    def slopes(self, times: Array, jets: Array, factors: Sequence[float] | Array = (1.0,)) -> sparse.csr_array:
        """Of the weighted residual at one state, with a row for each jet. Each order in time has one of the factors."""
        values, places, rows = [], [], []
        for side in self.sides:
            for slope, (order, place) in zip(side.slopes(times, side.fields(jets)), side.places, strict=True):
                values.append(np.nan_to_num(slope[0] * factors[order] * self.weights[side.rows], posinf=0, neginf=0))
                places.append(np.arange(place.start, place.stop))
                rows.append(np.arange(side.rows.start, side.rows.stop))
        entries = np.concatenate(values), (np.concatenate(places), np.concatenate(rows))
        return sparse.csr_array(entries, shape=(self.size, self.count))

    def blocks(self, slopes: sparse.csr_array) -> Iterator[Block]:
        for tables in self._tables:
            self.goal.check_time()
            parts = [slopes[places] for places, _ in tables]
            rows = np.unique(np.concatenate([part.indices for part in parts]))
            packed = (
                sparse.csc_array((p.data, np.searchsorted(rows, p.indices), p.indptr), (len(rows), p.shape[0]))
                for p in parts
            )
            yield rows, np.hstack([part @ table for part, (_, table) in zip(packed, tables, strict=True)])

    def by_tile(self, residual: Array) -> Array:
        """The mean size of the rows that each tile enters. A mean square would tell only of a stray point in a cusp."""
        sums, counts = np.zeros((2, len(self._tables)))
        for side in self.sides:
            sums += np.bincount(side.site.owners, np.abs(residual[side.rows]), len(sums))
            counts += np.bincount(side.site.owners, minlength=len(counts))
        return np.asarray(np.nan_to_num(sums / counts, nan=np.inf))
