"""Any history as a row of counts, rates, recencies and trends.

Every figure is a difference of running totals, so a row costs the same however long its history
is, and however many rows share it. The totals are integers: in floats, rounding would let one
entity's events move another's figures.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain, starmap

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors, ratio
from ordinate.events.histories import Events, Histories, numbered_runs
from ordinate.events.times import DAY
from ordinate.features.vocabulary import commonest, places_in

_COUNTED_VALUES = 24
"""Of each column of categories, this many get figures of their own."""
_MOST_ITEMS = 20_000
_ITEM_PRIOR = 5
_WINDOW_SHARES = (0.1, 0.3, 0.6)
"""The recent windows hold about these shares of the events, whatever the log's pace."""
_LATEST = 4
_TICKS = 2**20
_SAMPLE = 200_000


def learn_aggregates(histories: Histories) -> Tensors:
    """What the figures need from the training rows: windows, units and how others did on items."""
    histories = histories.trimmed()
    events = histories.events
    rows = np.flatnonzero(histories.lengths)[:_SAMPLE]
    depths = histories.lengths[rows, None] * np.linspace(0.05, 0.95, 10)
    picks = histories.start[rows, None] + depths.astype(int)
    ages = histories.moment[rows, None] - histories.events.time[picks]
    windows = np.quantile(ages, _WINDOW_SHARES) if len(rows) else np.zeros(len(_WINDOW_SHARES))
    given = [column[~np.isnan(column)].astype(float) for column in events.numbers.T]
    state: Tensors = {
        "windows": windows.astype(np.int64),
        "centres": np.array([each.mean() if len(each) else 0 for each in given]),
        "units": np.array(
            [np.abs(each - each.mean()).mean() or 1 if len(each) else 1 for each in given]
        ),
    }
    numbers = _standard(events, state)
    latest = np.full(len(events) + 1, np.iinfo(np.int64).min)
    filled = histories.lengths > 0
    np.maximum.at(latest, histories.start[filled], _landmarks(histories)[filled])
    days_old = (latest[_firsts(events)] - events.time) / DAY
    for column, codes in enumerate(events.categories.T):
        known = commonest(codes, events.entity, _MOST_ITEMS)
        place = places_in(known, codes)
        total = partial(np.bincount, place, minlength=len(known) + 1)
        usual = [total(np.nan_to_num(v)) / (total(~np.isnan(v)) + _ITEM_PRIOR) for v in numbers]
        state[f"values_{column}"] = known
        usual_age = np.bincount(place, days_old) / np.bincount(place)
        state[f"age_{column}"] = np.append(usual_age[: len(known)], [np.nan])
        state[f"usual_{column}"] = np.array(usual, np.float32).reshape(len(numbers), len(known) + 1)
    return state


def aggregates(histories: Histories, items: Mapping[int, Ints], state: Tensors) -> Floats:
    """[rows, figures], NaN where undefined.

    `items` gives, for a column of the log's categories, the value that each row is about.
    """
    figures = chain.from_iterable(_figures(histories.trimmed(), items, state))
    return np.column_stack([each.astype(np.float32, copy=False) for each in figures])


def sources(histories: Histories, items: Mapping[int, Ints], state: Tensors) -> Ints:
    """For each figure, the column of categories that it comes from, or -1."""
    none = np.arange(0)
    groups = _figures(histories.take(none).trimmed(), dict.fromkeys(items, none), state)
    widths = [np.column_stack(list(each)).shape[1] for each in groups]
    return np.repeat(np.arange(len(widths)) - 1, widths)


def _figures(
    histories: Histories, items: Mapping[int, Ints], state: Tensors
) -> Iterator[Iterator[Floats | Ints]]:
    """Those of the whole log, and then those of each column of categories."""
    events = histories.events
    start = histories.start
    stop = histories.stop
    windows = [histories.first_from(histories.moment - each) for each in state["windows"]]
    numbers = _standard(events, state)
    first_middle_last = np.column_stack([start, (start + stop) // 2, stop - 1])
    days_since = _days_since(histories, first_middle_last, histories.lengths[:, None])
    age = (events.time - events.time[_firsts(events)]) / DAY
    age_at_landmark = days_since[:, 0] - (histories.moment - _landmarks(histories)) / DAY

    def overall() -> Iterator[Floats | Ints]:
        yield days_since
        yield from _activity(histories, windows)
        for values in numbers:
            yield from _amounts(values, start, stop, windows)

    def of_column(column: int, codes: Ints) -> Iterator[Floats | Ints]:
        known = state[f"values_{column}"]
        usual = state[f"usual_{column}"]
        place = places_in(known, codes)
        due = age + state[f"age_{column}"][place]
        yield from _against_others(histories, numbers, usual[:, place], due, age_at_landmark)
        wanted = np.tile(known[:_COUNTED_VALUES], (len(start), 1))
        if column in items:
            wanted = np.column_stack([wanted, items[column]])
            yield usual[:, places_in(known, items[column])].T
        yield from _by_value(histories, codes, wanted, numbers, windows[1])

    yield overall()
    yield from starmap(of_column, enumerate(events.categories.T))


def _landmarks(histories: Histories) -> Ints:
    """The time in each row's course by which it is early or late."""
    return histories.moment if histories.began is None else histories.began


def _against_others(
    histories: Histories, numbers: list[Floats], usual: Floats, due: Floats, elapsed: Floats
) -> Iterator[Floats]:
    """How much higher than others on the same items, and how much later: in all, and by number."""
    start, stop = histories.start, histories.stop
    for values, of_items in zip(numbers, usual, strict=True):
        yield _Totals.of(values - of_items).mean(start, stop)
    for values in (due, *numbers):
        yield _Totals.of(np.where(np.isnan(values), np.nan, due)).mean(start, stop) - elapsed


def _by_value(
    histories: Histories, codes: Ints, wanted: Ints, numbers: list[Floats], recent: Ints
) -> Iterator[Floats | Ints]:
    """A column's variety, and the count, share, recency and means of each `wanted` value.

    Sorted by value and then by place, one value's events in one history are again a range.
    """
    start, stop = histories.start, histories.stop
    keys = np.sort(codes.astype(np.int64) << 32 | np.arange(len(codes)))
    order = keys & (2**32 - 1)
    novel = np.zeros(len(codes) + 1, np.int64)
    runs = numbered_runs(keys >> 32, histories.events.entity[order])
    novel[order + 1] = np.diff(runs, prepend=-1)
    distinct = np.cumsum(novel)
    yield from (distinct[stop] - distinct[edge] for edge in (start, recent))
    edges = (wanted.astype(np.int64) << 32 | edge[:, None] for edge in (start, recent, stop))
    low, lately, high = (np.searchsorted(keys, each.T).T for each in edges)
    yield from (high - low, high - lately, ratio(high - low, histories.lengths[:, None]))
    yield _days_since(histories, np.append(order, [0])[high - 1], high - low)
    for values in numbers:
        yield _Totals.of(values[order]).mean(low, high)


def _days_since(histories: Histories, places: Ints, counts: Ints) -> Floats:
    times = np.append(histories.events.time, [0])[places]
    return np.where(counts > 0, (histories.moment[:, None] - times) / DAY, np.nan)


def _activity(histories: Histories, windows: list[Ints]) -> Iterator[Floats | Ints]:
    """Events and sessions: in all, in each recent window, and as shares, which show the trend."""
    start, stop = histories.start, histories.stop
    session = np.append(histories.events.session, [0])
    events = np.column_stack([stop - edge for edge in (start, *windows)])
    sessions = np.column_stack([session[stop - 1] - session[at] + 1 for at in (start, *windows)])
    sessions *= events > 0
    yield from (events, sessions, ratio(events, sessions))
    yield from (ratio(each[:, 1:], each[:, :1]) for each in (events, sessions))


def _amounts(
    values: Floats, start: Ints, stop: Ints, windows: list[Ints]
) -> Iterator[Floats | Ints]:
    totals = _Totals.of(values)
    mean = totals.mean(start, stop)
    trend = totals.mean(windows[-1], stop) - totals.mean(start, windows[-1])
    yield from (totals.count(start, stop), mean, trend)
    yield from (totals.mean(edge, stop) for edge in windows)
    yield np.sqrt(np.maximum(_Totals.of(values**2).mean(start, stop) - mean**2, 0))
    given = np.append(values[~np.isnan(values)], [np.nan])
    places = totals.counts[stop, None] - 1 - np.arange(_LATEST)
    latest = given[np.where(places >= totals.counts[start, None], places, -1)]
    yield from (latest[:, :2], np.fmin.reduce(latest, axis=1), np.fmax.reduce(latest, axis=1))


@dataclass(frozen=True)
class _Totals:
    counts: Ints
    sums: Ints

    @classmethod
    def of(cls, values: Floats) -> _Totals:
        counts, sums = np.zeros((2, len(values) + 1), np.int64)
        missing = np.isnan(values)
        np.cumsum(~missing, out=counts[1:])
        np.cumsum((np.where(missing, 0, values) * _TICKS).astype(np.int64), out=sums[1:])
        return cls(counts, sums)

    def count(self, start: Ints, stop: Ints) -> Ints:
        return self.counts[stop] - self.counts[start]

    def mean(self, start: Ints, stop: Ints) -> Floats:
        return ratio(self.sums[stop] - self.sums[start], self.count(start, stop)) / _TICKS


def _firsts(events: Events) -> Ints:
    """For each event, its entity's first."""
    runs = numbered_runs(events.entity)
    return np.flatnonzero(np.diff(runs, prepend=-1))[runs]


def _standard(events: Events, state: Tensors) -> list[Floats]:
    columns = zip(events.numbers.T, state["centres"], state["units"], strict=True)
    return [
        ((v - np.float32(mid)) / np.float32(unit)).clip(-1000, 1000) for v, mid, unit in columns
    ]
