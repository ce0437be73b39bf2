"""The commands that solve nothing: check, list and new."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from pdebench.cli.arguments import overrides
from pdebench.errors import ProblemError, printable
from pdebench.reading.loaded import LoadedProblem
from pdebench.reading.loader import bundled, configs, load, load_sweep
from pdebench.report.description import MOST_LISTED, describe, kind
from pdebench.report.table import Table


def check(file: str, settings: Sequence[str], figure: Path | None) -> None:
    problems = load_sweep(file, overrides(settings))
    grid, last = Grid.grid(padding=(0, 2)), ""
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for heading, text in describe(problems[0]):
        grid.add_row("" if heading == last else heading, Text(printable(text)))
        last = heading
    if (rows := sum(len(problem.methods) for problem in problems)) > MOST_LISTED or len(problems) > 1:
        grid.add_row("sweep", f"{len(problems)} problem(s), {rows} rows in all")
    Console().print(grid)
    if figure:
        _draw(problems[0], figure)


def _draw(problem: LoadedProblem, file: Path) -> None:
    from pdebench.report.canvas import encode, styled  # matplotlib is slow to import
    from pdebench.report.region_figure import region_figure

    form = file.suffix.lower()[1:]
    if problem.is_box:
        raise ProblemError("The region is a plain box, so there is nothing to draw.", "Leave out --figure.")
    if form not in ("png", "pdf", "svg"):
        raise ProblemError("A figure is a .png, .pdf or .svg file.", "Choose one of those endings.", str(file))
    with styled():
        _create(file, encode(region_figure(problem), form))
    print(printable(f"Wrote {file}."))


def list_problems() -> None:
    problems = {name: load(path) for name, path in bundled().items()}
    rows = [[name, problem.name, kind(problem)] for name, problem in problems.items()]
    Console().print(
        Table("Bundled problems", ["name", "title", "kind"], rows, ["Try: pdebench run problem5"]).terminal()
    )


def new(file: Path) -> None:
    _create(file, (configs() / "templates" / "new.yaml").read_bytes())
    print(printable(f"Wrote {file}. Edit it, then: pdebench check {file}"))


def _create(file: Path, content: bytes) -> None:
    """Never over an existing file."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("xb") as stream:
            stream.write(content)
    except OSError as error:
        raise ProblemError(f"Cannot create the file: {error.strerror}.", "Choose another name.", str(file)) from None
