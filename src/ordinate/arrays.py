"""The array types that the layers pass to each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Tensors = dict[str, NDArray[Any]]
"""What was learned, by name, in the form that safetensors stores."""


def as_half(values: Floats) -> Floats:
    """In float16. Some encoders have a few activations beyond its range, which must stay finite."""
    most = float(np.finfo(np.float16).max)
    return values.clip(-most, most).astype(np.float16)
