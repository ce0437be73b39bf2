"""`family`: a file that stands for all values of some parameters within their ranges.

Each member is read and checked as a file of its own would be. The family itself has the same statements, with the
parameters as further coordinates.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pdebench import limits
from pdebench.errors import ProblemError, located
from pdebench.geometry.coordinates import Coordinate, Role
from pdebench.problem.family import Family
from pdebench.problem.members import peaks_along, with_members_analysed
from pdebench.problem.model import Problem
from pdebench.reading.builder import assemble, with_outputs
from pdebench.reading.declarations import Entries, check_names, interval, split_key
from pdebench.reading.document import Entry
from pdebench.reading.draft import check_keys, read_draft
from pdebench.reading.folder import Folder
from pdebench.reading.loaded import LoadedProblem
from pdebench.reading.recipe import Recipe
from pdebench.reading.scope import Scope
from pdebench.symbolic.expression import Expr, const, coord
from pdebench.symbolic.program import Array

_EXAMPLE = "family: {mu: [0.1, 1]}"


@dataclass(frozen=True, eq=False)
class _Members:
    recipe: Recipe
    axes: tuple[Coordinate, ...]
    structure: tuple[int, ...] = ()  # of a typical member

    def __call__(self, values: Sequence[float] | Array) -> Problem:
        """Where two materials are the same, or imaginary terms vanish, it still has the others' structure."""
        member = self.loaded(values)
        if _structure(member) != self.structure:
            member = self.loaded(Family(self.axes, self).apart(np.asarray(values)))
        return member.blind()

    def bound(self, values: Sequence[float] | Array) -> dict[str, Expr]:
        return {axis.name: const(x) for axis, x in zip(self.axes, values, strict=True)}

    def loaded(self, values: Sequence[float] | Array) -> LoadedProblem:
        try:
            return self.recipe(self.bound(values))
        except ProblemError as error:
            words = Family(self.axes, self).in_words(values)
            raise ProblemError(f"With {words}: {error.cause}", error.remedy, error.file, error.line) from None


def read_family(name: str, entries: Entries, parameters: Entries, folder: Folder) -> LoadedProblem:
    check_keys(entries, "domain", "equations", "conditions")
    ranges = entries["family"].mapping(_EXAMPLE)
    axes = _ranges(entries, ranges, parameters, folder)
    declared = {axis.name: Entry(repr(axis.hi), ranges[axis.name].line) for axis in axes} | dict(parameters)
    members = _Members(Recipe(_without(entries, "outputs"), declared, folder), axes)
    family = Family(axes, members)
    first, (second,) = family.typical, family.scale.judged(1, seed=1, corners=0)
    members.recipe.draft(members.bound(first))  # so that a fault of spelling is not blamed on any values
    typical = members.loaded(first)
    members = replace(members, structure=_structure(typical))
    samples = [(first, typical.blind()), *((v, members(v)) for v in (second, family.scale.lo, family.scale.hi))]
    if not all(_same_geometry(typical, member) for _, member in samples):
        raise _moves_geometry(members, first, samples, ranges)
    bound = {axis.name: coord(len(typical.axes) + k) for k, axis in enumerate(axes)}
    problem = assemble(name, read_draft(entries, declared, folder, bound, typical.time, axes), entries)
    if not any("exact" in str(entries[key].plain()).lower() for key in ("source", "conditions") if key in entries):
        members = replace(members, recipe=members.recipe.without_exact())
    with located(line=entries["family"].line):
        problem = with_members_analysed(problem, samples)
    _check_used(problem, ranges)
    problem = replace(problem, family=Family(problem.axes[-len(axes) :], members, peaks_along(problem, family.scale)))
    return with_outputs(problem, entries)


def _structure(member: Problem) -> tuple[int, ...]:
    return len(member.unknowns), len(member.parts), len(member.contacts), *(len(axis.breaks) for axis in member.axes)


def _without(entries: Entries, *keys: str) -> Entries:
    return {key: entry for key, entry in entries.items() if key not in keys}


def _ranges(entries: Entries, ranges: Entries, parameters: Entries, folder: Folder) -> tuple[Coordinate, ...]:
    if not ranges:
        raise entries["family"].error("'family' names no parameter.", f"Write, for example, {_EXAMPLE}")
    for key in {"find", "data"} & set(entries):
        raise entries[key].error(
            f"A file cannot have both 'family' and '{key}'.",
            "To fit for several values of a parameter, give it a list under 'parameters'.",
        )
    check_names(list(ranges.items()))
    for key, entry in parameters.items():
        if (name := split_key(key)[0]) in ranges:
            raise entry.error(f"'{name}' is under both 'family' and 'parameters'.", "Remove one of the two.")
    with located(line=entries["family"].line):
        count = len(ranges) + len(entries.get("domain", Entry("")).mapping("domain: {x: [0, 1]}"))
        limits.enforce(count, limits.AXES, "The number of coordinates and parameters of 'family'", "Use fewer.")
    scope = _constants(parameters, folder)
    return tuple(Coordinate(name, *interval(name, entry, scope), Role.PARAMETER) for name, entry in ranges.items())


def _constants(parameters: Entries, folder: Folder) -> Scope:
    """The parameters that need no coordinate, unknown or member of the family. The ends of a range may use them."""
    scope = Scope([], folder=folder)
    for key, entry in parameters.items():
        try:
            scope.define(*split_key(key), entry.text("a formula"))
        except ProblemError:  # a fault of its own shows when the members are read
            continue
    return scope


def _geometry(member: Problem) -> Iterator[object]:
    yield [(axis.lo, axis.hi) for axis in member.axes]
    yield member.shape and member.shape.test
    yield [(part.level, part.selectors) for part in member.parts]
    yield [pin.region.position for pin in member.pins]


def _same_geometry(one: Problem, other: Problem) -> bool:
    return list(_geometry(one)) == list(_geometry(other))


def _moves_geometry(
    members: _Members, values: Array, samples: Sequence[tuple[Array, Problem]], ranges: Entries
) -> ProblemError:
    """Names the first parameter that does so on the way to a member with another geometry."""
    typical = samples[0][1]
    other = next(own for own, member in samples if not _same_geometry(typical, member))
    steps = (members([*other[: k + 1], *values[k + 1 :]]) for k in range(len(values)))
    name = next(name for name, step in zip(ranges, steps, strict=True) if not _same_geometry(typical, step))
    return ranges[name].error(
        f"'{name}' changes the domain, a shape or the place of a condition, which a family cannot do.",
        f"Scale the coordinates so that it stands in the equations instead: on [0, {name}], u_xx becomes "
        f"u_xx/{name}^2 on [0, 1]. Or solve for a list of its values, under 'parameters'.",
    )


def _check_used(problem: Problem, ranges: Entries) -> None:
    formulas = [constraint.residual for constraint in problem.constraints]
    for d, axis in enumerate(problem.axes):
        if axis.name in ranges and not any(formula.depends_on(d) for formula in formulas):
            raise ranges[axis.name].error(
                f"No equation or condition depends on '{axis.name}'.", "Use it, or remove it from 'family'."
            )
