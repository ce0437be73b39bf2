from xml.etree import ElementTree

import meshio
import numpy as np
import pytest

import pdebench
from pdebench import ProblemError
from pdebench.solving.protocol import Rung
from pdebench.solving.solution import Solution
from pdebench.symbolic.program import evaluate
from tests.helpers import SQUARE, manufactured, problem, text


def known(*args, **keys):
    """A solution whose values are those of a formula, so that only the export is under test."""
    made = manufactured(*args, **keys)
    return Solution(made, "converged", "", 0.0, Rung(lambda points: evaluate(made.exact, points), size=1))


def vtu(solution, folder, **at):
    solution.save(folder / "u.vtu", **at)
    return meshio.read(folder / "u.vtu")


def measure(mesh, dimension):
    corners = mesh.points[:, :dimension][mesh.cells[0].data]
    volumes = np.linalg.det(corners[:, 1:] - corners[:, :1]) / (2 if dimension == 2 else 6)
    assert volumes.min() > 0
    return volumes.sum()


def test_a_csv_is_a_reference_for_its_own_problem(tmp_path):
    known(SQUARE, "laplace(θ) = 0", "x*exp(y)", unknowns="θ").save(tmp_path / "u.csv")
    (tmp_path / "p.yaml").write_text(text(SQUARE, "laplace(θ) = 0", ["θ = 0 on boundary"], reference="u.csv"), "utf-8")
    reference = pdebench.load(tmp_path / "p.yaml").reference
    x, y = reference.points.T
    assert len(x) == 101**2
    assert reference.values[:, 0] == pytest.approx(x * np.exp(y), abs=1e-14)


def test_the_mesh_follows_a_thin_layer(tmp_path):
    mesh = vtu(known("{x: [0, 1]}", "u'' = 0", "exp(-x/1e-4)"), tmp_path)
    x = np.geomspace(1e-7, 1, 999)
    assert np.interp(x, mesh.points[:, 0], mesh.point_data["u"]) == pytest.approx(np.exp(-x / 1e-4), abs=2e-3)


@pytest.mark.parametrize(
    ("domain", "hole", "volume"),
    [
        (SQUARE, "disc(0.5, 0.5, 0.3)", 1 - 0.09 * np.pi),
        pytest.param(
            "{x: [0, 1], y: [0, 1], z: [0, 1]}", "ball(0, 0, 0, 0.6)", 1 - 0.036 * np.pi, marks=pytest.mark.slow
        ),
    ],
)
def test_a_shape_is_cut_along_its_boundary(domain, hole, volume, tmp_path):
    mesh = vtu(known(domain, "laplace(u) = 0", "x + 2*y", region=f"not {hole}"), tmp_path)
    assert measure(mesh, domain.count("[")) == pytest.approx(volume, rel=3e-4)
    assert mesh.point_data["u"] == pytest.approx(mesh.points @ [1, 2, 0])


def test_time_is_an_axis_of_a_line_and_a_series_of_a_plane(tmp_path):
    line = vtu(known("{x: [0, 1], t: [0, 2]}", "u_t = u_xx", "x*t"), tmp_path)
    assert line.point_data["u"] == pytest.approx(line.points[:, 0] * line.points[:, 1])
    solution = known("{t: [0, 2], x: [0, 1], y: [0, 1]}", "u_t = laplace(u)", "x*t + y")
    plane = vtu(solution, tmp_path)
    x, y, _ = plane.points.T
    assert plane.point_data["u"] == pytest.approx(2 * x + y)
    assert plane.point_data["u @ t=0.5"] == pytest.approx(0.5 * x + y)
    assert vtu(solution, tmp_path, t=0.3).point_data["u"] == pytest.approx(0.3 * x + y)
    solution.save(tmp_path / "a&b.pvd")
    frame = ElementTree.parse(tmp_path / "a&b.pvd").findall(".//DataSet")[7]
    assert meshio.read(tmp_path / frame.get("file")).point_data["u"] == pytest.approx(
        float(frame.get("timestep")) * x + y
    )


def test_a_complex_unknown_gives_its_parts_and_modulus(tmp_path):
    mesh = vtu(pdebench.solve(problem("{x: [0, 1]}", "ψ' = i*ψ", ["ψ(0) = 2"])), tmp_path)
    assert mesh.point_data["ψ_im"] == pytest.approx(2 * np.sin(mesh.points[:, 0]), abs=1e-5)
    assert mesh.point_data["|ψ|"] == pytest.approx(2, abs=1e-5)


def test_a_flow_has_a_velocity_vector(tmp_path):
    equations = ["laplace(u) = p_x", "laplace(v) = p_y", "u_x + v_y = 0"]
    mesh = vtu(known(SQUARE, equations, "{u: y, v: 2*x, p: x}", unknowns="[u, v, p]"), tmp_path)
    assert mesh.point_data["velocity"] == pytest.approx(mesh.points[:, [1, 0, 2]] * [1, 2, 0])


def test_many_axes_take_scattered_rows_or_a_slice(tmp_path):
    solution = known("{a: [0, 1], b: [0, 1], c: [0, 1], d: [0, 1]}", "laplace(u) = 0", "a + b*d")
    solution.save(tmp_path / "u.csv")
    a, b, _, d, u = np.loadtxt(tmp_path / "u.csv", delimiter=",", skiprows=1).T
    assert u == pytest.approx(a + b * d)
    with pytest.raises(ProblemError, match="one to three axes"):
        solution.save(tmp_path / "u.vtu")
    mesh = vtu(solution, tmp_path, c=0, d=0.5)
    assert mesh.point_data["u"] == pytest.approx(mesh.points @ [1, 0.5, 0])


@pytest.mark.parametrize("name", ["f.csv", "known.csv"])
def test_an_input_is_never_replaced(name, tmp_path):
    rows = {"f.csv": "x,f\n0,1\n1,2\n", "known.csv": "x,u\n0,0\n"}
    for file, content in rows.items():
        (tmp_path / file).write_text(content)
    (tmp_path / "p.yaml").write_text(
        text("{x: [0, 1]}", "u' = interp(x, 'f.csv')", ["u(0) = 0"], reference="known.csv")
    )
    with pytest.raises(ProblemError, match="reads this file"):
        pdebench.solve(pdebench.load(tmp_path / "p.yaml")).save(tmp_path / name)
    assert (tmp_path / name).read_text() == rows[name]
