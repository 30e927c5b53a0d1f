"""The reasons for which a person should look at a row."""

from collections.abc import Mapping

import polars as pl

from ordinate.arrays import Mask
from ordinate.tables.inputs import Inputs

UNCERTAIN_SHARE = 0.1
"""The share of the rated rows whose doubt is high enough for the flag."""


def row_flags(inputs: Inputs, cut: Mask, unfamiliar: Mask, uncertain: Mask) -> dict[str, Mask]:
    return {
        "empty": inputs.empty(),
        "cut": cut.sum(axis=1) > 0,
        "unfamiliar": unfamiliar,
        "uncertain": uncertain,
    }


def flags_column(flags: Mapping[str, Mask]) -> pl.Series:
    names = [pl.when(name).then(pl.lit(name)) for name in flags]
    return (
        pl.DataFrame(flags)
        .select(flags=pl.concat_str(names, separator=" ", ignore_nulls=True))
        .to_series()
    )
