"""The independent variables of a problem."""

from dataclasses import dataclass
from enum import Enum
from itertools import pairwise

import numpy as np

from pdebench.errors import ProblemError

END_SLACK = 1e-9  # of the length: an end such as 2π comes back rounded from files and from arithmetic
_LIMIT_DEPTH = 1e-70  # of the length: x log x has reached its limit there, and 1/x⁴ does not yet overflow


class Role(Enum):
    SPACE = "space"
    TIME = "time"
    PARAMETER = "parameter"  # no derivative is taken along it


@dataclass(frozen=True)
class Coordinate:
    name: str
    lo: float
    hi: float
    role: Role = Role.SPACE
    periodic: bool = False
    breaks: tuple[float, ...] = ()  # inner positions at which data jump or kink, ascending

    @property
    def length(self) -> float:
        return self.hi - self.lo

    @property
    def is_time(self) -> bool:
        return self.role is Role.TIME

    @property
    def is_space(self) -> bool:
        return self.role is Role.SPACE

    @property
    def is_parameter(self) -> bool:
        return self.role is Role.PARAMETER

    @property
    def intervals(self) -> list[tuple[float, float]]:
        return list(pairwise((self.lo, *self.breaks, self.hi)))

    def check_inside(self, least: float, most: float) -> None:
        slack = END_SLACK * self.length
        if not (self.lo - slack <= least and most <= self.hi + slack):
            raise ProblemError(
                f"A point lies outside the domain in '{self.name}'.",
                f"Keep {self.name} within [{self.lo:.12g}, {self.hi:.12g}].",
            )

    def end(self, upper: int) -> float:
        return self.hi if upper else self.lo


def just_inside(lo: float, hi: float) -> tuple[float, float]:
    """An interval's ends moved in by no more than round-off, where data such as x log x have their limits."""
    tiny = _LIMIT_DEPTH * (hi - lo)
    return max(float(np.nextafter(lo, hi)), lo + tiny), min(float(np.nextafter(hi, lo)), hi - tiny)


def switch_gap(lo: float, hi: float) -> float:
    """How far from a breakpoint between `lo` and `hi` the data are surely those of one side."""
    ulps = 8  # a breakpoint is found to one ulp, and the test's own arithmetic rounds a few times more
    return ulps * float(np.spacing(max(abs(lo), abs(hi))))
