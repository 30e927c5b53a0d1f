"""Predictions as a table's columns, on the user's scale."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ordinate.arrays import Floats
from ordinate.decoders.calibration import Calibrations, Predictions
from ordinate.decoders.decoder import Decoder
from ordinate.tables.predictions import HIGH, LOW, RAW


def prediction_columns(
    targets: Sequence[str],
    calibrations: Calibrations,
    predictions: Predictions,
    ratings_only: bool = False,
    bounds: Floats | None = None,
) -> list[pl.Series]:
    columns = []
    for place, name in enumerate(targets):
        decoders = [by_target[place].decoder for by_target in calibrations]
        columns.append(_on_the_scale(predictions.rated[:, place], decoders).alias(name))
        if not ratings_only:
            columns.append(pl.Series(name + RAW, predictions.raw[:, place], nan_to_null=True))
        for suffix, ends in zip((LOW, HIGH), () if bounds is None else bounds, strict=False):
            columns.append(_on_the_scale(ends[:, place], decoders).alias(name + suffix))
    return columns


def _on_the_scale(ratings: Floats, decoders: Sequence[Decoder]) -> pl.Series:
    """Names or whole numbers where the scale has them. The type never depends on the batch."""
    column = pl.Series(ratings, nan_to_null=True)
    scale = decoders[0].scale  # a named scale is the same on every task
    if scale.names:
        return column.replace_strict(scale.levels, scale.names, return_dtype=pl.String)
    if all(each.snaps and not np.mod(each.scale.levels, 1).any() for each in decoders):
        return column.cast(pl.Int64)
    return column
