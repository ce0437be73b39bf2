"""A solution in a file: its problem as it was written, its outcome, and its last two rungs as plain data."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from pdebench.errors import ProblemError, printable
from pdebench.forms.form import require
from pdebench.problem.model import Problem
from pdebench.reading.loaded import LoadedProblem
from pdebench.reading.loader import loads
from pdebench.solving.derivatives import Differentiator
from pdebench.solving.protocol import Rung
from pdebench.solving.solution import Solution
from pdebench.storing import archive
from pdebench.storing.functions import Writer, read_function
from pdebench.storing.plain import plain_form


class _Record(BaseModel):
    """A later version may add entries, which this one passes over."""

    model_config = ConfigDict(from_attributes=True, defer_build=True)


class _Source(_Record):
    name: str
    text: str
    parameters: dict[str, str]
    coordinates: list[str]
    unknowns: tuple[str, ...]


class _Outcome(_Record):
    status: Literal["converged", "stopped", "failed"]
    message: str
    seconds: float
    tol: float | None
    estimate: float | None
    tols: dict[str, float]
    estimates: dict[str, float]
    l2_estimates: dict[str, float] = {}
    norm: Literal["max", "mean"]
    applies: bool
    out_of_time: bool
    out_of_memory: bool
    ill_posed: bool


class _Work(_Record):
    size: int = 0
    scheme: str = ""
    shape: str = ""
    steps: int | None = None
    spacing: float | None = None
    omega: float | None = None
    notes: tuple[str, ...] = ()
    fronts: bool = False
    solved: bool = True
    loss: tuple[float, ...] = ()
    dw: tuple[float, ...] = ()
    residuals: tuple[tuple[int, float], ...] = ()
    nodes: tuple[list[float], ...] | None = None


def save(solution: Solution, path: Path) -> None:
    problem, writer = solution.problem, Writer()
    if not (isinstance(problem, LoadedProblem) and problem.text):
        raise ProblemError("A solution is saved with its problem's text, and this has none.", "Use pdebench.load.")
    assert solution.rung
    files = {name: writer.array(np.frombuffer(content, np.uint8)) for name, content in problem.files.items()}
    manifest = {
        "problem": _Source.model_validate(problem).model_dump() | {"files": files},
        "outcome": _Outcome.model_validate(solution).model_dump(),
        "rung": _rung_entry(solution.rung, problem, writer),
        "before": solution.before and _rung_entry(solution.before, problem, writer),
    }
    if solution.fit:
        from pdebench.storing.fits import fit_entry  # which forward problems never load

        manifest["fit"] = fit_entry(solution.fit, writer)
    archive.write(path, manifest, writer.arrays)


def _rung_entry(rung: Rung, problem: Problem, writer: Writer) -> dict[str, Any]:
    work: dict[str, Any] = {}
    for name in _Work.model_fields:
        with suppress(ValidationError):  # a plug-in may have put anything there
            work |= _Work(**{name: getattr(rung, name)}).model_dump(include={name})
    function = writer.function(plain_form(rung.evaluate, problem))
    return work | {"function": function, "exact_derivatives": rung.derivative is not None}


def load_solution(file: str | os.PathLike[str]) -> Solution:
    """Read what `Solution.save` wrote. No code in the file is run, and no other file is read."""
    path = Path(file).expanduser()
    with archive.opened(path) as stored:
        manifest = stored.manifest
        problem = _problem(manifest["problem"], stored, path)
        rung = _rung(manifest["rung"], problem, stored)
        if "fit" in manifest:
            from pdebench.storing.fits import read_fit  # which forward problems never load

            rung = replace(rung, fit=read_fit(manifest["fit"], problem, stored))
        before = _rung(manifest["before"], problem, stored) if manifest["before"] else None
        outcome = _Outcome.model_validate(manifest["outcome"]).model_dump()
        outcome["message"] = printable(outcome["message"])
        return Solution(rung.fit.problem if rung.fit else problem, rung=rung, before=before, **outcome)


def _problem(entry: Any, stored: archive.Archive, path: Path) -> LoadedProblem:
    """Every parameter is set, since the text may hold a sweep."""
    source = _Source.model_validate(entry)
    files = {name: stored.array(number, "u").tobytes() for name, number in entry["files"].items()}
    values = {f"parameters.{key}": json.dumps(text, ensure_ascii=False) for key, text in source.parameters.items()}
    (problem,) = loads(source.text, values, path, files)
    require(problem.coordinates == source.coordinates and problem.unknowns == source.unknowns, "the problem")
    return replace(problem, name=printable(source.name))


def _rung(entry: Any, problem: Problem, stored: archive.Archive) -> Rung:
    form, work = read_function(entry["function"], stored), _Work.model_validate(entry).model_dump()
    require(form.columns(len(problem.axes)) == len(problem.unknowns), "the number of unknowns")
    work["nodes"] = work["nodes"] and list(map(np.array, work["nodes"]))
    rung = Rung(form, **work)
    return replace(rung, derivative=Differentiator(problem, rung).offered()) if entry["exact_derivatives"] else rung
