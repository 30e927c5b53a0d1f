"""From an encoder's token vectors to vectors for a whole text."""

from typing import Any

import numpy as np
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


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    """[batch, tokens, width] to [batch, width], over real tokens."""
    return (states.float() * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)


class LayerBands(nn.Module):
    """Each token's vector, averaged within bands of layers: [batch, bands, tokens, width]."""

    def __init__(self, backbone: Any, bands: int) -> None:
        super().__init__()
        self.backbone = backbone
        self.bands = np.array_split(np.arange(backbone.config.num_hidden_layers + 1), bands)

    def forward(self, ids: Tensor, types: Tensor, mask: Tensor | None = None) -> Tensor:
        layers = hidden_states(self.backbone, ids, types, mask)
        means = [sum(layers[place].float() for place in band) / len(band) for band in self.bands]
        return torch.stack(means, dim=1)  # type: ignore[arg-type]
