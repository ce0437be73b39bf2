import json
from math import inf

import pytest

from pdebench.bench.manifest import Case, TruthSummary
from pdebench.bench.records import Record, Step
from pdebench.bench.verdicts import disagreements
from pdebench.report.comparison import Comparison
from pdebench.report.verdict_summary import summary_tables


def case(**summary):
    measure = TruthSummary(kind="exact", description="", size=2.0, **summary)
    fields = {"coordinates": [], "unknowns": [], "domain": [], "statements": [], "parameters": {}, "text": ""}
    return Case(key="", name="", truth=measure, **fields)


def record(method, **fields):
    return Record(key="", problem="", method=method, label=method, options={}, message="", **fields)


def samples(method, times, out_of_time=True):
    """Each reaches all targets at once, or none."""
    return [
        record(
            method,
            status="stopped",
            out_of_time=out_of_time and t == inf,
            rungs=[Step(seconds=min(t, 1), max_error=1.0 if t == inf else 1e-9, size=1)],
        )
        for t in times
    ]


@pytest.mark.parametrize(
    ("fdm", "ann", "words"),
    [
        ([0.01, 0.01, 0.02], [0.3, 0.4, 0.5], "At 1e-9 of max|u|, spectral methods (fdm) won by 40x (15x to 50x)"),
        ([0.3, 0.4, 0.5], [0.1, 0.1, 0.2], "networks (ann) won by 4.0x"),
        ([0.1, 0.2, 0.3], [0.25, 0.4, 0.5], "too close to call"),
        ([0.3, 0.4, 0.5], [0.01, 0.01, inf], "too close to call"),
        ([0.01, 0.01, 0.01], [0.5, inf, inf], "by more than 200x"),
        ([0.01] * 3, [inf] * 3, "the budget decided"),
        ([inf], [inf], "no contender reached 1e-3 in 2 s"),
    ],
)
def test_verdicts(fdm, ann, words):
    assert words in Comparison.of(case(), samples("fdm", fdm) + samples("ann", ann), 2.0).verdict


def climbs(method, label, seconds, errors=(1e-9,), **fields):
    """A sample for each error, with one rung."""
    steps = [Step(seconds=seconds, max_error=error, size=1) for error in errors]
    rows = [record(method, status="stopped", max_error=step.max_error, rungs=[step]) for step in steps]
    return [row.model_copy(update={"label": label, **fields}) for row in rows]


def test_a_spectral_win_is_not_a_win_of_stencils():
    five = climbs("fdm", "five", 0.8, options={"order": "2"})
    others = climbs("fdm", "sixth", 0.1, options={"order": "6"}) + climbs("fdm", "Chebyshev", 0.01)
    comparison = Comparison.of(case(), five + others + climbs("ann", "elm", 0.2), 2.0)
    assert [row[:2] for row in summary_tables([comparison])[0].rows] == [
        ["Stencils against networks", "stencils 2.0x"],
        ["Second-order stencils against networks", "networks 4.0x"],
        ["Spectral methods against networks", "spectral 20x"],
        ["Stencils against spectral methods", "spectral 10x"],
        ["All kinds", "spectral 10x"],
    ]
    assert comparison.verdict.startswith("Stencils against networks. At 1e-9 of max|u|, stencils (sixth) won by 2.0x")
    lead, *_ = summary_tables([comparison, Comparison.of(case(), five + climbs("ann", "elm", 0.2), 2.0)])
    assert (lead.title, lead.notes[0]) == ("Stencils against networks", "Of 6 contests: stencils 3, networks 3.")


def test_another_winner_at_a_looser_target_is_named():
    rough = climbs("fdm", "five", 0.01, [1e-4], options={"order": "2"})
    assert Comparison.of(case(), rough + climbs("ann", "elm", 0.2), 2.0).verdict.endswith("At 1e-3, stencils won.")


def test_the_error_shown_is_the_median_seeds():
    (standing,) = Comparison.of(case(), climbs("ann", "pinn", 0.1, [2e-9, 0.4, 0.02]), 2.0).field
    assert standing.share(standing.typical) == pytest.approx(0.01)


def test_the_bold_curve_holds_the_median_times():
    first, *repeats = (climbs("fdm", "five", seconds, [1e-3], status="converged")[0] for seconds in (0.9, 0.2, 0.1))
    first.rungs.append(Step(seconds=1.5, max_error=1e-4, size=2))  # the repeats ended at the target
    assert Comparison.of(case(), [first, *repeats], 2.0).field[0].curve == [(0.2, 5e-4), (1.5, 5e-5)]


def test_memory_is_not_blamed_on_the_budget_in_earlier_records_either():
    stored = record("fdm", status="failed").model_dump(exclude={"out_of_memory"})
    stored["message"] = "A grid of 9x9 nodes needs about 2 GB: too much memory. Ask for a smaller size."
    comparison = Comparison.of(case(), [Record.model_validate(stored), *climbs("ann", "elm", 0.2)], 2.0)
    assert [standing.ending for standing in comparison.field] == ["memory", "stall"]
    assert "--memory" in comparison.verdict
    assert "--budget" not in Comparison.of(case(), [Record.model_validate(stored)], 2.0).verdict


def test_a_plugin_is_ranked_against_each_contender():
    own = climbs("mine:Net", "Net", 0.1, [1e-4], out_of_time=True)
    field = climbs("fdm", "grid", 0.01) + climbs("ann", "pinn", 0.5, [1e-3], out_of_time=True) + own
    table = Comparison.of(case(), field, 2.0).tables()[1]
    assert table.rows == [
        ["grid", "10x slower", ">200x slower †", ">200x slower †", "100,000x larger"],
        ["pinn", "5.0x faster", "not reached", "not reached", "10x smaller"],
    ]
    assert table.notes[0] == "Of 3 contenders, it is 2nd at 1e-3 and 2nd by its median error."


def test_a_stall_is_not_blamed_on_the_budget():
    assert "stalled" in Comparison.of(case(), samples("fdm", [0.1]) + samples("ann", [inf], False), 2.0).verdict


def test_no_winner_where_the_lift_suffices_or_the_reference_ends():
    comparison = Comparison.of(case(lift_error=1e-4, error=1e-9), samples("fdm", [0.1]) + samples("ann", [0.5]), 2.0)
    assert [decision.outcome for decision in comparison.decisions] == ["lift", "won", "unmeasured"]


def test_an_error_of_zero_is_the_best_there_is():
    steps = [Step(seconds=0.1 * size, max_error=0.0, size=size, spacing=1 / size) for size in (1, 2)]
    exact = record("mine:Exact", status="converged", max_error=0.0, rungs=steps)
    comparison = Comparison.of(case(), [exact, *samples("fdm", [0.5])], 2.0)
    assert "mine:Exact won by 5.0x" in comparison.verdict
    assert comparison.field[0].fault is None
    assert str(comparison.tables()[0].rows[0][5]) == "0"


def test_a_lost_task_hands_nobody_a_win():
    lost = record("ann", status="failed", lost=True)
    assert Comparison.of(case(), [*samples("fdm", [0.1]), lost], 2.0).verdict.startswith("No verdict")


def test_in_format_1_the_name_t_means_time():
    stored = case().model_dump(by_alias=True, exclude={"time"}) | {"coordinates": ["x", "t"]}
    assert Case.model_validate(stored).time == "t"
    assert Case.model_validate(stored | {"time": None}).time is None


def test_back_ends_on_different_branches():
    rows = [record(method, status="converged", tol=1e-6, probe=[u]) for method, u in (("fdm", 0.14), ("ann", 4.09))]
    assert "different solutions" in disagreements(case(), rows)[0]


def test_a_race_end_to_end(command, tmp_path):
    finished = command("compare", "heat-robin", "--budget", "0.5", "--seeds", "2", "--json", isolated=True)
    runs = json.loads(finished.out)["runs"]
    assert [run["seed"] for run in runs] == sorted(run["seed"] for run in runs)  # interleaved
    assert len({run["label"] for run in runs}) == 8
    assert all(step["seconds"] <= 0.5 for run in runs for step in run["rungs"])
    folder = tmp_path / "results/compare"
    page = (folder / "report.html").read_text("utf-8")
    assert "Gauss–Seidel skipped" in page
    assert page.count(" figure of ") == 3
    assert "http" not in "".join(part for part in page.split('"') if not part.startswith("data:"))
    (folder / "report.html").unlink()
    assert command("report", folder).status == 0
    assert (folder / "report.html").read_text("utf-8") == page
