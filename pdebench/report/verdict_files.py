"""From a stored race to its tables, figures and page."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pdebench.bench.fit_standings import FitStanding
from pdebench.bench.manifest import Case, Suite
from pdebench.bench.records import Record
from pdebench.bench.standings import standings
from pdebench.bench.study import Results
from pdebench.report.canvas import encode, styled
from pdebench.report.comparison import Comparison
from pdebench.report.documents import MOST_ILLUSTRATED, Report, runs_document, write_tables
from pdebench.report.fitting_figures import fit_figures
from pdebench.report.fitting_verdict import FitComparison
from pdebench.report.render import field_figures, publish_figure, save_figures
from pdebench.report.runs import provenance
from pdebench.report.verdict_families import FamilyComparison
from pdebench.report.verdict_suite import SuiteComparison, SuiteStanding, suite_figure, suite_table
from pdebench.report.verdict_summary import SUMMARY, summary_tables

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TITLE = "Stencils, spectral methods and neural networks, at equal accuracy"


def comparisons_of(results: Results) -> list[Comparison]:
    budget = results.manifest.budget
    assert budget is not None, "every race has one"
    return [
        _comparison(case, results.records[case.key], budget, results.manifest.suite) for case in results.manifest.cases
    ]


def _comparison(case: Case, records: Sequence[Record], budget: float, suite: Suite | None) -> Comparison:
    if suite:
        return SuiteComparison(case, standings(case, records, SuiteStanding), budget, suite.published(case))
    if case.is_fit:
        return FitComparison(case, standings(case, records, FitStanding), budget)
    return (FamilyComparison if case.family else Comparison).of(case, records, budget)


def _suite_cases(comparisons: Sequence[Comparison]) -> list[SuiteComparison]:
    return [c for c in comparisons if isinstance(c, SuiteComparison)]


def compare_report(results: Results) -> Report:
    """The summaries come last, where a terminal leaves them in sight."""
    comparisons = comparisons_of(results)
    suite, cases = results.manifest.suite, _suite_cases(comparisons)
    summaries = [suite_table(suite, cases)] if suite and cases else summary_tables(comparisons)
    tables = [*(table for c in comparisons for table in c.tables()), *summaries]
    problems = [comparison.summary() for comparison in comparisons]
    return Report(tables, runs_document(results, budget=results.manifest.budget, problems=problems))


def write_compare(results: Results, report: Report) -> None:
    from pdebench.report.page import Section, page  # jinja2, which a race that keeps no files does not need

    summaries = [table for table in report.tables if table.sheet.startswith(SUMMARY)]
    write_tables(results, [*summaries, *(table for table in report.tables if not table.sheet.startswith(SUMMARY))])
    results.store.publish("report.json", json.dumps(report.document, indent=1) + "\n")
    sections, title = [], f"The {suite.title} suite" if (suite := results.manifest.suite) else _TITLE
    comparisons, overview = comparisons_of(results), b""
    with styled():
        if suite and (cases := _suite_cases(comparisons)):
            publish_figure(results.store, "figures/suite.png", whole := suite_figure(suite, cases))
            overview = encode(whole, "svg")
        for i, comparison in enumerate(comparisons):
            figures = _figures(results, comparison) if comparison.field and i < MOST_ILLUSTRATED else {}
            save_figures(results, comparison.case, figures)
            images = {name: encode(figure, "svg") for name, figure in figures.items()}
            sections.append(Section(comparison.case, comparison.tables(), images, comparison.sentences))
        results.store.publish("report.html", page(title, summaries, overview, sections, provenance(results.manifest)))


def _figures(results: Results, comparison: Comparison) -> dict[str, "Figure"]:
    named = {standing.label: standing.first for standing in comparison.field}  # only first samples keep their fields
    figures = comparison.figures()
    figures |= fit_figures(results.store, comparison.case, named)
    return figures | field_figures(results.store, comparison.case, named)
