"""Evolutions that are stiff, long or constrained, against closed forms and conserved quantities."""

from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest

import pdebench
from pdebench.fdm.time.trajectory import Trajectory
from tests.helpers import error, manufactured, problem

TORUS = "{x: [0, 2*pi], y: [0, 2*pi], t: [0, 1]}"


def periodic(*unknowns):
    return [text for u in unknowns for text in (f"{u}(0, y, t) = {u}(2*pi, y, t)", f"{u}(x, 0, t) = {u}(x, 2*pi, t)")]


EXACT = {
    "a conductivity far from separable": problem(
        "{x: [0, 1], y: [0, 1], t: [0, 0.2]}",
        "u_t = diff((1 + 1000*(x*y)^2)*u_x, x) + diff((1 + 1000*(x*y)^2)*u_y, y)",
        "from exact",
        source="from exact",
        exact="exp(-t)*sin(2*x + y)*cos(3*x*y + t)",
    ),
    "heat on a polar disc": problem(
        "{r: [0, 1], theta: [0, 2*pi], t: [0, 0.2]}",
        "u_t = u_rr + u_r/r + u_thetatheta/r^2",
        [
            "u(1, theta, t) = exp(-t)*sin(cos(theta))",
            "u(r, 0, t) = u(r, 2*pi, t)",
            "u(r, theta, 0) = sin(r*cos(theta))",
        ],
        exact="exp(-t)*sin(r*cos(theta))",
    ),
    "a fast transient in a long interval": problem("{t: [0, 1e8]}", "u' = 1 - u^2", ["u(0) = 0"], exact="tanh(t)"),
    "decay, and growth back": problem("{t: [0, pi]}", "u' = -40*cos(t)*u", ["u(0) = 1"], exact="exp(-40*sin(t))"),
    "off an unstable rest": problem("{t: [0, 20]}", "u' = u - 1", ["u(0) = 1 + 2^-20"], exact="1 + 2^-20*exp(t)"),
    "a root at the start": problem("{t: [0, 1]}", "u' = sqrt(t)", ["u(0) = 0"], exact="t^1.5/1.5"),
    "a travelling viscous front": problem(
        "{x: [-1, 1], t: [0, 1]}", "u_t + u*u_x = 0.01*u_xx", exact="0.5 - 0.5*tanh(25*(x - t/2))"
    ),
    "a soliton with a mixed derivative": problem(
        "{x: [-70, 70], t: [0, 2]}",
        "u_t + u_x + u*u_x - u_xxt = 0",
        ["u(-70, t) = u(70, t)", "u(x, 0) = 1.5*sech(x/sqrt(12))^2"],
        exact="1.5*sech((x - 1.5*t)/sqrt(12))^2",
    ),
    "vorticity with its stream function": problem(
        TORUS,
        ["w_t + p_y*w_x - p_x*w_y = 0.1*laplace(w)", "laplace(p) = -w"],
        [*periodic("w", "p"), "w(x, y, 0) = 2*cos(x)*cos(y)"],
        unknowns="[w, p]",
        exact="{w: 2*cos(x)*cos(y)*exp(-t/5), p: cos(x)*cos(y)*exp(-t/5)}",
    ),
    "a potential between walls": problem(
        "{x: [0, pi], t: [0, 1]}",
        ["u_t = p", "p_xx = u"],
        ["u(x, 0) = sin(x)", "p(0, t) = 0", "p(pi, t) = 0"],
        unknowns="[u, p]",
        exact="{u: sin(x)*exp(-t), p: -sin(x)*exp(-t)}",
    ),
    "a reaction on a fine periodic grid": problem(
        TORUS,
        "u_t = 0.001*laplace(u) - u^3",
        [*periodic("u"), "u(x, y, 0) = sin(16*x)*cos(15*y)/2"],
        exact="sin(16*x)*cos(15*y)*exp(-t)/2",
        source="from exact",
    ),
    "a small swing on a large constant": problem(
        "{t: [0, 10]}", "u'' = -25*(u - 101325)", ["u(0) = 101325.02", "u'(0) = 0"], exact="101325 + 0.02*cos(5*t)"
    ),
    "at rest": problem("{x: [0, 1], t: [0, 1]}", "u_t = u_xx", exact="5"),
    "a soliton between walls": problem(
        "{x: [-10, 10], t: [0, 1]}", "u_t + 6*u*u_x + u_xxx = 0", exact="2*sech(x - 4*t + 2)^2"
    ),
    "a membrane": problem(
        "{x: [0, 1], y: [0, 1], t: [0, 1]}", "u_tt = laplace(u)", exact="sin(3*pi*x)*sin(4*pi*y)*cos(5*pi*t)"
    ),
}


@pytest.mark.parametrize("name", EXACT)
def test_closed_forms(name):
    solution = pdebench.solve(EXACT[name], accuracy=1e-5)
    assert solution.status == "converged", solution.message
    assert error(solution) <= solution.tol
    assert error(solution) <= 3 * solution.estimate


def test_cahn_hilliard_keeps_its_mass_and_loses_energy():
    conditions = ["u(0, t) = u(2*pi, t)", "u(x, 0) = 0.2 + 0.1*cos(3*x)"]
    solution = pdebench.solve(problem("{x: [0, 2*pi], t: [0, 3]}", "u_t = diff(u^3 - u - 0.04*u_xx, x, 2)", conditions))
    u = solution["u"](x=np.arange(256) * np.pi / 128, t=np.linspace(0, 3, 7)[:, None])
    u_x = np.fft.irfft(1j * np.arange(129) * np.fft.rfft(u))
    energy = ((u**2 - 1) ** 2 / 4 + 0.02 * u_x**2).mean(axis=1)
    assert solution.status == "converged"
    assert u.mean(axis=1) == pytest.approx(0.2, abs=1e-7)
    assert np.diff(energy).max() < 1e-7
    assert energy[-1] < 0.9 * energy[0]


def test_a_relaxation_oscillator_has_its_period():
    p = problem("{t: [0, 1000]}", "u'' - 1000*(1 - u^2)*u' + u = 0", ["u(0) = 2", "u'(0) = 0"])
    solution = pdebench.solve(p, accuracy=1e-4)
    assert solution.status == "converged"
    half_period = (1.5 - np.log(2)) * 1000 + 1.5 * 2.338107 / 10  # Dorodnitsyn's first two terms
    assert solution["u"](half_period - 0.5) > 0.9 > -1.9 > solution["u"](half_period + 0.5)


def test_the_mesh_is_refined_on_the_way_and_never_repeated():
    sizes = []
    pdebench.solve(pdebench.load("burgers-shock"), observe=lambda rung, _: sizes.append(rung.size) or len(sizes) > 2)
    assert 100 < sizes[0] < sizes[1] < sizes[2]


def test_a_reaction_that_two_equations_share_keeps_its_factors_and_constants():
    """2u + v obeys a heat equation with the source 2."""
    equations = ["u_t = 0.1*laplace(u) + 1 - u*v^2", "v_t = 0.1*laplace(v) + 2*u*v^2"]
    start = ["u(x, y, 0) = 1 + sin(x)/4", "v(x, y, 0) = cos(y)/2"]
    solution = pdebench.solve(problem(TORUS, equations, [*periodic("u", "v"), *start], unknowns="[u, v]"), tol=1e-3)
    x, y, t = np.random.default_rng(0).random((3, 50))
    exact = 2 + 2 * t + (np.sin(x) + np.cos(y)) / 2 * np.exp(-0.1 * t)
    assert solution.status == "converged"
    assert np.abs(2 * solution["u"](x, y, t) + solution["v"](x, y, t) - exact).max() < 1e-3


def test_two_marches_of_an_ode_share_no_panels():
    """The first panel, and those between switches, are easy enough to pass at any tolerance."""
    switched = problem("{t: [0, 3]}", "u' = -u + (t > 1) - (t > 2)", ["u(0) = 1"])
    histories = []

    class Recorded(Trajectory):
        def add(self, panel, mesh):
            if panel.start == 0:
                histories.append(set())
            histories[-1].add((panel.start, panel.end))
            super().add(panel, mesh)

    with patch("pdebench.fdm.time.marching.Trajectory", Recorded):
        assert pdebench.solve(switched, tol=1e-9).status == "converged"
    assert len(histories) > 1
    assert not any(first & second for first, second in pairwise(histories))


@pytest.mark.slow
def test_diffusion_far_from_separable_is_iterated():
    equation, exact = "u_t = exp(3*cos(3*x)*cos(4*y))*laplace(u)", "sin(12*x + 1)*sin(24*y)*cos(t)"
    solution = pdebench.solve(manufactured("{x: [0, 1], y: [0, 1], t: [0, 1]}", equation, exact), accuracy=1e-3)
    assert (solution.status, solution.rung.scheme) == ("converged", "spectral, GMRES, Radau")
    assert error(solution) < 3 * solution.tol


@pytest.mark.parametrize(
    ("equation", "scheme"),
    [("u_tt = u_xx + (1 + y)*u_yy", "diagonalised, Radau"), ("u_tt = (1 + x*y)*laplace(u)", "DOP853")],
)
def test_waves_are_implicit_only_where_they_separate(equation, scheme):
    walls = ["u_x + u = diff(w, x) + w on x = 1", "u = w on rest", "u(x, y, 0) = w", "u_t(x, y, 0) = diff(w, t)"]
    posed = manufactured("{x: [0, 1], y: [0, 1], t: [0, 0.5]}", equation, "sin(2*x + y - 3*t)", walls)
    solution = pdebench.solve(posed, "fdm", accuracy=1e-4)
    assert (solution.status, solution.rung.scheme) == ("converged", f"spectral, {scheme}")
    assert error(solution) < 3 * solution.tol
