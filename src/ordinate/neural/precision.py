"""Computing in 16 bits where that is faster."""

from collections.abc import Callable
from typing import Any

import torch

from ordinate.neural.overflow import without_overflow
from ordinate.settings.training import Device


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
