"""An event log as sorted arrays, from which any batch of a table gets its histories."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ordinate import limits
from ordinate.arrays import Ints
from ordinate.events.histories import Events, Histories, LogSchema, event_code, numbered_runs
from ordinate.events.log_columns import LogColumn, infer_schema
from ordinate.events.log_scan import Kept, places_among, scan_log
from ordinate.events.moments import NEVER, Moments
from ordinate.events.silence import note_silence
from ordinate.events.times import SECOND, Clock
from ordinate.io.read import read_batches
from ordinate.progress import note
from ordinate.ratings.ratings import Target
from ordinate.settings.sections import Columns, Reading
from ordinate.sources import Source
from ordinate.tables.categories import category_codes
from ordinate.tables.table import Table

_BATCH_ROWS = 500_000


@dataclass(frozen=True)
class Log:
    name: str
    schema: LogSchema
    moments: Moments
    entities: pl.Series
    """The keys of the entities that were asked for. Their places are `Events.entity`."""
    events: Events
    session_starts: pl.DataFrame
    labels: tuple[dict[int, str], ...]
    """For each column of categories, the spelling of each code."""

    def histories(self, table: Table) -> Histories:
        entity = places_among(self.moments.entities(table), self.entities).to_numpy()
        start, stop = (np.searchsorted(self.events.entity, entity, s) for s in ("left", "right"))
        moment = self.moments.given(table)
        if column := self.moments.sessions_in(table):
            moment = self._session_starts(table, column, entity)
        ends = np.zeros(len(table), np.int64)  # the entity's own, so that no row depends on another
        ends[start < stop] = self.events.time[stop[start < stop] - 1] + 1
        whole = Histories(self.events, start, stop, np.where(moment == NEVER, ends, moment))
        whole = replace(whole, began=self.moments.starts(table, whole.moment))
        return whole.at(whole.moment).trimmed()

    def at_every_moment(self, histories: Histories) -> Histories:
        """Each row of `histories` once for each moment of the schedule. They share their events."""
        assert histories.began is not None
        moments = self.moments.scheduled(histories.began, self.moments.columns.schedule)
        rows = np.arange(len(moments)).repeat(moments.shape[1])
        return histories.take(rows).at(moments.ravel())

    def _session_starts(self, table: Table, column: str, entity: Ints) -> Ints:
        table.required_keys(column, "session")
        rows = pl.DataFrame({"entity": entity, "session": category_codes(table, column)})
        starts = rows.join(self.session_starts, rows.columns, "left", maintain_order="left")["time"]
        if starts.has_nulls():
            problem = f"is no session of this row's entity in {self.name}, so it has no start"
            remedy = "Add the session's first event to the log, or give the moments with --as-of."
            raise table.mistake(starts.is_null().to_numpy(), column, problem, remedy)
        return starts.to_numpy()


def read_log(
    source: Source,
    tables: Callable[[], Iterable[Table]],
    columns: Columns,
    reading: Reading,
    schema: LogSchema | None = None,
    targets: Sequence[Target] = (),
) -> Log:
    """Read the events of the rows in `tables`. A fit has no `schema` yet, and gives its targets."""
    moments = Moments(columns, Clock(reading.time_format, reading.time_zone))

    def batches() -> Iterator[Table]:
        of_log = reading.changed(sheet=None)
        expected = columns.of_the_log()
        return read_batches(source, of_log, expected, _BATCH_ROWS, limits.EVENTS, "the log")

    if schema is None:
        moments.settle_order(filter(len, batches()), tables())
    given = ([moments.entities(t), pl.Series("moment", moments.given(t))] for t in tables())
    rows = pl.concat(map(pl.DataFrame, given))
    if span := moments.clock.span(rows["moment"].filter(rows["moment"] < NEVER).to_numpy()):
        note(f"The rows' {'last ' * bool(columns.every)}moments were read{span}.")
    entities, latest = rows.group_by("entity").agg(pl.col("moment").max()).sort("entity")
    kept = scan_log(batches(), entities, latest.to_numpy(), moments)
    note_silence(kept.cells.name, kept.entity, kept.time, latest.to_numpy(), moments.clock)
    cells = {name: LogColumn.of(kept.cells, name) for name in columns.event}
    schema = schema or replace(infer_schema(cells, targets), has_start=bool(columns.start))
    cells = {name: each.spelt(schema.spellings) for name, each in cells.items()}
    labels = tuple(cells[name].labels() for name in schema.categories)
    events, starts = _sorted(kept, cells, schema, columns)
    return Log(kept.cells.name, schema, moments, entities, events, starts, labels)


def _sorted(
    kept: Kept, cells: dict[str, LogColumn], schema: LogSchema, columns: Columns
) -> tuple[Events, pl.DataFrame]:
    """The events, and the start of each named session."""
    scales = {name: scale for name, _, scale in schema.outcomes}
    arrays: dict[str, Any] = {"entity": kept.entity, "time": kept.time}
    if columns.session:
        arrays["session"] = LogColumn.of(kept.cells, columns.sessions[1]).codes()
    for name in schema.categories:
        arrays[f"category {name}"] = event_code(cells[name].codes()).astype(np.int32)
    for name in schema.numbers:
        arrays[f"number {name}"] = cells[name].numbers(scales.get(name))
    frame = pl.DataFrame(arrays).sort(pl.all())
    del arrays  # a long log fills much of the memory
    starts = pl.DataFrame()
    entity = frame["entity"].to_numpy()
    time = frame["time"].to_numpy()
    if columns.session:
        session = frame["session"].to_numpy()
        starts = frame.group_by("entity", "session").agg(pl.col("time").min())
    else:
        session = np.cumsum(np.diff(time, prepend=time[:1]) > columns.idle_minutes * 60 * SECOND)

    def matrix(prefix: str, kind: type) -> NDArray[Any]:
        chosen = frame.select(pl.selectors.starts_with(prefix))
        return chosen.to_numpy() if chosen.width else np.empty((len(frame), 0), kind)

    values = matrix("category", np.int32), matrix("number", np.float32)
    return Events(entity, time, numbered_runs(entity, session), *values), starts
