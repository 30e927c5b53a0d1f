"""Beyond the accuracy of verdicts on pairs: tastes for a side and for length, raters, a verdict."""

from dataclasses import dataclass

import numpy as np

from ordinate.arrays import Floats, Ints, Mask, distinct, number, ratio
from ordinate.calibration.calibration import Predictions
from ordinate.dataset.subgroups import Subgroups
from ordinate.inputs.inputs import Inputs
from ordinate.scale import A_WINS, B_WINS, TIE, winners
from ordinate.scoring.raters import with_raters
from ordinate.scoring.results import Confusion, Entry, Metrics, Subgroup, Taste
from ordinate.scoring.scorer import Scorer
from ordinate.scoring.verdict import SMALL_SUBGROUP, verdict_of_tasks, verdict_on_pairs


def diagnose_pairs(
    scorer: Scorer, predictions: Predictions, subgroups: Subgroups, inputs: Inputs
) -> Metrics:
    """The scorer's metrics, with all of this under each target. The `inputs` may lack the texts."""
    rated = winners(predictions.rated)
    longer = yardstick = baseline = None
    if inputs.schema.pair:
        longer = _verdicts_by(inputs.by_side(inputs.lengths()[:, -1]))
        yardstick = _yardstick(inputs)
        by_turns = np.where(longer == TIE, np.arange(len(longer)) % 2, longer)
        baseline = np.where(np.isnan(rated), np.nan, by_turns[:, None])
    metrics = scorer.metrics(Predictions(rated, rated), baseline)
    entries = {}
    for place, (name, entry) in enumerate(metrics.targets.items()):
        one = _Target(scorer, place, rated[:, place], longer, yardstick)
        entry = one.described(entry)
        if subgroups:
            entry = entry.plus(subgroups=_by_subgroup(scorer, rated, subgroups, place))
        entries[name] = entry
    return with_raters(metrics.plus(targets=entries), scorer.ratings, predictions)


def _verdicts_by(merits: Ints) -> Floats:
    """From [pairs, 2]."""
    return TIE + np.sign(merits[:, 0] - merits[:, 1]) / 2


def _yardstick(inputs: Inputs) -> Floats | None:
    """Where one text stands in most pairs, the verdicts of a judge that always chooses it."""
    text = inputs.by_side(distinct(inputs.texts[-1])[1])
    counts = np.bincount(text.ravel())
    return _verdicts_by(1 * (text == counts.argmax())) if 2 * counts.max() > len(text) else None


def _by_subgroup(
    scorer: Scorer, rated: Floats, subgroups: Subgroups, place: int
) -> dict[str, dict[str, Subgroup]]:
    def subgroup(rows: Mask) -> Subgroup:
        tally = scorer.tally(np.where(rows[:, None], rated, np.nan))
        figures = scorer.agreement(tally, {}, slice(place, place + 1))
        return Subgroup(**figures.given(), small=figures.n < SMALL_SUBGROUP)

    return {c: {v: subgroup(rows) for v, rows in each.items()} for c, each in subgroups.items()}


@dataclass(frozen=True)
class _Target:
    scorer: Scorer
    place: int
    rated: Floats
    longer: Floats | None
    """The verdicts of a judge that goes by length alone."""
    yardstick: Floats | None

    @property
    def truth(self) -> Floats:
        return winners(self.scorer.ratings.mean[:, self.place])

    def described(self, entry: Entry) -> Entry:
        ratings = self.scorer.ratings
        scored = ~np.isnan(self.truth + self.rated) & (ratings.weight > 0)
        entry = self._on(entry, np.flatnonzero(scored))
        entry = entry.plus(unscored=(~np.isnan(self.truth) & np.isnan(self.rated)).sum())
        if not entry.tasks:
            return entry
        by_task = (rows[scored[rows]] for rows in ratings.rows_by_task)
        cells = list(map(self._on, entry.tasks.values(), by_task, strict=True))
        word, reason = verdict_of_tasks([cell.verdict for cell in cells])
        tasks = dict(zip(entry.tasks, cells, strict=True))
        return entry.plus(tasks=tasks, verdict=word, verdict_reason=reason)

    def _on(self, entry: Entry, rows: Ints) -> Entry:
        target = self.scorer.ratings.targets[self.place]
        scale = target.scales[0]
        cells = 3 * scale.nearest(self.truth[rows]) + scale.nearest(self.rated[rows])
        counts = np.bincount(cells, minlength=9).reshape(3, 3)[::-1, ::-1]
        entry = entry.plus(
            confusion=Confusion(levels=scale.names[::-1], counts=counts.tolist()),
            ties=(self.truth[rows] == TIE).sum(),
            tastes=self._tastes(rows),
        )
        if self.yardstick is not None:
            met = rows[(self.yardstick[rows] != TIE) & (self.truth[rows] != TIE)]
            wins = ratio((self.yardstick == self.truth)[met].sum(), len(met))
            entry = entry.plus(yardstick=number(float(wins)))
        if len(target.items) > len(np.unique(target.items)):
            entry = self._beside_raters(entry, rows)
        word, reason = verdict_on_pairs(entry)
        return entry.plus(verdict=word, verdict_reason=reason)

    def _tastes(self, rows: Ints) -> dict[str, Taste]:
        tastes = {}
        if (self.truth[rows] == B_WINS).any():  # or else the winners were put first afterwards
            tastes["side"] = self._taste(rows, np.full(len(self.rated), A_WINS))
        if self.longer is not None:
            tastes["length"] = self._taste(rows[self.longer[rows] != TIE], self.longer)
        return tastes

    def _taste(self, rows: Ints, favoured: Floats) -> Taste:
        """Of the verdicts that name a winner, the share for the `favoured` text."""
        bootstrap = self.scorer.bootstrap
        weights = self.scorer.ratings.weight[rows, None]

        def share(verdicts: Floats) -> Floats:
            terms = np.column_stack([verdicts == favoured, verdicts != TIE])[rows]
            return ratio(*bootstrap.sums(rows, terms * weights).T)

        model, people = share(self.rated), share(self.truth)
        gap = model - people
        interval = bootstrap.interval(gap, bootstrap.blocks_in(rows))
        shares = {"model": number(model[0]), "people": number(people[0])}
        return Taste(**shares, difference=number(gap[0]), interval=interval)

    def _beside_raters(self, entry: Entry, rows: Ints) -> Entry:
        """On the pairs where two or more raters named a winner."""
        bootstrap = self.scorer.bootstrap
        target = self.scorer.ratings.targets[self.place]
        votes = (target.ratings == each for each in (A_WINS, B_WINS))
        for_a, for_b = (np.bincount(target.items, each, len(self.rated)) for each in votes)
        rows = rows[(for_a + for_b)[rows] > 1]
        count = (for_a + for_b)[rows]
        with_model = for_a * (self.rated == A_WINS) + for_b * (self.rated == B_WINS)
        terms = {
            "human_accuracy": 1 - 2 * (for_a * for_b)[rows] / (count * (count - 1)),
            "single_rater_accuracy": with_model[rows] / count,
        }
        for name, term in terms.items():
            means = ratio(*bootstrap.sums(rows, np.column_stack([term, np.ones(len(rows))])).T)
            intervals = {name: bootstrap.interval(means, bootstrap.blocks_in(rows))}
            entry = entry.plus(**{name: number(means[0])}, intervals=entry.intervals | intervals)
        return entry.plus(n_several=len(rows))
