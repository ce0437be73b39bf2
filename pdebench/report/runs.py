"""The tables of `pdebench run`."""

from collections.abc import Sequence

from pdebench.bench.records import Case, Manifest, Record
from pdebench.bench.verdicts import disagreements
from pdebench.report.table import DASH, Cell, Number, Table, duration, scientific, whole

_SHOWN_ELSEWHERE = {"order", "solver", "optimizer", "hidden", "activation", "points", "steps", "constraints"}


def method_names(records: Sequence[Record]) -> list[str]:
    """What really ran, and the options that tell a row from others that ran the same."""
    twins: dict[tuple[str, str], list[Record]] = {}
    for record in records:
        twins.setdefault((record.method, record.scheme), []).append(record)
    varied = {
        kind: {
            key
            for r in rows
            for key in {*r.options, *rows[0].options}
            if r.options.get(key) != rows[0].options.get(key)
        }
        for kind, rows in twins.items()
    }

    def name(r: Record) -> str:
        shown = varied[r.method, r.scheme] - _SHOWN_ELSEWHERE if r.scheme else r.options
        return " ".join(filter(None, [r.method, r.scheme, *(f"{k}={v}" for k, v in r.options.items() if k in shown)]))

    return list(map(name, records))


def measured_against(case: Case) -> str:
    summary = case.truth
    if summary.kind == "none":
        return f"Errors cannot be measured. {summary.description}"
    own = f", whose own error is about {summary.error:.1e}" if summary.error else ""
    where = "" if summary.kind == "data" else ", on the same off-grid points for all"
    return f"Errors are against {summary.description}{own}{where}."


def run_table(case: Case, records: Sequence[Record]) -> Table:
    rows: list[list[Cell]] = [
        [
            str(i),
            name,
            r.shape or whole(r.size),
            whole(r.steps),
            duration(r.seconds),
            scientific(r.max_error, r.error_is_bound),
            scientific(r.relative_l2, r.error_is_bound),
            scientific(r.max_dw),
            r.status,
        ]
        for i, (r, name) in enumerate(zip(records, method_names(records), strict=True), 1)
    ]
    lift = [scientific(case.truth.lift_error), scientific(case.truth.lift_l2)]
    rows.append(["", "lift alone (N = 0)", DASH, DASH, DASH, *lift, DASH, DASH])
    remarks: dict[str, list[str]] = {}
    for i, record in enumerate(records, 1):
        # A met tolerance needs no remark, but what follows it in the message does.
        message = (
            record.message.partition(". ")[2]
            if record.status == "converged" and record.tol is not None
            else record.message
        )
        for text in filter(None, [message, *record.notes, "Timed in parallel with other work." * record.parallel]):
            remarks.setdefault(text, []).append(str(i))
    notes = [measured_against(case), *(f"{', '.join(numbers)}: {text}" for text, numbers in remarks.items())]
    columns = ["#", "method", "size", "steps", "time", "max error", "rel. L2", "max Δw", "status"]
    return Table(case.name, columns, rows, [*notes, *disagreements(case, records)])


def values_table(case: Case, records: Sequence[Record]) -> Table | None:
    """What `--at` asked for."""
    names = [*case.coordinates, *case.unknowns]
    rows: list[list[Cell]] = [
        [str(i), record.method, *(DASH if v is None else Number(f"{v:.10g}", v) for v in map(point.get, names))]
        for i, record in enumerate(records, 1)
        for point in record.at
    ]
    return Table(f"{case.name}: values", ["#", "method", *names], rows, sheet="values") if rows else None


def provenance(manifest: Manifest) -> str:
    machine, versions = manifest.machine, manifest.versions
    hardware = ", ".join(f"{machine.get(k)}{' cores' * (k == 'cores')}" for k in ("cpu", "cores", "memory", "system"))
    software = ", ".join(f"{name} {version}" for name, version in versions.items() if name != "source")
    return f"Made on {manifest.date} with: {manifest.command}. Machine: {hardware}. Software: {software}."
