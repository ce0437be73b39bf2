"""The same networks on the CPU and on a GPU: python -m benchmarks.gpu."""

import numpy as np
import torch

import pdebench
from benchmarks.measure import show, time_to
from pdebench.bench.machine import machine
from pdebench.bench.truth import establish
from pdebench.report.table import Table

AGREEMENT = [
    ("problem8", {"tol": 1e-9}),
    ("problem4", {"tol": 1e-9}),
    ("problem5", {"optimizer": "lm", "hidden": "8x8", "steps": 10}),
    ("problem8", {"optimizer": "adam", "steps": 100}),
    ("problem5", {"optimizer": "bfgs", "steps": 10}),
    ("problem5", {"optimizer": "lbfgs", "steps": 10}),
    ("problem8", {"optimizer": "paper", "steps": 10}),
]
RACES = [
    ("burgers-shock", 1e-3, True, "lm"),  # `auto` would march, on the CPU
    ("burgers-shock", 1e-4, True, "lm"),
    ("poisson5d", 1e-8, False, "auto"),
    ("poisson5d", 1e-12, False, "auto"),
]
DEVICES = ("cpu", "cuda")


def main() -> None:
    rows = []
    for name, options in AGREEMENT:
        problem = pdebench.load(name)
        points = establish(problem, 0).points
        on_cpu, on_gpu = (pdebench.solve(problem, "ann", device=d, **options).evaluate(points) for d in DEVICES)
        rows.append([name, str(options), f"{np.abs(on_cpu - on_gpu).max():.1e}"])
    print(Table("Agreement", ["problem", "options", "largest difference"], rows).markdown(), flush=True)
    rows = []
    for name, error, l2, optimizer in RACES:
        problem = pdebench.load(name)
        truth = establish(problem, 10)
        options = {"optimizer": optimizer, "time_limit": 60}
        times = (show(time_to(error, truth, "ann", problem, l2, device=d, **options)) for d in DEVICES)
        rows.append([f"{name} to {'relative L2 ' * l2}{error:g}", *times])
    print(Table("Time", ["work", f"one core of {machine()['cpu']}", torch.cuda.get_device_name()], rows).markdown())


if __name__ == "__main__":
    main()
