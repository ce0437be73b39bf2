"""The scheme for fronts on one grid, against entropy solutions."""

import numpy as np
import pytest

from pdebench.errors import SolveError, Unsupported
from pdebench.fdm.fronts import method
from pdebench.solving.audit.fronts import front_fault
from pdebench.solving.goal import Goal, OutOfTime
from pdebench.solving.options import FdmOptions
from tests.fronts import (
    LINE,
    PERIODIC,
    PERIODIC_PLANE,
    PLANE,
    barenblatt,
    broken_sine,
    buckley_leverett,
    channel,
    gas,
    gas_solution,
    hopf_lax,
    inflow,
    mean_error,
    periodic,
    porous,
    ray,
    stoker,
)
from tests.helpers import problem

UNIT = "{x: [0, 1], t: [0, 1]}"
BORE = 3**0.5  # the speed and the discharge of a bore of depth 2 on still water of depth 1
SOD, BLAST = ((1, 0, 1), (0.125, 0, 0.1)), ((1, 0, 1000), (1, 0, 0.01))


def rung(posed, points, goal=None):
    with np.errstate(all="ignore"):
        return next(method.rungs(posed.blind(), FdmOptions(points=points), goal or Goal()))


def entering(equation, value="1"):
    return problem(UNIT, equation, [f"u(0, t) = {value}", "u(x, 0) = 0"])


def osher(flux, left, right):
    """A scalar Riemann problem for any flux: u(x/t) is where flux(u) − u x/t is least, or greatest if u falls."""
    u, rays = np.linspace(left, right, 400), np.linspace(-2, 2, 2001)
    table = u[(np.sign(right - left) * (flux(u) - rays[:, None] * u)).argmin(axis=1)]
    return lambda x, t: np.interp(ray(x, t), rays, table)


def pulse(s):
    return 1.0 * (np.abs(s) < 0.2)


def bore(x, t):
    return 1 + (x + 1 < BORE * t), BORE / 2 * (x + 1 < BORE * t)


def wetting(x, t):
    return np.maximum(0, t / 4 - x / 2)


CASES = {
    "a fan and a standing shock": (
        lambda: periodic("u_t + diff(u*(1 - u), x) = 0", "where(x < 0, 1, 0)"),
        lambda x, t: np.clip((1 - ray(x, t)) / 2, 0, 1),
    ),
    "a sine that breaks": (
        lambda: problem("{x: [-1, 1], t: [0, 1]}", "u_t + u*u_x = 0", [PERIODIC, "u(x, 0) = -sin(pi*x)"]),
        broken_sine,
    ),
    "Buckley-Leverett": (
        lambda: problem(
            "{x: [0, 1], t: [0, 0.5]}", "u_t + diff(u^2/(u^2 + (1 - u)^2), x) = 0", ["u(0, t) = 1", "u(x, 0) = 0"]
        ),
        buckley_leverett,
    ),
    "a flux that turns many times": (
        lambda: inflow("u_t + diff(sin(u), x) = 0", "where(x < 0, 0.05, 12.5)", "0.05"),
        osher(np.sin, 0.05, 12.5),
    ),
    "a density that is not linear": (lambda: entering("diff(u + u/(1 + u), t) + u_x = 0"), lambda x, t: x < t / 1.5),
    "a varying speed and a source": (
        lambda: entering("u_t + (1 + x)*u_x = -u"),
        lambda x, t: (np.log1p(x) < t) / (1 + x),
    ),
    "a speed that jumps": (
        lambda: entering("u_t + where(x < 0.3, 1, 0.5)*u_x = 0"),
        lambda x, t: np.where(x < 0.3, x, 2 * x - 0.3) < t,
    ),
    "a pulse at the inflow": (
        lambda: entering("u_t + u_x = 0", "where(0.2 < t < 0.6, 1, 0)"),
        lambda x, t: pulse(t - x - 0.4),
    ),
    "backward, with time first": (
        lambda: problem("{t: [0, 1], x: [-1, 1]}", "u_t = u*u_x", ["u(t, -1) = 1", "u(1, x) = where(x < 0, 1, 0)"]),
        lambda t, x: x < (1 - t) / 2,
    ),
    "a dam": (lambda: channel("where(x < 0, 1, 0.2)"), stoker),
    "a given discharge": (lambda: channel("1", ends=["h(-1, t)*u(-1, t) = sqrt(3)", "u(1, t) = 0"]), bore),
    "a given depth": (lambda: channel("1", ends=["h(-1, t) = 2", "u(1, t) = 0"]), bore),
    "Sod": (lambda: gas(SOD), lambda x, t: gas_solution(SOD, x, t)),
    "a blast": (lambda: gas(BLAST, "{x: [0, 1], t: [0, 0.012]}"), lambda x, t: gas_solution(BLAST, x, t)),
    "a damped wave": (
        lambda: problem(
            LINE,
            "u_tt + 2*u_t = u_xx - u",
            [PERIODIC, "u(x, 0) = where(abs(x) < 0.2, 1, 0)", "u_t(x, 0) = where(abs(x) < 0.2, -1, 0)"],
        ),
        lambda x, t: np.exp(-t) * (pulse(x - t) + pulse(x + t)) / 2,
    ),
    "a wave that is absorbed": (
        lambda: problem(
            UNIT, "u_tt = 4*u_xx", ["u(0, t) = 1", "u_t(1, t) + 2*u_x(1, t) = 0", "u(x, 0) = 0", "u_t(x, 0) = 0"]
        ),
        lambda x, t: x < 2 * t,
    ),
    "a viscosity solution": (lambda: periodic("u_t + u_x^2/2 = 0", "abs(x)"), hopf_lax),
    "Barenblatt": (porous, barenblatt),
    "a flux into a dry medium": (
        lambda: problem(UNIT, "u_t = diff(u*u_x, x)", ["u(0, t)*u_x(0, t) = -t/8", "u_x(1, t) = 0", "u(x, 0) = 0"]),
        wetting,
    ),
    "a front with a reaction": (
        lambda: problem(
            "{x: [-10, 10], t: [0, 5]}",
            "u_t = diff(2*u*u_x, x) + u*(1 - u)",
            ["u(-10, t) = 1 - exp(-5 - t/2)", "u(10, t) = 0", "u(x, 0) = max(0, 1 - exp(x/2))"],
        ),
        lambda x, t: np.maximum(0, 1 - np.exp((x - t) / 2)),
    ),
    "a radial medium": (
        lambda: problem(
            "{r: [0, 6], t: [1, 3]}",
            "u_t = diff(2*r*u*u_r, r)/r",
            ["u_r(0, t) = 0", "u(6, t) = 0", "u(r, 1) = max(0, 1 - r^2/16)"],
        ),
        lambda r, t: np.maximum(0, t**-0.5 - r**2 / (16 * t)),
    ),
    "a corner of two shocks": (
        lambda: problem(
            PLANE,
            "u_t + u*u_x + u*u_y = 0",
            [
                "u(-1, y, t) = where(y < t/2, 1, 0)",
                "u(x, -1, t) = where(x < t/2, 1, 0)",
                "u(x, y, 0) = where(x < 0 and y < 0, 1, 0)",
            ],
        ),
        lambda x, y, t: np.maximum(x, y) < t / 2,
    ),
    "an eikonal": (
        lambda: problem(
            PLANE, "u_t + sqrt(u_x^2 + u_y^2) = 0", [*PERIODIC_PLANE, "u(x, y, 0) = min(0.4, sqrt(x^2 + y^2))"]
        ),
        lambda x, y, t: np.clip(np.hypot(x, y) - t, 0, 0.4),
    ),
    "Barenblatt in 2D": (
        lambda: problem(
            "{x: [-1, 1], y: [-1, 1], t: [1, 3]}",
            "36*u_t = laplace(u^2)",
            [*PERIODIC_PLANE, "u(x, y, 1) = max(0, 1 - 2.25*(x^2 + y^2))"],
        ),
        lambda x, y, t: np.maximum(0, t**-0.5 - 2.25 * (x**2 + y**2) / t),
    ),
}


SLOW = [
    "a density that is not linear",
    "a blast",
    "a given depth",
    "a front with a reaction",
    "an eikonal",
    "a pulse at the inflow",
    "a damped wave",
]


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in CASES])
def test_the_mean_error_is_that_of_a_few_cells_and_falls(name):
    make, solution = CASES[name]
    posed = make()
    cells = 128 if len(posed.axes) == 2 else 64
    coarse, fine = (rung(posed, n + 1).evaluate for n in (cells // 2, cells))
    errors = [mean_error(posed, fields, solution) for fields in (coarse, fine)]
    assert errors[1] < min(2.5 / cells, errors[0] / 1.6)
    assert (
        front_fault(posed, fine, np.full(len(posed.unknowns), 1e-3 * np.ptp(fine(posed.interior.sample(99).points))))
        is None
    )


def test_smooth_transport_is_of_high_order():
    posed, errors = periodic("u_t + u_x = 0", "sin(pi*x)"), []
    for cells in (16, 32):
        x = -1 + (2 * np.arange(cells) + 1) / cells
        values = rung(posed, cells + 1).evaluate(np.column_stack([x, np.full(cells, 0.5)]))
        errors.append(np.abs(values[:, 0] - np.sin(np.pi * (x - 0.5))).max())
    assert errors[1] < errors[0] / 7  # the time steps' third order


def test_walls_keep_the_water_and_a_dry_bed_stays_at_0():
    posed = problem(
        "{x: [-1, 1], t: [0, 3]}",
        ["h_t + diff(h*u, x) = 0", "diff(h*u, t) + diff(h*u^2 + h^2/2, x) = 0"],
        ["h(x, 0) = where(x < 0, 1, 0)", "u(x, 0) = 0", "u(-1, t) = 0", "u(1, t) = 0"],
        unknowns="[h, u]",
    )
    fields, x = rung(posed, 101).evaluate, np.linspace(-0.99, 0.99, 100)
    early, last = (fields(np.column_stack([x, np.full(100, t)]))[:, 0] for t in (0.3, 3))
    assert np.abs(early - (2 - np.clip(x / 0.3, -1, 2)) ** 2 / 9).mean() < 0.01  # Ritter's solution
    assert early.min() > -1e-7
    assert last.mean() == pytest.approx(0.5, abs=1e-6)


def test_nothing_rings_where_two_materials_meet():
    fields = rung(entering("u_t + where(x < 0.3, 1, 0.1)*u_x = 0"), 65).evaluate
    assert fields(np.column_stack([np.linspace(0.2, 0.31, 50), np.ones(50)])) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("source", ["where(abs(x - 0.3) < 1e-6 and t > 0.1, 5e5, 0)", "1e4*exp(-pi*(1e4*(x - 0.3))^2)"])
def test_a_source_narrower_than_a_cell_keeps_its_integral(source):
    fields = rung(entering(f"u_t + u_x = {source}"), 65).evaluate
    assert fields(np.array([[0.6, 1.0]]))[0, 0] == pytest.approx(2, abs=0.01)


def test_a_short_pulse_at_the_inflow_keeps_its_integral():
    fields = rung(entering("u_t + u_x = 0", "1 + 1e3*exp(-pi*(1e4*(t - 0.5))^2)"), 65).evaluate
    values = fields(np.column_stack([np.linspace(0.005, 0.595, 60), np.full(60, 0.8)]))
    assert 0.01 * (values - 1).sum() == pytest.approx(0.1, rel=0.05)


def test_diffusion_takes_steps_in_proportion_to_the_cells():
    assert rung(porous(), 513).steps < 200  # Euler's method would need 7,000


def test_the_history_does_not_grow_with_the_steps():
    posed = problem("{x: [0, 1], t: [0, 24]}", "u_t + u_x = 0", ["u(0, t) = 1", "u(x, 0) = 0"])
    states_that_fit = 500  # the front leaves after a hundred steps
    solved = rung(posed, 65, Goal(memory=states_that_fit * 66 * 4))
    assert solved.steps > 4 * states_that_fit


def test_limits_hold():
    posed = periodic("u_t + u_x = 0", "sign(x)")
    with pytest.raises(MemoryError, match="grid of 100001"):
        rung(posed, 100_001, Goal(memory=1e6))
    with pytest.raises(MemoryError, match="history"):
        rung(posed, 2001, Goal(memory=1e6))
    with pytest.raises(OutOfTime):
        rung(posed, 2001, Goal(time_limit=0))


def test_a_front_that_a_stiff_source_pins_is_doubted():
    posed = inflow("u_t + u_x = -1000*u*(u - 1)*(u - 0.5)", "where(x < 0, 1, 0)", "1")
    assert "wrong speed" in rung(posed, 33).doubt(1e-3)
    assert rung(inflow("u_t + u_x = -u", "where(x < 0, 1, 0)", "1"), 33).doubt(1e-3) is None


def test_a_blow_up_is_named_with_its_time():
    with pytest.raises(SolveError, match=r"blows up at t = 0\.33"):
        rung(periodic("u_t + u_x = 3*u^2", "where(x < 0, 1, 0)"), 65)


def test_an_inflow_without_a_condition_is_named():
    posed = problem(LINE, "u_t + u*u_x = 0", ["u(1, t) = 0", "u(x, 0) = where(x < 0, 1, 0)"])
    with pytest.raises(SolveError, match="enter at x = -1"):
        rung(posed, 33)


def test_only_conservation_forms_are_taken():
    primitive = channel("1 + cos(pi*x)/2", equations=["h_t + diff(h*u, x) = 0", "u_t + u*u_x + h_x = 0"])
    assert method.applies(channel("1 + cos(pi*x)/2"))
    assert not method.applies(primitive)
    assert not method.applies(periodic("u_t = u_xx", "sign(x)"))
    with pytest.raises(Unsupported, match="conservation form"):
        rung(primitive, 33)
