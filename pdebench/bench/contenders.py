"""Who enters a race."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pdebench.bench.entrants import Plugin
from pdebench.bench.findings import is_fit
from pdebench.bench.kinds import AFRESH, HIGH_ORDER_LABEL, KINDS, NETWORKS, SPECTRAL, SPECTRAL_LABEL, STENCILS
from pdebench.errors import ProblemError, suggest
from pdebench.geometry.box import space_axes
from pdebench.reading.loaded import LoadedProblem
from pdebench.reading.loader import option_overrides
from pdebench.reading.methods import sweep
from pdebench.solving.options import BUILT_IN, validate
from pdebench.solving.protocol import Method

_MOST_VARIANTS = 100  # of one contender: more would fit no table or figure
_OF_THE_RACE = ("tol", "accuracy", "time_limit", "seed")
_OF_A_CONTENDER = ("order", "solver", "omega", "optimizer", "constraints")


@dataclass(frozen=True)
class Contender:
    name: str  # for --only
    label: str
    kind: str
    method: str
    options: Mapping[str, Any]
    solver: Method | None = None  # an object of the caller's, in place of what `method` names


CONTENDERS = [
    Contender("gauss-seidel", "FDM, Gauss–Seidel", STENCILS, "fdm", {"order": "2", "solver": "gauss-seidel"}),
    Contender("five-point", "FDM, second order", STENCILS, "fdm", {"order": "2"}),
    Contender("order-4", "FDM, fourth order", STENCILS, "fdm", {"order": "4"}),
    Contender("order-6", "FDM, sixth order", STENCILS, "fdm", {"order": "6"}),
    Contender("high-order", SPECTRAL_LABEL, SPECTRAL, "fdm", {}),
    Contender("lm", "network, lm", NETWORKS, "ann", {"optimizer": "lm"}),
    Contender("elm", "network, elm", NETWORKS, "ann", {"optimizer": "elm"}),
    Contender("pinn", "plain PINN", NETWORKS, "ann", {"optimizer": "adam+lbfgs", "constraints": "penalty"}),
    Contender("auto", "network, auto", NETWORKS, "ann", {}),
    Contender(AFRESH, "FDM, afresh", AFRESH, "fdm", {}),
]
# These enter only by name. Forward, `auto` begins as `elm`; and sweeps are too slow for the many solves of fitting.
_LEFT_OUT = {False: "auto", True: "gauss-seidel"}  # by whether the problem is a fit or a family


def contenders(problem: LoadedProblem, only: Sequence[str], plugins: Sequence[Plugin]) -> list[Contender]:
    """The built-in ones and then the plug-ins, each with every combination of its overridden options."""
    overrides, found = option_overrides(problem), []
    _refuse([key for given in overrides.values() for key in given], _OF_THE_RACE + _OF_A_CONTENDER)
    for c in _chosen(problem, only, plugins):
        for extra in sweep(overrides.get(c.method, {}), _MOST_VARIANTS):
            options = validate(BUILT_IN[c.method], {**c.options, **extra}, problem).given()
            entry = _as_it_will_run(c, problem)
            found.append(replace(entry, label=_labelled(entry.label, extra), options=options))
    for plugin in plugins:
        for options in plugin.variants(problem, _MOST_VARIANTS):
            _refuse(options, _OF_THE_RACE)
            label = _labelled(plugin.label, options)
            found.append(Contender(plugin.label, label, plugin.label, plugin.method, options, plugin.solver))
    return found


def _chosen(problem: LoadedProblem, only: Sequence[str], plugins: Sequence[Plugin]) -> list[Contender]:
    """By their names or kinds. Plug-ins always race, so to name only them leaves no other."""
    names = [name.strip().lower() for given in only for name in given.split(",")]
    known = [*(c.name for c in CONTENDERS), *KINDS, *(name for plugin in plugins for name in sorted(plugin.names))]
    if unknown := [name for name in names if name not in known]:
        raise ProblemError(f"Unknown contender '{unknown[0]}'.", suggest(unknown[0], known))
    left_out = _LEFT_OUT[bool(is_fit(problem) or problem.family)]
    possible = [c for c in CONTENDERS if problem.family or c.kind != AFRESH]
    return [c for c in possible if c.name in names or (c.name != left_out and (not names or c.kind in names))]


def _as_it_will_run(contender: Contender, problem: LoadedProblem) -> Contender:
    """As far as can be told before its first rung, which it may never reach."""
    takes_stencils = problem.has_fronts or (not problem.is_box and len(space_axes(problem.axes)) > 2)
    is_changed = contender.kind == SPECTRAL and takes_stencils
    return replace(contender, label=HIGH_ORDER_LABEL, kind=STENCILS) if is_changed else contender


def _labelled(label: str, options: Mapping[str, Any]) -> str:
    return ", ".join([label, *(f"{key} {value}" for key, value in options.items())])


def _refuse(keys: Iterable[str], reserved: Sequence[str]) -> None:
    if clash := [key for key in keys if key in reserved]:
        raise ProblemError(
            f"'compare' sets '{clash[0]}' itself.", "Use --only, --targets, --budget and --seeds, or 'run'."
        )
