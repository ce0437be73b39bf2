"""Worker processes, local and on a Dask cluster."""

import pickle

from tests.helpers import problem


def chained(count):
    links = ", ".join(f"p{i}: sin(p{i - 1}) + x" for i in range(1, count))
    return {"parameters": f"{{p0: x, {links}}}", "equation": f"u' = p{count - 1}", "conditions": ["u(0) = 0"]}


def test_a_long_chain_of_parameters_pickles_to_the_same_nodes():
    original = problem("{x: [0, 1]}", **chained(400))
    assert pickle.loads(pickle.dumps(original)).equations[0].residual is original.equations[0].residual
