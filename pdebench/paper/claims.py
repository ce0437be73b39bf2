"""The paper's five claims, each with the measured evidence and a verdict computed from it."""

from collections.abc import Callable, Sequence
from math import inf

import numpy as np

from pdebench.bench.records import Record
from pdebench.bench.verdicts import times
from pdebench.paper.experiments import Findings
from pdebench.paper.tables import LONGEST, LONGEST_BURGERS, SCALED, TABLES, middle, or_infinite, quotient
from pdebench.report.table import Table, duration, scientific
from pdebench.solving.options import PAPER_DECAY

Claim = tuple[str, str, str]
"""The statement, the evidence and the verdict."""

_EXAMPLES = ("table1", "table2")

# The paper gives its claims no figures. These are our readings, and the table states each.
_CORRELATED = 0.5  # the customary line for a strong correlation
_NEARLY_ALL, _MOST = 0.9, 0.5  # shares of the runs or the points
_SOLVED = 0.1  # of max|u|: the solution's shape is then plain to the eye
_TIE_DIGITS = 9  # steps that were cut to the same bound differ only by round-off, and must rank as equal


def verdict(tests: Sequence[bool]) -> str:
    return "holds" if all(tests) else "holds in part" if any(tests) else "does not hold"


def _error(runs: Sequence[Record]) -> float:
    return middle(r.max_error for r in runs)


def _listed(values: Sequence[object]) -> str:
    return ", ".join(map(str, values[:-1])) + f" and {values[-1]}"


def _speed(findings: Findings) -> Claim:
    pairs = [(findings.fdm(name), findings.trained(name, LONGEST)) for name in _EXAMPLES]
    seconds = [(or_infinite(fdm.seconds), middle(r.seconds for r in runs)) for fdm, runs in pairs]
    evidence = "; ".join(
        f"example {i}: FDM {duration(a)} for error {scientific(fdm.max_error)}, T = {LONGEST} "
        f"{duration(b)} for {scientific(_error(runs))}"
        for i, ((fdm, runs), (a, b)) in enumerate(zip(pairs, seconds, strict=True), 1)
    )
    return "1. FDM takes less time.", f"In {evidence}.", verdict([a < b for a, b in seconds])


def _rank_correlation(pairs: Sequence[Sequence[float]]) -> float:
    """Spearman's: Pearson's of the ranks, which ties share. scipy.stats would double the time of `pdebench report`."""
    ranks = [np.searchsorted(np.sort(x), x) + np.searchsorted(np.sort(x), x, "right") for x in np.transpose(pairs)]
    return float(np.asarray(np.corrcoef(ranks))[0, 1])


def _correlation(findings: Findings) -> Claim:
    rho = []
    for name in TABLES:
        pairs = [(r.max_dw, r.max_error) for r in findings.runs(name, optimizer="paper")]
        values = [[float(f"{x:.{_TIE_DIGITS}g}") for x in pair] for pair in pairs if None not in pair]
        rho.append(_rank_correlation(values))
    listed = _listed([f"{r:.2f}" for r in rho])
    evidence = f"The rank correlation of max Δw and error over each table's runs is {listed}; {_CORRELATED} counts."
    return "2a. A smaller Δw goes with a smaller error.", evidence, verdict([r >= _CORRELATED for r in rho])


def _slope(findings: Findings) -> Claim:
    def spread(runs: Sequence[Record], group: Callable[[Record], object]) -> float:
        groups = [[or_infinite(r.max_error) for r in runs if group(r) == key] for key in set(map(group, runs))]
        return middle(quotient(max(errors), min(errors)) for errors in groups)

    sweeps = [
        [r for r in findings.runs(name, steps=LONGEST, start="random") if "slope" in r.options] for name in _EXAMPLES
    ]
    over_a = [spread(runs, lambda r: r.seed) for runs in sweeps]
    over_seeds = [spread(runs, lambda r: r.options["slope"]) for runs in sweeps]
    evidence = (
        f"At T = {LONGEST} in examples 1 and 2, the largest error over the smallest is "
        f"{_listed(list(map(times, over_a)))} across the slopes, and {_listed(list(map(times, over_seeds)))} across "
        "the seeds."
    )
    return (
        "2b. The slope a hardly matters.",
        evidence,
        verdict([a <= s for a, s in zip(over_a, over_seeds, strict=True)]),
    )


def _bound(findings: Findings) -> Claim:
    bounded = [_error(findings.trained(name, LONGEST)) for name in TABLES]
    free, strict = (
        [_error(findings.runs(f"bounds{i}", bound=bound, start="random")) for i in (1, 2, 3)]
        for bound in ("none", "stop")
    )
    runs = [r for i in (1, 2, 3) for r in findings.runs(f"bounds{i}", bound="none")]
    scaled, unbounded, stopped = (
        _listed([scientific(e) if e < inf else "∞" for e in v]) for v in (bounded, free, strict)
    )
    evidence = (
        f"At T = {LONGEST} in the three examples, the error is {scaled} with steps scaled to the bound, {unbounded} "
        f"with no bound, and {stopped} when stopping at it. Of {len(runs)} unbounded runs, "
        f"{sum(r.status == 'failed' for r in runs)} diverged. Halving the error counts as a need."
    )
    return "3. Δw needs a bound.", evidence, verdict([f > 2 * b for f, b in zip(free, bounded, strict=True)])


def _signal(findings: Findings) -> Claim:
    step, small = (float(findings.published["paper"][key]) for key in ("small_step", "small_error"))
    runs = [r for name in TABLES for r in findings.runs(name, optimizer="paper") if or_infinite(r.max_dw) < step]
    share = np.mean([or_infinite(r.max_error) <= small for r in runs])
    forced = np.mean([PAPER_DECAY ** (r.steps or 0) < step for r in runs])
    evidence = (
        f"Of {len(runs)} runs with max Δw < {step:g}, {share:.0%} have an error of at most {small:g}, and the "
        f"worst has {scientific(max(or_infinite(r.max_error) for r in runs))}. In {forced:.0%} of them the bound alone "
        f"forces so small a step. A share of {_NEARLY_ALL:.0%} counts, and of {_MOST:.0%} in part."
    )
    tests = [bool(share >= _NEARLY_ALL), bool(share >= _MOST)]
    return f"4. max Δw < {step:g} signals a small error.", evidence, verdict(tests)


def _burgers(findings: Findings, experiment: str, reading: str = "") -> list[Claim]:
    if not (runs := findings.trained(experiment, LONGEST_BURGERS)):
        return []
    summary, names = findings.case(experiment).truth, (*_EXAMPLES, experiment)
    relative = [_error(findings.trained(name, LONGEST)) / (findings.case(name).truth.size or 1) for name in names]
    final, below = _error(runs) / (summary.size or 1), [r.below or 0.0 for r in runs]
    first = _error(findings.trained(experiment, 1)) / (summary.size or 1)
    solves = (
        f"At T = {LONGEST_BURGERS} the error is {final:.1%} of max|u| ({_SOLVED:.0%} counts as solved). It is "
        f"{first:.1%} at T = 1, and the lift alone has error {scientific(summary.lift_error)}. At T = {LONGEST} it is "
        f"{relative[2]:.1%}, against {relative[0]:.1%} and {relative[1]:.1%} in examples 1 and 2."
    )
    sign = f"The error is negative at {middle(below):.0%} of the points ({min(below):.0%} to {max(below):.0%} by seed)"
    return [
        (
            f"5a{reading}. The ANN solves steady Burgers, less accurately.",
            solves,
            verdict([final <= _SOLVED, final <= _SOLVED and relative[2] > max(relative[:2])]),
        ),
        (
            f"5b{reading}. It approaches the solution from below.",
            f"{sign}; {_NEARLY_ALL:.0%} counts.",
            verdict([b >= _NEARLY_ALL for b in below]),
        ),
    ]


def claims_table(findings: Findings) -> Table:
    rows = [test(findings) for test in (_speed, _correlation, _slope, _bound, _signal)]
    rows += _burgers(findings, "table3")
    for experiment, label in SCALED.items():
        rows += _burgers(findings, experiment, f", {label}")
    note = "Errors are medians over the random starts. A claim holds in part if it passes some of its tests."
    return Table("The paper's claims", ["claim", "evidence", "verdict"], rows, [note], "claims")
