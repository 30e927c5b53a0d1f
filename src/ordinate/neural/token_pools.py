"""The ways in which a network turns a tower's token vectors into one vector.

Each pool takes layers of [rows, tokens, width] and their mask, and gives [rows, its own `width`].
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from ordinate.neural.pooling import masked_mean

_DETECTORS = 256
_USUAL_PEAK = 1.7
_PEAK_GAIN = 0.1
"""Peaks are larger than means and vary more. Unscaled, they would rule the head's first steps."""


class MeanPool(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, layers: Sequence[Tensor], mask: Tensor) -> Tensor:
        return torch.stack([masked_mean(states, mask) for states in layers]).mean(dim=0)


class TokenPool(nn.Module):
    """The vector of one token: the first for `place` 0, and the last for -1."""

    def __init__(self, width: int, place: int) -> None:
        super().__init__()
        self.width = width
        self.place = place

    def forward(self, layers: Sequence[Tensor], mask: Tensor) -> Tensor:
        rows = torch.arange(len(mask), device=mask.device)
        places = self.place % mask.sum(dim=1)
        return torch.stack([states[rows, places].float() for states in layers]).mean(dim=0)


class LearnedPool(nn.Module):
    """Detectors that look at each token: how much they find on average, and at most.

    A mean of token vectors can tell only what is linear in them. A detector can learn to respond
    to a slip of grammar or a key word alone, for a hundredth of the work of a transformer layer.
    """

    centre: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = 2 * _DETECTORS
        self.detectors = nn.Linear(width, _DETECTORS)
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def standardise(self, tokens: Tensor) -> None:
        """From some [tokens, width]. A few of an encoder's dimensions dwarf the others."""
        spread = tokens.std(dim=0, correction=0)
        self.centre, self.spread = tokens.mean(dim=0), torch.where(spread > 1e-4, spread, 1)

    def forward(self, layers: Sequence[Tensor], mask: Tensor) -> Tensor:
        found = functional.gelu(self.detectors((mean_of(layers) - self.centre) / self.spread))
        peaks = found.masked_fill(~mask[..., None], -torch.inf).max(dim=1).values.float()
        return torch.cat([masked_mean(found, mask), _PEAK_GAIN * (peaks - _USUAL_PEAK)], dim=1)


Pool = MeanPool | TokenPool | LearnedPool


def mean_of(layers: Sequence[Tensor]) -> Tensor:
    return layers[0] if len(layers) == 1 else torch.stack(list(layers)).mean(dim=0)
