"""Figures that need several ratings of an item, as functions of sums over items."""

import numpy as np

from ordinate.arrays import Floats, Ints, ratio


def rater_terms(item: Ints, ratings: Floats, raw: Floats, rated: Floats) -> Floats:
    """[items, terms]. `item` rises, and gives each rating's place in the predictions."""
    centre = ratings.mean() if len(ratings) else 0.0
    ratings = ratings - centre
    raw = raw - centre
    rated = rated - centre

    def total(values: Floats | None = None) -> Floats:
        return np.bincount(item, values, len(raw)).astype(float)

    count = total()
    sums = total(ratings)
    squares = total(ratings**2)
    mean = sums / count
    mean_square = squares / count
    # Each item's pairs of ratings, the earlier rater first, count as one pair in all.
    several = count > 1
    per_pair = several / np.maximum(count * (count - 1) / 2, 1)
    earlier = np.arange(len(item)) - np.searchsorted(item, item)
    later = count[item] - 1 - earlier
    pairs = [total(ratings**power * times) for power in (1, 2) for times in (later, earlier)]
    humans = [each * per_pair for each in (*pairs, (sums**2 - squares) / 2)]
    model = [each * several for each in (mean, rated, mean_square, rated**2, mean * rated)]
    true_scores = [count, count**2, sums, count * mean**2, squares, count * (mean - raw) ** 2]
    return np.column_stack([several, *humans, *model, np.ones(len(raw)), *true_scores])


def rater_figures(sums: Floats) -> dict[str, Floats]:
    """From sums of `rater_terms`, [..., terms]. NaN where a figure is undefined."""
    terms = np.moveaxis(sums, -1, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "human_qwk": _qwk(*terms[1:6] / terms[0]),
            "single_rater_qwk": _qwk(*terms[6:11] / terms[0]),
            "prmse": _prmse(terms[11:]),
        }


def _qwk(a: Floats, b: Floats, aa: Floats, bb: Floats, ab: Floats) -> Floats:
    chance = aa + bb - 2 * a * b
    return 2 * (ab - a * b) / np.where(chance > 1e-12, chance, np.nan)


def _prmse(terms: Floats) -> Floats:
    """The share of the true scores' variance that the model explains (Loukina et al. 2020)."""
    items, ratings, squared_counts, sums, squared_means, squares, errors = terms
    noise = ratio(squares - squared_means, ratings - items)
    between = squared_means - sums**2 / ratings
    variance = (between - (items - 1) * noise) / (ratings - squared_counts / ratings)
    return 1 - (errors - items * noise) / ratings / np.where(variance > 1e-12, variance, np.nan)
