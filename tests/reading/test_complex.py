"""Complex equations, split into real parts on loading."""

import json

import numpy as np
import pytest

import pdebench
from pdebench import ProblemError
from pdebench.reading.scope import Scope
from pdebench.symbolic.complex_parts import split
from pdebench.symbolic.expression import walk
from pdebench.symbolic.program import evaluate
from tests.helpers import TESTS, error, problem, text

LINE, STRIP = "{x: [0, 1]}", "{x: [0, 1], t: [0, 1]}"
BOX = ["psi(0, t) = 0", "psi(1, t) = 0", "psi(x, 0) = sin(pi*x)"]
POINTS = np.random.default_rng(0).uniform(-2, 2, (40, 2))
FUNCTIONS = ["exp", "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh", "abs", "conj", "log10"]
INVERSES = ["arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"]
FORMULAS = {f"{name}(z)": getattr(np, name) for name in FUNCTIONS + INVERSES} | {
    "re(z) - 2*Im(z)": lambda z: z.real - 2 * z.imag,
    "sech(z) + sign(z)": lambda z: 1 / np.cosh(z) + z / abs(z),
    "z^5 - 3/z^2 + (1 + 2i)/(z - i)": lambda z: z**5 - 3 / z**2 + (1 + 2j) / (z - 1j),
    "z^(0.3 - i) + 2^z + e^(i*z) + (-2 + i)^z": lambda z: z ** (0.3 - 1j) + 2**z + np.exp(1j * z) + (-2 + 1j) ** z,
    "where(abs(z) < 1, z, i)": lambda z: np.where(abs(z) < 1, z, 1j),
    "diff(abs(z)*conj(z), y)": lambda z: z.imag / abs(z) * z.conj() - 1j * abs(z),
}


@pytest.mark.parametrize("formula", FORMULAS)
def test_parts_match_numpy(formula):
    scope = Scope(["x", "y"])
    scope.define("z", [], "x + i*y")
    parts = split(scope.formula(formula))
    values = evaluate([parts.re, parts.im], POINTS) @ [1, 1j]
    assert values == pytest.approx(FORMULAS[formula](POINTS @ [1, 1j]), rel=1e-9)


@pytest.mark.parametrize("density", ["abs(psi)^2", "abs(psi)*abs(psi)", "psi*conj(psi)", "abs(psi)^4"])
def test_a_density_is_smooth_and_real(density):
    parts = split(Scope(["x"], ["psi"]).formula(density), {0})
    assert parts.im.value == 0
    assert all(node.args[1].value.is_integer() for node in walk([parts.re]) if node.op == "pow")


@pytest.mark.parametrize("method", ["fdm", "ann"])
def test_a_free_particle(method):
    solution = pdebench.solve(problem("{x: [0, 1], t: [0, 0.2]}", "i*psi_t = -psi_xx", BOX), method, tol=1e-5)
    x = np.linspace(0, 1, 7)
    values = solution["psi"](x=x, t=0.2)
    assert (solution.status, values.dtype) == ("converged", np.complex128)
    assert values == pytest.approx(np.sin(np.pi * x) * np.exp(-0.2j * np.pi**2), abs=3e-5)
    assert solution["psi_im"](x=x, t=0.2) == pytest.approx(values.imag)


def test_a_periodic_nonlinear_wave():
    conditions = ["h(0, t) = h(2*pi, t)", "h_x(0, t) = h_x(2*pi, t)", "h(x, 0) = 2*exp(i*x)"]
    p = problem(
        "{x: [0, 2*pi], t: [0, 0.3]}", "i*h_t + h_xx/2 + abs(h)^2*h = 0", conditions, exact="2*exp(i*(x + 3.5*t))"
    )
    assert p.axes[0].periodic
    assert error(pdebench.solve(p, tol=1e-6)) < 3e-6


@pytest.mark.parametrize("method", ["fdm", "ann"])
def test_a_wave_leaves_through_a_radiation_condition(method):
    p = problem(LINE, "u'' + k^2*u = 0", ["u(0) = 1", "u'(1) = i*k*u(1)"], parameters="{k: 5 + 0.5i}")
    assert pdebench.solve(p, method)["u"](x=0.7) == pytest.approx(np.exp(0.7j * (5 + 0.5j)), abs=1e-5)


def test_real_conditions_on_a_complex_unknown_count_once():
    conditions = ["u(0) = i", "re(u(1)) = 2", "im(u'(1)) = 3"]
    assert pdebench.solve(problem(LINE, "u'' = 0", conditions))["u"](x=0.5) == pytest.approx(1 + 2.5j)
    with pytest.raises(ProblemError, match=r"takes 4 .* has 3\. A complex one counts as two"):
        problem(LINE, "u'' = 0", conditions[:2])


@pytest.mark.parametrize(
    ("source", "parts"),
    [
        ("abs(psi)^2", ("V",)),
        ("V*psi*conj(psi)", ("V",)),
        ("im(conj(psi)*psi_x)", ("V",)),
        ("psi^2", ("V_re", "V_im")),
        ("i*(abs(x - 0.3) < 0.0001)", ("V_re", "V_im")),
    ],
)
def test_a_potential_is_doubled_only_if_it_must_be(source, parts):
    equations = [f"V_xx = {source}", "i*psi_t = -psi_xx + V*psi"]
    p = problem(STRIP, equations, [*BOX, "V(0, t) = 0", "V(1, t) = 0"], unknowns="[psi, V]")
    assert p.unknowns == ("psi_re", "psi_im", *parts)
    assert [unknown.part_of for unknown in p.dependents[:2]] == ["psi", "psi"]


def test_exact_guess_and_manufactured_sources_may_be_complex():
    p = problem(LINE, "u'' + u^2 = 0", exact="exp(i*x)/2", source="from exact", guess="0.4 + i*x/2")
    assert error(pdebench.solve(p, tol=1e-8)) < 3e-8
    with pytest.raises(ProblemError, match=r"'exact' does not satisfy 'im\(u_x\) = "):
        problem(LINE, "u' = i", ["u(0) = 0"], exact="-i*x")


def test_declared_names_win():
    p = problem(LINE, "u' = i*re(x + 1)", ["u(0) = im"], parameters="{i: 2, re: 3, im: 4}")
    assert p.residuals == problem(LINE, "u' = 6*(x + 1)", ["u(0) = 4"]).residuals


@pytest.mark.parametrize(
    ("equation", "message"),
    [
        ("i*psi_t = psi_xx + where(psi > 0, 1, 0)", "no order"),
        ("i*psi_t = psi_xx + max(i*x, 0)", "no order"),
        ("i*psi_t = psi_xx + where(psi, 1, 0)", "no order"),
        ("i*psi_t = psi_xx + erf(psi)", "'erf' of a complex argument"),
        ("psi_t = (i - 0.1)*psi_xx", "ill posed"),
        ("psi_t = psi_xx + diff(i*(x < 0.5), x)", "delta function"),
    ],
)
def test_what_has_no_complex_meaning_is_refused(equation, message):
    with pytest.raises(ProblemError, match=f"line 2: .*{message}"):
        problem(STRIP, equation, BOX)


@pytest.mark.parametrize(
    "content",
    [
        "x,u_re,u_im\n0.5,1,-2e-1\n1,0,3\n",
        "x;Im(u);Re u\n0,5;-0,2;1\n1;3;0\n",
        "x,u\n0.5,(1-2e-1j)\n1,3i\n",
        {"x": [0.5, 1], "u": [1 - 0.2j, 3j]},
        {"x": [0.5, 1], "u_re": [1, 0], "u_im": [-0.2, 3]},
        {"points": [0.5, 1], "values": [1 - 0.2j, 3j]},
    ],
)
def test_complex_reference_data(content, tmp_path):
    path = tmp_path / ("d.csv" if isinstance(content, str) else "d.npz")
    path.write_text(content) if isinstance(content, str) else np.savez(path, **content)
    (tmp_path / "p.yaml").write_text(text(LINE, "u' = i*u", ["u(0) = 1"], reference=path.name))
    assert pdebench.load(tmp_path / "p.yaml").reference.values.tolist() == [[1, -0.2], [0, 3]]


def test_the_commands_take_a_complex_problem(command, tmp_path):
    assert "re(i*psi_t) = re(psi_xx)" in command("check", TESTS / "cases/dynamics/schrodinger.yaml").out
    (tmp_path / "p.yaml").write_text(text(LINE, "u' = i*u", ["u(0) = 1"], exact="exp(i*x)"))
    runs = json.loads(command("run", "p.yaml", "--json").out)["runs"]
    assert [run["max_error"] < 1e-5 for run in runs] == [True, True]
