"""Saved solutions: they come back the same, for ever, and a bad file does no harm."""

import dataclasses
import json
import os
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import pdebench
from pdebench import ProblemError, Rung, SolveError, load_solution
from pdebench.storing.functions import KINDS
from pdebench.storing.givens import READERS
from tests.helpers import TESTS
from tests.storing.cases import CASES, FIXTURES, FLOATING, ROUND_OFF, points_of, seen, solved

SLOW = {
    "tiles",
    "reduced-basis",
    "network-fit",
    "local-units",
    "marched-layer",
    "marched-patches",
    "marched-cut",
    "marched-periodic",
    "front",
}
IN_ANOTHER_PROCESS = """
import json, sys, numpy, pdebench
values = {}
for name in sys.argv[1:]:
    values[name] = pdebench.load_solution(f"{name}.npz").evaluate(numpy.load(f"{name}.npy")).tolist()
print(json.dumps([values, "torch" in sys.modules]))
"""


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in CASES])
def test_a_solution_comes_back_the_same(name, tmp_path):
    solution, points = solved(name), points_of(solved(name).problem)
    solution.save(tmp_path / "u.npz")
    load_solution(tmp_path / "u.npz").save(tmp_path / "again.NPZ")
    loaded = load_solution(tmp_path / "again.NPZ")
    assert repr(loaded) == repr(solution)
    assert repr(loaded.problem) == repr(solution.problem)
    for field in dataclasses.fields(solution):
        if field.name not in ("problem", "rung", "before"):
            assert getattr(loaded, field.name) == getattr(solution, field.name)
    assert list(loaded.rung.loss) == list(solution.rung.loss or ())
    before, after = seen(solution, points), seen(loaded, points)
    np.testing.assert_allclose(after.pop("values"), before.pop("values"), rtol=1e-14, atol=1e-14)
    for key, numbers in before.items():
        np.testing.assert_allclose(after[key], numbers, rtol=1e-10, atol=ROUND_OFF.get(name, 1e-10))


@pytest.mark.parametrize(
    "names", [["chebyshev", "patches", "cut"], pytest.param(list(CASES), marks=pytest.mark.slow)], ids=["grids", "all"]
)
def test_it_loads_in_a_new_process_and_a_grid_needs_no_torch(names, tmp_path):
    for name in names:
        solved(name).save(tmp_path / f"{name}.npz")
        np.save(tmp_path / f"{name}.npy", points_of(solved(name).problem))
    environment = os.environ | {"PYTHONPATH": str(TESTS.parent)}
    command = [sys.executable, "-c", IN_ANOTHER_PROCESS, *names]
    values, has_torch = json.loads(subprocess.check_output(command, cwd=tmp_path, env=environment))
    assert has_torch == ("elm" in names)
    for name in names:
        expected = solved(name).evaluate(np.load(tmp_path / f"{name}.npy"))
        np.testing.assert_allclose(values[name], expected, rtol=1e-14, atol=1e-14)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.npz")), ids=lambda path: path.stem)
def test_a_file_of_the_first_version_gives_the_values_that_it_was_saved_with(path):
    kept, solution = json.loads(path.with_suffix(".json").read_text("utf-8")), load_solution(path)
    assert solution.status == kept["status"]
    values = solution.evaluate(np.array(kept["points"]))
    np.testing.assert_allclose(values, kept["values"], rtol=0, atol=ROUND_OFF.get(path.stem, 1e-10))


def test_every_kind_has_a_fixture_and_is_documented():
    manifests = "".join(np.load(path)["manifest"].tobytes().decode() for path in FIXTURES.glob("*.npz"))
    page = (TESTS.parent / "docs" / "saved.md").read_text("utf-8")
    assert [kind for kind in KINDS if f'"kind":"{kind}"' not in manifests or f"`{kind}`" not in page] == []
    assert [name for name in READERS if f'["{name}",' not in manifests or f"`{name}`" not in page] == []
    rules = ("chebyshev", "fourier", "uniform", "cyclic", "linear", "constant")
    assert [rule for rule in rules if f'"{rule}"' not in manifests] == []


def test_a_member_of_a_sweep_keeps_its_own_parameters(tmp_path):
    given = {"domain": {"x": [0, 1]}, "equation": "u'' = a*f(x)", "conditions": ["u(0) = 0", "u(1) = 0"]}
    given["parameters"] = {"a": [1, 2], "f(s)": "min(s, 2)", "b": 0}
    problem = pdebench.load_sweep(given, {"parameters.b": 5})[1]
    pdebench.solve(problem).save(tmp_path / "u.npz")
    loaded = load_solution(tmp_path / "u.npz")
    assert loaded.problem.name == problem.name
    assert loaded["b + a + u''"](0.5) == pytest.approx(5 + 2 + 1)


def edited(tmp_path, name, change):
    """A fixture, after `change(manifest, arrays)`."""
    arrays = dict(np.load(FIXTURES / f"{name}.npz"))
    manifest = json.loads(arrays.pop("manifest").tobytes())
    change(manifest, arrays)
    np.savez(tmp_path / "u.npz", manifest=np.frombuffer(json.dumps(manifest).encode(), np.uint8), **arrays)
    return tmp_path / "u.npz"


def grid(manifest):
    return manifest["rung"]["function"]["function"]


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_pickle_in_the_file_is_not_run(tmp_path):
    trap = np.array([Touch(tmp_path / "ran")], object)
    with pytest.raises(ProblemError, match="damaged"):
        load_solution(edited(tmp_path, "stencils", lambda m, arrays: arrays.update({str(grid(m)["values"]): trap})))
    (tmp_path / "u.npz").write_bytes(pickle.dumps(trap))
    with pytest.raises(ProblemError, match="not a saved solution"):
        load_solution(tmp_path / "u.npz")
    assert not (tmp_path / "ran").exists()


def call(name):
    return {"kind": "formulas", "formulas": {"nodes": [["coord", 0], ["call", name, 0]], "results": [1]}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m, a: m.update(version=2), "format 2, so a later version .* Upgrade"),
        (lambda m, a: grid(m).update(kind="os:system"), "later version"),
        (lambda m, a: m["rung"].update(function=call("load")), "later version"),
        (lambda m, a: m.update(format="other"), "not a saved solution"),
        (lambda m, a: m.pop("outcome"), "damaged"),
        (lambda m, a: m["outcome"].update(status="fine"), "damaged"),
        (lambda m, a: m["problem"].update(unknowns=["v"]), "damaged"),
        (lambda m, a: a.pop("0"), "damaged"),
        (lambda m, a: grid(m).update(widths=[10**9, 8]), "damaged"),
        (lambda m, a: a.update({str(grid(m)["counts"][0]): np.array([10**12])}), "damaged"),
        (lambda m, a: a.update({str(grid(m)["values"]): np.zeros((1, 5, 5))}), "damaged"),
        (
            lambda m, a: m["problem"].update(text=m["problem"]["text"].replace("sin(2*pi*x)", "interp(x, 'k.csv')")),
            "no .* file",
        ),
    ],
)
def test_a_wrong_file_gets_a_clear_error(change, message, tmp_path):
    (tmp_path / "k.csv").write_text("x,k\n0,1\n1,-1\n", encoding="utf-8")  # which it must not read
    with pytest.raises(ProblemError, match=f"u.npz.*{message}"):
        load_solution(edited(tmp_path, "stencils", change))


def test_a_header_cannot_ask_for_more_than_the_file_holds(tmp_path):
    with zipfile.ZipFile(tmp_path / "u.npz", "w") as archive, archive.open("manifest.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "|u1", "fortran_order": False, "shape": (10**13,)})
    with pytest.raises(ProblemError, match="not what its header says"):
        load_solution(tmp_path / "u.npz")


def test_a_cut_or_flipped_file_is_refused_or_unharmed(tmp_path):
    path, content = tmp_path / "u.npz", (FIXTURES / "stencils.npz").read_bytes()
    points = np.array([[0.3, 0.4]])
    expected, refused = load_solution(FIXTURES / "stencils.npz").evaluate(points), 0
    for k in range(0, len(content), 97):
        for damaged in (content[:k], content[:k] + bytes([content[k] ^ 1 << k % 8]) + content[k + 1 :]):
            path.write_bytes(damaged)
            try:
                assert load_solution(path).evaluate(points) == expected
            except ProblemError:
                refused += 1
    assert refused > len(content) / 97


def test_other_files_are_named_for_what_they_are(tmp_path):
    np.savez(tmp_path / "fields.npz", u=np.zeros(3))
    for name, message in (("fields.npz", "not a saved solution"), ("absent.npz", "Cannot read"), (".", "Cannot read")):
        with pytest.raises(ProblemError, match=message):
            load_solution(tmp_path / name)


def test_a_failed_save_leaves_the_earlier_file_and_nothing_else(tmp_path, monkeypatch):
    def full(stream, **arrays):
        stream.write(b"PK")
        raise OSError(28, "No space left on device")

    (tmp_path / "u.npz").write_bytes(b"earlier")
    monkeypatch.setattr(np, "savez", full)
    with pytest.raises(ProblemError, match="No space left"):
        solved("stencils").save(tmp_path / "u.npz")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("u.npz", b"earlier")]


def test_what_cannot_be_saved_is_refused(tmp_path, monkeypatch):
    class Kinked:
        def rungs(self, problem, options, goal):
            yield Rung(lambda points: np.abs(points[:, 0] - 0.3), 1)

    monkeypatch.setattr("pdebench.fdm.storing.sampled._MOST_NODES", 2000)
    problem = pdebench.load(FLOATING)
    with pytest.raises(ProblemError, match="is code"):
        pdebench.solve(problem, Kinked(), points=5).save(tmp_path / "u.npz")
    with pytest.raises(ProblemError, match="text"):
        pdebench.solve(problem.blind()).save(tmp_path / "u.npz")
    with pytest.raises(ProblemError, match=r"\.npz"):
        solved("stencils").save(tmp_path / "u.pkl")
    with pytest.raises(SolveError, match="no solution"):
        dataclasses.replace(solved("stencils"), rung=None).save(tmp_path / "u.npz")
    assert not list(tmp_path.iterdir())
