"""The names of a file: its coordinates, unknowns and parameters."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pdebench import limits
from pdebench.errors import located
from pdebench.geometry.coordinates import Coordinate, Role
from pdebench.reading.builtins import CONSTANTS, FUNCTIONS, GEOMETRIC, RESERVED
from pdebench.reading.document import Entry
from pdebench.reading.folder import Folder
from pdebench.reading.scope import Scope
from pdebench.reading.spelling import NAME, cut_literals, plain_name
from pdebench.symbolic.expression import Expr

Entries = Mapping[str, Entry]

_PI_IN_FULL = 1e-14  # relative: π written with 15 digits or more
_LENGTHS = 1e-30, 1e30  # their fourth powers, and the squares of those, stay within float64
_LEAST_SPAN = 1e-10  # of an end's size: a shorter interval holds under a million floats
_INFINITY = re.compile(r"[-+−]?\s*(\.?inf|infinity|\\?infty|oo|∞)", re.IGNORECASE)


def split_key(key: str) -> tuple[str, list[str]]:
    """A parameter's name and those of its arguments, from `f` or `f(a, b)`."""
    match = re.fullmatch(r"([^(]*)\((.*)\)", key)
    return (match[1].strip(), [name.strip() for name in match[2].split(",")]) if match else (key, [])


def implied_unknowns(statements: Entry, conditions: Entry, declared: Sequence[str]) -> Entry:
    """`u`, unless the equations never mention it and the conditions are about something else, such as Ψ or y1."""
    equations, given = (
        plain_name("; ".join(cut_literals(str(item.plain()))[0] for item in entry.items()))
        for entry in (statements, conditions)
    )
    taken = {split_key(key)[0] for key in declared}
    heads = dict.fromkeys(re.findall(r"\b([^\W\d_][^\W_]*)(?:_\w+)?['′’]*\s*\(", given))
    for statement in re.findall(r"([^;]*?)\bon\b", given) if "on" not in taken else ():  # T = 1 on pipe
        words = re.findall(r"(?<![\w.])[^\W\d_][^\W_]*", statement)
        heads |= dict.fromkeys(w for w in words if re.search(rf"\b{w}(\b|_)", equations) and not set(w) <= taken)
    names = [n for n in heads if n not in taken and n.lower() not in (*RESERVED, "pi", "e") and n in equations]
    # A current i is an unknown if it is differentiated. So are Re and im.
    built_in = (*FUNCTIONS, *GEOMETRIC, *CONSTANTS)
    names = [n for n in names if n.lower() not in built_in or n == "I" or _is_differentiated(n, equations)]
    if "u" in heads or not names or re.search(r"\bu(\b|_)", equations):
        return Entry("u")
    return Entry([Entry(name, conditions.line) for name in names], conditions.line)


def _is_differentiated(name: str, equations: str) -> bool:
    return bool(re.search(rf"\b{name}['′’_]|[d∂][^/]{{0,2}}{name}\s*/|diff\([^,]*\b{name}\s*,", equations))


def declare(
    domain: Entries,
    unknowns: Entry,
    parameters: Entries,
    time: int | None,
    shapes: Entries,
    folder: Folder,
    bound: Mapping[str, Expr] | None = None,
    family: int = 0,
) -> Scope:
    """The parameters in `bound` take those values in place of their own."""
    limits.enforce(len(domain), limits.AXES, "The number of coordinates", "Use fewer.")
    limits.enforce(len(unknowns.items()), limits.UNKNOWNS, "The number of unknowns", "Use fewer.")
    named = [(plain_name(item.text("a name")), item) for item in unknowns.items()]
    if not (domain and named):
        raise unknowns.error("There is no coordinate or no unknown.", "Write domain: {x: [0, 1]} and unknowns: [u].")
    declared = [*domain.items(), *named, *((split_key(key)[0], entry) for key, entry in parameters.items())]
    check_names([*declared, *shapes.items()])
    names = [name for name, _ in named]
    scope = Scope(list(domain), names, time=time, shapes=dict(shapes), folder=folder, family=family)
    for key, entry in parameters.items():
        name, arguments = split_key(key)
        check_names([(argument, entry) for argument in arguments])
        with located(line=entry.line):
            scope.define(name, arguments, entry.text("a number or a formula"))
        if bound and name in bound:
            scope.parameters[name] = replace(scope.parameters[name], value=bound[name])
        if name == "pi" and _is_pi(scope):
            del scope.parameters["pi"]
    for name in shapes:
        scope.shape(name)
    for name, entry in declared:
        if name == "pi" and name in (*scope.coordinates, *scope.unknowns, *scope.parameters):
            raise entry.error("'pi' is built in as π, and cannot be redefined.", "Remove it, or use another name.")
    return scope


def check_names(declared: Sequence[tuple[str, Entry]]) -> None:
    seen = set()
    for name, entry in declared:
        if not re.fullmatch(NAME, name) or re.search("[Δπ]|^(and|or)$", name) or name in RESERVED:
            raise entry.error(
                f"'{name}' cannot be a name.",
                "Use letters, digits and '_', a letter first; not a function, Δ or π. Inside {}, quote 'f(x, y)'.",
            )
        if name in seen:
            raise entry.error(f"The name '{name}' is declared twice.", "Rename one of the two.")
        seen.add(name)


def _is_pi(scope: Scope) -> bool:
    parameter = scope.parameters["pi"]
    if parameter.is_function or parameter.value.op != "const":
        return False
    return math.isclose(parameter.value.value, CONSTANTS["pi"].value, rel_tol=_PI_IN_FULL)


def read_box(domain: Entries, scope: Scope) -> tuple[Coordinate, ...]:
    return tuple(
        Coordinate(name, *interval(name, entry, scope), Role.TIME if d == scope.time else Role.SPACE)
        for d, (name, entry) in enumerate(domain.items())
    )


def interval(name: str, entry: Entry, scope: Scope) -> tuple[float, float]:
    if len(entry.items()) != 2:
        raise entry.error(f"'{name}' needs two ends.", f"Write {name}: [0, 1.5], with a point in decimals.")
    ends = [end.text("a number") for end in entry.items()]
    if any(_INFINITY.fullmatch(end) and end.lstrip("+-− ") not in scope.parameters for end in ends):
        raise entry.error(
            f"The interval of '{name}' is infinite, which is not supported.",
            "Cut the interval where the solution has settled and put the far condition there; "
            "then move the cut to see that it does not matter.",
        )
    with located(line=entry.line):
        lo, hi = map(scope.number, ends)
    if not lo < hi:
        raise entry.error(f"The interval of '{name}' is empty.", "Put the lower end first.")
    if not max(_LENGTHS[0], _LEAST_SPAN * max(abs(lo), abs(hi))) < hi - lo < _LENGTHS[1]:
        raise entry.error(f"The interval of '{name}' is too short or too long for float64.", "Shift or rescale it.")
    return lo, hi
