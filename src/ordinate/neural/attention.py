"""Attention for training on a CPU, where torch's fused kernel is slow in bf16."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_SCORES_IN_CACHE = 2_000_000


def attention_in_cache(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    dropout: float = 0.0,
    **_: object,
) -> tuple[Tensor, None]:
    """[rows, heads, tokens, size] to [rows, tokens, heads, size], as transformers expects.

    Plain matrix products, on so few rows at a time that their scores stay in the cache.
    """
    rows, heads, tokens, size = query.shape
    at_once = max(1, _SCORES_IN_CACHE // (heads * tokens * tokens))
    parts = (torch.split(each, at_once) for each in (query * (scaling or size**-0.5), key, value))
    outputs = []
    starts = range(0, rows, at_once)
    for start, queries, keys, values in zip(starts, *parts, strict=True):
        scores = queries @ keys.transpose(2, 3)
        if attention_mask is not None:
            scores += attention_mask[start : start + at_once].clamp(min=-1e4).to(scores.dtype)
        weights = functional.dropout(scores.softmax(dim=-1), dropout, module.training)
        outputs.append((weights @ values).transpose(1, 2))
    return torch.cat(outputs), None
