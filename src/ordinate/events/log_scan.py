"""One pass over an event log, a batch at a time, that keeps only what some row may see."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.arrays import Ints
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.events.moments import Moments
from ordinate.progress import note, progress
from ordinate.tables.table import Table, stacked

_CHANCE = 0.02
_MANY = 20
"""Fewer entities than this may all be new, and have no events yet."""


@dataclass(frozen=True)
class Kept:
    cells: Table
    entity: Ints
    time: Ints


def scan_log(batches: Iterable[Table], entities: pl.Series, latest: Ints, moments: Moments) -> Kept:
    """Keep the events of `entities` that come before each one's `latest` moment."""
    columns = moments.columns
    tally = _Tally(entities)
    names = list(dict.fromkeys([*columns.event, *columns.sessions[1:]]))
    parts, rows = [], []
    lacking: dict[str, dict[str, bool]] = {}
    with progress("Reading the log") as advance:
        for whole in batches:
            entity = tally.entities_in(whole, columns.entities[1])
            batch = whole.take(entity.is_not_null().arg_true().to_numpy())
            known = entity.drop_nulls().to_numpy()
            time = moments.of_events(batch)
            before = np.flatnonzero(time < latest[known])
            tally.count(known[before])
            # A batch of JSON Lines lacks the keys that none of its lines has.
            headers = {name: header for name in names if (header := batch.find(name))}
            lacking[batch.name] = {name: name not in headers for name in names}
            seen = batch.take(before)
            cells = [_compact(seen.frame[h]).alias(name) for name, h in headers.items()]
            frame = pl.DataFrame(cells or [pl.Series(names[0], [None] * len(seen))])
            parts.append(replace(seen, frame=frame, row_numbers=seen.row_numbers.astype(np.int32)))
            rows.append((known[before], time[before]))
            advance(len(whole))
    assert tally.last is not None, "a log always has a first batch"
    for name in names:
        files = [file for file, lacks in lacking.items() if lacks[name]]
        if len(files) == len(lacking):
            tally.last.column(name)
        if files:
            note(f"There is no {quoted(name)} in {listed(files, 3)}, so it is empty there.")
    places, times = map(np.concatenate, zip(*rows, strict=True))
    tally.conclude(moments.clock.span(times))
    return Kept(stacked(parts), places, times)


def places_among(keys: pl.Series, known: pl.Series) -> pl.Series:
    places = pl.Series(np.arange(len(known), dtype=np.int32))
    return keys.replace_strict(known, places, default=None, return_dtype=pl.Int32)


def _compact(cells: pl.Series) -> pl.Series:
    repeats = cells.dtype == pl.String or cells.dtype.is_integer()
    return cells.cast(pl.String).cast(pl.Categorical) if repeats else cells


class _Tally:
    """Whose events the log has, for its limit, its notes, and ids that are spelt in two ways."""

    def __init__(self, entities: pl.Series) -> None:
        self.last: Table | None = None
        self._entities = entities
        self._loose = _loosely(entities)
        self._seen = np.zeros(len(entities), bool)
        self._kept = np.zeros(len(entities), np.int64)
        self._read = self._anonymous = 0
        self._near_misses: list[pl.Series] = []
        self._stranger: str | None = None
        self._files: dict[str, None] = {}

    def entities_in(self, batch: Table, column: str) -> pl.Series:
        keys = batch.keys(column)
        entity = places_among(keys, self._entities)
        self.last = batch
        self._files[batch.name] = None
        self._seen[entity.drop_nulls().to_numpy()] = True
        self._read += len(batch)
        self._anonymous += keys.null_count()
        others = keys.filter(entity.is_null()).drop_nulls().unique(maintain_order=True)
        self._stranger = self._stranger or next(iter(others), None)
        self._near_misses.append(others.filter(_loosely(others).is_in(self._loose.implode())))
        return entity

    def count(self, kept: Ints) -> None:
        self._kept += np.bincount(kept, minlength=len(self._kept))
        if len(kept) and self.last is not None:
            busiest = self._entities[int(self._kept.argmax())]
            what = f"Events of {quoted(busiest)} in {self.last.name}"
            remedy = "Leave out its oldest."
            limits.refuse_over(limits.EVENTS_OF_ONE, int(self._kept.max()), what, remedy)

    def conclude(self, span: str) -> None:
        log = listed(self._files, 2)
        near = pl.concat(self._near_misses)
        doubled = self._loose.is_in(_loosely(near).implode()).to_numpy()
        # Ids that heed case have a few such twins by chance.
        doubtful = doubled if doubled.sum() > _CHANCE * len(doubled) else doubled & ~self._seen
        for key in self._entities.filter(doubtful).head(1):
            other = near.filter(_loosely(near) == _loosely(pl.Series([key]))[0])[0]
            raise OrdinateError(
                f"The table has the entity {quoted(key)}, and {log} has {quoted(other)}.\n"
                "If they are the same, spell them alike. Spreadsheets drop leading zeros."
            )
        if doubled.any():
            note(f"{log}: {quoted(near[0])} is spelt like a row's entity, and taken as another.")
        if self._stranger and len(self._seen) and not self._seen.any():
            problem = f"None of the table's entities, such as {quoted(self._entities[0])}, is in "
            problem += f"{log}, which has {quoted(self._stranger)}."
            if len(self._seen) >= _MANY:
                raise OrdinateError(f"{problem}\nSpell them alike in both, or give the right log.")
            note(problem)
        if self._anonymous:
            note(f"{log}: {self._anonymous:,} events name no entity, and are left out.")
        used = f"{self._kept.sum():,} of {self._read:,} events are used{span}"
        note(f"{log}: {used}. Only those of a row's entity, before its moment, count.")


def _loosely(keys: pl.Series) -> pl.Series:
    return keys.str.to_lowercase().str.strip_chars_start("0")
