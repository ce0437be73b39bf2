"""Is `converged` true on shapes? Random regions with known smooth solutions: python -m benchmarks.shapes.

A seed alone decides a problem's kind and all else, so --seeds reruns any case, and --show prints its file.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, islice

import numpy as np
import yaml

from benchmarks.reliability import TOL, Case, Trial, common_parser, gathered, tally, tried


class Draft:
    """Shapes are placed in the unit square or cube, which is then scaled and moved. X, Y and Z are its coordinates."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.size = float(self.rng.choice([1, 1, 1e-3, 2e-3, 50]))  # two in five are in millimetres
        self.origin = self.size * float(self.rng.choice([0, 0, -0.5, 3]))
        self.space, self.in_time = "xy", False
        self.shapes: dict[str, str] = {}
        self.region: list[str] = []  # tests that all must hold
        self.poles: list[Sequence[float]] = []  # in holes: the solution is singular there

    def at(self, *unit: float) -> str:
        return ", ".join(repr(float(self.origin + self.size * x)) for x in unit)

    def ball(self, centre: Sequence[float], radius: float) -> str:
        return f"{'disc' if len(centre) == 2 else 'ball'}({self.at(*centre)}, {float(self.size * radius)!r})"

    def polygon(self, vertices: np.ndarray) -> str:
        return f"polygon({', '.join(f'({self.at(*vertex)})' for vertex in vertices)})"

    def named(self, test: str) -> str:
        name = f"shape{len(self.shapes) + 1}"
        self.shapes[name] = test
        return name

    def keep(self, test: str) -> None:
        self.region.append(self.named(test))

    def hole(self, centre: Sequence[float], radius: float) -> None:
        self.region.append(f"not {self.named(self.ball(centre, radius))}")
        self.poles.append(np.add(centre, 0.2 * radius * self.rng.uniform(-1, 1, len(centre))))

    def number(self, lo: float, hi: float) -> str:
        return f"({self.rng.uniform(lo, hi):.4f})"

    def mix(self, reach: float) -> str:
        names = self.space.upper() + "t" * self.in_time
        return " + ".join([self.number(-1, 1), *(f"{self.number(-reach, reach)}*{name}" for name in names)])

    def solution(self) -> str:
        """Entire but for poles inside the holes, as the field round a real hole has."""
        terms = [f"sin({self.mix(3)})*cos({self.mix(1.5)})", f"exp({self.mix(1)})/3"]
        for pole in (pole for pole in self.poles if self.rng.random() < 0.6):
            square = " + ".join(f"({name} - {x:.6f})^2" for name, x in zip(self.space.upper(), pole, strict=False))
            terms.append(f"{self.number(-0.2, 0.2)}*" + (f"log({square})" if len(pole) == 2 else f"({square})^-0.5"))
        return " + ".join(terms)

    def equation(self) -> str:
        """Each has one solution only."""
        diffusivity = f"(1.5 + sin({self.mix(2)}))" if self.rng.random() < 0.4 else "1"
        diffusion = " + ".join(f"diff({diffusivity}*u_{name}, {name})" for name in self.space)
        drift = f" + {self.number(-5, 5)}*L*u_x" * (self.rng.random() < 0.3)
        reaction = self.rng.choice(["0", "0", f"{self.number(0, 20)}*u", "u^3/2"])
        return f"{'u_t ' * self.in_time}- L^2*({diffusion}){drift} + {reaction} = 0"

    def conditions(self) -> list[str]:
        """One part keeps its values."""
        slope = " + ".join(f"diff(w, {name})*normal({name})" for name in self.space)
        parts = [*self.shapes, *["rest"] * all(test.startswith("not") for test in self.region)]
        kinds = ["u = w", "u = w", f"u_n = {slope}", f"L*u_n + 2*u = L*({slope}) + 2*w"]
        held = self.rng.integers(len(parts))
        stated = [f"{kinds[0] if k == held else self.rng.choice(kinds)} on {part}" for k, part in enumerate(parts)]
        start = f"u({', '.join(self.space)}, 0) = w"
        return stated + [start] * self.in_time

    def text(self) -> str:
        ends = [self.origin, self.origin + self.size]
        unit = {name.upper(): f"({name} - ({self.origin!r}))/L" for name in self.space}
        entries = {
            "domain": {name: list(ends) for name in self.space} | ({"t": [0, 0.5]} if self.in_time else {}),
            "parameters": {"L": self.size, **unit, "w": self.solution()},
            "shapes": self.shapes,
            "region": " and ".join(self.region),
            "equation": self.equation(),
            "conditions": self.conditions(),
            "exact": "w",
            "source": "from exact",
        }
        return yaml.safe_dump(entries, sort_keys=False, width=1000)


def _holes(draft: Draft) -> None:
    cells = draft.rng.permutation(4)[: draft.rng.integers(1, 5)]
    for cell in cells.tolist():
        centre = 0.25 + 0.5 * np.array(divmod(cell, 2)) + draft.rng.uniform(-0.05, 0.05, 2)
        draft.hole(centre, 10 ** draft.rng.uniform(-1.7, -0.8))


def _near_holes(draft: Draft) -> None:
    (first, second), gap = draft.rng.uniform(0.08, 0.2, 2), 10 ** draft.rng.uniform(-4, -1.7)
    angle = draft.rng.uniform(0, np.pi)
    direction = np.array([np.cos(angle), np.sin(angle)])
    draft.hole(0.5 - (first + gap / 2) * direction, first)
    draft.hole(0.5 + (second + gap / 2) * direction, second)


def _near_face(draft: Draft) -> None:
    radius = draft.rng.uniform(0.1, 0.3)
    draft.hole([draft.rng.uniform(0.35, 0.65), radius + 10 ** draft.rng.uniform(-4, -1.7)], radius)


def _tangent_faces(draft: Draft) -> None:
    """A disc that touches all four faces, or a hole that touches one in two cusps."""
    if draft.rng.random() < 0.6:
        draft.keep(draft.ball([0.5, 0.5], 0.5))
        if draft.rng.random() < 0.5:
            draft.hole(draft.rng.uniform(0.4, 0.6, 2), draft.rng.uniform(0.05, 0.2))
    else:
        radius = draft.rng.uniform(0.1, 0.3)
        draft.hole([radius, draft.rng.uniform(0.35, 0.65)], radius)


def _polygon(draft: Draft) -> None:
    """Star-shaped, with re-entrant corners."""
    sides = draft.rng.integers(3, 10)
    angles = 2 * np.pi * (np.arange(sides) + draft.rng.uniform(-0.2, 0.2, sides) + draft.rng.random()) / sides
    radii = draft.rng.uniform(0.15, 0.5, (sides, 1))
    draft.keep(draft.polygon(0.5 + radii * np.stack([np.cos(angles), np.sin(angles)], axis=1)))


def _sharp_corners(draft: Draft) -> None:
    """A wedge of 3 to 20 degrees, as the region or cut out of it; or the lens between two circles."""
    half, choice = 0.8 * np.tan(np.radians(draft.rng.uniform(3, 20)) / 2), draft.rng.integers(3)
    wedge = np.array([[0.2, 0.5], [1, 0.5 - half], [1, 0.5 + half]])
    if choice == 0:
        draft.keep(draft.polygon(wedge))
    elif choice == 1:
        draft.region.append(f"not {draft.named(draft.polygon(wedge))}")
    else:
        for side in (-1, 1):
            draft.keep(draft.ball([0.5, 0.5 + side * 0.6], 0.6 + draft.rng.uniform(0.03, 0.15)))


def _curved_outline(draft: Draft) -> None:
    choice = draft.rng.integers(3)
    if choice == 0:
        draft.keep(f"((X - 0.5)/{draft.number(0.3, 0.5)})^4 + ((Y - 0.5)/{draft.number(0.2, 0.5)})^4 < 1")
    elif choice == 1:
        draft.region.append(f"not {draft.named(f'Y > 0.7 + {draft.number(0.03, 0.15)}*sin({draft.number(4, 12)}*X)')}")
    else:
        tilt = draft.number(-1.2, 1.2)
        draft.keep(f"(X - 0.5)^2 + {tilt}*(X - 0.5)*(Y - 0.5) + {draft.number(1, 3)}*(Y - 0.5)^2 < 0.15")


def _in_time(draft: Draft) -> None:
    draft.in_time = True
    draft.hole(draft.rng.uniform(0.4, 0.6, 2), draft.rng.uniform(0.1, 0.25))


def _solid(draft: Draft) -> None:
    draft.space = "xyz"
    if draft.rng.random() < 0.5:
        draft.keep(draft.ball([0.5] * 3, draft.rng.choice([0.5, 0.45])))
    else:
        draft.hole(draft.rng.uniform(0.45, 0.55, 3), draft.rng.uniform(0.15, 0.3))


PLANE: dict[str, Callable[[Draft], None]] = {
    "holes": _holes,
    "holes that nearly touch": _near_holes,
    "a hole near a face": _near_face,
    "tangent faces": _tangent_faces,
    "polygon": _polygon,
    "sharp corners": _sharp_corners,
    "curved outline": _curved_outline,
}
KINDS = PLANE | {"in time": _in_time, "solid": _solid}
_CYCLE = [*PLANE, *PLANE, *PLANE, "in time", "solid"]  # those with three axes take far longer


def kind_of(seed: int) -> str:
    return _CYCLE[seed % len(_CYCLE)]


def make(seed: int) -> Case:
    draft = Draft(seed)
    KINDS[kind_of(seed)](draft)
    return Case(kind_of(seed), True, draft.text(), {"tol": TOL})


def attempt(task: tuple[int, str], seconds: float, order: int | None = None) -> Trial:
    (seed, method), case = task, make(task[0])
    if order and method == "fdm":
        case = replace(case, options=case.options | {"order": order})
    return tried(case, seed, method, seconds)


def main() -> None:
    parser = common_parser(__doc__, KINDS, 200)
    parser.add_argument("--kinds", nargs="+", default=list(KINDS), choices=list(KINDS), metavar="KIND")
    parser.add_argument("--order", type=int, choices=(2, 4, 6), help="of a cut grid, in place of patches")
    arguments = parser.parse_args()
    wanted = (seed for seed in count(arguments.first) if kind_of(seed) in arguments.kinds)
    seeds = arguments.seeds or list(islice(wanted, arguments.count))
    if arguments.show:
        print("---\n".join(f"# {case.kind}\n{case.text}" for case in map(make, seeds)), end="")
        return
    trials = gathered(partial(attempt, seconds=arguments.seconds, order=arguments.order), seeds, arguments)
    groups = {kind: [t for t in trials if t.kind == kind] for kind in KINDS}
    title = f"{arguments.seconds:g} s for each shape, at tol = {TOL:g}"
    print(tally(title, groups | {"all": trials}, arguments.methods).markdown())
    sys.exit(any(trial.false or trial.status in ("crashed", "refused") for trial in trials))


if __name__ == "__main__":
    main()
