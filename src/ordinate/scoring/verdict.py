"""What one target's figures mean, in words."""

import numpy as np

from ordinate.arrays import Floats
from ordinate.errors import OrdinateError
from ordinate.scoring.results import Entry, Metrics
from ordinate.settings.sections import Metric

USABLE = 0.7
"""The customary bar for automated scoring (Williamson, Xi and Breyer 2012)."""
LEAST_ROWS = 30
_LEAST_UNCOMMON = 20
_WIDE = 0.2
_FOR_SORTING = 0.4
_MOST_UNSCORED = 0.05
_FAR_OFF = 0.5
NO_DIFFERENCE = "no clear difference"
TOO_FEW = "too few ratings to say"


def verdict(entry: Entry, metric: Metric, ratings: Floats) -> tuple[str, str]:
    """A word and its reason. `ratings` are the mean ratings of the rows that `entry` scores."""
    key, name = ("spearman", "Spearman") if metric == "spearman" else ("qwk", "QWK")
    rows = len(ratings)
    uncommon = rows - np.unique(ratings, return_counts=True)[1].max(initial=0)
    if rows < LEAST_ROWS:
        return TOO_FEW, f"Only {rows} rows are rated. Rate 100 or more."
    if uncommon < _LEAST_UNCOMMON:
        return TOO_FEW, f"Only {uncommon} of {rows:,} ratings differ from the usual one."
    if (score := getattr(entry, key)) is None:
        return "weak", "Every row gets the same rating."
    if (interval := entry.intervals[key]) is None:
        return TOO_FEW, "The rows come from too few groups for an interval."
    low, high = interval
    if low < USABLE < high and high - low > _WIDE:
        return TOO_FEW, f"{name} may be anywhere from {low:.2f} to {high:.2f}. Rate more rows."
    people = ""
    if entry.human_qwk is not None and (entry.n_several or 0) >= _LEAST_UNCOMMON:
        people = f" It agrees with one rater at QWK {entry.single_rater_qwk or 0:.2f}; "
        people += f"raters agree with each other at {entry.human_qwk:.2f}."
    if metric == "spearman" and abs(entry.smd or 0) > _FAR_OFF:
        people += " That is for its order only: its values are far from the people's."
    narrowly = ", though within noise of it" if low < USABLE < high else ""
    if score >= USABLE:
        return "usable", f"{name} {score:.2f} meets the usual bar of {USABLE}{narrowly}.{people}"
    if (entry.intervals.get("prmse") or [0])[0] >= USABLE:
        why = f"raters differ: PRMSE is {entry.prmse:.2f}"
        return "usable", f"{name} is only {score:.2f} because {why}.{people}"
    use = "Do not rely on it."
    if low >= _FOR_SORTING:
        use = "Use it to sort many rows, not to decide on one."
    short = f"{name} {score:.2f} is under the usual bar of {USABLE}{narrowly}"
    return "weak", f"{short}.{people} {use}"


def verdict_of_tasks(words: list[str]) -> tuple[str, str]:
    counts = ", ".join(f"{words.count(word)} {word}" for word in sorted(set(words)))
    worst = next(word for word in ("weak", TOO_FEW, "usable") if word in words)
    return worst, f"As its worst task. Of the tasks: {counts}."


def shortfall(metrics: Metrics, bar: float) -> str | None:
    """Why the overall score is not shown to be at least as good as `bar`, if it is not."""
    if metrics.metric != "rmse" and not -1 <= bar <= 1:
        raise OrdinateError(f"--min {bar:g} is no value of {metrics.metric}.\nGive one like 0.7.")
    for name, entry in metrics.targets.items():
        if entry.n < LEAST_ROWS:
            return f"{name} has {entry.n} scored rows, and a gate needs {LEAST_ROWS}"
        if entry.unscored > _MOST_UNSCORED * (entry.n + entry.unscored):
            return f"{entry.unscored:,} rated rows have no prediction of {name}"
    if metrics.interval is None:
        return f"there is no interval to hold against --min, as {metrics.reason}"
    low, high = metrics.interval
    if metrics.metric == "rmse":
        return None if high <= bar else f"RMSE may be as high as {high:.4f}, which is over {bar:g}"
    return None if low >= bar else f"the score may be as low as {low:.4f}, which is under {bar:g}"
