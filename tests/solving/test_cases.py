"""Hard problems against the right values in the `#:` lines at the top of their files."""

import pytest

import pdebench
from tests.helpers import TESTS, assert_stated_values, case, stated

SLOW = {"richards-fdm", "ions-fdm", "ions-ann", "kuramoto-ann", "kdv-ann", "slug-ann"}
NAMES = [f"{kind}/{path.stem}" for kind in ("truth", "dynamics") for path in sorted(TESTS.glob(f"cases/{kind}/*.yaml"))]
CASES = {name: stated(name) for name in NAMES}


def runs(methods_of):
    return [
        pytest.param(name, method, marks=[pytest.mark.slow] * (f"{name.partition('/')[2]}-{method}" in SLOW))
        for name, wanted in CASES.items()
        if "refusal" not in wanted
        for method in methods_of(wanted)
    ]


def solve(name, method):
    return pdebench.solve(case(name), method, **CASES[name]["options"])


@pytest.mark.parametrize(("name", "method"), runs(lambda wanted: wanted.get("converge", []) + wanted.get("reach", [])))
def test_the_right_values(name, method):
    solution = solve(name, method)
    assert solution.status == "converged" or method not in CASES[name]["converge"], solution.message
    assert_stated_values(solution, name)


@pytest.mark.parametrize(("name", "method"), runs(lambda wanted: ["fdm", "ann"] * ("unique" in wanted)))
def test_no_unique_solution(name, method):
    solution = solve(name, method)
    assert solution.status != "converged"
    assert not solution.out_of_time


@pytest.mark.parametrize("name", [name for name, wanted in CASES.items() if "refusal" in wanted])
def test_refused(name):
    with pytest.raises(pdebench.ProblemError, match=r"exp\(|diff\("):
        case(name)
