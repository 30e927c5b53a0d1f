"""What governs one piece of training: its seed, its deadline and its checkpoint."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Controls:
    seed: int
    label: str = "Training"
    checkpoint: Path | None = None
    """Where progress is saved, and resumed from."""
    deadline: float = math.inf
    """The reading of `time.monotonic` at which training stops where it is."""
    ships: bool = True
    """Otherwise the model will score no rows but those that are already in the feature store."""
    after_step: Callable[[], object] = lambda: None

    @property
    def is_late(self) -> bool:
        return self.seconds_left < 0

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()
