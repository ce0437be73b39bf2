import pickle

import numpy as np
import pytest
import torch
from scipy.integrate import quad
from scipy.interpolate import LinearNDInterpolator, RegularGridInterpolator

from pdebench.symbolic.calculus import differentiate
from pdebench.symbolic.expression import coord, given
from pdebench.symbolic.intervals import Bounds
from pdebench.symbolic.kinks import written_out
from pdebench.symbolic.potential import Conductivity, Potential
from pdebench.symbolic.program import Program, evaluate
from pdebench.symbolic.scattered import Scattered
from pdebench.symbolic.tables import Gridded, Lookup

RNG = np.random.default_rng(0)
X, Y = (np.concatenate([[0], np.sort(RNG.random(n)), [1]]) for n in (30, 7))
FIELD = RNG.normal(size=(32, 9))
CLOUD = np.vstack([RNG.random((80, 2)), [[0, 0], [0, 1], [1, 0], [1, 1]]])
HEIGHTS, POINTS = RNG.normal(size=84), RNG.random((200, 2))
G = Conductivity(np.array([0.2, 0.5, 0.7]), np.array([1.6, 1, 2]), np.array([-1.0, -2, 5, 0]), origin=1)
x, y = coord(0), coord(1)

TABLES = {
    "line": (given(Lookup(Gridded("", [X], FIELD[:, 0]), (0,)), x * y), lambda p: np.interp(p.prod(1), X, FIELD[:, 0])),
    "grid": (given(Lookup(Gridded("", [X, Y], FIELD), (0, 0)), x, y), RegularGridInterpolator((X, Y), FIELD)),
    "cloud": (given(Lookup(Scattered("", CLOUD, HEIGHTS), (0, 0)), x, y), LinearNDInterpolator(CLOUD, HEIGHTS)),
}
FORMULAS = {name: formula for name, (formula, _) in TABLES.items()}
FORMULAS |= {f"potential {inverse}": given(Potential(G, inverse), x * y) for inverse in (False, True)}


@pytest.mark.parametrize("name", TABLES)
def test_values_are_scipys(name):
    formula, truth = TABLES[name]
    assert evaluate([formula, written_out(formula)], POINTS) == pytest.approx(np.tile(truth(POINTS), (2, 1)).T)


@pytest.mark.parametrize("name", FORMULAS)
def test_slopes_agree_with_differences_and_with_autograd(name):
    f = FORMULAS[name]
    values, along_x, mixed = evaluate([f, differentiate(f, 0), differentiate(differentiate(f, 0), 1)], POINTS).T
    assert (evaluate([f], POINTS + np.array([1e-8, 0]))[:, 0] - values) / 1e-8 == pytest.approx(along_x, abs=1e-4)
    a, b = (torch.tensor(column, requires_grad=True) for column in POINTS.T)
    (tensor,) = Program([f], torch).run({x: a, y: b})
    (first,) = torch.autograd.grad(tensor.sum(), a, create_graph=True)
    (second,) = torch.autograd.grad((first + 0 * b).sum(), b)
    assert torch.stack([tensor, first, second]).detach().numpy() == pytest.approx(np.array([values, along_x, mixed]))


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("width", [1e-7, 0.03, 0.7])
def test_bounds_hold_inside_and_beyond_and_close_on_a_point(name, width):
    formulas, lo = [FORMULAS[name], differentiate(FORMULAS[name], 0)], 4 * POINTS - 1.5
    bounds = Bounds(formulas)(lo, lo + width)
    for shares in np.random.default_rng(1).random((20, 2)):
        values = Program(formulas).at(lo + width * shares)
        assert ((bounds[:, 0] - 1e-9 <= values) & (values <= bounds[:, 1] + 1e-9)).all()
    assert np.diff(bounds[0], axis=0).max() < 1e5 * width  # the closest knots give slopes of 1e4


@pytest.mark.parametrize("name", FORMULAS)
def test_a_pickled_formula_is_the_same_node(name):
    assert pickle.loads(pickle.dumps(FORMULAS[name])) is FORMULAS[name]


def test_a_positive_table_stays_positive_beyond_its_ends_and_does_not_kink_there():
    table = Gridded("", [np.array([300.0, 400, 500])], np.array([1.0, 9, 2]))
    assert table.at((0,), [np.array([299.0, 501])]) == pytest.approx([0.92, 1.93])
    assert table.at((0,), [np.linspace(-1e4, 1e4, 999)]).min() > 0


def test_the_potential_is_the_integral_and_has_its_inverse():
    temperatures = np.linspace(-1, 2, 13)
    g = [2.8, 1.6, 1, 2, 2]
    truth = [0.5 + quad(np.interp, 0.5, end, ([-1, *G.knots, 2], g), points=G.knots)[0] for end in temperatures]
    assert Potential(G, inverse=False)(np, temperatures) == pytest.approx(truth)
    assert Potential(G, inverse=True)(np, np.array(truth)) == pytest.approx(temperatures)
