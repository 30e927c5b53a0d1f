"""From an encoder's token vectors to vectors for a whole text."""

from typing import Any

import torch
from torch import Tensor, nn


def hidden_states(backbone: Any, ids: Tensor, types: Tensor, mask: Tensor | None) -> list[Tensor]:
    """The embeddings, then each layer's output: each [batch, tokens, width]."""
    config = backbone.config
    has_segments = getattr(config, "type_vocab_size", 0) > 1 or config.model_type == "xlnet"
    outputs = backbone(
        input_ids=ids,
        attention_mask=None if mask is None else mask.long(),
        output_hidden_states=True,
        **({"token_type_ids": types} if has_segments else {}),
    )
    return list(outputs.hidden_states)


def masked_mean(states: Tensor, mask: Tensor | None) -> Tensor:
    """[batch, tokens, width] to [batch, width], over real tokens."""
    if mask is None:
        return states.float().mean(dim=1)
    return (states.float() * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)


class LayerMeans(nn.Module):
    """The mean token vector of every layer: [batch, layers + 1, width]."""

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, ids: Tensor, types: Tensor, mask: Tensor | None = None) -> Tensor:
        layers = hidden_states(self.backbone, ids, types, mask)
        return torch.stack([masked_mean(states, mask) for states in layers], dim=1)
