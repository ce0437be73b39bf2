"""A seeded generator of problems with known solutions, of every supported kind and at many scales."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import yaml


@dataclass(frozen=True)
class Manufactured:
    kind: str
    text: str
    smooth: bool


class Draft:
    """Formulas are written in unit coordinates X, Y, ... and for a solution of size 1, then scaled."""

    def __init__(self, seed: int, names: str, unknowns: str = "u") -> None:
        self.rng = np.random.default_rng(seed)
        self.names, self.unknowns = list(names), list(unknowns)
        scale = self.pick(1, 1, 1e-3, 1e2)
        self.box = {}
        for name in names:
            length = scale * self.pick(1, 1, 2, 0.5, 0.05)  # the last makes a thin box
            lo = length * self.pick(0, 0, -0.5, 3, 100)
            self.box[name] = float(f"{lo:.6g}"), float(f"{lo + length:.6g}")
        self.amplitude, self.offset = self.pick(1, 1, 0.01, 30), self.pick(0, 0, 0, 1000)
        self.parameters = {n.upper(): f"({n} - ({lo}))/{self.length(n)}" for n, (lo, _) in self.box.items()}
        self.exact = {unknown: self.wavy() for unknown in unknowns}
        self.equations: list[str] = []
        self.conditions: list[str] = []
        self.smooth = True

    def pick(self, *choices: float) -> float:
        return float(self.rng.choice(choices))

    def number(self, lo: float, hi: float) -> str:
        return f"({self.rng.uniform(lo, hi):.3f})"

    def length(self, name: str) -> str:
        return f"(({self.box[name][1]}) - ({self.box[name][0]}))"

    def mix(self, reach: float, periodic: str = "") -> str:
        terms = [f"sin(2*pi*{n.upper()} + 1)/2" if n in periodic else n.upper() for n in self.names]
        reach /= max(1, len(terms) / 2)
        return " + ".join([self.number(-1, 1), *(f"{self.number(-reach, reach)}*{term}" for term in terms)])

    def wavy(self, periodic: str = "") -> str:
        forms = ["exp({})/2", "1/(2 + ({})^2)", "log(3 + ({})^2)", "tanh({})", "({})^3/4", "sqrt(3 + ({})^2)"]
        other = str(self.rng.choice(forms)).format(self.mix(1.2, periodic))
        return f"sin({self.mix(1.5 if periodic else 4, periodic)})*cos({self.mix(1.5, periodic)}) + {other}"

    def v(self, unknown: str = "u") -> str:
        return f"(({unknown} - {self.offset})/{self.amplitude})"

    def d(self, along: str, unknown: str = "u") -> str:
        """A derivative in unit coordinates."""
        return f"{'*'.join(map(self.length, along))}*{unknown}_{along}/{self.amplitude}"

    def positive(self) -> str:
        return self.number(0.5, 2) if self.pick(0, 1) else f"(1.5 + sin({self.mix(2)}))"

    def reaction(self, unknown: str = "u") -> str:
        """A term that keeps a diffusion problem's solution unique."""
        v = self.v(unknown)
        return str(self.rng.choice(["0", f"{self.number(0, 20)}*{v}", f"{v}^3/2", f"sinh({v}/2)"]))

    def trace(self, name: str, side: int, order: int = 0, unknown: str = "u") -> str:
        arguments = ", ".join(str(self.box[n][side]) if n == name else n for n in self.names)
        return f"{unknown}{'_' * bool(order)}{name * order}({arguments})"

    def fix(self, name: str, side: int, order: int = 0, unknown: str = "u") -> None:
        data = f"diff(w{unknown}, {name}, {order})" if order else f"w{unknown}"
        self.conditions.append(f"{self.trace(name, side, order, unknown)} = {data}")

    def ends(self, names: str, unknown: str = "u") -> None:
        """Dirichlet, Neumann, Robin or radiation; the first face always fixes the value."""
        for name in names:
            for side in (0, 1):
                kind = self.pick(0, 0, 1, 2, 3) if (name, side) != (names[0], 0) else 0
                if kind < 2:
                    self.fix(name, side, int(kind), unknown)
                    continue
                loss = "{0}" if kind == 2 else "({0} + {0}^3/4)"
                outward, c = f"({2 * side - 1})*{self.length(name)}/{self.amplitude}", self.number(0.3, 4)
                u, u_n = (self.trace(name, side, k, unknown) for k in (0, 1))
                self.conditions.append(
                    f"{outward}*{u_n} + {c}*{loss.format(self.v(u))} = "
                    f"{outward}*diff(w{unknown}, {name}) + {c}*{loss.format(self.v('w' + unknown))}"
                )

    def diffusion(self, names: str, unknown: str = "u") -> str:
        k = self.positive()
        if self.pick(0, 1):
            return " + ".join(f"{self.length(n)}*diff({k}*{self.d(n, unknown)}, {n})" for n in names)
        return " + ".join(f"{k}*{self.d(2 * n, unknown)} + {self.number(-2, 2)}*{self.d(n, unknown)}" for n in names)

    def finish(self, kind: str) -> Manufactured:
        scaled = {f"w{u}": f"{self.offset} + {self.amplitude}*({formula})" for u, formula in self.exact.items()}
        document = {
            "domain": {name: list(ends) for name, ends in self.box.items()},
            "unknowns": self.unknowns,
            "parameters": self.parameters | scaled,
            "equations": [f"({self.pick(1, -1, 1e6, -1e-6)})*({left}) = 0" for left in self.equations],
            "conditions": list(map(str, self.rng.permutation(self.conditions))) or "from exact",
            "exact": {unknown: f"w{unknown}" for unknown in self.unknowns},
            "source": "from exact",
        }
        return Manufactured(kind, yaml.safe_dump(document, sort_keys=False, width=10**6), self.smooth)


def initial_value(seed: int) -> Draft:
    p = Draft(seed, "tx"[seed % 2])
    t = p.names[0]
    second = f"{p.d(2 * t)}/{p.number(2, 30)} + " * int(p.pick(0, 1))
    p.equations = [f"{second}{p.positive()}*{p.d(t)} + {p.reaction()}"]
    for order in range(1 + bool(second)):
        p.fix(t, 0, order)
    return p


def ode_system(seed: int) -> Draft:
    p = Draft(seed, "t", "uv")
    p.equations = [f"{p.d('t')} + {p.number(1, 5)}*{p.v('v')}", f"{p.d('t', 'v')} - {p.v()} + {p.reaction('v')}"]
    return p


def elliptic(names: str) -> Callable[[int], Draft]:
    def draft(seed: int) -> Draft:
        p = Draft(seed, names)
        cross = f" + {p.number(-0.4, 0.4)}*{p.d(names[:2])}" * (len(names) > 1) * int(p.pick(0, 1))
        p.equations = [f"{p.diffusion(names)}{cross} - {p.reaction()}"]
        if len(names) < 4:
            p.ends(names)
        return p

    return draft


def helmholtz(seed: int) -> Draft:
    p = Draft(seed, "xy")
    p.equations = [f"{p.d('xx')} + {p.d('yy')} + {p.pick(10, 30, 65, 88)}*{p.v()}"]  # between the eigenvalues
    return p


def thin_box(seed: int) -> Draft:
    """Isotropic in the box's own units, so that its shape matters."""
    p = Draft(seed, "xy")
    p.equations = ["laplace(u)"]
    p.ends("xy")
    return p


def steady_system(seed: int) -> Draft:
    p = Draft(seed, "xy"[: 1 + seed % 2], "uv")
    space = "".join(p.names)
    p.equations = [f"{p.diffusion(space)} + {p.v('v')}/2", f"{p.diffusion(space, 'v')} - sin({p.v()})/2"]
    p.ends(space)
    p.ends(space, "v")
    return p


def heat(space: str) -> Callable[[int], Draft]:
    def draft(seed: int) -> Draft:
        p = Draft(seed, space + "t")
        p.equations = [f"{p.d('t')} - {p.number(0.1, 1)}*({p.diffusion(space)}) + {p.reaction()}"]
        p.ends(space)
        p.fix("t", 0)
        return p

    return draft


def wave(seed: int) -> Draft:
    p = Draft(seed, "xt")
    p.equations = [f"{p.d('tt')} + {p.pick(0, 1)}*{p.d('t')} - {p.positive()}*{p.d('xx')} + {p.reaction()}"]
    for name, side, order in (("x", 0, 0), ("x", 1, int(p.pick(0, 1))), ("t", 0, 0), ("t", 0, 1)):
        p.fix(name, side, order)
    return p


def transport(seed: int) -> Draft:
    p = Draft(seed, "xt")
    p.equations = [f"{p.d('t')} + ({p.pick(-1, 1)})*{p.positive()}*{p.d('x')} + {p.reaction()}"]
    return p


def periodic(seed: int) -> Draft:
    p = Draft(seed, "xt" if seed % 2 else "xy")
    p.exact["u"] = p.wavy(periodic="x")
    p.conditions = [f"{p.trace('x', 0)} = {p.trace('x', 1)}"]
    if "t" in p.names:
        p.equations = [f"{p.d('t')} + {p.number(-1, 1)}*{p.d('x')} - {p.pick(0, 0.05)}*{p.d('xx')}"]
        p.fix("t", 0)
    else:
        p.equations = [f"{p.d('xx')} + {p.d('yy')} - {p.reaction()}"]
        p.ends("y")
    return p


def terminal(seed: int) -> Draft:
    p = Draft(seed, "xt")
    p.equations = [f"{p.d('t')} + {p.number(0.05, 0.3)}*(X + 0.5)^2*{p.d('xx')} + X*{p.d('x')}/4 - {p.v()}/4"]
    p.ends("x")
    p.fix("t", 1)
    return p


def fourth_order(seed: int) -> Draft:
    p = Draft(seed, "xy"[: 1 + seed % 2])
    p.equations = [f"{p.d('xxxx')} + " + (f"2*{p.d('xxyy')} + {p.d('yyyy')}" if "y" in p.names else p.reaction())]
    for name in p.names:
        for side in (0, 1):
            p.fix(name, side)
            p.fix(name, side, int(p.pick(1, 2)))
    return p


def layered(seed: int) -> Draft:
    """k u_x is continuous, because u is a function of the integral of 1/k."""
    p = Draft(seed, "xy"[: 1 + seed % 2])
    at, ratio = p.number(0.2, 0.8), p.pick(3, 50, 0.5)
    p.parameters |= {"k": f"where(X < {at}, 1, {ratio})", "S": f"where(X < {at}, X, {at} + (X - {at})/{ratio})"}
    p.exact["u"] = p.exact["u"].replace("X", "S")
    p.equations = [" + ".join(f"{p.length(n)}*diff(k*{p.d(n)}, {n})" for n in p.names)]
    p.smooth = False
    return p


def narrow(seed: int) -> Draft:
    """A bump 1% to 5% of the box wide, on a smooth background."""
    p = Draft(seed, ["x", "xy", "xt"][seed % 3])
    radius = " + ".join(f"({n.upper()} - {p.number(0.1, 0.9)})^2" for n in p.names)
    p.exact["u"] += f" + {p.pick(1, 1e-3)}*exp(-({radius})/{p.number(0.006, 0.03)}^2)"
    p.equations = [" + ".join(f"-{p.d('t')}" if n == "t" else p.d(2 * n) for n in p.names)]
    p.smooth = False
    return p


def rough(seed: int) -> Draft:
    """A power of the distance to a face or corner, so that convergence is slow."""
    p = Draft(seed, "xy"[: 1 + seed % 2])
    p.box = {name: (0.0, hi - lo) for name, (lo, hi) in p.box.items()}
    p.parameters = {n.upper(): f"{n}/{p.length(n)}" for n in p.names}
    p.exact["u"] += f" + ({' + '.join(n.upper() for n in p.names)})^{p.pick(1.2, 1.5, 2.5)}"
    p.equations = [" + ".join(p.d(2 * n) for n in p.names)]
    p.smooth = False
    return p


KINDS: dict[str, Callable[[int], Draft]] = {
    "initial value ODE": initial_value,
    "ODE system": ode_system,
    "two-point ODE": elliptic("x"),
    "steady 2D": elliptic("xy"),
    "Helmholtz": helmholtz,
    "thin box": thin_box,
    "steady system": steady_system,
    "heat 1D": heat("x"),
    "wave": wave,
    "transport": transport,
    "periodic": periodic,
    "terminal": terminal,
    "fourth order": fourth_order,
    "layered": layered,
    "steady 3D": elliptic("xyz"),
    "heat 2D": heat("xy"),
    "steady 4D": elliptic("xyzq"),
    "narrow bump": narrow,
    "rough": rough,
}


def generate(seed: int) -> Manufactured:
    kind = list(KINDS)[seed % len(KINDS)]
    return KINDS[kind](seed).finish(kind)
