"""Finding a method by name. Code is named by the caller only: a problem file never imports anything."""

import os
import sys
import sysconfig
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from traceback import FrameSummary, extract_tb
from typing import Any

from pdebench.errors import ProblemError, printable, suggest
from pdebench.solving.protocol import Method

ENTRY_POINTS = "pdebench.methods"
_BUILT_IN = {"fdm": "pdebench.fdm.method:FiniteDifferences", "ann": "pdebench.ann.method:NeuralNetwork"}


def installed() -> dict[str, str]:
    """The plug-ins that packages register, as `module:Class` by name."""
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group=ENTRY_POINTS)}


def _address(name: str) -> tuple[str, str]:
    address = _BUILT_IN.get(name) or (name if ":" in name else installed().get(name))
    if address is None:
        remedy = suggest(name, [*_BUILT_IN, *installed()])
        raise ProblemError(f"Unknown method '{name}'.", f"{remedy} Name your own as my_module:MySolver.")
    if address == name and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    module, _, attribute = address.partition(":")
    return module, attribute


def file_of(name: str) -> Path | None:
    """That of a plug-in's module, found without running it; None for a module that has no file."""
    module, _ = _address(name)
    try:
        spec = find_spec(module)
    except (ImportError, ValueError):
        spec = None
    if spec is None or spec.origin is None:
        raise ProblemError(f"There is no module '{module}'.", "Put it in the working folder, or install it.")
    return Path(spec.origin) if spec.has_location else None


def find_method(name: str) -> Method:
    module, attribute = _address(name)
    if name not in _BUILT_IN:
        file_of(name)
    kind: Any = getattr(import_module(module), attribute, None)
    if not hasattr(kind, "rungs"):
        raise ProblemError(f"'{name}' is not a class with a method 'rungs'.", "See docs/plugins.md.")
    method: Method = kind() if isinstance(kind, type) else kind
    return method


def class_name(method: str) -> str:
    return method.rpartition(":")[2]


def own_label(method: object) -> str:
    """Its attribute `label`, unless that is inherited: a subclass is another method."""
    labels = (getattr(owner, "__dict__", {}).get("label") for owner in (method, type(method)))
    return printable(next((label for label in labels if isinstance(label, str)), "")).strip()


def place_of(error: BaseException, module: Path | None = None) -> str:
    """Such as " at mine.py, line 7 (`y = f(x)`)": the deepest place in the user's own code, or in this module."""
    frames = list(extract_tb(error.__traceback__))
    if isinstance(error, SyntaxError) and error.filename:
        frames.append(FrameSummary(error.filename, error.lineno, "", line=(error.text or "").strip()))
    libraries = [Path(__file__).parents[1], *map(Path, map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))]
    for frame in reversed(frames):
        file = Path(frame.filename)
        if frame.line and (file == module or not any(map(file.is_relative_to, libraries))):
            return f" at {file.name}, line {frame.lineno} (`{frame.line}`)"
    return ""
