"""The back end for CUDA and MPS, and for encoders that OpenVINO cannot convert."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch

from ordinate.arrays import Floats
from ordinate.encoders.tokens import Tokens, length_batches, pad
from ordinate.recipe import Device


def cpu_has_bf16() -> bool:
    abilities: Any = torch.cpu
    return bool(abilities._is_avx512_bf16_supported() or abilities._is_amx_tile_supported())


def mixed_precision(device: Device) -> torch.autocast:
    """bf16 where the hardware has it, and fp16 on other accelerators. Emulated bf16 is slow."""
    if device == "cpu":
        return torch.autocast("cpu", torch.bfloat16, enabled=cpu_has_bf16())
    native = device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device, torch.bfloat16 if native else torch.float16)


def padded_tensors(sequences: Sequence[Tokens], pad_id: int, device: Device) -> list[torch.Tensor]:
    return [torch.from_numpy(array).to(device) for array in pad(sequences, pad_id)]


def batch_tokens(device: Device) -> int:
    """A CPU is fastest while a batch fits in its cache, and an accelerator when it is full."""
    return 2048 if device == "cpu" else 8192


class TorchBackend:
    def __init__(self, module: torch.nn.Module, pad_id: int, device: Device) -> None:
        self._module = module.to(device).eval()
        self._pad_id = pad_id
        self._device = device

    def run(self, sequences: Sequence[Tokens]) -> Iterator[tuple[list[int], Floats]]:
        lengths = [len(sequence.ids) for sequence in sequences]
        for places in length_batches(lengths, batch_tokens(self._device), slack=0.2):
            batch = padded_tensors([sequences[p] for p in places], self._pad_id, self._device)
            with torch.inference_mode(), mixed_precision(self._device):
                output = self._module(*batch)
            yield places, output.float().cpu().numpy()
