"""What analysis finds in the data and the operator."""

import numpy as np
import pytest

from pdebench.problem.offsets import find_offsets
from tests.helpers import SQUARE, case, problem

SIDES = ["u(0, y) = 0", "u(1, y) = 0", "u(x, 0) = 0", "u(x, 1) = 0"]


def forced(source):
    return problem("{t: [0, 100]}", f"u' = {source}", ["u(0) = 0"])


@pytest.mark.parametrize("width", [1e-1, 1e-4, 1e-7])
@pytest.mark.parametrize(
    "shape", ["exp(-Z^2)", "sech(Z)", "1/(1 + Z^2)", "tanh(Z)", "1/(1 + exp(-Z))", "2^(-Z^2)", "(1 + Z^2/50)^-50"]
)
def test_a_peak_of_any_shape_and_width_is_found(shape, width):
    features = forced("1e-9*" + shape.replace("Z", f"((t - 37.21)/{width})")).features
    assert any(
        f.lo[0] < 37.21 < f.hi[0] and f.hi[0] - f.lo[0] < 100 * width and f.spacing[0] < 5 * width for f in features
    )


def test_every_pulse_of_a_train_is_found():
    features = forced("exp(-(sin(t)/1e-3)^2)").features
    assert sorted((f.lo[0] + f.hi[0]) / 2 for f in features) == pytest.approx(np.pi * np.arange(32), abs=5e-3)


@pytest.mark.parametrize("source", ["exp(-t/10)", "1/(1 + t)^0.1", "t^-0.5", "tanh((t - 50)/20)"])
def test_smooth_and_singular_data_have_no_features(source):
    assert not [f for f in forced(source).features if f.spacing[0] < 1]


def test_switches_are_found_however_close():
    assert forced("where((t - 37.21)^2 < 1e-14, 1, 0)").axes[0].breaks == pytest.approx(
        [37.21 - 1e-7, 37.21 + 1e-7], abs=1e-13
    )
    assert len(forced("where(sin(t) > 0.999999, 1, 0)").axes[0].breaks) == 32


@pytest.mark.parametrize(
    ("test", "width"),
    [("(x - 0.37)^2 + (y - 0.61)^2 < 1e-8", 2e-4), ("0.1 < x - y < 0.1001", 1e-4), ("abs(x + y - 1.3) < 1e-3", 2e-3)],
)
def test_small_shapes_and_thin_strips(test, width):
    p = problem(SQUARE, f"laplace(u) = where({test}, 1, 0)", SIDES)
    assert p.has_curves
    assert width / 20 < min(f.spacing.min() for f in p.features) < width / 2


def test_products_add_their_frequencies():
    assert forced("cos(9*t)*sin(4*t) + 1e-9*cos(11*t)").wavenumbers == pytest.approx([13], rel=1e-4)


def test_modes_that_resonate_or_grow():
    assert not problem(SQUARE, "laplace(u) - 400*u + 30*u_x = 1", SIDES).modes.amplifies
    assert problem(SQUARE, "u_xx - u_yy = 1", SIDES).modes.amplifies
    assert 1 < case("truth/high-resonance").modes.wavenumbers[0] / (20 * np.pi) < 1.2
    seeded = case("truth/small-seed").modes
    assert (seeded.growth, seeded.undamped) == (pytest.approx(10, rel=0.05), False)
    assert 10 < seeded.wavenumbers[0] < 20
    assert case("struck-string").modes.undamped


def test_only_a_dominant_constant_is_taken_off():
    assert find_offsets(case("truth/offset-sound")).tolist() == [101325]
    assert find_offsets(case("hot-edge")).tolist() == [0]
