"""What a solution offers from the packages that are built on it. As with methods, each is found by name when used."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

_PROVIDERS = {
    "plot": "report.plotting:plot",
    "save": "storing.solutions:save",
    "export": "storing.export:export",
    "check_not_input": "storing.export:check_not_input",
    "module": "ann.module:module_of",
    "autograd": "ann.slopes:derivative_by_autograd",
    "sequential": "ann.storing.foreign:sequential_form",
}


def service(name: str) -> Callable[..., Any]:
    module, _, attribute = _PROVIDERS[name].partition(":")
    provider: Callable[..., Any] = getattr(import_module(f"pdebench.{module}"), attribute)
    return provider
