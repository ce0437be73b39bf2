"""Time under another name."""

import pytest

from pdebench import ProblemError
from tests.helpers import problem


def heat(name, equation="u_{0} = laplace(u)", start=("u(x, 0) = sin(pi*x)",)):
    conditions = [f"u(0, {name}) = 0", f"u(1, {name}) = 0", *start]
    return problem(f"{{x: [0, 1], {name}: [0, 1]}}", equation.format(name), conditions)


@pytest.mark.parametrize("name", ["tau", "τ", "T", "time", "s", "Fo"])
def test_laplace_leaves_out_a_coordinate_that_acts_as_time(name):
    assert (heat(name).time, heat(name).residuals) == (1, heat("t").residuals)


@pytest.mark.parametrize("name", ["tau", "z"])
def test_a_wave_keeps_its_second_derivative(name):
    wave = "u_{0}{0} = 4*laplace(u)"
    start = ["u(x, 0) = sin(pi*x)", "u_{}(x, 0) = 0"]
    assert heat(name, wave, [s.format(name) for s in start]).equations[0].expanded is (
        heat("t", wave, [s.format("t") for s in start]).equations[0].expanded
    )


def test_a_parabolic_march_has_a_time_once_it_is_written_out():
    assert heat("z", "u_z = u_xx").time == 1
    with pytest.raises(ProblemError, match=r"ambiguous 'laplace'.*write out.*other end"):
        heat("z")  # or is it a steady flow whose outlet was forgotten?
    assert heat("z", start=["u(x, 0) = 1", "u(x, 1) = 0"]).time is None


def test_conditions_from_exact_are_initial_data_in_a_named_time():
    p = problem("{x: [0, 1], tau: [0, 1]}", "u_tautau = laplace(u)", exact="sin(x - tau)")
    assert p.evolution == (1, False)


def test_laplace_is_refused_over_what_is_only_named_like_time():
    with pytest.raises(ProblemError, match="'laplace' is ambiguous: 'tau'"):
        heat("tau", start=["u(x, 0) = 1", "u(x, 1) = 0"])


def test_the_checks_of_time_apply():
    with pytest.raises(ProblemError, match="ill posed from tau = 0"):
        heat("tau", "u_tau + laplace(u) = 0")
    with pytest.raises(ProblemError, match="above second order in tau"):
        heat("tau", "diff(u, tau, 3) = laplace(u)")
    with pytest.raises(ProblemError, match="Add one at tau = 0"):
        heat("tau", "u_tautau = laplace(u)")
