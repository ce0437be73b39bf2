"""A solution as a notebook uses it: formulas at many points, figures, and what is shown."""

import tracemalloc

import numpy as np
import pytest

import pdebench
from pdebench.fdm.grids.grid import GridFunction
from pdebench.fdm.grids.lines import Chebyshev, Uniform
from pdebench.geometry.points import tensor
from pdebench.numerics.trains import Train
from pdebench.symbolic.calculus import derivative
from pdebench.symbolic.program import evaluate
from tests.helpers import SQUARE, manufactured
from tests.storing.cases import solved

PROBLEMS = {
    "steady": (SQUARE, "laplace(u) = 0", "exp(x)*sin(2*y) + 300"),
    "periodic": ("{x: [0, 2], t: [0, 1]}", "u_t = u_xx", "exp(sin(pi*x - t))", ["u(0, t) = u(2, t)", "u(x, 0) = w"]),
}


@pytest.mark.parametrize("method", ["fdm", "ann"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_derivatives_are_right_inside_and_on_faces_within_their_largest_estimate(name, method):
    problem = manufactured(*PROBLEMS[name])
    solution, (x, y) = pdebench.solve(problem, method, tol=1e-5, time_limit=1000), problem.coordinates
    points = np.concatenate([c.sample(40 if c in problem.equations else 3) for c in problem.constraints])
    for alpha in [(1, 0), (0, 1), (1, 1), (2, 0)]:
        formula, true = f"u_{x * alpha[0]}{y * alpha[1]}", evaluate([derivative(problem.exact[0], alpha)], points)[:, 0]
        errors = np.abs(solution[formula](*points.T) - true)
        assert errors.max() < 3e-3
        assert errors.max() <= solution.error(formula)(*points.T).max()


def smooth(points):
    x, y, z, w = points.T
    return np.column_stack([np.exp(x * y - z) * np.sin(w + x), 1e-9 / (4 + x + y * z + w)])


def test_many_points_and_few_get_the_same_values():
    lines = [Chebyshev([0, 1], [15])] * 3 + [Chebyshev([0, 0.3, 1], [9, 12])]
    nodes = tensor([line.nodes for line in lines])
    function = GridFunction(lines, smooth(nodes).T.reshape(2, 15, 15, 15, 21).copy())
    scattered = np.random.default_rng(0).random((12_000, 4))
    lattice = np.random.default_rng(0).permutation(tensor([np.linspace(0, 1, n) for n in (9, 1, 20, 11)]))
    for points in (scattered, lattice, scattered[:9]):
        np.testing.assert_allclose(function(points) * [1, 1e9], smooth(points) * [1, 1e9], rtol=0, atol=1e-11)
    assert Train(function.values).size < function.values.size / 4


def test_a_long_line_of_points_takes_little_memory():
    line, x = Chebyshev([0, 1], [300]), np.linspace(0, 1, 40_000)[:, None]
    function = GridFunction([line], np.tile(np.sin(line.nodes), (6, 1)))
    tracemalloc.start()
    values, peak = function(x), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.abs(values - np.sin(x)).max() < 1e-13
    assert peak < 8 * 300 * len(x) / 4


def test_a_train_of_noise_loses_nothing():
    values, lines = np.random.default_rng(0).random((2, 5, 6, 7)), [Uniform([0, 1], [n], 2) for n in (5, 6, 7)]
    weights = [np.eye(line.size)[:, [1, 4]] for line in lines]
    np.testing.assert_allclose(Train(values)(weights), values[:, [1, 4], [1, 4], [1, 4]], atol=1e-13)


@pytest.mark.parametrize("name", ["patches", "fourier", "deep"])
def test_what_a_notebook_shows_is_short(name):
    solution = solved(name)
    problem = solution.problem
    shown = [problem, problem.blind(), solution, solution.rung, solution["u_x"], solution.outputs, problem.outputs]
    shown += [problem.constraints[0], problem.interior, problem.axes, problem.parts[:1]]
    assert max(len(repr(one)) for one in shown) < 400
    assert solution.status in repr(solution)
    assert repr(solution["u_x"]) == f"<function u_x of {', '.join(problem.coordinates)}>"


def test_the_figure_is_matplotlibs():
    assert solved("windows").plot().axes[0].lines


def test_every_public_name_is_there_and_a_solution_is_no_sequence():
    assert all(getattr(pdebench, name) and name in dir(pdebench) for name in pdebench.__all__)
    with pytest.raises(TypeError, match="not iterable"):
        list(solved("stencils"))
