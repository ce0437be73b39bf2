"""Shapes against NGSolve, at equal true error and with meshing on both clocks.

Errors are shares of the solution's range, or of the drag. Each side is timed at one size. The peer's is the fastest of
its settings that meets the target. Ours is the first rung that meets it, the smallest under a few tolerances: its
outline is traced, meshed and refined anew, and a flow starts on the first mesh, on the clock. The time through `solve`
holds all rungs, the one that confirms, and the audit, but not the tracing, which is done on reading the file.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from time import perf_counter

import numpy as np

import pdebench
from benchmarks import shape_truths as truths
from benchmarks.measure import Row, faster, seconds, show, time_to, typical, within
from benchmarks.truths import Case
from pdebench.fdm.patches.interpolation import Interpolant
from pdebench.fdm.patches.mesh import Patches
from pdebench.fdm.patches.plane import Plane
from pdebench.fdm.steady import Steady
from pdebench.geometry.survey import survey
from pdebench.problem.gauge import Fields
from pdebench.reading.loader import loads
from pdebench.solving.goal import Goal

_LOOSER = (1, 3, 10, 30, 100, 300, 1000)  # times the target: the tolerances that guide our ladder
_MOST_RUNGS = 4


@dataclass(frozen=True)
class Contest:
    problem: pdebench.Problem
    target: float
    error: Callable[[Fields], float]
    theirs: float  # the peer's seconds


def _fastest(run: Callable, settings: Sequence[tuple], meets: Callable[..., bool]) -> float:
    return min((seconds(partial(run, *setting)) for setting in settings if meets(run(*setting))), default=inf)


def _on_points(case: Case, target: float, run: Callable, settings: Sequence[tuple]) -> Contest:
    def error(fields: Fields) -> float:
        return float(np.abs(fields(case.points) - case.values).max() / np.ptp(case.values))

    def meets(fields: Fields) -> bool:
        return bool(np.nanmax(np.abs(fields(case.points) - case.values)) <= target * np.ptp(case.values))

    return Contest(case.problem, target, error, _fastest(run, settings, meets))


def _on_drag(target: float, run: Callable, settings: Sequence[tuple]) -> Contest:
    problem = loads(truths.CYLINDER)[0]

    def error(fields: Interpolant) -> float:
        solution = pdebench.Solution(problem, "stopped", "", 0, pdebench.Rung(fields, 0, derivative=fields.derivative))
        return abs(solution.outputs["drag"] / truths.DRAG - 1)

    theirs = _fastest(run, settings, lambda drag: abs(drag() / truths.DRAG - 1) <= target)
    return Contest(problem, target, error, theirs)


def _tracing(problem: pdebench.Problem) -> float:
    """The share of reading a file that is meshing."""
    rules = list(zip(problem.parts[0].selectors, (c.residual for c in problem.part_conditions), strict=False))
    equations = [equation.residual for equation in problem.equations]
    return seconds(lambda: survey(problem.axes, problem.shape.test, rules, equations))


def _first_size(contest: Contest, accuracy: float, most_nodes: float) -> tuple[Patches, float] | None:
    """The first rung that meets the target, and the seconds of the refinements that led to it."""
    problem, refining = contest.problem, 0.0
    engine, mesh = Steady(problem, "auto", Goal(relative=accuracy)), Patches.first(Plane(problem))
    for _ in range(_MOST_RUNGS):
        if contest.error(engine.stage(mesh).fields) <= contest.target:
            return mesh, refining
        start = perf_counter()
        mesh = engine.next_mesh()
        refining += perf_counter() - start
        if mesh is None or mesh.nodes >= most_nodes:
            break
    return None


def _by_patches(contest: Contest) -> float:
    """The rungs before only choose the size, as the search does for the peer."""
    problem, best = contest.problem, None
    for accuracy in contest.target * np.array(_LOOSER):
        if found := _first_size(contest, accuracy, best[0].nodes if best else inf):
            best = (*found, accuracy)
    if not best:
        return inf
    mesh, refining, accuracy = best

    def solved() -> Fields:
        engine, first = Steady(problem, "auto", Goal(relative=accuracy)), Patches.first(Plane(problem))
        if not problem.linear:
            engine.stage(first)
        return engine.stage(replace(first, tiling=replace(mesh.tiling), degree=mesh.degree)).fields

    return _tracing(problem) + refining + seconds(solved) if contest.error(solved()) <= contest.target else inf


def _by_network(contest: Contest, case: Case) -> float:
    """Its narrower layers count too, since they choose the range of the weights."""
    reaching = partial(time_to, contest.target * np.ptp(case.values), case, "ann", case.problem, optimizer="elm")
    return _tracing(contest.problem) + typical(reaching, repeats=3)


def _with_solve(row: Row, contest: Contest, method: str) -> Row:
    solve = partial(pdebench.solve, contest.problem, method, accuracy=contest.target)
    solution = solve()
    assert solution.status == "converged", solution.message
    return replace(row, ours=f"{row.ours} by {method}; `solve`: {show(seconds(solve, repeats=3))}")


def _within(work: str, contest: Contest, times: float) -> Row:
    return _with_solve(within(work, _by_patches(contest), "NGSolve", contest.theirs, times), contest, "fdm")


def against_ngsolve() -> Iterator[Row]:
    from benchmarks import ngsolve_peer as peer

    # The peer's settings are the fastest few of a search over orders from 3 to 19, element sizes from the whole domain
    # to a tenth of it, 0.1 to 2 elements for each radius of curvature, and up to 18 rings at ratios of 0.15 to 0.5.
    holes, corner, cube = truths.four_holes(), truths.l_shape(), truths.hollow_cube()
    settings = [(12, 1, 0.5), (12, 0.3, 0.75), (9, 1, 1.5), (8, 1, 2)]
    yield _within("Four holes to 1e-6", _on_points(holes, 1e-6, peer.holes, settings), 3)

    settings = [(9, 2, 6, 0.25), (8, 0.5, 7, 0.35)]
    yield _within("L-shape to 1e-6", _on_points(corner, 1e-6, peer.l_shape, settings), 5)

    yield _within("Cylinder's drag to 1e-6", _on_drag(1e-6, peer.cylinder, [(7, 1, 1), (6, 0.41, 2)]), 5)

    contest = _on_points(
        corner, 1e-10, peer.l_shape, [(16, 0.35, 10, 0.25), (15, 0.35, 10, 0.25), (14, 0.25, 10, 0.25)]
    )
    ours, method = min((_by_patches(contest), "fdm"), (_by_network(contest, corner), "ann"))
    yield _with_solve(faster("L-shape to 1e-10", ours, "NGSolve", contest.theirs, 2), contest, method)

    contest = _on_points(cube, 1e-6, peer.hollow_cube, [(7, 2, 2), (9, 1, 1.5)])
    row = faster("Hollow cube to 1e-6", _by_network(contest, cube), "NGSolve", contest.theirs, 2)
    yield _with_solve(row, contest, "ann")
