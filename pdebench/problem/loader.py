"""Finding and reading problem files, with overrides and parameter sweeps."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pdebench.errors import ProblemError, located, suggest
from pdebench.problem.builder import build
from pdebench.problem.document import Entry, read
from pdebench.problem.methods import MOST_ROWS, read_methods, sweep
from pdebench.problem.model import Problem
from pdebench.problem.options import BUILT_IN

KEYS = (
    *("name", "domain", "parameters", "unknowns", "equation", "equations", "conditions"),
    *("exact", "source", "guess", "reference", "methods"),
)
Overrides = Mapping[str, object]
"""Values by dotted key, such as `parameters.a` or `fdm.points`. Text is read as YAML."""


def configs() -> Path:
    """The folder of bundled files: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "configs" if (package / "configs").is_dir() else package.parent / "configs"


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(configs().glob("*.yaml"))}


def load(file: str | os.PathLike[str], overrides: Overrides | None = None) -> Problem:
    """Read a problem file, or a bundled problem by its name."""
    first, *others = load_sweep(file, overrides)
    if others:
        raise ProblemError(
            "A parameter is a list, so the file holds several problems.",
            "Use load_sweep, or choose a value with overrides={'parameters.NAME': VALUE}.",
            str(file),
        )
    return first


def load_sweep(file: str | os.PathLike[str], overrides: Overrides | None = None) -> list[Problem]:
    """One problem for each combination of the parameters that are lists."""
    path = Path(file)
    if not os.path.isfile(path) and str(file).removesuffix(".yaml") in bundled():
        path = bundled()[path.stem]
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ProblemError(
            f"Cannot read the file: {error.strerror}.",
            f"Check the path, or name a bundled problem. {suggest(path.stem, bundled())}",
            str(file),
        ) from None
    return loads(content, overrides, path)


def loads(
    content: bytes | str, overrides: Overrides | None = None, path: Path | None = None
) -> list[Problem]:
    """As `load_sweep`, from a file's content."""
    content = content.encode() if isinstance(content, str) else content
    settings = {key: str(value) for key, value in (overrides or {}).items()}
    with located(file=str(path or "problem")):
        entries = read(content).mapping("domain: {x: [0, 1]}", KEYS)
        if "equation" in entries:
            if "equations" in entries:
                raise entries["equation"].error(
                    "There are both 'equation' and 'equations'.", "Keep one of them."
                )
            entries["equations"] = entries["equation"]
        parameters = dict(entries.get("parameters", Entry("")).mapping("parameters: {a: 1}"))
        options = _apply(settings, parameters)
        name = entries["name"].text("a name") if "name" in entries else path.stem if path else "problem"
        reference = entries["reference"].text("a file name") if "reference" in entries else None
        swept = [key for key, entry in parameters.items() if isinstance(entry.value, list)]
        problems = []
        for values in sweep({key: parameters[key] for key in swept}, MOST_ROWS):
            chosen = parameters | {key: Entry(value, parameters[key].line) for key, value in values.items()}
            label = ", ".join(f"{key} = {value}" for key, value in values.items())
            problem = build(f"{name} ({label})" if label else name, entries, chosen)
            problems.append(
                replace(
                    problem,
                    reference=(path.parent if path else Path()) / reference if reference else None,
                    methods=read_methods(entries.get("methods"), options, problem.coordinates),
                    parameters={key: entry.text("a value") for key, entry in chosen.items()},
                    path=path,
                    content=content,
                    overrides=settings | {f"parameters.{key}": value for key, value in values.items()},
                )
            )
        return problems


def _apply(settings: Mapping[str, str], parameters: dict[str, Entry]) -> dict[str, dict[str, Entry]]:
    """Override `parameters` in place, and return the overridden options by method."""
    options: dict[str, dict[str, Entry]] = {}
    for key, text in settings.items():
        with located(file=f"--set {key}"):
            section, _, name = key.partition(".")
            section, value = section.lower(), Entry(read(text).value)
            if section in BUILT_IN:
                known = BUILT_IN[section].model_fields
                options.setdefault(section, {}).update(Entry({name: value}).mapping("", known))
            elif section == "parameters" and name in parameters:
                parameters[name] = value
            else:
                keys = [f"parameters.{name}" for name in parameters]
                keys += [
                    f"{method}.{name}" for method, model in BUILT_IN.items() for name in model.model_fields
                ]
                raise ProblemError(f"There is no setting '{key}'.", suggest(key, keys))
    return options
