"""Three PINNacle cases by `fdm`, against the COMSOL exports in that benchmark's repository.

python -m benchmarks.comsol FOLDER
"""

import sys
from pathlib import Path

import numpy as np

import pdebench
from pdebench.problem.corners import judged
from pdebench.reading.loaded import LoadedProblem
from pdebench.reading.loader import loads

_EXPORTS = {"poisson2d-c": "poisson1_cg_data.dat", "ns2d-c": "lid_driven_a4.dat", "ns2d-cg": "ns_0_obstacle.dat"}
_OUTLET, _OUTLET_DEGREE = "p(4, y) = 0", 14  # which follows the exported pressure there to 2% of the inlet's


def compared(title: str, problem: LoadedProblem) -> str:
    solution, reference = pdebench.solve(problem), problem.reference
    kept = judged(problem, reference.points)  # the pressure has poles at corners
    gaps = solution.evaluate(reference.points[kept]) - reference.values[kept]
    errors = np.linalg.norm(gaps, axis=0) / np.linalg.norm(reference.values[kept], axis=0)
    each = ", ".join(f"{unknown} {error:.1e}" for unknown, error in zip(problem.unknowns, errors, strict=True))
    return f"{title}: {solution.status}; relative L2 difference at {len(gaps):,} points: {each}"


def exported_outlet(problem: LoadedProblem) -> str:
    """The condition that the export meets: where the flow comes back in, its pressure is not 0."""
    (x, y), p = problem.reference.points.T, problem.reference.values[:, -1]
    on_outlet = np.isclose(x, x.max())
    powers = np.polynomial.polynomial.polyfit(y[on_outlet] - 1, p[on_outlet], _OUTLET_DEGREE)
    return _OUTLET + "".join(f" + ({c!r})*(y - 1)^{n}" for n, c in enumerate(powers.tolist()))


def main(folder: Path) -> None:
    for name, file in _EXPORTS.items():
        case = pdebench.load(f"pinnacle/{name}")
        text = f"{case.text}\nreference: {{file: {file}, columns: [{', '.join([*case.coordinates, *case.unknowns])}]}}"
        (problem,) = loads(text, path=folder / name)
        print(compared(case.name, problem))
        if _OUTLET in text:
            (problem,) = loads(text.replace(_OUTLET, exported_outlet(problem)), path=folder / name)
            print(compared(f"{case.name}, with the export's pressure at the outlet", problem))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
