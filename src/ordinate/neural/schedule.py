"""Which rows each optimiser step sees, and at what rate."""

from dataclasses import dataclass

import numpy as np

from ordinate.arrays import Ints, batched
from ordinate.settings.training import Training

_POOL = 256
_RUN = 4


@dataclass(frozen=True)
class Step:
    rows: Ints
    rate: float
    """As a share of the peak rate."""
    head_only: bool
    averaged: bool


def plan_steps(lengths: Ints, settings: Training, seed: int) -> list[Step]:
    random = np.random.default_rng(seed)
    size = settings.batch * settings.accumulate

    def batches(epochs: int) -> list[Ints]:
        orders = (_shuffled(lengths, random) for _ in range(epochs))
        return [rows for order in orders for rows in batched(order, size)]

    first = batches(settings.head_epochs)
    steps = [Step(rows, 1.0, head_only=True, averaged=False) for rows in first]
    main = batches(settings.epochs)
    total = len(main)
    warmup = min(round(settings.warmup * total if settings.warmup < 1 else settings.warmup), total)
    for done, rows in enumerate(main):
        rate = (done + 1) / warmup if done < warmup else (total - done) / (total - warmup)
        averaged = done >= total * (1 - settings.average_last)
        steps.append(Step(rows, rate, head_only=False, averaged=averaged))
    return steps


def _shuffled(lengths: Ints, random: np.random.Generator) -> Ints:
    """A random order of short runs of rows that are alike in length.

    A run needs little padding. A whole step of one length would bias it, as ratings follow length.
    """
    pools = batched(random.permutation(len(lengths)), _POOL)
    order = np.concatenate([pool[np.argsort(lengths[pool], kind="stable")] for pool in pools])
    runs = batched(order, _RUN)
    return np.concatenate([runs[place] for place in random.permutation(len(runs))])
