"""What a hyperbolic problem must state: a condition for each wave that enters, and its conserved quantities."""

import numpy as np
import pytest

import pdebench
from tests.fronts import LINE, channel, gas, periodic
from tests.helpers import problem

SOD, FAST = ((1, 0, 1), (0.125, 0, 0.1)), ((1, 3, 1), (0.5, 3, 0.5))
WALLS, SUPERSONIC = ["u(0, t) = 0", "u(1, t) = 0"], ["rho(0, t) = 1", "u(0, t) = 3", "p(0, t) = 1"]
PRIMITIVE = ["h_t + diff(h*u, x) = 0", "u_t + u*u_x + h_x = 0"]


def burgers(start, *ends):
    return problem(LINE, "u_t + u*u_x = 0", [f"u(x, 0) = {start}", *ends])


TAKEN = {
    "walls": lambda: gas(SOD, ends=WALLS),
    "open ends": lambda: gas(SOD, ends=["u_x(0, t) = 0", "u_x(1, t) = 0"]),
    "a supersonic stream": lambda: gas(FAST, ends=SUPERSONIC),
    "a subsonic stream": lambda: gas(
        ((1, 0.5, 1), (0.5, 0.5, 1)), ends=["rho(0, t) = 1", "u(0, t) = 0.5", "p(1, t) = 1"]
    ),
    "a torrent on a dry bed": lambda: channel("0", ends=["h(-1, t) = 1", "u(-1, t) = 2", "u(1, t) = 0"]),
    "two inflows": lambda: burgers("-sign(x)", "u(-1, t) = 1", "u(1, t) = -1"),
    "two outflows": lambda: burgers("sign(x)"),
    "an end at rest": lambda: burgers("where(x < 0, 1, 0)", "u(-1, t) = 1", "u(1, t) = 0"),
    "a smooth system in any form": lambda: channel("1 + cos(pi*x)/2", equations=PRIMITIVE),
    "a flux with a kink": lambda: periodic("u_t + diff(max(u, 0)^2 + abs(u), x) = 0", "sign(x)"),
}
REFUSED = {
    "one wall": (lambda: gas(SOD, ends=WALLS[:1]), "Missing condition: x = 1 takes 1 "),
    "too much at a wall": (lambda: gas(SOD, ends=[*WALLS, "p(0, t) = 1", "rho(0, t) = 1"]), "x = 0 takes 1 .* has 3"),
    "too little at an inflow": (lambda: gas(FAST, ends=SUPERSONIC[:2]), "Missing condition: x = 0 takes 3 "),
    "a supersonic outflow": (lambda: gas(FAST, ends=[*SUPERSONIC, "p(1, t) = 1"]), "Surplus condition: x = 1 takes 0 "),
    "an outflow": (lambda: burgers("2 - sign(x)", "u(-1, t) = 3", "u(1, t) = 1"), "Surplus condition: x = 1"),
    "a jump without its conserved quantities": (
        lambda: channel("where(x < 0, 1, 0.2)", equations=PRIMITIVE),
        r"line \d+: .* not in conservation form: an unknown multiplies u_x.* diff\(U, t\) \+ diff\(F, x\) = S",
    ),
}


@pytest.mark.parametrize("name", TAKEN)
def test_well_posed_problems_load(name):
    assert TAKEN[name]().evolution


@pytest.mark.parametrize("name", REFUSED)
def test_others_are_refused_with_the_cause(name):
    make, message = REFUSED[name]
    with pytest.raises(pdebench.ProblemError, match=message):
        make()


def test_a_smooth_flow_may_enter_at_both_ends():
    conditions = ["u(-1, t) = -sin(exp(t))", "u(1, t) = sin(exp(t))", "u(x, 0) = sin(x)"]
    solution = pdebench.solve(problem(LINE, "u_t = x*u_x", conditions), "fdm")
    assert (solution.status, solution.norm) == ("converged", "max")
    assert solution["u"](x=0.5, t=0.5) == pytest.approx(np.sin(0.5 * np.exp(0.5)), abs=1e-6)
