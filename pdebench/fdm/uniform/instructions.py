"""The rates of change as a table of instructions for the compiled loop."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pdebench.errors import Unsupported
from pdebench.fdm.uniform import kernels
from pdebench.problem.structure import pure
from pdebench.symbolic.calculus import partial
from pdebench.symbolic.expression import ONE, ZERO, Expr, fields_in, mul, substitute, walk

_CALLS = {"sin": kernels.SIN, "cos": kernels.COS, "exp": kernels.EXP, "log": kernels.LOG, "tanh": kernels.TANH}
_MULTIPLIED = 8  # the highest power that is taken by products
_FIRST_RESULT = 1 << 20  # results are numbered from here until the count of the numbers before them is known


class Flow(NamedTuple):
    """The terms a u'' + b u' along one axis of the plane."""

    diffusivity: Expr
    speed: Expr
    direction: int
    number: int  # that holds the speed for which its stencil is damped


class Instructions:
    """Raises `Unsupported` for what has none, such as a switch on the solution or a mixed derivative."""

    def __init__(self, rates: Sequence[Expr], space: Sequence[int], time: int) -> None:
        if any(node.has_field and (node.op == "step" or node.value == "sign") for node in walk(rates)):
            raise Unsupported("A switch on the solution has no compiled form.")  # and its slope would hide it
        self._space, self._time = list(space), time
        self.numbers: list[Expr] = [ZERO]  # the parts that depend on time at most
        self.data: list[Expr] = []  # those that depend on space alone
        self.flows: list[Flow] = []
        self._rows: list[tuple[int, ...]] = []
        self._registers: dict[Expr, int] = {ZERO: 0}
        for m, rate in enumerate(rates):
            self._emit(kernels.STORE, self._rate(m, rate), component=m)
        self.table = np.array(self._rows)
        self.table[self.table >= _FIRST_RESULT] += len(self.numbers) - _FIRST_RESULT

    def _emit(
        self, code: int, a: int = 0, b: int = 0, c: int = 0, component: int = 0, axis: int = 0, other: int = 0
    ) -> int:
        target = _FIRST_RESULT + len(self._rows)
        self._rows.append((code, target, a, b, c, component, axis, other))
        return target

    def _rate(self, m: int, rate: Expr) -> int:
        """The terms a u'' + b u' of the component's own derivatives take one instruction for each axis."""
        own = [[pure(m, d, k, len(self._space) + 1) for k in (2, 1)] for d in self._space]
        slopes = {v: partial(rate, v) for pair in own for v in pair}
        linear = {v: slope for v, slope in slopes.items() if not any(w.order for w in fields_in(slope))}
        total = self._register(substitute(rate, dict.fromkeys(linear, ZERO)))
        for axis, pair in enumerate(own):
            a, b = (linear.get(v, ZERO) for v in pair)
            if b is not ZERO:
                self.numbers.append(ZERO)
                self.flows.append(Flow(a, b, axis, speed := len(self.numbers) - 1))
                total = self._emit(kernels.CARRY, self._register(a), self._register(b), total, m, axis, speed)
            elif a is not ZERO:
                total = self._emit(kernels.DIFFUSE, self._register(a), 0, total, m, axis)
            for v in fields_in(b):
                total = self._emit(kernels.AVERAGE, self._register(partial(b, v)), 0, total, m, axis, v.unknown)
        return total

    def _register(self, node: Expr) -> int:
        if node not in self._registers:
            self._registers[node] = self._computed(node)
        return self._registers[node]

    def _computed(self, node: Expr) -> int:
        if self._is_number(node):
            self.numbers.append(node)
            return len(self.numbers) - 1
        if self._is_datum(node):
            self.data.append(node)
            return self._emit(kernels.DATUM, component=len(self.data) - 1)
        if node.op == "field":
            return self._field(node)
        if node.op in ("add", "mul"):
            return self._sum(node.args if node.op == "add" else [node])
        if node.op == "pow":
            return self._power(*node.args)
        if node.op == "call" and node.value in _CALLS:
            return self._emit(_CALLS[node.value], self._register(node.args[0]))
        raise Unsupported("A formula has no compiled form.")

    def _is_number(self, node: Expr) -> bool:
        return not node.has_field and not any(map(node.depends_on, self._space))

    def _is_datum(self, node: Expr) -> bool:
        return not node.has_field and not node.depends_on(self._time)

    def _field(self, node: Expr) -> int:
        orders = [node.alpha[d] for d in self._space]
        if not node.order:
            return self._emit(kernels.VALUE, component=node.unknown)
        if node.order > 2 or node.order not in orders:
            raise Unsupported("A derivative has no compiled form.")
        a, b = (self._register(ONE if node.order == k else ZERO) for k in (2, 1))
        return self._emit(kernels.CARRY, a, b, 0, node.unknown, orders.index(node.order))

    def _sum(self, terms: Sequence[Expr]) -> int:
        """Each term's last product is fused with its addition."""
        total = 0
        for term in terms:
            factors = self._factors(term)
            if not total and len(factors) == 1:
                total = factors[0]
                continue
            product, *others = factors if len(factors) > 1 else [*factors, self._register(ONE)]
            for factor in others[:-1]:
                product = self._emit(kernels.FUSED, product, factor)
            total = self._emit(kernels.FUSED, product, others[-1], total)
        return total

    def _factors(self, term: Expr) -> list[int]:
        """All numbers make one factor, and so do all data."""
        factors = term.args if term.op == "mul" else (term,)
        numbers = [f for f in factors if self._is_number(f)]
        data = [f for f in factors if self._is_datum(f) and f not in numbers]
        grouped = [mul(*group) for group in (numbers, data) if group]
        return [self._register(f) for f in [*grouped, *(f for f in factors if f not in numbers + data)]]

    def _power(self, base: Expr, exponent: Expr) -> int:
        n = exponent.value if exponent.op == "const" else np.nan
        if -_MULTIPLIED <= n < 0:
            return self._emit(kernels.INVERT, self._register(base**-n))
        if n == 0.5:
            return self._emit(kernels.SQRT, self._register(base))
        if 1 < n <= _MULTIPLIED and n == round(n):
            return self._emit(kernels.FUSED, self._register(base ** (n - 1)), self._register(base))
        return self._emit(kernels.POWER, self._register(base), self._register(exponent))
