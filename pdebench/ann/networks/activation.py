"""Activation functions with their derivatives in closed form."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

import torch
from torch import Tensor


@dataclass(frozen=True)
class Activation:
    name: str
    slope: float = 1.0  # σ(z) is the named function of slope · z

    def label(self, layers: Sequence[int]) -> str:
        """A network of such units, as "20x20 tanh"."""
        return f"{'x'.join(map(str, layers))} {self.name}"

    def derivatives(self, z: Tensor, top: int) -> list[Tensor]:
        """σ, σ', ... up to order `top`."""
        if self.slope != 1:
            plain = Activation(self.name).derivatives(z * self.slope, top)
            return [d * self.slope**k for k, d in enumerate(plain)]
        if self.name == "sin":
            s = [z.sin(), z.cos()] if top else [z.sin()]
            while len(s) <= top:
                s.append(-s[-2])
            return s
        # Both others obey a Riccati equation, tanh' = 1 - tanh² and σ' = σ - σ², to which Leibniz's rule applies.
        logistic = self.name == "sigmoid"
        s = [z.sigmoid() if logistic else z.tanh()]
        for k in range(top):
            d = s[k] if logistic else s[0].new_full((), k == 0)
            for j in range(k // 2 + 1):
                d = torch.addcmul(d, s[j], s[k - j], value=-comb(k, j) * (1 if 2 * j == k else 2))
            s.append(d)
        return s
