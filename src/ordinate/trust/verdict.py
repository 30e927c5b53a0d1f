"""What one target's figures mean, in words."""

import numpy as np

from ordinate.arrays import Floats
from ordinate.recipe import Metric
from ordinate.trust.scorer import Json

USABLE = 0.7
"""The customary bar for automated scoring (Williamson, Xi and Breyer 2012)."""
_LEAST_ROWS = 30
_LEAST_UNCOMMON = 20
_WIDE = 0.2
_FOR_AVERAGES = 0.4
TOO_FEW = "too few ratings to say"


def verdict(entry: Json, metric: Metric, ratings: Floats) -> Json:
    """`ratings` are the mean ratings of the rows that `entry` scores."""
    key, name = ("qwk", "QWK") if metric == "qwk" else ("spearman", "Spearman")
    rows = len(ratings)
    uncommon = rows - np.unique(ratings, return_counts=True)[1].max(initial=0)
    if rows < _LEAST_ROWS:
        return _said(TOO_FEW, f"Only {rows} rows are rated. Rate at least 100.")
    if uncommon < _LEAST_UNCOMMON:
        return _said(TOO_FEW, f"Only {uncommon} of {rows:,} ratings differ from the usual one.")
    if entry[key] is None:
        return _said("weak", "Every row gets the same rating.")
    if entry["intervals"][key] is None:
        return _said(TOO_FEW, "The rows come from too few groups for an interval.")
    score, (low, high) = entry[key], entry["intervals"][key]
    if low < USABLE < high and high - low > _WIDE:
        return _said(
            TOO_FEW, f"{name} may be anywhere from {low:.2f} to {high:.2f}. Rate more rows."
        )
    people = ""
    if entry.get("human_qwk") is not None:
        people = (
            f" It agrees with one rater at QWK {entry['single_rater_qwk'] or 0:.2f}; "
            f"raters agree with each other at {entry['human_qwk']:.2f}."
        )
    narrowly = ", though within noise of it" * (low < USABLE < high)
    if score >= USABLE:
        return _said(
            "usable", f"{name} {score:.2f} meets the usual bar of {USABLE}{narrowly}.{people}"
        )
    if (entry["intervals"].get("prmse") or [0])[0] >= USABLE:
        return _said(
            "usable",
            f"{name} is only {score:.2f} because raters differ: PRMSE is "
            f"{entry['prmse']:.2f}.{people}",
        )
    use = "Do not rely on it."
    if low >= _FOR_AVERAGES:
        use = "Use it to sort or average many rows, not to decide on one."
    return _said(
        "weak", f"{name} {score:.2f} is under the usual bar of {USABLE}{narrowly}.{people} {use}"
    )


def _said(word: str, why: str) -> Json:
    return {"verdict": word, "verdict_reason": why}
