"""The columns in which predictions are written: each one's name, when it is wanted, its values."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Ints, Mask
from ordinate.calibration.calibration import Calibration, Calibrations, Predictions
from ordinate.calibration.spread import Spreads, Uncertainty
from ordinate.errors import OrdinateError, quoted
from ordinate.inputs.inputs import Inputs
from ordinate.outputs.chance_columns import CHANCE, ChanceColumns
from ordinate.settings.sections import Output
from ordinate.tables.names import plain

RAW = "_raw"
SCORE = "_score"
OUT_OF_FOLD = Output(flags=False)
"""What oof.csv holds."""


@dataclass(frozen=True)
class Rated:
    """All that is known of some rated rows."""

    inputs: Inputs
    targets: Sequence[str]
    calibrations: Calibrations
    predictions: Predictions
    spreads: Spreads = ()
    chances: Sequence[ChanceColumns] = ()
    """By target, where they are wanted."""
    flags: Mapping[str, Mask] = field(default_factory=dict)

    @property
    def task(self) -> Ints:
        return self.inputs.of_rows(self.inputs.task)


class Column(NamedTuple):
    name: str
    is_wanted: Callable[[Output], object]
    values: Callable[[Rated, Output], list[pl.Series]]


def _ratings(rated: Rated, _: Output) -> list[pl.Series]:
    return _on_their_scales(rated, rated.predictions.rated)


def _estimates(rated: Rated, _: Output) -> list[pl.Series]:
    return [pl.Series(values, nan_to_null=True) for values in rated.predictions.raw.T]


def _interval_end(end: int, rated: Rated, output: Output) -> list[pl.Series]:
    uncertainty = Uncertainty(rated.spreads, rated.calibrations)
    ends = uncertainty.intervals(rated.predictions, rated.task, output.interval or 0)
    return _on_their_scales(rated, ends[end])


def _flags(rated: Rated, _: Output) -> list[pl.Series]:
    flags = pl.DataFrame(rated.flags)
    names = [pl.when(name).then(pl.lit(name)) for name in flags.columns]
    return flags.select(pl.concat_str(names, separator=" ", ignore_nulls=True)).get_columns()


OF_EACH_TARGET = (
    Column("", lambda _: True, _ratings),
    Column(RAW, lambda output: not output.ratings_only, _estimates),
    Column("_low", lambda output: output.interval, partial(_interval_end, 0)),
    Column("_high", lambda output: output.interval, partial(_interval_end, 1)),
)
"""Each is named by a target and then this suffix, and has a series for each target."""

OF_THE_ROW = (Column("flags", lambda output: output.flags, _flags),)
SUFFIXES = [each.name for each in OF_EACH_TARGET if each.name]


def output_names(
    targets: Sequence[str],
    output: Output,
    rivals: Sequence[str] = (),
    chances: Sequence[ChanceColumns] = (),
) -> list[str]:
    """`rivals` are the columns of a pair's sides. With only one of them there is no verdict."""
    suffixes = [each.name for each in _of_each_target(output, rivals)]
    names = list(score_names(targets, rivals)) if _has_scores(output, rivals) else []
    for place, target in enumerate(targets):
        of_levels = chances[place].suffixes if chances and suffixes else ()
        names += [target + suffix for suffix in (*suffixes, *of_levels)]
    return names + [each.name for each in OF_THE_ROW if each.is_wanted(output)]


def is_beside(name: str, target: str) -> bool:
    """Whether a column is one that is written beside a target's ratings."""
    return name.startswith(target + CHANCE) or name in [target + each for each in SUFFIXES]


def score_names(targets: Sequence[str], rivals: Sequence[str]) -> dict[str, tuple[int, int]]:
    """The columns of texts' own scores, each with the places of its side and its target."""
    return {
        f"{rival}{f'_{target}' * (len(targets) > 1)}{SCORE}": (side, place)
        for place, target in enumerate(targets)
        for side, rival in enumerate(rivals)
    }


def output_columns(rated: Rated, output: Output) -> list[pl.Series]:
    scores = rated.predictions.scores
    rivals = () if scores is None else rated.inputs.schema.rivals
    series = []
    if scores is not None and _has_scores(output, rivals):
        places = score_names(rated.targets, rivals).values()
        series += [pl.Series(scores[:, *place], nan_to_null=True) for place in places]
    of_targets = (each.values(rated, output) for each in _of_each_target(output, rivals))
    for place, own in enumerate(zip(*of_targets, strict=True)):
        series += own
        if rated.chances:
            series += rated.chances[place].values(rated.predictions.raw[:, place], rated.task)
    series += chain(*(each.values(rated, output) for each in OF_THE_ROW if each.is_wanted(output)))
    names = output_names(rated.targets, output, rivals, rated.chances)
    return list(map(pl.Series.alias, series, names, strict=True))


def _of_each_target(output: Output, rivals: Sequence[str]) -> list[Column]:
    return [each for each in OF_EACH_TARGET if each.is_wanted(output) and len(rivals) != 1]


def _has_scores(output: Output, rivals: Sequence[str]) -> bool:
    return len(rivals) == 1 or not output.ratings_only


def refuse_clashes(names: Sequence[str]) -> None:
    for name, count in Counter(map(plain, names)).items():
        if count > 1:
            raise OrdinateError(
                f"The output would have two columns named {quoted(name)}.\nRename that column."
            )


def _on_their_scales(rated: Rated, ratings: Floats) -> list[pl.Series]:
    by_target = zip(*rated.calibrations, strict=True)
    return list(map(_on_the_scale, ratings.T, by_target, strict=True))


def _on_the_scale(ratings: Floats, tasks: Sequence[Calibration]) -> pl.Series:
    """Names or whole numbers where the scale has them. The type never depends on the batch."""
    column = pl.Series(ratings, nan_to_null=True)
    decoders = [each.decoder for each in tasks]
    scale = decoders[0].scale  # a named scale is the same on every task
    if scale.names:
        return column.replace_strict(scale.levels, scale.names, return_dtype=pl.String)
    if all(each.snaps and not np.mod(each.scale.levels, 1).any() for each in decoders):
        return column.cast(pl.Int64)
    return column
