"""What the traps share: a random box, and a file written in its unit coordinates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import yaml

from pdebench.symbolic.program import Array

_UNIT_NAMES = {"x": "X", "y": "Y", "t": "S"}
_ACCURACIES = (None, None, 1e-4, 1e-3, 1e-2)  # None is the default. At loose ones, coarse rungs agree soonest.
_CLOUD = 600  # points round the spots
_REACH = 1e-2, 30  # of that cloud, in widths: from a trap's core to its far field


@dataclass(frozen=True)
class Trap:
    text: str
    truth: Callable[[Array], Array] | None  # from points to values; None where there is no solution, or many
    focus: Array  # points on and round the trap
    widths: Array  # the truth's finest scale along each coordinate
    options: Mapping[str, float]


class Sketch:
    """Formulas use X, Y and S, which run over [0, 1] as x, y and t run over intervals of length Lx, Ly and Lt."""

    def __init__(self, seed: int, names: str) -> None:
        self.rng, self.names = np.random.default_rng(seed), names
        self.lengths = np.array([self.pick(1, 1, 2 * np.pi, self.scale(1e-3, 1e3)) for _ in names])
        self.lo = self.lengths * [0 if name == "t" else self.pick(0, 0, -0.5, 3) for name in names]
        self.parameters: dict[str, str] = {}
        for name, lo, length in zip(names, self.lo.tolist(), self.lengths.tolist(), strict=True):
            self.parameters |= {f"L{name}": repr(length), _UNIT_NAMES[name]: f"({name} - ({lo!r}))/L{name}"}

    def pick(self, *choices: float) -> float:
        return choices[self.rng.integers(len(choices))]

    def between(self, lo: float, hi: float) -> float:
        return float(f"{self.rng.uniform(lo, hi):.4g}")

    def scale(self, lo: float, hi: float) -> float:
        """Uniform in the logarithm."""
        return float(f"{np.exp(self.rng.uniform(np.log(lo), np.log(hi))):.3g}")

    def whole(self, lo: int, hi: int) -> int:
        return int(self.rng.integers(lo, hi + 1))

    def amplitude(self) -> float:
        return self.pick(1, 1, self.scale(1e-4, 1e4))

    def let(self, **values: float | str) -> None:
        self.parameters |= {name: v if isinstance(v, str) else repr(float(v)) for name, v in values.items()}

    def at(self, name: str, end: int, unknown: str = "u") -> str:
        """An unknown on a face, such as u(0, t)."""
        d = self.names.index(name)
        position = repr(float(self.lo[d] + end * self.lengths[d]))
        return f"{unknown}({', '.join(position if other == name else other for other in self.names)})"

    def ends(self, names: str, value: str = "0", unknown: str = "u") -> list[str]:
        return [f"{self.at(name, end, unknown)} = {value}" for name in names for end in (0, 1)]

    def periodic(self, names: str) -> list[str]:
        return [f"{self.at(name, 0)} = {self.at(name, 1)}" for name in names]

    def start(self, value: str, unknown: str = "u") -> list[str]:
        return [f"{self.at('t', 0, unknown)} = {value}"]

    def finish(
        self,
        equations: str | list[str],
        conditions: list[str],
        truth: Callable[..., Array | Sequence[Array]] | None,
        widths: float | Sequence[float] = 0.1,
        spots: Sequence[Sequence[float]] | Array = (),
        unknowns: str = "u",
        points: int | None = None,
    ) -> Trap:
        """`truth`, `widths` and `spots` are in unit coordinates. `points` fixes the size."""
        box = zip(self.names, self.lo.tolist(), (self.lo + self.lengths).tolist(), strict=True)
        document = {
            "domain": {name: [lo, hi] for name, lo, hi in box},
            "unknowns": list(unknowns),
            "parameters": self.parameters,
            "equations": equations,
            "conditions": conditions,
        }

        def values(x: Array) -> Array:
            with np.errstate(all="ignore"):  # in the branches that np.where drops
                return np.atleast_2d(truth(*((x - self.lo) / self.lengths).T)).T

        centres = np.reshape(spots, (-1, len(self.names)))
        reaches = np.geomspace(*_REACH, _CLOUD if len(centres) else 0)[:, None] * np.asarray(widths)
        cloud = np.resize(centres, (len(reaches), len(self.names)))
        cloud = np.clip(cloud + reaches * self.rng.uniform(-1, 1, cloud.shape), 0, 1)
        accuracy = self.pick(*_ACCURACIES)
        return Trap(
            yaml.safe_dump(document, sort_keys=False, width=10**6),
            values if truth else None,
            self.lo + self.lengths * cloud,
            self.lengths * widths,
            {"points": points} if points else {"accuracy": accuracy} if accuracy else {},
        )
