"""The entropies of a scalar law. Where its flux is not convex, they find wrong shocks that lie hidden among fans."""

from collections.abc import Sequence

import numpy as np

from pdebench.problem.conservation import ConservationLaw, has_derivative
from pdebench.problem.model import Problem
from pdebench.problem.states import data_states, time_of, values_of
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import ZERO, Expr, call, const, substitute

_LEVELS = 9  # across the data's range: a wrong jump over a tenth of it spans one


def kruzhkov_entropies(problem: Problem, law: ConservationLaw, initial: Sequence[Expr]) -> ConservationLaw | None:
    """∂_t |U(u) − U(k)| + Σ ∂_d sign(U(u) − U(k)) (F_d(u) − F_d(k)) ≤ 0, for several constants k.

    None for a system, for a law with sources or data in it, and for a quadratic flux, whose jumps open whole.
    """
    fluxes, u = [along[0] for along in law.fluxes], values_of(problem)[0]
    if len(law.sources) > 1 or law.sources[0] is not ZERO or has_derivative(*fluxes) or any(f.axes for f in fluxes):
        return None
    density = fluxes[time_of(problem)]
    if not any(slope.has_field for slope in [partial(density, u), *(partial(partial(f, u), u) for f in fluxes)]):
        return None
    states = data_states(problem, initial)
    levels = [{u: const(k)} for k in np.linspace(states.min(), states.max(), _LEVELS + 2)[1:-1]]
    entropies = [
        tuple(call("sign", density - substitute(density, k)) * (flux - substitute(flux, k)) for k in levels)
        for flux in fluxes
    ]
    return ConservationLaw(tuple(entropies), (ZERO,) * _LEVELS)
