"""Choosing the device, without loading torch where there can be no accelerator."""

import os
import platform
import shutil
from functools import cache
from typing import get_args

from ordinate.errors import OrdinateError, quoted, suggestion
from ordinate.settings.training import Device


@cache
def choose_device(wanted: str) -> Device:
    known = ("auto", *get_args(Device))
    if wanted not in known:
        raise OrdinateError(f"There is no device {quoted(wanted)}.\n{suggestion(wanted, known)}")
    apple = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    if wanted == "cpu" or (wanted == "auto" and not (apple or shutil.which("nvidia-smi"))):
        return "cpu"
    import torch

    if wanted != "mps" and torch.cuda.is_available():
        return "cuda"
    if wanted != "cuda" and torch.backends.mps.is_available():
        return "mps"
    if wanted == "auto":
        return "cpu"
    raise OrdinateError(f"--device {wanted}: torch finds no such device here.\nUse --device=auto.")


def cores() -> int:
    return os.process_cpu_count() or 1
