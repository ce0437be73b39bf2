"""The ladder of fully trained networks: wider, then deeper, each trained until it stalls."""

from collections.abc import Callable, Sequence

from pdebench.ann.fitting.initial import initial_model, widened
from pdebench.ann.networks.activation import Activation
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.strategies.monitor import Monitor, Rungs
from pdebench.ann.strategies.trainers import FirstOrder, PlainPinn, SecondOrder
from pdebench.ann.strategies.training import Ending, Training
from pdebench.solving.goal import OutOfTime
from pdebench.solving.options import AnnOptions

Layers = Sequence[int]

DEEP = [(8, 8, 8), (13, 13, 13), (20, 20, 20)]
"""Each has about 2.4 times the weights of the one before. The last is the usual PINN."""

_DEFAULT_STEPS = {"lm": 500, "bfgs": 3000, "lbfgs": 5000, "adam": 10_000, "adam+lbfgs": 5000}
"""For a fixed size with neither `steps` nor `tol`: a few seconds of each."""

_FIXED_UNITS, _LADDER_UNITS = 10, (14, 28)  # of one layer, for each axis
_SINE_UNITS = 20  # from this width on, sines cover the frequencies, and fit smooth functions better than tanh
_BEHIND = 10  # times the best residual so far: a deep network that is worse has a successor that is too
_GAINING = 1.2  # on the residual of the network before


def architectures(ansatz: Ansatz, options: AnnOptions, optimizer: str, refines: bool) -> list[Layers]:
    dimension = len(ansatz.problem.axes)
    if options.layers:
        return [options.layers]
    if not ansatz.exact and optimizer != "lm":
        return [DEEP[-1]]
    return [*((n * dimension,) for n in _LADDER_UNITS), *DEEP[1:]] if refines else [(_FIXED_UNITS * dimension,)]


def train(
    ansatz: Ansatz,
    options: AnnOptions,
    optimizer: str,
    monitor: Monitor,
    sizes: Sequence[Layers],
    kinds: Sequence[Callable[..., Training]] = (SecondOrder, FirstOrder, PlainPinn),
) -> Rungs:
    """Returns why training ended. `kinds` are those for `lm`, for other optimisers, and for the plain PINN."""
    limit = _DEFAULT_STEPS[optimizer] if options.steps is None and not monitor.goal.refines else options.steps
    is_plain = "adam" in optimizer and not (ansatz.exact or options.points or options.sampling == "uniform")
    kind = kinds[0 if optimizer == "lm" else 2 if is_plain else 1]
    before: Training | None = None
    for layers in sizes:
        default = "sin" if len(layers) == 1 and layers[0] >= _SINE_UNITS else "tanh"
        activation = Activation(options.activation_or(default), options.slope)
        model = initial_model(ansatz, layers, activation, options.seed)
        model = widened(before.model, model) if before else model
        training = kind(ansatz, options, optimizer, monitor, model, activation.label(layers))
        yield from training.rungs(limit, last=layers is sizes[-1])
        if text := ending_text(training):
            return text
        if training.deep and not _promises_more(training, before, monitor):
            break
        before = training
    return "Training has stalled: these networks fit the equation no better. Raise 'tol', or try a larger 'hidden'."


def _promises_more(training: Training, before: Training | None, monitor: Monitor) -> bool:
    """Whether a larger deep network is worth its time."""
    residual = training.residual * training.ansatz.sizes.max()
    if monitor.problem.has_fronts and residual > monitor.best:  # there the residual has a floor, which it has met
        return False
    return before is None or (residual <= _BEHIND * monitor.best and training.residual <= before.residual / _GAINING)


def ending_text(training: Training) -> str | None:
    """What to tell the user, or None if the network has stalled. Raises OutOfTime if that is what ended it."""
    if training.ending is Ending.LATE:
        raise OutOfTime
    return "The steps are done. For more accuracy, raise 'steps'." if training.ending is Ending.STEPS_DONE else None
