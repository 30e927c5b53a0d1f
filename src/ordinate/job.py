"""The circumstances of one piece of training."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Job:
    seed: int
    label: str = "Training"
    checkpoint: Path | None = None
    """Where progress is saved, and resumed from."""
    deadline: float = math.inf
    """The reading of `time.monotonic` at which training stops where it is."""
    after_step: Callable[[], object] = lambda: None

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.deadline
