from pathlib import Path

import numpy as np
import pytest

import pdebench
from pdebench import ProblemError
from pdebench.reading.sheets.files import DataFile, read_sheet
from pdebench.reading.sheets.headings import Column
from pdebench.reading.sheets.tables import read_table
from tests.helpers import SQUARE, text

EXPORT = """% Model:   plate.mph
% Nodes:   2
% x        y        u (m/s) @ Re=100     v (m/s) @ Re=100
0.5        0.25     -3.5E-6              7
1          0        2                    8
"""


def sheet(content, wanted="xyu", columns=()):
    return read_sheet(DataFile(Path("d.csv"), content.encode(), tuple(columns)), list(map(Column, wanted)))


def table(content, names=("t", "Ts"), chosen=()):
    return read_table(DataFile(Path("d.csv"), content.encode()), names, chosen)


@pytest.mark.parametrize("reference", ["e.dat", "{file: e.dat, columns: [x, y, u, _]}"])
def test_a_solvers_export_is_a_reference(reference, tmp_path):
    (tmp_path / "e.dat").write_text(EXPORT)
    (tmp_path / "p.yaml").write_text(text(SQUARE, "laplace(u) = 0", ["u = 0 on boundary"], reference=reference))
    found = pdebench.load(tmp_path / "p.yaml").reference
    assert (found.points.tolist(), found.values.tolist()) == ([[0.5, 0.25], [1, 0]], [[-3.5e-6], [2]])


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("X;Y;Temp\n0,5;0,25;-3\n#1;1;1\n1;0;2\n", "xyu"),
        ("Station,42\na,b,c\n-3,0.5,0.25\n2,1,0\n", "uxy"),
        ("0,5 0,25 -3\n1\t0  2\n", "xyu"),
        ("5.0D-01 2.5D-01 -3.0D+00\n1 0 2\n", "xyu"),
        ("id,x,y,u\n#1,0.5,0.25,-3\n#2,1,0,2\n", ""),
        ("x (m) y (m) u (K) v (K)\n0.5 0.25 -3 9\n1 0 2 9\n", ""),
        ("Values of x y u\nx,y,u\nm,m,W/m2\n0.5 , 0.25 , -3\n1,0,2\n,,\n\x1a", ""),
        ('x,y,u,note\n0.5,0.25,-3,"two\nlines"\n1,0,2,\n', ""),
    ],
)
def test_layouts_give_the_same_numbers(content, columns):
    assert sheet(content, columns=columns).filled("xyu").tolist() == [[0.5, 0.25, -3], [1, 0, 2]]


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("1 2 3 4\n", "xyu", "line 1: This row has 4 cells, but 'columns' has 3"),
        ("1 2 3\n", "xyz", "'columns' must hold x, y, u"),
        ("1,n/a,3\n4,5,6\n", "xyu", "line 1: 'n/a' is not a number"),
        ("x,y,u\n1,2,3\n\n4,,6\n", "", "line 4: The cell of 'y' is empty"),
        ("x,y,u\n1/2,1/4,1/8\n4,5,6\n", "", "line 2: '1/2' is not a number"),
        ("x y time step u\n1 2 3 4\n", "", "line 2: This row has 4 cells under 5"),
        ('x,y,u,note\n1,2,3,"open\n4,5,6,b\n7,8,9,c\n', "", "line 2: A quote opens"),
        ("x,y,u\n1,2,1e999\n", "", "line 2: .*not finite"),
    ],
)
def test_faults_name_their_line(content, columns, message):
    with pytest.raises(ProblemError, match=message):
        sheet(content, columns=columns).filled("xyu")


def test_optional_columns_may_be_absent_or_have_gaps():
    wanted = [Column("x"), Column("u", optional=True), Column("v", optional=True)]
    found = read_sheet(DataFile(Path("d.csv"), b"x,v\n0,\n\n1,NaN\n2,5\n"), wanted)
    assert (list(found.columns), found.lines) == (["x", "v"], [2, 4, 5])
    np.testing.assert_array_equal(found.columns["v"], [np.nan, np.nan, 5])


def test_a_fault_far_down_a_long_file_has_its_line():
    with pytest.raises(ProblemError, match="line 40002: 'x'"):
        sheet("x,y,u\n" + "1,2,3\n" * 40_000 + "1,x,3\n")


@pytest.mark.parametrize(
    ("content", "chosen"),
    [
        ("0,10\n6,8.5\n", ()),
        ("hour,T\n6,8.5\n0,10\n6,8.5\n", ()),
        ("air,t\n10,0\n8.5,6\n", ()),
        ("Latitude;52,1\n\nt [h];rain;Ts [°C];note\n0;1;10;\n6;2;8,5;wet\n", ()),
        ("day,hour,air (°C),air (°F)\n1,0,10,50\n1,6,8.5,47.3\n", ("Hour", "air (°C)")),
    ],
)
def test_a_table_finds_its_columns(content, chosen):
    found = table(content, chosen=chosen)
    assert (found.knots[0].tolist(), found.values.tolist()) == ([0, 6], [10, 8.5])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (",hour,air\n0,0,10\n1,6,8\n", "not clear which 2 of the 3 columns"),
        ("t,Ts\n0,1\n6,2\n6,3\n", "line 4: This point has another value on line 3"),
        ("t,Ts\n0,1\n", "one value only"),
        ("t,Ts\n2024-01-01 00:00,1\n2024-01-01 01:00,2\n", "line 2: '2024-01-01 00:00' is not a number"),
        ("t,Ts\n0,\n1,2\n2,3\n", "line 2: "),
    ],
)
def test_a_faulty_table_names_the_cause(content, message):
    with pytest.raises(ProblemError, match=message):
        table(content)
