"""Plug-ins as the user enters them: their names, and the options that `--set NAME.option` gives them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import isfinite
from typing import Any

from pdebench.errors import ProblemError, located, printable, suggest
from pdebench.problem.model import Problem
from pdebench.reading.document import Entry, read
from pdebench.reading.methods import sweep
from pdebench.solving.options import BUILT_IN, Options, validate
from pdebench.solving.plugins import class_name
from pdebench.solving.protocol import Method

_SECTIONS = ("parameters", *BUILT_IN)  # of settings that are the problem file's
_KEYWORDS = ("problem", "method", "threads", "memory", "observe", "report")  # `solve` keeps these for itself
_WORDS = {"true": True, "True": True, "false": False, "False": False, "null": None, "None": None}
_EXACT_WHOLES = 2**53  # a float holds each whole number up to this


@dataclass(frozen=True)
class Plugin:
    method: str  # module:Class, or an installed name
    label: str
    solver: Method | None = None  # an object of the caller's, in place of what `method` names
    settings: Mapping[str, Entry] = field(default_factory=dict)

    @property
    def names(self) -> set[str]:
        """By which a setting may address it."""
        return {name.lower() for name in (self.label, self.method, class_name(self.method))}

    def variants(self, problem: Problem, most: int) -> list[dict[str, Any]]:
        """Its options, for each combination of the settings that are lists."""
        with located(file=f"--set {self.label}"):
            typed = [_typed(options) for options in sweep(self.settings, most)]
            checked = [validate(BUILT_IN.get(self.method, Options), options, problem) for options in typed]
        return [options.given() | (options.model_extra or {}) for options in checked]


def plugin_of(given: str | Method | type[Method], label: str = "") -> Plugin:
    """From `module:Class`, `LABEL=module:Class`, an installed name, a class or an object."""
    if isinstance(given, str):
        written, _, method = given.rpartition("=")
        return Plugin(method.strip(), printable(label or written).strip() or class_name(method.strip()))
    if not hasattr(given, "rungs"):
        raise ProblemError(f"{given!r} has no method 'rungs'.", "See docs/plugins.md.")
    solver = given() if isinstance(given, type) else given
    kind = type(solver)
    return Plugin(f"{kind.__module__}:{kind.__name__}", printable(label) or kind.__name__, solver)


def with_settings(plugins: Iterable[Plugin], settings: Mapping[str, object]) -> tuple[list[Plugin], dict[str, object]]:
    """The plug-ins with the settings that address them, and the other settings."""
    plugins, others = list(plugins), {}
    for key, value in settings.items():
        if not plugins or key.partition(".")[0].strip().lower() in _SECTIONS:
            others[key] = value
            continue
        name, _, option = (part.strip() for part in key.rpartition("."))
        with located(file=f"--set {key}"):
            if not (option and any(name.lower() in plugin.names for plugin in plugins)):
                known = [*(plugin.label for plugin in plugins), *_SECTIONS]
                raise ProblemError(f"There is no setting '{key}'.", f"Write NAME.option. {suggest(name, known)}")
            plugins = [_set(p, option.lower(), str(value)) if name.lower() in p.names else p for p in plugins]
    return _told_apart(plugins), others


def _set(plugin: Plugin, option: str, text: str) -> Plugin:
    if option == "label":
        return replace(plugin, label=printable(text).strip() or plugin.label)
    if option in _KEYWORDS:
        raise ProblemError(f"A plug-in cannot have an option '{option}'.", "pdebench uses that name: choose another.")
    return replace(plugin, settings={**plugin.settings, option: Entry(read(text)[0].value)})


def _told_apart(plugins: Sequence[Plugin]) -> list[Plugin]:
    """Those that share a label are numbered."""
    counts, seen, numbered = Counter(plugin.label for plugin in plugins), Counter[str](), []
    for plugin in plugins:
        seen[plugin.label] += 1
        numbered.append(replace(plugin, label=plugin.label + f" {seen[plugin.label]}" * (counts[plugin.label] > 1)))
    return numbered


def _typed(value: Any) -> Any:
    """Numbers and truth values as such. 1e4 is whole, so that it can count steps."""
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_typed, value))
    with suppress(ValueError):
        return int(value)
    with suppress(ValueError):
        if isfinite(number := float(value)):
            is_whole = "e" in value.lower() and number.is_integer() and abs(number) < _EXACT_WHOLES
            return int(number) if is_whole else number
    return _WORDS.get(value, value)
