"""The output of `pdebench tables`."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from pdebench.bench.study import Results
from pdebench.paper.claims import claims_table
from pdebench.paper.experiments import Findings
from pdebench.paper.plates import bars_plate, maps_plate, readings_plate, time_plate, tutorial_plate
from pdebench.paper.readings import reading_rows, readings_table
from pdebench.paper.tables import (
    LONGEST,
    LONGEST_BURGERS,
    TABLES,
    lagaris_table,
    narrow,
    paper_table,
    tutorial_table,
)
from pdebench.report.canvas import styled
from pdebench.report.documents import Report, runs_document, write_tables
from pdebench.report.maps import Map
from pdebench.report.render import publish_figure
from pdebench.report.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _tables(findings: Findings) -> list[Table]:
    ours = [paper_table(findings, name) for name in TABLES]
    ours += filter(None, [readings_table(findings)])
    return [*ours, lagaris_table(findings), tutorial_table(findings), claims_table(findings)]


def paper_report(results: Results) -> Report:
    return Report([narrow(table) for table in _tables(Findings(results))], runs_document(results))


def write_paper(results: Results, report: Report) -> None:
    findings = Findings(results)
    with styled():
        for name, figure in _figures(findings):
            publish_figure(results.store, f"figures/{name}.png", figure)
    links = [
        f"![{PurePosixPath(name).stem}]({name})\n" for name in sorted(results.store.files) if name.endswith(".png")
    ]
    write_tables(results, _tables(findings), "\n".join(["## Figures\n", *links]), narrow=report.tables)


def _figures(findings: Findings) -> Iterator[tuple[str, "Figure"]]:
    store = findings.results.store
    if not store.arrays(findings.fdm("table1").key):  # records can be kept without their fields
        return
    yield from _map_figures(findings)
    examples = {f"example {i}": name for i, name in enumerate(TABLES, 1)}
    series = {
        label: {
            T: findings.runs(name, steps=T)
            for T in sorted({r.options["steps"] for r in findings.runs(name, optimizer="paper")})
        }
        for label, name in examples.items()
    }
    yield "figure5c", time_plate("Figure 5(c): time against training steps", series)
    pairs = {label: (findings.fdm(name), findings.trained(name, LONGEST)) for label, name in examples.items()}
    yield "figure5d", bars_plate("Figure 5(d): FDM's time against the ANN's", pairs)
    if rows := list(reading_rows(findings)):
        yield "readings", readings_plate("The paper's rows under every declared reading", rows)
    arrays = store.arrays(findings.runs("tutorial")[0].key)
    exact = store.arrays(findings.case("tutorial").truth_key)["u"]
    yield "tutorial", tutorial_plate("The Poisson tutorial", arrays["history.loss"], arrays, exact)


def _map_figures(findings: Findings) -> Iterator[tuple[str, "Figure"]]:
    store = findings.results.store

    def first_seed(name: str, steps: int, factor: str | None = None) -> list[Map]:
        runs = findings.runs(name, steps=steps, start="random", slope=None, factor=factor)[:1]
        return [Map(f"ANN, T = {steps}" + ", unit factor" * bool(factor), store.arrays(r.key)["u"]) for r in runs]

    def plate(title: str, table: str, first: Sequence[str], trained: Sequence[Map]) -> "Figure":
        """The last two networks also have their errors drawn."""
        truth = store.arrays(findings.case(table).truth_key)
        others = {"exact": truth["u"], "FDM": store.arrays(findings.fdm(table).key)["u"]}
        return maps_plate(
            f"{title} (random start, seed 0)",
            {name: truth[name] for name in "xy"},
            [*(Map(name, others[name]) for name in first), *trained],
            [Map(item.title.replace("ANN", "error"), item.values - truth["u"]) for item in trained[-2:]],
        )

    one, two = ([item for T in (1, 10, LONGEST) for item in first_seed(name, T)] for name in ("table1", "table2"))
    yield "figure2", plate("Figure 2: example 1", "table1", ["FDM"], one)
    yield "figure3", plate("Figure 3: example 2", "table2", ["exact", "FDM"], two[1:])
    burgers = first_seed("figure4", 10) + first_seed("figure4", 10, "unit")
    burgers += first_seed("table3", LONGEST_BURGERS) + first_seed("table3unit", LONGEST_BURGERS, "unit")
    yield "figure4", plate("Figure 4: steady Burgers, adapted", "table3", ["exact", "FDM"], burgers)
