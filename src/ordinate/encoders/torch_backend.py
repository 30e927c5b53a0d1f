"""The back end for CUDA and MPS, and for encoders that OpenVINO cannot convert."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import torch

from ordinate.arrays import Floats
from ordinate.encoders.tokens import Tokens, length_batches, pad
from ordinate.neural.precision import in_mixed_precision
from ordinate.settings.training import Device

_READ_PADDING = {"canine", "convbert", "fnet", "funnel", "nystromformer"}
"""These mix neighbouring tokens by convolution, pooling or a transform, which no mask reaches."""


def padded_tensors(sequences: Sequence[Tokens], pad_id: int, device: Device) -> list[torch.Tensor]:
    return [torch.from_numpy(array).to(device) for array in pad(sequences, pad_id)]


def batches_for(module: torch.nn.Module, lengths: Sequence[int], device: Device) -> list[list[int]]:
    """The sequences' places, in batches. They have no padding where it would change the output."""
    # A CPU is fastest while a batch fits in its cache, and pays for each token of padding.
    # An accelerator pays for each pass, so it is fastest when it is full.
    tokens, slack = (2048, 0.25) if device == "cpu" else (8192, 1)
    configs: Iterator[Any] = (each.config for each in module.modules() if hasattr(each, "config"))
    reads_padding = next(configs).model_type in _READ_PADDING
    return length_batches(lengths, tokens, 0 if reads_padding else slack)


class TorchBackend:
    def __init__(self, module: torch.nn.Module, pad_id: int, device: Device) -> None:
        self._module = module.to(device).eval()
        self._pad_id = pad_id
        self._device = device

    def run(self, sequences: Sequence[Tokens]) -> Iterator[tuple[list[int], Floats]]:
        lengths = [len(sequence.ids) for sequence in sequences]
        for places in batches_for(self._module, lengths, self._device):
            batch = padded_tensors([sequences[p] for p in places], self._pad_id, self._device)
            with torch.inference_mode():
                output = in_mixed_precision(partial(self._module, *batch), self._device)
            yield places, output.float().cpu().numpy()
