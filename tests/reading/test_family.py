"""`family`: parameters as further coordinates, and what a family cannot do."""

import pickle

import numpy as np
import pytest

from pdebench.errors import ProblemError
from pdebench.problem.affine import affine_form
from pdebench.problem.posing import Posing
from pdebench.solving.probes import probe_points
from pdebench.symbolic.expression import fields_in
from pdebench.symbolic.program import evaluate
from tests.helpers import SQUARE, problem

LINE, ENDS = "{x: [0, 1]}", ["u(0) = 0", "u(1) = 0"]


def test_parameters_are_constants_in_formulas_and_coordinates_of_the_problem():
    """`n` stays the normal, `nu(...)` a product, and f a function of x alone."""
    family = problem(
        "{x: [0, 1], t: [0, 1]}",
        "u_t = nu(u_xx) + f(x - t)",
        ["u_n = 0 on boundary", "u(x, 0) = 1"],
        family="{n: [1, top]}",
        parameters="{top: 2*2, nu: 1/n, f: n*x}",
    )
    assert [(axis.name, axis.role.value, axis.hi) for axis in family.axes[1:]] == [
        ("t", "time", 1),
        ("n", "parameter", 4),
    ]
    residual = family.equations[0].expanded
    ones = dict.fromkeys(fields_in(residual), np.ones(1))
    assert evaluate([residual], np.array([[0.75, 0.25, 2]]), ones) == pytest.approx(1 - 1 / 2 - 2 * 0.5)
    member = pickle.loads(pickle.dumps(family.blind())).family.member([2])
    assert member.coordinates == ["x", "t"]
    assert not hasattr(member, "exact")


def test_each_decade_is_probed():
    values = probe_points(problem(LINE, "k*u'' = 1", ENDS, family="{k: [1e-6, 1]}"), 600, seed=1)[:300, 1]
    assert np.histogram(np.log10(values), 6, (-6, 0))[0].min() > 40


def test_a_member_of_one_material_keeps_its_interface():
    family = problem(LINE, "diff(where(x < 0.5, a, b)*u_x, x) = 1", ENDS, family="{a: [1, 2], b: [1, 2]}")
    assert family.family.member([1, 1]).axes[0].breaks == family.axes[0].breaks == (0.5,)


def test_a_member_by_substitution_is_the_one_that_is_read():
    ring = problem(
        "{x: [-1, 1], y: [-1, 1]}",
        "laplace(u) = q",
        ["u = 1 on hole", "u_n + h*u = 0 on rest"],
        family="{h: [1, 2], q: [0, 1]}",
        shapes='{hole: "disc(0, 0, 0.3)"}',
        region="not hole",
    )
    posing, values = Posing(ring, ring.family), np.array([1.25, 0.5])
    posed, read = posing(values), ring.family.member(values)
    assert posed.parts is posing.typical.parts

    def rows(member):
        points = read.interior.sample(5).points
        return member.residual(lambda m, alpha, x: np.cos(x @ [1, 2] + sum(alpha)), points)

    assert rows(posed) == pytest.approx(rows(read), abs=1e-9)


@pytest.mark.parametrize(
    ("equation", "terms"),
    [("exp(where(x < 0.5, a, b))*laplace(u) = a*b", 4), ("laplace(u) = exp(-((x - a)^2 + (y - b)^2)/0.05^2)", None)],
)
def test_sums_of_products_are_found_from_the_formulas(equation, terms):
    family = problem(SQUARE, equation, "u = 0 on boundary", family="{a: [0, 1], b: [0, 1]}")
    affine = affine_form(family, family.family)
    assert (affine and len(affine.thetas)) == terms


@pytest.mark.parametrize(
    ("domain", "equation", "conditions", "keys", "words"),
    [
        ("{x: [0, a]}", "u'' = a", ["u(0) = 0", "u(a) = 0"], {}, "line 2: 'a' changes the domain"),
        (SQUARE, "laplace(u) = a", "u = 0 on boundary", {"region": "x + y < 1 + a"}, "'a' changes the domain, a shape"),
        (LINE, "u'' = where(x < a, 1, 0)", ENDS, {}, "'a' moves a jump"),
        (SQUARE, "laplace(u) = where(x + y < a, 1, 0)", "u = 0 on boundary", {}, "'a' moves a jump"),
        (LINE, "u'' = a*b", ENDS, {}, r"line \d: Unknown name 'b'"),
        (LINE, "u'' = a", "", {}, "has no 'conditions'"),
        (LINE, "u'' = 1", ENDS, {}, "No equation or condition depends on 'a'"),
        (LINE, "u'' = a", ENDS, {"parameters": "{a: 1}"}, "under both"),
        (LINE, "u'' = a*k", ENDS, {"find": "{k: 1}"}, "both 'family' and 'find'"),
        (LINE, "a*u'' + u' = 1", ENDS, {"family": "{a: [0, 1]}"}, "With a = 0: "),
        (LINE, "u'' = a", ENDS, {"family": "{a: [1, 2, 3]}"}, "needs two ends"),
        (LINE, "u'' = a", ENDS, {"family": "{a: [2, 1]}"}, "lower end first"),
        (LINE, "u'' = a", ENDS, {"family": "[a]"}, "family: {mu"),
        (LINE, "u'' = x", ENDS, {"family": "{x: [1, 2]}"}, "declared twice"),
        (LINE, "u'' = a", ENDS, {"exact": "x*(x - 1)/2"}, "With a = "),
    ],
)
def test_what_is_refused(domain, equation, conditions, keys, words):
    with pytest.raises(ProblemError, match=words.replace("{", r"\{")):
        problem(domain, equation, conditions, **{"family": "{a: [0.2, 0.8]}"} | keys)
