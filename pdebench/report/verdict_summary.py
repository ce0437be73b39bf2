"""The tables that head a race's report: who won each pairing of kinds, and within what scope."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from pdebench.bench.kinds import KINDS, NETWORKS, SPECTRAL, STENCILS
from pdebench.bench.manifest import Case
from pdebench.bench.records import Record
from pdebench.bench.targets import power
from pdebench.bench.verdicts import Decision
from pdebench.report.comparison import LEADING, SECOND_ORDER, Comparison
from pdebench.report.table import DASH, Cell, Number, Table
from pdebench.report.verdict_families import OVERTAKINGS, FamilyComparison
from pdebench.report.verdict_tables import mark_notes
from pdebench.report.verdict_words import NO_WINNER, cell, fit_cell, kind_name, listed
from pdebench.solving.resources import gigabytes

SUMMARY = "summary"
"""With which the names of these tables' sheets begin."""

IN_PARALLEL = "These runs were timed in parallel, so their times disturb each other."

_FITS = f"{SUMMARY}-fits"
_MEANINGS = {
    STENCILS: "Stencils are finite differences of a fixed order",
    SPECTRAL: "Spectral methods are Chebyshev or Fourier collocation",
    NETWORKS: "Networks are small, and trained on the equation",
}


def summary_tables(comparisons: Sequence[Comparison]) -> list[Table]:
    """Those of the forward problems, of the inverse ones, and of the families. The first holds the scope."""
    forward = [c for c in comparisons if not (c.case.is_fit or c.case.family)]
    families = [c for c in comparisons if isinstance(c, FamilyComparison)]
    fits = [c for c in comparisons if c.case.is_fit]
    tables = [*(_forward_tables(forward) if forward else []), *([_fits_table(fits)] if fits else [])]
    tables += [_families_table(families)] if families else []
    return [replace(first, notes=[*first.notes, *_scope(comparisons)]) for first in tables[:1]] + tables[1:]


def _contests(comparisons: Sequence[Comparison]) -> dict[str, list[list[Decision]]]:
    """By name, and then by problem."""
    found = dict.fromkeys(name for c in comparisons for name in c.contests)
    names = dict.fromkeys([*(name for name in LEADING if name in found), *found])
    unopposed = [Decision(d.target, "unopposed") for d in comparisons[0].decisions]
    contests = {name: [c.contests.get(name, unopposed) for c in comparisons] for name in names}
    return contests if len(contests) == 1 else contests | {"All kinds": [c.decisions for c in comparisons]}


def _forward_tables(comparisons: Sequence[Comparison]) -> list[Table]:
    """For one problem, a row for each contest. For several, a table for each."""
    contests, targets = _contests(comparisons), [f"at {power(t)}" for t in comparisons[0].targets.values]
    if len(comparisons) == 1:
        rows = [[name, *map(cell, decisions)] for name, (decisions,) in contests.items()]
        title = f"{comparisons[0].case.name}: who is faster at equal accuracy"
        return [Table(title, ["contest", *targets], rows, mark_notes(rows), SUMMARY)]
    tables = []
    for name, by_problem in contests.items():
        rows = [[c.case.name, *map(cell, decisions)] for c, decisions in zip(comparisons, by_problem, strict=True)]
        notes = [_tally([d for decisions in by_problem for d in decisions]), *mark_notes(rows)]
        tables.append(Table(name, ["problem", *targets], rows, notes, SUMMARY))
    return tables


def _fits_table(comparisons: Sequence[Comparison]) -> Table:
    contests = {name: list(map(fit_cell, chain(*own))) for name, own in _contests(comparisons).items()}
    notes = ["Each fit runs to its own end. The side that comes closer wins, and at equal errors the faster."]
    notes += mark_notes([[name, *cells] for name, cells in contests.items()])
    if len(comparisons) == 1:
        rows = [[name, *cells] for name, cells in contests.items()]
        return Table(f"{comparisons[0].case.name}: who finds it best", ["contest", "winner"], rows, notes, _FITS)
    shown = {name: cells for name, cells in contests.items() if name != SECOND_ORDER and NETWORKS in name} or contests
    rows = [[c.case.name, *cells] for c, *cells in zip(comparisons, *shown.values(), strict=True)]
    return Table("Inverse problems: who finds it best", ["problem", *shown], rows, notes, _FITS)


def _families_table(comparisons: Sequence[FamilyComparison]) -> Table:
    rows: list[list[Cell]] = [
        [c.case.name, Number(power(t), t), *(c.overtaking(t, *sides) for sides in OVERTAKINGS)]
        for c in comparisons
        for t in list(c.costs) or c.targets.values[:1]
    ]
    columns = ["family", "target", *(f"{first} over {second}" for first, second in OVERTAKINGS)]
    notes = [
        "Each cell is the number of queries from which the first is cheaper for good, set-up included. "
        "FDM interpolates between members, and afresh solves each. "
        f"Alone: the second missed the target. {DASH}: both did.",
        *mark_notes([list(map(str, row)) for row in rows]),
    ]
    return Table("Families: who overtakes whom", columns, rows, notes, f"{SUMMARY}-families")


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
    jobs = listed(list(dict.fromkeys(map(_job, cases))), "or")
    yield (
        f"Scope: {jobs} from nothing, on {regions} with {f'{least} to ' * (least < most)}"
        f"{_counted(most, 'coordinate')}. Each climb had {limits_of(samples, comparisons[0].budget)}."
    )
    for kind in KINDS:
        if labels := dict.fromkeys(s.label for s in field if s.kind == kind):
            yield f"{_MEANINGS[kind]}: {'; '.join(labels)}."
    if measured := [c.targets for c in comparisons if not c.case.is_fit and c.case.truth.kind != "none"]:
        norms = " or ".join(dict.fromkeys(targets.norm_name for targets in measured))
        scale = measured[0].scale_name.replace("the ", "each unknown's ")
        yield f"Targets and errors are {norms} errors as a share of {scale}. Times include earlier rungs."
    yield "Times and errors are medians over seeds or repeats. A ratio is between the best contenders of two sides."
    seeded = [len(s.samples) for s in field if s.first.method != "fdm" and s.ending == "budget"]
    if 1 in seeded and max(seeded) > 1:
        yield "To save time, a contender that ran out of it far from every target got one seed only. --seeds gives all."
    if any(record.parallel for record in samples):
        yield IN_PARALLEL


def _job(case: Case) -> str:
    return "one fit" if case.is_fit else "one family" if case.family else "one forward solve"


def limits_of(samples: Sequence[Record], budget: float) -> str:
    memory = max((record.memory or 0 for record in samples), default=0)
    threads = _counted(max((record.threads for record in samples), default=1), "thread")
    return listed([f"{budget:g} s", threads, *[gigabytes(memory)] * bool(memory)])


def _counted(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"
