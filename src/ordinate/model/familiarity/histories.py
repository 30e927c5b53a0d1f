"""Signs in a row's history: its kinds of event, its age, and its numbers."""

from collections.abc import Iterator

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors, ratio
from ordinate.events.histories import Events, Histories
from ordinate.events.times import SECOND
from ordinate.features.novelty import unknown_shares
from ordinate.features.store import FeatureStore
from ordinate.features.vocabulary import commonest, places_in
from ordinate.model.familiarity.cells import number_signs
from ordinate.model.familiarity.check import MAIN, MINOR, Check, Graded, Rare, Signs

_MOST_VALUES = 20_000
_NEARLY_ALWAYS = 0.98
_YOUNG = 1 / 3
_LEEWAY = 1.25


class EventKinds(Check):
    """The share of the events that have a new value, in each of the log's columns of categories."""

    name = "event_kinds"
    about = "have new kinds of event"

    def profile(self, store: FeatureStore, rows: Ints) -> Tensors:
        events = _histories(store, rows).events
        known = (commonest(codes, events.entity, _MOST_VALUES) for codes in events.categories.T)
        return {f"values_{column}": values for column, values in enumerate(known)}

    def signs(self, store: FeatureStore, rows: Ints, profile: Tensors) -> Iterator[Signs]:
        for shares in unknown_shares(_histories(store, rows), profile).T:
            yield Graded(shares, MINOR)


class Age(Check):
    """A moment too early or too late: the time since the first event, and since the last.

    The date itself is no sign, since a model is meant for later cohorts.
    """

    name = "age"
    about = "have a history that is too young, too old or long idle"

    def profile(self, store: FeatureStore, rows: Ints) -> Tensors:
        age, _ = _age_and_idleness(_histories(store, rows))
        return {"usual": np.median(age, keepdims=True)}

    def signs(self, store: FeatureStore, rows: Ints, profile: Tensors) -> Iterator[Signs]:
        age, idleness = _age_and_idleness(_histories(store, rows))
        yield Graded(-np.cbrt(age), 2 * MAIN, has_units=True)
        yield Graded(np.cbrt(np.column_stack([age, idleness])), 2 * MINOR, has_units=True)
        # In a small table, a few late starters would hide how rare so young a history is.
        yield Rare((age < _YOUNG * profile["usual"])[:, None])


class Progress(Check):
    """A moment that lies well before or after all those that were learned."""

    name = "progress"
    about = "are much earlier or later in their course than the model learned"

    def profile(self, store: FeatureStore, rows: Ints) -> Tensors:
        elapsed = store.inputs.histories_of(rows).elapsed
        return {"range": np.array([elapsed.min() / _LEEWAY, elapsed.max() * _LEEWAY])}

    def signs(self, store: FeatureStore, rows: Ints, profile: Tensors) -> Iterator[Signs]:
        elapsed = store.inputs.histories_of(rows).elapsed
        yield Rare((elapsed != elapsed.clip(*profile["range"]))[:, None])


class EventNumbers(Check):
    """Each column's lowest, mean and highest number, judged as features are; and new gaps."""

    name = "event_numbers"
    about = "have events that lack their usual numbers"

    def profile(self, store: FeatureStore, rows: Ints) -> Tensors:
        """For each column of numbers, the kinds of event that nearly always have one."""
        events = _histories(store, rows).events
        profile: Tensors = {}
        for column, codes in enumerate(_kinds(events)):
            known = commonest(codes, events.entity, _MOST_VALUES)
            place = places_in(known, codes)
            for number, values in enumerate(events.numbers.T):
                filled = np.bincount(place, ~np.isnan(values), len(known) + 1)
                usually = filled >= _NEARLY_ALWAYS * np.bincount(place, minlength=len(filled))
                profile[f"filled_{column}_{number}"] = known[usually[:-1]]
        return profile

    def signs(self, store: FeatureStore, rows: Ints, profile: Tensors) -> Iterator[Signs]:
        histories = _histories(store, rows)
        kinds = _kinds(histories.events)
        log = store.inputs.schema.log
        assert log
        for number, values in enumerate(histories.events.numbers.T):
            weight = MAIN / histories.events.numbers.shape[1]
            yield from number_signs(
                _summaries(histories, values), weight, [log.numbers[number]] * 3
            )
            expected = np.zeros(len(values), bool)
            for column, codes in enumerate(kinds):
                expected |= np.isin(codes, profile[f"filled_{column}_{number}"])
            gaps = histories.count(expected & np.isnan(values))
            yield Rare(np.column_stack([gaps > 0, gaps > histories.count(expected) / 2]))


def _histories(store: FeatureStore, rows: Ints) -> Histories:
    return store.inputs.histories_of(rows).trimmed()


def _age_and_idleness(histories: Histories) -> tuple[Floats, Floats]:
    """The seconds from each row's first event to its moment, and from its last.

    Where a course has a start, they are shares of the time since then.
    """
    times = np.append(histories.events.time, [0])  # an empty history has no event to point at
    first, last = times[histories.start], times[histories.stop - 1]
    since = histories.moment - np.array([first, last])
    if histories.began is None:
        age, idleness = since / SECOND
    else:
        age, idleness = ratio(since, histories.elapsed, 1).clip(max=1)
    return age, idleness


def _kinds(events: Events) -> list[Ints]:
    """The columns of categories. A log with none has one kind of event."""
    return list(events.categories.T) or [np.zeros(len(events), np.int32)]


def _summaries(histories: Histories, values: Floats) -> Floats:
    """[rows, 3]: the lowest, mean and highest of each row's values; NaN where it has none."""
    # `reduceat` also works through what lies between two histories. In order, that is little.
    order = np.argsort(histories.start)
    edges = np.column_stack([histories.start, histories.stop])[order].ravel()
    padded = np.append(values, [np.nan]).astype(float)
    summaries = np.empty((len(order), 3))
    summaries[order, 0] = np.fmin.reduceat(padded, edges)[::2]
    summaries[order, 1] = np.add.reduceat(np.nan_to_num(padded), edges)[::2]
    summaries[order, 2] = np.fmax.reduceat(padded, edges)[::2]
    counts = histories.count(~np.isnan(values))
    summaries[:, 1] /= np.maximum(counts, 1)
    summaries[counts == 0] = np.nan
    return summaries
