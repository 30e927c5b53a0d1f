"""Figures for choosing whom to look at first: at each cut, AUC, precision, recall and reach."""

from collections.abc import Sequence

import numpy as np

from ordinate.arrays import Floats, Ints, Mask, number, ratio
from ordinate.metrics.sorting import auc, auc_terms, reached
from ordinate.ratings.cuts import Cut
from ordinate.scoring.results import CutFigures, Entry, Scoped, Side
from ordinate.scoring.scorer import Scorer

_COUNTS = np.array([10, 30, 100, 300, 1000, 3000, 10_000])
_LEAST_ON_A_SIDE = 10
"""Fewer rows do not show how far an AUC may be off."""


def with_cuts(
    entry: Entry, cuts: Sequence[Cut], scorer: Scorer, rows: Ints, given: Floats
) -> Entry:
    """`given` has the rows' mean ratings, estimates and predicted ratings.

    The entry's own figures are of the cut that divides the rows most evenly.
    """
    if not (cuts and len(rows)):
        return entry
    truth, raw, rated = given
    scores = rated if np.isnan(raw).any() else raw
    weights = scorer.ratings.weight[rows]
    blocks = scorer.bootstrap.blocks_in(rows)
    figures = {}
    for cut in cuts:
        is_above, said_above = truth >= cut.edge, rated >= cut.edge
        aucs = auc(scorer.bootstrap.sums(rows, auc_terms(is_above, scores, weights)))
        fewer = min(is_above.sum(), (~is_above).sum())
        figures[cut.level] = CutFigures(
            auc=number(aucs[0]),
            interval=scorer.auc_interval(aucs, blocks) if fewer >= _LEAST_ON_A_SIDE else None,
            below=_side(cut.below, ~is_above, ~said_above, scores, weights),
            above=_side(cut.above, is_above, said_above, -scores, weights),
        )
    cut = min(cuts, key=lambda each: abs((truth >= each.edge).mean() - 0.5))
    main = figures[cut.level]
    entry = entry.plus(
        cuts=figures, cut=cut.level, intervals=entry.intervals | {"auc": main.interval}
    )
    return entry.plus(auc=main.auc, precision=main.above.precision, recall=main.above.recall)


def with_means[E: Scoped](entry: E, parts: Sequence[Entry]) -> E:
    """With the means of its tasks', moments' or targets' figures, where any have them."""
    means = {}
    for name in ("auc", "precision", "recall"):
        if values := [value for each in parts if (value := getattr(each, name)) is not None]:
            means[name] = float(np.mean(values))
    return entry.plus(**means)


def _side(name: str, is_in: Mask, is_said: Mask, scores: Floats, weights: Floats) -> Side:
    """The lower a row's score, the sooner it is taken to be on this side."""
    right = weights @ (is_in & is_said)
    counts = _COUNTS[len(scores) / 2 >= _COUNTS]
    return Side(
        name=name,
        n=is_in.sum(),
        precision=number(float(ratio(right, weights @ is_said))),
        recall=number(float(ratio(right, weights @ is_in))),
        reach=dict(zip(map(str, counts), reached(is_in, scores, counts).round(1), strict=True)),
    )
