"""The command line. Heavy modules are imported inside the commands, so that `--help` is quick."""

import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from pdebench import __version__
from pdebench.errors import ProblemError, printable
from pdebench.importing import importing
from pdebench.streams import Unbreakable

app = typer.Typer(
    help="Does a neural network beat finite differences on your PDE?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

File = Annotated[str, typer.Argument(metavar="FILE", help="A problem file, or a bundled problem's name.")]
Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Override parameters.a, fdm.points, ann.steps or MyClass.option; a list is a sweep.",
    ),
]
Plugins = Annotated[
    list[str] | None,
    typer.Option("--method", metavar="[LABEL=]MODULE:CLASS", help="Add your own solver, or an installed one."),
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Where results go. [default: under results/]")]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
Resume = Annotated[bool, typer.Option("--resume", help="Do only what the folder's last study lacks.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace the folder's study instead of adding run-2, and exports.")
]
Compact = Annotated[bool, typer.Option("--compact", help="Keep the records in one file, and no fields.")]
Threads = Annotated[int, typer.Option(min=1, max=1024, help="Threads for torch, BLAS, numba and the transforms.")]
Jobs = Annotated[int, typer.Option(min=1, max=256, help="Local processes. Times taken in parallel are marked.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Memory = Annotated[
    str | None, typer.Option(metavar="8GB", help="That one rung may take. [default: half of the machine's]")
]


@app.callback(invoke_without_command=True)
def _version(version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False) -> None:
    if version:
        print(f"pdebench {__version__}")
        raise typer.Exit


def _limit_accelerate(threads: int) -> None:
    """Apple's BLAS takes a number of threads only from the environment, and only before numpy loads it."""
    from pdebench.solving.resources import ACCELERATE_THREADS

    os.environ[ACCELERATE_THREADS] = str(threads)


@app.command()
def run(
    file: File,
    settings: Set = None,
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="x=0.5,y=0.5|FILE", help="The values at a point, or at a CSV file's points."),
    ] = None,
    export: Annotated[
        list[Path] | None,
        typer.Option(metavar="u.vtu", help="Write the best row's solution: .vtu, .pvd, .csv or .npz."),
    ] = None,
    export_at: Annotated[str | None, typer.Option(metavar="t=1", help="Fix coordinates in the export.")] = None,
    plugins: Plugins = None,
    out: Out = None,
    json: Json = False,
    resume: Resume = False,
    overwrite: Overwrite = False,
    threads: Threads = 1,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    memory: Memory = None,
) -> None:
    """Solve a problem with its file's methods; save records and figures."""
    _limit_accelerate(threads)
    with importing():
        from pdebench.bench.rules import read_rules
        from pdebench.cli import studies

    setup = studies.Setup(out, json, resume, overwrite, jobs, scheduler, read_rules(memory=memory))
    raise typer.Exit(
        studies.run(file, settings or [], at or [], plugins or [], export or [], export_at, threads, setup)
    )


@app.command()
def compare(
    files: Annotated[list[str] | None, typer.Argument(metavar="[FILE]...", help="Problem files or names.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every bundled problem.")] = False,
    suite: Annotated[
        str | None, typer.Option(metavar="pinnacle", help="A bundled suite, or its cases that are named as FILE.")
    ] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="For each climb. [default: 2; 5 for fitting; 1 with --all]")
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(min=1, max=100, help="Seeds or repeats for each contender. [default: 3]")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Of gauss-seidel, five-point, order-4, order-6, high-order, lm, elm, pinn, auto and afresh; "
            "or of the kinds stencils, spectral and networks.",
        ),
    ] = None,
    targets: Annotated[
        str | None, typer.Option(metavar="1e-1,1e-2", help="The errors to race to. [default: 1e-3,1e-6,1e-9]")
    ] = None,
    norm: Annotated[
        str, typer.Option(metavar="max|l2", help="The maximum error over the range, or the relative L2 error.")
    ] = "max",
    settings: Set = None,
    plugins: Plugins = None,
    out: Out = None,
    json: Json = False,
    resume: Resume = False,
    overwrite: Overwrite = False,
    threads: Threads = 1,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    memory: Memory = None,
    compact: Compact = False,
) -> None:
    """Time all methods at equal accuracy; write report.html."""
    _limit_accelerate(threads)
    with importing():
        from pdebench.bench.rules import read_rules
        from pdebench.cli import studies

    setup = studies.Setup(out, json, resume, overwrite, jobs, scheduler, read_rules(targets, norm, memory), compact)
    studies.compare(files or [], every, suite, budget, seeds, only or [], settings or [], plugins or [], threads, setup)


@app.command()
def tables(
    out: Out = None,
    json: Json = False,
    resume: Resume = False,
    overwrite: Overwrite = False,
    compact: Compact = False,
) -> None:
    """Reproduce the tables and figures of Yin, Wei and Wang (2020)."""
    _limit_accelerate(1)
    with importing():
        from pdebench.cli import studies

    studies.tables(studies.Setup(out, json, resume, overwrite, compact=compact))


@app.command()
def report(folder: Annotated[Path, typer.Argument(metavar="DIR")], json: Json = False) -> None:
    """Render a results folder again from its records, without solving."""
    with importing():
        from pdebench.cli import presenting

    presenting.report(folder, json)


@app.command()
def check(
    file: File,
    settings: Set = None,
    figure: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Also draw a shape to this new file.")] = None,
) -> None:
    """Show a problem as it was understood: its region or trial function, and its conditions."""
    with importing():
        from pdebench.cli import files

    files.check(file, settings or [], figure)


@app.command("list")
def list_problems() -> None:
    """List the bundled problems."""
    with importing():
        from pdebench.cli import files

    files.list_problems()


@app.command()
def new(file: Annotated[Path, typer.Argument(metavar="FILE")]) -> None:
    """Write a commented problem file to start from."""
    with importing():
        from pdebench.cli import files

    files.new(file)


def main() -> None:
    out: Any = Unbreakable(sys.stdout)
    err: Any = Unbreakable(sys.stderr)
    out.reconfigure(errors="replace")  # a terminal may have no Δ
    with redirect_stdout(out), redirect_stderr(err):
        try:
            _run_command()
        finally:
            out.flush()


def _run_command() -> None:
    try:
        app(prog_name="pdebench")
    except ProblemError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        remedy = "Finished records are kept: mend the cause, and repeat the command with --resume."
        print(printable(f"Error: cannot write the results: {error.strerror or error}. {remedy}"), file=sys.stderr)
        sys.exit(1)
