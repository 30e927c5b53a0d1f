"""Where each sign's limit lies, so that all of them together flag few honest rows."""

from collections.abc import Sequence

import numpy as np
import scipy

from ordinate.arrays import Floats, Ints, Mask
from ordinate.model.familiarity.check import Graded, Rare, Signs, beyond

FALSE_ALARMS = 0.035
"""The most rated rows to flag out of fold. Limits from all the folds then flag about 3%."""
_HARDLY_ANY = 0.02
"""The most rated rows that rare signs may flag."""
_TOTALS = np.geomspace(0.1, 1e-9, 150)
"""Sums of the graded signs' own false alarms to try. Signs overlap, so the first is generous."""
_TAIL_ROWS = 20
"""A tail is the top tenth of the values, or this many if that is more, and at most half."""
_FEWEST_VALUES = 6
"""Fewer than this show neither the shape of a tail, nor where a limit in it lies."""
_LEAST_SPREAD = 0.02
"""Where the highest values are all the same, one that is a hair higher is not strange."""


def learn_limits(signs: Sequence[Signs], fold: Ints) -> Floats:
    """[signs]: the value above which each flags a row. Each row was measured out of its fold."""
    widths = [each.values.size // len(fold) for each in signs]
    graded = np.repeat([isinstance(each, Graded) for each in signs], widths)
    limits = np.full(len(graded), np.inf)
    limits[~graded] = _rare_limits([each for each in signs if isinstance(each, Rare)], len(fold))
    already = np.asarray(beyond(signs, limits).any(axis=1))
    if graded.any():
        limits[graded] = _graded_limits([s for s in signs if isinstance(s, Graded)], fold, already)
    return limits


def _rare_limits(signs: Sequence[Rare], rows: int) -> Floats:
    """0 for the signs that count, taken from the rarest up, and infinity for the others."""
    happened = np.column_stack([np.empty((rows, 0), bool), *(each.values for each in signs)])
    likely = [_likely_soon(each) for each in signs for _ in each.values.T]
    limits = np.full(happened.shape[1], np.inf)
    flagged = np.zeros(rows, bool)
    for sign in np.argsort(happened.sum(axis=0), kind="stable"):
        if not likely[sign] and (flagged | happened[:, sign]).mean() <= _HARDLY_ANY:
            flagged |= happened[:, sign]
            limits[sign] = 0
    return limits


def _likely_soon(signs: Rare) -> bool:
    """Whether new rows will often have one of these signs that no rated row had.

    They will about as often as a rated row was the only one to have a sign (Good and Turing).
    """
    alone = signs.values[:, signs.values.sum(axis=0) == 1].any(axis=1).sum()
    return signs.by_chance and int(alone) > max(2, FALSE_ALARMS * len(signs.values))


def _graded_limits(signs: Sequence[Graded], fold: Ints, already: Mask) -> Floats:
    """The lowest limits which, when set without a row's fold, flag few enough rows.

    The rows that rare signs have flagged `already` count among those.
    """
    columns = [
        (column.astype(float), each.weight * len(fold) / each.values.size, each.has_units)
        for each in signs
        for column in each.values.reshape(len(fold), -1).T
    ]
    weights = sum(weight for _, weight, _ in columns)
    candidates = []
    flagged = np.tile(already[:, None], len(_TOTALS))
    for values, weight, has_units in columns:
        limits, alarms = _candidates(_TOTALS * weight / weights, values, has_units, fold)
        candidates.append(limits)
        flagged |= alarms
    # A new row is as likely as any rated one to be the strangest, so it counts as one alarm.
    allowed = max(FALSE_ALARMS * (len(fold) + 1) - 1, int(flagged[:, -1].sum()))
    return np.array(candidates)[:, np.argmax(flagged.sum(axis=0) <= allowed)]


def _candidates(shares: Floats, values: Floats, has_units: bool, fold: Ints) -> tuple[Floats, Mask]:
    """A sign's limit for each falling share, and [rows, shares]: its alarms out of fold."""
    # The same share of every sample, so that the folds test the very rule that will be used.
    tail = float(np.clip(_TAIL_ROWS / max(int(np.isfinite(values).sum()), 1), 0.1, 0.5))
    alarms = np.empty((len(fold), len(shares)), bool)
    for each in np.unique(fold):
        held = fold == each
        alarms[held] = values[held, None] > _exceeded_by(shares, values[~held], tail, has_units)
    # A sign with more alarms than its share, as where one prompt's answers are all odd, takes a
    # higher limit itself. Otherwise it would raise every other sign's.
    counts = alarms.sum(axis=0)
    allowed = np.maximum(np.ceil(2 * shares * len(fold)), counts[-1])
    chosen = np.maximum(np.arange(len(shares)), np.searchsorted(-counts, -allowed))
    return _exceeded_by(shares[chosen], values, tail, has_units), alarms[:, chosen]


def _exceeded_by(shares: Floats, values: Floats, tail: float, has_units: bool) -> Floats:
    """For each share, the value that so many new rows would exceed.

    A small table says nothing of one row in a thousand, so its highest values, the `tail`, are
    continued as a normal curve's would be. A handful of values allow any up to twice the highest.
    """
    falling = -np.sort(-values[~np.isnan(values)])
    if len(falling) < _FEWEST_VALUES:
        doubled = falling[0] + abs(falling[0]) if has_units and len(falling) else np.inf
        return np.full(len(shares), doubled)
    ranks = np.minimum(shares * len(values), len(falling) / 2)
    top = falling[: max(int(tail * len(falling)), 2) + 1]
    scores = -scipy.special.ndtri((np.arange(len(top)) + 0.5) / len(falling))
    spread = (top - top[-1]).sum() / (scores - scores[-1]).sum()
    spread = max(spread, _LEAST_SPREAD * (abs(top[-1]) if has_units else 1))
    continued = top[-1] + spread * (-scipy.special.ndtri(ranks / len(falling)) - scores[-1])
    seen = falling[np.maximum(ranks.astype(int), 1)]  # one odd row must not set a limit
    return np.where(ranks < _FEWEST_VALUES, np.maximum(continued, seen), seen)
