"""Hard problems against the right values in the `#:` lines at the top of their files."""

import pytest
import yaml

import pdebench
from tests.helpers import TESTS

SLOW = {"richards-fdm", "ions-fdm", "ions-ann", "kuramoto-ann", "kdv-ann", "slug-ann"}


def stated(path):
    lines = [line[3:] for line in path.read_text("utf-8").splitlines() if line.startswith("#: ")]
    return yaml.load("\n".join(lines), yaml.BaseLoader)


CASES = {path: stated(path) for kind in ("truth", "dynamics") for path in sorted(TESTS.glob(f"cases/{kind}/*.yaml"))}


def runs(methods_of):
    return [
        pytest.param(path, method, id=name, marks=[pytest.mark.slow] * (name in SLOW))
        for path, wanted in CASES.items()
        for method in methods_of(wanted) * ("refusal" not in wanted)
        if (name := f"{path.stem}-{method}")
    ]


def solve(path, method):
    options = {key: int(x) if x.isdigit() else float(x) for key, x in CASES[path].get("options", {}).items()}
    return pdebench.solve(pdebench.load(path), method, **options)


@pytest.mark.parametrize(("path", "method"), runs(lambda wanted: wanted.get("converge", []) + wanted.get("reach", [])))
def test_the_right_values(path, method):
    wanted, solution = CASES[path], solve(path, method)
    assert solution.status == "converged" or method not in wanted["converge"], solution.message
    for name, point, right, *within in wanted["values"]:
        found = solution[name](**{key: float(x) for key, x in point.items()})
        assert abs(found - complex(right)) <= float([*within, wanted.get("within")][0])


@pytest.mark.parametrize(("path", "method"), runs(lambda wanted: ["fdm", "ann"] * ("unique" in wanted)))
def test_no_unique_solution(path, method):
    solution = solve(path, method)
    assert solution.status != "converged"
    assert not solution.out_of_time


@pytest.mark.parametrize("path", [path for path, wanted in CASES.items() if "refusal" in wanted], ids=lambda p: p.stem)
def test_refused(path):
    with pytest.raises(pdebench.ProblemError, match=r"exp\(|diff\("):
        pdebench.load(path)
