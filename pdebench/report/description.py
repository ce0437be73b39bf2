"""A problem as it was understood, for `pdebench check`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from pdebench.geometry.box import in_words
from pdebench.problem.corners import BLIND_RADIUS
from pdebench.problem.trial import Trial, trial_functions
from pdebench.reading.loaded import LoadedProblem
from pdebench.symbolic.expression import ONE, Expr, add, const, coord, mul
from pdebench.symbolic.printing import Text

if TYPE_CHECKING:
    from pdebench.problem.inverse import Inverse

MOST_LISTED = 20  # rows of a sweep, which then still fit a screen

_LONGEST = 400  # operations in a formula that is still worth printing
_MOST_NAMED = 4  # coordinates in the few words that give a problem's kind


def kind(problem: LoadedProblem) -> str:
    """Short enough for a column of `pdebench list`."""
    names = [axis.name for axis in problem.axes if not axis.is_parameter]
    adjective = "inverse" if problem.inverse else "linear" if problem.linear else "nonlinear"
    noun = "system" if len(problem.unknowns) > 1 else "ODE" if len(names) == 1 else "PDE"
    where = ", ".join(names) if len(names) <= _MOST_NAMED else f"{len(names)} coordinates"
    return f"{adjective} {noun}{' family' * bool(problem.family)} in {where}"


def describe(problem: LoadedProblem) -> Iterator[tuple[str, str]]:
    """(heading, text) pairs."""
    write = Text(problem.coordinates, problem.unknowns)
    marched = ""
    if evolution := problem.evolution:
        time = problem.axes[evolution.time]
        marched = f", marched from {time.name} = {time.end(evolution.backward):g}"
    yield "problem", f"{problem.name}: {kind(problem)}{marched}"
    for axis in problem.axes:
        breaks = f", with breakpoints at {', '.join(f'{x:.6g}' for x in axis.breaks)}" if axis.breaks else ""
        heading = "family" if axis.is_parameter else "domain"
        yield heading, f"{axis.name} in [{axis.lo:.10g}, {axis.hi:.10g}]{', periodic' * axis.periodic}{breaks}"
    yield from (("parameters", f"{name} = {value}") for name, value in problem.parameters.items())
    yield from (("equations", equation.text) for equation in problem.equations)
    texts = [condition.text for condition in problem.all_conditions] + [pin.text for pin in problem.pins]
    texts += [f"mean({problem.unknowns[m]}) = {mean:.10g}" for m, mean in problem.means.items()]
    yield from (("conditions", text) for text in dict.fromkeys(texts))
    yield from _sought(problem.inverse) if problem.inverse else ()
    if not problem.is_box:
        from pdebench.report.region import drawing  # which boxes never load

        yield from (("region", line) for line in drawing(problem))
    yield from (("outputs", f"{name} = {output.text}") for name, output in problem.outputs.items())
    for unknown, formula in zip(problem.unknowns, problem.exact or (), strict=False):
        yield "exact", f"{unknown} = {_short(formula, write)}, verified against the equations and conditions"
    if problem.reference:
        yield "reference", f"{len(problem.reference.points):,} points of {problem.reference.name}"
    if problem.is_box:
        yield from _trials(problem, write)
    for clash in problem.clashes:
        position = ", ".join(f"{problem.coordinates[d]} = {x:.6g}" for d, x in sorted(clash.position.items()))
        if clash.edge:
            through = f"the boundary through {in_words(problem.axes, clash.edge.points[0])}"
            position = " and ".join(filter(None, [position, through]))
        jump = f"the solution jumps, and errors are not judged within {BLIND_RADIUS:.1%} of the box from there"
        yield "clashes", f"at {position}: {jump if clash.jump else 'only derivatives differ, and errors are judged'}"
    if problem.has_fronts:
        yield "note", "the solution has shocks or free fronts, so the mean absolute error is judged"
    yield from (("note", f"{problem.unknowns[m]} is fixed by giving it zero mean") for m in problem.gauge.by_default)
    for spec in problem.methods[:MOST_LISTED]:
        yield "methods", " ".join([spec.method, *(f"{key}={value}" for key, value in spec.options.items())])


def _sought(inverse: "Inverse") -> Iterator[tuple[str, str]]:
    """What an inverse problem adds to the forward one."""
    yield from (("conditions", requirement.text) for requirement in inverse.requirements)
    for own in (own for own in inverse.sought if not own.is_implied):
        ranges = ", ".join(
            f"{a} in [{lo:.6g}, {hi:.6g}]" for a, (lo, hi) in zip(own.arguments, own.intervals, strict=True)
        )
        yield "find", f"{own.name}, a function of {ranges}" if ranges else f"{own.name}, from {own.start:.10g}"
    if implied := [own.name for own in inverse.sought if own.is_implied and own.name != inverse.imbalance]:
        yield "find", f"{', '.join(implied)}, for conditions that the file leaves out"
    if readings := inverse.readings:
        source = "made up from the exact solution" if readings.name == "exact" else f"in {readings.name}"
        yield "data", f"{len(readings.cells[0]):,} readings {source}"


def _trials(problem: LoadedProblem, write: Text) -> Iterator[tuple[str, str]]:
    trials = trial_functions(problem)
    for unknown, trial in zip(problem.unknowns, trials, strict=True):
        yield from (("trial function", line) for line in _trial_lines(problem, unknown, trial, write))
    carried = [condition for trial in trials for condition in trial.carried]
    yield from (("by penalty", c.text) for c in problem.conditions if c not in carried)


def _short(formula: Expr, write: Text) -> str:
    return write(formula) if formula.size <= _LONGEST else f"a formula of {formula.size:,} operations"


def _trial_lines(problem: LoadedProblem, unknown: str, trial: Trial, write: Text) -> Iterator[str]:
    """u = A + M, with M built from the network N axis after axis."""
    steps: list[str] = []
    inner = "N"
    for d, form in enumerate(trial.forms):
        axis = problem.axes[d]
        s = (coord(d) - axis.lo) / axis.length
        terms = []
        for (end, k), p in form.terms(0).items():
            arguments = [
                f"{axis.end(end):g}" if end is not None and j == d else c for j, c in enumerate(problem.coordinates)
            ]
            name = Expr("name", (), f"{Text.field(write, inner, [axis.name] * k)}({', '.join(arguments)})")
            factor = (
                mul(s ** const(form.zeros[0]), (ONE - s) ** const(form.zeros[1])) if end is None else form.formula(p, d)
            )
            terms.append(factor * name)
        if form.functionals:
            inner = f"N{len(steps) + 1}"
            steps.append(f"{inner} = {write(add(*terms))}")
    yield f"{unknown} = A + {inner}, where N is the network and"
    yield from steps[::-1]
    yield f"A = {_short(trial.lift, write)}"
