"""Undamped waves on patches, whose unresolved modes must not grow."""

import numpy as np
import pytest
from scipy import special

import pdebench
from tests.helpers import error, problem

BOX = "{x: [-1, 1], y: [-1, 1], t: [0, 2]}"


@pytest.mark.slow
def test_a_plane_wave_passes_a_hole():
    posed = problem(BOX, "u_tt = laplace(u)", region="not disc(0.3, 0, 0.4)", exact="sin(3*x + 4*y - 5*t)")
    solution = pdebench.solve(posed, time_limit=600)
    assert solution.status == "converged"
    assert error(solution) < 3 * solution.tol


def test_a_drum_follows_its_bessel_series():
    conditions = ["u = 0 on boundary", "u(x, y, 0) = (1 - x^2 - y^2)^4", "u_t(x, y, 0) = 0"]
    drum = problem(BOX, "u_tt = laplace(u)", conditions, region="disc(0, 0, 1)")
    solution, j = pdebench.solve(drum, accuracy=1e-2, time_limit=600), special.jn_zeros(0, 200)
    shares = 768 * special.jv(5, j) / j**5 / special.j1(j) ** 2  # by Sonine's integral
    assert solution.status == "converged"
    assert solution["u"](x=0.3, y=0, t=2) == pytest.approx(shares @ (special.j0(0.3 * j) * np.cos(2 * j)), abs=1e-3)


@pytest.mark.slow
def test_a_wave_crosses_a_slanted_interface_for_many_periods():
    """From the speed 1 to 3, half of it is reflected."""
    s = "(0.6*x + 0.8*y - 0.1)"
    wave, k = f"where({s} > 0, sin(4*({s}/3 - t))/2, sin(4*({s} - t)) + sin(4*({s} + t))/2)", f"where({s} > 0, 9, 1)"
    equation = f"u_tt = diff({k}*u_x, x) + diff({k}*u_y, y)"
    posed = problem("{x: [-1, 1], y: [-1, 1], t: [0, 10]}", equation, exact=wave)
    solution = pdebench.solve(posed, accuracy=1e-4, time_limit=600)
    assert solution.status == "converged"
    assert error(solution) < solution.tol
