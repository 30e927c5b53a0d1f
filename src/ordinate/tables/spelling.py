"""How a column spells its numbers and codes: decided from a whole column, and applied by the cell.

Most numbers can be read in one way only. 4.800 and 1,250 have two readings, and so a model saves
which one the fit took: a new row must never be read by what happens to stand beside it.
"""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import polars as pl

Role = Literal["decimal", "thousands", "unclear"]

TWO_READINGS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_SPACES = " '\N{RIGHT SINGLE QUOTATION MARK}"
_THOUSANDS_AND_DECIMAL_MARKS = (",", "."), (".", ","), (_SPACES, ".,")


@dataclass(frozen=True)
class Spelling:
    point: Role | None = None
    """What the point in 4.800 marks. None where no fit has settled that."""
    comma: Role | None = None
    zeros_count: bool = True
    """Whether 05 and 5 are two categories. Spreadsheets drop such zeros."""

    @classmethod
    def of(cls, cells: pl.Series) -> Self:
        """From the cells that were written as text."""
        cells = _normalised(cells.drop_nulls().unique())
        codes = cells.filter(cells.str.contains(r"^\d+$"))
        zeros_count = not without_zeros(codes).is_unique().all()
        return cls(_role(cells, ".", ","), _role(cells, ",", "."), zeros_count)

    def numbers(self, cells: pl.Series) -> pl.Series:
        """Null where a cell is no number, or has two readings that this spelling leaves open."""
        cells = _normalised(cells)
        if cells.str.contains(r",|\d[^\d.]\d|\..*\.").any() or self.point not in (None, "decimal"):
            cells = self._plainly(cells)
        numbers = cells.cast(pl.Float64, strict=False)
        return numbers.set(~numbers.is_finite(), None)

    def categories(self, keys: pl.Series) -> pl.Series:
        return keys if self.zeros_count else without_zeros(keys)

    def _plainly(self, cells: pl.Series) -> pl.Series:
        """With a decimal point, and no marks of thousands."""
        # Programs write decimal points. Other cells can cast doubt on that, and never overrule it.
        point = self.point or ("decimal" if _role(cells, ".", ",") == "decimal" else "unclear")
        cell = pl.first()
        plain = pl.when(cell.str.contains(TWO_READINGS)).then(
            pl.when(cell.str.contains(",", literal=True))
            .then(_read_as(self.comma, ","))
            .otherwise(_read_as(point, "."))
        )
        for thousands, decimal in _THOUSANDS_AND_DECIMAL_MARKS:
            plain = plain.when(cell.str.contains(_grouped(thousands, decimal))).then(  # type: ignore[assignment]
                cell.str.replace_all(f"[{thousands}]", "")
            )
        pointed = plain.otherwise(cell).str.replace(",", ".", literal=True)
        return cells.to_frame().select(pointed).to_series()


Spellings = tuple[tuple[str, Spelling], ...]
"""By the name of the column."""


def to_numbers(cells: pl.Series) -> pl.Series:
    """A whole column's numbers, by its own spelling. Anything else becomes null."""
    return Spelling.of(cells).numbers(cells)


def without_zeros(keys: pl.Series) -> pl.Series:
    return keys.str.replace(r"^0+(\d+)$", "$1")


def _normalised(cells: pl.Series) -> pl.Series:
    return cells.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-", literal=True)


def _grouped(thousands: str, decimal: str) -> str:
    return rf"^[+-]?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([{decimal}]\d+)?$"


def _read_as(role: Role | None, mark: str) -> pl.Expr:
    if role == "thousands":
        return pl.first().str.replace(mark, "", literal=True)
    return pl.first() if role == "decimal" else pl.lit(None, pl.String)


def _role(cells: pl.Series, mark: str, other: str) -> Role:
    """What `mark` does, by the cells that have one reading only."""
    open_ = cells.str.contains(TWO_READINGS)
    clear = cells.filter(~open_)

    def is_decimal(each: str) -> bool:
        return clear.str.contains(rf"^[+-]?[^{each}\p{{L}}]*[{each}]\d+([eE][+-]?\d+)?$").any()

    groups = clear.str.contains(_grouped(mark, other)).any()
    if is_decimal(mark):
        return "unclear" if groups else "decimal"
    if groups:
        return "thousands"
    marked = cells.filter(open_ & cells.str.contains(mark, literal=True))
    if is_decimal(other):
        return "thousands" if len(marked) else "unclear"
    if mark == ",":
        return "unclear"
    whole = clear.filter(clear.str.contains(r"^\d{3,}$")).cast(pl.Float64, strict=False).to_numpy()
    if not len(marked):  # where thousands are usual, a later 4.800 may well be one of them
        return "unclear" if (whole >= 1000).any() else "decimal"
    # A program that pads 1.200 with zeros would write 950.000, and not 950.
    padded = marked.str.ends_with("0").any()
    usual = np.median(marked.cast(pl.Float64).abs().to_numpy())
    return "unclear" if padded and len(whole) and np.median(whole) > 10 * usual else "decimal"
