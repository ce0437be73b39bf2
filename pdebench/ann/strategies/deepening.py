"""The ladder of fully trained networks: wider, then deeper, each trained until it stalls."""

from collections.abc import Generator, Sequence

from pdebench.ann.fitting.initial import initial_model, widened
from pdebench.ann.networks.activation import Activation
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.strategies.monitor import Monitor
from pdebench.ann.strategies.training import Ending, Training
from pdebench.solving.goal import OutOfTime
from pdebench.solving.options import AnnOptions
from pdebench.solving.protocol import Rung

DEFAULT_STEPS = {"lm": 500, "paper": 50, "bfgs": 3000, "lbfgs": 5000, "adam": 10_000, "adam+lbfgs": 5000}
"""For a fixed size with neither `steps` nor `tol`."""

DEEP = [(8, 8, 8), (13, 13, 13), (20, 20, 20)]
Layers = Sequence[int]


def architectures(ansatz: Ansatz, options: AnnOptions, optimizer: str, refines: bool) -> list[Layers]:
    dimension = len(ansatz.problem.axes)
    if options.layers or optimizer == "paper":
        return [options.layers or (10,)]
    if not ansatz.exact and optimizer != "lm":
        return [DEEP[-1]]
    return [(14 * dimension,), (28 * dimension,), *DEEP[1:]] if refines else [(10 * dimension,)]


def train(
    ansatz: Ansatz, options: AnnOptions, optimizer: str, monitor: Monitor, sizes: Sequence[Layers]
) -> Generator[Rung, None, str]:
    """Returns why training ended."""
    limit = options.steps
    if limit is None and (optimizer == "paper" or not monitor.goal.refines):
        limit = DEFAULT_STEPS[optimizer]
    before: Training | None = None
    for layers in sizes:
        default = "sigmoid" if optimizer == "paper" else "tanh" if len(layers) > 1 or layers[0] < 20 else "sin"
        activation = Activation(options.activation_or(default), options.slope)
        model = initial_model(ansatz, layers, activation, options)
        shape = f"{'x'.join(map(str, layers))} {activation.name}"
        training = Training(
            ansatz, options, optimizer, monitor, widened(before.model, model) if before else model, shape
        )
        yield from training.rungs(limit, last=layers is sizes[-1])
        if training.ending is Ending.STEPS_DONE:
            return "The steps are done. For more accuracy, raise 'steps'."
        if training.ending is Ending.LATE:
            raise OutOfTime
        # A larger deep network is tried only while this kind is gaining, and keeps up with the best so far.
        behind = training.residual * ansatz.sizes.max() > 10 * monitor.best
        if training.deep and before and (behind or training.residual > before.residual / 1.2):
            break
        before = training
    if optimizer == "paper":
        return "A step exceeded its bound, which ends the paper's procedure. 'bound: scale' goes on."
    return "Training has stalled. Raise 'tol', try a larger 'hidden', or check that a solution exists."
