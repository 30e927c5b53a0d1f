"""Where packed tokens stand when their groups are padded for attention.

It is worked out on the host, so that a GPU never has to stop and report a size.
"""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from ordinate.arrays import Ints
from ordinate.settings.training import Device


class Grid(NamedTuple):
    """Groups of about one size, as rows."""

    tokens: Tensor
    """[groups, longest]: the token in each cell."""
    real: Tensor
    """Whether each cell has a token of its own, and is no padding."""
    filled: Tensor
    """The places of those cells in the flattened grid."""


class Layout(NamedTuple):
    grids: list[Grid]
    back: Tensor
    """Each token's place among all the grids' filled cells."""

    @classmethod
    def of(cls, group: Ints, device: Device) -> Self:
        order = np.argsort(group, kind="stable")
        _, starts, sizes = np.unique(group[order], return_index=True, return_counts=True)
        band = np.ceil(np.log2(sizes) / 2)  # by powers of four
        grids, places = [], [order[:0]]  # there may be no tokens at all
        for each in np.unique(band):
            size, start = sizes[band == each, None], starts[band == each, None]
            steps = np.arange(size.max())
            real = steps < size
            index = order[start + steps * real]
            arrays = index, real, np.flatnonzero(real)
            grids.append(Grid(*(torch.from_numpy(array).to(device) for array in arrays)))
            places.append(index[real])
        return cls(grids, torch.from_numpy(np.argsort(np.concatenate(places))).to(device))
