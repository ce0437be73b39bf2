"""The spellings of a derivative: suffixes, primes, `diff` and `laplace`."""

from collections.abc import Iterator, Sequence
from itertools import islice

from pdebench import limits
from pdebench.errors import ProblemError
from pdebench.reading.spelling import spelled_out
from pdebench.symbolic.expression import Expr, field

_CURVILINEAR = ("r", "rho", "theta", "ρ", "θ")


def check_order(order: float) -> None:
    limits.enforce(order, limits.DERIVATIVE_ORDER, "The order of a derivative", "Rewrite it as a system.")


def read_field(name: str, coordinates: Sequence[str], unknowns: Sequence[str]) -> Expr | None:
    """An unknown with its derivative suffix or primes."""
    stem = name.rstrip("'")
    primes = len(name) - len(stem)
    owners = [unknown for unknown in unknowns if stem == unknown or stem.startswith(f"{unknown}_")]
    if not owners:
        return None
    unknown = max(owners, key=len)
    if primes and len(coordinates) > 1:
        raise ProblemError(f"{name} is ambiguous with several coordinates.", f"Write {unknown}_{coordinates[0]}.")
    along = _suffix(name, stem[len(unknown) + 1 :], coordinates)
    check_order(len(along) + primes)
    return field(unknowns.index(unknown), [along.count(c) + primes for c in coordinates])


def normal_order(name: str, coordinates: Sequence[str], unknowns: Sequence[str]) -> int:
    """How many of the last letters of u_n or u_nn stand for the normal. Where they spell coordinates, those win."""
    stem, _, suffix = name.rpartition("_")
    if stem not in unknowns or name in unknowns or set(suffix) != {"n"} or any(_readings(suffix, coordinates)):
        return 0
    check_order(len(suffix))
    return len(suffix)


def _suffix(name: str, suffix: str, coordinates: Sequence[str]) -> list[str]:
    """The coordinates that are written side by side, as in u_xy, u_thetatheta and u_x1x2."""
    if suffix in coordinates:
        return [suffix]
    suffix = "".join(letter if letter in "".join(coordinates) else spelled_out(letter) for letter in suffix)
    readings = list(islice(_readings(suffix, coordinates), 2))
    if not readings:
        raise ProblemError(
            f"In '{name}', '{suffix}' is not a coordinate, nor several side by side.",
            f"Differentiate along {', '.join(coordinates)}, or in a condition along the outward normal, n.",
        )
    if sorted(readings[0]) != sorted(readings[-1]):
        spellings = (f"diff(..., {', '.join(reading)})" for reading in readings)
        raise ProblemError(f"The suffix of '{name}' is ambiguous.", f"Write {' or '.join(spellings)}.")
    return readings[0]


def _readings(suffix: str, coordinates: Sequence[str], depth: int = 0) -> Iterator[list[str]]:
    if not suffix:
        yield []
        return
    check_order(depth)
    for name in coordinates:
        if suffix.startswith(name):
            yield from ([name, *rest] for rest in _readings(suffix[len(name) :], coordinates, depth + 1))


def diff_axes(along: Sequence[Expr]) -> list[int]:
    """From the arguments after the formula in diff(f, x), diff(f, x, y) and diff(f, x, 2)."""
    axes: list[int] = []
    for argument in along:
        if argument.op == "coord":
            axes.append(argument.value)
        elif axes and argument.op == "const" and argument.value >= 1 and argument.value.is_integer():
            check_order(argument.value)
            axes += axes[-1:] * (int(argument.value) - 1)
        else:
            axes = []
            break
    if not axes:
        raise ProblemError("'diff' needs a coordinate after its formula.", "Write diff(k*u_x, x).")
    check_order(len(axes))
    return axes


def check_cartesian(coordinates: Sequence[str]) -> None:
    if curved := [name for name in coordinates if name in _CURVILINEAR]:
        raise ProblemError(
            f"'laplace' is Cartesian, but a coordinate is named '{curved[0]}'.",
            "Write it out: u_rr + u_r/r + u_thetatheta/r^2 in polar coordinates, "
            "u_rr + 2*u_r/r with spherical symmetry.",
        )
