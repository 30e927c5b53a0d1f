"""From an encoder's token vectors to vectors for a whole text."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor


def hidden_states(backbone: Any, ids: Tensor, types: Tensor, mask: Tensor | None) -> list[Tensor]:
    """The embeddings, then each layer's output: each [batch, tokens, width]."""
    config = backbone.config
    has_segments = getattr(config, "type_vocab_size", 0) > 1 or config.model_type == "xlnet"
    # The first DeBERTa masks with a number that 16 bits cannot hold.
    in_float32 = config.model_type == "deberta"
    with torch.autocast(ids.device.type, enabled=False) if in_float32 else nullcontext():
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
