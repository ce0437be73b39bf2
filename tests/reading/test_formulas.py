import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from pdebench import ProblemError
from pdebench.reading.parameters import Parameter
from pdebench.reading.scope import Scope
from pdebench.symbolic.calculus import derivative, expand
from pdebench.symbolic.expression import const, walk
from pdebench.symbolic.functions import PRIMITIVES
from pdebench.symbolic.printing import Text
from pdebench.symbolic.program import evaluate

NAMES = {"lambda": 2, "mu": 3, "gamma": 5, "E": 7, "I": 11, "N": 13, "u_inf": 17}
SCOPE = Scope(["x", "y", "t"], ["u"], {name: Parameter(name, const(value)) for name, value in NAMES.items()}, time=2)
POINTS = np.random.default_rng(0).uniform(0.2, 0.8, (5, 3))

formulas = st.recursive(
    st.sampled_from(["x", "y", "t", "2", "0.5", "pi"]),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner),
        st.builds("{}/(2 + ({})^2)".format, inner, inner),
        st.builds("{}({})".format, st.sampled_from(["sin", "cos", "tanh", "atan", "erf", "-"]), inner),
        st.builds("({})^{}".format, inner, st.integers(2, 3)),
    ),
    max_leaves=6,
)


@pytest.mark.parametrize(
    ("pasted", "plain"),
    [
        ("2x", "2*x"),
        ("sin(x)cos(y)", "sin(x)*cos(y)"),
        ("sin πx cos 2πt", "sin(pi*x)*cos(2*pi*t)"),
        ("x² − 3·y³", "x^2 - 3*y**3"),
        ("∇²u", "u_xx + u_yy"),
        ("μΔu + λu", "3*(u_xx + u_yy) + 2*u"),
        ("∂²u/∂x² + ∂u/∂t − ∂²u/∂x∂y", "u_xx + u_t - u_xy"),
        ("(du/dx)^2", "u_x^2"),
        ("u_{xx} + uₓ", "u_xx + u_x"),
        ("x(1 - x)^2", "x*((1 - x)^2)"),
        ("2xy^2", "2*x*(y^2)"),
        ("-x^2", "-(x^2)"),
        ("2^3^2", "512"),
        ("sin²(x)", "(sin(x))^2"),
        ("½x + 10⁻³", "0.5*x + 0.001"),
        ("0,5*x + sin(0,25)", "0.5*x + sin(0.25)"),
        ("max(0,5)", "5"),
        ("2e^x + 2e-3", "2*exp(x) + 0.002"),
        ("lambda*gamma*E*I*N + u_inf", "10027"),
        ("SIN(PI*x)", "sin(pi*x)"),
        ("diff(u, x, 2)", "u_xx"),
        ("u(x, y, t)", "u"),
    ],
)
def test_pasted_formulas_mean_what_they_look_like(pasted, plain):
    assert SCOPE.formula(pasted) is SCOPE.formula(plain)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("1/2x", "ambiguous"),
        ("e^2x", "ambiguous"),
        ("1,000*x", "1.000 or 1000"),
        ("log(8,2)", "takes 1 argument"),
        ("1 000", "no operator"),
        ("sin x/2", "no brackets"),
        ("uxx", "Did you mean 'u_xx'"),
        ("lamda", "Did you mean 'lambda'"),
        ("sine(x)", "Did you mean 'sin'"),
        ("u_q", "not a coordinate"),
        ("u'", "ambiguous with several coordinates"),
        ("u(x - 1, y, t)", "delay"),
        ("(x", "ends too early"),
        ("1/0", "not finite"),
        ("9^9^9^9", "limit of 1,000"),
        ("u_xxxxx", "limit of 4"),
        ("(" * 100 + "x" + ")" * 100, "nesting"),
        ("__import__('os').system('true')", "Cannot read"),
    ],
)
def test_bad_formulas_name_the_cause(formula, message):
    with pytest.raises(ProblemError, match=message):
        SCOPE.formula(formula)


def test_flux_terms_stay_unexpanded():
    flux = SCOPE.formula("diff(x^2*u_x, x)")
    assert any(node.op == "flux" for node in walk([flux]))
    assert expand(flux) is SCOPE.formula("2*x*u_x + x^2*u_xx")


def test_piecewise_formulas():
    formula = SCOPE.formula("where(0.2 < x <= 0.5 or y > 0.9, 1, abs(x - 1))")
    points = np.array([[0.2, 0, 0], [0.5, 0, 0], [0.6, 0, 0], [0.6, 1, 0]])
    assert evaluate([formula], points)[:, 0] == pytest.approx([0.8, 1, 0.4, 1])


def assert_derivative_matches_sympy(formula, alpha):
    symbols = sympy.symbols("x y t", real=True)
    oracle = sympy.sympify(formula, dict(zip("xyt", symbols, strict=True))).diff(*zip(symbols, alpha, strict=True))
    expected = [float(oracle.evalf(subs=dict(zip(symbols, point, strict=True)))) for point in POINTS[:2]]
    ours = evaluate([derivative(SCOPE.formula(formula), alpha)], POINTS[:2])[:, 0]
    assert ours == pytest.approx(expected, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("name", PRIMITIVES)
def test_each_function_has_the_right_derivative(name):
    assert_derivative_matches_sympy(f"x^y*{name}(x*y{' + 1' * (name == 'acosh')})", (1, 0, 0))


@given(formulas, st.tuples(st.integers(0, 2), st.integers(0, 1), st.just(0)))
def test_derivatives_match_sympy(formula, alpha):
    assert_derivative_matches_sympy(formula, alpha)


@given(formulas)
def test_printed_formulas_read_back(formula):
    original = SCOPE.formula(formula)
    reread = SCOPE.formula(Text(SCOPE.coordinates, SCOPE.unknowns)(original))
    first, second = evaluate([original, reread], POINTS).T
    assert second == pytest.approx(first, rel=1e-6, abs=1e-6)
