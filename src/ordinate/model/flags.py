"""The reasons for which a person should look at a row."""

import numpy as np

from ordinate.arrays import Floats, Mask
from ordinate.inputs.inputs import Inputs

_UNCERTAIN_SHARE = 0.1


def doubt_limit(doubts: Floats) -> float:
    """The doubt above which a row is uncertain, from the doubts of the rated rows."""
    return float(np.quantile(doubts, 1 - _UNCERTAIN_SHARE)) + 1e-9


def row_flags(inputs: Inputs, cut: Mask, unfamiliar: Mask, uncertain: Mask) -> dict[str, Mask]:
    return {
        "empty": inputs.either(inputs.empty()),
        "cut": cut.sum(axis=1) > 0,
        "unfamiliar": inputs.either(unfamiliar),
        "uncertain": uncertain,
    }
