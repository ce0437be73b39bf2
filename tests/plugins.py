"""Solvers that misbehave, each in its own way."""

import os
import sys
import time

import numpy as np

from pdebench import Rung


class Wrong:
    def rungs(self, problem, options, goal):
        for size in (1, 2, 3):
            print("noise on standard output")
            yield Rung(lambda points: np.ones(len(points)), size)


class Raising:
    def rungs(self, problem, options, goal):
        raise RuntimeError("out of ideas")


class Dying:
    def rungs(self, problem, options, goal):
        os._exit(7)


class Exiting:
    def rungs(self, problem, options, goal):
        sys.exit("no licence")


class Hanging:
    def rungs(self, problem, options, goal):
        time.sleep(1000)


class Slow:
    def rungs(self, problem, options, goal):
        time.sleep(0.5)
        yield Rung(lambda points: np.zeros(len(points)), 1)


class Loose:
    def rungs(self, problem, options, goal):
        loose = {"shape": (5, 13), "scheme": None, "steps": np.float32(3), "notes": "one note", "nodes": (5, 13)}
        loose |= {"loss": np.float64(0.5), "dw": None, "spacing": "fine"}
        yield Rung(lambda points: np.zeros(len(points)), np.array(65.0), **loose)


class Environment:
    def rungs(self, problem, options, goal):
        yield Rung(lambda points: np.zeros(len(points)), 1, notes=[os.environ.get("MALLOC_TRIM_THRESHOLD_", "unset")])


class UpperBranch:
    """The second solution of u'' + exp(u) = 0 with u(0) = u(1) = 0."""

    def rungs(self, problem, options, goal):
        theta = 10.938702772122106
        for size in range(1, 5):
            noise = 1e-5**size
            yield Rung(
                lambda p, e=noise: e - 2 * np.log(np.cosh((p[:, 0] - 0.5) * theta / 2) / np.cosh(theta / 4)), size
            )
