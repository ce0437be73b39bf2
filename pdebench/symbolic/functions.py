"""The functions of one argument that a formula is made of, on numpy or torch arrays."""

from types import ModuleType
from typing import Any

import numpy as np

PRIMITIVES = (
    *("sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "sech", "asinh", "acosh", "atanh"),
    *("exp", "log", "abs", "sign", "erf", "erfc"),
)
PROJECTIONS = ("re", "im", "conj")
"""Of complex values. None is left once a formula is split into real parts."""


def apply(library: ModuleType, name: str, z: Any) -> Any:
    if name == "sech":
        return 1 / library.cosh(z)
    if library is np and name in ("erf", "erfc"):
        from scipy import special  # slow to import, and seldom needed

        library = special
    return getattr(library, {"re": "real", "im": "imag"}.get(name, name))(z)
