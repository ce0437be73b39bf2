"""The fixed layer of each tile and unknown: the same plain units in the tile's own coordinates, and local ones."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import torch

from pdebench.ann.fitting.elm import hidden_layer
from pdebench.ann.networks.activation import Activation
from pdebench.ann.networks.local import Joined, LocalUnits
from pdebench.ann.networks.network import Batch, slices_of
from pdebench.ann.networks.shallow import FixedLayer
from pdebench.ann.shapes.charts import Chart, Weights
from pdebench.ann.tiles.terrain import polynomials
from pdebench.ann.tiles.tiling import Tile, Tiling, members
from pdebench.ann.tiles.tree import Numbers
from pdebench.symbolic.expression import Alpha, Expr
from pdebench.symbolic.program import Array

ACTIVATION = Activation("sin")

_RANGE = 0.3  # of the degree: the largest input weight. Smaller ones are lost to round-off, and larger ones leave gaps.
_LINEAR = 1e-6  # sin(εx) stands for x
_CHUNK = 2048  # points that are evaluated at once


class Layers:
    def __init__(self, tiling: Tiling, seed: int) -> None:
        terrain = tiling.terrain
        self.tiling, self.seed, self.count = tiling, seed, len(terrain.problem.unknowns)
        self.in_space = np.isin(range(len(terrain.problem.axes)), terrain.space)
        self.plain = {degree: self._plain(degree) for degree in set(tiling.degrees.tolist())}
        self._weights = cache(self._in_space)
        self.networks = [self._of_tile(tile) for tile in tiling.tiles]  # by tile and unknown
        flat = slices_of([network for own in self.networks for network in own])
        self.slices = [flat[i : i + self.count] for i in range(0, len(flat), self.count)]
        self.size = flat[-1].stop

    def _plain(self, degree: int) -> FixedLayer:
        """A steady one starts with 1 and the coordinates. If it only came near them, halving would stop gaining."""
        dimension = int(self.in_space.sum())
        hidden = hidden_layer(
            polynomials(degree, dimension), np.full(dimension, _RANGE * degree), ACTIVATION, self.seed
        )
        if self.in_space.all():  # steady
            hidden[:, : 1 + dimension] = np.diag([np.pi / 2, *[_LINEAR] * dimension])
        return FixedLayer(
            torch.from_numpy(np.insert(hidden, 1 + np.flatnonzero(~self.in_space), 0, axis=0)), ACTIVATION
        )

    def _of_tile(self, tile: Tile) -> list[Joined]:
        """Unknowns with the same units share one object, and so its tables."""

        @cache
        def layer(lowered: bool) -> Joined:
            return Joined(
                [
                    self.plain[tile.degree],
                    *(units for chart in tile.charts for units in self._local(tile, chart, lowered)),
                ]
            )

        return [layer(bool(tile.charts) and m in self.tiling.terrain.multipliers) for m in range(self.count)]

    def _in_space(self, chart: Chart, width: int, lowered: bool) -> Sequence[tuple[Weights, Array]]:
        """A chart's weights, with none on time. Its last inputs are the plain ones."""
        groups, is_time = (
            chart.weights(chart.units(width), self.seed, lowered),
            np.asarray(chart.plain[:, ~self.in_space].any(axis=1)),
        )
        for weights, _ in groups:
            weights[len(weights) - len(is_time) :][is_time] = 0
        return groups

    def _local(self, tile: Tile, chart: Chart, lowered: bool) -> Iterator[LocalUnits]:
        origin = (chart.centre - tile.centre) / tile.radius
        for inputs, (weights, phases) in zip(chart.inputs, self._weights(chart, tile.width, lowered), strict=True):
            yield LocalUnits(inputs, origin, tile.radius, torch.from_numpy(weights), torch.from_numpy(phases))

    def columns(self, i: int, points: Array, betas: Sequence[Alpha]) -> list[Array]:
        """For each unknown, the derivatives of tile i's units, of shape (betas, points, units). Time is no input."""
        tile = self.tiling.tiles[i]
        batch = Batch(torch.from_numpy((points - tile.centre) / tile.radius), betas)
        scales = np.prod(tile.radius ** np.array(betas), axis=1)[:, None, None]
        tables = {
            network: network.at(batch.x.new_zeros(network.size), batch).columns().numpy() / scales
            for network in dict.fromkeys(self.networks[i])
        }
        return [tables[network] for network in self.networks[i]]

    def by_tile(self, points: Array, betas: Sequence[Alpha]) -> Iterator[tuple[Numbers, list[slice], list[Array]]]:
        """Some of the points at a time, with the place of each unknown's weights, and its columns."""
        for i, own in members(self.tiling.owners(points)).items():
            for chunk in np.split(own, range(_CHUNK, len(own), _CHUNK)):
                yield chunk, self.slices[i], self.columns(i, points[chunk], betas)

    def derivatives(self, theta: Array, variables: Sequence[Expr], points: Array) -> Array:
        """Of shape (variables, points)."""
        betas, result = list(dict.fromkeys(v.alpha for v in variables)), np.empty((len(variables), len(points)))
        for chunk, places, columns in self.by_tile(points, betas):
            for row, v in zip(result, variables, strict=True):
                row[chunk] = columns[v.unknown][betas.index(v.alpha)] @ theta[places[v.unknown]]
        return result

    @property
    def label(self) -> str:
        """The units of each unknown, as "12 tiles, 830 sin + 210 local"."""
        plain = sum(tile.width for tile in self.tiling.tiles)
        local = self.size // self.count - plain
        return f"{len(self.networks)} tiles, {plain} {ACTIVATION.name}" + f" + {local} local" * bool(local)
