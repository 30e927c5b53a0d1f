"""The columns in which predictions are written: each one's name, when it is wanted, its values."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Mask
from ordinate.calibration.calibration import Calibration, Calibrations, Predictions
from ordinate.calibration.spread import Spreads, Uncertainty
from ordinate.errors import OrdinateError, quoted
from ordinate.inputs.inputs import Inputs
from ordinate.settings.sections import Output
from ordinate.tables.names import plain

RAW = "_raw"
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
    flags: Mapping[str, Mask] = field(default_factory=dict)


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
    ends = uncertainty.intervals(rated.predictions, rated.inputs.task, output.interval or 0)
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


def output_names(targets: Sequence[str], output: Output) -> list[str]:
    suffixes = [each.name for each in OF_EACH_TARGET if each.is_wanted(output)]
    names = [target + suffix for target in targets for suffix in suffixes]
    return names + [each.name for each in OF_THE_ROW if each.is_wanted(output)]


def output_columns(rated: Rated, output: Output) -> list[pl.Series]:
    def values(columns: Sequence[Column]) -> list[list[pl.Series]]:
        return [each.values(rated, output) for each in columns if each.is_wanted(output)]

    series = chain(*zip(*values(OF_EACH_TARGET), strict=True), *values(OF_THE_ROW))
    return list(map(pl.Series.alias, series, output_names(rated.targets, output), strict=True))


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
