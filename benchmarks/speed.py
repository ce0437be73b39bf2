"""pdebench and its peers side by side, on one core in float64: python -m benchmarks.speed [GROUP]..."""

import os
import sys
from functools import partial
from itertools import chain

_ON_REQUEST = ("hard", "coverage", "coverage-ann")  # each takes minutes


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")  # before the imports
    from benchmarks import (
        audit,
        dynamics,
        fitting,
        grids,
        hard,
        inverse_peers,
        marching,
        networks,
        ngsolve_race,
        scaling,
    )
    from pdebench.bench.machine import machine
    from pdebench.bench.warming import warm_up
    from pdebench.errors import suggest
    from pdebench.report.table import Table

    groups = {
        "jinns": networks.against_jinns,
        "second": networks.best_in_a_second,
        "deepxde": networks.against_deepxde,
        "shock": networks.shock_against_deepxde,
        "poisson": grids.poisson,
        "variable": grids.variable_coefficients,
        "sweeps": grids.gauss_seidel,
        "marching": marching.against_peers,
        "ngsolve": ngsolve_race.against_ngsolve,
        "dynamics": dynamics.standard_problems,
        "audit": audit.shares,
        "scaling": scaling.tenfold,
        "fitting": lambda: chain(fitting.constants_of_burgers(), fitting.tenfold_readings()),
        "inverse": inverse_peers.against_peers,
        "coverage": partial(fitting.coverage, "fdm"),
        "coverage-ann": partial(fitting.coverage, "ann"),
        "hard": hard.hard_problems,
    }
    if unknown := [name for name in sys.argv[1:] if name not in groups]:  # before the others have taken their minutes
        sys.exit(f"There is no group '{unknown[0]}'. {suggest(unknown[0], groups)}")
    warm_up("fdm", {})
    warm_up("ann", {})
    rows = []
    for name in sys.argv[1:] or [name for name in groups if name not in _ON_REQUEST]:
        for row in groups[name]():
            rows.append([row.work, row.ours, row.peer, row.result, row.target, "met" if row.met else "missed"])
            print(*rows[-1], sep=" | ", file=sys.stderr, flush=True)
    print(Table(machine()["cpu"], ["work", "pdebench", "peer", "result", "target", ""], rows).markdown())


if __name__ == "__main__":
    main()
