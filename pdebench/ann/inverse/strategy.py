"""Which networks fit an inverse problem, and what `auto` tries next when one stalls."""

from collections.abc import Generator, Iterator
from functools import partial
from math import inf

import torch

from pdebench.ann.inverse.layers import JointWidening
from pdebench.ann.inverse.readings import GAINING, ReadingsTask
from pdebench.ann.inverse.square import SquareTask
from pdebench.ann.inverse.tangent import slopes
from pdebench.ann.inverse.task import Finished, Task
from pdebench.ann.inverse.trained import KINDS
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.strategies import marching
from pdebench.ann.strategies.deepening import DEEP, architectures, train
from pdebench.ann.strategies.localising import needs_local_units, plain_ansatz, suits_local_units, with_local_units
from pdebench.errors import Unsupported
from pdebench.problem.model import Problem
from pdebench.problem.series import series_in
from pdebench.solving.goal import Goal
from pdebench.solving.inverse.driver import Fitting
from pdebench.solving.inverse.simulation import Forward
from pdebench.solving.options import AnnOptions
from pdebench.solving.protocol import Rung

Rungs = Generator[Rung, None, str]

_WIDEST = "Wider layers no longer lower the residual. Raise 'tol'."
_TOO_SMALL = "The given size leaves too large a residual. Raise 'hidden' and 'points', or leave them out."


def rungs(
    problem: Problem,
    options: AnnOptions,
    optimizer: str,
    is_sized: bool,
    forward: Forward,
    goal: Goal,
    device: torch.device,
) -> Rungs:
    """`forward` solves the problem for given values."""
    inverse, is_layer = problem.inverse, optimizer in ("auto", "elm")
    assert inverse
    if optimizer == "paper":
        raise Unsupported("The paper's steepest descent fits no 'find' or 'data'. Choose another 'optimizer'.")
    if obstacle := _obstacle(problem):
        if not is_layer:
            raise Unsupported(f"{obstacle}, so it cannot be trained with the weights. Leave 'optimizer' out.")
        return (yield from Fitting(problem, forward, slopes, goal).rungs())
    task = SquareTask(problem, goal) if inverse.is_square else ReadingsTask(problem, forward, goal)
    try:
        if not is_layer:
            cause = yield from _trained(task, options, optimizer, device)
        elif is_sized:
            yield from JointWidening(_ansatz(task, options, device), options, task).rungs(patient=True)
            cause = _TOO_SMALL
        else:
            return (yield from _unsized(problem, task, options, optimizer == "auto", forward, device))
    except Finished as end:
        return str(end)
    return f"{task.fault or ''} {cause}".lstrip()


def _obstacle(problem: Problem) -> str | None:
    """Why what is sought can be found only by whole forward solves."""
    inverse = problem.inverse
    assert inverse
    if inverse.template is None:
        return "What is sought moves a boundary or a jump"
    floating = set(inverse.template.gauge.floating)
    is_read = inverse.readings and floating & set(inverse.readings.cells[1].tolist())
    if not inverse.is_square and floating and (is_read or inverse.requirements):
        return "What is sought depends on the free constant of an unknown"
    return None if inverse.is_square or inverse.readings else "What is sought is fixed by the course of an evolution"


def _ansatz(task: Task, options: AnnOptions, device: torch.device) -> Ansatz:
    """No trial function carries a condition that is not yet known."""
    if series_in(*(condition.residual for condition in task.problem.all_conditions)):
        options = options.model_copy(update={"constraints": "penalty"})
    return plain_ansatz(task.problem, options, True, device)


def _trained(task: Task, options: AnnOptions, optimizer: str, device: torch.device, deep: bool = False) -> Rungs:
    ansatz = _ansatz(task, options, device)
    task.take(ansatz, is_trained=True)
    task.best = inf  # that of a layer did not count the readings
    sizes = DEEP if deep else architectures(ansatz, options, optimizer, task.goal.refines)
    return (yield from train(ansatz, options, optimizer, task, sizes, KINDS))


def _unsized(
    whole: Problem, task: Task, options: AnnOptions, escalate: bool, forward: Forward, device: torch.device
) -> Rungs:
    """One layer while that gains. Then an evolution is marched, if it can be; all else is trained deep."""
    problem, inverse = task.problem, whole.inverse
    assert inverse
    is_ode = bool(problem.evolution) and len(problem.axes) == 1 and not inverse.is_square
    can_march = marching.suits(problem, options) and not inverse.is_square
    is_open = any(own.is_implied for own in inverse.sought)  # conditions were left out
    # On more axes of space, the implied data have too many coefficients for a march.
    can_march &= not is_open or len(problem.axes) == 2
    if is_ode or can_march:
        try:
            if is_ode or marching.may_be_smooth(problem):
                widening = JointWidening(_ansatz(task, options, device), options, task)
                layers = widening.rungs(patient=False, yielding=can_march and not is_open)
                yield from _while_gaining(layers) if can_march else layers
        except Finished as end:
            if not end.is_misfit:  # which the earliest readings may yet mend
                raise
        return (
            yield from Fitting(whole, partial(_marches, options) if can_march else forward, slopes, task.goal).rungs()
        )
    yield from _layers(task, options, not escalate, device)
    if task.is_resolved or not escalate:
        return f"{task.fault or ''} {_WIDEST}".lstrip()
    cause = yield from _trained(task, options, "lm", device, deep=True)
    return f"{task.fault or ''} {cause}".lstrip()


def _while_gaining(layers: Iterator[Rung]) -> Iterator[Rung]:
    """Until one that cannot be trusted misses the readings about as far as the one before."""
    before = inf
    for rung in layers:
        yield rung
        assert rung.fit
        misfit = max(rung.fit.misfit.values())
        if not rung.fit.refines and misfit > GAINING * before:
            return
        before = misfit


def _marches(options: AnnOptions, member: Problem, goal: Goal) -> Iterator[Rung]:
    return marching.Marches(member, options, goal).rungs()


def _layers(task: Task, options: AnnOptions, patient: bool, device: torch.device) -> Iterator[Rung]:
    problem = task.problem
    is_local, plain = suits_local_units(problem), None
    is_needed = is_local and needs_local_units(problem)
    if not is_needed:
        plain = JointWidening(_ansatz(task, options, device), options, task)
        yield from plain.rungs(patient, cornered=is_local)
    if is_needed or (plain and plain.is_cornered):
        widen = partial(JointWidening, options=options, task=task)
        yield from with_local_units(problem, device, task.needs_corners or not is_needed, widen)
        if problem.is_box:
            yield from (plain or JointWidening(_ansatz(task, options, device), options, task)).rungs(patient)
