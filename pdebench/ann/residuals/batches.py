"""Points as a textbook PINN takes them: one batch inside, and one that all the conditions share."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor

from pdebench.ann.budget import Budget
from pdebench.ann.networks.network import Batch, Model, Pass
from pdebench.ann.residuals.ansatz import Ansatz
from pdebench.ann.residuals.collocation import Collocation, total
from pdebench.ann.residuals.sampling import Sampler
from pdebench.symbolic.expression import Alpha

_LEAST_POINTS = 8  # of a condition, however many share the batch


@dataclass(eq=False)
class _Share:
    """Some points of a joint pass."""

    jets: Tensor
    slopes: Tensor  # of the loss by the jets: a view of those of the whole pass


class JointCollocation(Collocation):
    """Its gradient takes one pass for all the conditions that need the same derivatives: six axes have twelve faces."""

    def __init__(self, ansatz: Ansatz, sampler: Sampler, penalty: float, budget: Budget) -> None:
        """`penalty` weighs the mean of all conditions against an equation."""
        rng, points = np.random.default_rng(sampler.seed), []
        conditions = max(1, sum(not statement.is_equation for statement in ansatz.statements) // ansatz.count)
        for statement in ansatz.statements:
            x = sampler.points(ansatz, statement)
            points.append(
                x if statement.is_equation else rng.permutation(x)[: _LEAST_POINTS + sampler.count // conditions]
            )
        super().__init__(ansatz, sampler, penalty / np.sqrt(conditions), budget, points)
        alike: dict[tuple[int, tuple[Alpha, ...]], list[Batch]] = {}
        for network, batch, _ in (own for group in self.groups for part in group.parts for own in part.batches):
            alike.setdefault((network, batch.betas), []).append(batch)
        self._joint = [
            (network, Batch(torch.cat([batch.x for batch in batches]), betas), batches)
            for (network, betas), batches in alike.items()
        ]

    def gradient(self, model: Model) -> tuple[float, Tensor]:
        self.budget.goal.check_time()
        passes, shares = [], dict[Batch, _Share]()
        for network, joint, batches in self._joint:
            one, counts = model.at(network, joint), [len(batch.x) for batch in batches]
            jets = one.jets
            passes.append((network, one, slopes := torch.zeros_like(jets)))
            parts = map(_Share, jets.split_with_sizes(counts, 1), slopes.split_with_sizes(counts, 1))
            shares |= dict(zip(batches, parts, strict=True))
        loss, gradient = 0.0, torch.zeros_like(model.theta)
        for group in self.groups:
            sides = [part.linearised([cast(Pass, shares[own[1]]) for own in part.batches]) for part in group.parts]
            r = total([value for value, _ in sides])
            loss += float(r @ r)
            for _, share, c in (own for _, found in sides for own in found):
                cast(_Share, share).slopes.addcmul_(c, r)
        for network, one, slopes in passes:
            gradient[model.slices[network]].add_(one.gradient(slopes), alpha=2)
        return loss, gradient
