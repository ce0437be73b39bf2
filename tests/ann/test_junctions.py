"""The units where materials meet."""

import numpy as np
import pytest

import pdebench
from pdebench.ann.shapes.boxes import as_shape
from pdebench.ann.shapes.edges import openings
from tests.helpers import problem

BOX = "{x: [-1, 1], y: [-1, 1]}"
CHEQUERED = "where(x < 0, where(y < 0, 100, 1), where(y < 0, 1, 100))"


def conducting(k, conditions=("u = 0 on boundary",), along_y=1):
    return problem(BOX, f"diff({k}*u_x, x) + {along_y}*diff({k}*u_y, y) = 0", list(conditions))


def exponents(loaded, point):
    return next(o.exponents for o in openings(as_shape(loaded)) if np.allclose(o.centre, point))


@pytest.mark.parametrize("along_y", [1, 9])
def test_a_chequerboard_has_kelloggs_exponents(along_y):
    """tan(π g / 4) = 1 / √contrast, however an axis is stretched."""
    least = 4 / np.pi * np.arctan(0.1)
    assert exponents(conducting(CHEQUERED, along_y=along_y), (0, 0))[:3] == pytest.approx([least, 2 - least, 2])


def test_an_interface_between_a_held_and_a_free_wall():
    """tan²(π g / 2) is the conductivity on the held side over that on the free side."""
    halves = conducting("where(x < 0, 1, 3)", ["u_n = 0 on y = -1 and x > 0", "u = y on rest"])
    assert exponents(halves, (0, -1))[0] == pytest.approx(1 / 3)


def test_none_are_known_where_the_contrast_depends_on_the_solution():
    with np.errstate(all="ignore"):
        assert not exponents(conducting("where(x < 0 and y < 0, 5 + u^2, 1)"), (0, 0))


@pytest.mark.slow
def test_a_chequerboard_conducts_as_the_geometric_mean():
    """Keller's theorem (1964). The least exponent is 0.13."""
    board = conducting(CHEQUERED, ["u(-1, y) = -1", "u(1, y) = 1", "u_y(x, -1) = 0", "u_y(x, 1) = 0"])
    solution = pdebench.solve(board, "ann", observe=lambda rung, _: rung.size > 700, time_limit=600)
    nodes, weights = np.polynomial.legendre.leggauss(12)
    halves = (k * weights @ solution["u_x"](-1, (nodes + side) / 2) for k, side in [(100, -1), (1, 1)])
    assert sum(halves) / 4 == pytest.approx(10, rel=1e-4)
