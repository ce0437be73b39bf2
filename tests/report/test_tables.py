"""One table on a terminal, in a spreadsheet and in LaTeX."""

import csv
import io

import pytest
from rich.console import Console

from pdebench.report.latex import latex_text
from pdebench.report.table import DASH, Number, Table, duration, scientific, whole

NAMES = ["fdm spectral, Newton, diagonalised", "ann elm (output layer only)"]
SIZES = [Number("124x124", 15376, note="124x124"), Number("224 sin", 224)]
COLUMNS = {
    "#": ["1", "2"],
    "method": NAMES,
    "size": SIZES,
    "steps": [whole(12), "stalled"],
    "time": [duration(0.42), duration(0.031)],
    "max error": [scientific(9e-13, bound=True), scientific(1.25e-10)],
    "rel. L2": [DASH, scientific(-3e-5)],
    "max Δw": [DASH, DASH],
    "status": ["converged", "stopped"],
}
TABLE = Table("A title", list(COLUMNS), list(zip(*COLUMNS.values(), strict=True)), optional=["max Δw"])


@pytest.mark.parametrize("width", [120, 80, 60, 40])
def test_no_name_or_number_is_broken_on_a_terminal(width):
    console = Console(file=io.StringIO(), width=width)
    console.print(TABLE.terminal())
    lines = console.file.getvalue().splitlines()
    assert max(map(len, lines)) <= width
    for cell in (cell for row in TABLE.texts for cell in row if cell != DASH):
        assert any(cell in line for line in lines)
    assert not any("Δw" in line for line in lines)


def test_a_column_of_numbers_holds_only_numbers():
    first, second = csv.DictReader(TABLE.csv().splitlines())
    assert [float(first[name]) for name in ("size", "steps", "time", "max error")] == [15376, 12, 0.42, 9e-13]
    assert (first["size note"], first["max error note"], first["max Δw"]) == ("124x124", "upper bound", "")
    assert (second["steps"], second["steps note"], float(second["rel. L2"])) == ("", "stalled", -3e-5)


def test_latex_is_a_bare_tabular_with_true_powers():
    lines = TABLE.latex().splitlines()
    assert (lines[0].startswith(r"\begin{tabular}"), lines[-1]) == (True, r"\end{tabular}")
    assert {line.count(" & ") for line in lines if " & " in line} == {7}
    assert r"$1.25{\cdot}10^{-10}$" in lines[-3]
    assert r"$-$$3.00{\cdot}10^{-5}$" in lines[-3]
    assert latex_text("ω λ Δ 257²") == r"$\omega$ $\lambda$ $\Delta$ 257$^2$"


def test_a_long_table_goes_on_over_pages():
    pages = Table("", ["n"], [[whole(n)] for n in range(100)]).latex_pages()
    assert len(pages) > 2
    assert sum(page.count("tabularnewline") for page in pages) == 100


@pytest.mark.parametrize("name", ["problem5", "heat-robin"])
def test_check_prints_no_factor_of_one(command, name):
    formulas = command("check", name).out.partition("trial function")[2].replace("(", " ").split()
    assert any("*" in word for word in formulas)
    assert not any(word.startswith(("1*", "-1*")) for word in formulas)
