"""Figures as they are drawn: what they show, and that nothing covers anything else."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import pdebench
from pdebench.bench.records import Record
from pdebench.errors import ProblemError
from pdebench.report.canvas import encode
from pdebench.report.colours import colour_of, line_styles
from pdebench.report.plotting import plot
from tests.helpers import problem

PULSE = "where(t > 0.3 and t < 0.301, 100, 0)"
PROBLEMS = {
    "line": problem(
        "{x: [0, 0.002], t: [0, 1]}",
        f"T_t = 1e-6*T_xx + {PULSE}*sin(500*pi*x)",
        ["T = -300 on boundary", "T(x, 0) = -300"],
        name="A name of $5 that is far too long for one line of any figure, however wide it is",
    ),
    "plate": problem(
        "{x: [0, 1], y: [0, 1], t: [0, 1]}",
        f"u_t = laplace(u) + {PULSE}*sin(pi*x)*sin(pi*y)/30",
        ["u = 0 on boundary", "u(x, y, 0) = 0"],
    ),
}


@pytest.fixture(scope="module", params=PROBLEMS)
def figure(request):
    return plot(pdebench.solve(PROBLEMS[request.param], "fdm", points=9))


def test_snapshots_include_both_ends_of_a_short_pulse(figure):
    legends = [label for ax in figure.axes if ax.get_legend() for label in ax.get_legend().get_texts()]
    texts = {label.get_text() for label in [*legends, *(ax.title for ax in figure.axes)]}
    assert texts >= {"t = 0", "t = 0.3 (switch)", "t = 0.301 (switch)", "t = 1"}


def test_nothing_is_covered_or_cut_off(figure):
    renderer = FigureCanvasAgg(figure).get_renderer()
    legends = [ax.get_legend() for ax in figure.axes if ax.get_legend()]
    boxes = [ax.get_tightbbox(renderer, bbox_extra_artists=[]) for ax in figure.axes]
    boxes += [artist.get_window_extent(renderer) for artist in [*legends, *figure.texts]]
    assert not [pair for pair in combinations(boxes, 2) if pair[0].overlaps(pair[1])]
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)


def test_a_pdf_needs_no_font(figure):
    content = encode(figure, "pdf")
    assert content.startswith(b"%PDF")
    assert b"/FontDescriptor" not in content


def ran(method, scheme="", **options):
    return Record(key="", problem="", method=method, options=options, scheme=scheme, status="stopped", message="")


def test_a_method_has_one_colour_however_it_was_asked_for():
    alike = [
        (ran("fdm", solver="gauss-seidel", points=10), ran("fdm", order="2", solver="gauss-seidel")),
        (ran("fdm", points=65), ran("fdm", order="2")),
        (ran("fdm", tol=1e-9), ran("fdm", order="spectral", points=9)),
        (ran("ann", "lm, penalty"), ran("ann", optimizer="lm")),
        (ran("ann", "elm (output layer only)"), ran("ann", optimizer="elm", hidden="9")),
        (ran("mine:Net", width=3), ran("mine:Net")),
    ]
    assert all(colour_of(a) == colour_of(b) for a, b in alike)
    assert len({colour_of(a) for a, _ in alike}) == len(alike)
    assert len({str(style) for style in line_styles([ran("fdm")] * 12)}) == 12


def test_a_fit_is_drawn_over_its_readings_and_a_found_function_by_its_name():
    keys = {"find": "{f(x): 0}", "exact": "{u: sin(x), f: -sin(x)}", "data": "{from: exact, points: 30, noise: 1e-3}"}
    fitted = pdebench.solve(problem("{x: [0, 3]}", "u'' = f", ["u(0) = 0", "u(3) = sin(3)"], **keys))
    assert len(plot(fitted).axes[0].collections[0].get_offsets()) == 30
    x, f = plot(fitted, "f").axes[0].lines[0].get_data()
    assert f == pytest.approx(-np.sin(x), abs=0.2)
    with pytest.raises(ProblemError, match="no figure 'g'"):
        plot(fitted, "g")
