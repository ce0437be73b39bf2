"""Layers on tiles as plain data."""

from collections.abc import Sequence

import numpy as np
import torch

from pdebench.ann.forms import local_inputs, network_form
from pdebench.ann.networks.local import Joined, LocalUnits
from pdebench.ann.networks.shallow import FixedLayer
from pdebench.ann.storing import units
from pdebench.ann.tiles.layers import Layers
from pdebench.ann.tiles.tiling import Tile
from pdebench.forms.combining import Formulas, Pieces, Products, Scaled, column
from pdebench.forms.form import Form
from pdebench.forms.marches import marched
from pdebench.numerics.panels import Panel
from pdebench.symbolic.expression import add, call
from pdebench.symbolic.program import Array


def steady_form(layers: Layers, theta: Array) -> Form:
    value, forms = [(0,) * len(layers.in_space)], []
    for networks, places in zip(layers.networks, layers.slices, strict=True):
        pairs = zip(networks, places, strict=True)
        unknowns = tuple(network_form(network, torch.from_numpy(theta[own]), value) for network, own in pairs)
        forms.append(Formulas(tuple(map(column, range(layers.count))), unknowns))
    return _on_tiles(layers, [_scaled(form, tile) for form, tile in zip(forms, layers.tiling.tiles, strict=True)])


def marched_form(layers: Layers, time: int, panels: Sequence[Panel]) -> Form:
    """A panel has weights on the units of each of a tile's distinct layers."""
    plain = {degree: _plain(layer) for degree, layer in layers.plain.items()}
    forms = []
    for tile, networks, places in zip(layers.tiling.tiles, layers.networks, layers.slices, strict=True):
        distinct = list(dict.fromkeys(networks))
        every_unit = (_scaled(_units(distinct, plain[tile.degree]), tile),)
        shares = [[np.eye(a.size, b.size) * (a is b) for b in distinct] for a in networks]
        placing = [np.hstack(row) for row in shares]
        weights = [
            np.stack([p.values[:, own] @ to for own, to in zip(places, placing, strict=True)], 1) for p in panels
        ]
        forms.append(marched(time, panels, [Products(own.reshape(-1, own.shape[2]), every_unit) for own in weights]))
    return _on_tiles(layers, forms)


def _units(networks: Sequence[Joined], plain: Form) -> Form:
    """A column for each unit."""
    parts = [_local(own) if isinstance(own, LocalUnits) else plain for network in networks for own in network.layers]
    return (
        plain if len(parts) == 1 else Formulas(tuple(map(column, range(sum(n.size for n in networks)))), tuple(parts))
    )


def _plain(layer: FixedLayer) -> Form:
    matrices = layer.hidden.numpy(), np.eye(1 + layer.size, layer.size, -1)
    return units.Layers(matrices, layer.activation.name, layer.activation.slope, ((0,) * (len(layer.hidden) - 1),))


def _local(local: LocalUnits) -> Form:
    formulas = []
    for weights, phase in zip(local.weights.T.tolist(), local.phases.tolist(), strict=True):
        growth, angle = (add(*(part(w) * column(k) for k, w in enumerate(weights))) for part in (np.real, np.imag))
        formulas.append(call("exp", growth) * call("sin", angle + phase))
    return Formulas(tuple(formulas), (local_inputs(local),))


def _scaled(form: Form, tile: Tile) -> Form:
    return Scaled(form, tile.centre, tile.radius)


def _on_tiles(layers: Layers, forms: Sequence[Form]) -> Form:
    return Pieces(layers.tiling.key, np.arange(0.5, len(forms) - 1, dtype=float), tuple(forms))
