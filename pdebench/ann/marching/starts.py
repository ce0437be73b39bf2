"""The state at the start of a span of time: from the initial data, or from the span before a switch."""

from typing import NamedTuple

import numpy as np

from pdebench.ann.marching.galerkin import Galerkin
from pdebench.ann.marching.sides import Compiled, Side, on_grid
from pdebench.symbolic.program import Array

_NEWTON_STEPS = 20  # one is enough where what is conserved is linear


class Arrival(NamedTuple):
    """How a march has reached a switch."""

    system: Galerkin
    state: Array
    time: float  # just before the switch


def initial_state(system: Galerkin, t: float) -> Array:
    values = Compiled(system.form.initial, on_grid(system.lines), system.form.time)(np.array([t]), {})
    return system.state([own[0] for own in values])


def state_after(system: Galerkin, arrival: Arrival, t: float) -> Array:
    """With the data of time t, just after the switch, what the equations conserve keeps its value."""
    weights = system.transferred(arrival.system, arrival.state).reshape(1, *system.shape).copy()
    before, after = np.array([[arrival.time], [t]])
    for i, formula in enumerate(system.form.conserved):
        if not formula.depends_on(system.form.time):
            continue
        quantity = Side(formula, {}, system.lines, system.form.time)
        quantity.bind(system.bases)
        kept = quantity.value(before, quantity.fields(weights))[0]
        for _ in range(_NEWTON_STEPS):
            fields = quantity.fields(weights)
            slopes = zip(quantity.variables, quantity.slopes(after, fields), strict=True)
            own = sum(slope for v, slope in slopes if v.unknown == i and not v.order)
            weights[:, i] += system.projected(i, (kept - quantity.value(after, fields)[0]) / own)
    return weights.ravel()
