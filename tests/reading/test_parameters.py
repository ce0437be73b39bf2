"""Parameters as functions, and the names that could be read in two ways."""

import numpy as np
import pytest

import pdebench
from pdebench import ProblemError
from pdebench.reading.declarations import declare
from pdebench.reading.document import Entry
from pdebench.reading.folder import Folder
from pdebench.reading.loader import loads
from pdebench.symbolic.program import evaluate
from tests.helpers import case, problem, text

PARAMETERS = {
    "c": "3",
    "f": "sin(pi*x)",
    "g": "x*y^2",
    "k": "1 + T^2",
    "flat": "1 + 0*x",
    "bump(s)": "exp(-s^2)",
    "slope(s)": "diff(bump(s), s)",
    "mix(b, a)": "a - 2*b + c*t",
    "h(y, x)": "y - x^2",
    "shifted(x)": "f + x",
    "scaled(c)": "c*x",
    "one(x)": "1",
    "flux": "diff(k*T_x, x)",
}
SCOPE = declare(
    dict.fromkeys("xyt", Entry("")),
    Entry("T"),
    {key: Entry(value) for key, value in PARAMETERS.items()},
    time=2,
    shapes={},
    folder=Folder(),
)
POINTS = np.random.default_rng(0).uniform(0.2, 0.8, (5, 3))
LINE, ENDS = "{x: [0, 1]}", ["u(0) = 0", "u(1) = 0"]


@pytest.mark.parametrize(
    ("called", "plain"),
    [
        ("f(x)", "sin(pi*x)"),
        ("2f(x)^2/f(y)", "2*sin(pi*x)^2/sin(pi*y)"),
        ("f(x - c*t)", "sin(pi*(x - 3*t))"),
        ("f(c - x)", "sin(pi*(3 - x))"),
        ("f(2x) + f(0.25)", "sin(2*pi*x) + sqrt(0.5)"),
        ("f(f(x))", "sin(pi*sin(pi*x))"),
        ("f(x, y, t) + f(x, y, 0)", "2*sin(pi*x)"),
        ("g(x, y) + g(t, 1)", "x*y^2 + t"),
        ("k(T) + k(2) + k(T - 1)", "7 + T^2 + (T - 1)^2"),
        ("flat(x)", "1"),
        ("one(x) + one", "2"),
        ("bump(1 + x) + bump(T)", "exp(-(1 + x)^2) + exp(-T^2)"),
        ("slope(2*x)", "-4*x*exp(-4*x^2)"),
        ("mix(x, y)", "y - 2*x + 3*t"),
        ("h(x, y) + h(1, y)", "x + 1 - 2*y^2"),
        ("shifted(t)", "sin(pi*t) + t"),
        ("scaled(y)", "x*y"),
        ("c(1 + x) + c(x)", "3 + 6*x"),
        ("x(1 - x) + f*(1 + x)", "x*(1 - x) + sin(pi*x)*(1 + x)"),
        ("1½x + 2 ¾ + 1¹⁄₄", "1.5*x + 4"),
    ],
)
def test_a_bracket_calls_what_varies_and_multiplies_a_constant(called, plain):
    formulas = [SCOPE.formula(called), SCOPE.formula(plain)]
    first, second = evaluate(formulas, POINTS, {SCOPE.formula("T"): np.float64(0.3)}).T
    assert first == pytest.approx(second, rel=1e-13)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("f(1 + x)", r"ambiguous.*f\*\(\.\.\.\).*f\(s\)"),
        ("f(x^2 + y^2)", "ambiguous"),
        ("f(T_xx + T_yy)", "ambiguous"),
        ("f(T)", "ambiguous"),
        ("f(f - x)", "ambiguous"),
        ("k(1 - T)", "ambiguous"),
        ("k(T_x)", "ambiguous"),
        ("f^2(x)", "ambiguous"),
        ("g(y, x)", "do not match"),
        ("g(x)", "do not match"),
        ("f(0,5)", "do not match"),
        ("flux(y, T, T)", "do not match|other arguments"),
        ("bump", "no brackets"),
        ("bump(x, y)", "takes 1 argument"),
        ("0.5½", "ambiguous"),
    ],
)
def test_what_could_be_a_call_or_a_product_is_refused(formula, message):
    with pytest.raises(ProblemError, match=message):
        SCOPE.formula(formula)


def test_a_function_is_overridden_by_its_name():
    content = text(LINE, "u'' = f(2*x)", ENDS, parameters="\n  f(s): s")
    assert loads(content, {"parameters.f": "sin(s)"})[0].residuals == problem(LINE, "u'' = sin(2*x)", ENDS).residuals


def test_an_operator_cannot_hide_in_a_function():
    with pytest.raises(ProblemError, match="own argument cannot be differentiated"):
        problem(LINE, "u'' = N(u)", ENDS, parameters="\n  N(v): diff(v, x)")


def test_a_called_parameter_is_shown_as_written():
    assert case("truth/called-parameter").conditions[-1].text == "u(x, 0) = f(x)"


def test_a_conductivity_of_the_temperature_in_the_equation_and_in_a_condition():
    conditions = ["T(0) = 0", "k(T(1))*T'(1)/2 + k(T)*T'(1)/2 = 1.5"]
    p = problem(LINE, "diff(k(T)*T', x) = 0", conditions, parameters="\n  k(T): 1 + T")
    assert pdebench.solve(p)["T"](x=0.5) == pytest.approx(np.sqrt(2.5) - 1, abs=1e-5)  # T + T²/2 = 1.5 x


@pytest.mark.parametrize("power", ["e^(-x)", "e^x", "e**(2*x)", "e^-1", "e^a"])
@pytest.mark.parametrize("keys", [{"parameters": "{e: 0.1, a: 2}"}, {"parameters": "{a: 2}", "unknowns": "[e]"}])
def test_a_declared_e_has_no_exponential(power, keys):
    u = "e" if "unknowns" in keys else "u"
    with pytest.raises(ProblemError, match=r"ambiguous.*exp\(\.\.\.\)"):
        problem(LINE, f"{u}' = {power}", [f"{u}(0) = 0"], **keys)


def test_a_declared_e_keeps_its_plain_powers():
    p = problem(LINE, "u' = 1 - e^2 + e³ + (e)^(-1)", ENDS[:1], parameters="{e: 0.5}")
    assert p.residuals == problem(LINE, "u' = 2.875", ENDS[:1]).residuals


@pytest.mark.parametrize("value", ["3.141592653589793", "3.14159265358979", "4*atan(1)"])
def test_pi_may_be_given_its_own_value(value):
    p = problem(LINE, "u'' = sin(pi*x)", ENDS, parameters=f"{{pi: {value}}}")
    assert p.residuals == problem(LINE, "u'' = sin(pi*x)", ENDS).residuals


@pytest.mark.parametrize("keys", [{"parameters": "{pi: 3.14}"}, {"parameters": "{pi: x}"}, {"unknowns": "[u, pi]"}])
def test_pi_cannot_be_redefined(keys):
    with pytest.raises(ProblemError, match="line 2: 'pi' is built in"):
        problem(LINE, "u'' = sin(pi*x)", ENDS, **keys)


@pytest.mark.parametrize("names", [("y1", "y2"), ("x1", "i"), ("S", "I"), ("re", "v")])
def test_unknowns_are_inferred_from_the_conditions(names):
    a, b = names
    assert problem("{t: [0, 1]}", [f"{a}' = {b}", f"{b}' = -{a}"], [f"{a}(0) = 0", f"{b}(0) = 1"]).unknowns == names


@pytest.mark.parametrize(
    ("coordinates", "suffix", "alpha"),
    [
        (["r", "theta"], "thetatheta", (0, 2)),
        (["r", "theta"], "rtheta", (1, 1)),
        (["r", "theta"], "θθ", (0, 2)),
        (["x1", "x2", "t"], "x1x1x2t", (2, 1, 1)),
        (["t", "tau"], "ttaut", (2, 1)),
    ],
)
def test_suffixes_of_several_letters(coordinates, suffix, alpha):
    scope = declare(dict.fromkeys(coordinates, Entry("")), Entry("u"), {}, None, {}, Folder())
    assert scope.formula(f"u_{suffix}").alpha == alpha


def test_a_suffix_with_two_readings_is_refused():
    with pytest.raises(ProblemError, match="ambiguous"):
        declare(dict.fromkeys(["x", "i", "xi"], Entry("")), Entry("u"), {}, None, {}, Folder()).formula("u_xixi")


@pytest.mark.parametrize("ends", ["0, inf", "0, .inf", "-∞, 0", "0, Infinity", "-oo, oo"])
def test_an_infinite_interval_is_to_be_cut(ends):
    with pytest.raises(ProblemError, match=r"line 1: .*infinite.*Cut the interval"):
        problem(f"{{x: [{ends}]}}", "u'' = u", ENDS)
