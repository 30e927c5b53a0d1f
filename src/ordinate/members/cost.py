"""What members need to say how long they will take: the work, and this machine's speed."""

import timeit
from collections.abc import Hashable
from functools import cache
from typing import NamedTuple

import numpy as np


class Workload(NamedTuple):
    rated: int
    """The table's rated rows, which come first in the feature store."""
    learned: float
    """The rows that one fold's model learns from."""
    scored: float
    """The rows that it then scores."""


class Cost(NamedTuple):
    shared: dict[Hashable, float]
    """Seconds of work that is done once, by its name, however many members need it."""
    per_unit: float
    per_row: float = 0
    """Seconds for one of its models to rate a row, beyond the shared work."""


def seconds_of(operations: float = 0, calls: float = 0) -> float:
    """Large work counts in float32 `operations`, at the speed of a matrix product.

    Small work is all overhead, and counts in `calls` that find a quantile of a few numbers.
    """
    return operations * _seconds_per_operation() + calls * _seconds_per_call()


@cache
def _seconds_per_operation() -> float:
    matrix = np.ones((1000, 1000), np.float32)
    seconds = min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=3))
    return max(seconds, 1e-3) / 2e9


@cache
def _seconds_per_call() -> float:
    numbers = np.arange(20.0)
    return min(timeit.repeat(lambda: np.quantile(numbers, 0.5), number=100, repeat=3)) / 100
