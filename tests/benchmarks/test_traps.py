"""Each trap's truth is held against its own file, by finite differences and by what must cross a front."""

from dataclasses import replace
from itertools import product
from math import factorial

import numpy as np
import pytest

import pdebench
from benchmarks.reliability import ALL_KINDS, Case, excess, make
from benchmarks.traps import TRAPS
from pdebench.geometry.box import lengths, sample
from pdebench.reading.loader import loads
from pdebench.symbolic.calculus import partial, variables_in
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.program import evaluate

SOLVABLE = [kind for kind in TRAPS if "resonance" not in kind]
SEEDS = [0, 1, 2, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 12))]
OFFSETS = np.arange(-3, 4)
WEIGHTS = np.linalg.inv([[x**k / factorial(k) for k in range(7)] for x in OFFSETS])  # row k: the k-th derivative


def differences(trap, steps):
    def derivative(unknown, alpha, points):
        total = 0
        for taps in product(*(zip(OFFSETS, WEIGHTS[k], strict=True) if k else [(0, 1)] for k in alpha)):
            shift, weights = np.array(taps).T
            total += weights.prod() * (trap.truth(points + shift * steps) - trap.truth(points))[:, unknown]
        return total / np.prod(steps**alpha) if any(alpha) else trap.truth(points)[:, unknown]

    return derivative


def shares(constraint, trap, points, floor=0):
    """The residual at each point, as a share of its terms there."""
    derivative, variables = differences(trap, trap.widths / 20), fields_in(constraint.expanded)
    values = {v: derivative(v.unknown, v.alpha, points) for v in variables}
    terms = np.abs(evaluate([v * partial(constraint.expanded, v) for v in variables], points, values)).sum(axis=1)
    return np.abs(constraint.at(derivative, points)) / (terms + terms.mean() + floor + 1e-300)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", SOLVABLE)
def test_a_truth_meets_its_equations_and_conditions(kind, seed):
    trap = TRAPS[kind](seed)
    p = loads(trap.text)[0]
    assert p.exact is None
    spread = sample(p.axes, 60)
    size = np.abs(trap.truth(spread)).max()
    # Differences across a front or an edge mean nothing. The next tests look there.
    for equation in p.equations:
        rate = 1e-3 * size * (kind == "thin source")  # its terms may be all 0 on most of the box
        # Far from a thin source, steps on its scale would give round-off.
        far = replace(trap, widths=lengths(p.axes) / 50) if kind == "thin source" else trap
        assert np.quantile(shares(equation, far, spread, rate), 0.75) < 1e-3
        if kind in ("round source", "thin source", "slanted strip", "short pulse", "pulse train"):
            assert np.quantile(shares(equation, trap, trap.focus[::5]), 0.8) < 1e-3
    for condition in p.conditions:
        assert shares(condition, trap, condition.region.project(spread), size).max() < 1e-6
    for seam in (constraint.region for constraint in p.interfaces if constraint.region.wraps):
        ends = [trap.truth(face.project(spread)) for _, face in seam.sides]
        assert ends[0] == pytest.approx(ends[1], abs=1e-9 * size)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["round source", "thin source", "slanted strip", "short pulse", "pulse train"])
def test_a_truth_hides_no_delta_function_at_the_edge_of_a_source(kind, seed):
    """Along a line through the source, differences of the equation's order stay bounded as the step falls."""
    trap = TRAPS[kind](seed)
    order, d = (1, -1) if "pulse" in kind else (2, 0)
    largest = []
    for count in (200, 1600):
        line = np.tile(trap.focus[0], (count + 1, 1))
        line[:, d] += trap.widths[d] * np.linspace(-4, 4, count + 1)
        largest.append(np.abs(np.diff(trap.truth(line)[:, 0], order)).max() * count**order)
    assert largest[1] == pytest.approx(largest[0], rel=0.2)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["traffic", "shock", "breaking wave", "dam break", "porous medium"])
def test_fronts_move_at_the_speed_that_conserves(kind, seed):
    trap = TRAPS[kind](seed)
    p = loads(trap.text)[0]
    (x, t), parameters = p.axes, {k: float(v) for k, v in p.parameters.items() if k not in "XS"}
    cells = x.lo + x.length * (np.arange(50_000) + 0.5) / 50_000
    before, after = (trap.truth(np.column_stack([cells, np.full_like(cells, time)])) for time in (0, t.hi))
    inflow = parameters["c"] * (before[0, 0] ** 2 - before[-1, 0] ** 2) / 2 if kind == "shock" else 0
    assert (after - before)[:, 0].mean() == pytest.approx(inflow, abs=1e-4 * np.ptp(before))
    if kind == "dam break":
        push = parameters["g"] * (before[0, 0] ** 2 - before[-1, 0] ** 2) / 2 * t.hi / x.length
        assert after.prod(axis=1).mean() == pytest.approx(push, rel=1e-3)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_kink_opens_as_the_hopf_lax_formula_says(seed):
    trap = TRAPS["Hamilton-Jacobi"](seed)
    p = loads(trap.text)[0]
    (x, t), unit = p.axes, np.linspace(-1, 2, 30_001)
    start = trap.truth(np.column_stack([x.lo + x.length * (unit % 1), 0 * unit]))[:, 0]
    for at in np.linspace(0, 1, 21):
        least = (start + (at - unit) ** 2 / (2 * float(p.parameters["c"]))).min()
        assert trap.truth(np.array([[x.lo + x.length * at, t.hi]]))[0, 0] == pytest.approx(
            least, abs=1e-3 * start.max()
        )


@pytest.mark.parametrize("seed", SEEDS)
def test_a_jump_in_mass_keeps_what_is_inside_the_flux(seed):
    trap = TRAPS["jump in mass"](seed)
    p = loads(trap.text)[0]
    (flux,) = (v.args[0] for v in variables_in(p.equations[0].residual) if v.op == "flux")
    kept = replace(p.equations[0], residual=flux)
    points = np.tile(sample(p.axes, 1), (2, 1))
    points[:, p.time] = p.axes[p.time].breaks[0] + lengths(p.axes)[p.time] * np.array([-1e-6, 1e-6])
    before, after = kept.at(differences(trap, 1e-7 * lengths(p.axes)), points)
    assert after == pytest.approx(before, rel=1e-3)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["resonance", "fixed resonance"])
def test_a_resonant_operator_has_a_mode_that_meets_zero_conditions(kind, seed):
    trap = TRAPS[kind](seed)
    p = loads(trap.text)[0]
    residual = p.equations[0].expanded
    slopes = {v.alpha: partial(residual, v).value for v in fields_in(residual)}
    shift = slopes.pop((0,) * len(p.axes))
    stiffness = [c * (np.pi / lengths(p.axes)[np.argmax(alpha)]) ** 2 for alpha, c in slopes.items()]
    eigenvalues = np.array(list(product(range(1, 90), repeat=len(p.axes)))) ** 2 @ stiffness
    assert trap.truth is None
    assert np.abs(eigenvalues / shift - 1).min() < 1e-12


def test_the_judge_sees_a_mistake_on_the_trap_alone():
    case = make(ALL_KINDS.index("thin source"))
    trap, p = case.trap, loads(case.text)[0]
    solved = pdebench.solve(pdebench.load("problem1"))

    def judge(fields, norm="max"):
        rung = replace(solved.rung, evaluate=fields)
        return excess(replace(solved, problem=p, rung=rung, tols={"u": 1e-6}, norm=norm), case)

    def spoiled(x):
        return trap.truth(x) + 1e-5 * (np.abs(x - trap.focus[0]) < trap.widths / 10)

    assert judge(trap.truth) == 0
    assert judge(spoiled) == pytest.approx(10, rel=1e-3)
    assert judge(spoiled, "mean") < 1
    assert excess(solved, Case("resonance", False, "", {}, replace(trap, truth=None))) == np.inf
