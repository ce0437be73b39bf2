"""Marching against compiled py-pde and exponax, at equal true error.

A peer gets the grid and the step that are fastest among those that meet the target. `solve` gets the loosest of
TOLERANCES whose result meets it, and its time includes all its rungs and the audit.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise, product
from math import inf
from typing import Any

import numpy as np

import pdebench
from benchmarks import truths
from benchmarks.measure import Row, faster, seconds, show, time_to, typical
from benchmarks.truths import FRAMES, VISCOSITY, Case
from pdebench.reading.loader import loads

TARGET = 1e-4
TOLERANCES = (1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5)
HEAT = """
domain: {x: [0, 1], y: [0, 1], t: [0, 0.1]}
equation: u_t = laplace(u)
conditions:
  - u(0, y, t) = 0
  - u(1, y, t) = 0
  - u(x, 0, t) = 0
  - u(x, 1, t) = 0
  - u(x, y, 0) = sin(pi*x)*sin(pi*y) + sin(2*pi*x)*sin(3*pi*y)/2
"""


def _heat(x: np.ndarray, y: np.ndarray, t: np.ndarray) -> np.ndarray:
    slow = np.sin(np.pi * x) * np.sin(np.pi * y) * np.exp(-2 * np.pi**2 * t)
    return slow + np.sin(2 * np.pi * x) * np.sin(3 * np.pi * y) * np.exp(-13 * np.pi**2 * t) / 2


def _row(work: str, case: Case, l2: bool, peer: str, theirs: float, target: float) -> Row:
    for tol in TOLERANCES:
        solution = pdebench.solve(case.problem, "fdm", tol=tol)
        if solution.status == "converged" and case.errors(solution.evaluate(case.points))[l2] <= TARGET:
            ours = seconds(partial(pdebench.solve, case.problem, "fdm", tol=tol))
            first = typical(partial(time_to, TARGET, case, "fdm", case.problem, l2, tol=tol))
            row = faster(work, ours, peer, theirs, target)
            return replace(row, ours=f"{row.ours} at tol = {tol:g}; first rung that meets it: {show(first)}")
    return faster(work, inf, peer, theirs, target)


def _py_pde(case: Case, equation: Any, n: int, step: float, l2: bool) -> float:
    """The time of its Euler stepper on n cells, after compiling."""
    import pde

    *space, time = case.problem.axes
    grid, times = pde.CartesianGrid([(a.lo, a.hi) for a in space], n), np.linspace(time.lo, time.hi, FRAMES)
    solver = pde.solvers.EulerSolver(equation, backend="numba", adaptive=False)
    stepper = solver.make_stepper(pde.ScalarField(grid), times[1] / np.ceil(times[1] / step))

    def march() -> np.ndarray:
        state = pde.ScalarField(grid, case.values[::FRAMES].reshape(grid.shape).copy())
        frames = [state.data.copy()]
        for a, b in pairwise(times):
            stepper(state, a, b)
            frames.append(state.data.copy())
        return np.array(frames)

    assert case.errors(np.moveaxis(march(), 0, -1).reshape(-1, 1))[l2] <= TARGET
    return seconds(march)


def _exponax(case: Case) -> tuple[float, float]:
    """On Kuramoto–Sivashinsky: its time with compilation, and after it."""
    import jax

    jax.config.update("jax_enable_x64", True)
    import exponax

    def compiled(n: int, steps: int) -> Callable[[], np.ndarray]:
        x, linear = np.linspace(0, 2 * np.pi, n, endpoint=False), (0, 0, -100 / 16**2, 0, -100 / 16**4)
        options = {"convection_scale": 100 / 16, "conservative": True, "order": 4, "dealiasing_fraction": 1.0}
        step = exponax.stepper.generic.GeneralConvectionStepper(
            1, 2 * np.pi, n, 1 / (FRAMES - 1) / steps, linear_coefficients=linear, **options
        )
        march = jax.jit(exponax.rollout(exponax.RepeatedStepper(step, steps), FRAMES - 1, include_init=True))
        return lambda: np.asarray(march((np.cos(x) * (1 + np.sin(x)))[None]))[:, 0]

    def cold(n: int, steps: int) -> None:
        """Only the march is compiled anew: JAX's own first-call costs are left out."""
        compiled(n, steps)()

    count = len(case.points) // FRAMES
    for steps, n in product((100, 150, 200, 300, 400), (192, 256)):
        march = compiled(n, steps)
        values = np.fft.irfft(np.fft.rfft(march(), norm="forward"), count, norm="forward")
        if case.errors(values.T.reshape(-1, 1))[0] <= TARGET:
            after = seconds(march)
            return seconds(partial(cold, n, steps)), after
    return inf, inf


def against_peers() -> Iterator[Row]:
    import pde

    # py-pde compiles for each grid and step, which takes too long for a search here. Its settings are the cheapest
    # that meet the target among Euler's method at 0.95, 0.3 and 0.1 of its stable step and Runge–Kutta's at 1.3,
    # on 64, 96, 128 or 192 cells for heat, and on 2048, 3072, 4096 or 6144 for the shock.
    n = 64
    heat = truths.from_formula(loads(HEAT)[0], _heat, n)
    theirs = _py_pde(heat, pde.DiffusionPDE(bc={"value": 0}), n, 0.3 / n**2 / 4, False)
    yield _row("Heat in 2D to 1e-4", heat, False, "py-pde, compiled", theirs, 5)

    n = 4096
    shock = truths.from_formula(pdebench.load("burgers-shock"), truths.burgers_shock, n)
    burgers = pde.PDE({"u": f"{VISCOSITY}*laplace(u) - u*d_dx(u)"}, bc={"value": 0})
    theirs = _py_pde(shock, burgers, n, 0.95 * (2 / n) ** 2 / 2 / VISCOSITY, True)
    yield _row("Burgers shock to relative L2 1e-4", shock, True, "py-pde, compiled", theirs, 5)

    chaos = truths.kuramoto_sivashinsky()
    theirs, after = _exponax(chaos)
    row = _row("Kuramoto–Sivashinsky to 1e-4", chaos, False, "exponax with compilation", theirs, 1)
    yield replace(row, peer=f"{row.peer}; after it: {show(after)}")
