"""Whether any reading of the paper reproduces its rows: the declared grid against the published bands."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pdebench.bench.records import Record
from pdebench.paper.experiments import READINGS, Findings
from pdebench.paper.tables import TABLES, is_the_bound, mark, or_infinite
from pdebench.report.table import DASH, Cell, Number, Table, scientific, whole


@dataclass(frozen=True)
class Row:
    """A published row, with its run under each reading."""

    table: str  # its number, and in Table 3 the factor
    number: int
    method: str
    error: str  # as published
    dw: str | None
    runs: Sequence[Record]

    def count(self, wanted: str) -> int:
        return sum(mark(or_infinite(run.max_error), self.error) == wanted for run in self.runs)

    def lands(self, run: Record) -> bool:
        return mark(or_infinite(run.max_error), self.error) == "within"

    def has_the_step(self, run: Record) -> bool:
        return mark(or_infinite(run.max_dw), self.dw) == "within" and not is_the_bound(run)


def reading_rows(findings: Findings) -> Iterator[Row]:
    """There are none in a study that was made without the grid."""
    for i, name in enumerate(TABLES, 1):
        swept = findings.runs(READINGS + name)
        for factor in dict.fromkeys(r.options.get("factor") for r in swept if r.method == "ann"):
            rows = zip(findings.rows(name), findings.published["paper"][name], strict=False)
            for number, ((first, *_), published) in enumerate(rows, 1):
                steps = first.options.get("steps")
                runs = findings.runs(READINGS + name, steps=steps, factor=factor)
                method = f"T = {steps}" if steps else "FDM"
                table = f"{i} ({factor} factor)" if factor else str(i)
                yield Row(table, number, method, published["error"], published.get("dw"), runs)


def _share(count: int, total: int) -> Cell:
    return Number(f"{count / total:.1%}" if 0 < count < total / 100 else f"{count / total:.0%}", count / total)


def _single_rows(rows: Sequence[Row]) -> str:
    """Which published rows some reading lands in. Table 3's count once, whatever the factor."""
    landed = Counter[str]()
    for row in rows:
        landed[f"row {row.number} of Table {row.table.split()[0]}"] += row.count("within")
    missed = [name for name, count in landed.items() if not count]
    met = f"Some reading lands in the error band of {len(landed) - len(missed)} of the {len(landed)} published rows."
    return met + f" None does for {', '.join(missed)}." * bool(missed)


def _whole_tables(rows: Sequence[Row]) -> str:
    """How many single readings land in all the network's rows of a table."""
    landing: dict[str, set[str]] = {}
    for row in (row for row in rows if row.dw):
        own = {str(sorted((run.options | {"steps": 0}).items())) for run in row.runs if row.lands(run)}
        landing[row.table] = landing.get(row.table, own) & own
    counts = "; ".join(f"Table {table}: {len(readings)}" for table, readings in landing.items())
    return f"Readings whose errors land in all the network's rows of a table at once: {counts}."


def readings_table(findings: Findings) -> Table | None:
    if not (rows := list(reading_rows(findings))):
        return None
    lines: list[list[Cell]] = []
    for row in rows:
        total, least = len(row.runs), min(or_infinite(run.max_error) for run in row.runs)
        shares = [_share(row.count(wanted), total) for wanted in ("better", "within", "worse")]
        step = _share(sum(map(row.has_the_step, row.runs)), total) if row.dw else DASH
        name = f"{row.table.replace(' factor', '')}: {row.method}"
        lines.append([name, whole(row.number), row.error, whole(total), *shares, scientific(least), step])
    notes = [
        _single_rows(rows),
        _whole_tables(rows),
        "The readings are all combinations of width, step, bound, loss and start in configs/paper/readings.yaml, and "
        "for FDM its grids. A share says how much of that grid lands, and is no probability. Rows that sweep the slope "
        "are taken at a = 1, a diverged run is above the band, and a Δw that is only the bound is not within. Table 3 "
        "is given with the printed factor, and with it scaled to the unit square.",
    ]
    columns = [
        "table: method",
        "row",
        "published error",
        "readings",
        "below",
        "within",
        "above",
        "least error",
        "Δw within",
    ]
    return Table("Does any reading reproduce the rows?", columns, lines, notes, "readings")
