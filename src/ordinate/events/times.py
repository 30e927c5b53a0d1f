"""Dates and times as people write them, to microseconds since 1970 in UTC."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from ordinate.arrays import Ints, Mask
from ordinate.errors import OrdinateError, quoted
from ordinate.progress import note
from ordinate.tables.mixed import as_text
from ordinate.tables.spelling import Spelling, to_numbers
from ordinate.tables.table import Table

SECOND = 1_000_000
DAY = 86_400 * SECOND
ORDERS = {
    "day-first": ("%d %m %Y", "%d %m %y", "%d %b %y"),
    "month-first": ("%m %d %Y", "%m %d %y", "%d %b %y"),
    "year-first": ("%y %m %d", "%y %b %d"),
}
UNITS = {
    "excel": DAY,
    "days": DAY,
    "hours": 3600 * SECOND,
    "minutes": 60 * SECOND,
    "seconds": SECOND,
    "milliseconds": 1000,
}
_EVIDENT = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d")
_PARTS = (
    r"^(?<date>.+?)(?:(?:[Tt:]|,? +(?:at )?)(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-6][0-9](?:[.,][0-9]+)?))? ?(?:(?<half>[AaPp])\.?[Mm]\.?)? ?"
    r"(?<zone>(?:[Zz]|UTC|GMT)?(?:[+-][0-9]{1,2}(?::?[0-9]{2})?)?))?$"
)
_IN_FIGURES = r"^([0-9]{1,2}[/\-. ] ?[0-9]{1,2}[/\-. ] ?[0-9]{2,4})\b"
_COMPACT = "%Y%m%d%H", "%y%m%d%H%M", "%y%m%d%H%M%S"
_USUAL_UNIX_TIMES = 0.3e9 * SECOND, 1.99e9 * SECOND
"""1979 to 2033. Outside them, digits that also spell a date are as likely to be that."""
_ROUNDED = r"^[0-9][.,][0-9]{1,6}E\+[0-9]+$"
FIRST_UNIX_TIME = 10**8 * SECOND
_ZONE = r"(Z|[+-][0-9]{2}:?[0-9]{2})\s*$"
_COMMONEST = {
    "%Y-%m-%dT%H:%M:%S%.fZ": 0,
    "%Y-%m-%d %H:%M:%S%.f": None,
    "%Y-%m-%dT%H:%M:%S%.f": None,
}
"""Formats that polars reads ten times as fast as `_PARTS`, each with its offset from UTC."""


class Times(NamedTuple):
    utc: Ints
    since_midnight: Ints
    """On the clock that each was written by."""
    is_date: Mask
    """Those that were written with no hour."""


@dataclass
class Clock:
    """Reads all the times of one fit or prediction, so that they can be compared."""

    format: str | None = None
    """One of `ORDERS` or `UNITS`, or a strptime format."""
    zone: str | None = None
    """The time zone of times that name none."""
    _examples: dict[str, str] = field(default_factory=dict)

    def settle_order(self, tables: Iterable[Table], column: str) -> None:
        """Learn what comes first in a date, from the first dates that leave only one order."""
        possible = set(ORDERS)
        for table in tables:
            if self.format or table.frame[table.column(column)].dtype.is_temporal():
                return
            dates = table.cells(column).str.extract(_IN_FIGURES).drop_nulls()
            if dates.is_empty():
                return
            for date in dates.unique(maintain_order=True):
                possible = (possible & _readings(date, None).keys()) or possible
                if len(possible) == 1:
                    self.format = possible.pop()
                    note(f"{table.name}: dates are read {self.format}, as {date} shows.")
                    return

    def read(self, table: Table, column: str) -> Times:
        series = table.frame[table.column(column)]
        if series.dtype in (pl.Datetime, pl.Date):
            local, offset = _of_dates(series)
        elif series.dtype == pl.Duration:
            local = series.dt.total_microseconds()
            offset = _always(0, series)
        else:
            local, offset = self._of_cells(table.cells(column))
        if local.has_nulls():
            raise self._unreadable(table, column, local.is_null())
        if self.zone and offset.has_nulls():
            offset = offset.fill_null(self._offsets(local))
        since_midnight = (local % DAY).to_numpy()
        is_date = np.full(len(local), series.dtype == pl.Date)
        if not series.dtype.is_temporal() and (midnight := since_midnight == 0).any():
            cells = table.cells(column)
            is_utc = (offset == 0).fill_null(False).to_numpy()
            is_date = midnight & ~cells.str.contains(":").to_numpy() & ~is_utc
        self._check_kinds(table, column, local, offset)
        return Times((local - offset.fill_null(0)).to_numpy(), since_midnight, is_date)

    def span(self, times: Ints) -> str:
        """The first and last of some times, for a user to see whether they were read rightly."""
        if not len(times) or "count" in self._examples:
            return ""
        first, last = np.array([times.min(), times.max()], "datetime64[us]").astype("datetime64[m]")
        zone = " UTC" * bool(self._examples.keys() & {"local", "UTC"})
        return f", at {first}{zone}" if first == last else f", from {first} to {last}{zone}"

    def later(self, times: Ints, by: int) -> Ints:
        """Whole days keep the hour on the wall, also where the clocks change in between."""
        if not self.zone or by % DAY or "count" in self._examples:
            return times + by
        zoned = pl.Series(times).cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(self.zone)
        local = _of_dates(zoned)[0] + by
        return (local - self._offsets(local)).to_numpy()

    def _offsets(self, local: pl.Series) -> pl.Series:
        """In `zone`. The hour that the clocks skip has the offset of the day before."""

        def at(times: pl.Series) -> pl.Series:
            zoned = times.cast(pl.Datetime("us")).dt.replace_time_zone(
                self.zone, ambiguous="latest", non_existent="null"
            )
            return times - zoned.dt.epoch("us")

        return at(local).fill_null(at(local - DAY))

    def _of_cells(self, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
        """What the clock on the wall showed, and its offset from UTC where that is given."""
        local, offset = (pl.repeat(None, len(cells), dtype=pl.Int64, eager=True) for _ in range(2))
        readers = self._as_declared, _as_commonest, _as_digits, self._as_numbers, self._as_written
        for reader in readers:
            unread = local.is_null() & cells.is_not_null()
            if unread.any():
                read = reader(cells.filter(unread))
                for column, values in zip((local, offset), read, strict=True):
                    column.scatter(unread.arg_true(), values)
        return local, offset

    def _as_declared(self, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
        if "%" not in (self.format or "") or self.format == "%s":
            return _always(None, cells), _always(None, cells)
        format = (self.format or "").replace(".%f", "%.f")  # Python's spelling, and chrono's
        try:
            # The zone is read apart, because polars would convert to UTC and forget it.
            has_zone = re.search("%[:#]?z", format)
            zone = cells.str.extract(_ZONE) if has_zone else pl.Series([""] * len(cells))
            times = _by_format(cells, format)
        except pl.exceptions.PolarsError as error:
            raise OrdinateError(
                f"--time-format {self.format} is no usable format.\nWrite it like %d/%m/%Y %H:%M."
            ) from error
        offsets = {each: _offset(each) for each in zone.drop_nulls().unique()}
        offset = zone.replace_strict(offsets, default=None, return_dtype=pl.Int64)
        times = times.set(times.dt.year() < 1000, None)  # %Y takes 24 for the year 24
        return times.dt.epoch("us") + offset.fill_null(0), offset

    def _as_numbers(self, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
        numbers = Spelling().numbers(cells).set(cells.str.contains(_ROUNDED), None).to_numpy()
        if self.format in UNITS:
            unit = np.full(len(cells), float(UNITS[self.format]))
        else:  # a count since 1970 shows its unit by its size, from 1973 on
            sizes = [numbers >= size for size in (1e17, 1e14, 1e11, 1e8)]
            unit = np.select(sizes, [1e-3, 1, 1000, SECOND], np.nan)
            first, last = _USUAL_UNIX_TIMES
            odd = np.flatnonzero((numbers * unit < first) | (numbers * unit > last))
            unit[odd[_spell_dates(cells[odd]).to_numpy()]] = np.nan
        if self.format == "excel":  # days since 1899 on the wall's clock, good to a millisecond
            times = pl.Series(np.round((numbers - 25569) * unit, -3), nan_to_null=True)
            return times.cast(pl.Int64, strict=False), _always(None, cells)
        times = pl.Series(np.round(numbers * unit), nan_to_null=True).cast(pl.Int64, strict=False)
        return times, _always(0, cells)

    def _as_written(self, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
        parts = cells.str.normalize("NFKC").str.extract_groups(_PARTS).struct.unnest()
        order = self._order
        days = {date: _midnight(date, order) for date in parts["date"].drop_nulls().unique()}
        offsets = {zone: _offset(zone) for zone in parts["zone"].drop_nulls().unique()}
        hour = pl.col("hour").cast(pl.Int64)
        half = pl.col("half").str.to_lowercase()
        hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
        second = pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0)
        clock = (hour * 60 + pl.col("minute").cast(pl.Int64)) * 60 + second
        clock = (clock.fill_null(0) * SECOND).round().cast(pl.Int64)
        local, offset = parts.select(
            pl.col("date").replace_strict(days, default=None, return_dtype=pl.Int64)
            + pl.when(clock <= DAY).then(clock),
            pl.col("zone").replace_strict(offsets, default=None, return_dtype=pl.Int64),
        )
        return local, offset

    @property
    def _order(self) -> str | None:
        if self.format in ORDERS:
            return self.format
        first = re.match(r"%-?([dmy]).*%-?[dm]", self.format or "")
        return first and next(order for order in ORDERS if order[0] == first[1])

    def _unreadable(self, table: Table, column: str, unread: pl.Series) -> OrdinateError:
        cell = table.cells(column).filter(unread).head(1)
        date = cell.str.extract(_PARTS)[0] or ""
        problem = "is not a time"
        remedy = "Correct it, or give --time-format, like %d/%m/%Y %H:%M."
        if cell.has_nulls():
            remedy = "Fill it in, or delete the row."
        elif cell.str.contains(_ROUNDED).any():
            problem = "was rounded by a spreadsheet"
            remedy = "Export the times with all digits."
        elif _spell_dates(cell).any():
            problem = "could be a date or a count of seconds"
            remedy = "Give --time-format, like %Y%m%d%H or seconds."
        elif not to_numbers(cell).has_nulls():
            problem = "is a time with no unit"
            remedy = f"Give --time-format {'|'.join(UNITS)}, or one like %y%m%d."
        elif (readings := _readings(date, None)) and _midnight(date, self._order) is None:
            orders = sorted({day: order for order, day in reversed(readings.items())}.values())
            parts = " or the ".join(order.removesuffix("-first") for order in orders)
            problem = f"could have the {parts} first"
            if self._order:
                problem = f"is not {self._order}, as the other dates are"
            remedy = f"Give --time-format {' or '.join(orders)}, or write dates like 2024-03-01."
        return table.mistake(unread.to_numpy(), column, problem, remedy)

    def _check_kinds(self, table: Table, column: str, local: pl.Series, offset: pl.Series) -> None:
        """Refuse times that cannot be set beside each other: the wrong guess would leak."""
        count = (offset == 0).fill_null(False) & (local < FIRST_UNIX_TIME)
        seen = self._examples
        kinds = {
            "count": count,
            "date": ~count,
            "none": offset.is_null(),
            "UTC": offset == 0,
            "local": offset != 0,
        }
        for kind, rows in kinds.items():
            if kind not in seen and rows.any():
                seen[kind] = example(table, column, rows.fill_null(False).to_numpy())
                is_mixed = seen.keys() >= {"none", "UTC"} and "count" not in seen
                if is_mixed and kind in ("none", "UTC"):
                    note(f"{seen['none']} has no time zone, and is taken as UTC. See --time-zone.")
        if seen.keys() >= {"count", "date"}:
            raise OrdinateError(
                f"{seen['count']} is a count, and {seen['date']} a date, so it is unclear which "
                "came first.\n"
                "Write the log's times and the moments in the same way; a spreadsheet's counts "
                "are --time-format=excel."
            )
        if seen.keys() >= {"local", "none"}:
            raise OrdinateError(
                f"{seen['local']} has a time zone, and {seen['none']} has none, so it is unclear "
                "which came first.\n"
                "Name the zone of times that have none, like --time-zone=Europe/Paris or UTC."
            )


def example(table: Table, column: str, rows: Mask) -> str:
    first = table.take(np.flatnonzero(rows)[:1])
    return f"{quoted(as_text(first.frame[first.column(column)])[0])} in {table.name}"


def _always(value: int | None, like: pl.Series) -> pl.Series:
    return pl.repeat(value, len(like), dtype=pl.Int64, eager=True)


def _of_dates(dates: pl.Series) -> tuple[pl.Series, pl.Series]:
    if getattr(dates.dtype, "time_zone", None) is None:
        return dates.dt.epoch("us"), _always(None, dates)
    local = dates.dt.replace_time_zone(None).dt.epoch("us")
    return local, local - dates.dt.epoch("us")


def _as_commonest(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    cells = cells.set(~cells.str.contains(r"^[0-9]{4}-"), None)  # chrono takes 01-02-03 for year 1
    for format, offset in _COMMONEST.items():
        if not cells.head(1).str.to_datetime(format, strict=False).has_nulls():
            times = cells.str.to_datetime(format, strict=False, time_unit="us", cache=False)
            return times.dt.epoch("us"), _always(offset, cells)
    return _always(None, cells), _always(None, cells)


def _as_digits(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """202403141504 and 20240314150400. As Unix times these would lie in 1976 and 2611."""
    others = ~cells.str.contains(r"^(19|20)[0-9]{10}([0-9]{2})?$")
    digits = cells.set(others, None).str.pad_end(14, "0")
    return _of_dates(digits.str.to_datetime("%Y%m%d%H%M%S", strict=False, time_unit="us"))


def _by_format(cells: pl.Series, format: str) -> pl.Series:
    if "%H" in format and "%M" not in format:  # polars reads no hour without its minutes
        cells = cells + " 00"
        format = f"{format} %M"
    return cells.str.to_datetime(format, strict=False, time_unit="us")


def _spell_dates(cells: pl.Series) -> pl.Series:
    """The cells of digits alone, such as 2024061010, that are also a date with its hour."""
    digits = cells.set(~cells.str.contains(r"^[0-9]{10}([0-9]{2})?$"), None)
    spell = pl.repeat(False, len(cells), eager=True)
    for format in _COMPACT:
        spell |= _by_format(digits, format).is_not_null()
    return spell


def _midnight(date: str, order: str | None) -> int | None:
    """The start of a written day. With no `order`, None unless all orders give the same."""
    days = set(_readings(date, order).values())
    return days.pop() if len(days) == 1 else None


@lru_cache(100_000)
def _readings(date: str, order: str | None) -> dict[str, int]:
    """The start of a written day, by each order in which it is one: `order`, or else any."""
    words = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b", "", date.lower())
    words = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", words.replace("sept ", "sep "))
    orders = [order] if order else list(ORDERS)
    if not order and re.fullmatch(r"\d\d?\. ?\d\d?\. ?\d+", words):
        orders.remove("month-first")  # no country writes it with dots
    words = " ".join(re.findall(r"[^\W_]+", words))

    def parsed(formats: Iterable[str]) -> int | None:
        for format in formats:
            try:
                return (datetime.strptime(words, format) - datetime(1970, 1, 1)).days * DAY
            except ValueError:
                continue
        return None

    days = {each: parsed((*_EVIDENT, *ORDERS[each])) for each in orders}
    return {each: day for each, day in days.items() if day is not None}


def _offset(zone: str) -> int | None:
    if match := re.search(r"([+-])(\d\d?):?(\d\d)?$", re.sub(r"\b(\d)(\d\d)$", r"0\1\2", zone)):
        return int(f"{match[1]}1") * (int(match[2]) * 60 + int(match[3] or 0)) * 60 * SECOND
    return 0 if zone else None
