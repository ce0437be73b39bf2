"""Finding a method by name. Code is named by the caller only: a problem file never imports anything."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pdebench.errors import ProblemError, suggest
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


def source_of(name: str) -> bytes:
    """The code of a plug-in's module, found without running it."""
    module, _ = _address(name)
    try:
        spec = find_spec(module)
    except (ImportError, ValueError):
        spec = None
    if spec is None or spec.origin is None:
        raise ProblemError(f"There is no module '{module}'.", "Put it in the working folder, or install it.")
    return Path(spec.origin).read_bytes() if spec.has_location else b""


def find_method(name: str) -> Method:
    module, attribute = _address(name)
    if name not in _BUILT_IN:
        source_of(name)
    kind: Any = getattr(import_module(module), attribute, None)
    if not hasattr(kind, "rungs"):
        raise ProblemError(f"'{name}' is not a class with a method 'rungs'.", "See docs/plugins.md.")
    method: Method = kind() if isinstance(kind, type) else kind
    return method
