"""The one network behind every layout: joint, siamese, split by target, or three towers."""

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn import functional

from ordinate.neural.layers import UpperLayers
from ordinate.neural.token_pools import Pool


class Rater(nn.Module):
    feeds: Tensor

    def __init__(
        self,
        encoders: Sequence[UpperLayers],
        pools: Sequence[Pool],
        feeds: Tensor,
        features: int,
        product: bool,
        dropout: float,
    ) -> None:
        """Each tower has a pool. `feeds` is [targets, towers]: whether it reaches a target."""
        super().__init__()
        self.encoders = nn.ModuleList(encoders)
        self.pools = nn.ModuleList(pools)
        self.product = product
        self.dropout = nn.Dropout(dropout)
        by_tower = torch.ones(len(feeds), 1) if product else feeds
        of_texts = by_tower.repeat_interleave(pools[0].width, dim=1)
        reaches = torch.cat([of_texts, torch.ones(len(feeds), features)], dim=1)
        self.register_buffer("feeds", reaches, persistent=False)
        self.head = nn.Linear(reaches.shape[1], len(feeds))

    def forward(self, pooled: Sequence[Tensor], features: Tensor) -> Tensor:
        """Each tower's [rows, width], and [rows, features], to [rows, targets]."""
        fused = reduce(torch.mul, pooled) if self.product else torch.cat(list(pooled), dim=1)
        inputs = torch.cat([self.dropout(fused), features], dim=1)
        return functional.linear(inputs, self.head.weight * self.feeds, self.head.bias)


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
