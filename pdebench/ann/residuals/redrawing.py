"""Moving the collocation points to where the solution is hard."""

import numpy as np

from pdebench.ann.networks.network import Model
from pdebench.ann.residuals.collocation import Collocation
from pdebench.ann.residuals.sampling import Sampler

_POOL = 8  # candidates for each point
_RESIDUAL_SHARE = 0.3  # of the density, beside 1 each for evenness and steepness: more chases noise


def redrawn(collocation: Collocation, model: Model, seed: int) -> Collocation:
    """New points, denser where the residual is large and where the network is steep.

    The residual alone would desert a front as soon as it is fitted, and the front would drift between the points.
    """
    ansatz, sampler, rng = collocation.ansatz, collocation.sampler, np.random.default_rng(seed)
    penalty, budget = collocation.penalty, collocation.budget
    pool = Collocation(ansatz, Sampler(_POOL * sampler.count, sampler.kind, seed), penalty, budget)
    ends = np.cumsum([len(x) for x in pool.points])
    residuals, steepness = (
        np.split(values.nan_to_num(0).cpu().numpy(), ends)
        for values in (pool.residual(model).abs(), pool.steepness(model).sqrt())
    )
    points = []
    for r, g, candidates, old in zip(residuals, steepness, pool.points, collocation.points, strict=False):
        density = 1 + _RESIDUAL_SHARE * r / (r.mean() or 1) + g / (g.mean() or 1)
        points.append(rng.choice(candidates, min(len(old), len(candidates)), replace=False, p=density / density.sum()))
    return Collocation(ansatz, sampler, penalty, budget, points)
