"""The `ann` method: which training runs, and what `auto` tries next when one stalls."""

from dataclasses import replace
from functools import cache, partial

import torch

from pdebench.ann.budget import memory_errors
from pdebench.ann.marching.accuracy import FINEST, FIRST_SHARE
from pdebench.ann.strategies import marching, paper, tiling
from pdebench.ann.strategies.deepening import DEEP, architectures, train
from pdebench.ann.strategies.localising import needs_local_units, plain_ansatz, suits_local_units, with_local_units
from pdebench.ann.strategies.monitor import Monitor, Rungs
from pdebench.ann.strategies.widening import Widening
from pdebench.ann.strategies.windows import TimeWindows
from pdebench.errors import ProblemError
from pdebench.problem.model import Problem
from pdebench.problem.structure import multipliers
from pdebench.solving.goal import Goal
from pdebench.solving.options import AnnOptions
from pdebench.solving.protocol import each_changed

_USED_BY = {"bound": ["paper"], "start": ["paper"], "learning_rate": ["paper", "adam", "adam+lbfgs"]}
_WIDEST = "Wider layers no longer lower the residual. Raise 'tol'."
_SMALL = 60  # units up to which `auto` trains a given layer whole
_BEYOND_TRAINING = 1e-7  # a scaled residual that no deep network would improve on


class NeuralNetwork:
    def is_fixed(self, problem: Problem, options: AnnOptions) -> bool:
        return options.optimizer == "paper" or _has_size(options)

    def fitted(self, problem: Problem, options: AnnOptions, goal: Goal) -> Rungs:
        return self.rungs(problem, options, goal)

    @torch.inference_mode()  # all derivatives are in closed form
    def rungs(self, problem: Problem, options: AnnOptions, goal: Goal) -> Rungs:
        optimizer = _optimizer(options)
        unused = [key for key, users in _USED_BY.items() if key in options.model_fields_set and optimizer not in users]
        remarks = [f"This optimiser has no use for: {', '.join(unused)}."] if unused else []
        device = _device(options.device)
        strategy = partial(_strategy, options, optimizer, device=device)
        if problem.family:
            from pdebench.ann.families.strategy import rungs as of_family  # which other problems never load

            is_open = optimizer in ("auto", "elm") and not _has_size(options)
            rungs = of_family(problem, options, goal, device, None if is_open else strategy)
        elif problem.inverse:
            from pdebench.ann.inverse.strategy import rungs as of_inverse  # likewise

            def forward(member: Problem, own: Goal) -> Rungs:
                return self.rungs(member, options, own)

            rungs = of_inverse(problem, options, optimizer, _has_size(options), forward, goal, device)
        else:
            rungs = strategy(Monitor(problem, goal))
        with memory_errors():
            return str((yield from each_changed(rungs, lambda rung: replace(rung, notes=[*rung.notes, *remarks]))))


def _strategy(options: AnnOptions, optimizer: str, monitor: Monitor, device: torch.device) -> Rungs:
    problem, is_least_squares = monitor.problem, optimizer in ("auto", "elm")
    if optimizer == "paper":
        return (yield from paper.rungs(options, monitor, device))
    if is_least_squares and problem.evolution and len(problem.axes) == 1 and not _has_size(options):
        return (yield from TimeWindows(options, monitor, device, problem.evolution).rungs())
    if is_least_squares and not _has_size(options):
        return (yield from _least_squares(options, monitor, device, escalate=optimizer == "auto"))
    ansatz = plain_ansatz(problem, options, True, device)
    if is_least_squares:
        yield from Widening(ansatz, options, monitor).rungs(patient=True)
        return "The given size leaves too large a residual. Raise 'hidden' and 'points', or leave them out."
    sizes = architectures(ansatz, options, optimizer, monitor.goal.refines)
    return (yield from train(ansatz, options, optimizer, monitor, sizes))


def _least_squares(options: AnnOptions, monitor: Monitor, device: torch.device, escalate: bool) -> Rungs:
    """One layer while that is cheap; then a march, or tiles; for fronts, or if those fail, a deep network."""
    problem = monitor.problem
    ansatz = cache(lambda: plain_ansatz(problem, options, True, device))
    detour = tiling.detour(options, monitor)
    is_smooth_box = problem.is_box and not multipliers(problem)  # there one layer is the best, whatever it costs
    widening = cache(lambda: Widening(ansatz(), options, monitor, None if is_smooth_box else detour))
    cause = ""
    if detour and tiling.comes_first(problem):
        yield from detour.rungs
    if marching.suits(problem, options) and not detour:
        if marching.may_be_smooth(problem):
            yield from widening().rungs(patient=not escalate, yielding=True)
            if monitor.best < FINEST * ansatz().sizes.max():
                return _WIDEST
        marches = marching.Marches(
            problem, options, monitor.goal, paces=monitor.best > FIRST_SHARE * ansatz().sizes.max()
        )
        cause = yield from marches.rungs()
        if marches.count:  # no other network would improve on them
            return cause
    if suits_local_units(problem):
        is_needed = needs_local_units(problem)
        if not is_needed:
            yield from widening().rungs(patient=not escalate, cornered=True)
        if is_needed or widening().is_cornered:
            yield from with_local_units(
                problem, device, not is_needed, partial(Widening, options=options, monitor=monitor, detour=detour)
            )
    if problem.is_box:
        yield from widening().rungs(patient=not escalate)
    if not escalate or monitor.best < _BEYOND_TRAINING * ansatz().sizes.max():
        return f"{cause} {_WIDEST}".lstrip()
    stalled = yield from train(ansatz(), options, "lm", monitor, DEEP)
    return f"{cause} {stalled}".lstrip()


def _has_size(options: AnnOptions) -> bool:
    return any(given is not None for given in (options.hidden, options.points, options.steps))


def _optimizer(options: AnnOptions) -> str:
    layers = options.layers or ()
    if options.optimizer != "auto":
        return options.optimizer
    if options.learning_rate:
        return "adam"
    return "lm" if options.steps is not None or len(layers) > 1 or (layers and layers[0] <= _SMALL) else "auto"


def _device(name: str) -> torch.device:
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise ProblemError(
            f"'device: {name}' was asked for, but torch finds no such GPU.",
            "Use 'device: cpu', or install a CUDA build of torch on a machine with one.",
        )
    return device
