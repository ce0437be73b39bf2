"""From a stored study to its tables and its JSON. Nothing here loads matplotlib."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pdebench.bench.names import STEMS
from pdebench.bench.records import FORMAT
from pdebench.bench.study import Results
from pdebench.report.fitting import found_table, misfit_table, query_table
from pdebench.report.labels import numbered, who
from pdebench.report.latex import NEEDS, commented, headed
from pdebench.report.outputs import outputs_table
from pdebench.report.runs import errors_table, provenance, run_table
from pdebench.report.sweep_tables import sweep_table
from pdebench.report.sweeps import find_sweeps
from pdebench.report.table import Table, markdown_text, stacked
from pdebench.report.values import values_table

MOST_ILLUSTRATED = 30  # problems of one study: drawing more would take longer than solving them


@dataclass(frozen=True)
class Report:
    tables: Sequence[Table]
    document: Mapping[str, Any]  # what --json prints


def runs_document(results: Results, **more: Any) -> dict[str, Any]:
    runs = [record.model_dump(mode="json") for records in results.records.values() for record in records]
    return {"format": FORMAT, "runs": runs, **more}


def run_report(results: Results) -> Report:
    tables: list[Table] = []
    for case in results.manifest.cases:
        records = results.records[case.key]
        tables += filter(None, [run_table(case, records), errors_table(case, numbered(records))])
        fits = {f"{i}: {who(record)}": record for i, record in enumerate(records, 1)}
        tables += filter(None, [found_table(case, fits), misfit_table(case, fits), query_table(case, records)])
        tables += filter(None, [values_table(case, records), outputs_table(case, records)])
    tables += filter(None, (sweep_table(results.manifest.cases, sweep) for sweep in find_sweeps(results)))
    problems = [
        {"problem": case.name, "reference": case.truth.model_dump(mode="json", exclude={"format"})}
        for case in results.manifest.cases
    ]
    return Report(tables, runs_document(results, problems=problems, notes=[n for t in tables for n in t.notes]))


def write_tables(
    results: Results, tables: Sequence[Table], more_markdown: str = "", narrow: Sequence[Table] = ()
) -> None:
    """All together as Markdown and LaTeX, each sheet as CSV, and each alone as LaTeX.

    `narrow` holds other forms of the same tables, if those are too wide for a printed page.
    """
    store, stem, printed = results.store, STEMS[results.manifest.kind], narrow or tables
    parts = [*(table.markdown() for table in tables), more_markdown, markdown_text(provenance(results.manifest))]
    store.publish(f"{stem}.md", "\n".join(filter(None, parts)) + "\n")
    store.publish(f"{stem}.tex", NEEDS + "".join(headed(t.title, t.latex_pages(), t.notes) for t in printed))
    for sheet in dict.fromkeys(table.sheet for table in tables):
        joined = stacked([table for table in tables if table.sheet == sheet])
        # The byte order mark makes spreadsheets read UTF-8.
        store.publish(f"{stem}{'-' * bool(sheet)}{sheet}.csv", "\ufeff" + joined.csv())
        alone = [table for table in printed if table.sheet == sheet][:MOST_ILLUSTRATED]
        for n, table in enumerate(alone, 1):
            name = f"{stem}-{sheet or 'table'}{n if len(alone) > 1 else ''}.tex"
            store.publish(name, commented(table.title, table.latex(), table.notes))
