"""Regions, their outlines and their quadratures, against areas and angles known in closed form."""

import pickle
from math import gamma

import numpy as np
import pytest
from matplotlib.path import Path

from pdebench.geometry.figures import polygon
from pdebench.geometry.quadrature import over_part, over_space
from pdebench.problem.outline import outline_of
from pdebench.symbolic.expression import coord
from pdebench.symbolic.program import evaluate
from tests.shapes import IN_TIME, SOLID, shaped

PI, BOX = np.pi, [0.5] * 4
AEROFOIL = "abs(y) < 0.6*(0.2969*sqrt(x) - 0.126*x - 0.3516*x^2 + 0.2843*x^3 - 0.1036*x^4)"
PLANE_SHAPES = {  # the area, and the corners' angles over π
    "abs(x) + abs(y) < 1": (2, BOX),
    "max(abs(x), abs(y)) > 0.5": (3, BOX + [1.5] * 4),
    "x < 0 or y < 0": (3, [*BOX, 0.5, 1.5]),
    "x*y > 0": (2, BOX * 2),
    "0.25 < x^2 + y^2 < 1": (0.75 * PI, []),
    "0 < y < sqrt(1 - x^2)": (PI / 2, [0.5, 0.5]),
    "y > x^2": (4 / 3, [np.arctan(2) / PI] * 2),
    "x^4 + y^4 < 1": (4 * gamma(1.25) ** 2 / gamma(1.5), []),
    "not disc(0.3, 0, 1e-4)": (4 - PI * 1e-8, BOX),
    "not disc(-0.3, 0, 0.3) and not disc(0.3, 0, 0.3)": (4 - 0.18 * PI, [0, 0, *BOX]),
    "not disc(-0.3, 0, 0.3) and not disc(0.300001, 0, 0.3)": (4 - 0.18 * PI, BOX),
    "disc(0, 0, 1) and not disc(0.5, 0, 0.5)": (0.75 * PI, [0, 0]),
    "not (x < 0 and y < 0) and not (x >= 0 and y < -0.5)": (2.5, [*BOX, 0.5, 1.5]),
    "not polygon((0, -1), (1, -1), (1, 0))": (3.5, [0.5, 0.5, 0.5, 0.75, 0.75]),
    f"not ({AEROFOIL})": (4 - 1.2 * (0.2969 / 1.5 - 0.063 - 0.3516 / 3 + 0.2843 / 4 - 0.1036 / 5), None),
    "sqrt(x^2 + y^2) < 0.7 + 0.2*cos(4*atan(y/x))": (0.51 * PI, []),
}


@pytest.mark.parametrize("region", PLANE_SHAPES)
def test_area_and_angles(region):
    area, angles = PLANE_SHAPES[region]
    problem = pickle.loads(pickle.dumps(shaped(region)))
    assert over_space(problem.shape, 48)[1].sum() == pytest.approx(area, rel=1e-8)
    rules = [(part, *over_part(part, 64, problem.axes)) for part in problem.parts]
    by_gauss = sum(weights @ (points * part.normals(points)).sum(axis=1) / 2 for part, points, weights in rules)
    assert by_gauss == pytest.approx(area, rel=1e-8)
    if angles is not None:
        assert sorted(corner.angle / PI for corner in problem.outline.corners) == pytest.approx(
            sorted(angles), abs=1e-6
        )
    for arc in problem.outline.arcs:
        s = np.linspace(0.1, 0.9, 7)
        points, left = arc.at(s), arc.velocity(s) @ [[0, 1], [-1, 0]]
        assert np.abs(evaluate([arc.level], points)).max() < 1e-14
        assert arc.part.contains(points).all()
        assert (evaluate(arc.normal, points) * left).sum(axis=1) == pytest.approx(-np.linalg.norm(left, axis=1))


def test_polygons_agree_with_the_crossing_number():
    rng = np.random.default_rng(0)
    spiral = [(0, 0), (5, 0), (5, 5), (1, 5), (1, 2), (3, 2), (3, 3), (2, 3), (2, 4), (4, 4), (4, 1), (0, 1)]
    comb = [(0, 0), (5, 0), (5, 3), (4, 3), (4, 1), (3, 1), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]
    stairs = [(0, 0), (2, 0), (2, 1), (3, 1), (3, 0), (5, 0), (5, 4), (4, 4), (4, 2), (1, 2), (1, 5), (0, 5)]
    shapes = [
        np.array(shape, float) @ turn for shape in (spiral, comb, stairs) for turn in (np.eye(2), np.eye(2)[::-1])
    ]
    for count in rng.integers(3, 30, 60):
        angles = 2 * PI * (np.arange(count) + rng.uniform(-0.2, 0.2, count)) / count
        shapes.append(2.5 + rng.uniform(0.2, 2.5, (count, 1)) * np.stack([np.cos(angles), np.sin(angles)], axis=1))
    points = rng.uniform(-1, 6, (2000, 2))
    for vertices in shapes:
        inside = evaluate([polygon(coord(0), coord(1), vertices)], points)[:, 0] == 1
        assert (inside == Path(vertices).contains_points(points)).all()


def test_a_region_holds_its_boundary_and_no_sliver_of_a_face():
    region = shaped("not polygon((0, -1), (1, -1), (1, 0)) and not polygon((-1, 0), (0, 0.01), (-1, 0.02))").interior
    assert region.contains(np.array([[0.5, -0.5], [0, -1], [1, 0], [0, 0.01], [-1, 1]])).all()
    assert not region.contains(np.array([[0.5, -1], [1, -1], [-1, 0.01], [0.5 + 1e-7, -0.5], [1.1, 1]])).any()
    assert region.project(np.array([[0.75, -0.75], [0, 0.5]])) == pytest.approx(np.array([[0.5, -0.5], [0, 0.5]]))


def test_arcs_end_where_conditions_and_materials_change():
    conditions = ["u(x, -1) = where(x < 0.25, 1, 0)", "u_n = 0 on y = 1 and x > 0", "u = 0 on rest"]
    problem = shaped(None, conditions, equation="laplace(u) = where(0 < x < 0.5 and y < 0, 1, 0)")
    arcs, corners = outline_of(problem)
    inner = sorted(tuple(arc.at([0.5])[0].round(9)) for arc in arcs if arc.is_interface)
    assert inner == [(0, -0.5), (0.25, 0), (0.5, -0.5)]
    assert len(arcs) == 3 + 4 + 2 + 2
    assert [c.text for arc in arcs if arc.part for c in problem.conditions_on(arc.part)].count("u = 0 on rest") == 3
    assert sum(corner.angle for corner in corners) == pytest.approx(PI * (2 + 3 + 1 + 4))


@pytest.mark.parametrize(
    ("region", "volume", "area"),
    [
        ("not ball(0.1, 0, 0, 0.4)", 8 - 4 / 3 * PI * 0.064, 24 + 0.64 * PI),
        ("disc(0, 0, 0.5) and z < 0.5", 0.375 * PI, 2 * PI),
        ("ball(0, 0, 0, 1) and x + y > 0", 2 / 3 * PI, 3 * PI),
    ],
)
def test_solids(region, volume, area):
    problem = shaped(region, domain=SOLID)
    assert over_space(problem.shape, 32)[1].sum() == pytest.approx(volume, rel=1e-8)
    assert sum(over_part(part, 32, problem.axes)[1].sum() for part in problem.parts) == pytest.approx(area, rel=1e-6)
    samples = [part.sample(500) for part in problem.parts]
    assert sum(weights @ (points * normals).sum(axis=1) for points, normals, weights in samples) == pytest.approx(
        3 * volume, rel=0.03
    )


def test_a_ball_in_six_dimensions_is_sampled_evenly():
    problem = shaped("ball(0, 0, 0, 0, 0, 0, 1)", domain=str({f"x{k}": [-1, 1] for k in range(6)}))
    points, _, weights = problem.interior.sample(2000)
    assert weights.sum() == pytest.approx(PI**3 / 6, rel=0.05)
    assert np.mean((points**2).sum(axis=1)) == pytest.approx(6 / 8, rel=0.02)
    points, normals, weights = problem.parts[0].sample(2000)
    assert len(points) == 2000
    assert normals == pytest.approx(points)
    assert weights.sum() == pytest.approx(PI**3, rel=0.05)


def test_in_time_samples_cover_the_duration_and_the_start_stays_in_the_region():
    problem = shaped("disc(0, 0, 0.5)", ["u = 0 on boundary", "u(x, y, 0) = 0"], IN_TIME, "u_t = laplace(u) + 1")
    points, _, weights = problem.parts[0].sample(200)
    assert weights @ points[:, 2] == pytest.approx(PI / 2, rel=0.02)
    points, _, weights = problem.conditions[0].region.sample(500)
    assert (points[:, 2] == 0).all()
    assert np.hypot(*points.T[:2]).max() < 0.5
    assert weights.sum() == pytest.approx(PI / 4, rel=0.03)
