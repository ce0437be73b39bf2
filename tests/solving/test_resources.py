import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy import fft
from threadpoolctl import threadpool_info

import pdebench
from pdebench.solving.resources import container_memory, environment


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


def test_memory_may_have_a_unit():
    solution = pdebench.solve(pdebench.load("problem5"), "fdm", points=1025, memory="5MB")
    assert (solution.out_of_memory, "0.005 GB are allowed" in solution.message) == (True, True)


@pytest.mark.parametrize(
    "given", [{"threads": 0}, {"threads": "2"}, {"memory": "8"}, {"memory": -1}, {"memory": np.nan}]
)
def test_wrong_resources_are_refused(given):
    with pytest.raises(pdebench.ProblemError, match=f"{next(iter(given))}'? cannot be"):
        pdebench.solve(pdebench.load("problem1"), **given)


def test_a_function_is_no_method():
    with pytest.raises(TypeError, match="with a method 'rungs'"):
        pdebench.solve(pdebench.load("problem1"), np.sin)


LATE = """
import json, os, sys
import numpy as np
from threadpoolctl import threadpool_info
import pdebench

def counts():
    import numba, scipy.fft, scipy.linalg, torch
    native = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    own = {"numba": numba.get_num_threads(), "fft": scipy.fft.get_workers(), "torch": torch.get_num_threads()}
    return native | own | {"accelerate": int(os.environ.get("VECLIB_MAXIMUM_THREADS", 0))}

class Late:
    def rungs(self, problem, options, goal):
        assert not {"numba", "torch"} & set(sys.modules)
        print(json.dumps(counts()))
        yield pdebench.Rung(lambda points: np.zeros(len(points)), 1)

pdebench.solve(pdebench.load("problem5"), Late(), threads=int(sys.argv[1]))
print(json.dumps(counts()))
"""


@pytest.mark.skipif(os.cpu_count() < 2, reason="libraries take no more threads than there are cores")
@pytest.mark.parametrize(("usual", "threads"), [(2, 1), pytest.param(1, 2, marks=pytest.mark.slow)])
def test_libraries_that_a_plugin_imports_late_obey_and_are_restored(usual, threads):
    variables = {"OMP_NUM_THREADS": str(usual), "OPENBLAS_NUM_THREADS": str(usual), "NUMBA_NUM_THREADS": "3"}
    with environment(variables | {"VECLIB_MAXIMUM_THREADS": None}):
        printed = subprocess.check_output([sys.executable, "-c", LATE, str(threads)], text=True)
    during, after = map(json.loads, printed.splitlines())
    assert set(during.values()) == {threads}
    assert [after.pop(name) for name in ("numba", "fft", "accelerate")] == [3, 1, 0]
    assert set(after.values()) == {usual}


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/\n", {"memory.max": "1000\n"}, 1000),
        ("0::/job/step\n", {"job/step/memory.max": "max\n", "job/memory.max": "2000\n"}, 2000),
        ("5:cpu:/\n4:memory:/docker/hidden\n0::/\n", {"memory/memory.limit_in_bytes": "3000\n"}, 3000),
        ("0::/\n", {"memory.max": "max\n"}, np.inf),
        (None, {}, np.inf),
    ],
)
def test_a_containers_limit_is_found(tmp_path, membership, files, expected):
    contents = {f"sys/fs/cgroup/{name}": limit for name, limit in files.items()}
    for name, content in (contents | ({"proc/self/cgroup": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert container_memory(tmp_path) == expected


def test_a_containers_limit_bounds_a_solve(monkeypatch):
    monkeypatch.setattr("pdebench.solving.resources.container_memory", lambda: 1e6)
    solution = pdebench.solve(pdebench.load("problem5"), "fdm", points=1025)
    assert (solution.status, "memory" in solution.message) == ("failed", True)
