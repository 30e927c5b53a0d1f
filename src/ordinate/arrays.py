"""The array types that the layers pass to each other, and small steps on them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Matrix = Any
"""An ndarray or a scipy sparse array, in float32."""
Tensors = dict[str, NDArray[Any]]
"""What was learned, by name, in the form that safetensors stores."""


def as_half(values: Floats) -> Floats:
    """In float16. Some encoders have a few activations beyond its range, which must stay finite."""
    most = float(np.finfo(np.float16).max)
    return values.clip(-most, most).astype(np.float16)


def nested(prefix: str, state: Tensors) -> Tensors:
    return {f"{prefix}/{name}": value for name, value in state.items()}


def part(prefix: str, state: Tensors) -> Tensors:
    """What was `nested` under a prefix."""
    start = f"{prefix}/"
    return {name.removeprefix(start): v for name, v in state.items() if name.startswith(start)}


def ceiling(amount: int, size: int) -> int:
    """How many parts of a size it takes to hold an amount."""
    return -(-amount // size)


def evenly(count: int, most: int) -> slice:
    """Picks at most `most` of `count` items, at equal steps."""
    return slice(None, None, max(ceiling(count, most), 1))


def number(value: float | np.floating[Any]) -> float | None:
    """A figure as JSON has it."""
    return None if np.isnan(value) else float(value)


def batched(items: Any, size: int) -> list[Any]:
    """A list or an array, in slices of at most `size`."""
    return [items[start : start + size] for start in range(0, len(items), size)]


def distinct[T](items: Iterable[T]) -> tuple[list[T], Ints]:
    """The distinct items, as they first come, and each item's place among them."""
    places: dict[T, int] = {}
    found = [places.setdefault(item, len(places)) for item in items]
    return list(places), np.array(found, np.int64)


def ratio(above: Any, below: Any, otherwise: float = np.nan) -> Floats:
    """`otherwise`, with no warning, where `below` is not above 0."""
    return np.where(below > 0, above / np.where(below > 0, below, 1), otherwise)
