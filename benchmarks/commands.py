"""Each command and API call, on small and large inputs: python -m benchmarks.commands."""

import compileall
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import pdebench
from benchmarks.manufactured import generate
from benchmarks.measure import peak_bytes, seconds, show
from pdebench.bench.truth import establish
from pdebench.geometry.box import sample
from pdebench.reading.loader import loads
from pdebench.report.table import Table

COMMANDS = [
    "--help",
    "list",
    "check problem5",
    "run problem5 --out a",
    "run problem7 --set fdm.points=[9,17,33,65] --set ann.hidden=[20,40,80] --out b",
    "compare problem8 --out c",
    "report c",
    "tables --out d",
]
EVALUATIONS = [
    ("problem8", "fdm", {"points": 1025}),
    ("problem8", "fdm", {"tol": 1e-9}),
    ("problem8", "ann", {"tol": 1e-9}),
    ("burgers-shock", "fdm", {"tol": 1e-5}),
    ("poisson5d", "fdm", {}),
    ("poisson5d", "ann", {}),
]


def _run(command: str, folder: str, peaks: list[int]) -> None:
    arguments = [sys.executable, "-m", "pdebench", *command.split(), *["--overwrite"] * ("--out" in command)]
    process = subprocess.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    peaks.append(usage.ru_maxrss)


def commands() -> Iterator[list[str]]:
    """With the package's bytecode in place, as pip or a first run leaves it."""
    compileall.compile_dir(Path(pdebench.__file__).parent, quiet=1)
    with TemporaryDirectory() as folder:
        for command in COMMANDS:
            peaks: list[int] = []
            time = seconds(partial(_run, command, folder, peaks))
            yield [f"pdebench {command.partition(' --out')[0]}", show(time), f"{max(peaks) / 1e3:.0f} MB"]


def calls() -> Iterator[list[str]]:
    for name in ("problem5", "burgers-unsteady"):
        yield [f"load {name}", show(seconds(partial(pdebench.load, name))), ""]
    yield ["load a manufactured plate", show(seconds(partial(loads, generate(31).text))), ""]
    for name in ("problem5", "poisson5d"):
        yield [
            f"exact values and lift for scoring, {name}",
            show(seconds(partial(establish, pdebench.load(name), 0))),
            "",
        ]
    for name, method, options in EVALUATIONS:
        solution = pdebench.solve(pdebench.load(name), method, **options)
        work = partial(solution["u"], *np.ascontiguousarray(sample(solution.problem.axes, 10**6).T))
        memory = peak_bytes(work)
        yield [
            f"a million values, {name}, {method} {solution.rung.shape}",
            show(seconds(work)),
            f"{memory / 1e6:.0f} MB",
        ]


if __name__ == "__main__":
    print(Table("Commands and calls", ["work", "time", "peak memory"], [*commands(), *calls()]).markdown())
