"""Lagaris's problems 5 and 8 in jinns: natural gradient descent with a line search, hard constraints, float64."""

from math import inf

import jax

jax.config.update("jax_enable_x64", True)

import equinox as eqx  # noqa: E402
import jax.numpy as jnp  # noqa: E402
import jinns  # noqa: E402
import numpy as np  # noqa: E402
import optax  # noqa: E402

from benchmarks.measure import inner_call, seconds  # noqa: E402
from pdebench.bench.truth import Truth  # noqa: E402
from pdebench.geometry.points import tensor, toward_faces  # noqa: E402

SETTINGS = {5: (20, 8, 1e-13, 150), 8: (32, 14, 1e-12, 500)}
"""Units, Chebyshev points on each axis, gram_reg, and the most steps."""


def trial(number: int, u: object, p: jax.Array, params: object) -> jax.Array:
    x, y = p

    def n(y: jax.Array) -> jax.Array:
        return u(2 * jnp.stack([x, y]) - 1, params)[0]

    if number == 8:
        top, slope = jax.jvp(n, (1.0,), (1.0,))
        return 2 * y * jnp.sin(jnp.pi * x) + x * (1 - x) * y * (n(y) - top - slope)
    lift = (1 - x) * y**3 + x * (1 + y**3) / jnp.e + (1 - y) * x * (jnp.exp(-x) - 1 / jnp.e)
    lift += y * ((1 + x) * jnp.exp(-x) - (1 - x + 2 * x / jnp.e))
    return lift + x * (1 - x) * y * (1 - y) * n(y)


class Equation(jinns.loss.PDEStatio):
    number: int = eqx.field(static=True, default=5)

    def equation(self, p: jax.Array, u: object, params: object) -> jax.Array:
        def along(f: object, direction: list[float]) -> object:
            return lambda q: jax.jvp(f, (q,), (jnp.array(direction),))[1]

        def value(q: jax.Array) -> jax.Array:
            return trial(self.number, u, q, params)

        (x, y), dx, dy = p, [1.0, 0.0], [0.0, 1.0]
        laplacian = along(along(value, dx), dx)(p) + along(along(value, dy), dy)(p)
        if self.number == 5:
            return (laplacian - jnp.exp(-x) * (x - 2 + y**3 + 6 * y))[None]
        sine = jnp.sin(jnp.pi * x)
        return (laplacian + value(p) * along(value, dy)(p) - sine * (2 - jnp.pi**2 * y**2 + 2 * y**3 * sine))[None]


def _train(number: int, seed: int, steps: int, track: bool) -> tuple[object, tuple]:
    units, side, ridge, _ = SETTINGS[number]
    key = jax.random.PRNGKey(seed)
    layers = ((eqx.nn.Linear, 2, units), (jnp.tanh,), (eqx.nn.Linear, units, 1))
    u, weights = jinns.nn.PINN_MLP.create(key=key, eqx_list=layers, eq_type="PDEStatio")
    params = jinns.parameters.Params(nn_params=weights, eq_params={})
    data = jinns.data.CubicMeshPDEStatio(key=key, n=side**2, dim=2, min_pts=(0.0, 0.0), max_pts=(1.0, 1.0))
    data = eqx.tree_at(lambda d: d.omega, data, jnp.array(tensor([toward_faces((np.arange(side) + 0.5) / side)] * 2)))
    loss = jinns.loss.LossPDEStatio(
        u=u,
        dynamic_loss=Equation(number=number),
        params=params,
        loss_weights=jinns.loss.LossWeightsPDEStatio(dyn_loss=1.0),
    )
    search = optax.scale_by_backtracking_linesearch(max_backtracking_steps=15)
    result = jinns.solve(
        n_iter=steps,
        init_params=params,
        data=data,
        loss=loss,
        optimizer=jinns.optimizers.vanilla_ngd(gram_reg=ridge, linesearch=search),
        tracked_params=jax.tree.map(lambda _: True, params) if track else None,
        verbose=False,
    )
    return u, jax.block_until_ready(result)


def times_to(error: float, number: int, truth: Truth, seeds: int) -> tuple[float, float]:
    """Seconds with compilation and after it, for the seed that needs the median number of steps."""
    needed = []
    for seed in range(seeds):
        u, result = _train(number, seed, SETTINGS[number][-1], track=True)

        def worst(params: object, u: object = u) -> jax.Array:
            return jnp.abs(jax.vmap(lambda p: trial(number, u, p, params))(truth.points) - truth.values[:, 0]).max()

        reached = np.flatnonzero(jax.lax.map(worst, result[6]) <= error)
        needed.append((reached[0] + 1 if len(reached) else inf, seed))
    steps, seed = sorted(needed)[seeds // 2]
    if steps == inf:
        return inf, inf

    def whole() -> None:
        jax.clear_caches()  # as for a new problem: our side keeps nothing from one call to the next either
        _train(number, seed, int(steps), track=False)

    loop = inner_call(whole, jax.stages.Compiled, "__call__")
    return seconds(whole), seconds(lambda: jax.block_until_ready(loop()))
