"""Acceleration of a fixed-point iteration."""

from typing import Any

import numpy as np
from scipy.linalg import lapack

_RIDGE = 1e-10  # relative: it keeps the mixing defined when corrections are parallel
_MIXED = 6  # iterates, at most


class Anderson:
    """The combination of the last iterates whose corrections cancel best (Anderson, 1965); on affine maps, GMRES."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, iterate: Any, correction: Any) -> Any:
        if not self.count:
            self.iterates, self.corrections = (np.empty((_MIXED, x.nbytes // 8)) for x in (iterate, correction))
            self.gram = np.empty((_MIXED, _MIXED))
        newest, held = self.count % _MIXED, min(self.count + 1, _MIXED)  # the newest takes the oldest's row
        self.count += 1
        self.iterates[newest], self.corrections[newest] = iterate.ravel().view(float), correction.ravel().view(float)
        self.gram[newest, :held] = self.gram[:held, newest] = self.corrections[:held] @ self.corrections[newest]
        self.gram[newest, newest] *= 1 + _RIDGE
        shares = lapack.dgesv(self.gram[:held, :held], np.ones(held))[2]
        return (shares / shares.sum() @ self.iterates[:held]).view(iterate.dtype).reshape(iterate.shape)
