"""The examples of the README and the docs, run in an empty folder in the order in which each page gives them.

A block that follows "... `name.ext`:" is saved under that name. Other `yaml` blocks are solved by both back ends,
against their `exact`. A page's `python` blocks share their variables. Of `sh` blocks, the `pdebench` lines are run.
"""

import re
import shlex

import numpy as np
import pytest

import pdebench
from pdebench import limits
from pdebench.reading.loader import loads
from pdebench.solving.options import Options
from tests.helpers import TESTS, error

ROOT = TESTS.parent
DOCS = ROOT / "docs"
PAGES = {"README.md": ROOT / "README.md"} | {path.relative_to(DOCS).as_posix(): path for path in DOCS.rglob("*.md")}
BLOCK = re.compile(r"(?:`([\w-]+\.\w+)`:\s+)?```(\w*)\n(.*?)```", re.DOTALL)
EXAMPLES = {name: blocks for name, path in sorted(PAGES.items()) if (blocks := BLOCK.findall(path.read_text("utf-8")))}


SLOW = {"plugins.md", "walkthroughs/network.md", "walkthroughs/engineer.md"}  # each takes over five seconds


@pytest.mark.parametrize("page", [pytest.param(page, marks=[pytest.mark.slow] * (page in SLOW)) for page in EXAMPLES])
def test_examples_run(page, command, tmp_path):
    (tmp_path / "configs").symlink_to(ROOT / "configs")
    variables = {}
    for file, language, code in EXAMPLES[page]:
        if file:
            (tmp_path / file).write_text(code, encoding="utf-8")
        if language == "yaml" and not file:
            assert all(error(pdebench.solve(loads(code)[0], method)) < 1e-5 for method in ("fdm", "ann"))
        elif language == "python":
            exec(code, variables)
        for line in code.replace("\\\n", " ").splitlines() if language == "sh" else ():
            if line.startswith("pdebench") and "--all" not in line:  # that one takes minutes
                finished = command(*shlex.split(line, comments=True)[1:])
                assert finished.status == 0, finished.err
                assert not re.search("failed|wrong|stalled", finished.out)


@pytest.mark.parametrize(
    "name", ["problem4", "convection", "cases/dynamics/schrodinger.yaml", "cases/shapes/cylinder.yaml"]
)
def test_the_example_plugin_is_short_and_trains_on_any_problem(name, monkeypatch):
    monkeypatch.chdir(TESTS)
    code, variables, problem = EXAMPLES["plugins.md"][0][2], {}, pdebench.load(name)
    assert len(code.splitlines()) <= 30
    exec(code, variables)
    options = Options(points=20, width=6, rounds=2)
    first, second = (rung.evaluate for rung in variables["Pinn"]().rungs(problem, options, None))
    points = problem.interior.sample(5).points
    assert np.isfinite(second(points)).all()
    assert (first(points) != second(points)).all()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub("(?s)```.*?```", "", PAGES[page].read_text("utf-8"))
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_stated_limits_are_the_real_ones():
    stated = PAGES["problems.md"].read_text("utf-8").partition("## Limits")[2]
    assert all(f" {value:,}" in stated for name, value in vars(limits).items() if name.isupper())
