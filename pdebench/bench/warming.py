"""Paying for imports and first calls on another problem, so that no timed run does."""

import gc
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any

from pdebench.problem.model import Problem
from pdebench.reading.loader import loads
from pdebench.solving.options import BUILT_IN, Options
from pdebench.solving.protocol import Method
from pdebench.solving.solve import solve

_WARM_UP_AIMS: dict[str, Any] = {"accuracy": 1e-11, "time_limit": 0.05}  # out of reach, so that several rungs run
_STEADY = "domain: {x: [0, 1], y: [0, 2]}, equation: u_xx + u_yy = u^2, exact: sin(4*x*y)"
_MARCHED = "domain: {x: [0, 1], t: [0, 2]}, equation: u_t = u_xx, exact: sin(9*x*t)"
_INVERSE = "domain: {x: [0, 1]}, find: {k: 1}, data: {from: exact}, equation: u_xx = k*u, exact: {u: sin(9*x), k: 2}"
_FAMILY = "domain: {x: [0, 1]}, family: {k: [1, 2]}, equation: u_xx = k*u, exact: sin(9*k*x)"
_VARIANT_KEYS = "solver", "optimizer", "device"  # the built-in options that bring other code into play

_warm: set[str] = set()
"""What this process has warmed up."""


def warm_up(method: str, options: Mapping[str, Any], like: Problem | None = None, solver: Method | None = None) -> None:
    """For problems of the kind of `like`; by default, for forward ones."""
    texts = [_STEADY, *[_MARCHED] * (like is None or like.evolution is not None)]
    texts += [*[_INVERSE] * bool(like.inverse), *[_FAMILY] * bool(like.family)] if like else []
    variant = {key: value for key, value in options.items() if key in _VARIANT_KEYS}
    if (done := repr((method, variant, texts))) in _warm:
        return
    _warm.add(done)
    if method not in BUILT_IN:  # it may need its own options
        variant = {key: value for key, value in options.items() if key not in Options.model_fields}
    if like is None or like.evolution or not like.is_box:
        import_module("scipy.integrate")  # with scipy.optimize: waves, shocks and shapes load them in mid-solve
    for text in texts:
        with suppress(Exception, SystemExit):  # a plug-in need not support this problem
            problem = loads(f"{{{text}, source: from exact, conditions: from exact}}")[0]
            solve(problem, solver or method, **_WARM_UP_AIMS, **variant)
    gc.freeze()  # later collections need not walk the libraries' objects
