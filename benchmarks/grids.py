"""The finite-difference back end against pyamg, findiff, py-pde and bare kernels, on the same discrete problems."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np
import pyamg
from scipy import fft, sparse

import pdebench
from benchmarks.measure import Row, faster, inner_call, peak_bytes, seconds, show, within
from pdebench.bench.truth import establish
from pdebench.reading.loader import loads

VARIABLE = """
domain: {x: [0, 1], y: [0, 1]}
parameters: {k: 2 + sin(3*x + 2*y)}
equation: diff(k*u_x, x) + diff(k*u_y, y) = 0
exact: exp(-x)*sin(2*x + 3*y)
source: from exact
conditions: from exact
"""


def _ours(problem: pdebench.Problem, **options: object) -> tuple[float, float]:
    """Seconds, and the maximum error."""
    truth = establish(problem, 0)
    error = truth.errors(pdebench.solve(problem, "fdm", **options).evaluate(truth.points))[0]
    return seconds(lambda: pdebench.solve(problem, "fdm", **options)), error


def _nodes(n: int) -> tuple[np.ndarray, np.ndarray]:
    return np.linspace(0, 1, n)[:, None], np.linspace(0, 1, n)


def _problem5(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.exp(-x) * (x + y**3), np.exp(-x) * (x - 2 + y**3 + 6 * y)


def _at_equal_error(solve: Callable[[float], np.ndarray], exact: np.ndarray, error: float) -> float:
    """The peer's time at the loosest tolerance that leaves its error within 10% of its best, or of ours."""
    enough = 1.1 * max(error, np.abs(solve(1e-13) - exact).max())
    tol = next(t for t in 10.0 ** -np.arange(5, 14) if np.abs(solve(t) - exact).max() <= enough)
    return seconds(lambda: solve(tol))


def _amg(matrix: sparse.sparray, b: np.ndarray, tol: float, accel: str = "cg") -> np.ndarray:
    return pyamg.ruge_stuben_solver(sparse.csr_array(matrix)).solve(b.ravel(), tol=tol, accel=accel).reshape(b.shape)


def _diffusion(east: np.ndarray, north: np.ndarray, u: np.ndarray, f: np.ndarray, tol: float) -> np.ndarray:
    """Solve div(k grad u) = f with pyamg, from k between the nodes and u on the boundary."""
    m = len(u) - 2
    b = -f[1:-1, 1:-1] / (m + 1) ** 2
    b[[0, -1]] += east[[0, -1]] * u[[0, -1], 1:-1]
    b[:, [0, -1]] += north[:, [0, -1]] * u[1:-1, [0, -1]]
    up = -np.pad(north[:, 1:-1], ((0, 0), (0, 1))).ravel()[:-1]
    centre = (east[1:] + east[:-1] + north[:, 1:] + north[:, :-1]).ravel()
    side = -east[1:-1].ravel()
    return _amg(sparse.diags_array([side, up, centre, up, side], offsets=[-m, -1, 0, 1, m]), b, tol)


def poisson() -> Iterator[Row]:
    import findiff
    import pde

    problem, n = pdebench.load("problem5"), 1025
    ours, error = _ours(problem, points=n)
    u, f = _problem5(*_nodes(n))
    theirs = _at_equal_error(
        lambda t: _diffusion(np.ones((n - 1, n - 2)), np.ones((n - 2, n - 1)), u, f, t), u[1:-1, 1:-1], error
    )
    yield faster("Five-point Poisson, 1025²", ours, "pyamg", theirs, 20)

    def with_findiff() -> None:
        u, f = _problem5(*_nodes(257))
        conditions = findiff.BoundaryConditions(u.shape)
        for face in (np.s_[0, :], np.s_[-1, :], np.s_[:, 0], np.s_[:, -1]):
            conditions[face] = u
        findiff.PDE(findiff.Diff(0, 1 / 256) ** 2 + findiff.Diff(1, 1 / 256) ** 2, f, conditions).solve()

    def with_pde() -> None:
        source = pde.ScalarField.from_expression(pde.CartesianGrid([(0, 1)] * 2, 256), "exp(-x)*(x - 2 + y**3 + 6*y)")
        sides = {"x-": "y**3", "x+": "(1 + y**3)/E", "y-": "x*exp(-x)", "y+": "exp(-x)*(x + 1)"}
        pde.solve_poisson_equation(source, {side: {"value": value} for side, value in sides.items()})

    ours = _ours(problem, points=257)[0]
    for name, work, home in (("findiff", with_findiff, findiff.pde), ("py-pde", with_pde, sparse.linalg)):
        alone = seconds(inner_call(work, home, "spsolve"))  # the rest of their time builds the matrix
        row = faster("Five-point Poisson, 257²", ours, name, seconds(work), 200)
        peer, result = f"{row.peer}; without assembly: {show(alone)}", f"{row.result}; {alone / ours:.3g}x without"
        yield replace(row, peer=peer, result=result)

    b = np.ones((4095, 4095))
    bare = seconds(lambda: fft.idstn(fft.dstn(b, 1) / b, 1))
    yield within("Five-point Poisson, 4097²", _ours(problem, points=4097)[0], "bare sine transforms", bare, 2)
    memory = peak_bytes(lambda: pdebench.solve(problem, "fdm", points=4097))
    yield Row("Five-point Poisson, 4097², memory", f"{memory / 1e9:.2f} GB", "", "", "2 GB or less", memory < 2e9)


def variable_coefficients() -> Iterator[Row]:
    n = 1025
    x, y = _nodes(n)
    problem = loads(VARIABLE)[0]
    ours, error = _ours(problem, points=n)
    phase, k, slope = 2 * x + 3 * y, 2 + np.sin(3 * x + 2 * y), np.cos(3 * x + 2 * y)
    u, v = np.exp(-x) * np.sin(phase), np.exp(-x) * np.cos(phase)
    f = k * (-12 * u - 4 * v) + slope * (3 * (2 * v - u) + 6 * v)
    east, north = (k[1:] + k[:-1])[:, 1:-1] / 2, (k[:, 1:] + k[:, :-1])[1:-1] / 2
    theirs = _at_equal_error(lambda tol: _diffusion(east, north, u, f, tol), u[1:-1, 1:-1], error)
    yield faster("Variable coefficients, 1025²", ours, "pyamg in CG", theirs, 2)

    # Problem 8: unknowns at the inner x and at all y but 0, with a ghost node for the Neumann side.
    x, y, h = x[1:-1], y[1:], 1 / (n - 1)
    second_x = sparse.diags_array([1.0, -2, 1], offsets=[-1, 0, 1], shape=(n - 2, n - 2))
    second_y = sparse.diags_array([[1.0] * (n - 3) + [2], -2, 1], offsets=[-1, 0, 1], shape=(n - 1, n - 1))
    first_y = sparse.diags_array([[-1.0] * (n - 3) + [0], 1], offsets=[-1, 1], shape=(n - 1, n - 1)) / (2 * h)
    sine, top = np.sin(np.pi * x), 2 * np.sin(np.pi * x) * (y == 1)

    def newton(tol: float) -> np.ndarray:
        laplacian = sparse.kronsum(second_y, second_x, format="csr") / h**2
        dy = sparse.kron(sparse.eye_array(n - 2), first_y, format="csr")
        f = (sine * (2 - np.pi**2 * y**2 + 2 * y**3 * sine) - 2 * top / h).ravel()
        u, step, cycle = np.zeros(f.size), inf, pyamg.ruge_stuben_solver(-laplacian).aspreconditioner()
        while step > np.sqrt(tol):  # one hierarchy serves all steps
            u_y = dy @ u + top.ravel()
            jacobian = -(laplacian + sparse.diags_array(u_y) + sparse.diags_array(u) @ dy)
            delta = sparse.linalg.gmres(jacobian, laplacian @ u + u * u_y - f, M=cycle, rtol=1e-3)[0]
            u, step = u + delta, np.abs(delta).max()
        return u.reshape(n - 2, n - 1)

    ours, error = _ours(pdebench.load("problem8"), points=n)
    yield faster("Problem 8, 1025²", ours, "pyamg in Newton–GMRES", _at_equal_error(newton, y**2 * sine, error), 2)


def gauss_seidel() -> Iterator[Row]:
    solve = partial(pdebench.solve, pdebench.load("problem5"), "fdm", solver="gauss-seidel", points=129)
    matrix, sweeps = pyamg.gallery.poisson((127, 127), format="csr"), solve().rung.steps
    x, b = np.zeros(127**2), np.ones(127**2)
    bare = seconds(lambda: pyamg.relaxation.relaxation.gauss_seidel(matrix, x, b, iterations=sweeps))
    yield within(f"Gauss–Seidel, 129², {sweeps:,} sweeps", seconds(solve), "pyamg's bare sweeps", bare, 1.3)
