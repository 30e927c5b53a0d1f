"""The learning curve: what the leading head scores with a quarter, a half and all of the rows."""

import numpy as np

from ordinate.job import Job
from ordinate.members.lesson import ENOUGH_HELD_OUT
from ordinate.recipe import Folded
from ordinate.trust.scorer import Json, Scorer, number
from ordinate.workflow.budget import quickest
from ordinate.workflow.ensemble import Ensemble
from ordinate.workflow.units import Unit
from ordinate.workflow.workshop import Workshop

SHARES = (0.25, 0.5, 1.0)
_WORTH_IT = 0.01


def learning_curve(
    workshop: Workshop, ensemble: Ensemble, weights: list[float], job: Job
) -> Json | None:
    """Networks are too slow to train again, so with no head a quick one stands in for them."""
    study = workshop.study
    heads = [
        (weight, member)
        for weight, member in zip(weights, ensemble.members, strict=True)
        if not isinstance(member.settings, Folded) and not member.settings.pseudo_labels
    ]
    member = (
        max(heads, key=lambda head: head[0])[1] if heads else workshop.member(quickest(study)[-1])
    )
    sizes = np.bincount(study.fold)
    enough = ENOUGH_HELD_OUT * len(study.ratings.tasks) ** 0.5
    folds = [fold for fold in range(len(sizes)) if sizes[:fold].sum() < enough]
    units = [Unit(member, fold, share) for share in SHARES for fold in folds]
    if not workshop.do_in_time(units, job):
        return None

    scorer, scores = Scorer(study.ratings, study.group, "spearman"), []
    for share in SHARES:
        held_out = np.full(study.ratings.mean.shape, np.nan)
        for fold in folds:
            held_out[study.fold == fold] = workshop.read(Unit(member, fold, share), "held_out")
        scores.append(scorer.tally(held_out).figure("spearman"))
    gain = scorer.bootstrap.interval(scores[-1] - scores[-2])
    outlook = "unclear"
    if gain and gain[1] < _WORTH_IT:
        outlook = "would help little"
    elif gain and gain[0] > 0:
        outlook = "would help"
    rows = len(study.fold) - sizes[folds].mean()
    return {
        "member": member.label,
        "points": [
            {
                "rows": round(share * rows),
                "spearman": number(score[0]),
                "interval": scorer.bootstrap.interval(score),
            }
            for share, score in zip(SHARES, scores, strict=True)
        ],
        "gain_of_doubling": number(scores[-1][0] - scores[-2][0]),
        "gain_interval": gain,
        "more_ratings": outlook,
    }
