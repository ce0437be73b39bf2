"""Which coordinate is time."""

import re
from collections.abc import Sequence

from pdebench.errors import MissingCondition, ProblemError
from pdebench.geometry.box import Box, Face
from pdebench.reading.statements import Periodic, Statement

_TIME_LIKE = ("tau", "τ", "T", "time", "Time")
_CARTESIAN = re.compile("[xyzXYZ][0-9]?")


def named_time(coordinates: Sequence[str]) -> int | None:
    return coordinates.index("t") if "t" in coordinates else None


def time_by_name(coordinates: Sequence[str]) -> int | None:
    """Where conditions are left out, their places tell nothing."""
    return next((coordinates.index(name) for name in ("t", *_TIME_LIKE) if name in coordinates), None)


def acting_time(
    box: Box, equations: Sequence[Statement], conditions: Sequence[Statement | Periodic], count: int
) -> int | None:
    """In a PDE of `count` unknowns: the coordinate with a derivative written out and all its conditions at one end."""
    coordinates = [axis.name for axis in box]
    written = {d for equation in equations for d in equation.usage.directions}
    laplace = next((equation for equation in equations if equation.usage.laplace), None)
    periodic = {c.coordinate for c in conditions if isinstance(c, Periodic)}
    faces = [c.face for c in conditions if isinstance(c, Statement) and c.face]
    found = []
    for d, name in enumerate(coordinates):
        own = [face for face in faces if face.coordinate.name == name]
        # With `conditions: from exact` there is only the name to go by.
        by_name = not own and name in _TIME_LIKE and (laplace is not None or name.lower() == "time")
        if d in written and name not in periodic and (len(set(own)) == 1 or by_name):
            found += [] if len(own) <= count and _is_radius(box, d, equations, own) else [d]
    has_parts = any(isinstance(c, Statement) and c.on[1] for c in conditions)  # which may hold at the other end
    if len(found) > 1 or has_parts:  # as in u_tau + u_x = 0, with its inflow
        found = [d for d in found if coordinates[d] in _TIME_LIKE]
    if len(found) != 1:
        return None
    name = coordinates[found[0]]
    if laplace and _CARTESIAN.fullmatch(name) and sum(face.coordinate.name == name for face in faces) <= count:
        raise MissingCondition(
            f"Missing condition, or an ambiguous 'laplace': '{name}' has conditions at one end only, as time has.",
            f"To march along '{name}', write out the second derivatives along the others. "
            f"If 'laplace' covers '{name}', add a condition at its other end.",
            line=laplace.line,
        )
    return found[0]


def _is_radius(box: Box, d: int, equations: Sequence[Statement], named: Sequence[Face]) -> bool:
    if not (named and any(equation.residual.depends_on(d) for equation in equations)):
        return False
    from pdebench.reading.centres import ends_in_centre  # which other files never load

    return ends_in_centre(box, d, equations, named)


def check_laplace(coordinates: Sequence[str], time: int | None, equations: Sequence[Statement]) -> None:
    doubtful = [name for d, name in enumerate(coordinates) if name in _TIME_LIKE and d != time]
    for equation in equations:
        if doubtful and equation.usage.laplace:
            raise ProblemError(
                f"'laplace' is ambiguous: '{doubtful[0]}' is named like time, but does not act as the time here.",
                "Name the time 't', or write out the second derivatives that are meant.",
                line=equation.line,
            )
