"""Where a flow's pressure has no bound, and which of its waves resonate."""

import numpy as np
import pytest

import pdebench
from pdebench.solving.probes import probe_points
from tests.helpers import SQUARE, problem

STOKES = ["p_x = laplace(u)", "p_y = laplace(v)", "u_x + v_y = 0"]
WALLS = ["u = 0 on rest", "v = 0 on rest"]
INLET = ["u = y*(1 - y) on x = 0", "v = 0 on x = 0"]


def stokes(conditions, equations=STOKES, domain=SQUARE, **keys):
    return problem(domain, equations, conditions, unknowns="[u, v, p]", **keys)


@pytest.mark.parametrize(
    ("conditions", "region", "corners"),
    [
        (["u = (x*(1 - x))^2 on y = 1", "v = 0 on y = 1"], None, []),
        (["u = x*(1 - x)^2 on y = 1", "v = 0 on y = 1"], None, [(0, 1)]),
        (["u = 1 on y = 1", "v = 0 on y = 1"], None, [(0, 1), (1, 1)]),
        ([*INLET, "u_x = p on x = 1", "v_x = 0 on x = 1"], None, []),
        ([*INLET, "2*u_x = p on x = 1", "v_x + u_y = 0 on x = 1"], None, [(1, 0), (1, 1)]),
        ([*INLET, "p = 0 on x = 1", "v = 0 on x = 1"], "x < 0.5 or y < 0.5", [(0.5, 0.5)]),
        (
            [*INLET, "p = 0 on x = 1", "v = 0 on x = 1 or (y = 0 and x > 0.5)", "u_y = 0 on y = 0 and x > 0.5"],
            None,
            [(0.5, 0)],
        ),
    ],
    ids=["smooth lid", "kinked lid", "sliding lid", "open outlet", "free outlet", "step", "stick and slip"],
)
def test_the_corners_are_found(conditions, region, corners):
    posed = stokes([*conditions, *WALLS], **({"region": region} if region else {}))
    found = sorted((c.position[0], c.position[1]) for c in posed.clashes if c.jump)
    assert np.round(found, 9).tolist() == [list(corner) for corner in corners]


@pytest.mark.slow
def test_a_logarithmic_pressure_is_right_outside_its_zone():
    """The stream function r² θ is biharmonic. Its vorticity is -4θ, to which the pressure 4 log r is conjugate."""
    sides = ["u = x on y = 0", "v = 0 on y = 0", "u = pi*y on x = 0", "v = y on x = 0"]
    angle = "2*atan(y/(sqrt(x^2 + y^2) + x))"
    rest = [f"u = x + 2*y*{angle} on rest", f"v = y - 2*x*{angle} on rest", "p(1, 0) = 0"]
    solution = pdebench.solve(posed := stokes([*sides, *rest]), "fdm")
    assert solution.status == "converged"
    x, y = probe_points(posed, 1000, seed=7).T
    assert solution["p"](x=x, y=y) == pytest.approx(4 * np.log(np.hypot(x, y)), abs=solution.tols["p"])


@pytest.mark.parametrize(("size", "viscosity", "scale"), [(1, 1, 1), (1e-3, 1e-3, 1), (1, 50, -1e6)])
def test_the_resonant_waves_of_a_flow_do_not_depend_on_units(size, viscosity, scale):
    """With a force of k² u, waves up to k resonate."""
    equations = [f"p_{x} = {viscosity}*(laplace({w}) + (20/{size})^2*{w})" for w, x in ("ux", "vy")]
    box = f"{{x: [0, {size}], y: [0, {size}]}}"
    posed = stokes(["u = 0 on boundary", "v = 0 on boundary"], [*equations, f"{scale}*(u_x + v_y) = 0"], box)
    assert posed.modes.amplifies
    assert (size * posed.modes.wavenumbers >= 20).all() and (size * posed.modes.wavenumbers < 24).all()
    assert not stokes(WALLS, [e.replace("20/", "0/") for e in equations] + STOKES[2:], box).modes.amplifies
