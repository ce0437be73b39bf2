"""The audit of fronts, on candidates in closed form."""

from functools import cache

import numpy as np
import pytest

from pdebench.solving.audit.fronts import front_fault
from tests.fronts import (
    LINE,
    PERIODIC_PLANE,
    PLANE,
    as_fields,
    barenblatt,
    channel,
    hopf_lax,
    inflow,
    periodic,
    porous,
    ray,
    stoker,
)
from tests.helpers import problem

BALANCE, FAN = "does not balance", "open into a fan"


def step(s, width=1e-9):
    return (1 + np.tanh(s / width)) / 2


def shock():
    return inflow("u_t + u*u_x = 0", "where(x < 0, 1, 0)", "1")


def traffic():
    return periodic("u_t + diff(u*(1 - u), x) = 0", "where(x < 0, 1, 0)")


def oil():
    return inflow("u_t + diff(u^2/(u^2 + (1 - u)^2), x) = 0", "where(x < 0, 1, 0)", "1")


def oil_solution(x, t, last=0.5**0.5):
    """A fan down to `last`, then a jump that balances."""
    u = np.linspace(1, last, 500)
    total = u**2 + (1 - u) ** 2
    return np.interp(ray(x, t), 2 * u * (1 - u) / total**2, u) * step(last / total[-1] * t - x, 0.003)


def kink():
    return periodic("u_t + u_x^2/2 = 0", "abs(x)")


def dam():
    return channel("where(x < 0, 1, 0.2)")


def hydraulic_jump(sign):
    """Depths 1 and 2 with the discharge √3 balance at rest. Water may only jump up."""
    depth = f"where({sign}*x < 0, 1, 2)"
    return channel(depth, f"sqrt(3)/{depth}", ends=["h(-1, t) = h(1, t)", "u(-1, t) = u(1, t)"])


def stripes():
    """Along s = x + y this is u_t + (2 - 1) u u_s = 0, with a shock at s = 0 and a fan at s = 1."""
    start = "u(x, y, 0) = where(sin(pi*(x + y)) < 0, 1, -1)"
    return problem(PLANE, "u_t + 2*u*u_x - u*u_y = 0", [*PERIODIC_PLANE, start])


def disc():
    return problem(PLANE, "u_t + u_x = 0", [*PERIODIC_PLANE, "u(x, y, 0) = where(x^2 + y^2 < 0.16, 1, 0)"])


def cone():
    return problem(PLANE, "u_t + (u_x^2 + u_y^2)/2 = 0", [*PERIODIC_PLANE, "u(x, y, 0) = abs(x) + abs(y)"])


def string():
    conditions = ["u(-1, t) = 0", "u(1, t) = 0", "u_t(x, 0) = 0", "u(x, 0) = where(abs(x) < 0.2, 1, 0)"]
    return problem(LINE, "u_tt = u_xx", conditions)


def steep_medium():
    conditions = ["u(-6, t) = 0", "u(6, t) = 0", "u(x, 1) = max(0, 1 - 2*x^2/45)^0.125"]
    return problem("{x: [-6, 6], t: [1, 4]}", "u_t = laplace(u^9)", conditions)


@cache
def walled_medium():
    """The porous medium behind walls where its front starts, which keeps the mass."""
    nodes, dx = np.linspace(-(12**0.5), 12**0.5, 101, retstep=True)
    history = [barenblatt(nodes[1:] - dx / 2, 1.0)]
    for _ in range(2000):
        history.append(history[-1] + np.diff(np.pad(history[-1] ** 2, 1, "edge"), 2) / dx**2 / 2000)
    return nodes, np.array(history)


def piled_up(x, t):
    nodes, history = walled_medium()
    cell = np.clip(np.searchsorted(nodes, x) - 1, 0, 99)
    return history[np.rint((t - 1) * 2000).astype(int), cell] * (x**2 < 12)


RIGHT = {
    "a shock": (shock, lambda x, t: step(t / 2 - x)),
    "a smeared and shifted shock": (shock, lambda x, t: step(t / 2 - x + 0.001, 0.002)),
    "a fan and a standing shock": (traffic, lambda x, t: np.clip((1 - ray(x, t)) / 2, 0, 1)),
    "a shock joined to a fan": (oil, oil_solution),
    "a viscosity solution": (kink, hopf_lax),
    "a viscosity solution in 2D": (cone, lambda x, y, t: hopf_lax(x, t) + hopf_lax(y, t)),
    "a dam break": (dam, stoker),
    "a free front": (porous, barenblatt),
    "a steep free front": (steep_medium, lambda x, t: t**-0.1 * np.maximum(0, 1 - 2 * x**2 / 45 / t**0.2) ** 0.125),
    "slanted fronts": (stripes, lambda x, y, t: np.clip(ray((x + y) % 2 - 1, t), -1, 1)),
    "a carried disc": (disc, lambda x, y, t: step(0.4 - np.hypot(x - t, y), 0.001)),
    "a wave": (string, lambda x, t: (step(0.2 - np.abs(x - t)) + step(0.2 - np.abs(x + t))) / 2),
}
WRONG = {
    "a frozen shock": (shock, lambda x, t: step(-x), BALANCE),
    "a shock that is 10% fast": (shock, lambda x, t: step(0.55 * t - x, 0.002), BALANCE),
    "frozen traffic": (traffic, lambda x, t: step(-x), FAN),
    "frozen and smeared traffic": (traffic, lambda x, t: step(-x, 0.01), FAN),
    "a shock without its fan": (oil, lambda x, t: step(t - x), FAN),
    "a fan that stops short": (oil, lambda x, t: oil_solution(x, t, 0.9), FAN),
    "a frozen kink": (kink, lambda x, t: np.abs(x) - t / 2, FAN),
    "frozen kinks in 2D": (cone, lambda x, y, t: np.abs(x) + np.abs(y) - t, FAN),
    "a peak that does not sink": (lambda: periodic("u_t + u_x^2/2 = 0", "-abs(x)"), lambda x, t: -np.abs(x), BALANCE),
    "a dam that holds": (dam, lambda x, t: (0.2 + 0.8 * step(-x), 0 * x), BALANCE),
    "water that jumps down": (lambda: hydraulic_jump(-1), lambda x, t: (1 + step(-x), 3**0.5 / (1 + step(-x))), FAN),
    "a medium that stands still": (porous, lambda x, t: barenblatt(x, 1.0), BALANCE),
    "a medium cut off at its front": (porous, lambda x, t: barenblatt(x, t) * (x**2 < 12), BALANCE),
    "a medium piled up at its front": (porous, piled_up, "stays sharp"),
    "frozen slanted fronts": (stripes, lambda x, y, t: np.sign((x + y) % 2 - 1), FAN),
    "a frozen disc": (disc, lambda x, y, t: step(0.4 - np.hypot(x, y)), BALANCE),
    "a frozen wave": (string, lambda x, t: step(0.2 - np.abs(x)), BALANCE),
}


def fault(make, candidate):
    posed = make()
    return front_fault(posed, as_fields(candidate), np.full(len(posed.unknowns), 1e-3))


@pytest.mark.parametrize("name", RIGHT)
def test_entropy_solutions_pass(name):
    assert fault(*RIGHT[name]) is None


@pytest.mark.parametrize("name", WRONG)
def test_wrong_fronts_are_named(name):
    make, candidate, cause = WRONG[name]
    assert cause in (fault(make, candidate) or "")


def test_a_problem_without_fronts_is_not_sampled():
    def never(points):
        raise AssertionError

    assert front_fault(periodic("u_t + u*u_x = 0.01*u_xx", "sin(pi*x)"), never, np.ones(1)) is None
