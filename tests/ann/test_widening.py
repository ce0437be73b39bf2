"""One fixed layer over the whole box, on data that a narrow layer cannot see."""

import numpy as np
import pytest
from scipy.special import erf

import pdebench
from tests.helpers import problem

LINE, ENDS = "{x: [0, 1]}", ["u(0) = 0", "u(1) = 0"]


@pytest.mark.parametrize("periods", [9, 30, 100])
def test_the_ladder_starts_from_the_datas_frequency(periods):
    p = problem("{x: [0, 2*pi]}", f"u - u'' = cos({periods}*x)", ["u(0) = u(2*pi)"])
    solution, x = pdebench.solve(p, "ann"), np.linspace(0, 2 * np.pi, 1000)
    assert solution.status == "converged"
    assert solution["u"](x) * (1 + periods**2) == pytest.approx(np.cos(periods * x), abs=6e-6)


@pytest.mark.parametrize("mode", [4, 8, 20])
def test_a_resonant_mode_is_found_though_the_lift_leaves_no_residual(mode):
    solution = pdebench.solve(problem(LINE, f"u'' + ({mode}*pi)^2*u = 0", ENDS), "ann", accuracy=1e-2)
    assert solution.status != "converged"
    assert "resona" in solution.message


def test_a_narrow_source_does_not_set_the_scale():
    def twice_integrated(x):
        s = (x - 0.37) / 1e-4
        return 1e-4 * (s * erf(s) + np.exp(-(s**2)) / np.sqrt(np.pi)) / 2

    solution = pdebench.solve(problem(LINE, "u'' = exp(-((x - 0.37)/1e-4)^2)/(1e-4*sqrt(pi))", ENDS), "ann")
    x = np.array([0.1, 0.3699, 0.37, 0.8])
    assert solution.status == "converged"
    exact = twice_integrated(x) - twice_integrated(0) * (1 - x) - twice_integrated(1) * x
    assert solution["u"](x) == pytest.approx(exact, abs=7e-7)


def test_each_unknown_of_a_steady_system_has_its_own_scale():
    equations = ["p'' = -1e5*pi^2*sin(pi*x)", "c'' = -81e-6*pi^2*sin(9*pi*x)"]
    p = problem(LINE, equations, ["p(0) = 0", "p(1) = 0", "c(0) = 0", "c(1) = 0"], unknowns="[p, c]")
    solution, x = pdebench.solve(p, "ann"), np.linspace(0, 1, 100)
    assert solution.status == "converged"
    assert solution["c"](x) == pytest.approx(1e-6 * np.sin(9 * np.pi * x), abs=6e-12)
