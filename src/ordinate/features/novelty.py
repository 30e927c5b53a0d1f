"""Which of a log's columns have values that a model never met, such as next year's item ids."""

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors
from ordinate.events.histories import Histories
from ordinate.features.vocabulary import places_in

_MANY = 0.25
"""A column is new to a row if it has this much greater a share of unknown values than is usual."""


def learn_novelty(histories: Histories, aggregates: Tensors) -> Tensors:
    """The columns are put in order, with the most varied first, as the likeliest to be renewed."""
    histories = histories.trimmed()
    variety = [len(np.unique(codes)) for codes in histories.events.categories.T]
    shares = unknown_shares(histories, aggregates)
    usual = np.quantile(shares, 0.9, axis=0)
    return {"order": np.argsort(variety, kind="stable")[::-1].copy(), "limits": usual + _MANY}


def columns_to_skip(histories: Histories, aggregates: Tensors, state: Tensors) -> Ints:
    """For each row, how many of the columns, in their order, hold all that are new to it."""
    histories = histories.trimmed()
    is_new = unknown_shares(histories, aggregates) > state["limits"]
    places = is_new[:, state["order"]] * np.arange(1, is_new.shape[1] + 1)
    return np.max(places, axis=1, initial=0)


def unknown_shares(histories: Histories, known: Tensors) -> Floats:
    """[rows, columns]: the events whose value is not among the `known` state's for that column.

    A short history shows little.
    """
    counts = np.empty((len(histories.start), histories.events.categories.shape[1]))
    for column, codes in enumerate(histories.events.categories.T):
        values = known[f"values_{column}"]
        counts[:, column] = histories.count(places_in(values, codes) == len(values))
    return counts / (histories.lengths[:, None] + 3)
