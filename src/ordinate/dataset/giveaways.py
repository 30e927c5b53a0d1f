"""Inputs that are the target, or that give it away."""

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Ints, evenly, ratio
from ordinate.errors import OrdinateError, quoted
from ordinate.inputs.inputs import Inputs
from ordinate.metrics.agreement import agreement
from ordinate.progress import note
from ordinate.ratings.ratings import Ratings, Target
from ordinate.tables.categories import codes

_SUSPICIOUS = 0.95
_CERTAIN = 0.99
_SAMPLE = 5000
_LEAST_ROWS = 20
_NUMBER = r"(-?\d+(?:\.\d+)?)"
_AT_THE_ENDS = (_NUMBER, r"(\w+)"), (rf"{_NUMBER}(?:/\d+)?\D*$", r"(\w+)\W*$")
"""A text's first number and word, and its last."""


def check_inputs(ratings: Ratings, inputs: Inputs) -> None:
    schema = inputs.schema
    for target in ratings.targets:
        for name in set(target.columns).intersection(schema.columns):
            raise OrdinateError(
                f"{quoted(name)} is both a target and an input, so the model would only copy it.\n"
                "Take it out of --text, --feature and --task, or narrow --target."
            )
    _refuse_early_outcomes(ratings, inputs)
    sample = evenly(len(inputs), _SAMPLE)
    texts = [pl.Series(column[sample], dtype=pl.String) for column in inputs.texts]
    for name, column in zip(schema.texts, inputs.texts, strict=True):
        if not any(column):
            raise OrdinateError(
                f"{ratings.items.name}: every text in {quoted(name)} is empty.\nCheck --text."
            )
    numbers = [*zip(schema.numbers, inputs.numbers[sample].T, strict=True)]
    if schema.pair:  # a feature tells by which side has more of it
        leads = np.sign(inputs.numbers - inputs.numbers[np.arange(len(inputs)) ^ 1])
        numbers = [*zip(schema.numbers, leads[sample].T, strict=True)]
    categories = [*zip(schema.categories, inputs.categories[sample].T, strict=True)]
    if schema.log and inputs.histories:
        histories = inputs.histories_of(np.arange(len(inputs))[sample])
        numbers += [(name, histories.ends(at)[1]) for at, name in enumerate(schema.log.numbers)]
        last = histories.events.categories[histories.stop - 1]
        kinds = np.where(histories.lengths[:, None] > 0, last, -1)
        categories += zip(schema.log.categories, kinds.T, strict=True)
    for name, text in zip(schema.texts, texts, strict=True):
        ends = text.str.head(60), text.str.tail(60)
        for end, (digits, word) in zip(ends, _AT_THE_ENDS, strict=True):
            values = end.str.extract(digits).cast(pl.Float64, strict=False)
            numbers.append((name, values.to_numpy()))
            categories.append((name, codes(end.str.extract(word).fill_null(""))))
    of_sides = np.stack([ratings.mean, 1 - ratings.mean][: schema.sides], axis=1)
    of_sides = of_sides.reshape(len(inputs), -1)
    for target, means in zip(ratings.targets, of_sides[sample].T, strict=True):
        ranks = [(name, abs(_correlation(means, values))) for name, values in numbers]
        ranks += [(n, _correlation(means, _means_of_others(means, v))) for n, v in categories]
        telling = [name for name, correlation in ranks if correlation > _SUSPICIOUS]
        for name in dict.fromkeys(telling):
            _point_out(name, target)


def _refuse_early_outcomes(ratings: Ratings, inputs: Inputs) -> None:
    """An export often copies a person's final outcome onto every one of their events."""
    log = inputs.schema.log
    histories = inputs.histories
    if not (log and histories):
        return
    for name, target, _ in log.outcomes:
        first, last = histories.ends(log.numbers.index(name))
        wanted = ratings.mean[:, target]
        rows = ~np.isnan(first + wanted)
        same = np.isclose(first, wanted) & np.isclose(last, wanted)
        if rows.sum() >= _LEAST_ROWS and same[rows].mean() > _CERTAIN:
            raise OrdinateError(
                f"The log's {quoted(name)} holds each row's own outcome, "
                "before it was known.\nTake it out of --event, or fill it in only on the event "
                "that made each outcome known."
            )


def _correlation(ratings: Floats, values: Floats) -> float:
    known = ~np.isnan(ratings + values)
    if known.sum() < max(_LEAST_ROWS, np.isfinite(ratings).sum() / 2):
        return 0
    return agreement("spearman", ratings[known], values[known])


def _means_of_others(ratings: Floats, category: Ints) -> Floats:
    """The mean rating of the other rows in each row's category."""
    _, category = np.unique(category, return_inverse=True)
    rated = ~np.isnan(ratings)
    values = np.nan_to_num(ratings)
    others = np.bincount(category, rated)[category] - rated
    return ratio(np.bincount(category, values)[category] - values, others).round(9)


def _point_out(name: str, target: Target) -> None:
    note(
        f"{quoted(name)} all but gives {quoted(target.name)} away. If it will not do so for the "
        "rows you want rated, take it out or clean it: the score would flatter the model."
    )
