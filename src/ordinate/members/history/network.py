"""The network over histories: events are pooled into sessions, which a transformer reads."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ordinate.members.history.layout import Layout
from ordinate.members.history.settings import HistorySettings

_HEAD_SIZE = 16


class Batch(NamedTuple):
    """`packing.Packed` as tensors, and each row's context, [rows, features]."""

    categories: Tensor
    numbers: Tensor
    outcomes: Tensor
    event_weight: Tensor
    session_of_event: Tensor
    session_weight: Tensor
    recency: Tensor
    row_of_session: Tensor
    context: Tensor
    by_session: Layout | None
    """Of the events, where those attend to each other."""
    by_row: Layout
    """Of the rows' contexts, and then their sessions."""


class Sizes(NamedTuple):
    categories: int
    numbers: int
    context: int
    targets: int


class TransformerBlock(nn.Module):
    """A transformer block over packed tokens, [tokens, width]. Its attention is optional."""

    def __init__(self, width: int, dropout: float, attends: bool) -> None:
        super().__init__()
        self.attention = _Attention(width) if attends else None
        inner = 2 * width
        self.feed = nn.Sequential(nn.Linear(width, inner), nn.ReLU(), nn.Linear(inner, width))
        self.norm = nn.LayerNorm(width)
        self.dropout = dropout

    def forward(self, tokens: Tensor, layout: Layout | None, weight: Tensor) -> Tensor:
        """A token attends to those of its group, each as if it stood there `weight` times."""
        if self.attention:
            tokens = tokens + self._dropped(self.attention(tokens, layout, weight))
        return self.norm(tokens + self._dropped(self.feed(tokens)))

    def _dropped(self, values: Tensor) -> Tensor:
        """Dropout. torch's own draws its mask three times as slowly on a CPU."""
        if not (self.training and self.dropout):
            return values
        return values * torch.rand_like(values).ge_(self.dropout).div_(1 - self.dropout)


class _Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner = nn.Linear(width, 3 * width)
        self.outer = nn.Linear(width, width)

    def forward(self, tokens: Tensor, layout: Layout, weight: Tensor) -> Tensor:
        projected = self.inner(tokens)
        outputs = [projected[:0, : tokens.shape[1]]]  # there may be no tokens at all
        for index, real, filled in layout.grids:
            padded = projected.index_select(0, index.flatten())
            padded = padded.view(*index.shape, 3, -1, _HEAD_SIZE)
            query, key, value = padded.permute(2, 0, 3, 1, 4)
            bias = (weight[index] * real).log()[:, None, None]
            mixed = functional.scaled_dot_product_attention(query, key, value, bias)
            outputs.append(mixed.transpose(1, 2).flatten(2).flatten(0, 1).index_select(0, filled))
        return self.outer(torch.cat(outputs).index_select(0, layout.back))


class HistoryNetwork(nn.Module):
    """Scores each level of each target. `levels` are their values, from 0 to 1."""

    levels: Tensor
    outcome_targets: Tensor

    def __init__(
        self,
        settings: HistorySettings,
        sizes: Sizes,
        levels: Tensor,
        outcome_targets: Sequence[int],
    ) -> None:
        super().__init__()
        width = settings.width
        self.register_buffer("levels", levels)
        self.register_buffer("outcome_targets", torch.tensor(outcome_targets), persistent=False)

        def table(*shape: int) -> nn.Parameter:
            return nn.Parameter(0.1 * torch.randn(*shape, width))

        self.categories = table(sizes.categories)
        self.recency = table(settings.sessions + 1)
        self.outcomes = table(sizes.targets, len(levels))
        self.untied = None if settings.tie_outcomes else table(sizes.targets, len(levels))
        self.numbers = nn.Linear(sizes.numbers, width)
        self.context = nn.Linear(sizes.context, width)
        self.events = TransformerBlock(width, settings.dropout, settings.event_attention)
        self.interest = nn.Linear(width, 1)
        self.session = nn.Linear(width + 1, width)
        blocks = (TransformerBlock(width, settings.dropout, True) for _ in range(settings.layers))
        self.sessions = nn.ModuleList(blocks)
        self.head = nn.Sequential(
            nn.Linear(3 * width + 2, 2 * width),
            nn.GELU(),
            nn.Dropout(settings.dropout),
            nn.Linear(2 * width, width),
        )
        self.bias = nn.Parameter(torch.zeros(sizes.targets, len(levels)))

    def forward(self, batch: Batch) -> Tensor:
        """One vector for each row, for `logits`. Mixup blends rows between the two."""
        context = self.context(batch.context)
        rows = len(batch.context)
        row_of_event = batch.row_of_session[batch.session_of_event]
        events = self.numbers(batch.numbers) + context.index_select(0, row_of_event)
        if batch.categories.shape[1]:
            kinds = functional.embedding_bag(batch.categories, self.categories, mode="sum")
            events = events + kinds
        if len(self.outcome_targets):
            shares = self.level_shares(batch.outcomes).nan_to_num().flatten(1)
            events = events + shares @ self.outcomes[self.outcome_targets].flatten(0, 1)
        events = self.events(events, batch.by_session, batch.event_weight)
        # A learned weight keeps one telling event, such as a mark, from drowning among clicks.
        interest = batch.event_weight * self.interest(events)[:, 0].clamp(-12, 12).exp()
        pooled = _pooled(events, batch.session_of_event, interest, len(batch.recency))
        sessions = self.session(pooled) + self.recency.index_select(0, batch.recency)
        # The context joins each row's sessions, so that even an empty history has a token.
        tokens = torch.cat([context, sessions])
        row = torch.cat([torch.arange(rows, device=context.device), batch.row_of_session])
        weight = functional.pad(batch.session_weight, (rows, 0), value=1)
        for block in self.sessions:
            tokens = block(tokens, batch.by_row, weight)
        copies = batch.session_weight[batch.session_of_event]
        overall = _pooled(events, row_of_event, interest * copies, rows)
        return torch.cat([tokens[:rows], _pooled(tokens, row, weight, rows), overall], dim=1)

    def logits(self, vectors: Tensor) -> Tensor:
        """[rows, targets, levels]"""
        scorers = self.outcomes if self.untied is None else self.untied
        return torch.einsum("rw,tlw->rtl", self.head(vectors), scorers) + self.bias

    def level_shares(self, values: Tensor) -> Tensor:
        """[..., levels]: each value divided between its two nearest levels."""
        low = self.levels[:-1]
        gaps = self.levels.diff()
        passed = ((values[..., None] - low) / gaps).clamp(0, 1)
        whole = 1 + 0 * values[..., None]
        return torch.cat([whole, passed], -1) - functional.pad(passed, (0, 1))


def _pooled(tokens: Tensor, group: Tensor, weight: Tensor, groups: int) -> Tensor:
    """Each group's weighted mean, and the logarithm of its size."""
    sums = tokens.new_zeros(groups, tokens.shape[1]).index_add(0, group, tokens * weight[:, None])
    sizes = weight.new_zeros(groups).index_add(0, group, weight)[:, None]
    return torch.cat([sums / sizes.clamp(min=1e-9), sizes.log1p() / 2], dim=1)
