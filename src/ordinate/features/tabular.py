"""Feature columns as a dense block: scaled numbers, and one column for each common category."""

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors

_MOST_CATEGORIES = 100
_FARTHEST = 6


def learn_tabular(numbers: Floats, categories: Ints) -> Tensors:
    given = np.ma.masked_invalid(numbers)
    state: Tensors = {
        "number_means": given.mean(axis=0).filled(0),
        "number_spreads": given.std(axis=0).filled(0),
    }
    for place, column in enumerate(categories.T):
        codes, counts = np.unique(column, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
        state[f"categories_{place}"] = codes[commonest[counts[commonest] > 1]]
    return state


def tabular_block(numbers: Floats, categories: Ints, state: Tensors) -> Floats:
    """An empty number reads as the mean and raises a flag. An unseen category is all zeros."""
    spreads = np.where(state["number_spreads"] > 0, state["number_spreads"], np.inf)
    scaled = np.nan_to_num((numbers - state["number_means"]) / spreads)
    one_hot = [c[:, None] == state[f"categories_{place}"] for place, c in enumerate(categories.T)]
    parts = [scaled.clip(-_FARTHEST, _FARTHEST), np.isnan(numbers), *one_hot]
    return np.hstack(parts, dtype=np.float32)
