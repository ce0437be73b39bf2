"""The outward normal in formulas: u_n and normal(x), whose values are known only once a part of the boundary is."""

from collections.abc import Sequence
from itertools import product

from pdebench.errors import ProblemError
from pdebench.geometry.box import Face
from pdebench.symbolic.expression import Expr, add, const, field, mul, substitute, walk

_PREFIX = "normal "


def component(d: int) -> Expr:
    return Expr("name", (), f"{_PREFIX}{d}")


def along_normal(variable: Expr, times: int, space: Sequence[int]) -> Expr:
    """(n·∇)^times of a field, with n held fixed."""
    terms = []
    for axes in product(space, repeat=times):
        alpha = [k + axes.count(d) for d, k in enumerate(variable.alpha)]
        terms.append(mul(*map(component, sorted(axes)), field(variable.unknown, alpha)))
    return add(*terms)


def with_normal(formula: Expr, normal: Sequence[Expr]) -> Expr:
    return substitute(formula, {component(d): n for d, n in enumerate(normal)})


def normal_of(face: Face) -> list[Expr]:
    return [const(face.outward * (d in face.fixed)) for d in range(len(face.box))]


def check_no_normal(formula: Expr) -> Expr:
    if any(node.op == "name" and node.value.startswith(_PREFIX) for node in walk([formula])):
        raise ProblemError(
            "There is a normal only on the boundary.",
            "Use _n and normal(...) in a condition, or in an output such as integral(u_n on boundary).",
        )
    return formula
