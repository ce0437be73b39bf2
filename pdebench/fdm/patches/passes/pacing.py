"""How large the next pass is to be, so that the last one ends with the time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pdebench.fdm.patches.mesh import Patches
from pdebench.solving.goal import Goal, OutOfTime

_LEAP = 6.0  # the most by which the work grows from pass to pass, since tails predict no further
_STEP, _LAST_PASSES = 3.5, 3  # the same for the last passes that time allows, whose differences give the estimate
_USABLE = 0.8  # of the time that is left: predictions are rough, and the audit is still to come


@dataclass(frozen=True)
class Pass:
    mesh: Patches
    share: float  # of each component's range: the error allowed in time
    work: float  # in any unit, which is the same for all passes
    memory: float  # bytes
    frequency: float = 0.0  # for waves: the highest that is followed
    steps: float = 0.0  # for waves: those that are expected


def chosen(passes: Iterator[Pass], work: float, pace: float, goal: Goal) -> Pass:
    """The dearest that is a moderate step up, or the last if that is in reach or no other could follow.

    The present pass took `work`, at `pace` seconds for each unit.
    """
    affordable = _USABLE * goal.remaining() / pace
    found = [next(passes)]
    if found[0].work > affordable:
        raise OutOfTime(found[0].work * pace / _USABLE)
    for dearer in passes:
        if dearer.work > min(_LEAP * work, affordable) or dearer.memory > goal.memory:
            most = _growth(affordable / work) * work
            moderate = [found[0], *(own for own in found if own.work <= most)][-1]
            can_go_on = moderate.work * (1 + found[0].work / work) <= affordable  # by the least step there is
            return moderate if can_go_on else found[-1]
        found.append(dearer)
    return found[-1]


def _growth(affordable: float) -> float:
    """The ratio r of the work from pass to pass at which r + r² + ... uses up so many times the present work."""
    for passes in range(1, _LAST_PASSES + 1):
        ratios = np.linspace(1, _STEP, 100)
        totals = sum(ratios**k for k in range(1, passes + 1))
        if np.max(totals) >= affordable:
            return float(np.interp(affordable, totals, ratios))
    return _LEAP
