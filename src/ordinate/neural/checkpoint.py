"""Training's state on disk, as safetensors: the weights, their running mean and AdamW's moments."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from ordinate.storage.files import atomic, seal


def save_checkpoint(
    path: Path, done: int, tensors: Sequence[Tensor], optimiser: torch.optim.Optimizer
) -> None:
    state = {f"tensor/{place}": tensor.detach() for place, tensor in enumerate(tensors)}
    for place, moments in optimiser.state_dict()["state"].items():
        state |= {f"optimiser/{place}/{name}": value for name, value in moments.items()}
    with atomic(path) as partial:
        partial.write_bytes(save(state | {"done": torch.tensor(done)}))
    seal(path)


def restore_checkpoint(
    path: Path, tensors: Sequence[Tensor], optimiser: torch.optim.Optimizer
) -> int:
    """Restore the tensors and the optimiser in place, and return the number of steps done."""
    state = load_file(path)
    for place, tensor in enumerate(tensors):
        tensor.data.copy_(state[f"tensor/{place}"])
    moments: dict[int, dict[str, Tensor]] = {}
    for key, value in state.items():
        if key.startswith("optimiser/"):
            _, owner, name = key.split("/")
            moments.setdefault(int(owner), {})[name] = value.clone()
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    return int(state["done"])
