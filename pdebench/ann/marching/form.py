"""A layer whose output weights were marched, as plain data."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from pdebench.ann.marching.layer import GradedLayer
from pdebench.ann.storing.units import Steps
from pdebench.forms.combining import Products
from pdebench.forms.form import Form
from pdebench.forms.marches import marched
from pdebench.numerics.panels import Panel


def marched_form(time: int, panels: Sequence[Panel], layers: Sequence[Sequence[GradedLayer]]) -> Form:
    """A panel's weights are those of the units on its widest layer, and of the modes on the others."""

    @cache
    def steps(layer: GradedLayer, along: int, is_mixed: bool) -> Steps:
        edges = np.array([layer.pieces[0].edges[0], *(piece.edges[-1] for piece in layer.pieces)])
        centres, slopes = zip(*((piece.centres, piece.slopes) for piece in layer.pieces), strict=True)
        return Steps(
            along,
            edges,
            centres,
            slopes,
            layer.pieces[0].images,
            layer.modes if is_mixed else None,
        )

    def in_space(panel: Panel, own: Sequence[GradedLayer]) -> Form:
        widest = max(own, key=lambda layer: layer.width)
        factors = tuple(steps(layer, k + (k >= time), k != own.index(widest)) for k, layer in enumerate(own))
        return Products(panel.values.reshape(-1, *panel.values.shape[2:]), factors)

    return marched(time, panels, list(map(in_space, panels, layers)))
