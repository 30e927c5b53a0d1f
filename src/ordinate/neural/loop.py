"""AdamW over any module and loss, with checkpoints, a deadline and a batch that fits in memory."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from ordinate.arrays import Ints, Tensors, batched
from ordinate.controls import Controls
from ordinate.errors import OrdinateError, is_out_of_memory
from ordinate.neural.checkpoint import restore_checkpoint, save_checkpoint
from ordinate.neural.precision import mixed_precision
from ordinate.neural.schedule import plan_steps
from ordinate.progress import log, note, progress, stopwatch
from ordinate.settings.training import Device, Training

Loss = Callable[[Ints, float], Tensor]
"""The sum of some rows' losses, when a share of training is done. Its randomness is torch's."""

CHECKPOINT_SECONDS = 120


def optimise(
    module: nn.Module,
    depths: Mapping[Tensor, int],
    loss: Loss,
    lengths: Ints,
    settings: Training,
    device: Device,
    controls: Controls,
) -> Tensors:
    """Train `module` in place, and return what it learned, for `load_learned`.

    `depths` holds the encoder's learning parameters by their distance from its top. All other
    learning parameters are the head. `lengths` has an entry for each row.
    """
    module.to(device).train()
    learning = {name: p for name, p in module.named_parameters() if p.requires_grad}
    parameters: list[Tensor] = list(learning.values())
    means = [p.detach().clone() for p in parameters] if settings.average_last else []
    optimiser = _adamw(parameters, depths, settings, device)
    # fp16 gradients underflow unless the loss is scaled up; bf16's do not.
    in_fp16 = mixed_precision(device).fast_dtype == torch.float16
    scaler = torch.amp.GradScaler(device, enabled=in_fp16)
    steps = plan_steps(lengths, settings, controls.seed)
    done = 0
    if controls.checkpoint and controls.checkpoint.exists():
        done = restore_checkpoint(controls.checkpoint, parameters + means, optimiser)
        log.info(f"{controls.label}: resuming at step {done:,} of {len(steps):,}.")
    averaged = sum(step.averaged for step in steps[:done])
    batch = settings.batch
    since_saved = stopwatch()
    # Seeding an accelerator that is not in use records a stack trace, which is slow.
    seed = torch.default_generator.manual_seed if device == "cpu" else torch.manual_seed
    with progress(controls.label, len(steps) - done) as advance:
        for number, step in enumerate(steps[done:], start=done + 1):
            seed(controls.seed * 1_000_003 + number)  # so that a resumed run draws the same
            for parameter in depths:
                parameter.requires_grad_(not step.head_only)
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * step.rate
            share = number / len(steps)
            while (total := _gradients(loss, step.rows, share, batch, optimiser, scaler)) is None:
                batch = _smaller(batch, controls)
            scaler.unscale_(optimiser)
            norm = nn.utils.clip_grad_norm_(parameters, settings.clip, foreach=device != "mps")
            if not (np.isfinite(total) and (scaler.is_enabled() or norm.isfinite())):
                raise OrdinateError(
                    f"{controls.label}: the loss or its gradient is not finite at step {number}.\n"
                    "Lower `rate` and `head_rate` in the recipe, or try another encoder."
                )
            scaler.step(optimiser)
            scaler.update()
            if step.averaged:
                averaged += 1
                for mean, parameter in zip(means, parameters, strict=True):
                    mean.lerp_(parameter.detach(), 1 / averaged)
            advance(1)
            controls.after_step()
            if controls.is_late and number < len(steps):
                where = f"step {number:,} of {len(steps):,}"
                note(f"{controls.label}: the time limit ended training at {where}.")
                break
            if controls.checkpoint and since_saved() > CHECKPOINT_SECONDS:
                save_checkpoint(controls.checkpoint, number, parameters + means, optimiser)
                since_saved = stopwatch()
    optimiser.zero_grad()
    final = means if averaged else parameters
    # Half precision is finer than the encoder computes in, and halves a model's size.
    return {
        name: (value.half() if learning[name] in depths else value).detach().cpu().numpy().copy()
        for name, value in zip(learning, final, strict=True)
    }


def load_learned(module: nn.Module, learned: Tensors) -> None:
    own = module.state_dict()
    for name, value in learned.items():
        own[name].copy_(torch.tensor(value))


def _adamw(
    parameters: list[Tensor], depths: Mapping[Tensor, int], settings: Training, device: Device
) -> torch.optim.AdamW:
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for p in parameters:
        decayed = settings.rate * settings.layer_decay ** depths.get(p, 0)
        peak = decayed if p in depths else settings.head_rate
        groups.setdefault((peak, settings.weight_decay * (p.ndim > 1)), []).append(p)
    by_rate = [{"params": groups[key], "peak": key[0], "weight_decay": key[1]} for key in groups]
    # MPS's fused kernel has ignored the scaler's word to skip a step.
    return torch.optim.AdamW(by_rate, fused=device != "mps")


def _gradients(
    loss: Loss,
    rows: Ints,
    share: float,
    batch: int,
    optimiser: torch.optim.Optimizer,
    scaler: torch.amp.GradScaler,
) -> float | None:
    """Set the gradients of the rows' mean loss, and return it; None if memory ran out."""
    optimiser.zero_grad()
    total = 0.0
    try:
        for some in batched(rows, batch):
            part = loss(some, share) / len(rows)
            torch.autograd.backward(scaler.scale(part))
            total += part.item()
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        return None
    return total


def _smaller(batch: int, controls: Controls) -> int:
    if batch == 1:
        raise OrdinateError(
            f"{controls.label}: even one row does not fit in memory.\nUse a smaller --encoder, "
            "or lower `tokens` or `tuned_layers` in the recipe."
        )
    remedy = f"each step is now made in batches of {batch // 2}"
    log.info(f"{controls.label}: out of memory, so {remedy}.")
    return batch // 2
