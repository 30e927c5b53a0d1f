"""Each rater's figures: how much they rated, how harshly, and how like the others and the model."""

import numpy as np
import polars as pl

from ordinate.arrays import Floats, ratio
from ordinate.calibration.calibration import Predictions
from ordinate.metrics.agreement import figure, means_of, row_terms, sums_by
from ordinate.ratings.ratings import Ratings
from ordinate.ratings.severity import Marks, severities, teams
from ordinate.scale import TIE, winners
from ordinate.scoring.results import Metrics, Rater

_LEAST_ITEMS = 10
"""Agreement on fewer is left undefined."""


def with_raters(metrics: Metrics, ratings: Ratings, predictions: Predictions) -> Metrics:
    """For each target that has several raters; and at the top, each rater's means over those."""
    tables = {
        target.name: (_on_pairs if target.verdicts else _figures)(ratings, place, predictions)
        for place, target in enumerate(ratings.targets)
        if target.raters
    }
    if not tables:
        return metrics
    whole = "^(count|shared|team)$"
    by_rater = pl.concat(tables.values()).group_by("name", maintain_order=True)
    overall = by_rater.agg(pl.col(whole).max(), pl.exclude(whole).mean())
    if np.ptp([target.spans.max() for target in ratings.targets if target.raters]):
        overall = overall.with_columns(severity=None, model_difference=None)  # their units differ
    targets = {name: metrics.targets[name].plus(raters=_named(t)) for name, t in tables.items()}
    return metrics.plus(raters=_named(overall), targets=metrics.targets | targets)


def _named(table: pl.DataFrame) -> dict[str, Rater]:
    return {row.pop("name"): Rater(**row) for row in table.to_dicts()}


def _figures(ratings: Ratings, place: int, predictions: Predictions) -> pl.DataFrame:
    target = ratings.targets[place]
    assert target.raters
    spans = target.spans[ratings.task]
    marks = Marks.of(target, ratings.task, ratings.weight > 0)
    given = target.ratings[ratings.weight[target.items] > 0]
    item = marks.item
    counts = marks.by_rater()
    totals = np.bincount(item, marks.values)[item]
    others = ratio(totals - marks.values, np.bincount(item)[item] - 1)
    model = marks.values + (predictions.rated[item, place] - given) / spans[item]
    above = predictions.raw[item, place] - given
    usual_span = ratio(marks.by_rater(spans[item]), counts)
    columns = {
        "name": target.raters.names,
        "count": counts.astype(int),
        "shared": marks.by_rater(marks.is_shared).astype(int),
        "severity": severities(marks) * usual_span,
        "team": teams(marks) + 1,
        "agreement": _qwk(marks, others),
        "model_agreement": _qwk(marks, model),
        "model_difference": ratio(
            marks.by_rater(np.nan_to_num(above)), marks.by_rater(~np.isnan(above))
        ),
    }
    return pl.DataFrame(columns).fill_nan(None).filter(pl.col("count") > 0)


def _on_pairs(ratings: Ratings, place: int, predictions: Predictions) -> pl.DataFrame:
    """Agreement is how often both name the same winner, where both name one."""
    target = ratings.targets[place]
    assert target.raters
    marks = Marks.of(target, ratings.task, ratings.weight > 0)
    given = target.ratings[ratings.weight[target.items] > 0]
    item = marks.item
    others = ratio(np.bincount(item, given)[item] - given, np.bincount(item)[item] - 1)

    def agreement(other: Floats) -> Floats:
        known = (given != TIE) & (np.abs(other - TIE) > 0)
        counts = marks.by_rater(known)
        return ratio(marks.by_rater(known & (given == other)), counts * (counts >= _LEAST_ITEMS))

    columns = {
        "name": target.raters.names,
        "count": marks.by_rater().astype(int),
        "shared": marks.by_rater(marks.is_shared).astype(int),
        "agreement": agreement(winners(others)),
        "model_agreement": agreement(winners(predictions.rated[item, place])),
    }
    return pl.DataFrame(columns).fill_nan(None).filter(pl.col("count") > 0)


def _qwk(marks: Marks, other: Floats) -> Floats:
    """Of each rater's ratings with `other`, where that is not NaN."""
    known = ~np.isnan(other)
    rater = marks.rater[known]
    terms = row_terms(marks.values[known], other[known], np.ones(len(rater)), rater)
    values = figure("qwk", means_of(sums_by(rater, terms, marks.raters)))
    return np.where(marks.by_rater(known) >= _LEAST_ITEMS, values, np.nan)
