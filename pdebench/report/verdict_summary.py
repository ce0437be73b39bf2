"""The tables that head a race's report: who won each pairing of kinds, and within what scope."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pdebench.bench.kinds import KINDS, NETWORKS, SPECTRAL, STENCILS
from pdebench.bench.records import Record
from pdebench.bench.targets import power
from pdebench.bench.verdicts import Decision
from pdebench.report.comparison import LEADING, Comparison
from pdebench.report.table import Table
from pdebench.report.verdict_tables import mark_notes
from pdebench.report.verdict_words import NO_WINNER, cell, kind_name, listed
from pdebench.solving.resources import gigabytes

SUMMARY = "summary"
"""With which the names of these tables' sheets begin."""

_MEANINGS = {
    STENCILS: "Stencils are finite differences of a fixed order",
    SPECTRAL: "Spectral methods are Chebyshev or Fourier collocation",
    NETWORKS: "Networks are small, and trained on the equation",
}


def summary_tables(comparisons: Sequence[Comparison]) -> list[Table]:
    """For one problem, a row for each pairing. For several, a table for each, and one for all kinds at once."""
    if not comparisons:
        return []
    found = dict.fromkeys(name for c in comparisons for name in c.contests)
    names = dict.fromkeys([*(name for name in LEADING if name in found), *found])
    unopposed = [Decision(target, "unopposed") for target in comparisons[0].targets.values]
    contests = {name: [c.contests.get(name, unopposed) for c in comparisons] for name in names}
    if len(contests) != 1:
        contests["The fastest of all kinds"] = [c.decisions for c in comparisons]
    targets, scope = [f"at {power(t)}" for t in comparisons[0].targets.values], list(_scope(comparisons))
    if len(comparisons) == 1:
        rows = [[name, *map(cell, decisions)] for name, (decisions,) in contests.items()]
        title = f"{comparisons[0].case.name}: who is faster at equal accuracy"
        return [Table(title, ["contest", *targets], rows, [*mark_notes(rows), *scope], SUMMARY)]
    tables: list[Table] = []
    for name, by_problem in contests.items():
        rows = [[c.case.name, *map(cell, decisions)] for c, decisions in zip(comparisons, by_problem, strict=True)]
        notes = [_tally([d for decisions in by_problem for d in decisions]), *mark_notes(rows), *scope * (not tables)]
        tables.append(Table(name, ["problem", *targets], rows, notes, SUMMARY))
    return tables


def _tally(decisions: Sequence[Decision]) -> str:
    counts = Counter(NO_WINNER.get(d.outcome) or kind_name(d.leader.kind if d.leader else "") for d in decisions)
    return f"Of {counts.total()} contests: " + ", ".join(f"{name} {n}" for name, n in counts.most_common()) + "."


def _scope(comparisons: Sequence[Comparison]) -> Iterator[str]:
    """What was raced, on what, and under which limits: no verdict holds beyond it."""
    cases, field = [c.case for c in comparisons], [s for c in comparisons for s in c.field]
    samples = [record for standing in field for record in standing.samples]
    least, most = min(len(case.coordinates) for case in cases), max(len(case.coordinates) for case in cases)
    shapes = sum(case.is_shaped for case in cases)
    regions = listed(
        [_counted(n, *words) for n, words in ((len(cases) - shapes, ("box", "boxes")), (shapes, ("shape",))) if n]
    )
    yield (
        f"Scope: one forward solve from nothing, on {regions} with {f'{least} to ' * (least < most)}"
        f"{_counted(most, 'coordinate')}. Each climb had {_limits(samples, comparisons[0].budget)}."
    )
    for kind in KINDS:
        if labels := dict.fromkeys(s.label for s in field if s.kind == kind):
            yield f"{_MEANINGS[kind]}: {'; '.join(labels)}."
    norms = dict.fromkeys(c.targets.norm_name for c in comparisons if c.case.truth.kind != "none")
    targets = comparisons[0].targets
    scale = targets.scale_name.replace("the ", "each unknown's ")
    yield (
        f"Targets and errors are {' or '.join(norms) or targets.norm_name} errors as a share of {scale}. "
        "Times and errors are medians over seeds or repeats, and times include earlier rungs. "
        "A ratio is between the fastest contenders of the two sides."
    )
    if any(record.parallel for record in samples):
        yield "These runs were timed in parallel, so their times disturb each other."


def _limits(samples: Sequence[Record], budget: float) -> str:
    memory = max((record.memory or 0 for record in samples), default=0)
    threads = _counted(max((record.threads for record in samples), default=1), "thread")
    return listed([f"{budget:g} s", threads, *[gigabytes(memory)] * bool(memory)])


def _counted(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"
