import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdebench
from benchmarks.fuzz import mutant, survives
from pdebench import ProblemError
from pdebench.reading.loader import bundled, loads
from tests.helpers import SQUARE, case, problem, text

LINE = "{x: [0, 1]}"
STRIP = "{x: [0, 1], t: [0, 1]}"
ENDS = ["u(0) = 0", "u(1) = 0"]
SIDES = ["u(0, y) = 0", "u(1, y) = 0", "u(x, 0) = 0", "u(x, 1) = 0"]
HEAT = ["u(0, t) = 0", "u(1, t) = 0", "u(x, 0) = sin(pi*x)"]
CLEAN = text(LINE, "u'' = k*sin(pi*x)", ENDS, parameters="\n  k: 0.5", methods=["fdm: {tol: 1e-6, solver: direct}"])
BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}, *a{i}, *a{i}]\n" for i in range(30))
DOUBLING = "\n  a0: x" + "".join(f"\n  a{i + 1}: sin(a{i})*cos(a{i})" for i in range(40))


def meaning(p):
    return p.axes, p.residuals, [dict(spec.options) for spec in p.methods]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("domain", "Domain").replace("fdm", "FDM").replace("tol", "TOL").replace("direct", "Direct"),
        CLEAN.replace("0.5", "0,5"),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace("k*sin(pi*x)", "k·sin(πx)").replace("u''", "Ψ″").replace("u(", "Ψ("),
        CLEAN.replace("k", "lambda"),
        CLEAN.replace("k", "NO"),
    ],
)
def test_files_as_people_save_them(content):
    assert meaning(loads(content)[0]) == meaning(loads(CLEAN)[0])


BAD = {
    "repeated key": (CLEAN + "domain: {x: [0, 2]}", "line 10: The key 'domain' is repeated"),
    "misspelt key": (CLEAN.replace("conditions", "conditons"), "Did you mean 'conditions'"),
    "misspelt option": (CLEAN.replace("solver", "solvr"), "line 5: .*Did you mean 'solver'"),
    "misspelt value": (CLEAN.replace("direct", "multigird"), "Did you mean 'multigrid'"),
    "negative tol": (CLEAN.replace("1e-6", "-1"), "'tol' cannot be"),
    "layers as a list": (CLEAN.replace("fdm: {tol: 1e-6, solver: direct}", "ann: {hidden: [20, 20]}"), "20x20"),
    "comma in braces": (text(LINE, "u'' = k", ENDS, parameters="{k: where(x < 1, 1, 2)}"), "put quotes"),
    "decimal comma in braces": (text(LINE, "u'' = k", ENDS, parameters="{k: 0,5}"), "decimal point"),
    "three ends": (text("{x: [0, 1,5]}", "u'' = 1", ENDS), "two ends"),
    "empty": ("", "no 'domain'"),
    "not YAML": ("domain: {x: [0, 1]\n\tequation", "not valid YAML"),
    "not UTF-8": ("name: é\n".encode("latin-1") + CLEAN.encode(), "Save the file as UTF-8"),
    "code": (CLEAN.replace("0.5", "!!python/object/apply:os.getcwd []"), "empty list"),
    "counts differ": (text(LINE, "u'' = v", ENDS, unknowns="[u, v]"), "1 equation.* for 2 unknown"),
    "missing": (text(SQUARE, "laplace(u) = 1", SIDES[:3]), "Missing condition.*Add one at y = 1"),
    "surplus": (text(LINE, "u' = 1", ENDS), "line 5: Surplus condition"),
    "doubled": (text(LINE, "u'' = 1", ["u(0) = 0", "2*u(0) = 1"]), "Doubled condition"),
    "vanishing": (text(LINE, "u'' = 1", ["x*u(0) = 1", "u(1) = 0"]), "drops out"),
    "inside": (text(LINE, "u'' = 1", ["u(0) = 0", "u(0.5) = 1"]), "not an end"),
    "swapped arguments": (text(SQUARE, "laplace(u) = 1", [*SIDES[:3], "u(1, x) = 0"]), "in this order"),
    "velocity for heat": (text(STRIP, "u_t = u_xx", [*HEAT[:2], "u_t(x, 0) = 1"]), "Misplaced"),
    "one-sided": (text(STRIP, "u_t = u_xx", [HEAT[0], "u_x(0, t) = 0", HEAT[2]]), "Misplaced"),
    "outflow": (text(STRIP, "u_t + u_x = 0", HEAT[1:]), "where the flow enters, at x = 0"),
    "backward heat": (text(STRIP, "u_t + u_xx = 0", HEAT), "ill posed"),
    "half periodic": (text(STRIP, "u_t = u_xx", ["u(0, t) = u(1, t)", *HEAT[1:]]), "Surplus"),
    "antiperiodic": (text(STRIP, "u_t = u_xx", ["u(0, t) = -u(1, t)", HEAT[2]]), "links two faces"),
    "root of a negative": (text(LINE, "u'' = sqrt(x - 0.5)", ENDS), "not finite at x"),
    "pole": (text(LINE, "u'' = 1/(x - 0.3)^2", ENDS), "not finite at x = 0.3"),
    "infinite face": (text(SQUARE, "laplace(u) = 1", ["u(0, y) = y/x", *SIDES[1:]]), "not finite"),
    "exact misses a condition": (text(LINE, "u'' = 2", ENDS, exact="x^2"), r"line 6: .*'u\(1\) = 0'"),
    "polar laplace": (text("{r: [1, 2], theta: [0, 1]}", "laplace(u) = 0"), "u_r/r"),
    "free interface": (text(SQUARE, "diff(where(x < u, 1, 2)*u_x, x) + u_yy = 1", SIDES), "interfaces"),
    "normal inside": (text(SQUARE, "u_xx + u_yy = u_n", SIDES), "a normal only on the boundary"),
    "no reference": (CLEAN + "reference: nowhere.csv", "line 10: There is no reference file"),
    "huge file": (CLEAN + "#" * 200_000, "size in bytes is over the limit"),
    "alias bomb": (BOMB, "aliases expanded"),
    "alias loop": ("a: &a [*a]", "nesting"),
    "deep YAML": ("[" * 50_000, "nesting"),
    "doubling formula": (text(LINE, "u'' = a40", ENDS, parameters=DOUBLING), "size of the formula"),
    "swelling derivative": (
        text(LINE, "u'''' = 0", exact="*".join(f"sin(x + {i})" for i in range(60)), source="from exact"),
        "work of reading",
    ),
    "huge sweep": (CLEAN.replace("1e-6", f"{list(range(1, 200))}, seed: {list(range(200))}"), "sweep is over"),
    "huge grid": (text(SQUARE, "laplace(u) = 1", SIDES, methods=["fdm: {points: 100000}"]), "memory"),
    "huge network": (text(LINE, "u'' = 1", ENDS, methods=["ann: {hidden: 9999x9999}"]), "memory"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_is_refused_with_its_cause(name, command, tmp_path):
    content, message = BAD[name]
    (tmp_path / "p.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(ProblemError, match=f"p.yaml.*{message}") as refusal:
        pdebench.load("p.yaml")
    finished = command("run", "p.yaml")
    assert (finished.status, finished.out, finished.err) == (2, "", f"Error: {refusal.value}\n")
    assert not (tmp_path / "results").exists()


def test_unbalanced_neumann_data_and_a_wrong_source_are_refused():
    with pytest.raises(ProblemError, match=r"no solution.*imbalance is 1\."):
        case("insulated-with-source")
    with pytest.raises(ProblemError, match=r"line 3: 'exact' does not satisfy '-u_xx = .* at x = -0.99.* residual is"):
        case("wrong-source")


def test_a_periodic_derivative_may_be_written_out():
    p = problem(STRIP, "u_t = u_xx", ["u(0, t) = u(1, t)", "u_x(1, t) = u_x(0, t)", "u(x, 0) = sin(2*pi*x)"])
    assert p.axes[0].periodic
    assert not p.clashes


def test_clashes_breakpoints_and_features_are_found():
    assert [dict(clash.position) for clash in case("hot-edge").clashes] == [{0: 0, 1: 0}, {0: 0, 1: 1}]
    assert [clash.jump for clash in case("cooling-slab").clashes] == [False]
    assert case("two-materials").axes[1].breaks == pytest.approx([0.5], abs=1e-15)
    (feature,) = problem(SQUARE, "laplace(u) = exp(-((x - 0.31)^2 + (y - 0.77)^2)/0.002^2)", SIDES).features
    assert (feature.lo + feature.hi) / 2 == pytest.approx([0.31, 0.77], abs=3e-3)
    assert feature.spacing == pytest.approx([0.0012] * 2, rel=0.7)


def test_sweeps_and_overrides():
    problems = loads(CLEAN, {"parameters.k": "[1, 2]", "fdm.points": "[9, 17]", "fdm.order": [2, 4]})
    assert [p.name for p in problems] == ["problem (k = 1)", "problem (k = 2)"]
    assert [(s.options["points"], s.options["order"]) for s in problems[0].methods] == [
        *((9, "2"), (9, "4"), (17, "2"), (17, "4"))
    ]
    with pytest.raises(ProblemError, match=r"Did you mean 'parameters\.k'"):
        loads(CLEAN, {"parameters.K": 1})


@pytest.mark.parametrize("name", bundled())
def test_a_solver_sees_no_answer_and_no_name(name):
    blind = pdebench.load(name).blind()
    assert not any(hasattr(blind, secret) for secret in ("exact", "reference", "name", "text", "parameters"))


@pytest.mark.parametrize("seeds", [range(400), pytest.param(range(400, 1500), marks=pytest.mark.slow)], ids=str)
def test_mutated_files_load_or_are_refused(seeds):
    assert 0 < sum(survives(mutant(seed)) for seed in seeds) < len(seeds)


@given(st.one_of(st.binary(), st.text().map(lambda t: text(LINE, f"u'' = {t} +", ENDS).encode(errors="replace"))))
def test_noise_raises_only_problem_error(content):
    assert survives(content) in (False, b"#" in content)
