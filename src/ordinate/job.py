"""The circumstances of one piece of training."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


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
