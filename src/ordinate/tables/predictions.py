"""The columns in which predictions are written."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from ordinate.errors import OrdinateError, quoted
from ordinate.recipe import Output
from ordinate.tables.table import Table, plain

RAW, LOW, HIGH = SUFFIXES = ("_raw", "_low", "_high")
ROW = "row"
"""Counts the rows from 1, where a table has no id."""


def id_column(table: Table, name: str | None, first: int = 1) -> pl.Series:
    """The ids exactly as they were given, under the name that the model knows."""
    if header := table.find(name or "id"):
        return table.frame[header].alias(name or header)
    return pl.Series(ROW, np.arange(first, first + len(table)))


def output_names(targets: Sequence[str], output: Output) -> list[str]:
    suffixes = ["", *[RAW] * (not output.ratings_only), *[LOW, HIGH] * bool(output.interval)]
    return [
        *(target + suffix for target in targets for suffix in suffixes),
        *["flags"] * output.flags,
    ]


def refuse_clashes(names: Sequence[str]) -> None:
    for name, count in Counter(map(plain, names)).items():
        if count > 1:
            raise OrdinateError(
                f"The output would have two columns named {quoted(name)}.\nRename that column."
            )
