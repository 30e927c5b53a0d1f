"""The learning curve: what the leading head scores with a quarter, a half and all of the rows."""

from collections.abc import Sequence

import numpy as np

from ordinate.arrays import Floats, number
from ordinate.controls import Controls
from ordinate.fitting.trainer import Trainer
from ordinate.fitting.units import Unit
from ordinate.members.kinds import quickest
from ordinate.members.member import Member
from ordinate.members.training_set import ENOUGH_HELD_OUT
from ordinate.scoring.results import CurvePoint, LearningCurve
from ordinate.scoring.scorer import Scorer
from ordinate.settings.sections import Metric

SHARES = (0.25, 0.5, 1.0)
_WORTH_IT = 0.01


def learning_curve(
    trainer: Trainer, members: Sequence[Member], weights: Floats, controls: Controls
) -> LearningCurve | None:
    """Networks are too slow to train again, so with no head a quick one stands in for them."""
    dataset = trainer.dataset
    heads = {m: weight for m, weight in zip(members, weights, strict=True) if m.is_easily_repeated}
    member = max(heads, key=heads.__getitem__, default=quickest(dataset.inputs.schema)[-1])
    sizes = np.bincount(dataset.fold) // dataset.ratings.repeats
    enough = ENOUGH_HELD_OUT * (len(dataset.ratings.tasks) / dataset.ratings.repeats) ** 0.5
    folds = [fold for fold in range(len(sizes)) if sizes[:fold].sum() < enough]
    if dataset.split.is_forward:
        folds = [len(sizes) - 1]
    units = [Unit(member, fold, share) for share in SHARES for fold in folds]
    if not trainer.train_in_time(units, controls):
        return None

    metric: Metric = "accuracy" if dataset.inputs.schema.pair else "spearman"
    scorer = Scorer(dataset.ratings, dataset.resampled, metric)
    scores = []
    for share in SHARES:
        held_out = np.full(dataset.ratings.mean.shape, np.nan)
        for fold in folds:
            unit = Unit(member, fold, share)
            held_out[dataset.fold == fold] = trainer.finished.read(unit, "held_out")
        held_out[dataset.split.straddling] = np.nan
        scores.append(scorer.tally(held_out).figure(metric))
    gain = scorer.bootstrap.interval(scores[-1] - scores[-2])
    outlook = "unclear"
    if gain and gain[1] < _WORTH_IT:
        outlook = "would help little"
    elif gain and gain[0] > 0:
        outlook = "would help"
    rows = sizes.sum() - sizes[folds].mean()
    points = []
    for share, score in zip(SHARES, scores, strict=True):
        figures = {metric: number(score[0]), "interval": scorer.bootstrap.interval(score)}
        points.append(CurvePoint(rows=round(share * rows), **figures))
    return LearningCurve(
        member=member.label(dataset.inputs.schema),
        points=points,
        gain_of_doubling=number(scores[-1][0] - scores[-2][0]),
        gain_interval=gain,
        more_ratings=outlook,
    )
