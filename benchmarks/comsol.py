"""Three PINNacle cases by `fdm`, against the COMSOL exports in that benchmark's repository.

python -m benchmarks.comsol FOLDER
"""

import sys
from pathlib import Path

import numpy as np

import pdebench
from pdebench.problem.corners import judged
from pdebench.reading.loader import loads

_EXPORTS = {"poisson2d-c": "poisson1_cg_data.dat", "ns2d-c": "lid_driven_a4.dat", "ns2d-cg": "ns_0_obstacle.dat"}


def main(folder: Path) -> None:
    for name, file in _EXPORTS.items():
        case = pdebench.load(f"pinnacle/{name}")
        columns = ", ".join([*case.coordinates, *case.unknowns])
        (problem,) = loads(f"{case.text}\nreference: {{file: {file}, columns: [{columns}]}}", path=folder / name)
        solution, reference = pdebench.solve(problem), problem.reference
        kept = judged(problem, reference.points)  # the pressure has poles at corners
        gaps = solution.evaluate(reference.points[kept]) - reference.values[kept]
        errors = np.linalg.norm(gaps, axis=0) / np.linalg.norm(reference.values[kept], axis=0)
        each = ", ".join(f"{unknown} {error:.1e}" for unknown, error in zip(case.unknowns, errors, strict=True))
        print(f"{case.name}: {solution.status}; relative L2 difference at {len(gaps):,} points: {each}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
