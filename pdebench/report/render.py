"""From a stored study to the files beside its records."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pdebench.bench.names import STEMS, figure_file
from pdebench.bench.records import FORMAT, Case, Record
from pdebench.bench.store import Store
from pdebench.bench.study import Results
from pdebench.bench.targets import Targets
from pdebench.report.canvas import encode, styled
from pdebench.report.comparison import Comparison, summary_table
from pdebench.report.curves import history_figure, work_precision_figure
from pdebench.report.fields import MOST_PANELS, Arrays, error_figure, solution_figure
from pdebench.report.outputs import curves_figure, outputs_table
from pdebench.report.runs import errors_table, method_names, provenance, run_table
from pdebench.report.table import Table, latex_document, markdown_text, stacked
from pdebench.report.values import values_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ILLUSTRATED = 30  # problems of one study: drawing more would take longer than solving them
_MOST_SEARCHED = 100  # rows among which training histories are looked for


@dataclass(frozen=True)
class Report:
    tables: Sequence[Table]
    document: Mapping[str, Any]  # what --json prints


def runs_document(results: Results, **more: Any) -> dict[str, Any]:
    runs = [record.model_dump(mode="json") for records in results.records.values() for record in records]
    return {"format": FORMAT, "runs": runs, **more}


def _numbered(records: Sequence[Record]) -> dict[str, Record]:
    return {f"{i}: {name}": r for i, (r, name) in enumerate(zip(records, method_names(records), strict=True), 1)}


def run_report(results: Results) -> Report:
    tables: list[Table] = []
    for case in results.manifest.cases:
        records = results.records[case.key]
        tables += filter(None, [run_table(case, records), errors_table(case, _numbered(records))])
        tables += filter(None, [values_table(case, records), outputs_table(case, records)])
    problems = [
        {"problem": case.name, "reference": case.truth.model_dump(mode="json", exclude={"format"})}
        for case in results.manifest.cases
    ]
    return Report(tables, runs_document(results, problems=problems, notes=[n for t in tables for n in t.notes]))


def _budget(results: Results) -> float:
    assert results.manifest.budget is not None, "every race has one"
    return results.manifest.budget


def _comparisons(results: Results) -> list[Comparison]:
    return [Comparison.of(case, results.records[case.key], _budget(results)) for case in results.manifest.cases]


def compare_report(results: Results) -> Report:
    comparisons, budget = _comparisons(results), _budget(results)
    tables = [*(table for c in comparisons for table in c.tables()), summary_table(comparisons, budget)]
    return Report(tables, runs_document(results, budget=budget, problems=[c.summary() for c in comparisons]))


def write_tables(results: Results, tables: Sequence[Table], more_markdown: str = "") -> None:
    store, stem = results.store, STEMS[results.manifest.kind]
    parts = [*(table.markdown() for table in tables), more_markdown, markdown_text(provenance(results.manifest))]
    store.publish(f"{stem}.md", "\n".join(filter(None, parts)) + "\n")
    store.publish(f"{stem}.tex", latex_document(tables))
    # The byte order mark makes spreadsheets read UTF-8.
    for sheet in dict.fromkeys(table.sheet for table in tables):
        joined = stacked([table for table in tables if table.sheet == sheet])
        store.publish(f"{stem}{'-' * bool(sheet)}{sheet}.csv", "\ufeff" + joined.csv())


def _field_figures(store: Store, case: Case, named: Mapping[str, Record]) -> dict[str, "Figure"]:
    ranked = sorted(named, key=lambda name: Targets(case.truth).share(named[name].judged_errors))
    shown = dict.fromkeys([*list(named)[: MOST_PANELS - 1], *ranked[:1]])
    solutions: dict[str, Arrays] = {name: arrays for name in shown if (arrays := store.arrays(named[name].key))}
    if not solutions:
        return {}
    best = next(name for name in ranked if name in solutions)
    figures = {"solution": solution_figure(case, best, solutions[best])}
    if case.truth.kind != "none" and case.unknowns[0] in (truth := store.arrays(case.truth_key)):
        figures["error"] = error_figure(case, solutions, truth)
    return figures


def _save(results: Results, case: Case, figures: Mapping[str, "Figure"]) -> dict[str, bytes]:
    images = {name: encode(figure) for name, figure in figures.items()}
    for name, image in images.items():
        results.store.publish(figure_file(results.manifest, case, name), image)
    return images


def write_run(results: Results, report: Report) -> None:
    write_tables(results, report.tables)
    with styled():
        for case in results.manifest.cases[:MOST_ILLUSTRATED]:
            named = _numbered(results.records[case.key])
            figures = _field_figures(results.store, case, named)
            searched = list(named.items())[:_MOST_SEARCHED]
            trained = {name: results.store.arrays(r.key) for name, r in searched if r.loss is not None}
            for key, quantity in (("loss", "loss (not the error)"), ("dw", "max Δw")):
                if histories := {name: arrays[f"history.{key}"] for name, arrays in trained.items() if arrays}:
                    figures[key] = history_figure(case.name, quantity, histories)
            if curves := curves_figure(case, named):
                figures["outputs"] = curves
            _save(results, case, figures)


def write_compare(results: Results, report: Report) -> None:
    from pdebench.report.page import Section, page  # jinja2, which `run` does not need

    *tables, summary = report.tables
    write_tables(results, [summary, *tables])
    results.store.publish("report.json", json.dumps(report.document, indent=1) + "\n")
    sections = []
    with styled():
        for i, comparison in enumerate(_comparisons(results)):
            figures = {}
            if comparison.field and i < MOST_ILLUSTRATED:
                named = {standing.first.label: standing.first for standing in comparison.field}
                if comparison.targets.measurable:
                    figures["work-precision"] = work_precision_figure(comparison)
                figures |= _field_figures(results.store, comparison.case, named)
            images = _save(results, comparison.case, figures)
            sections.append(Section(comparison.case, comparison.tables(), images, comparison.verdict))
        title = "Finite differences against neural networks, at equal accuracy"
        results.store.publish("report.html", page(title, summary, sections, provenance(results.manifest)))
