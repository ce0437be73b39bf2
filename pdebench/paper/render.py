"""The output of `pdebench tables`."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from pdebench.bench.records import Record
from pdebench.bench.study import Results
from pdebench.paper.claims import claims_table
from pdebench.paper.experiments import Findings
from pdebench.paper.plates import bars_plate, maps_plate, time_plate, tutorial_plate
from pdebench.paper.tables import (
    LONGEST,
    LONGEST_BURGERS,
    TABLES,
    lagaris_table,
    middle,
    narrow,
    paper_table,
    tutorial_table,
)
from pdebench.report.canvas import styled
from pdebench.report.maps import Map
from pdebench.report.render import Report, publish_figure, runs_document, write_tables
from pdebench.report.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _tables(findings: Findings) -> list[Table]:
    ours = [paper_table(findings, name) for name in TABLES]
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
    write_tables(results, _tables(findings), "\n".join(["## Figures\n", *links]))


def _figures(findings: Findings) -> Iterator[tuple[str, "Figure"]]:
    store = findings.results.store
    if not store.arrays(findings.fdm("table1").key):  # records can be kept without their fields
        return

    def plate(title: str, table: str, first: Sequence[str], runs: Sequence[Record], errors: int) -> "Figure":
        truth = store.arrays(findings.case(table).truth_key)
        others = {"exact": truth["u"], "FDM": store.arrays(findings.fdm(table).key)["u"]}
        trained = [Map(f"ANN, T = {r.steps}", store.arrays(r.key)["u"]) for r in runs]
        return maps_plate(
            f"{title} (random start, seed 0)",
            {name: truth[name] for name in "xy"},
            [*(Map(name, others[name]) for name in first), *trained],
            [Map(f"error, {item.title.removeprefix('ANN, ')}", item.values - truth["u"]) for item in trained[-errors:]],
        )

    def first_seed(name: str, *steps: int) -> list[Record]:
        return [findings.trained(name, T)[0] for T in steps]

    yield "figure2", plate("Figure 2: example 1", "table1", ["FDM"], first_seed("table1", 1, 10, LONGEST), 2)
    yield "figure3", plate("Figure 3: example 2", "table2", ["exact", "FDM"], first_seed("table2", 10, LONGEST), 2)
    burgers = first_seed("figure4", 10) + first_seed("table3", LONGEST_BURGERS)
    yield "figure4", plate("Figure 4: steady Burgers, adapted", "table3", ["exact", "FDM"], burgers, 2)

    examples = {f"example {i}": name for i, name in enumerate(TABLES, 1)}
    series = {
        label: {
            T: middle(r.seconds for r in findings.runs(name, steps=T))
            for T in sorted({r.options["steps"] for r in findings.runs(name, optimizer="paper")})
        }
        for label, name in examples.items()
    }
    yield "figure5c", time_plate("Figure 5(c): time against training steps", series)
    pairs = {
        label: [(middle(r.seconds for r in runs), middle(r.max_error for r in runs)) for runs in by_example]
        for label, by_example in (
            ("FDM, five-point", [[findings.fdm(name)] for name in TABLES]),
            (f"ANN, T = {LONGEST}", [findings.trained(name, LONGEST) for name in TABLES]),
        )
    }
    yield "figure5d", bars_plate("Figure 5(d): FDM's time against the ANN's", list(examples), pairs)
    arrays = store.arrays(findings.runs("tutorial")[0].key)
    exact = store.arrays(findings.case("tutorial").truth_key)["u"]
    yield "tutorial", tutorial_plate("The Poisson tutorial", arrays["history.loss"], arrays, exact)
