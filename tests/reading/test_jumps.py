"""The derivative of a jump is never dropped."""

import pytest

import pdebench
from pdebench import ProblemError
from tests.helpers import SQUARE, case, manufactured, problem

LINE, ENDS = "{x: [0, 1]}", ["u(0) = 0", "u(1) = 1"]
STRIP, WALLS = "{x: [0, 1], t: [0, 1]}", ["u(0, t) = 0", "u(1, t) = 0"]
SIDES = ["u(0, y) = 0", "u(1, y) = 0", "u(x, 0) = 0", "u(x, 1) = 0"]
DATA = """
  k: where(x < 0.5, 1, 10)
  b: where(x < 0.5, 0, 2)
  dk: diff(k, x)
  H(s): s > 0
  dH(s): diff(H(s), s)
  tent: max(0, 0.25 - abs(x - 0.5))"""

REFUSED = {
    "outside the flux": (LINE, "k*u'' + diff(k, x)*u' = 0", ENDS),
    "in a source": (LINE, "u'' = diff(k, x)", ENDS),
    "through a parameter": (LINE, "u'' = dk", ENDS),
    "through a function": (LINE, "u'' = dH(x - 0.3)", ENDS),
    "a kink, twice": (LINE, "u'' = diff(abs(x - 0.3), x, 2)", ENDS),
    "a kink as a root": (LINE, "u'' = diff(sqrt((x - 0.3)^2), x, 2)", ENDS),
    "a jump as an angle": (LINE, "u'' = diff(atan(2/(x - 0.3)), x)", ENDS),
    "a tent under laplace": (SQUARE, "laplace(u) = laplace(tent)", SIDES),
    "small beside a slope": (LINE, "u'' = diff(100*x + 0.001*H(x - 0.7), x)", ENDS),
    "a small disc": (SQUARE, "laplace(u) = diff((x - 0.3)^2 + (y - 0.8)^2 < 0.001^2, y)", SIDES),
    "a slanted strip": (SQUARE, "laplace(u) = diff(abs(x - 2*y + 0.3) < 0.0001, x)", SIDES),
    "in time": (STRIP, "u_t = u_xx + diff(H(t - 0.3), t)", [*WALLS, "u(x, 0) = 0"]),
    "times a jump": (LINE, "k*u'' + diff(b*u, x) = 0", ENDS),
    "in a cross flux": (SQUARE, "laplace(u) + diff(k*u, x, y)/100 = 1", SIDES),
    "beside a jump of the unknown": (LINE, "diff(k*u, x, 2) + u'/k + x*diff(b*u, x) = 0", ENDS),
    "in an initial velocity": (STRIP, "u_tt = u_xx", [*WALLS, "u(x, 0) = 0", "u_t(x, 0) = -diff(k, x)"]),
    "along a face": (SQUARE, "laplace(u) = 1", [*SIDES[:3], "u_y(x, 1) + diff(k*u(x, 1), x) = 0"]),
}
ACCEPTED = {
    "continuous data": (LINE, "u'' = diff(tent, x)", ENDS),
    "a smooth join, twice": (LINE, "u'' = diff(max(x - 0.3, 0)^2, x, 2)", ENDS),
    "a cusp": (LINE, "u'' = diff(abs(x - 0.3)^1.5, x)", ENDS),
    "switches that cancel": (LINE, "u'' = diff((x < 0.5) + (x >= 0.5)*2*x, x)", ENDS),
    "a jump outside the box": (LINE, "u'' = diff(H(x - 2) + H(x), x)", ENDS),
    "along the jump": (SQUARE, "laplace(u) = diff(k*y, y)", SIDES),
    "a cone": (SQUARE, "laplace(u) = diff(max(0, 0.1 - (x - 0.5)^2 - (y - 0.5)^2), x)", SIDES),
    "on another face": (LINE, "u'' = 0", ["u(0) = 0", "u'(1) = diff(k*x, x)"]),
    "on its own face": (STRIP, "u_tt = u_xx", [*WALLS, "u(x, 0) = 0", "u_t(x, 0) = diff(H(t)*tent, t)"]),
    "a kinked velocity": (STRIP, "u_tt = u_xx", [*WALLS, "u(x, 0) = tent", "u_t(x, 0) = -diff(tent, x)"]),
    "two fluxes": (LINE, "diff(k*u', x) + diff(b*u, x) = 0", ENDS),
    "a cross flux": (SQUARE, "diff(k*u_x, x) + diff(b*u_y, x)/9 + diff(k*u_y, y) = 1", SIDES),
    "a nonlinear flux": (LINE, "diff(k*(u' + u'^3), x) = u'", ENDS),
    "a saturating flux": (LINE, "diff(k^3*u'/sqrt(1 + u'^2), x) + diff(u'/k/sqrt(1 + u'^2), x) = 0", ENDS),
    "a vast contrast": (LINE, "diff(k^14*u', x) = 1", ENDS),
    "a beam": (LINE, "diff(k*u'', x, 2) = 1", [*ENDS, "u'(0) = 0", "u'(1) = 0"]),
    "a mass": (STRIP, "diff((1 + H(t - 0.3))*u, t) = u_xx", [*WALLS, "u(x, 0) = tent"]),
    "a continuous flux of the unknown": (STRIP, "u_t = diff(abs(u)*u, x, 2)", [*WALLS, "u(x, 0) = tent"]),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_delta_function_is_refused_with_the_form_to_write(name):
    with pytest.raises(ProblemError, match=r"line \d+: .*derivative of (a|the) jump at .*delta function.* diff\(k\*u_"):
        problem(*REFUSED[name], parameters=DATA)


@pytest.mark.parametrize("name", ACCEPTED)
def test_what_holds_no_delta_function_loads(name):
    assert problem(*ACCEPTED[name], parameters=DATA).equations


@pytest.mark.parametrize("flux", ["where(u > 300, 1, 2)*u_x", "where(x < t, 1, 2)*u_x", "diff(abs(u), x)"])
def test_a_flux_that_jumps_on_a_moving_surface_is_refused(flux):
    with pytest.raises(ProblemError, match="moving interfaces"):
        problem(STRIP, f"u_t = diff({flux}, x)", [*WALLS, "u(x, 0) = 0"])


def test_a_jump_in_the_flux_of_another_equation_is_refused():
    equations = ["u'' = v", "v'' + diff(k*u, x) = 0"]
    conditions = [*ENDS, "v(0) = 0", "v(1) = 0"]
    assert problem(LINE, equations, conditions, unknowns="[u, v]", parameters=DATA).axes[0].breaks
    with pytest.raises(ProblemError, match="delta function"):
        problem(LINE, ["diff(k*u, x) = v", "v' + u' = 0"], [ENDS[0], "v(0) = 1"], unknowns="[u, v]", parameters=DATA)


def test_the_advised_forms_give_the_right_values():
    with pytest.raises(ProblemError, match=r"jump at x = 0\.5 "):
        case("truth/jump-outside-flux")
    layered = problem(LINE, "diff(k*u', x) = 0", ENDS, parameters=DATA)
    assert pdebench.solve(layered)["u"](x=0.5) == pytest.approx(10 / 11, abs=1e-6)
    loaded = problem(LINE, "diff(u' - H(x - 0.5), x) = 0", ["u(0) = 0", "u(1) = 0"], parameters=DATA)
    assert pdebench.solve(loaded)["u"](x=0.5) == pytest.approx(-0.25, abs=1e-6)  # Green's function


@pytest.mark.parametrize(
    ("domain", "exact"), [(LINE, "abs(x - 0.4)"), (LINE, "x > 0.4"), (SQUARE, "x^2 + max(0, x - 2*y)")]
)
def test_no_source_is_derived_from_a_solution_whose_flux_jumps(domain, exact):
    with pytest.raises(ProblemError, match="'exact' or its flux jumps"):
        manufactured(domain, "laplace(u) = 0", exact)


@pytest.mark.parametrize(
    ("domain", "equation", "exact"),
    [
        (LINE, "diff(where(x < 0.5, 1, 4)*u', x) = 0", "sin(where(x < 0.5, 4*x, x + 1.5))"),
        (SQUARE, "laplace(u) = 0", "max(0, x - 2*y)^2"),
        (STRIP, "u_t + 2*u_x = 0", "t + abs(x - 2*t - 0.3)"),
    ],
)
def test_a_source_is_derived_from_a_kinked_solution_with_a_continuous_flux(domain, equation, exact):
    assert manufactured(domain, equation, exact).exact


@pytest.mark.parametrize("region", ["x > 0.1", "x > 0", "x < 0", "y > 0.1 and x > 0 or y < -0.1 and x < 0"])
def test_a_branch_cut_of_the_exact_solution_may_lie_outside_the_region_or_along_it(region):
    file = {"domain": {"x": [-1, 1], "y": [-1, 1]}, "equation": "laplace(u) = 0", "conditions": "from exact"}
    assert pdebench.load(file | {"exact": "atan((y - 2)/x)", "region": region}).exact
    with pytest.raises(ProblemError, match="'exact' or its flux jumps at x = "):
        pdebench.load(file | {"exact": "atan((y - 2)/x)", "region": f"{region} or y > 0.9"})
