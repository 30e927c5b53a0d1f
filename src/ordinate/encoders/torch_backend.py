"""The back end for CUDA and MPS, and for encoders that OpenVINO cannot convert."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch

from ordinate.arrays import Floats
from ordinate.encoders.overflow import without_overflow
from ordinate.encoders.tokens import Tokens, length_batches, pad
from ordinate.recipe import Device

_READ_PADDING = {"canine", "convbert", "fnet", "funnel", "nystromformer"}
"""These mix neighbouring tokens by convolution, pooling or a transform, which no mask reaches."""


def cpu_has_bf16() -> bool:
    abilities: Any = torch.cpu
    return bool(abilities._is_avx512_bf16_supported() or abilities._is_amx_tile_supported())


def mixed_precision(device: Device) -> torch.autocast:
    """bf16 where the hardware has it, and fp16 on other accelerators. Emulated bf16 is slow."""
    if device == "cpu":
        return torch.autocast("cpu", torch.bfloat16, enabled=cpu_has_bf16())
    native = device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device, torch.bfloat16 if native else torch.float16)


def in_mixed_precision(forward: Callable[[], torch.Tensor], device: Device) -> torch.Tensor:
    """Run a forward pass in mixed precision, and again in float32 if its output overflows."""

    def quickly() -> torch.Tensor:
        with mixed_precision(device):
            return forward()

    def in_float32() -> torch.Tensor:
        with torch.autocast(device, enabled=False):  # a network's frozen layers run within its own
            return forward()

    return without_overflow(quickly, in_float32, lambda output: bool(output.isfinite().all()))


def padded_tensors(sequences: Sequence[Tokens], pad_id: int, device: Device) -> list[torch.Tensor]:
    return [torch.from_numpy(array).to(device) for array in pad(sequences, pad_id)]


def batch_tokens(device: Device) -> int:
    """A CPU is fastest while a batch fits in its cache, and an accelerator when it is full."""
    return 2048 if device == "cpu" else 8192


def batches_for(
    module: torch.nn.Module, lengths: Sequence[int], device: Device, slack: float
) -> list[list[int]]:
    """Batches in which padding is at most `slack`, or none where it would change the output."""
    configs: Iterator[Any] = (each.config for each in module.modules() if hasattr(each, "config"))
    reads_padding = next(configs).model_type in _READ_PADDING
    return length_batches(lengths, batch_tokens(device), 0 if reads_padding else slack)


class TorchBackend:
    def __init__(self, module: torch.nn.Module, pad_id: int, device: Device) -> None:
        self._module = module.to(device).eval()
        self._pad_id = pad_id
        self._device = device

    def run(self, sequences: Sequence[Tokens]) -> Iterator[tuple[list[int], Floats]]:
        lengths = [len(sequence.ids) for sequence in sequences]
        for places in batches_for(self._module, lengths, self._device, slack=0.2):
            batch = padded_tensors([sequences[p] for p in places], self._pad_id, self._device)
            with torch.inference_mode():
                output = in_mixed_precision(partial(self._module, *batch), self._device)
            yield places, output.float().cpu().numpy()
