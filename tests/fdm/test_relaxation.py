"""The sweeps of Gauss–Seidel and SOR, against Young's theory."""

import numpy as np
import pytest

import pdebench
from pdebench.errors import ProblemError
from tests.helpers import SQUARE, problem

MODE = "sin(pi*x)*sin(pi*y)"
POISSON = problem(SQUARE, f"laplace(u) = -2*pi^2*{MODE}", ["u = 0 on boundary"], exact=MODE)


def relaxed(points, **options):
    return pdebench.solve(POISSON, "fdm", points=points, **options).rung


@pytest.mark.parametrize("points", [17, 33, 34, 49])
def test_gauss_seidel_takes_the_textbooks_sweeps_on_every_grid(points):
    """The error falls by cos²(πh) in a sweep, from 1 to 1e-10."""
    rung, rate = relaxed(points, solver="gauss-seidel"), np.cos(np.pi / (points - 1)) ** 2
    assert rung.steps == pytest.approx(np.log(1e-10) / np.log(rate), rel=0.03)
    (first, early), (last, late) = rung.residuals[-6], rung.residuals[-1]
    assert last == rung.steps
    assert (late / early) ** (1 / (last - first)) == pytest.approx(rate, rel=1e-4)


def test_sor_has_youngs_factor_and_takes_twice_the_sweeps_for_half_the_width():
    rungs = [relaxed(n, solver="sor") for n in (17, 33, 34, 65)]
    assert [rung.omega for rung in rungs] == pytest.approx(2 / (1 + np.sin(np.pi / np.array([16, 32, 33, 64]))))
    coarse, middle, next_to_it, fine = (rung.steps for rung in rungs)
    assert (middle / coarse, next_to_it / middle, fine / middle) == pytest.approx((2, 33 / 32, 2), rel=0.07)


def test_a_given_omega_has_youngs_rate():
    omega, jacobi = 1.4, np.cos(np.pi / 16)
    rate = ((omega * jacobi + np.sqrt((omega * jacobi) ** 2 - 4 * (omega - 1))) / 2) ** 2
    rung = relaxed(17, omega=omega)
    assert (rung.omega, rung.scheme) == (omega, "five-point, SOR")
    assert rung.steps == pytest.approx(np.log(1e-10) / np.log(rate), rel=0.05)


def test_a_given_omega_is_never_replaced():
    assert "Lower it" in pdebench.solve(POISSON, "fdm", points=17, order=4, omega=1.9).message
    with pytest.raises(ProblemError, match="between 0 and 2"):
        relaxed(9, omega=2)
