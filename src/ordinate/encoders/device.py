"""Choosing the device and its back end, without loading torch where there can be no accelerator."""

import os
import platform
import shutil
from functools import cache
from typing import get_args

from ordinate.errors import OrdinateError, quoted, suggestion
from ordinate.extras import is_installed, require
from ordinate.progress import log, note
from ordinate.settings.training import Device


@cache
def choose_device(wanted: str) -> Device:
    known = ("auto", *get_args(Device))
    if wanted not in known:
        raise OrdinateError(f"There is no device {quoted(wanted)}.\n{suggestion(wanted, known)}")
    apple = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    if wanted == "cpu" or (wanted == "auto" and not (apple or shutil.which("nvidia-smi"))):
        return "cpu"
    if wanted != "auto":
        require("torch", f"--device {wanted}")
    elif not is_installed("torch"):
        log.info("The CPU is used. This machine's GPU would need Ordinate's extra `torch`.")
        return "cpu"
    device: Device = "mps" if wanted == "mps" or (wanted == "auto" and apple) else "cuda"
    if not (fault := _fault_of(device)):
        return device
    if wanted != "auto":
        raise OrdinateError(f"--device {wanted}: {fault}.\nUse --device=auto.")
    note(f"The CPU is used, though this machine seems to have a GPU: {fault}.")
    return "cpu"


def _fault_of(device: Device) -> str | None:
    """A GPU that is older than torch's kernels counts as available, so one is tried."""
    import torch

    if not getattr(torch, device).is_available():
        return "torch finds no such device here"
    try:
        torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:
        return f"torch cannot compute on it ({str(error).splitlines()[0]})"
    return None


def is_crowded(device: Device) -> bool:
    """Whether tensors hold over a third of a GPU's own memory. MPS shares the machine's."""
    if device != "cuda":
        return False
    import torch

    free, _ = torch.cuda.mem_get_info()
    return 3 * torch.cuda.memory_allocated() > free + torch.cuda.memory_reserved()


def wanted_backend() -> str:
    """Empty for the quickest."""
    name = os.environ.get("ORDINATE_BACKEND", "")
    if name not in ("", "float", "torch"):
        raise OrdinateError(f"ORDINATE_BACKEND is {quoted(name)}.\nSet it to float or torch.")
    if name == "torch":
        require("torch", "ORDINATE_BACKEND=torch")
    return name


def wants_int8(device: Device) -> bool:
    """An accelerator's 16-bit floats are quick enough."""
    return not wanted_backend() and device == "cpu"
