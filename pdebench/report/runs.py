"""The tables of `pdebench run`."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from pdebench.bench.manifest import Case, Manifest
from pdebench.bench.records import Record, finite
from pdebench.bench.targets import Targets
from pdebench.bench.verdicts import disagreements
from pdebench.report.labels import method_names
from pdebench.report.table import DASH, Cell, Number, Table, decimal, duration, scientific, whole

MEAN_NOTE = "Where the solution has shocks or free fronts, the error that is judged is the mean absolute one."

_SPELT_OUT = 3  # rows in a row; more are given by their first and last


def measured_against(case: Case) -> str:
    truth = case.truth
    if truth.kind == "none":
        return f"Errors cannot be measured. {truth.description}"
    own = f", whose own error is about {truth.error:.1e}" if truth.error else ""
    where = "" if truth.kind == "data" else ", on the same off-grid points for all"
    return f"Errors are against {truth.description}{own}{where}. {truth.remark}".strip()


def worst_is_bound(record: Record) -> bool:
    """Whether the largest of its errors is only the reference's own."""
    if not record.errors:
        return record.error_is_bound
    return max(zip(record.judged_errors, record.errors, strict=True))[1] in record.bounded


def _mean_error(record: Record) -> Cell:
    """That of the worst unknown."""
    is_known = record.norm == "mean" and record.is_scored
    return scientific(max(record.judged_errors) if is_known else None, worst_is_bound(record))


def _size(record: Record) -> Cell:
    """The grid or the layers; in a spreadsheet, the count of unknowns or weights."""
    if record.shape and record.size is not None:
        return Number(record.shape, record.size, note=record.shape)
    return record.shape or whole(record.size)


def _lift_row(case: Case) -> list[Cell]:
    truth, errors = case.truth, Targets(case.truth).lift
    error = scientific(max(errors) if errors else None)
    by_norm = [error, DASH] if truth.norm == "max" else [DASH, error]
    return ["", "lift alone (N = 0)", DASH, DASH, DASH, *by_norm, scientific(truth.lift_l2), DASH, DASH, DASH]


def _listed(numbers: Sequence[int]) -> str:
    """1, 2, 5–9."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > _SPELT_OUT else ", ".join(map(str, run)) for run in runs)


def run_table(case: Case, records: Sequence[Record]) -> Table:
    rows: list[list[Cell]] = [
        [
            str(i),
            name,
            _size(r),
            whole(r.steps),
            duration(r.seconds),
            scientific(r.max_error, r.error_is_bound) if r.norm == "max" else DASH,
            _mean_error(r),
            scientific(r.relative_l2, r.l2_is_bound),
            scientific(r.max_dw),
            r.status,
            decimal(r.omega if r.options.get("solver") == "sor" else None, 3),
        ]
        for i, (r, name) in enumerate(zip(records, method_names(records), strict=True), 1)
    ]
    if not (case.is_shaped or case.is_fit or case.family):
        rows.append(_lift_row(case))
    remarks: dict[str, list[int]] = {}
    for i, record in enumerate(records, 1):
        # A met tolerance needs no remark, but what follows it in the message does.
        message = (
            record.message.partition(". ")[2]
            if record.status == "converged" and record.tol is not None
            else record.message
        )
        for text in filter(None, [message, *record.notes, "Timed in parallel with other work." * record.parallel]):
            remarks.setdefault(text, []).append(i)
    notes = [measured_against(case), *(f"{_listed(numbers)}: {text}" for text, numbers in remarks.items())]
    has_means = any(record.norm == "mean" for record in records)
    if has_means and not any("mean absolute" in note for note in notes):  # a row's own message may say so
        notes.insert(1, MEAN_NOTE)
    columns = ["#", "method", "size", "steps", "time", "max error", "mean error", "rel. L2", "max Δw", "status", "ω"]
    table = Table(
        case.name, columns, rows, [*notes, *disagreements(case, records)], optional=["steps", "rel. L2", "max Δw"]
    )
    return table.without_empty("max error" if has_means else "mean error", "ω")


def errors_table(case: Case, named: Mapping[str, Record]) -> Table | None:
    """For a system: each unknown's own error, since the largest hides those of the small unknowns."""
    targets = Targets(case.truth)
    rows: list[list[Cell]] = []
    for label, record in named.items():
        shares = targets.shares(record.judged_errors) if record.errors else None
        for m, name in enumerate(case.unknowns if record.errors or record.tols else ()):
            bound = name in record.bounded
            error = scientific(record.errors.get(name), bound)
            share = scientific(None if shares is None else finite(shares[m]), bound)
            rows.append(
                [label, name, error, share, *(scientific(of.get(name)) for of in (record.estimates, record.tols))]
            )
    if len(case.unknowns) == 1 or not rows:
        return None
    columns = ["row", "unknown", "error", "of its range", "estimate", "tol"]
    return Table(f"{case.name}: errors by unknown", columns, rows, sheet="errors").without_empty(*columns[2:])


def provenance(manifest: Manifest) -> str:
    machine, versions = manifest.machine, manifest.versions
    hardware = ", ".join(f"{machine.get(k)}{' cores' * (k == 'cores')}" for k in ("cpu", "cores", "memory", "system"))
    software = ", ".join(f"{name} {version}" for name, version in versions.items() if name != "source")
    return f"Made on {manifest.date} with: {manifest.command}. Machine: {hardware}. Software: {software}."
