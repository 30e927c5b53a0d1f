"""What people should look at: ratings that are in doubt, and rows that the model is unsure of."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Mask, ceiling
from ordinate.calibration.calibration import Predictions
from ordinate.ratings.ratings import Ratings, Target
from ordinate.ratings.severity import item_corrections
from ordinate.scale import Scale
from ordinate.scoring.results import Referral
from ordinate.scoring.scorer import Scorer

_REVIEWED_SHARE = 0.05
_REVIEWED_ROWS = (20, 1000)
_LEAST_ERROR = 0.08
"""As a share of the scale. Without it, every uncommon rating of a lopsided target would lead."""
_EXCERPT = 500
_SHARES_SENT = (0, 0.05, 0.1, 0.2, 0.3, 0.5)


def doubtful_ratings(
    ratings: Ratings,
    about: pl.DataFrame,
    predictions: Predictions,
    errors: Floats,
    texts: Mapping[str, list[str]],
) -> pl.DataFrame:
    """review.csv: the rows whose rating lies the most usual `errors` from the model's estimate.

    A harsh marker's low mark is no surprise, so ratings are first corrected for severity.
    """
    spans = np.column_stack([target.spans for target in ratings.targets])
    errors = np.maximum(errors, _LEAST_ERROR * spans[ratings.task])
    estimated = ~np.isnan(predictions.raw).all(axis=1) & (ratings.weight > 0)
    fair = ratings.mean + item_corrections(ratings, estimated, lambda: predictions.raw)
    surprise = np.abs(fair - predictions.raw) / errors
    surprise = np.where(np.isnan(surprise + predictions.rated), -1, surprise)
    count = int(np.clip(len(surprise) * _REVIEWED_SHARE, *_REVIEWED_ROWS))
    rows = np.argsort(-surprise.max(axis=1), kind="stable")[:count]
    rows = rows[surprise[rows].max(axis=1) >= 0]
    worst = surprise[rows].argmax(axis=1)
    targets = [ratings.targets[place] for place in worst]
    scales = [each.scales[task] for each, task in zip(targets, ratings.task[rows], strict=True)]
    columns = {
        "target": [target.name for target in targets],
        "human": list(map(Scale.label, scales, ratings.mean[rows, worst], strict=True)),
        "model": list(map(Scale.label, scales, predictions.rated[rows, worst], strict=True)),
        "surprise": surprise[rows, worst].round(2),
    }
    if any(target.raters for target in ratings.targets):
        columns["raters"] = list(map(_who_gave_what, targets, rows, scales, strict=True))
    columns |= {name: [each[row][:_EXCERPT] for row in rows] for name, each in texts.items()}
    named = about[rows].rename(lambda name: f"{name} (given)" if name in columns else name)
    return pl.DataFrame([*named, *pl.DataFrame(columns)])


def _who_gave_what(target: Target, item: int, scale: Scale) -> str:
    if not target.raters:
        return ""
    given = slice(*np.searchsorted(target.items, [item, item + 1]))
    pairs = zip(target.raters.places[given], target.ratings[given], strict=True)
    return "; ".join(f"{target.raters.names[who]}: {scale.label(what)}" for who, what in pairs)


def referrals(
    scorer: Scorer, rated: Floats, doubts: Floats, flags: Mapping[str, Mask]
) -> tuple[dict[str, Referral], list[Referral]]:
    """The score where people take each flag's rows, and ever larger shares of the most doubtful.

    They are taken to give the rating that they gave.
    """

    def score(sent: Mask) -> float | None:
        return scorer.score(np.where(sent[:, None] & ~np.isnan(rated), scorer.ratings.mean, rated))

    is_scored = ~np.isnan(rated).all(axis=1)
    flags = {name: rows & is_scored for name, rows in flags.items()}
    flagged = np.logical_or.reduce(list(flags.values()))
    luck = np.argsort(np.lexsort((np.random.default_rng(0).permutation(len(doubts)), ~is_scored)))
    turn = np.argsort(np.lexsort((luck, -doubts, ~flagged, ~is_scored)))
    by_flag = {
        name: Referral(
            rows=ceiling(rows.sum(), scorer.ratings.repeats),
            score=score(rows),
            at_random=score(luck < rows.sum()),
        )
        for name, rows in {**flags, "any": flagged}.items()
        if rows.any()
    }
    counts = {share: share * is_scored.sum() for share in _SHARES_SENT}
    return by_flag, [
        Referral(share=share, score=score(turn < count), at_random=score(luck < count))
        for share, count in counts.items()
    ]
