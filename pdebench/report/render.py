"""From a stored study to the files beside its records."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Any

from pdebench.bench.records import FORMAT, Case, Record
from pdebench.bench.store import Store, slug
from pdebench.bench.study import Results
from pdebench.report.canvas import encode, styled
from pdebench.report.comparison import Comparison, summary_table
from pdebench.report.curves import history_figure, work_precision_figure
from pdebench.report.fields import MOST_PANELS, Arrays, error_figure, solution_figure
from pdebench.report.runs import method_names, provenance, run_table, values_table
from pdebench.report.table import Table, latex_document, markdown_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ILLUSTRATED = 30  # problems of one study


@dataclass(frozen=True)
class Report:
    tables: Sequence[Table]
    document: Mapping[str, Any]  # what --json prints


def runs_document(results: Results, **more: Any) -> dict[str, Any]:
    runs = [record.model_dump(mode="json") for records in results.records.values() for record in records]
    return {"format": FORMAT, "runs": runs, **more}


def run_report(results: Results) -> Report:
    tables = [
        table
        for case in results.manifest.cases
        for table in (run_table(case, results.records[case.key]), values_table(case, results.records[case.key]))
        if table
    ]
    problems = [
        {"problem": case.name, "reference": case.truth.model_dump(mode="json", exclude={"format"})}
        for case in results.manifest.cases
    ]
    return Report(tables, runs_document(results, problems=problems, notes=[n for t in tables for n in t.notes]))


def _comparisons(results: Results) -> list[Comparison]:
    budget = results.manifest.budget or inf
    return [Comparison.of(case, results.records[case.key], budget) for case in results.manifest.cases]


def compare_report(results: Results) -> Report:
    comparisons, budget = _comparisons(results), results.manifest.budget or inf
    tables = [*(c.table() for c in comparisons), summary_table(comparisons, budget)]
    return Report(tables, runs_document(results, budget=budget, problems=[c.summary() for c in comparisons]))


def write_tables(results: Results, stem: str, tables: Sequence[Table], more_markdown: str = "") -> None:
    store = results.store
    parts = [*(table.markdown() for table in tables), more_markdown, markdown_text(provenance(results.manifest))]
    store.write(f"{stem}.md", "\n".join(filter(None, parts)) + "\n")
    store.write(f"{stem}.tex", latex_document(tables))
    # The byte order mark makes spreadsheets read UTF-8.
    for sheet in dict.fromkeys(table.sheet for table in tables):
        alike = [table for table in tables if table.sheet == sheet]
        joined = Table("", ["table", *alike[0].columns], [[table.title, *row] for table in alike for row in table.rows])
        store.write(f"{stem}{'-' * bool(sheet)}{sheet}.csv", "\ufeff" + joined.csv())


def _field_figures(store: Store, case: Case, named: Mapping[str, Record]) -> dict[str, "Figure"]:
    ranked = sorted(named, key=lambda name: inf if named[name].max_error is None else named[name].max_error or 0)
    shown = dict.fromkeys([*list(named)[: MOST_PANELS - 1], *ranked[:1]])
    solutions: dict[str, Arrays] = {name: arrays for name in shown if (arrays := store.arrays(named[name].key))}
    if not solutions:
        return {}
    best = next(name for name in ranked if name in solutions)
    figures = {"solution": solution_figure(case, best, solutions[best])}
    if case.unknowns[0] in (truth := store.arrays(f"truth-{case.key}")):
        figures["error"] = error_figure(case, solutions, truth)
    return figures


def _save(results: Results, case: Case, figures: Mapping[str, "Figure"]) -> dict[str, bytes]:
    cases = results.manifest.cases
    prefix = f"{cases.index(case) + 1}-{slug(case.name)}-" if len(cases) > 1 else ""
    images = {name: encode(figure) for name, figure in figures.items()}
    for name, image in images.items():
        results.store.write(f"figures/{prefix}{name}.png", image)
    return images


def write_run(results: Results, report: Report) -> None:
    write_tables(results, "results", report.tables)
    with styled():
        for case in results.manifest.cases[:MOST_ILLUSTRATED]:
            records = results.records[case.key]
            named = {f"{i}: {n}": r for i, (r, n) in enumerate(zip(records, method_names(records), strict=True), 1)}
            figures = _field_figures(results.store, case, named)
            trained = {name: results.store.arrays(r.key) for name, r in list(named.items())[:100] if r.loss is not None}
            for key, quantity in (("loss", "loss (not the error)"), ("dw", "max Δw")):
                if histories := {name: arrays[f"history.{key}"] for name, arrays in trained.items() if arrays}:
                    figures[key] = history_figure(case.name, quantity, histories)
            _save(results, case, figures)


def write_compare(results: Results, report: Report) -> None:
    from pdebench.report.page import Section, page  # jinja2, which `run` does not need

    *tables, summary = report.tables
    write_tables(results, "report", [summary, *tables])
    results.store.write("report.json", json.dumps(report.document, indent=1) + "\n")
    sections = []
    with styled():
        for i, (comparison, table) in enumerate(zip(_comparisons(results), tables, strict=True)):
            figures = {}
            if comparison.field and i < MOST_ILLUSTRATED:
                named = {standing.first.label: standing.first for standing in comparison.field}
                figures["work-precision"] = work_precision_figure(comparison)
                figures |= _field_figures(results.store, comparison.case, named)
            images = _save(results, comparison.case, figures)
            sections.append(Section(comparison.case, [table], images, comparison.verdict))
        title = "Finite differences against neural networks, at equal accuracy"
        results.store.write("report.html", page(title, summary, sections, provenance(results.manifest)))
