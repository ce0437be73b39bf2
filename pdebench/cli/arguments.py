"""The small languages of --set and --at."""

import re
from collections.abc import Sequence

import numpy as np

from pdebench.errors import ProblemError, located
from pdebench.problem.model import Problem
from pdebench.reading.scope import Scope
from pdebench.reading.spelling import NAME, plain_name


def overrides(settings: Sequence[str]) -> dict[str, str]:
    for setting in settings:
        if "=" not in setting:
            raise ProblemError(f"'{setting}' has no '='.", "Write, for example, --set fdm.points=65.", "--set")
    return {key.strip(): value for key, _, value in (setting.partition("=") for setting in settings)}


def point(text: str, problem: Problem) -> tuple[float, ...]:
    with located(file=f"--at {text}"):
        pairs = [part.partition("=") for part in re.split(rf"[,;]\s*(?={NAME}\s*=)", plain_name(text))]
        given = {name.strip(): value for name, _, value in pairs}
        if len(pairs) != len(given) or set(given) != set(problem.coordinates):
            example = ",".join(f"{a.name}={(a.lo + a.hi) / 2:g}" for a in problem.axes)
            raise ProblemError("Each coordinate must be given once.", f"Write, for example, --at {example}.")
        values = tuple(Scope([]).number(given[name]) for name in problem.coordinates)
        for axis, x in zip(problem.axes, values, strict=True):
            axis.check_inside(x, x)
        if not problem.interior.contains(np.array([values]))[0]:
            raise ProblemError("The point lies outside the region.", "Move it; 'pdebench check' draws the region.")
        return values
