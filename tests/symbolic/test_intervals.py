import numpy as np
import pytest
from hypothesis import given

from pdebench.symbolic.functions import PRIMITIVES
from pdebench.symbolic.intervals import Bounds
from pdebench.symbolic.program import evaluate
from tests.reading.test_formulas import SCOPE, formulas

RANDOM = np.random.default_rng(0)
CENTRES, RADII = RANDOM.uniform(-4, 4, (40, 3)), 10 ** RANDOM.uniform(-3, 0.5, (40, 3))
POINTS = CENTRES + RADII * RANDOM.uniform(-1, 1, (200, 40, 3))


def bounds_and_values(text):
    formula = SCOPE.formula(text)
    values = evaluate([formula], POINTS.reshape(-1, 3)).reshape(200, 40)
    return *Bounds([formula])(CENTRES - RADII, CENTRES + RADII)[0], values


def assert_encloses(text):
    least, most, values = bounds_and_values(text)
    slack = 1e-12 * (1 + np.abs(values))
    assert not ((values < least - slack) | (values > most + slack)).any()


@given(formulas)
def test_bounds_enclose_every_value(text):
    assert_encloses(text)


@pytest.mark.parametrize(
    "text", ["x^-1", "x^-2", "x^-3", "x^0.5", "x^-1.5", "abs(x)^y", "where(x < y, t, 5 + x)", "max(x, 0)/y"]
)
def test_powers_and_switches(text):
    assert_encloses(text)


@pytest.mark.filterwarnings("ignore:invalid value")  # bounds outside a function's domain are infinite
@pytest.mark.parametrize("name", PRIMITIVES)
def test_each_function_is_bounded_tightly(name):
    assert_encloses(f"{name}(x)")
    least, most, values = bounds_and_values(f"{name}(x)")
    smooth = np.isfinite(values).all(axis=0) & (RADII[:, 0] < 0.1) & np.isfinite(most - least)
    assert smooth.any()
    assert ((most - least)[smooth] <= 1.3 * np.ptp(values[:, smooth], axis=0) + 1e-15).all()
