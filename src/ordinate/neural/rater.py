"""The one network behind every layout: joint, siamese, split by target, or three towers."""

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn import functional

from ordinate.neural.layers import UpperLayers
from ordinate.neural.pooling import masked_mean


class Rater(nn.Module):
    feeds: Tensor

    def __init__(
        self,
        encoders: Sequence[UpperLayers],
        feeds: Tensor,
        width: int,
        features: int,
        product: bool,
        dropout: float,
    ) -> None:
        """`feeds` is [targets, towers]: whether a tower's vector reaches a target."""
        super().__init__()
        self.encoders = nn.ModuleList(encoders)
        self.product = product
        self.dropout = nn.Dropout(dropout)
        by_tower = torch.ones(len(feeds), 1) if product else feeds
        of_texts = by_tower.repeat_interleave(width, dim=1)
        reaches = torch.cat([of_texts, torch.ones(len(feeds), features)], dim=1)
        self.register_buffer("feeds", reaches, persistent=False)
        self.head = nn.Linear(reaches.shape[1], len(feeds))

    def forward(self, pooled: Sequence[Tensor], features: Tensor) -> Tensor:
        """Each tower's [rows, width], and [rows, features], to [rows, targets]."""
        fused = reduce(torch.mul, pooled) if self.product else torch.cat(list(pooled), dim=1)
        inputs = torch.cat([self.dropout(fused), features], dim=1)
        return functional.linear(inputs, self.head.weight * self.feeds, self.head.bias)


def pool(layers: Sequence[Tensor], mask: Tensor, token: int | None) -> Tensor:
    """Layers of [rows, tokens, width] to [rows, width]: at the token 0 or -1, or else the mean."""
    if token is None:
        return torch.stack([masked_mean(states, mask) for states in layers]).mean(dim=0)
    rows = torch.arange(len(mask), device=mask.device)
    places = token % mask.sum(dim=1)
    return torch.stack([states[rows, places].float() for states in layers]).mean(dim=0)


class TokenTagger(nn.Module):
    """A logit for each token: [rows, tokens]."""

    def __init__(self, encoder: UpperLayers, width: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Linear(width, 1)

    def forward(self, ids: Tensor, types: Tensor, mask: Tensor) -> Tensor:
        states = self.encoder(ids, types, mask)[-1]
        with torch.autocast(ids.device.type, enabled=False):
            return self.head(states.float())[..., 0]
