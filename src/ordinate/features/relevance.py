"""The chance that each feature has anything to do with the ratings.

Ridge regression spends a little on every column, and in a small table ten useless ones cost more
than a good one earns. Scaled by that chance, they cost next to nothing.
"""

import numpy as np

from ordinate.arrays import Floats, Ints, Matrix, ratio

_SHARES_RELEVANT = np.array([0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 0.95])[:, None, None]
_STRENGTHS = np.geomspace(16, 512, 6)[:, None]
"""How far a relevant feature's expected statistic exceeds noise's. The table says which fit.

Weaker ones cannot be told from noise, so allowing for them would give noise a fair chance too.
"""

_MOST_ROWS = 5000
_MOST_COLUMNS = 300
"""With more, features are judged only one at a time."""
_MARGIN = 2
"""Squares and products matter less often, so their statistics must be higher by this."""


def relevance(
    columns: Floats, feature: Ints, freedom: Floats, targets: Floats, weights: Floats
) -> Floats:
    """[columns]: the chance for each column's `feature`, on the target where it is highest.

    `freedom` is each column's part in its feature's degrees of freedom.
    """
    chances = np.zeros(feature.max(initial=-1) + 1)
    for ratings, weight in zip(targets.T, weights.T, strict=True):
        rows = np.flatnonzero(weight)
        if len(rows) > _MOST_ROWS:
            # What a sample misses may be clear in all the rows, where useless columns cost little.
            chances = np.maximum(chances, 1 - _MOST_ROWS / len(rows))
            rows = np.random.default_rng(0).choice(rows, _MOST_ROWS, replace=False)
        if len(rows) and len(chances):
            values = columns[rows].astype(float)
            found = _for_target(values, feature, freedom, ratings[rows], weight[rows])
            chances = np.maximum(chances, found)
    return chances[feature]


def _for_target(
    columns: Floats, feature: Ints, freedom: Floats, ratings: Floats, weights: Floats
) -> Floats:
    """A feature may matter alone, beside others, by its square, or with a partner."""
    root = np.sqrt(weights)
    centred = columns - np.average(columns, axis=0, weights=weights)
    centred[:, np.ptp(columns, axis=0) == 0] = 0
    ratings = root * (ratings - np.average(ratings, weights=weights))
    straight = root[:, None] * centred
    bent = root[:, None] * (centred**2 - np.average(centred**2, axis=0, weights=weights))

    def by_feature(values: Floats) -> Floats:
        return np.bincount(feature, freedom * values).astype(float)

    def statistics(values: Floats, wanted: Floats) -> Floats:
        squares = ratio((wanted @ values) ** 2, (values**2).sum(axis=0) * (wanted @ wanted), 0)
        explained = by_feature(squares).clip(0, 0.999)
        return -(len(wanted) - 1) * np.log1p(-explained)

    degrees = by_feature(np.array(centred.any(axis=0), float))
    alone = statistics(straight, ratings)
    chances = _chances(alone, degrees)
    if degrees.sum() <= min(len(ratings) / 3, _MOST_COLUMNS):
        beside_all = by_feature(_beside_the_others(straight, ratings))
        chances = np.maximum(chances, _chances(beside_all, degrees))
    for candidates in (straight, bent, bent):  # one square can hide another, so those go twice
        clear = chances > 0.5
        known = np.hstack([straight, bent] if candidates is bent else [straight])
        known = known[:, np.resize(clear[feature], known.shape[1])]
        if known.shape[1] > min(len(ratings) / 3, _MOST_COLUMNS):
            return chances
        rest = _without(known, np.column_stack([ratings, candidates]))
        found = statistics(rest[:, 1:], rest[:, 0]) - _MARGIN * (candidates is bent)
        chances = np.maximum(chances, _chances(np.where(clear, alone, found), degrees))
    chances[feature[_has_a_partner(centred, root * rest[:, 0])]] = 1
    return chances


def _beside_the_others(columns: Floats, ratings: Floats) -> Floats:
    """Each column's squared t in one regression on all. A start and an end matter only so."""
    columns = columns * ratio(1, np.linalg.norm(columns, axis=0), 0)
    inverse = np.linalg.inv(columns.T @ columns + 1e-6 * np.eye(columns.shape[1]))
    slopes = inverse @ (ratings @ columns)
    errors = ratings - columns @ slopes
    freedom = len(ratings) - 1 - int(columns.any(axis=0).sum())
    noise = errors @ errors / max(freedom, 1)
    return ratio(slopes**2, noise * inverse.diagonal(), 0)


def _without(known: Floats, values: Floats) -> Floats:
    """What the `known` columns leave unexplained."""
    return values - known @ np.linalg.lstsq(known, values)[0] if known.size else values


def _chances(statistics: Floats, degrees: Floats) -> Floats:
    """From each feature's chi-squared statistic, averaged over the priors by their evidence."""
    odds = (statistics * _STRENGTHS / (1 + _STRENGTHS) - degrees * np.log1p(_STRENGTHS)) / 2
    relevant = np.log(_SHARES_RELEVANT) + odds
    either = np.logaddexp(relevant, np.log1p(-_SHARES_RELEVANT))
    evidence = either.sum(axis=2, keepdims=True)
    priors = np.exp(evidence - evidence.max())
    chances: Floats = (priors * np.exp(relevant - either)).sum(axis=(0, 1)) / priors.sum()
    return chances * (degrees > 0)


def _has_a_partner(columns: Floats, residuals: Floats) -> Ints:
    """The columns whose product with another goes with the residuals, beyond the luckiest pair."""
    count = np.count_nonzero(columns.any(axis=0))
    if not 1 < count <= _MOST_COLUMNS:
        return np.empty(0, np.int64)
    terms = columns * residuals[:, None]
    statistics = ratio((terms.T @ columns) ** 2, (terms**2).T @ columns**2, 0)
    luckiest = 2 * np.log(count * (count + 1) / 2)
    return np.flatnonzero((statistics > luckiest + _MARGIN).any(axis=1))


def correlations(columns: Matrix, targets: Floats, weights: Floats) -> Floats:
    """Each column's correlation with the targets, as a root mean square."""
    shares = ratio(weights, weights.sum(axis=0), 0)
    centred = targets - (shares * targets).sum(axis=0)
    scaled = ratio(shares * centred, np.sqrt((shares * centred**2).sum(axis=0)), 0)
    covariances = columns.T @ scaled.astype(np.float32)
    variances = _sums_of_squares(columns) / len(targets) - columns.mean(axis=0) ** 2
    squares = ratio(np.mean(covariances**2, axis=1), variances.clip(min=0), 0)
    return np.sqrt(squares.clip(max=1), dtype=np.float32)


def emphasis(columns: Matrix, targets: Floats, weights: Floats) -> Floats:
    """Gains for thousands of columns of which a few tell much, as an answer's key words do.

    They rise gently with a column's correlation, and leave the matrix as large as it was.
    """
    by_luck = 1 / len(targets)
    gains = (correlations(columns, targets, weights) ** 2 + by_luck) ** 0.25
    squares = _sums_of_squares(columns)
    return gains * np.sqrt(ratio(squares.sum(), squares @ gains**2, 1), dtype=np.float32)


def _sums_of_squares(columns: Matrix) -> Floats:
    """With no copy of a dense design, which may take gigabytes."""
    if isinstance(columns, np.ndarray):
        return np.einsum("rc,rc->c", columns, columns)
    return (columns**2).sum(axis=0)
