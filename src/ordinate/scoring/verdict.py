"""What one target's figures mean, in words."""

from collections.abc import Mapping
from itertools import groupby

import numpy as np

from ordinate.arrays import Floats
from ordinate.errors import OrdinateError
from ordinate.scale import TIE
from ordinate.scoring.results import CutFigures, Entry, Metrics, Side
from ordinate.settings.sections import Metric

USABLE = 0.7
"""The customary bar for automated scoring (Williamson, Xi and Breyer 2012)."""
USABLE_ON_PAIRS = (1 + USABLE) / 2
"""The accuracy whose kappa is that, where either side is as likely to win."""
SORTS = 0.7
"""The customary bar for an AUC (Hosmer and Lemeshow 2000)."""
LEAST_ROWS = 30
_CLEAR_OF_CHANCE = 0.6
_SHARE_LOOKED_AT = 0.2
SMALL_SUBGROUP = 50
_LEAST_UNCOMMON = 20
_WIDE = 0.2
_SOME_AGREEMENT = 0.4
_ON_MANY_PAIRS = 0.6
_MOST_UNSCORED = 0.05
_FAR_OFF = 0.5
NO_DIFFERENCE = "no clear difference"
TOO_FEW = "too few ratings to say"
FOR_SORTING = "good for sorting"


def verdict(entry: Entry, metric: Metric, ratings: Floats) -> tuple[str, str]:
    """A word and its reason. `ratings` are the mean ratings of the rows that `entry` scores."""
    key, name = ("spearman", "Spearman") if metric == "spearman" else ("qwk", "QWK")
    rows = len(ratings)
    uncommon = rows - np.unique(ratings, return_counts=True)[1].max(initial=0)
    if rows < LEAST_ROWS:
        return TOO_FEW, f"Only {rows} rows are rated. Rate 100 or more."
    if uncommon < _LEAST_UNCOMMON:
        return TOO_FEW, f"Only {uncommon} of {rows:,} ratings differ from the usual one."
    sorts = _sorting(entry)
    if (score := getattr(entry, key)) is None:
        return "weak", "Every row gets the same rating."
    if (interval := entry.intervals[key]) is None:
        return TOO_FEW, "The rows come from too few groups for an interval."
    low, high = interval
    if low < USABLE < high and high - low > _WIDE:
        unclear = f"{name} may be anywhere from {low:.2f} to {high:.2f}. Rate more rows"
        if sorts:
            return FOR_SORTING, f"{sorts} As for giving ratings, {unclear} to tell."
        return TOO_FEW, f"{unclear}."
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
    short = f"{name} {score:.2f} is under the usual bar of {USABLE}{narrowly}"
    if sorts:
        return FOR_SORTING, f"{sorts} Do not let it decide on a row: {short}.{people}"
    use = (
        "Use it on many rows, not to decide on one."
        if low >= _SOME_AGREEMENT
        else "Do not rely on it."
    )
    return "weak", f"{short}.{people} {use}"


def _sorting(entry: Entry) -> str:
    """Empty unless its AUC meets the bar, and is well clear of chance."""
    cut = entry.cuts.get(entry.cut or "")
    if not (cut and cut.interval and (cut.auc or 0) >= SORTS):
        return ""
    if cut.interval[0] < _CLEAR_OF_CHANCE or min(cut.below.n, cut.above.n) < _LEAST_UNCOMMON:
        return ""
    return f"Use it to choose whom to look at first: its AUC is {cut.auc:.2f}. {reach(cut)}"


def side_of_interest(cut: CutFigures) -> Side:
    """Those who fall short, unless the others are rare. Of yes and no, whichever is rarer."""
    times = 1 if cut.below.name.lower() in ("no", "false", "0") else 2
    return cut.above if times * cut.above.n < cut.below.n else cut.below


def list_length(cut: CutFigures) -> str | None:
    """Of those in its `reach`, the nearest to a fifth of the rows, or to all that are sought."""
    side = side_of_interest(cut)
    wanted = max(min(_SHARE_LOOKED_AT * (cut.below.n + cut.above.n), side.n), 1)
    return min(side.reach, key=lambda count: abs(np.log(int(count) / wanted)), default=None)


def reach(cut: CutFigures) -> str:
    side = side_of_interest(cut)
    if not (count := list_length(cut)):
        return ""
    rows = cut.below.n + cut.above.n
    end = "lowest" if side is cut.below else "highest"
    return (
        f"Take the {int(count):,} of {rows:,} rows that it rates {end}, and you reach "
        f"{side.reach[count]:,.0f} of the {side.n:,} that are {side.name}; chance would reach "
        f"{int(count) * side.n / rows:,.0f}."
    )


def verdict_on_pairs(entry: Entry) -> tuple[str, str]:
    decided = entry.n - entry.ties
    if decided < LEAST_ROWS or entry.score is None:
        return TOO_FEW, f"Only {decided} scored pairs have a winner. Judge 200 or more."
    if entry.interval is None:
        return TOO_FEW, "The pairs come from too few groups for an interval."
    low, high = entry.interval
    bar = USABLE_ON_PAIRS
    if high < TIE:
        return "weak", f"Accuracy {entry.score:.2f} is below chance. Are the two sides mixed up?"
    if entry.yardstick is not None and low <= (blind := max(entry.yardstick, 1 - entry.yardstick)):
        return "weak", (
            f"One text stands in most pairs, and wins {entry.yardstick:.0%} of them. Accuracy "
            f"{entry.score:.2f} is not clearly above the {blind:.2f} of knowing only that."
        )
    if low < bar < high and high - low > _WIDE:
        return TOO_FEW, f"Accuracy may be anywhere from {low:.2f} to {high:.2f}. Judge more pairs."
    said = f"Accuracy {entry.score:.2f} "
    said += f"{'meets' if entry.score >= bar else 'is under'} the bar of {bar:g}"
    said += ", though within noise of it." if low < bar < high else "."
    is_like_a_rater = False
    if entry.human_accuracy is not None and (entry.n_several or 0) >= LEAST_ROWS:
        said += f" It agrees with one rater on {entry.single_rater_accuracy:.0%} of the pairs; "
        said += f"raters agree with each other on {entry.human_accuracy:.0%}."
        least = (entry.intervals["single_rater_accuracy"] or [0])[0]
        is_like_a_rater = least >= max(entry.human_accuracy, (1 + _SOME_AGREEMENT) / 2)
    if entry.baseline is not None and entry.baseline >= low > TIE:
        said += f" That is not clearly better than choosing the longer text, {entry.baseline:.2f}."
    if entry.score >= bar or is_like_a_rater:
        return "usable", said
    use = (
        "Use it on many pairs, not to decide one."
        if low >= _ON_MANY_PAIRS
        else "Do not rely on it."
    )
    return "weak", f"{said} {use}"


def verdict_of_tasks(words: list[str]) -> tuple[str, str]:
    counts = ", ".join(f"{words.count(word)} {word}" for word in sorted(set(words)))
    worst = next(word for word in ("weak", TOO_FEW, FOR_SORTING, "usable") if word in words)
    return worst, f"As its worst task. Of the tasks: {counts}."


def middle_moment(moments: Mapping[str, Entry]) -> str:
    return list(moments)[(len(moments) - 1) // 2]


def verdict_of_moments(moments: Mapping[str, Entry]) -> tuple[str, str]:
    """That of the middle moment, and when each verdict holds."""
    spells = []
    for word, run in groupby(moments, lambda name: moments[name].verdict):
        first, *later = run
        spells.append(f"{first} to {later[-1]}: {word}" if later else f"{first}: {word}")
    middle = moments[name := middle_moment(moments)]
    return middle.verdict, f"By moment, {'; '.join(spells)}. At {name}: {middle.verdict_reason}"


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
