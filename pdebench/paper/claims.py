"""The paper's five claims, each with the measured evidence and a verdict computed from it."""

from collections.abc import Callable, Sequence
from math import inf

import numpy as np

from pdebench.bench.records import Record
from pdebench.bench.verdicts import times
from pdebench.paper.experiments import Findings
from pdebench.paper.tables import TABLES, middle
from pdebench.report.table import Table, duration, scientific
from pdebench.solving.options import PAPER_DECAY

Claim = tuple[str, str, str]
"""The statement, the evidence and the verdict."""

_EXAMPLES = ("table1", "table2")


def verdict(tests: Sequence[bool]) -> str:
    return "holds" if all(tests) else "holds in part" if any(tests) else "does not hold"


def _error(runs: Sequence[Record]) -> float:
    return middle(r.max_error for r in runs)


def _listed(values: Sequence[object]) -> str:
    return ", ".join(map(str, values[:-1])) + f" and {values[-1]}"


def _speed(findings: Findings) -> Claim:
    pairs = [(findings.fdm(name), findings.trained(name, 50)) for name in _EXAMPLES]
    seconds = [(fdm.seconds or inf, middle(r.seconds for r in runs)) for fdm, runs in pairs]
    evidence = "; ".join(
        f"example {i}: FDM {duration(a)} for error {scientific(fdm.max_error)}, T = 50 {duration(b)} for "
        f"{scientific(_error(runs))}"
        for i, ((fdm, runs), (a, b)) in enumerate(zip(pairs, seconds, strict=True), 1)
    )
    return "1. FDM takes less time.", f"In {evidence}.", verdict([a < b for a, b in seconds])


def _correlation(findings: Findings) -> Claim:
    rho = []
    for name in TABLES:
        pairs = [(r.max_dw, r.max_error) for r in findings.runs(name, optimizer="paper") if r.max_dw and r.max_error]
        values = np.array([[float(f"{x:.9g}") for x in pair] for pair in pairs])  # steps cut to one bound are tied
        ranks = [(v[:, None] > v).sum(axis=1) + (v[:, None] == v).sum(axis=1) / 2 for v in values.T]
        rho.append(float(np.corrcoef(*ranks)[0, 1]))
    evidence = (
        f"The rank correlation of max Δw and error over each table's runs is {_listed([f'{r:.2f}' for r in rho])}"
    )
    return "2a. A smaller Δw goes with a smaller error.", f"{evidence}; 0.5 counts.", verdict([r >= 0.5 for r in rho])


def _slope(findings: Findings) -> Claim:
    def spread(runs: Sequence[Record], group: Callable[[Record], object]) -> float:
        groups = [[r.max_error or inf for r in runs if group(r) == key] for key in set(map(group, runs))]
        return middle(max(errors) / min(errors) for errors in groups)

    sweeps = [[r for r in findings.runs(name, steps=50, start="random") if "slope" in r.options] for name in _EXAMPLES]
    over_a = [spread(runs, lambda r: r.seed) for runs in sweeps]
    over_seeds = [spread(runs, lambda r: r.options["slope"]) for runs in sweeps]
    evidence = (
        f"At T = 50 in examples 1 and 2, the largest error over the smallest is {_listed(list(map(times, over_a)))} "
        f"across the slopes, and {_listed(list(map(times, over_seeds)))} across the seeds."
    )
    return (
        "2b. The slope a hardly matters.",
        evidence,
        verdict([a <= s for a, s in zip(over_a, over_seeds, strict=True)]),
    )


def _bound(findings: Findings) -> Claim:
    bounded = [_error(findings.trained(name, 50)) for name in TABLES]
    free, strict = (
        [_error(findings.runs(f"bounds{i}", bound=bound, start="random")) for i in (1, 2, 3)]
        for bound in ("none", "stop")
    )
    runs = [r for i in (1, 2, 3) for r in findings.runs(f"bounds{i}", bound="none")]
    scaled, unbounded, stopped = (
        _listed([scientific(e) if e < inf else "∞" for e in v]) for v in (bounded, free, strict)
    )
    evidence = (
        f"At T = 50 in the three examples, the error is {scaled} with steps scaled to the bound, {unbounded} with no "
        f"bound, and {stopped} when stopping at it. Of {len(runs)} unbounded runs, "
        f"{sum(r.status == 'failed' for r in runs)} diverged. Halving the error counts as a need."
    )
    return "3. Δw needs a bound.", evidence, verdict([f > 2 * b for f, b in zip(free, bounded, strict=True)])


def _signal(findings: Findings) -> Claim:
    step, small = (float(findings.published["paper"][key]) for key in ("small_step", "small_error"))
    runs = [r for name in TABLES for r in findings.runs(name, optimizer="paper") if (r.max_dw or inf) < step]
    share = np.mean([(r.max_error or inf) <= small for r in runs])
    forced = np.mean([PAPER_DECAY ** (r.steps or 0) < step for r in runs])
    evidence = (
        f"Of {len(runs)} runs with max Δw < {step:g}, {share:.0%} have an error of at most {small:g}, and the "
        f"worst has {scientific(max(r.max_error or inf for r in runs))}. In {forced:.0%} of them the bound alone "
        "forces so small a step. A share of 90% counts, and of 50% in part."
    )
    return f"4. max Δw < {step:g} signals a small error.", evidence, verdict([bool(share >= 0.9), bool(share >= 0.5)])


def _burgers(findings: Findings) -> list[Claim]:
    runs, summary = findings.trained("table3", 100), findings.case("table3").truth
    relative = [_error(findings.trained(name, 50)) / (findings.case(name).truth.size or 1) for name in TABLES]
    final, below = _error(runs) / (summary.size or 1), [r.below or 0.0 for r in runs]
    solves = (
        f"At T = 100 the error is {final:.1%} of max|u| (10% counts as solved), but the lift alone has error "
        f"{scientific(summary.lift_error)}. At T = 50 it is {relative[2]:.1%}, against {relative[0]:.1%} and "
        f"{relative[1]:.1%} in examples 1 and 2."
    )
    sign = f"The error is negative at {middle(below):.0%} of the points ({min(below):.0%} to {max(below):.0%} by seed)"
    return [
        (
            "5a. The ANN solves steady Burgers, less accurately.",
            solves,
            verdict([final <= 0.1, final <= 0.1 and relative[2] > max(relative[:2])]),
        ),
        ("5b. It approaches the solution from below.", f"{sign}; 90% counts.", verdict([b >= 0.9 for b in below])),
    ]


def claims_table(findings: Findings) -> Table:
    rows = [*(test(findings) for test in (_speed, _correlation, _slope, _bound, _signal)), *_burgers(findings)]
    note = "Errors are medians over the random starts. A claim holds in part if it passes some of its tests."
    return Table("The paper's claims", ["claim", "evidence", "verdict"], rows, [note], "claims")
