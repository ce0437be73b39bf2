"""The functions that a formula is made of, on numpy or torch arrays."""

from __future__ import annotations

from types import ModuleType
from typing import Any, Protocol

import numpy as np

PRIMITIVES = (
    *("sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "sech", "asinh", "acosh", "atanh"),
    *("exp", "log", "abs", "sign", "erf", "erfc"),
)
PROJECTIONS = ("re", "im", "conj")
"""Of complex values. None is left once a formula is split into real parts."""


class Given(Protocol):
    """A function that is held as numbers, such as a table or a series. It is hashable, and `str` gives its name."""

    def __call__(self, library: ModuleType, *arguments: Any) -> Any:
        """On numpy or torch arrays, which broadcast."""

    def slope(self, k: int) -> Given | None:
        """The derivative by argument k, as an equal object each time; None where it is 0."""

    def bounds(self, *intervals: tuple[Any, Any]) -> tuple[Any, Any]:
        """Its least and greatest values, for arguments between these."""


def apply(library: ModuleType, name: str, z: Any) -> Any:
    if name == "sech":
        return 1 / library.cosh(z)
    if library is np and name in ("erf", "erfc"):
        from scipy import special  # slow to import, and seldom needed

        library = special
    return getattr(library, {"re": "real", "im": "imag"}.get(name, name))(z)
