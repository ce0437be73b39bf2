"""Derivatives of formulas."""

from collections.abc import Callable, Sequence
from math import pi, sqrt

from pdebench.symbolic.expression import (
    ONE,
    ZERO,
    Expr,
    add,
    call,
    field,
    given,
    known_derivatives,
    mul,
    transform,
    walk,
    where,
)

# f'(z), given z and f(z)
_SLOPES: dict[str, Callable[[Expr, Expr], Expr]] = {
    "sin": lambda z, f: call("cos", z),
    "cos": lambda z, f: -call("sin", z),
    "tan": lambda z, f: 1 + f**2,
    "asin": lambda z, f: (1 - z**2) ** -0.5,
    "acos": lambda z, f: -((1 - z**2) ** -0.5),
    "atan": lambda z, f: (1 + z**2) ** -1,
    "sinh": lambda z, f: call("cosh", z),
    "cosh": lambda z, f: call("sinh", z),
    "tanh": lambda z, f: call("sech", z) ** 2,
    "sech": lambda z, f: -f * call("tanh", z),
    "asinh": lambda z, f: (z**2 + 1) ** -0.5,
    "acosh": lambda z, f: (z**2 - 1) ** -0.5,
    "atanh": lambda z, f: (1 - z**2) ** -1,
    "exp": lambda z, f: f,
    "log": lambda z, f: z**-1,
    "abs": lambda z, f: call("sign", z),
    "sign": lambda z, f: ZERO,
    "erf": lambda z, f: 2 / sqrt(pi) * call("exp", -(z**2)),
    "erfc": lambda z, f: -2 / sqrt(pi) * call("exp", -(z**2)),
}


def _chain_rule(node: Expr, d: Sequence[Expr]) -> Expr:
    """The derivative of `node`, given those of its arguments. Jumps contribute nothing."""
    args = node.args
    if node.op == "step" or d.count(ZERO) == len(d):
        return ZERO
    match node.op:
        case "add":
            return add(*d)
        case "mul":
            return add(*[mul(*args[:i], d[i], *args[i + 1 :]) for i in range(len(d)) if d[i] is not ZERO])
        case "pow" if d[1] is ZERO:
            return mul(args[1], args[0] ** (args[1] - 1), d[0])
        case "pow":
            return node * (d[1] * call("log", args[0]) + args[1] * d[0] / args[0])
        case "call":
            return _SLOPES[node.value](args[0], node) * d[0]
        case "where":
            return where(args[0], d[1], d[2])
        case "given":
            slopes = [(node.value.slope(k), d[k]) for k in range(len(d)) if d[k] is not ZERO]
            return add(*(given(slope, *args) * inner for slope, inner in slopes if slope))
    raise ValueError("expand flux terms before differentiating")


def _derive(root: Expr, enter: Callable[[Expr], bool], leaf: Callable[[Expr], Expr], d: dict[Expr, Expr]) -> Expr:
    """`d` holds the derivatives that are known, and takes the new ones."""
    for node in walk([root], lambda node: node not in d and enter(node)):
        if node not in d:
            d[node] = _chain_rule(node, [d[arg] for arg in node.args]) if node.args and enter(node) else leaf(node)
    return d[root]


def differentiate(root: Expr, axis: int, times: int = 1) -> Expr:
    """The total derivative along an axis, of a formula without flux terms."""

    def leaf(node: Expr) -> Expr:
        if node.op == "field":
            unknown, alpha = node.unknown, node.alpha
            return field(unknown, [n + (d == axis) for d, n in enumerate(alpha)])
        return ONE if node.op == "coord" and node.value == axis else ZERO

    for _ in range(times):
        root = _derive(root, lambda node: node.has_field or node.depends_on(axis), leaf, known_derivatives(axis))
    return root


def derivative(root: Expr, alpha: Sequence[int]) -> Expr:
    for axis, times in enumerate(alpha):
        root = differentiate(root, axis, times) if times else root
    return root


def partial(root: Expr, variable: Expr) -> Expr:
    """∂root/∂variable for a field or a flux term. Each flux term counts as a variable of its own."""
    if root.op == "add" and [term for term in root.args if term.has_field] == [variable]:  # as most conditions are
        return ONE
    return _derive(
        root,
        lambda node: node.has_field and node.op != "flux",
        lambda node: ONE if node is variable else ZERO,
        {},
    )


def variables_in(root: Expr) -> list[Expr]:
    """The outermost flux terms, and the fields outside them."""
    nodes = walk([root], lambda node: node.has_field and node.op != "flux")
    return [node for node in nodes if node.op in ("field", "flux")]


def expand(root: Expr) -> Expr:
    """Carry out the flux terms by the product rule. This holds only between breakpoints."""
    if all(node.op != "flux" for node in walk([root])):
        return root
    return transform(root, lambda node: differentiate(node.args[0], node.value) if node.op == "flux" else node)


def insert(root: Expr, functions: Sequence[Expr]) -> Expr:
    """Put formulas in the coordinates in the place of the unknowns."""
    return transform(
        expand(root),
        lambda node: derivative(functions[node.unknown], node.alpha) if node.op == "field" else node,
    )


def is_linear(root: Expr) -> bool:
    """Whether a formula without flux terms is affine in the unknowns."""
    nodes = walk([root], lambda node: node.has_field)
    if any(node.has_field and node.op in ("step", "call", "given") for node in nodes):
        return False
    return not any(partial(root, variable).has_field for variable in nodes if variable.op == "field")
