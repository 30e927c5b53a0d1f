"""Cutting any backbone between two layers, so that its lower part can be run once and cached.

Layers are switched off and not removed. The backbone still builds its own masks and positions,
which differ from one architecture to the next.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ordinate.errors import OrdinateError
from ordinate.neural.pooling import hidden_states


def layers_of(backbone: Any) -> nn.ModuleList:
    """Empty where they share their weights, as ALBERT's do."""
    count = backbone.config.num_hidden_layers
    stacks = (m for m in backbone.modules() if isinstance(m, nn.ModuleList) and len(m) == count)
    return next(stacks, nn.ModuleList())


class LayerBands(nn.Module):
    """Each token's vector, averaged within bands of layers: [batch, bands, tokens, width]."""

    def __init__(self, backbone: Any, bands: Sequence[Sequence[int]]) -> None:
        super().__init__()
        self.backbone = backbone
        self.bands = bands
        _switch_off(backbone, slice(bands[-1][-1], None), lambda states: states)

    def forward(self, ids: Tensor, types: Tensor, mask: Tensor | None = None) -> Tensor:
        layers = hidden_states(self.backbone, ids, types, mask)
        means = [sum(layers[place].float() for place in band) / len(band) for band in self.bands]
        return torch.stack(means, dim=1)  # type: ignore[arg-type]


class UpperLayers(nn.Module):
    """The layers that learn. They start from `lower`, where some layers below them are frozen."""

    def __init__(self, backbone: Any, tuned: range, tune_embeddings: bool) -> None:
        """The layers above those that are `tuned` are left out."""
        super().__init__()
        self.backbone = backbone
        self.tuned = tuned
        self._lower: Tensor | None = None
        layers = layers_of(backbone)
        self._unused = backbone.config.num_hidden_layers - tuned.stop
        if tuned.start or not tune_embeddings:
            backbone.requires_grad_(False)
            (layers[tuned.start :] if layers else backbone.encoder).requires_grad_(True)
        _switch_off(backbone, slice(tuned.stop, None), lambda states: states)
        if tuned.start:
            if backbone.config.model_type == "deberta-v2":
                backbone.encoder.conv = None  # it follows the first layer, so `lower` includes it
            _switch_off(
                backbone, slice(tuned.start), lambda x: x if self._lower is None else self._lower
            )

    def forward(
        self, ids: Tensor, types: Tensor, mask: Tensor, lower: Tensor | None = None
    ) -> list[Tensor]:
        """The input of the tuned layers, and then each one's output."""
        if lower is not None and not self.tuned:
            return [lower]
        tokens_first = lower is not None and self.backbone.config.model_type == "xlnet"
        self._lower = lower.transpose(0, 1) if lower is not None and tokens_first else lower
        states = hidden_states(self.backbone, ids, types, None if mask.all() else mask)
        return states[: len(states) - self._unused][-len(self.tuned) - 1 :]

    def depths(self) -> dict[Tensor, int]:
        """Each learning parameter's distance from the top: 0 in the last layer."""
        layers = layers_of(self.backbone)[: self.tuned.stop]
        depth = {p: down for down, layer in enumerate(layers[::-1]) for p in layer.parameters()}
        return {p: depth.get(p, len(layers)) for p in self.parameters() if p.requires_grad}


def _switch_off(backbone: Any, which: slice, output: Callable[[Tensor], Tensor]) -> None:
    """Make layers do no work, and return `output` of their input in the form that they used to."""
    layers = layers_of(backbone)
    if not range(backbone.config.num_hidden_layers)[which]:
        return
    if not layers or backbone.config.model_type == "longformer":  # it pads its layers' input
        raise OrdinateError(
            f"A network cannot tune only some layers of {backbone.config.model_type}.\nUse another "
            "--encoder, a preset with no network, or a recipe with no `tuned_layers` or `depth`."
        )
    seen = []
    with torch.no_grad(), layers[0].register_forward_hook(lambda _, __, out: seen.append(out)):
        backbone(input_ids=torch.full((1, 4), 5))
    rest = (None,) * (len(seen[0]) - 1) if isinstance(seen[0], tuple) else None

    def forward(states: Tensor, *_: object, **__: object) -> object:
        return output(states) if rest is None else (output(states), *rest)

    for layer in layers[which]:
        layer.forward = forward
        layer._modules.clear()  # frees its weights
