"""The commands on shapes."""

import json

import numpy as np
import pytest

from tests.helpers import text

RING = text(
    "{x: [-1, 1], y: [-1, 1]}",
    "laplace(u) = 0",
    ["u_n = -2 on hole", "u = 0 on rest"],
    shapes='{hole: "disc(0, 0, 0.5)"}',
    region="disc(0, 0, 1) and not hole",
    exact="log(x^2 + y^2)/2",
    outputs='{flux: integral(u_n on hole), profile: "u(0, y)"}',
    methods="[fdm]",
)


@pytest.fixture
def ring(tmp_path):
    (tmp_path / "ring.yaml").write_text(RING)
    return "ring.yaml"


def test_check_draws_each_part_with_its_conditions(command, ring, tmp_path):
    out = command("check", ring, "--figure", "ring.png").out
    marks = {line.split(None, 1)[1].strip(): line.split()[0] for line in out.splitlines() if len(line.split()) > 1}
    inner, outer = marks["u_n = -2 on hole"], marks["u = 0 on rest"]
    assert f"{outer}...........{inner}" in out
    picture = (tmp_path / "ring.png").read_bytes()
    assert picture.startswith(b"\x89PNG")
    assert command("check", ring, "--figure", "ring.png").status == 2  # it is not overwritten


def test_run_scores_records_and_masks(command, ring, tmp_path):
    finished = command("run", ring, "--out", "out", "--json", "--at", "x=0.5,y=0")
    (record,) = json.loads(finished.out)["runs"]
    assert record["status"] == "converged"
    assert record["max_error"] < 3 * record["tol"]
    assert record["at"][0]["u"] == pytest.approx(np.log(0.5), abs=1e-5)
    (flux,), profile = record["outputs"]["flux"], record["outputs"]["profile"]
    assert abs(flux["value"] + 2 * np.pi) <= flux["error"] < 1e-2
    assert [reading["value"] is None for reading in profile] == [abs(r["at"]["y"]) < 0.499 for r in profile]
    with np.load(tmp_path / "out" / "fields" / f"{record['key']}.npz") as fields:
        radius = np.hypot(fields["x"][:, None], fields["y"])
        assert (np.isnan(fields["u"]) == ((radius < 0.5) | (radius > 1))).all()
    assert {path.stem for path in (tmp_path / "out" / "figures").iterdir()} == {"solution", "error", "outputs"}
    assert "flux" in (tmp_path / "out" / "results-outputs.csv").read_text("utf-8")


def test_points_in_a_hole_are_refused(command, ring, tmp_path):
    assert "outside the region" in command("run", ring, "--at", "x=0,y=0").err
    (tmp_path / "data.csv").write_text("x,y,u\n0.707107,0.707107,0\n0.1,0,1\n")
    (tmp_path / ring).write_text(RING + "reference: data.csv")
    assert "x = 0.1, y = 0 lies outside the region" in command("check", ring).err
