import tracemalloc

import numpy as np

from pdebench.forms.combining import Formulas, column
from pdebench.symbolic.expression import add, coord


def test_the_columns_of_many_functions_are_not_all_held_at_once():
    count, points = 40, np.random.default_rng(0).random((500_001, 1))
    functions = tuple(Formulas((coord(0) + k,)) for k in range(count))
    total = Formulas((add(*map(column, range(count))),), functions)
    tracemalloc.start()
    values = total(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.abs(values - count * points - sum(range(count))).max() < 1e-9
    assert peak < count * points.nbytes / 4
