"""Finding and reading problem files, with overrides and parameter sweeps."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from pdebench import limits
from pdebench.errors import NonlocalCondition, ProblemError, located, printable, suggest
from pdebench.reading.builder import build
from pdebench.reading.declarations import Entries, split_key
from pdebench.reading.document import Entry, read
from pdebench.reading.folder import Folder
from pdebench.reading.loaded import LoadedProblem, Reference
from pdebench.reading.mappings import as_setting, as_yaml, detached, placed_by_key
from pdebench.reading.methods import read_methods, sweep
from pdebench.reading.reference import load_reference
from pdebench.reading.sheets.files import data_file
from pdebench.reading.spelling import plain_name
from pdebench.solving.options import BUILT_IN
from pdebench.symbolic.expression import bounded_work

KEYS = (
    *("name", "domain", "parameters", "unknowns", "equation", "equations", "conditions"),
    *("shapes", "region", "exact", "source", "guess", "reference", "outputs", "methods", "find", "data", "family"),
)
_LONGEST_NAME = 200  # characters: it heads tables and figures
Source = str | os.PathLike[str] | Mapping[str, object]
Overrides = Mapping[str, object]
"""Values by dotted key, such as `parameters.a` or `fdm.points`. Text is read as YAML."""


def configs() -> Path:
    """The folder of bundled files: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "configs" if (package / "configs").is_dir() else package.parent / "configs"


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(configs().glob("*.yaml"))}


def in_suites() -> dict[str, Path]:
    """The cases of the bundled suites, by names such as pinnacle/ks."""
    suites = [path.stem for path in configs().glob("suites/*.yaml")]
    return {f"{suite}/{path.stem}": path for suite in suites for path in configs().glob(f"{suite}/*.yaml")}


def _found(file: str | os.PathLike[str]) -> Path:
    """The file itself, or else the bundled problem of that name."""
    path, name = Path(file), str(file).removesuffix(".yaml")
    if os.path.isfile(path):
        return path
    if re.fullmatch(r"[\w-]+", name) and os.path.isfile(named := configs() / f"{name}.yaml"):
        return named
    return in_suites().get(name, path)


def load(file: Source, overrides: Overrides | None = None) -> LoadedProblem:
    """Read a problem file, a bundled problem by its name, or a dict with the keys of a file."""
    first, *others = load_sweep(file, overrides)
    if others:
        raise ProblemError(
            "A parameter is a list, so the file holds several problems.",
            "Use load_sweep, or choose a value with overrides={'parameters.NAME': VALUE}.",
            None if isinstance(file, Mapping) else str(file),
        )
    return first


def load_sweep(file: Source, overrides: Overrides | None = None) -> list[LoadedProblem]:
    """One problem for each combination of the parameters that are lists."""
    if isinstance(file, Mapping):
        entries, attached = detached(file)
        with placed_by_key(text := as_yaml(entries)):
            return loads(text, overrides, attached=attached)
    path = _found(file)
    try:
        with path.open("rb") as stream:
            content = stream.read(limits.FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise ProblemError(
            f"Cannot read the file: {getattr(error, 'strerror', error)}.",
            f"Check the path, or name a bundled problem. {suggest(path.stem, bundled())}",
            str(file),
        ) from None
    return loads(content, overrides, path)


def loads(
    content: bytes | str,
    overrides: Overrides | None = None,
    path: Path | None = None,
    files: Mapping[str, bytes] | None = None,
    attached: Mapping[str, bytes] | None = None,
) -> list[LoadedProblem]:
    """As `load_sweep`, from a file's content. With `files`, those that it names are taken from there alone.

    `attached` ones are found before those on the disk.
    """
    folder = Folder(path.parent if path else Path(), files, dict(attached or {}))
    settings = {key: as_setting(key, value) for key, value in (overrides or {}).items()}
    with located(file=str(path or "problem")):
        root, text = read(content)
        entries = root.mapping("domain: {x: [0, 1]}", KEYS)
        if "equation" in entries:
            if "equations" in entries:
                raise entries["equation"].error("There are both 'equation' and 'equations'.", "Keep one of them.")
            entries["equations"] = entries["equation"]
        parameters = dict(entries.get("parameters", Entry("")).mapping("parameters: {a: 1}"))
        options = _apply(settings, parameters)
        name = entries["name"].text("a name") if "name" in entries else path.stem if path else "problem"
        swept = {key: entry for key, entry in parameters.items() if isinstance(entry.value, list)}
        combinations = sweep(swept, limits.SWEEP_PROBLEMS)
        problems: list[LoadedProblem] = []
        for values in combinations:
            chosen = parameters | {k: Entry(v if isinstance(v, str) else "", swept[k].line) for k, v in values.items()}
            label = ", ".join(f"{key} = {value}" for key, value in values.items())
            with bounded_work(), np.errstate(all="ignore"):
                problem = _posed(
                    printable(f"{name} ({label})" if label else name)[:_LONGEST_NAME], entries, chosen, folder
                )
            if not problems:
                methods = read_methods(entries.get("methods"), options, problem)
                limits.enforce(len(combinations) * len(methods), limits.SWEEP_ROWS, "The sweep's size", "Split it.")
            problem = replace(
                problem,
                reference=_reference(entries.get("reference") if files is None else None, folder, problem),
                methods=methods,
                parameters={key: printable(entry.text("a value")) for key, entry in chosen.items()},
                text=text,
                overrides=settings,
            )
            problems.append(problem)
        return problems


def _posed(name: str, entries: Entries, parameters: Entries, folder: Folder) -> LoadedProblem:
    if "family" in entries:
        from pdebench.reading.family import read_family  # which other files never load

        return read_family(name, entries, parameters, folder)
    refusal = None
    if not ("find" in entries or "data" in entries):
        try:
            return build(name, entries, parameters, folder)
        except NonlocalCondition as error:  # it may stand in for another condition
            refusal = error
    from pdebench.reading.inverse.posing import Posing  # which forward problems never load

    return Posing(entries, parameters, folder).problem(name, refusal)


def _reference(entry: Entry | None, folder: Folder, problem: LoadedProblem) -> Reference | None:
    if entry is None:
        return None
    apart = Folder(folder.path)  # solvers never see a reference, so it is not among the files that travel
    return load_reference(data_file(entry, apart, "reference"), problem)


def option_overrides(problem: LoadedProblem) -> dict[str, dict[str, Entry]]:
    """The overridden options that the problem was loaded with, by method."""
    return _apply(problem.overrides, dict.fromkeys(problem.parameters, Entry("")))


def _apply(settings: Mapping[str, str], parameters: dict[str, Entry]) -> dict[str, dict[str, Entry]]:
    """Override `parameters` in place, and return the overridden options by method."""
    options: dict[str, dict[str, Entry]] = {}
    written = {name: key for key in parameters for name in (key, split_key(key)[0])}  # f(s) is also set as f
    for key, text in settings.items():
        with located(file=f"--set {key}"):
            section, _, name = plain_name(key).partition(".")
            section, value = section.lower(), Entry(read(text)[0].value)
            if section in BUILT_IN:
                known = BUILT_IN[section].model_fields
                options.setdefault(section, {}).update(Entry({name: value}).mapping("", known))
            elif section == "parameters" and name in written:
                parameters[written[name]] = value
            else:
                keys = [f"parameters.{name}" for name in parameters]
                keys += [f"{method}.{name}" for method, model in BUILT_IN.items() for name in model.model_fields]
                raise ProblemError(f"There is no setting '{key}'.", suggest(key, keys))
    return options
