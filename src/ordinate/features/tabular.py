"""Feature columns as a dense block: scaled numbers, and one column for each common category."""

from functools import partial

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.features.relevance import relevance
from ordinate.features.vocabulary import places_in

_MOST_CATEGORIES = 100
_FARTHEST = 6
_PRIOR_ROWS = 10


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


def learn_relevance(numbers: Floats, categories: Ints, targets: Floats, weights: Floats) -> Floats:
    """For each column of these rows' `tabular_block`. A category's columns share one chance."""
    state = learn_tabular(numbers, categories)
    block = tabular_block(numbers, categories, state)
    widths = [1] * 2 * numbers.shape[1]
    widths += [len(state[f"categories_{place}"]) for place in range(categories.shape[1])]
    freedom = 1 - block.mean(axis=0, dtype=float)  # a category's shares add up to 1
    freedom[: 2 * numbers.shape[1]] = 1
    return relevance(block, np.repeat(np.arange(len(widths)), widths), freedom, targets, weights)


def learn_category_means(categories: Ints, targets: Floats, weights: Floats) -> Tensors:
    """How far each category's rows lie from the mean, drawn towards 0 where they are few."""
    centred = weights * (targets - (weights * targets).sum(axis=0) / (weights.sum(axis=0) + 1e-12))
    state: Tensors = {}
    for column, values in enumerate(categories.T):
        codes, place, counts = np.unique(values, return_inverse=True, return_counts=True)
        total = partial(np.bincount, place, minlength=len(codes))
        sums = zip(map(total, centred.T), map(total, weights.T), strict=True)
        means = [amount / (mass + _PRIOR_ROWS) for amount, mass in sums]
        state[f"codes_{column}"] = codes[counts > 1]
        state[f"means_{column}"] = np.pad(np.column_stack(means)[counts > 1], ((0, 1), (0, 0)))
    return state


def category_means(categories: Ints, state: Tensors) -> Floats:
    places = (places_in(state[f"codes_{c}"], values) for c, values in enumerate(categories.T))
    means = [state[f"means_{column}"][place] for column, place in enumerate(places)]
    return np.hstack([np.empty((len(categories), 0)), *means], dtype=np.float32)
