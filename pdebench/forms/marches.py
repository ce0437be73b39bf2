"""A marched solution as plain data."""

from collections.abc import Sequence

import numpy as np

from pdebench.forms.combining import Polynomial, pieces_along
from pdebench.forms.form import Form, Function
from pdebench.numerics.panels import Panel, radau_nodes
from pdebench.symbolic.expression import coord


def marched(time: int, panels: Sequence[Panel], in_space: Sequence[Function]) -> Form:
    """`in_space` gives each panel's values at its nodes. A time at which two panels meet belongs to the earlier."""
    sign = float(np.sign(panels[0].end - panels[0].start))
    edges = np.nextafter([sign * panel.end for panel in panels[:-1]], np.inf)
    pieces = [
        Polynomial(time, panel.start, panel.end, radau_nodes(panel.degree).nodes, values)
        for panel, values in zip(panels, in_space, strict=True)
    ]
    return pieces_along(sign * coord(time), edges, pieces)
