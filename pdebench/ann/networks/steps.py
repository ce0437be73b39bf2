"""The units that are marched: tanh(a (x - c)) on an interval that starts at 0, then 1 and a line."""

import torch
from torch import Tensor

from pdebench.ann.networks.activation import Activation

ACTIVATION = Activation("tanh")


def step_units(x: Tensor, centres: Tensor, slopes: Tensor, length: float, images: int, order: int = 0) -> Tensor:
    """That derivative of each, of shape (points, units).

    With `images` ≥ 0 the interval is a period: each unit is summed over so many images on each side, less its mean
    slope, and there is no line.
    """

    def steps(offsets: Tensor) -> Tensor:
        derivative = ACTIVATION.derivatives(offsets * slopes, order)[order]
        return derivative * slopes**order if order else derivative

    def line(s: Tensor) -> Tensor:
        return torch.full_like(s, order == 1) / length if order else s

    offsets, constant = x[:, None] - centres, torch.full_like(x, order == 0)
    if images < 0:
        return torch.column_stack([steps(offsets), constant, len(centres) * line(x / length - 0.5)])
    offsets = offsets - length * (offsets / length).round()
    total = sum(steps(offsets + k * length) for k in range(-images, images + 1))
    return torch.column_stack([total - 2 * line(offsets / length), constant])
