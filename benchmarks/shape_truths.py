"""Standard problems on shapes, each with a truth that shares no code with the solvers."""

import numpy as np

from benchmarks.truths import Case
from pdebench.reading.loader import loads

HOLES = 0.3 * (1 + 1j) * 1j ** np.arange(4)
DRAG = 5.57953523384  # the accepted value for Schäfer and Turek's benchmark 2D-1
_POINTS = 3000

FOUR_HOLES = """
domain: {x: [-0.5, 0.5], y: [-0.5, 0.5]}
shapes:
  holes: disc(0.3, 0.3, 0.1) or disc(-0.3, 0.3, 0.1) or disc(-0.3, -0.3, 0.1) or disc(0.3, -0.3, 0.1)
region: not holes
equation: laplace(u) = 0
conditions: [u = 0 on holes, u = 1 on rest]
"""
L_SHAPE = """
domain: {x: [-1, 1], y: [-1, 1]}
region: x < 0 or y > 0
equation: laplace(u) = 0
conditions:
  - u = 0 on x = 0 or y = 0
  - u = (x^2 + y^2)^(1/3)*cos(4/3*atan((x + y)/(sqrt(2*(x^2 + y^2)) + y - x))) on rest
"""
HOLLOW_CUBE = """
domain: {x: [-1, 1], y: [-1, 1], z: [-1, 1]}
region: not ball(0, 0, 0, 0.4)
equation: laplace(u) = 0
conditions:
  - u = 0.4/sqrt((x - 0.1)^2 + y^2 + z^2) + sin(2*x)*cos(y)*cosh(sqrt(5)*z)/4 on boundary
"""
CYLINDER = """
domain: {x: [0, 2.2], y: [0, 0.41]}
parameters: {nu: 0.001}
shapes:
  cylinder: disc(0.2, 0.2, 0.05)
region: not cylinder
unknowns: [u, v, p]
equations:
  - u*u_x + v*u_y + p_x = nu*laplace(u)
  - u*v_x + v*v_y + p_y = nu*laplace(v)
  - u_x + v_y = 0
conditions:
  - u(0, y) = 1.2*y*(0.41 - y)/0.41^2
  - v(0, y) = 0
  - nu*u_x(2.2, y) = p(2.2, y)
  - v_x(2.2, y) = 0
  - u = 0 on rest
  - v = 0 on rest
outputs:
  drag: -500*integral(nu*u_n - p*normal(x) on cylinder)
"""


def _drawn(half_width: float, dimension: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(-half_width, half_width, (_POINTS, dimension))


def _harmonics(z: np.ndarray) -> np.ndarray:
    """With the square's fourfold symmetry: polynomials, and Laurent series at the holes and their mirror images."""
    columns = [((z / 0.7) ** power).real for power in range(0, 64, 4)]
    for centres in ([0.3 + 0.3j], [0.7 + 0.3j, 0.3 + 0.7j], [0.7 + 0.7j]):
        w = np.array([(z * 1j**turn - centre) / 0.1 for centre in centres for turn in range(4)])
        series = [(w**-power).sum(axis=0) for power in range(1, 26)]
        columns += [np.log(np.abs(w)).sum(axis=0), *np.real(series), *np.imag(series)]
    return np.transpose(columns)


def four_holes() -> Case:
    """PINNacle's Poisson2d-C. By the maximum principle, the series is as close inside as on the boundary."""
    side, circle = 0.5 + 0.5j * np.cos(np.linspace(0, np.pi, 300)), np.exp(2j * np.pi * np.arange(200) / 200)
    matrix = _harmonics(np.concatenate([side, HOLES[0] + 0.1 * circle]))
    data, sizes = np.repeat([1.0, 0.0], [len(side), len(circle)]), np.maximum(np.linalg.norm(matrix, axis=0), 1e-3)
    weights = np.linalg.lstsq(matrix / sizes, data, rcond=1e-15)[0] / sizes
    assert np.abs(matrix @ weights - data).max() < 1e-10
    points = _drawn(0.5, 2)
    points = points[np.abs((points @ [1, 1j])[:, None] - HOLES).min(axis=1) > 0.1]
    return Case(loads(FOUR_HOLES)[0], points, _harmonics(points @ [1, 1j]) @ weights[:, None])


def l_shape() -> Case:
    """r^(2/3) sin(2θ/3). A tenth as many points again lie within 1% of the inner corner."""
    points = _drawn(1, 2)
    points = points[(points[:, 0] < 0) | (points[:, 1] > 0)]
    points = np.concatenate([points, 0.01 * points[: _POINTS // 10]])
    z = points @ [1, 1j]
    return Case(
        loads(L_SHAPE)[0], points, (np.abs(z) ** (2 / 3) * np.sin(2 / 3 * (np.angle(z) % (2 * np.pi))))[:, None]
    )


def hollow_cube() -> Case:
    points = _drawn(1, 3)
    points = points[np.linalg.norm(points, axis=1) > 0.4]
    x, y, z = points.T
    values = 0.4 / np.sqrt((x - 0.1) ** 2 + y**2 + z**2) + np.sin(2 * x) * np.cos(y) * np.cosh(np.sqrt(5) * z) / 4
    return Case(loads(HOLLOW_CUBE)[0], points, values[:, None])
