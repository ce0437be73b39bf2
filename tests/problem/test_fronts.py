import numpy as np
import pytest

from pdebench.problem.characteristics import Characteristics
from pdebench.problem.conservation import conservation_law
from pdebench.problem.states import initial_values, slopes_of, values_of
from pdebench.symbolic.program import evaluate
from tests.fronts import LINE, PERIODIC, PERIODIC_PLANE, PLANE, channel, inflow, periodic, porous
from tests.helpers import manufactured, problem

BURGERS = "u_t + u*u_x = 0"
STRING = ["u(-1, t) = 0", "u(1, t) = 0", "u_t(x, 0) = 0"]

WITH_FRONTS = {
    "a jump whose flux is continuous": lambda: periodic("u_t + diff(u*(1 - u), x) = 0", "where(x < 0, 1, 0)"),
    "a narrow pulse": lambda: periodic("u_t + u_x = 0", "where(abs(x - 0.3) < 1e-4, 1, 0)"),
    "a jump between periodic ends": lambda: periodic("u_t + u_x = 0", "x"),
    "a jump at the inflow": lambda: inflow("u_t + u_x = 0", "0", "1"),
    "a later jump at the inflow": lambda: inflow("u_t + u_x = 0", "0", "where(t > 0.2, 1, 0)"),
    "a jump in the flux": lambda: inflow("u_t + diff(where(x < 0, 1, 2)*u, x) = 0", "1", "1"),
    "breaking at 0.45": lambda: periodic(BURGERS, "0.7*sin(pi*x)"),
    "a discharge that sets in": lambda: channel("1", ends=["h(-1, t)*u(-1, t) = 1", "u(1, t) = 0"]),
    "a kink from the boundary": lambda: inflow("u_t + abs(u_x) = 1", "0", "0"),
    "a dam": lambda: channel("where(x < 0, 1, 0.2)"),
    "a disc": lambda: problem(
        PLANE, "u_t + u_x = u_y", [*PERIODIC_PLANE, "u(x, y, 0) = where(x^2 + y^2 < 0.01, 1, 0)"]
    ),
    "a wave": lambda: problem(LINE, "u_tt = u_xx", [*STRING, "u(x, 0) = where(abs(x) < 0.2, 1, 0)"]),
    "a kink": lambda: periodic("u_t + u_x^2/2 = 0", "abs(x)"),
    "a kink that forms": lambda: periodic("u_t + u_x^2/2 = 0", "cos(pi*x)"),
    "a porous medium": porous,
    "a dry medium that is wetted": lambda: problem(
        LINE, "u_t = laplace(u^3)", ["u(-1, t) = 1", "u(1, t) = 0", "u(x, 0) = 0"]
    ),
}
SMOOTH = {
    "transport": lambda: periodic("u_t + u_x = 0", "sin(pi*x)"),
    "a kink that is only carried": lambda: periodic("u_t + u_x = 0", "max(0, 1 - 4*x^2)"),
    "breaking at 0.53": lambda: periodic(BURGERS, "0.6*sin(pi*x)"),
    "damped before it breaks": lambda: periodic("u_t + u*u_x = -4*u", "sin(pi*x)"),
    "forced to stay smooth": lambda: manufactured(
        LINE, BURGERS, "2*sin(pi*x - t)", [PERIODIC, "u(x, 0) = 2*sin(pi*x)"]
    ),
    "viscous": lambda: periodic("u_t + u*u_x = 0.01*u_xx", "where(x < 0, 1, 0)"),
    "a ripple": lambda: channel("1 + 0.01*cos(pi*x)"),
    "a plucked string": lambda: problem(LINE, "u_tt = u_xx", [*STRING, "u(x, 0) = 1 - abs(x)"]),
    "a gentle Hamiltonian": lambda: periodic("u_t + u_x^2/2 = 0", "0.1*cos(pi*x)"),
    "a wet medium": lambda: periodic("u_t = diff(u*u_x, x)", "where(x < 0, 1, 0.1)"),
    "a medium filled by a source": lambda: manufactured(LINE, "u_t = diff(u*u_x, x)", "t*(2 + x)"),
}


@pytest.mark.parametrize("name", [*WITH_FRONTS, *SMOOTH])
def test_fronts_are_foreseen(name):
    assert (WITH_FRONTS | SMOOTH)[name]().has_fronts == (name in WITH_FRONTS)


@pytest.mark.parametrize(
    ("equation", "density", "flux", "source"),
    [
        (BURGERS, lambda x, u: u, lambda x, u: u**2 / 2, lambda x, u: 0 * u),
        ("u_t + 2*u*u_x = 0", lambda x, u: u, lambda x, u: u**2, lambda x, u: 0 * u),
        ("u*u_t + u^2*u_x = u", lambda x, u: u**2 / 2, lambda x, u: u**3 / 3, lambda x, u: u),
        ("u_t + u_x/(1 + u) = 0", lambda x, u: u, lambda x, u: np.log(1 + u), lambda x, u: 0 * u),
        ("u_t + (2 + x)*u*u_x = 0", lambda x, u: u, lambda x, u: (2 + x) * u**2 / 2, lambda x, u: u**2 / 2),
        ("u_t + where(x < 0, 1, 2)*u_x = 0", lambda x, u: u / (1 + (x > 0)), lambda x, u: u, lambda x, u: 0 * u),
    ],
)
def test_a_scalar_equation_implies_its_flux(equation, density, flux, source):
    scalar = inflow(equation, "where(x < 0, 1, 0)", "1")
    law, x, u = conservation_law(scalar), np.linspace(-0.9, 0.9, 6), np.linspace(0.1, 1, 6)
    formulas = [law.fluxes[1][0], law.fluxes[0][0], law.sources[0]]
    found = evaluate(formulas, np.column_stack([x, 0 * x]), {values_of(scalar)[0]: u})
    assert pytest.approx(np.array([density(x, u), flux(x, u), source(x, u)]), abs=1e-12) == found.T


@pytest.mark.parametrize("equation", ["u_t = laplace(u^2)", "u_t = 2*u*u_xx + 2*u_x^2"])
def test_diffusion_is_found_in_any_spelling(equation):
    medium = porous(equation)
    law, fields = conservation_law(medium), {values_of(medium)[0]: 0.3, slopes_of(medium, 0)[0]: 0.7}
    assert evaluate([law.fluxes[0][0], law.sources[0]], np.ones((1, 2)), fields)[0] == pytest.approx([-0.42, 0])


def test_a_system_implies_no_flux():
    assert conservation_law(channel("1", equations=["h_t + diff(h*u, x) = 0", "u_t + u*u_x + h_x = 0"])) is None


def test_shallow_water_has_speeds_u_and_root_h():
    water = channel("4", "0.5*(1 - x^2)")
    speeds = Characteristics(water).speeds_on(initial_values(water), np.zeros((1, 2)), np.array([1.0, 0]))
    assert speeds[0] == pytest.approx([-1.5, 2.5])
