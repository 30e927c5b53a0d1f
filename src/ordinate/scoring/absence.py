"""The figures without the rows that have no events. Those are easy, and flatter a score."""

from ordinate.arrays import Mask
from ordinate.calibration.calibration import Predictions
from ordinate.scoring.diagnosis import diagnose
from ordinate.scoring.results import Entry, Metrics, WithHistory
from ordinate.scoring.scorer import Scorer


def with_histories(
    metrics: Metrics, scorer: Scorer, predictions: Predictions, has_events: Mask
) -> Metrics:
    """With `with_history` under each target and each of its moments, where any row has none."""
    if has_events.all():
        return metrics
    cuts = {name: cut for name, entry in metrics.targets.items() if (cut := _cut_of(entry))}
    others = diagnose(scorer, predictions.without(~has_events[:, None]), {}, None, cuts)
    targets = {name: _beside(each, others.targets[name]) for name, each in metrics.targets.items()}
    return metrics.plus(targets=targets)


def _cut_of(entry: Entry) -> str | None:
    return next(iter(entry.moments.values()), entry).cut


def _beside(entry: Entry, other: Entry) -> Entry:
    if entry.moments:
        moments = {name: _beside(each, other.moments[name]) for name, each in entry.moments.items()}
        entry = entry.plus(moments=moments)
    figures = WithHistory(score=other.score, interval=other.interval, n=other.n, auc=other.auc)
    return entry.plus(with_history=figures)
