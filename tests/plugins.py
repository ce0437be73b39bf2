"""Solvers for problem 5 that misbehave, each in its own way."""

import os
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


class Hanging:
    def rungs(self, problem, options, goal):
        time.sleep(1000)


class Slow:
    def rungs(self, problem, options, goal):
        time.sleep(1)
        yield Rung(lambda points: np.zeros(len(points)), 1)
