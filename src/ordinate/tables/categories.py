"""Columns of categories: how they are told from amounts, and numbered."""

import hashlib
import re

import numpy as np
import polars as pl

from ordinate.arrays import Ints, Mask
from ordinate.tables.names import plain_label
from ordinate.tables.table import Table

_NAMES_A_CODE = re.compile(r"(?i:(\b|_)(id|code|type|key))$|[a-z](Id|ID|Code)$")
_FORMATTED_NUMBER = r"^[+-]?\p{Sc}?\d[\d.,]*\s?[%\p{Sc}]?$"
_ERROR = r"^#[A-Z/0]+[!?]$"


def holds_numbers(table: Table, name: str, copies: Ints | Mask | int = 1) -> bool:
    """Whether a column is of amounts and not codes. Each row counts as its number of `copies`.

    A few words among numbers are a slip, and amounts such as 45% are numbers, so that reading
    them asks for plain ones.
    """
    if _NAMES_A_CODE.search(name):
        return False
    numbers, other = table.numeric_cells(name)
    formatted = table.cells(name).str.contains(_FORMATTED_NUMBER).fill_null(False).to_numpy()
    # A formula's error, such as #DIV/0!, stands where a number should.
    formatted = formatted | table.cells(name).str.contains(_ERROR).fill_null(False).to_numpy()
    kinds = other, np.isfinite(numbers), formatted
    words, plain_numbers, amounts = ((rows * copies).sum() for rows in kinds)
    return bool(words < 0.1 * plain_numbers or amounts > 0.9 * (words + plain_numbers))


def category_codes(table: Table, name: str) -> Ints:
    keys = table.keys(name).fill_null("")
    if table.spellings:
        keys = table.spelling(name).categories(keys)
    known = {key: category_code(key) for key in keys.unique()}
    return keys.replace_strict(known, default=0, return_dtype=pl.Int64).to_numpy()


def category_code(value: str) -> int:
    """A stable number for a category, so that a model can know it without storing it."""
    return int.from_bytes(hashlib.blake2b(plain_label(value).encode(), digest_size=7).digest())


def codes(keys: pl.Series) -> Ints:
    """Number the distinct values in the order in which they first appear."""
    rows = keys.alias("key").to_frame().with_row_index()
    first = rows.select(pl.col("index").min().over("key").rank("dense"))
    return first.to_series().to_numpy().astype(np.int64) - 1
