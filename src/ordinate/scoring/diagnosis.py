"""Beyond the score: raters, confusions, subgroups, length, and a verdict for each target."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ordinate.arrays import Floats, Ints, Mask, number, ratio
from ordinate.calibration.calibration import Predictions
from ordinate.dataset.subgroups import Subgroups
from ordinate.metrics.raters import rater_figures, rater_terms
from ordinate.ratings.cuts import cuts_of
from ordinate.scale import Scale
from ordinate.scoring.raters import with_raters
from ordinate.scoring.results import Confusion, Entry, Gap, LengthBand, Metrics, Subgroup
from ordinate.scoring.scorer import Scorer, Tally
from ordinate.scoring.sorting import with_cuts, with_means
from ordinate.scoring.verdict import SMALL_SUBGROUP, verdict, verdict_of_moments, verdict_of_tasks

_LENGTH_BANDS = 5
_MOST_BINS = 11
_BINS = 8


def diagnose(
    scorer: Scorer,
    predictions: Predictions,
    subgroups: Subgroups,
    lengths: Ints | None,
    cuts: Mapping[str, str],
    baseline: Floats | None = None,
) -> Metrics:
    """The scorer's metrics, with all of this under each target. `lengths` are the rated texts'."""
    metrics = scorer.metrics(predictions, baseline)
    tallies = {
        (column, value): scorer.tally(np.where(rows[:, None], predictions.rated, np.nan))
        for column, values in subgroups.items()
        for value, rows in values.items()
    }
    entries = {}
    for place, (name, entry) in enumerate(metrics.targets.items()):
        one = _Target(
            scorer, place, predictions.raw[:, place], predictions.rated[:, place], cuts.get(name)
        )
        entry = one.described(entry)
        if subgroups:
            by_column = {
                column: {v: one.subgroup(tallies[column, v], rows) for v, rows in values.items()}
                for column, values in subgroups.items()
            }
            entry = entry.plus(subgroups=by_column)
        if lengths is not None:
            bands = [one.band(rows, lengths[rows]) for rows in _bands(lengths, one.scored)]
            entry = entry.plus(by_length=bands)
        entries[name] = entry
    metrics = with_means(metrics.plus(targets=entries), list(entries.values()))
    if metrics.moments:
        moments = {
            name: with_means(each, [entry.moments[name] for entry in entries.values()])
            for name, each in metrics.moments.items()
        }
        metrics = metrics.plus(moments=moments)
    ratings = scorer.ratings
    return with_raters(metrics, ratings.once or ratings, predictions.take(ratings.last_moments))


def _bands(lengths: Ints, scored: Mask) -> list[Mask]:
    shares = np.linspace(0, 1, _LENGTH_BANDS + 1)[1:-1]
    band = np.searchsorted(np.quantile(lengths[scored], shares) if scored.any() else [], lengths)
    return [scored & (band == each) for each in np.unique(band[scored])]


@dataclass(frozen=True)
class _Target:
    scorer: Scorer
    place: int
    raw: Floats
    rated: Floats
    cut: str | None

    @property
    def truth(self) -> Floats:
        return self.scorer.ratings.mean[:, self.place]

    @property
    def scored(self) -> Mask:
        return ~np.isnan(self.truth + self.rated) & (self.scorer.ratings.weight > 0)

    @cached_property
    def by_task(self) -> list[Ints]:
        scored = self.scored
        return [rows[scored[rows]] for rows in self.scorer.ratings.rows_by_task]

    def described(self, entry: Entry) -> Entry:
        """With its raters' figures, its confusions and its verdict; and so are its tasks."""
        target = self.scorer.ratings.targets[self.place]
        parts = entry.tasks or entry.moments
        cells = list(parts.values()) or [entry]
        if len(target.items) > len(np.unique(target.items)):
            sums = np.array([self._rater_sums(rows) for rows in self.by_task])
            cells = list(map(self._beside_raters, cells, sums[:, None], self.by_task, strict=True))
            if parts:
                rows = np.concatenate(self.by_task) if entry.tasks else self.by_task[-1]
                entry = self._beside_raters(entry, sums, rows)
        cells = list(map(self._judged, cells, self.by_task, target.scales, strict=True))
        unscored = (
            ~np.isnan(self.truth) & np.isnan(self.rated)
        ).sum() // self.scorer.ratings.repeats
        if not parts:
            return cells[0].plus(unscored=unscored)
        entry = with_means(entry, cells).plus(unscored=unscored)
        parts = dict(zip(parts, cells, strict=True))
        if entry.tasks:
            word, reason = verdict_of_tasks([cell.verdict for cell in cells])
            return entry.plus(tasks=parts, verdict=word, verdict_reason=reason)
        word, reason = verdict_of_moments(parts)
        return entry.plus(moments=parts, verdict=word, verdict_reason=reason)

    def subgroup(self, tally: Tally, rows: Mask) -> Subgroup:
        figures = self.scorer.agreement(tally, {}, slice(self.place, self.place + 1))
        is_small = figures.n < SMALL_SUBGROUP
        return Subgroup(**figures.given(), **self._gap(rows).given(), small=is_small)

    def band(self, rows: Mask, lengths: Ints) -> LengthBand:
        return LengthBand(shortest=lengths.min(), longest=lengths.max(), **self._gap(rows).given())

    def _judged(self, cell: Entry, rows: Ints, scale: Scale) -> Entry:
        truth = self.truth[rows]
        cell = cell.plus(confusion=_confusion(truth, self.rated[rows], scale))
        if len(rows) > 1 and (spread := truth.std(ddof=1)):
            cell = cell.plus(smd=(self.rated[rows] - truth).mean() / spread)
        given = np.array([truth, self.raw[rows], self.rated[rows]])
        cell = with_cuts(cell, cuts_of(scale, truth, self.cut), self.scorer, rows, given)
        word, reason = verdict(cell, self.scorer.metric, truth)
        return cell.plus(verdict=word, verdict_reason=reason)

    def _beside_raters(self, entry: Entry, sums: Floats, rows: Ints) -> Entry:
        """`sums` has the `_rater_sums` of each of the entry's tasks."""
        bootstrap = self.scorer.bootstrap
        rows = rows[self._has_several[rows]]
        intervals = dict(entry.intervals)
        figures: dict[str, Any] = {}
        for name, by_task in rater_figures(sums).items():
            values = np.ma.masked_invalid(by_task).mean(axis=0).filled(np.nan)
            figures[name] = number(values[0])
            intervals[name] = bootstrap.interval(values, bootstrap.blocks_in(rows))
        if None in figures.values() and not entry.reason:
            figures["reason"] = "too few rows have several ratings, or they do not vary"
        return entry.plus(n_several=len(rows), intervals=intervals, **figures)

    @cached_property
    def _has_several(self) -> Mask:
        items = self.scorer.ratings.targets[self.place].items
        return np.bincount(items, minlength=len(self.truth)) > 1

    @cached_property
    def _standardised_gaps(self) -> Floats:
        """Each row's z-score among its task's predictions, less that among its ratings."""
        gaps = np.full(len(self.truth), np.nan)
        for rows in (each for each in self.by_task if len(each) > 1):
            both = self.rated[rows], self.truth[rows]
            model, people = ((each - each.mean()) / (each.std(ddof=1) or 1) for each in both)
            gaps[rows] = model - people
        return gaps

    def _gap(self, among: Mask) -> Gap:
        bootstrap = self.scorer.bootstrap
        rows = np.flatnonzero(among & ~np.isnan(self._standardised_gaps))
        weights = self.scorer.ratings.weight[rows]
        terms = np.column_stack([self._standardised_gaps[rows] * weights, weights])
        means = ratio(*bootstrap.sums(rows, terms).T)
        errors = (self.rated - self.truth)[rows]
        interval = bootstrap.interval(means, bootstrap.blocks_in(rows))
        difference = number(float(errors @ weights) / weights.sum()) if len(rows) else None
        return Gap(smd=number(means[0]), smd_interval=interval, difference=difference)

    def _rater_sums(self, rows: Ints) -> Floats:
        target = self.scorer.ratings.targets[self.place]
        given = np.isin(target.items, rows)
        item = np.searchsorted(rows, target.items[given])
        terms = rater_terms(item, target.ratings[given], self.raw[rows], self.rated[rows])
        return self.scorer.bootstrap.sums(rows, terms)


def _confusion(truth: Floats, predicted: Floats, scale: Scale) -> Confusion:
    """Counts of [human level][predicted level]. A long or continuous scale is cut into bins."""
    if 0 < len(scale.levels) <= _MOST_BINS or scale.names:
        names = list(scale.names or (f"{level:.3g}" for level in scale.levels))
        bins = scale
    else:
        edges = np.linspace(scale.low, scale.high, _BINS + 1)
        names = [f"{low:.3g} to {high:.3g}" for low, high in pairwise(edges)]
        bins = Scale.of_levels((edges[:-1] + edges[1:]) / 2)
    cells = bins.nearest(truth) * len(names) + bins.nearest(predicted)
    counts = np.bincount(cells, minlength=len(names) ** 2).reshape(len(names), -1)
    return Confusion(levels=names, counts=counts.tolist())
