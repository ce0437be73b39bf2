"""Imports point one way, and the box and the name of time stay where they belong."""

import ast
import re

import pytest

from tests.helpers import TESTS

PACKAGE = TESTS.parent / "pdebench"
SOURCES = {path.relative_to(PACKAGE).as_posix(): path.read_text("utf-8") for path in PACKAGE.rglob("*.py")}
ORDER = [
    ["errors"],
    ["importing", "limits", "numerals", "streams"],
    ["symbolic"],
    ["geometry"],
    ["numerics"],
    ["forms"],
    ["problem"],
    ["solving"],
    ["reading", "fdm", "ann"],
    ["storing"],
    ["bench"],
    ["report"],
    ["paper"],
    ["cli"],
    ["__init__", "__main__"],
]
LEVEL = {name: level for level, names in enumerate(ORDER) for name in names}


def imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def part(file):
    return file.partition("/")[0].removesuffix(".py")


def test_imports_point_up():
    used = {(part(f), name.split(".")[1]) for f, s in SOURCES.items() for name in imports(s) if "pdebench." in name}
    assert ("fdm", "numerics") in used
    assert not {(user, other) for user, other in used if other != user and LEVEL.get(other, -1) >= LEVEL[user]}


@pytest.mark.parametrize(("library", "users"), [("torch", {"ann"}), ("matplotlib", {"report", "paper"})])
def test_heavy_libraries_have_one_home(library, users):
    assert {part(f) for f, s in SOURCES.items() if any(n.split(".")[0] == library for n in imports(s))} == users


def test_only_the_box_knows_a_face_by_axis_and_side():
    knowing = {file for file, source in SOURCES.items() if re.search(r"(?<!\bax)\.(axis|side)\b", source)}
    assert knowing == {"geometry/box.py", "problem/model.py"}
