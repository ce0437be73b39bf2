"""Marches that keep their patches, and the operators that they rest on."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special

import pdebench
from pdebench.fdm.assembly.jacobian import Jacobian
from pdebench.fdm.patches.mesh import Patches
from pdebench.fdm.patches.passes.pacing import Pass, chosen
from pdebench.fdm.patches.plane import Plane
from pdebench.fdm.patches.square import square
from pdebench.fdm.time.clock import Clock
from pdebench.fdm.time.condensed import Condensed
from pdebench.solving.goal import Goal
from tests.helpers import problem

BOX, DISC = "{x: [-1, 1], y: [-1, 1], t: [0, 2]}", "disc(0, 0, 1)"


def warmed_disc(r, t):
    """From 0, under u_n = 1 - u."""
    if t <= 0:
        return 0 * r
    ends = zip(np.r_[0, special.jn_zeros(1, 399)], special.jn_zeros(0, 400), strict=True)
    k = np.array([optimize.brentq(lambda k: k * special.j1(k) - special.j0(k), *pair) for pair in ends])
    return 1 - special.j0(np.outer(r, k)) @ (2 * np.exp(-(k**2) * t) / ((k**2 + 1) * special.j0(k)))


def test_a_disc_is_warmed_at_once_and_cooled_again():
    conditions = ["u_n = where(t < 1, 1, 0) - u on boundary", "u(x, y, 0) = 0"]
    solution = pdebench.solve(problem(BOX, "u_t = laplace(u)", conditions, region=DISC), accuracy=1e-3, time_limit=600)
    assert solution.status == "converged"
    assert "Krylov" in solution.rung.scheme
    r = 1 - np.geomspace(1e-4, 1, 20)
    for t in (1e-5, 1e-3, 0.3, 1.0001, 2):
        wanted = warmed_disc(r, t) - warmed_disc(r, t - 1)
        assert solution["u"](x=0.6 * r, y=0.8 * r, t=t) == pytest.approx(wanted, abs=solution.tol)


@pytest.mark.parametrize("shift", [3.0, 2 + 5j])
def test_a_shifted_solve_without_the_velocities_solves_the_whole_system(shift):
    equations = ["u_tt + (1 + x^2)*u_t = laplace(u) + w", "w_t = laplace(w) + y*u_t"]
    conditions = ["u = 0 on boundary", "w_n = u on boundary", *(f"{v}(x, y, 0) = 0" for v in ("u", "u_t", "w"))]
    plane, clock = Plane(problem(BOX, equations, conditions, region=DISC, unknowns="[u, w]")), Clock(2, 3)
    mesh = replace(Patches.first(plane), degree=3)
    clock.enter(0, 2, 1e-9)
    u = mesh.tabulate(plane.form.initial)
    system, b = Condensed(mesh, plane.form, clock, u), np.random.default_rng(0).standard_normal(u.size) + 0 * shift
    system.linearise(0, u.ravel())
    (x,) = system.factor(np.array([shift]))(b[None])
    assert shift * system.mass * x - Jacobian(system.system, u, clock.instant(0)).sparse @ x == pytest.approx(b)


@pytest.mark.parametrize("cosine", [0, 0.7, -0.99])
def test_the_laplacian_of_a_skew_patch_is_symmetric_and_negative(cosine):
    """Green's formula: the fluxes through the sides, less the Laplacian inside, are the gradient of an energy."""
    unit = square(7, True)
    d, (n, q), w = unit.derivatives(False), (unit.inner, unit.q), unit.weights[:, None]
    inside = np.kron(w, w) * (d[:n, 3] + 2 * cosine * d[:n, 4] + d[:n, 5])
    along, across = d[n:, 1].reshape(4, q, -1), d[n:, 2].reshape(4, q, -1)
    fluxes = np.concatenate([(across + cosine * along)[:2], (along + cosine * across)[2:]])
    energy = np.vstack([-inside, *(sign * w * flux for sign, flux in zip([-1, 1, -1, 1], fluxes, strict=True))])
    assert energy == pytest.approx(energy.T, abs=1e-11)
    assert np.linalg.eigvalsh(energy).min() > -1e-11


@pytest.mark.slow
def test_four_materials_that_meet_in_a_corner():
    """By Dykhne's duality, a square of four blocks in a chequer conducts as the geometric mean of theirs."""
    k = "where(x < 0.5, where(y < 0.5, 4, 1), where(y < 0.5, 1, 4))"
    conditions = ["u(0, y) = 0", "u(1, y) = 1", "u_y(x, 0) = 0", "u_y(x, 1) = 0"]
    posed = problem("{x: [0, 1], y: [0, 1]}", f"diff({k}*u_x, x) + diff({k}*u_y, y) = 0", conditions)
    solution, (y, weights) = pdebench.solve(posed, "fdm", time_limit=600), special.roots_sh_legendre(30)
    assert solution.status == "converged"
    current = weights @ (4 * solution["u_x"](x=0.1, y=y / 2) + solution["u_x"](x=0.1, y=(1 + y) / 2)) / 2
    assert current == pytest.approx(2, abs=1e-6)


@pytest.mark.parametrize(("seconds", "work"), [(1e4, 6), (15, 3), (6, 4)])
def test_passes_are_sized_to_the_time_that_is_left(seconds, work):
    """A leap; the first of two steps that use up the time; and one last pass."""
    goal = Goal()
    goal.remaining = lambda: seconds + 0.1
    assert chosen((Pass(None, 0, k, 0) for k in range(2, 100)), 1, 1, goal).work == work
