"""The geometry of the report's charts. Its templates draw them in SVG."""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    ticks: tuple[float, ...]

    def __call__(self, value: float) -> float:
        """A value's place along the axis, in percent."""
        low, high = self.ticks[0], self.ticks[-1]
        return round(100 * (min(max(value, low), high) - low) / (high - low), 2)


def axis(values: Iterable[float | None]) -> Axis:
    """About four round steps that hold all the values.

    >>> axis([0.13, None, 0.78]).ticks
    (0.0, 0.2, 0.4, 0.6, 0.8)
    """
    known = [value for value in values if value is not None] or [0]
    low, high = min(known), max(max(known), min(known) + 0.01)
    power = 10.0 ** math.floor(math.log10((high - low) / 4))
    step = next(size * power for size in (1, 2, 2.5, 5, 10) if size * power >= (high - low) / 4)
    first, last = math.floor(low / step), math.ceil(high / step)
    return Axis(tuple(round(place * step, 10) for place in range(first, last + 1)))
