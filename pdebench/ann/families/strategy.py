"""A family by one network over all its coordinates; under `auto`, by a branch and a trunk once that falls behind."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import log2

import numpy as np
import torch

from pdebench.ann.families.inputs import in_inputs
from pdebench.ann.families.trunk import Joining
from pdebench.ann.strategies.localising import needs_local_units, plain_ansatz
from pdebench.ann.strategies.monitor import Monitor, Rungs
from pdebench.ann.strategies.widening import Widening
from pdebench.errors import Unsupported
from pdebench.problem.model import Problem
from pdebench.problem.posing import Posing
from pdebench.solving.families.interpolation import Interpolation
from pdebench.solving.goal import Goal
from pdebench.solving.options import AnnOptions
from pdebench.solving.protocol import Rung, each_changed

_MOST_WEIGHTS = 2000  # of one layer under `auto`: a fit of more costs as much as a hundred members
_TELLING = 200  # weights from which the fall of the residual foretells that of wider layers
_ERROR = 10  # the error is about this many times the residual
_WIDEST = "Wider layers no longer lower the residual. Raise 'tol', or leave 'optimizer' out."


def rungs(
    problem: Problem,
    options: AnnOptions,
    goal: Goal,
    device: torch.device,
    given: Callable[[Monitor], Rungs] | None,
) -> Rungs:
    """`given` trains the network that the options ask for. Without it, they leave the width of a layer open."""
    assert problem.family
    is_free = given is None and options.optimizer == "auto"
    if problem.gauge and not is_free:
        name = problem.unknowns[problem.gauge.floating[0]]
        raise Unsupported(f"{name} has a free constant in each member, which one network cannot fix. Give no options.")
    joint, back = in_inputs(problem, problem.family)
    monitor, posing = Monitor(joint, goal), Posing(problem, problem.family)
    if not (is_free and (problem.gauge or needs_local_units(posing.typical))):
        whole = given(monitor) if given else _layers(options, monitor, device, is_free)
        cause = yield from each_changed(
            whole, lambda rung: replace(rung, evaluate=back(rung.evaluate), nodes=None, derivative=None)
        )
        if not is_free:
            return str(cause or _WIDEST)
    return (yield from _branch_and_trunk(posing, options, goal, _ERROR * monitor.best))


def _layers(options: AnnOptions, monitor: Monitor, device: torch.device, is_free: bool) -> Iterator[Rung]:
    """If `is_free`, only while their residuals fall fast enough to meet the goal with few weights."""
    ansatz = plain_ansatz(monitor.problem, options, True, device)
    if is_free and ansatz.weights(_TELLING) > _MOST_WEIGHTS:
        return
    before = np.inf
    for rung in Widening(ansatz, options, monitor).rungs(patient=not is_free):
        yield rung
        doublings = int(log2(_MOST_WEIGHTS / rung.size))
        gain, before = before / max(monitor.best, np.finfo(float).tiny), monitor.best
        needed = monitor.best / (monitor.enough(ansatz.sizes) * ansatz.sizes.max())
        # The last layer only confirms the one before.
        if is_free and rung.size > _TELLING and (doublings < 1 or np.log(needed) > (doublings - 1) * np.log(gain)):
            return


def _branch_and_trunk(posing: Posing, options: AnnOptions, goal: Goal, reached: float) -> Rungs:
    """u = Σ_k c_k(μ) N_k(x): networks that solve single members, weighted by a layer of polynomial units.

    Rungs start once their error is below that which one layer has `reached`.
    """
    members = Interpolation(posing, "ann", options, goal, Joining(posing.typical, options.seed)).rungs()
    try:
        while True:
            if np.max((rung := next(members)).floor) < reached:
                yield replace(rung, scheme=f"polynomial branch; trunk by {rung.scheme}")
    except StopIteration as end:
        return str(end.value)
