"""Shapes, `on`, normals, point conditions and centres, as they are read."""

import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pytest

import pdebench
from pdebench import ProblemError
from pdebench.problem.corners import judged
from pdebench.symbolic.calculus import derivative
from pdebench.symbolic.program import evaluate
from tests.helpers import SQUARE, TESTS, error, problem
from tests.shapes import IN_TIME, PLANE, SOLID, shaped

DISC = "disc(0, 0, 1)"
HEAT = {"domain": IN_TIME, "equation": "u_t = laplace(u)"}
POLAR, LAPLACIAN = "{r: [0, 1], theta: [0, 2*pi]}", "u_rr + u_r/r + u_thetatheta/r^2"
ROUND = "u(r, 0) = u(r, 2*pi)"
REFUSED = {
    "empty": (["x > 2"], {}, "line 2: The region is empty"),
    "empty solid": (["ball(3, 0, 0, 1)"], {"domain": SOLID}, "The region is empty"),
    "thin wall": (["abs(y) < 1e-7"], {}, "too thin to mesh near"),
    "thin strip": (["(y - 0.7*sin(x))^2 > 3e-7"], {}, "too thin to mesh near"),
    "pinhole": (["not disc(0.5, 0, 1e-8)"], {}, "too thin to mesh near x = 0.5, y = 0"),
    "kinked level": (["x^2 < y^2"], {}, "smooth inequalities"),
    "undefined level": (["y^1.5 < x"], {}, "smooth inequalities"),
    "complex test": (["i*x > 0"], {}, "no order"),
    "normal in a test": ([DISC, ["u = 0 on normal(x) > 0"]], {}, "normal only on the boundary"),
    "curvature given": ([DISC, ["u_nn = 0 on boundary"]], {}, "Misplaced condition"),
    "adrift": (
        ["disc(-0.5, 0, 0.3) or disc(0.5, 0, 0.3)", ["u = 0 on x < 0", "u_n = 0.15 on rest"]],
        {},
        "separate pieces",
    ),
    "adrift on a line": (["abs(x) > 0.5", ["u = 0 on x < 0", "u_n = 0.25 on rest"], "{x: [-1, 1]}"], {}, "separate"),
    "no test": (["x"], {}, "A test is needed"),
    "crossed polygon": (["polygon((0, 0), (1, 1), (1, 0), (0, 1))"], {}, "edges cross"),
    "few arguments": (["disc(0, 0)"], {}, "takes 3 arguments"),
    "moving": (["x < t", ["u = 0 on boundary", "u(x, y, 0) = 0"]], HEAT, "cannot depend on 't'"),
    "unused shape": (
        [DISC, ["u = 0 on boundary", "u = 1 on far"]],
        {"shapes": "{far: x > 3}"},
        "'far'.*touches nothing",
    ),
    "lost face": ([DISC, ["u = 0 on boundary", "u(1, y) = 0"]], {}, "line 6: The face x = 1.*touches nothing"),
    "no rest": ([DISC, ["u = 0 on boundary", "u = 0 on rest"]], {}, "name all of it"),
    "gap": ([DISC, ["u = 0 on y > -0.99999"]], {}, "Missing condition: the boundary near x = 0, y = -1 "),
    "gap in a solid": ([None, ["u = 0 on not (z = 1 and disc(0.3, 0, 1e-4))"]], {"domain": SOLID}, "Missing.*x = 0.3"),
    "overlap": ([DISC, ["u = 0 on y > 0", "u_n = 0 on y < 0.1"]], {}, "line 6: Surplus.*'u = 0 on y > 0', 'u_n = 0"),
    "doubled": (
        [DISC, ["u = 0 on boundary", "2*u = 0 on boundary"]],
        {"equation": "laplace(laplace(u)) = 1"},
        "Doubled",
    ),
    "unbalanced": ([DISC, ["u_n = 0 on boundary"]], {}, "imbalance is 3.14159"),
    "needless pin": ([DISC, ["u = 0 on boundary", "u(0, 0) = 1"]], {}, "at a point"),
    "pin in a hole": (["not disc(0, 0, 0.5)", ["u_n = 0 on boundary", "u(0, 0) = 1"]], {}, "outside the region"),
    "needless mean": ([DISC, ["u = 0 on boundary", "mean(u) = 1"]], {}, "is nonlocal"),
    "ends differ": (["not disc(1, 0, 0.5)", ["u(-1, y) = u(1, y)", "u = 0 on rest"]], {}, "differs at its two ends"),
    "transport": ([DISC], {"equation": "u_x + u_y = 1"}, "same even order"),
    "pole inside": ([DISC], {"equation": "laplace(u) = 1/(x - 0.3)"}, "not finite at x = 0.3"),
    "wrong normal": ([DISC, ["u_n + u = -1 on boundary"]], {"exact": "(x^2 + y^2 + 1)/4"}, "does not satisfy"),
    "field output": ([DISC], {"outputs": "{a: 2*u}"}, "varies with x and y"),
    "output in a hole": (["not disc(0, 0, 0.5)"], {"outputs": '{a: "u(0, 0)"}'}, "outside the region"),
    "output on nothing": ([DISC], {"outputs": "{a: integral(u on x = 0.5)}"}, "touches nothing"),
    "output's normal": ([DISC], {"outputs": "{a: integral(u_n)}"}, "normal only on the boundary"),
    "stepped plate": (
        [DISC, ["u = 0 on boundary", "u_n = 0 on boundary"]],
        {"equation": "diff(where(disc(0, 0, 0.5), 2, 1)*u_xxx, x) + u_yyyy = 1"},
        "Above second order|derivative of a jump",
    ),
    "nonlocal": ([DISC], {"equation": "laplace(u) = mean(u)"}, "nonlocal"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_shapes_are_refused_with_their_cause(name):
    arguments, keys, message = REFUSED[name]
    with pytest.raises(ProblemError, match=message):
        shaped(*arguments, **keys)


def test_a_loop_whose_ends_agree_to_the_last_bit_is_followed():
    loaded = shaped("((x - 0.5)/0.4995)^4 + ((y - 0.5)/0.4253)^4 < 1", domain=SQUARE)
    (arc,) = loaded.outline.arcs
    assert np.ptp(arc.at(np.linspace(0, 1, 2001)), axis=0) == pytest.approx([0.999, 0.8506], abs=1e-5)


def test_slopes_stay_continuous_where_a_coefficient_outside_the_derivatives_jumps():
    a = "where(disc(0, 0, 0.5), 5, 1)"
    equation = f"{a}*u_xx + u_yy = ({a} + 1/4)*exp(x + y/2)"
    loaded = shaped(DISC, "from exact", equation=equation, exact="exp(x + y/2)")
    solution = pdebench.solve(loaded, "fdm", tol=1e-4)
    assert solution.status == "converged" and error(solution) < 3e-4


@pytest.mark.slow
def test_a_clamped_plate_under_a_round_load():
    equation = "laplace(laplace(u)) = where(disc(0, 0, 0.5), 1, 0)"
    loaded = shaped(DISC, ["u = 0 on boundary", "u_n = 0 on boundary"], equation=equation)
    centre = (1 - 3 / 16 + np.log(0.5) / 4) / 64  # b²(1 - 3b²/4 + b² ln b)/16 for a load of radius b
    assert pdebench.solve(loaded, "ann", time_limit=20)["u"](x=0, y=0) == pytest.approx(centre, rel=1e-5)


def residuals(loaded, formulas):
    """Of every constraint, as a plug-in gets them."""
    points = loaded.interior.sample(50).points
    return loaded.residual(lambda m, alpha, x: evaluate([derivative(formulas[m], alpha)], x)[:, 0], points)


def test_normals_point_out_of_the_region_and_data_need_be_finite_only_inside():
    loaded = problem(
        "{x: [-1, 1], y: [-1, 1]}",
        "laplace(T) = 0*sqrt(x^2 + y^2 - 0.09)",
        ["∂T/∂n = -1/0.3 on pipe", "T_n = normal(x)*x/(1 + y^2) on x = 1 or x = -1", "T = w on rest"],
        parameters="{w: log(x^2 + y^2)/2}",
        shapes='{pipe: "disc(0, 0, 0.3)"}',
        region="not pipe",
        exact="w",
    )
    assert loaded.unknowns == ("T",)
    assert np.abs(residuals(loaded, loaded.exact)).max() < 1e-12
    assert np.abs(residuals(loaded, [-loaded.exact[0]])).max() == pytest.approx(2 / 0.3)


def test_a_curved_interface_keeps_the_flux_continuous():
    """A round inclusion in a uniform field, whose own field is uniform."""
    keys = {
        "shapes": '{core: "disc(0, 0, 0.5)"}',
        "parameters": '{k: "where(core, 3, 1)"}',
        "equation": "diff(k*u_x, x) + diff(k*u_y, y) = 0",
    }
    loaded = shaped(None, "from exact", exact="where(core, x/2, x - x/8/(x^2 + y^2))", **keys)
    assert not loaded.is_box
    assert np.abs(residuals(loaded, loaded.exact)).max() < 1e-10
    points = loaded.contacts[1].region.sample(20).points
    jump = loaded.contacts[1].at(lambda m, alpha, x: np.full(len(x), float(alpha == (1, 0))), points)
    assert np.abs(jump) == pytest.approx(np.abs((3 - 1) * points[:, 0] / 0.5))
    with pytest.raises(ProblemError, match="flux jumps"):
        shaped(None, "from exact", exact="x", **keys)


@pytest.mark.parametrize("method", ["fdm", "ann"])
def test_whole_faces_stay_a_box(method):
    conditions = ["u_n + u = 2*exp(x)*sin(y) on x = 1", "u_n(x, 0) = -exp(x)", "u = exp(x)*sin(y) on rest"]
    loaded = problem(SQUARE, "laplace(u) = 0", conditions, exact="exp(x)*sin(y)")
    assert loaded.is_box
    assert error(pdebench.solve(loaded, method)) < 3e-6


def test_declared_names_win_over_the_new_words():
    parameters = "{on: 2, not: 3, mean: 4, rest: 5, n: 1, disc: 6}"
    exact = "on*not + mean(x) + rest*n + disc"
    loaded = problem("{x: [0, 1]}", "u'' = 0", [f"u(0) = {exact}", "u(1) = 21"], parameters=parameters, exact=exact)
    assert loaded.is_box
    along_n = problem("{n: [0, 1]}", "u_nn = 0", ["u_n(0) = 1", "u(1) = 1"], exact="n")
    assert along_n.orders == [[2]]


@pytest.mark.parametrize(
    ("gauge", "constant"), [("u(0.5, 0.25) = 2", 2 - 0.1875), ("mean(u) = 3", 3), ("2*integral(u) = 1", 0.5)]
)
def test_a_point_or_a_mean_fixes_the_constant(gauge, constant):
    loaded = problem(SQUARE, "laplace(u) = 0", ["u_n = 2*x*normal(x) - 2*y*normal(y) on boundary", gauge])
    solution = pdebench.solve(loaded)
    assert solution["u"](x=[0, 1], y=0) == pytest.approx([constant, constant + 1])
    assert "zero-mean" not in solution.message


def test_from_exact_gives_a_pressure_no_condition():
    stokes = ["p_x = laplace(u)", "p_y = laplace(v)", "u_x + v_y = 0"]
    for region, count in ((None, 8), (DISC, 2)):
        loaded = shaped(region, "from exact", equation=stokes, unknowns="[u, v, p]", exact="{u: y^2, v: 0, p: 2*x}")
        assert len(loaded.all_conditions) == count
        assert loaded.gauge.floating == (2,)


def test_jumps_between_parts_are_blind_and_nothing_else_is():
    plane = shaped(DISC, ["u = 1 on y > 0", "u = 0 on rest"])
    assert sorted(round(clash.position[0]) for clash in plane.clashes if clash.jump) == [-1, 1]
    assert judged(plane, np.array([[0.995, 0], [0.98, 0], [0, 1]])).tolist() == [False, True, True]
    assert not shaped(DISC, ["u = sqrt(abs(y)) on y > 0", "u = y on rest"]).clashes
    can = shaped(f"{DISC} and z < 0.5", ["u = 1 on z = 0.5", "u = 0 on rest"], SOLID)
    assert judged(can, np.array([[0, 0.999, 0.499], [0, 0.9, 0.5], [0, 1, -1]])).tolist() == [False, True, True]
    quenched = shaped(DISC, ["u = where(t < 0.5, 0, 1) on boundary", "u(x, y, 0) = 1"], **HEAT)
    points = np.array([[1, 0, 0.001], [0, 1, 0.501], [0.5, 0, 0], [1, 0, 0.25]])
    assert judged(quenched, points).tolist() == [False, False, True, True]


CENTRES = {
    "disc": (POLAR, f"{LAPLACIAN} = u", ["u = exp(cos(theta)) on boundary", ROUND], "exp(r*cos(theta))"),
    "small sphere": ("{r: [0, 0.002]}", "u'' + 2*u'/r = -6", ["u(0.002) = 0"], "4e-6 - r^2"),
    "sphere in time": (
        "{r: [0, 1], t: [0, 0.1]}",
        "r^2*u_t = diff(r^2*u_r, r)",
        ["u(1, t) = 1 + 6*t", "u(r, 0) = r^2"],
        "r^2 + 6*t",
    ),
    "poles": (
        "{r: [0, 1], theta: [0, pi]}",
        "u_rr + 2*u_r/r + (u_thetatheta + cot(theta)*u_theta)/r^2 = u",
        ["u(1, theta) = exp(cos(theta))"],
        "exp(r*cos(theta))",
    ),
}


@pytest.mark.parametrize("method", ["fdm", "ann"])
@pytest.mark.parametrize("name", CENTRES)
def test_a_centre_needs_no_condition(name, method):
    *statements, exact = CENTRES[name]
    solution = pdebench.solve(problem(*statements, exact=exact), method)
    assert solution.status == "converged"
    assert error(solution) < 3 * solution.tol


def test_the_polar_disc():
    solution = pdebench.solve(pdebench.load(TESTS / "cases" / "shapes" / "polar-disc.yaml"))
    assert solution["u"](r=[0, 0.9], theta=[1, 2]) == pytest.approx([1, 1 + 0.9 * np.cos(2)], abs=1e-9)


def test_a_weak_pole_leaves_two_bounded_solutions_and_needs_its_condition():
    with pytest.raises(ProblemError, match="Missing condition"):
        problem("{r: [0, 1]}", "u'' + 0.5*u'/r = 1", ["u(1) = 0"])


def test_a_box_loads_none_of_this():
    code = "import sys, pdebench; pdebench.solve(pdebench.load('problem5')); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "pdebench.reading.builder" in modules
    assert not {"pdebench.geometry.shape", "pdebench.reading.outputs", "pdebench.solving.rays"} & set(modules)


@pytest.mark.parametrize(("centre", "count"), [(-0.5, 1), (0.5, 0)])
def test_a_peak_in_a_conditions_data_counts_only_on_its_own_part(centre, count):
    conditions = [f"u = exp(-(x - {centre})^2/1e-4) on y = 1 and x < 0", "u = 0 on rest"]
    assert len(shaped("not disc(0, 0, 0.3)", conditions).features) == count


def nested(figure, *centre):
    """A wall of 1e-4 round a core, which has a hole of its own."""
    core, wall, hole = (f"{figure}({', '.join(map(str, [*centre, r]))})" for r in (0.5, 0.5001, 0.2))
    return f"({core} or not {wall}) and not {hole}", wall, hole


@pytest.mark.parametrize(
    ("domain", "figure"), [(PLANE, ("disc", 0.1, 0)), (SOLID, ("ball", 0.1, 0, 0))], ids=["plane", "solid"]
)
def test_a_piece_inside_another_needs_a_value_of_its_own(domain, figure):
    region, wall, hole = nested(*figure)
    for held in ("x = 1", wall, hole):
        with pytest.raises(ProblemError, match="separate pieces"):
            shaped(region, [f"u = 0 on {held}", "u_n = 0 on rest"], domain, "laplace(u) = 0")
    shaped(region, [f"u = 0 on {wall} or {hole}", "u_n = 0 on rest"], domain, "laplace(u) = 0")


@pytest.mark.parametrize(
    ("region", "periodic", "is_whole"),
    [
        ("disc(-0.5, 0, 0.5) or disc(0.5, 0, 0.5)", False, False),
        ("disc(-0.5, 0, 0.501) or disc(0.5, 0, 0.5)", False, True),
        ("(x^2 + y^2 - 0.25)^2 > 0.01", False, False),
        ("abs(x) > 0.5", True, True),
        ("abs(y) > 0.5", True, False),
    ],
    ids=["touching", "joined", "one inequality", "joined by the period", "two strips"],
)
def test_which_regions_are_in_one_piece(region, periodic, is_whole):
    conditions = ["u = 0 on x > 0.6 and y > 0.1 and x < 0.9", "u_n = 0 on rest", *["u(-1, y) = u(1, y)"] * periodic]
    with nullcontext() if is_whole else pytest.raises(ProblemError, match="separate pieces"):
        shaped(region, conditions, equation="laplace(u) = 0")
