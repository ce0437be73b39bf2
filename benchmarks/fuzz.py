"""Mutated problem files must load or raise `ProblemError`: python -m benchmarks.fuzz SECONDS."""

import random
import re
import sys
import traceback
import warnings
from contextlib import suppress
from functools import cache
from time import perf_counter

from benchmarks.manufactured import KINDS, generate
from benchmarks.traps import TRAPS
from pdebench import ProblemError
from pdebench.reading.loader import bundled, loads
from pdebench.report.description import describe

FRAGMENTS = [
    *"()[]{},:;'\"#&*!|>-+/^=<_.%@\\\n\t 0",
    *"π−·²∇ΨΔ∂½√λ⁻\0\ufeff\u2028",
    *("u", "v", "u_x", "u_t", "u''", "u_xxxx", "x", "y", "t", "e", "1e308", "1e-320", "0", "-1", "1000", "0,5"),
    *("diff(", "laplace(", "where(", "abs(", "sign(", "log(", "sqrt(", "exp(", "max(", "tan(", " and ", "∂u/∂x"),
    *(
        "from exact",
        "&a ",
        "*a",
        "<<: ",
        "!!python/name:os.system ",
        "? ",
        "- ",
        "[]",
        "{}",
        "null",
        "---\n",
        '"\\ud800"',
    ),
    *("\nguess: ", "\nreference: ", "\nunknowns: ", "\nmethods: ", "\nparameters: ", "\nexact: ", "\nsource: "),
    *("u(0, y)", "u(1, t)", "u(0)", "where(x < 0.5, 1, 2)", "1/(x - 0.5)", "[1, 2]", "{x: 3}", "fdm", "hidden: "),
    *("i", "re(", "conj(", "f(", "f(s)", "k(", "tau", "pi", "inf", "u_tautau", "diff(x < 0.5, x)", "diff(abs(u), x)"),
]
OTHERS = [  # what neither the bundled nor the generated files use
    """domain: {x: [0, 1], tau: [0, 1]}
unknowns: [u, v]
parameters:
  f(s): exp(i*s)*max(0, s - 0.5)
  k: where(x < 0.5, 1, 2) + v^2
equations:
  - i*u_tau + laplace(u) = v*f(x - tau)
  - diff(k(x, v)*v_x, x) = abs(u)^2
conditions:
  - u(0, tau) = u(1, tau)
  - v(0, tau) = v(1, tau)
  - u(x, 0) = diff(f(x), x)
"""
]


@cache
def corpus() -> list[str]:
    texts = [path.read_text(encoding="utf-8") for path in bundled().values()]
    texts += [generate(seed).text for seed in range(len(KINDS))] + [draft(0).text for draft in TRAPS.values()] + OTHERS
    texts = [re.sub(" *#.*", "", text) for text in texts]
    # Without `exact`, more mutants get past the checks.
    return texts + [re.sub("(?m)^exact: .*", "", text) for text in texts if "from exact" not in text] * 3


def mutant(seed: int) -> bytes:
    rng = random.Random(seed)
    tokens = re.findall(r"\w+|.|\n", rng.choice(corpus()))
    for _ in range(rng.choice([1, 1, 1, 2, 3, 8])):
        i, j = rng.randrange(len(tokens) or 1), rng.randrange(len(tokens) or 1)
        options = [[], [rng.choice(FRAGMENTS)], [rng.choice(FRAGMENTS)], tokens[j : j + rng.choice([1, 1, 5, 20])]]
        tokens[i : i + rng.choice([0, 1, 1, 1, 4])] = rng.choice(options)
    return "".join(tokens).encode(rng.choice(["utf-8"] * 20 + ["utf-16", "latin-1"]), errors="replace")


def survives(content: bytes) -> bool:
    """Whether it is a valid problem. Anything but `ProblemError` escapes."""
    with suppress(ProblemError), warnings.catch_warnings(action="error"):
        return bool(list(describe(loads(content)[0])))
    return False


def main() -> None:
    seconds, seed = float(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0
    start, count, valid, slowest, faults = perf_counter(), 0, 0, 0.0, set()
    while (before := perf_counter()) < start + seconds:
        try:
            valid += survives(mutant(seed + count))
        except Exception as error:
            origin = type(error), traceback.extract_tb(error.__traceback__)[-1][:2]
            if origin not in faults:
                print(f"seed {seed + count}:", traceback.format_exc(limit=-4), flush=True)
            faults.add(origin)
        count, slowest = count + 1, max(slowest, perf_counter() - before)
    print(f"{count} files, {valid} valid, {len(faults)} kinds of fault; the slowest took {slowest:.2f} s")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
