import numpy as np
import torch
from scipy import fft
from threadpoolctl import threadpool_info

import pdebench


def counts():
    blas = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
    return blas | {torch.get_num_threads(), fft.get_workers()}


class Counting:
    def rungs(self, problem, options, goal):
        self.seen = counts()
        yield pdebench.Rung(lambda points: np.zeros(len(points)), 1)


def test_threads_are_set_for_all_libraries_and_restored():
    before, method = counts(), Counting()
    for threads in (1, 2):
        pdebench.solve(pdebench.load("problem5"), method, threads=threads)
        assert method.seen == {threads}
    assert counts() == before
