"""How well scores put the rows on one side of a cut before those on the other."""

import numpy as np

from ordinate.arrays import Floats, Ints, Mask, ratio


def auc_terms(is_above: Mask, scores: Floats, weights: Floats) -> Floats:
    """[rows, 4], for `auc`: each row's weight, and its share of the other side that it is rightly
    ordered against (DeLong, DeLong and Clarke-Pearson 1988). Equal scores count as half right.
    """
    _, place = np.unique(scores, return_inverse=True)
    above, below = weights * is_above, weights * ~is_above

    def share_under(side: Floats) -> Floats:
        mass = np.bincount(place, side)
        return ratio(np.cumsum(mass) - mass / 2, mass.sum())[place]

    return np.column_stack(
        [above, above * share_under(below), below, below * (1 - share_under(above))]
    )


def auc(sums: Floats) -> Floats:
    """[1 + resamples], from the sums of `auc_terms` over the rows and then over each resample."""
    of_above, of_below = ratio(sums[:, 1], sums[:, 0]), ratio(sums[:, 3], sums[:, 2])
    return np.clip(of_above + of_below - of_above[0], 0, 1)


def reached(is_wanted: Mask, scores: Floats, counts: Ints) -> Floats:
    """The wanted rows among so many of the lowest scores. Equal scores are taken at random.

    >>> reached(np.array([True, True, False]), np.array([1, 2, 2]), np.array([1, 2])).tolist()
    [1.0, 1.5]
    """
    _, place, sizes = np.unique(scores, return_inverse=True, return_counts=True)
    return np.interp(counts, np.cumsum([0, *sizes]), np.cumsum([0, *np.bincount(place, is_wanted)]))
