"""Each row's history, as a range of one sorted array of events. Rows of one entity share it."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordinate.arrays import Floats, Ints, Mask
from ordinate.scale import Scale
from ordinate.tables.spelling import Spellings


@dataclass(frozen=True)
class LogSchema:
    """The `--event` columns by their kind. One of whole numbers can be of both kinds."""

    categories: tuple[str, ...]
    numbers: tuple[str, ...]
    outcomes: tuple[tuple[str, int, Scale], ...] = ()
    """The `numbers` that are earlier outcomes, with their target's place and scale."""
    spellings: Spellings = ()
    has_start: bool = False
    """Whether each row says when its course began."""


@dataclass(frozen=True)
class Events:
    """Sorted by entity, then by time, then by content, so that a log's row order means nothing."""

    entity: Ints
    time: Ints
    session: Ints
    """Rises by one where a session opens."""
    categories: Ints
    """[events, columns] of `event_code`s."""
    numbers: Floats
    """[events, columns], NaN where empty."""

    def __len__(self) -> int:
        return len(self.time)

    def arrays(self) -> list[NDArray[Any]]:
        return [getattr(self, each.name) for each in fields(self)]

    def take(self, places: Ints | Mask) -> Events:
        entity, time, session, categories, numbers = (array[places] for array in self.arrays())
        return Events(entity, time, numbered_runs(session), categories, numbers)


@dataclass(frozen=True)
class Histories:
    events: Events
    start: Ints
    stop: Ints
    """Each row's first event at or after its moment. Nothing may read from here on."""
    moment: Ints
    began: Ints | None = None
    """When each row's course began, if `--start` says."""

    @property
    def lengths(self) -> Ints:
        return self.stop - self.start

    @property
    def elapsed(self) -> Ints:
        assert self.began is not None
        return self.moment - self.began

    def take(self, rows: Ints) -> Histories:
        began = None if self.began is None else self.began[rows]
        return Histories(self.events, self.start[rows], self.stop[rows], self.moment[rows], began)

    def at(self, moment: Ints) -> Histories:
        """As they were at moments that are no later than their own."""
        return replace(self, stop=self.first_from(moment), moment=moment)

    def trimmed(self) -> Histories:
        """The same histories, without the events that are in none of them."""
        starts, place = np.unique(np.where(self.lengths > 0, self.start, -1), return_inverse=True)
        longest = np.zeros(len(starts), np.int64)
        np.maximum.at(longest, place, self.lengths)
        start = (np.cumsum(longest) - longest)[place]
        events = self.events.take(ranges(starts, longest))
        return replace(self, events=events, start=start, stop=start + self.lengths)

    def without(self, dropped: Mask) -> Histories:
        kept_before = np.concatenate([[0], np.cumsum(~dropped)])
        events = self.events.take(~dropped)
        return replace(
            self, events=events, start=kept_before[self.start], stop=kept_before[self.stop]
        )

    def followed_by(self, more: Histories) -> Histories:
        size = len(self.events)
        entity = more.events.entity + self.events.entity.max(initial=0) + 1
        session = more.events.session + self.events.session.max(initial=-1) + 1
        later = replace(more.events, entity=entity, session=session)
        arrays = zip(self.events.arrays(), later.arrays(), strict=True)
        events = Events(*map(np.concatenate, arrays))
        start = np.append(self.start, more.start + size)
        stop = np.append(self.stop, more.stop + size)
        began = (
            None if self.began is None else np.concatenate([self.began, more.moment - more.elapsed])
        )
        return Histories(events, start, stop, np.append(self.moment, more.moment), began)

    def count(self, chosen: Mask) -> Ints:
        """How many of each row's events are among the chosen."""
        before = np.cumsum(np.append([False], chosen))
        return before[self.stop] - before[self.start]

    def ends(self, column: int) -> tuple[Floats, Floats]:
        """Each row's first and last value in a column of numbers; NaN where it has none."""
        (places,) = np.nonzero(~np.isnan(self.events.numbers[:, column]))
        values = np.append(self.events.numbers[places, column], [np.nan])
        low, high = np.searchsorted(places, self.start), np.searchsorted(places, self.stop)
        return values[np.where(low < high, low, -1)], values[np.where(low < high, high - 1, -1)]

    def first_from(self, times: Ints) -> Ints:
        """Each row's first event at or after its entry of `times`, by bisection."""
        low, high = self.start.copy(), self.stop.copy()
        while len(rows := np.flatnonzero(low < high)):
            middle = (low[rows] + high[rows]) // 2
            earlier = self.events.time[middle] < times[rows]
            low[rows[earlier]] = middle[earlier] + 1
            high[rows[~earlier]] = middle[~earlier]
        return low


def event_code(category: Any) -> Any:
    """A `category_code` cut to 31 bits, which halves the memory of a long log."""
    return category & (2**31 - 1)


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Every place in each of several ranges.

    >>> ranges(np.array([5, 0]), np.array([2, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    shifts: Ints = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return shifts + np.arange(len(shifts))


def numbered_runs(*columns: NDArray[Any]) -> Ints:
    """Number, from 0, the runs over which all the columns stay the same."""
    changes = np.zeros(len(columns[0]), bool)
    for column in columns:
        changes[1:] |= column[1:] != column[:-1]
    return np.cumsum(changes, dtype=np.int32)
