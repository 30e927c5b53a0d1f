"""Beyond the score: raters, confusions, subgroups, length, and a verdict for each target."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.arrays import Floats, Ints, Mask
from ordinate.decoders.calibration import Predictions
from ordinate.errors import quoted
from ordinate.metrics.raters import rater_figures, rater_terms
from ordinate.scale import Scale
from ordinate.tables.ratings import codes
from ordinate.tables.table import Table, plain
from ordinate.trust.scorer import Json, Scorer, number
from ordinate.trust.verdict import TOO_FEW, verdict

SMALL_SUBGROUP = 50
_LENGTH_BANDS = 5
_MOST_BINS = 11
_BINS = 8

Subgroups = dict[str, dict[str, Mask]]
"""By column and by value, its items."""


def read_subgroups(items: Table, columns: Sequence[str]) -> Subgroups:
    subgroups: Subgroups = {}
    for column in map(items.column, columns):
        keys = items.keys(column).fill_null("(empty)")
        limits.refuse_over(
            limits.SUBGROUPS,
            keys.n_unique(),
            f"Values of --subgroup {quoted(column)}",
            "Merge them into bands.",
        )
        code = codes(keys.replace({key: plain(key) for key in keys.unique()}))
        names = pl.Series(keys[np.unique(code, return_index=True)[1]]).to_list()
        subgroups[column] = {name: code == names.index(name) for name in sorted(names)}
    return subgroups


def diagnose(
    scorer: Scorer,
    predictions: Predictions,
    subgroups: Subgroups,
    lengths: Ints | None,
    **others: Floats,
) -> Json:
    """The scorer's metrics, with all of this under each target. `lengths` are the rated texts'."""
    metrics, ratings = scorer.metrics(predictions, **others), scorer.ratings
    tallies = {
        (column, value): scorer.tally(np.where(rows[:, None], predictions.rated, np.nan))
        for column, values in subgroups.items()
        for value, rows in values.items()
    }
    for place, target in enumerate(ratings.targets):
        entry = metrics["targets"][target.name]
        one = _Target(scorer, place, predictions.raw[:, place], predictions.rated[:, place])
        one.describe(entry)
        gaps = one.standardised_gaps()
        for (column, value), tally in tallies.items():
            figures = scorer.entry(tally, {}, slice(place, place + 1), slice(None)) | one.mean(
                gaps, subgroups[column][value]
            )
            figures["small"] = figures["n"] < SMALL_SUBGROUP
            entry.setdefault("subgroups", {}).setdefault(column, {})[value] = figures
        if lengths is not None:
            entry["by_length"] = [
                {
                    "from": int(lengths[rows].min()),
                    "to": int(lengths[rows].max()),
                    **one.mean(gaps, rows),
                }
                for rows in _bands(lengths, one.scored)
            ]
    return metrics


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

    @property
    def truth(self) -> Floats:
        return self.scorer.ratings.mean[:, self.place]

    @property
    def scored(self) -> Mask:
        return ~np.isnan(self.truth + self.rated) & (self.scorer.ratings.weight > 0)

    def by_task(self) -> list[Ints]:
        scored = self.scored
        return [rows[scored[rows]] for rows in self.scorer.ratings.rows_by_task]

    def describe(self, entry: Json) -> None:
        target = self.scorer.ratings.targets[self.place]
        cells = list(entry.get("tasks", {"": entry}).values())
        if len(target.items) > len(np.unique(target.items)):
            self._beside_raters(entry, cells)
        for cell, rows, scale in zip(cells, self.by_task(), target.scales, strict=True):
            cell["confusion"] = _confusion(self.truth[rows], self.rated[rows], scale)
            if len(rows) > 1 and (spread := self.truth[rows].std(ddof=1)):
                cell["smd"] = float((self.rated - self.truth)[rows].mean() / spread)
            cell |= verdict(cell, self.scorer.metric, self.truth[rows])
        entry["unscored"] = int((~np.isnan(self.truth) & np.isnan(self.rated)).sum())
        if "tasks" in entry:
            words = [cell["verdict"] for cell in cells]
            counts = ", ".join(f"{words.count(word)} {word}" for word in sorted(set(words)))
            worst = next(word for word in ("weak", TOO_FEW, "usable") if word in words)
            entry |= {
                "verdict": worst,
                "verdict_reason": f"As its worst task. Of the tasks: {counts}.",
            }

    def _beside_raters(self, entry: Json, cells: list[Json]) -> None:
        target, bootstrap = self.scorer.ratings.targets[self.place], self.scorer.bootstrap
        several = np.bincount(target.items, minlength=len(self.truth)) > 1
        by_task = self.by_task()
        figures = rater_figures(np.array([self._rater_sums(rows) for rows in by_task]))
        for place, (each, rows) in enumerate(
            zip([*cells, entry], [*by_task, np.concatenate(by_task)], strict=True)
        ):
            each["n_several"] = int(several[rows].sum())
            for name, values in figures.items():
                of_tasks = values if each is entry else values[[place]]
                figure = np.ma.masked_invalid(of_tasks).mean(axis=0).filled(np.nan)
                each[name] = number(figure[0])
                each["intervals"][name] = bootstrap.interval(
                    figure, bootstrap.blocks_in(rows[several[rows]])
                )
                if each[name] is None:
                    each.setdefault(
                        "reason", "too few rows have several ratings, or they do not vary"
                    )

    def standardised_gaps(self) -> Floats:
        """Each row's z-score among its task's predictions, less that among its ratings."""
        gaps = np.full(len(self.truth), np.nan)
        for rows in (each for each in self.by_task() if len(each) > 1):
            model, people = (
                (each - each.mean()) / (each.std(ddof=1) or 1)
                for each in (self.rated[rows], self.truth[rows])
            )
            gaps[rows] = model - people
        return gaps

    def mean(self, gaps: Floats, among: Mask) -> Json:
        rows = np.flatnonzero(among & ~np.isnan(gaps))
        weights = self.scorer.ratings.weight[rows]
        total, mass = self.scorer.bootstrap.sums(
            rows, np.column_stack([gaps[rows] * weights, weights])
        ).T
        means = total / np.where(mass > 0, mass, np.nan)
        interval = self.scorer.bootstrap.interval(means, self.scorer.bootstrap.blocks_in(rows))
        difference = (
            (self.rated - self.truth)[rows] @ weights / weights.sum() if len(rows) else np.nan
        )
        return {"smd": number(means[0]), "smd_interval": interval, "difference": number(difference)}

    def _rater_sums(self, rows: Ints) -> Floats:
        target = self.scorer.ratings.targets[self.place]
        given = np.isin(target.items, rows)
        item = np.searchsorted(rows, target.items[given])
        return self.scorer.bootstrap.sums(
            rows, rater_terms(item, target.ratings[given], self.raw[rows], self.rated[rows])
        )


def _confusion(truth: Floats, predicted: Floats, scale: Scale) -> Json:
    """Counts of [human level][predicted level]. A long or continuous scale is cut into bins."""
    if 0 < len(scale.levels) <= _MOST_BINS or scale.names:
        names, bins = list(scale.names or (f"{level:.3g}" for level in scale.levels)), scale
    else:
        edges = np.linspace(scale.low, scale.high, _BINS + 1)
        names = [f"{low:.3g} to {high:.3g}" for low, high in pairwise(edges)]
        bins = Scale.of_levels((edges[:-1] + edges[1:]) / 2)
    cells = bins.nearest(truth) * len(names) + bins.nearest(predicted)
    return {
        "levels": names,
        "counts": np.bincount(cells, minlength=len(names) ** 2).reshape(len(names), -1).tolist(),
    }
