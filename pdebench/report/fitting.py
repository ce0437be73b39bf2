"""Tables of what a fit has found and how well it meets the readings, and of what a family's query takes."""

from collections.abc import Mapping, Sequence
from math import floor, log10

from pdebench.bench.manifest import Case
from pdebench.bench.records import Finding, Record
from pdebench.report.labels import who
from pdebench.report.table import DASH, Cell, Number, Table, decimal, duration, scientific

QUERY_NOTE = "A query is one new value of the parameters, at 1,000 points. Errors are at values that no method saw."

_MOST_DIGITS = 12


def found_table(case: Case, named: Mapping[str, Record]) -> Table | None:
    rows: list[list[Cell]] = []
    for name, arguments in case.sought.items():
        shown, true = name + f"({', '.join(arguments)})" * bool(arguments), case.truth.found.get(name)
        if true and not arguments:
            rows.append(
                [shown, "reference" if true.error else "truth", _value(true.values[0], true.error), *[DASH] * 3]
            )
        for label, record in named.items():
            if finding := record.found.get(name):
                errors: list[Cell] = [DASH, DASH]
                if true and finding.error is not None:
                    is_bound = finding.error == true.error > 0
                    errors = [scientific(finding.error / scale, is_bound) for scale in (1, true.size)]
                rows.append([shown, label, _found(finding), scientific(finding.uncertainty), *errors])
    if not any(record.found for record in named.values()):
        return None
    columns = ["name", "by", "value", "standard error" if case.readings else "estimated error", "error", "relative"]
    table = Table(f"{case.name}: what was found", columns, rows, _notes(case, named), "found")
    return table.without_empty("value", "error", "relative")


def _notes(case: Case, named: Mapping[str, Record]) -> list[str]:
    truth = case.truth
    notes = [f"Errors are against {truth.found_against}." if truth.found else "The true values are not known."]
    if any(case.sought.values()):
        notes.append("A function's errors are root mean squares over its arguments.")
    if any(record.found and record.status != "converged" for record in named.values()):
        notes.append("A fit that has not converged may be off by far more than it states.")
    return notes


def _found(finding: Finding) -> Cell:
    return DASH if finding.value is None else _value(finding.value, finding.uncertainty or 0.0)


def _value(value: float, uncertainty: float) -> Cell:
    """To the second digit of its uncertainty, as is usual for a measurement."""
    digits = floor(log10(abs(value))) - floor(log10(uncertainty)) + 2 if value and uncertainty else _MOST_DIGITS
    text = f"{value:#.{min(max(digits, 2), _MOST_DIGITS)}g}" if uncertainty else f"{value:.{_MOST_DIGITS}g}"
    return Number(text.removesuffix("."), value)


def misfit_table(case: Case, named: Mapping[str, Record]) -> Table | None:
    rows: list[list[Cell]] = []
    for label, record in named.items():
        for unknown, misfit in record.misfit.items():
            noise = record.noise.get(unknown)
            ratio = decimal(misfit / noise if misfit is not None and noise else None)
            rows.append([label, unknown, scientific(misfit), scientific(noise), ratio])
    notes = [f"The misfit is the root mean square over {case.readings}. A model that fits leaves about the noise."]
    columns = ["by", "unknown", "misfit", "noise", "misfit / noise"]
    return Table(f"{case.name}: the fit", columns, rows, notes, "misfit") if rows else None


def query_table(case: Case, records: Sequence[Record]) -> Table | None:
    """For `run`."""
    rows: list[list[Cell]] = [
        [str(i), who(record), duration(record.seconds), duration(record.query_seconds)]
        for i, record in enumerate(records, 1)
        if record.query_seconds
    ]
    columns = ["#", "method", "set-up", "each query"]
    return Table(f"{case.name}: queries", columns, rows, [QUERY_NOTE], "queries") if rows else None
