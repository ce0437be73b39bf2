"""Time and memory limits. Nothing here is timed: a step that cannot fit must be refused before it starts."""

import pytest
import torch

import pdebench
from pdebench.ann.strategies import ranges


@pytest.mark.parametrize("options", [{"hidden": 6000}, {"hidden": 1200, "optimizer": "lm"}])
def test_a_factorisation_that_cannot_finish_is_not_begun(options, monkeypatch):
    monkeypatch.setattr("pdebench.ann.budget._speed", lambda device, threads: 1e8)
    monkeypatch.setattr("pdebench.solving.solve.available_memory", lambda given: 1e12)
    monkeypatch.setattr(torch, "geqrf", lambda matrix: pytest.fail("it was begun"))
    solution = pdebench.solve(pdebench.load("problem5"), "ann", time_limit=20, **options)
    assert (solution.status, solution.out_of_time) == ("failed", True)


def test_the_clock_is_read_between_chunks_of_points(monkeypatch):
    readings = iter(range(10**6))
    monkeypatch.setattr(pdebench.Goal, "elapsed", lambda goal: next(readings))
    options = {"optimizer": "adam", "hidden": 5, "points": 300, "time_limit": 10}
    solution = pdebench.solve(pdebench.load("problem5"), "ann", **options)
    assert (solution.rung, solution.out_of_time) == (None, True)


@pytest.mark.parametrize("optimizer", ["elm", "adam"])
def test_the_memory_guard_counts_points(optimizer):
    solution = pdebench.solve(pdebench.load("problem5"), "ann", optimizer=optimizer, hidden=70, points=1000, memory=1e8)
    assert "at 1,000,000 points need about" in solution.message


def test_a_failed_allocation_is_a_status(monkeypatch):
    monkeypatch.setattr(ranges, "fit_outputs", lambda *arguments: torch.empty(10**17))
    solution = pdebench.solve(pdebench.load("problem5"), "ann")
    assert solution.status == "failed"
    assert "memory" in solution.message
