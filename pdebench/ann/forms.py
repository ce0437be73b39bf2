"""A trained network, with its trial function, as plain data."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import torch
from torch import Tensor

from pdebench.ann.networks.deep import Deep
from pdebench.ann.networks.local import Joined, LocalUnits
from pdebench.ann.networks.network import Model, Network
from pdebench.ann.networks.shallow import FixedLayer, Shallow
from pdebench.ann.residuals.cells import Anchor, Cell
from pdebench.ann.storing.units import Layers, Waves
from pdebench.forms.combining import Composed, Formulas, Scaled, at_position, column, pieces_along
from pdebench.forms.form import Form, NoForm
from pdebench.geometry.coordinates import just_inside
from pdebench.symbolic.expression import ONE, Alpha, Expr, add, const, coord, mul, step, where
from pdebench.symbolic.program import Array

Signs = Sequence[bool]


def network_form(network: Network, theta: Tensor, betas: Sequence[Alpha]) -> Form:
    """∂^β N, as a function of the network's own inputs."""
    if isinstance(network, Joined):
        pairs = zip(network.layers, network.slices, strict=True)
        parts = tuple(network_form(layer, theta[own], betas) for layer, own in pairs if layer.size)
        count = len(betas)
        return Formulas(tuple(add(*(column(k * count + j) for k in range(len(parts)))) for j in range(count)), parts)
    if isinstance(network, LocalUnits) and not any(map(any, betas)):
        return _local_form(network, theta)
    if isinstance(network, Deep):
        layers = network.layers(theta)
    elif isinstance(network, Shallow):
        rows = theta.view(-1, network.width)
        layers = [rows[1:], _without_bias(rows[0])]
    elif isinstance(network, FixedLayer):
        layers = [network.hidden, _without_bias(theta)]
    else:
        raise NoForm
    return Layers(tuple(map(_array, layers)), network.activation.name, network.activation.slope, tuple(betas))


def _without_bias(v: Tensor) -> Tensor:
    return torch.nn.functional.pad(v, (1, 0))[:, None]


def _array(tensor: Tensor) -> Array:
    return np.ascontiguousarray(tensor.detach().cpu().numpy())


def _local_form(units: LocalUnits, v: Tensor) -> Form:
    waves = Waves(*map(_array, (units.weights.real, units.weights.imag, units.phases, v)))
    return Composed(waves, local_inputs(units))


def local_inputs(units: LocalUnits) -> Form:
    """From the network's inputs to those of the local units."""
    scales = enumerate(zip(units.origin.tolist(), units.radius.tolist(), strict=True))
    offsets = Formulas(tuple((coord(d) - origin) * radius for d, (origin, radius) in scales))
    return Composed(Formulas(tuple(units.inputs.formulas)), offsets)


def cell_forms(cells: Sequence[Cell], sizes: Array, model: Model) -> list[Form]:
    """The model has a network for each cell and unknown."""
    pairs = [(network, model.theta[own]) for network, own in zip(model.networks, model.slices, strict=True)]
    return [_cell_form(cell, sizes, pairs[i * len(sizes) : (i + 1) * len(sizes)]) for i, cell in enumerate(cells)]


def _cell_form(cell: Cell, sizes: Array, networks: Sequence[tuple[Network, Tensor]]) -> Form:
    """u = A + U Σ factor · ∂^β N, with N at the point and at its projections on the faces."""
    formulas, functions, used = [], [], 0
    for m, (network, theta) in enumerate(networks):
        terms = []
        for anchors, factors in _terms(cell, m).items():
            whole = Scaled(network_form(network, theta, list(factors)), cell.centre, cell.radius)
            held = {d: cell.box[d].end(upper) for d, upper in enumerate(anchors) if upper is not None}
            functions.append(at_position(whole, held, len(cell.box)) if held else whole)
            terms += [factor * float(sizes[m]) * column(used + j) for j, factor in enumerate(factors.values())]
            used += len(factors)
        formulas.append(add(cell.trials[m].lift, *terms))
    return Formulas(tuple(formulas), tuple(functions), np.array([just_inside(a.lo, a.hi) for a in cell.box]).T)


def _terms(cell: Cell, m: int) -> dict[tuple[Anchor, ...], dict[Alpha, Expr]]:
    """By where N is taken, and by its derivative there: the factor."""
    by_axis = [
        [(anchor, j, form.formula(p / cell.radius[d] ** j, d)) for (anchor, j), p in form.terms(0).items()]
        for d, form in enumerate(cell.trials[m].forms)
    ]
    found: dict[tuple[Anchor, ...], dict[Alpha, Expr]] = {}
    for chosen in product(*by_axis):
        anchors, beta, factors = zip(*chosen, strict=True)
        found.setdefault(anchors, {})[beta] = mul(cell.distance_factor(m), *factors)
    return found


def on_boxes(edges: Sequence[Sequence[float]], cells: Sequence[Form]) -> Form:
    """Cells between these edges on each axis, last axis fastest."""
    for d in reversed(range(len(edges))):
        if (count := len(edges[d]) - 1) > 1:
            cells = [pieces_along(coord(d), edges[d][1:-1], cells[k : k + count]) for k in range(0, len(cells), count)]
    return cells[0]


def on_materials(
    levels: Sequence[Expr], patterns: Sequence[Signs], labels: Sequence[int], cells: Sequence[Form]
) -> Form:
    """Each point takes the cell of the first pattern from which the signs of its levels differ least."""
    (least, *others), label = _differences(levels, patterns), const(labels[0])
    for difference, own in zip(others, labels[1:], strict=True):
        is_nearer = step(least - difference)
        least, label = where(is_nearer, difference, least), where(is_nearer, const(own), label)
    return cells[0] if len(cells) == 1 else pieces_along(label, range(1, len(cells)), cells)


def _differences(levels: Sequence[Expr], patterns: Sequence[Signs]) -> Iterator[Expr]:
    for signs in patterns:
        yield add(*(ONE - step(z) if sign else step(z) for z, sign in zip(levels, signs, strict=True)))
