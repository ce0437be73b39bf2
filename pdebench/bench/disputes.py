"""Where an audited solution contradicts a reference by refinement, one of them is wrong. A third must tell which."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pdebench.bench.manifest import TARGETS
from pdebench.bench.records import Record
from pdebench.bench.study import Study
from pdebench.bench.tasks import Task
from pdebench.bench.truth import Truth
from pdebench.bench.verdicts import contradictions
from pdebench.reading.loaded import LoadedProblem

_SECOND_OPINIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "order 4 stencils": ("fdm", {"order": "4"}),
    "the network": ("ann", {}),
}
_FINER = 10  # a solve that is to judge a gap aims this far below it, which leaves room for its estimate's margin


def audited(study: Study, like: Task, gaps: Mapping[str, float], seconds: float) -> Record:
    """A solve like this task that is fine enough to see these gaps, by unknown. It is evidence, and gets no row."""
    aims = {"tol": {name: gap / _FINER for name, gap in gaps.items()}, "accuracy": TARGETS[0], "time_limit": seconds}
    task = replace(like, options={**like.options, **aims}, keep_fields=False, target=None, memory=study.runner.memory)
    (outcome,) = study.runner.outcomes([task], lambda text: None)
    return outcome.record


def settle(study: Study, problem: LoadedProblem, truth: Truth, rows: Sequence[Record], seconds: float) -> None:
    """Keep the reference only if a discretisation that is no party to the dispute sides with it."""
    disputes = [(row, gaps) for row in rows if (gaps := contradictions(row, truth.summary))]
    if truth.summary.kind != "refinement" or not disputes:
        return
    names = {name for _, gaps in disputes for name in gaps}
    least = {name: min(gaps[name] for _, gaps in disputes if name in gaps) for name in sorted(names)}
    parties = [row for row, _ in disputes]
    finding = "No other discretisation could settle this"
    for name, (method, options) in _SECOND_OPINIONS.items():
        if any(row.method == method and options.items() <= row.options.items() for row in parties):
            continue
        opinion = audited(study, Task(problem, truth, method, options), least, seconds)
        if opinion.status != "converged" or f"({opinion.scheme};" in truth.summary.description:
            continue
        errors = dict(zip(opinion.errors, opinion.judged_errors, strict=True))
        if all(errors[unknown] < gap / 2 for unknown, gap in least.items()):  # nearer to the reference than to the row
            study.remark(problem, f"An audited solution contradicts it, but a solution by {name} confirms it.")
            return
        finding = f"A solution by {name} does not confirm the reference either"
        break
    first, gaps = disputes[0]
    study.withdraw(
        problem,
        f"The reference by refinement and an audited solution ({first.method} {first.scheme}) are "
        f"{max(gaps.values()):.2g} apart. {finding}, so no error and no winner is named. "
        "If the problem has several solutions, pick one with 'guess'.",
    )
