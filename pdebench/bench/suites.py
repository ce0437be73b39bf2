"""Bundled suites: plain problem files, with the best errors that others have published for them."""

from collections.abc import Sequence
from pathlib import Path

from pdebench.bench.manifest import Suite
from pdebench.errors import ProblemError, suggest
from pdebench.reading.document import read
from pdebench.reading.loader import configs

CONTENDERS = ("high-order", "auto")
"""Each back end with no options."""


def read_suite(name: str) -> Suite:
    known = {path.stem: path for path in sorted((configs() / "suites").glob("*.yaml"))}
    if name.lower() not in known:
        raise ProblemError(f"There is no suite '{name}'.", suggest(name, known))
    return Suite.model_validate({"name": name.lower(), **read(known[name.lower()].read_bytes())[0].plain()})


def case_files(suite: Suite, names: Sequence[str]) -> list[Path]:
    """Of the cases that are named, or of all."""
    chosen = [name.lower().removeprefix(f"{suite.name}/") for name in names] or list(suite.cases)
    if unknown := [name for name in chosen if name not in suite.cases]:
        raise ProblemError(f"The suite has no case '{unknown[0]}'.", suggest(unknown[0], suite.cases))
    return [configs() / suite.name / f"{name}.yaml" for name in chosen]
