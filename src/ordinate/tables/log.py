"""Reading an event log a batch at a time, keeping only the events that some row may see."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ordinate import limits
from ordinate.arrays import Floats, Ints
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.progress import note, progress
from ordinate.recipe import Columns, Reading
from ordinate.scale import Scale
from ordinate.tables.frames import Source
from ordinate.tables.histories import Events, Histories, LogSchema, event_code, numbered_runs
from ordinate.tables.inputs import category_codes, holds_numbers
from ordinate.tables.levels import read_names
from ordinate.tables.moments import NEVER, Moments
from ordinate.tables.ratings import Target, codes
from ordinate.tables.read import read_batches
from ordinate.tables.table import Table, plain
from ordinate.tables.times import SECOND, Clock

_BATCH_ROWS = 500_000
_FEW_VALUES = 50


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
        entity = _places(self.moments.entities(table), self.entities).to_numpy()
        start, stop = (np.searchsorted(self.events.entity, entity, s) for s in ("left", "right"))
        moment = self.moments.given(table)
        if column := self.moments.sessions_in(table):
            moment = self._session_starts(table, column, entity)
        elif len(self.events):  # the entity's own end, so that no row depends on another's events
            moment = np.where(moment == NEVER, self.events.time[stop - 1] + 1, moment)
        moment = np.where((start == stop) & (self.moments.given(table) == NEVER), 0, moment)
        whole = Histories(self.events, start, stop, moment)
        return replace(whole, stop=whole.first_from(moment)).trimmed()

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
    schema: LogSchema | Sequence[Target],
) -> Log:
    """Read the events of the rows in `tables`. In a fit, the targets stand in for the schema."""
    assert columns.time, "a recipe with events names their time"
    moments = Moments(columns, Clock(reading.time_format, reading.time_zone))

    def batches() -> Iterator[Table]:
        of_log = reading.model_copy(update={"sheet": None})
        return read_batches(source, of_log, columns.of_the_log(), _BATCH_ROWS, limits.EVENTS)

    moments.clock.settle_order(filter(len, batches()), columns.time)
    moments.settle_order(tables())
    latest = (
        pl.concat(
            pl.DataFrame([moments.entities(t), pl.Series("moment", moments.given(t))])
            for t in tables()
        )
        .group_by("entity")
        .agg(pl.col("moment").max())
        .sort("entity")
    )
    kept, entity, time = _needed(batches(), latest, moments)
    values = {name: _Values.of(kept, name) for name in columns.event}
    if not isinstance(schema, LogSchema):
        schema = _infer_schema(values, schema)
    scales = {name: scale for name, _, scale in schema.outcomes if scale.names}
    frame = {"entity": entity, "time": time}
    if columns.session:
        frame["session"] = _Values.of(kept, columns.sessions[1]).codes()
    name = kept.name
    del kept
    categories = {
        f"c{p}": event_code(values[n].codes()).astype(np.int32)
        for p, n in enumerate(schema.categories)
    }
    numbers = {f"n{p}": values[n].numbers(scales.get(n)) for p, n in enumerate(schema.numbers)}
    labels = tuple(values[n].labels() for n in schema.categories)
    del values
    events = pl.DataFrame(frame | categories | numbers).sort(pl.all())
    starts = pl.DataFrame()
    if columns.session:
        starts = events.group_by("entity", "session").agg(pl.col("time").min())
    arranged = _arranged(events, list(categories), list(numbers), columns.idle_minutes)
    return Log(name, schema, moments, latest["entity"], arranged, starts, labels)


def _needed(
    batches: Iterable[Table], latest: pl.DataFrame, moments: Moments
) -> tuple[Table, Ints, Ints]:
    """The events before their entity's latest moment: their cells, their entity and their time."""
    columns, cutoffs = moments.columns, latest["moment"].to_numpy()
    names = list(dict.fromkeys([*columns.event, *columns.sessions[1:]]))
    frames, rows, found, strangers, read = [], [], set(), [], 0
    seen, counts = np.zeros(len(latest), bool), np.zeros(len(latest), np.int64)
    with progress("Reading the log") as advance:
        for whole in batches:
            keys = whole.required_keys(columns.entities[1], "entity")
            entity = _places(keys, latest["entity"])
            others = keys.filter(entity.is_null()).unique()
            strangers.append(
                others.filter(_loosely(others).is_in(_loosely(latest["entity"]).implode()))
                if len(others)
                else others
            )
            batch = whole.take(entity.is_not_null().arg_true().to_numpy())
            known, time = (
                entity.drop_nulls().to_numpy(),
                moments.clock.read(batch, columns.time or ""),
            )
            seen[known] = True
            before = np.flatnonzero(time < cutoffs[known])
            counts += np.bincount(known[before], minlength=len(counts))
            if len(counts):
                what = f"Events of {quoted(latest['entity'][int(counts.argmax())])} in {whole.name}"
                limits.refuse_over(
                    limits.EVENTS_OF_ONE, counts.max(), what, "Leave out its oldest."
                )
            # A batch of JSON Lines lacks the keys that none of its lines has.
            cells = {name: batch.frame[header] for name in names if (header := batch.find(name))}
            found |= set(cells)
            frames.append(
                pl.DataFrame(
                    [_compact(c[before]).alias(n) for n, c in cells.items()]
                    or [pl.Series(names[0], [None] * len(before))]
                )
            )
            rows.append((known[before], time[before], batch.row_numbers[before].astype(np.int32)))
            read += len(whole)
            advance(len(whole))
    for name in set(names) - found:
        whole.column(name)
    _refuse_near_misses(pl.concat(strangers), latest["entity"].filter(~seen), whole.name)
    entities, times, numbers = map(np.concatenate, zip(*rows, strict=True))
    note(
        f"{whole.name}: {len(times):,} of {read:,} events are kept. "
        "The rest are others', or not before their row's moment."
        if len(times) < read
        else f"{whole.name}: {read:,} events."
    )
    frame = pl.concat(frames, how="diagonal_relaxed")
    return Table(whole.name, frame, numbers, whole.missing), entities, times


def _compact(cells: pl.Series) -> pl.Series:
    plain_value = cells.dtype == pl.String or cells.dtype.is_integer()
    return cells.cast(pl.String).cast(pl.Categorical) if plain_value else cells


def _places(keys: pl.Series, among: pl.Series) -> pl.Series:
    places = pl.Series(np.arange(len(among), dtype=np.int32))
    return keys.replace_strict(among, places, default=None, return_dtype=pl.Int32)


def _loosely(keys: pl.Series) -> pl.Series:
    return keys.str.to_lowercase().str.strip_chars_start("0")


def _refuse_near_misses(strangers: pl.Series, unseen: pl.Series, log: str) -> None:
    for key in unseen.filter(_loosely(unseen).is_in(_loosely(strangers).implode())).head(1):
        other = strangers.filter(_loosely(strangers) == _loosely(pl.Series([key]))[0])[0]
        raise OrdinateError(
            f"The table has the entity {quoted(key)}, and {log} has only {quoted(other)}.\n"
            "If they are the same, spell them alike: a spreadsheet may have dropped leading zeros."
        )


@dataclass(frozen=True)
class _Values:
    """A column as its distinct cells, so that each is parsed once however long the log is."""

    name: str
    distinct: Table
    place: Ints

    @classmethod
    def of(cls, table: Table, name: str) -> "_Values":
        table.take(np.arange(0)).cells(name)  # refuses lists and objects
        cells = table.frame[name]
        first = cells.arg_unique().to_numpy()
        distinct = replace(table, frame=cells.to_frame()).take(first)
        return cls(name, distinct, codes(cells).astype(np.int32))

    def codes(self) -> Ints:
        return category_codes(self.distinct, self.name)[self.place]

    def labels(self) -> dict[int, str]:
        hashes = event_code(category_codes(self.distinct, self.name)).tolist()
        return dict(zip(hashes, self.distinct.keys(self.name).fill_null(""), strict=True))

    def numbers(self, named: Scale | None) -> Floats:
        if named:
            return read_names(self.distinct, self.name, named).astype(np.float32)[self.place]
        return self.distinct.numbers(self.name).clip(-1e30, 1e30).astype(np.float32)[self.place]


def _infer_schema(values: dict[str, _Values], targets: Sequence[Target]) -> LogSchema:
    """Whole numbers may be amounts or codes. Where that is unclear, they serve as both."""
    by_name = {plain(target.name): place for place, target in enumerate(targets)}
    categories, numbers, outcomes, described = [], [], [], []
    for name, column in values.items():
        kinds = ["categories"]
        if (place := by_name.get(plain(name))) is not None:
            scale = targets[place].scales[0]
            low, high = targets[place].range
            outcomes.append((name, place, replace(scale, low=low, high=high)))
            kinds = ["earlier outcomes"]
        elif holds_numbers(column.distinct, name, np.bincount(column.place)):
            distinct = column.distinct.numbers(name)
            few = 2 < np.isfinite(distinct).sum() <= _FEW_VALUES and not np.nansum(distinct % 1)
            kinds = ["numbers", "categories"] if few else ["numbers"]
        categories += [name] * ("categories" in kinds)
        numbers += [name] * (kinds != ["categories"])
        described.append(f"{name} ({' and '.join(kinds)})")
    note(f"Events: {listed(described, most=40)}.")
    return LogSchema(tuple(categories), tuple(numbers), tuple(outcomes))


def _arranged(
    events: pl.DataFrame, categories: list[str], numbers: list[str], idle_minutes: float
) -> Events:
    entity, time = events["entity"].to_numpy(), events["time"].to_numpy()
    if "session" in events:
        session = events["session"].to_numpy()
    else:
        session = np.cumsum(np.diff(time, prepend=time[:1]) > idle_minutes * 60 * SECOND)

    def matrix(names: list[str], kind: type) -> NDArray[Any]:
        return events.select(names).to_numpy() if names else np.empty((len(events), 0), kind)

    return Events(
        entity,
        time,
        numbered_runs(entity, session),
        matrix(categories, np.int32),
        matrix(numbers, np.float32),
    )
