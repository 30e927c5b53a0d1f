"""Ragged histories as flat arrays of events and sessions, with no padding.

The published network fills every absent place of a sessions-by-events grid with a blank event.
Blanks of one session are all alike, and so are blank sessions, so here one stands for them all and
carries their number as its weight. The network then computes just what it would on the grid.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ordinate.arrays import Floats, Ints, Mask, Tensors, evenly
from ordinate.events.histories import Histories, LogSchema, ranges
from ordinate.events.times import SECOND
from ordinate.features.store import FeatureStore
from ordinate.features.vocabulary import commonest, places_in
from ordinate.members.history.settings import HistorySettings

BLANK = 0
_MOST_VALUES = 5000
_PAIRED_VALUES = 64
"""In a column of at most this many values, the step from the last event's is a category too."""
_SAMPLED_ROWS = 500


class Packed(NamedTuple):
    categories: Ints
    """[events, columns] of rows in one embedding table."""
    numbers: Floats
    outcomes: Floats
    """[events, targets], from 0 to 1. NaN where an event is no outcome."""
    event_weight: Floats
    session_of_event: Ints
    session_weight: Floats
    recency: Ints
    """Each session's place from the latest, from 1; `BLANK` for a blank one."""
    row_of_session: Ints


class Selection(NamedTuple):
    """The sessions that some rows keep, oldest first within each row."""

    row: Ints
    start: Ints
    stop: Ints
    recency: Ints
    cut: Mask
    """For each row, whether it lost any event."""


@dataclass(frozen=True)
class Packer:
    settings: HistorySettings
    schema: LogSchema
    histories: Histories
    items: Mapping[int, Ints]
    """For a column of the log's categories, the value that each row is about."""

    @classmethod
    def of(cls, settings: HistorySettings, store: FeatureStore) -> Self:
        inputs = store.inputs
        assert inputs.schema.log and inputs.histories  # noqa: PT018
        return cls(settings, inputs.schema.log, inputs.histories, store.items())

    def select(self, rows: Ints) -> Selection:
        histories = self.histories.take(rows)
        most = self.settings.sessions
        session = histories.events.session
        if not len(session):
            nothing = np.empty(0, np.int64)
            return Selection(nothing, nothing, nothing, nothing, np.zeros(len(rows), bool))
        first = session[histories.start.clip(max=len(session) - 1)]
        count = (session[histories.stop - 1] - first + 1) * (histories.lengths > 0)
        kept = np.minimum(count, most)
        row = np.repeat(np.arange(len(rows)), kept)
        place = ranges(np.zeros_like(kept), kept)
        oldest = {"first": most, "last": 0, "ends": most // 2}[self.settings.keep]
        skipped = (count - kept)[row] * (place >= oldest)
        chosen = (first[row] + place + skipped).astype(session.dtype)
        stop = np.minimum(np.searchsorted(session, chosen, "right"), histories.stop[row])
        start = np.maximum(np.searchsorted(session, chosen), stop - self.settings.events)
        cut = np.bincount(row, stop - start, len(rows)) < histories.lengths
        return Selection(row, start, stop, kept[row] - place, cut)

    def learn(self, rows: Ints) -> Tensors:
        events = self.histories.take(rows).trimmed().events
        state: Tensors = {
            f"values_{column}": commonest(codes, events.entity, _MOST_VALUES)
            for column, codes in enumerate(events.categories.T)
        }
        state["units"] = np.array([_usual_size(column) for column in events.numbers.T], np.float32)
        sample = rows[evenly(len(rows), _SAMPLED_ROWS)]
        numbers = self._numbers(sample, self.select(sample), state)
        given = [column[~np.isnan(column)] for column in numbers.T]
        state["means"] = np.array([each.mean() if len(each) else 0 for each in given], np.float32)
        spreads = [each.std() if len(each) and np.ptp(each) else 1 for each in given]
        return state | {"spreads": np.array(spreads, np.float32)}

    def table_sizes(self, state: Tensors) -> list[int]:
        """The embedding rows of each column of categories. Its last is for unknown values."""
        sizes = [len(state[f"values_{c}"]) + 1 for c in range(len(self.schema.categories))]
        return sizes + [size**2 for size in sizes if size <= _PAIRED_VALUES]

    def pack(self, rows: Ints, state: Tensors) -> Packed:
        kept = self.select(rows)
        events = self.histories.events
        lengths = kept.stop - kept.start
        places = ranges(kept.start, lengths)
        session = np.repeat(np.arange(len(lengths)), lengths)
        row = rows[kept.row[session]]
        numbers = (self._numbers(rows, kept, state) - state["means"]) / state["spreads"]
        numbers = numbers.clip(-6, 6)
        same_item = [events.categories[places, c] == codes[row] for c, codes in self.items.items()]
        given = ~np.isnan(events.numbers[places])
        outcomes = np.empty((len(places), len(self.schema.outcomes)), np.float32)
        for values, (name, _, scale) in zip(outcomes.T, self.schema.outcomes, strict=True):
            given_values = events.numbers[places, self.schema.numbers.index(name)]
            values[:] = (given_values - scale.low) / scale.span
        packed = Packed(
            self._categories(places, row, state),
            np.column_stack([np.nan_to_num(numbers), given, *same_item]).astype(np.float32),
            outcomes.clip(0, 1),
            np.ones(len(places), np.float32),
            session,
            np.ones(len(lengths), np.float32),
            kept.recency,
            kept.row,
        )
        return self._with_blanks(packed, len(rows)) if self.settings.absent == "blank" else packed

    def _categories(self, places: Ints, row: Ints, state: Tensors) -> Ints:
        events = self.histories.events
        sizes = self.table_sizes(state)
        # Nothing says which of two simultaneous events came first.
        is_later = events.time[places] > events.time[places - 1]
        follows = (places > self.histories.start[row]) & is_later
        own, steps = [], []
        for column, codes in enumerate(events.categories.T):
            known = state[f"values_{column}"]
            own.append(places_in(known, codes[places]))
            if sizes[column] <= _PAIRED_VALUES:
                last = np.where(follows, places_in(known, codes[places - 1]), len(known))
                steps.append(last * sizes[column] + own[-1])
        ids = np.array(own + steps, np.int64).reshape(len(sizes), len(places)).T
        return np.ascontiguousarray(ids + BLANK + 1 + np.cumsum([0, *sizes])[:-1])

    def _numbers(self, rows: Ints, kept: Selection, state: Tensors) -> Floats:
        """Each event's own numbers, its age, its gap and its place in its session."""
        events = self.histories.events
        lengths = kept.stop - kept.start
        places = ranges(kept.start, lengths)
        row = rows[np.repeat(kept.row, lengths)]
        time = events.time[places]
        age = ((self.histories.moment[row] - time) / SECOND).astype(np.float32)
        gap = np.where(places > self.histories.start[row], time - events.time[places - 1], np.nan)
        to_go = np.repeat(kept.stop, lengths) - places
        length = np.repeat(lengths, lengths)
        timing = np.log1p(age), np.sqrt(age), np.log1p(gap / SECOND), to_go / length, np.log(length)
        own = np.arcsinh(events.numbers[places] / state["units"])
        return np.column_stack([own, *timing]).astype(np.float32)

    def _with_blanks(self, packed: Packed, rows: int) -> Packed:
        spare = self.settings.sessions - np.bincount(packed.row_of_session, minlength=rows)
        short = np.flatnonzero(spare)
        sessions = len(packed.recency) + len(short)
        absent = self.settings.events - np.bincount(packed.session_of_event, minlength=sessions)
        unfilled = np.flatnonzero(absent)

        def padded(values: NDArray[Any], count: int, filler: float) -> NDArray[Any]:
            more = np.full((count, *values.shape[1:]), filler, values.dtype)
            return np.concatenate([values, more])

        return Packed(
            padded(packed.categories, len(unfilled), BLANK),
            padded(packed.numbers, len(unfilled), 0),
            padded(packed.outcomes, len(unfilled), np.nan),
            np.append(packed.event_weight, absent[unfilled].astype(np.float32)),
            np.append(packed.session_of_event, unfilled),
            np.append(packed.session_weight, spare[short].astype(np.float32)),
            padded(packed.recency, len(short), BLANK),
            np.append(packed.row_of_session, short),
        )


def _usual_size(values: Floats) -> float:
    sizes = np.abs(values[~np.isnan(values) & (values != 0)])
    return float(np.median(sizes)) if len(sizes) else 1
