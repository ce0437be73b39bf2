"""Problems given as Python dicts."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy

import pdebench
from pdebench import ProblemError

ROD = {"domain": {"x": [0, 1]}, "equation": "u'' = -a", "conditions": ["u(0) = 0", "u(1) = 0"], "parameters": {"a": 1}}


def middle(problem):
    return pdebench.solve(problem)["u"](x=0.5)


@pytest.mark.parametrize(
    "a",
    [3, 1e-7, -2.5e20, np.float32(0.25), np.int64(3), np.array(1.5), Fraction(1, 3), Decimal("0.1"), 1 - 2j, sympy.pi],
    ids=repr,
)
def test_numbers_of_every_type_keep_their_value(a):
    assert middle(pdebench.load(ROD | {"parameters": {"a": a}})) == pytest.approx(complex(a) / 8, rel=1e-12)


def test_tuples_arrays_and_formulas_with_commas_colons_and_quotes(tmp_path):
    given = {
        "name": "no: #1 'µ'",
        "domain": {"x": (0, np.pi), "y": np.array([0.0, 1.0])},
        "unknowns": ("T",),
        "equation": "diff(T, x, 2) + T_yy\n = 0",
        "conditions": "from exact",
        "exact": {"T": "x*y"},
        "guess": None,
        "methods": [{"fdm": {"points": np.array([9, 17])}}],
    }
    problem = pdebench.load(given)
    assert (problem.name, problem.axes[0].hi, len(problem.methods)) == (given["name"], np.pi, 2)
    (tmp_path / "same.yaml").write_text(problem.text, encoding="utf-8")
    assert pdebench.load(tmp_path / "same.yaml").equations == problem.equations


@pytest.mark.parametrize("values", [(1, 2), np.array([1.0, 2.0]), [np.float64(1), np.int8(2)], range(1, 3)], ids=repr)
def test_sequences_sweep_in_the_dict_and_in_overrides(values):
    for problems in (
        pdebench.load_sweep(ROD | {"parameters": {"a": values}}),
        pdebench.load_sweep(ROD, {"parameters.a": values}),
    ):
        assert [middle(problem) for problem in problems] == pytest.approx([1 / 8, 2 / 8])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"conditions": ["u(0) = 0", "u(1) = b"]}, r"^problem\['conditions'\]\[1\]: .*'b'"),
        ({"domain": {"x": [1, 0]}}, r"^problem\['domain'\]\['x'\]"),
        ({"equaton": "u = 0"}, r"^problem\['equaton'\]: .*Did you mean 'equation'"),
        ({"conditions": None}, r"^problem: .*no 'conditions'"),
        ({"parameters": {"a": np.sin}}, r"^problem\['parameters'\]\['a'\]: .*Write it as a formula"),
        ({"conditions": {"u(0) = 0", "u(1) = 0"}}, "type set"),
        ({"parameters": {"a": np.zeros(10**5)}}, "over the limit"),
    ],
)
def test_an_error_names_its_entry(change, message):
    with pytest.raises(ProblemError, match=message):
        pdebench.load(ROD | change)


def test_a_dict_that_holds_itself_is_refused():
    given = dict(ROD)
    given["parameters"] = given
    with pytest.raises(ProblemError, match="nesting"):
        pdebench.load(given)


def test_readings_may_be_columns_and_are_saved_along(tmp_path):
    x = np.linspace(0.1, 0.9, 9)
    u = np.where(x < 0.8, 3 * x * (1 - x) / 2, np.nan)
    given = ROD | {"parameters": None, "find": {"a": 1}, "data": {"x": x, "u": u[:, None], "noise": 1e-3}}
    pdebench.solve(pdebench.load(given)).save(tmp_path / "u.npz")
    solution = pdebench.load_solution(tmp_path / "u.npz")
    assert solution.found["a"] == pytest.approx(3)
    assert (solution.problem.inverse.readings.points[:, 0] == x[x < 0.8]).all()
    with pytest.raises(ProblemError, match="one length"):
        pdebench.load(given | {"data": {"x": x, "u": [1, 2]}})
