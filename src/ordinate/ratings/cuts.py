"""The places at which a scale divides into those who pass and those who do not."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordinate.arrays import Floats
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.progress import note
from ordinate.ratings.ratings import Ratings
from ordinate.ratings.targets import declared_levels
from ordinate.scale import Scale
from ordinate.tables.names import plain_label

_MOST_LEVELS = 11
"""A longer scale is cut only at its quartiles."""
_ROUNDING = 1e-9
"""A spreadsheet's 39.99999999999999 passes at 40."""
_NUMBER = re.compile(r"\s*([-+]?\d*\.?\d+)\s*%?\s*")


class Cut(NamedTuple):
    level: str
    """The lowest rating above it or, for `--cut`, the number that was given."""
    edge: float
    """Means and estimates count as above it from here on."""
    below: str
    above: str
    """The names of its sides."""

    @classmethod
    def under(cls, rating: float, scale: Scale) -> Cut:
        name = scale.label(rating)
        just_under = rating - _ROUNDING * scale.span
        previous = max((each for each in scale.levels if each < rating), default=just_under)
        below = scale.label(previous) if scale.levels and previous == scale.low else f"below {name}"
        above = name if rating == scale.high else f"{name} or above"
        return cls(name, (previous + rating) / 2, below, above)

    @classmethod
    def named(cls, spec: str | None, scale: Scale) -> Cut | None:
        """None where `--cut` is not given, or leaves none of this scale below it."""
        if spec is None:
            return None
        levels = dict(zip(map(plain_label, scale.names), scale.levels, strict=False))
        rating = levels.get(plain_label(spec), np.nan)
        if not levels and (number := _NUMBER.fullmatch(spec)):
            rating = float(number[1])
        if not scale.low < rating <= scale.high:
            return None
        lowest = min((each for each in scale.levels if each >= rating), default=rating)
        return cls.under(lowest, scale)._replace(level=scale.label(rating))


def cuts_of(scale: Scale, ratings: Floats, spec: str | None) -> list[Cut]:
    """Rising: the one that `--cut` names, or else all that have some ratings on each side."""
    if named := Cut.named(spec, scale):
        return [named]
    if not len(ratings):
        return []
    levels = np.array(scale.levels)
    if not 0 < len(levels) <= _MOST_LEVELS:
        quartiles = np.quantile(ratings, [0.25, 0.5, 0.75], method="nearest")
        levels = np.unique(scale.snap(quartiles) if scale.levels else quartiles)
    cuts = (Cut.under(each, scale) for each in levels.tolist() if each > scale.low)
    return [each for each in cuts if ratings.min() < each.edge <= ratings.max()]


def pass_marks(ratings: Ratings, specs: Sequence[str]) -> dict[str, str]:
    """Read `--cut`, by target. One that names no target is for all whose scale it divides."""
    if specs and ratings.targets[0].verdicts:
        raise OrdinateError("Verdicts on pairs have no pass mark.\nLeave out --cut.")
    given = declared_levels(specs, ratings.names, str, "--cut")
    scales = {target.name: target.scales for target in ratings.targets}
    marks = {n: mark for n, mark in given.items() if any(Cut.named(mark, s) for s in scales[n])}
    for name, mark in given.items():
        if mark not in marks.values():
            raise OrdinateError(
                f"--cut {quoted(mark)} does not divide the scale ({scales[name][0]}).\n"
                "Give the lowest rating that passes: one level's name, or a number like 39.5."
            )
    for name, mark in marks.items():
        by_task = zip(ratings.tasks, scales[name], strict=True)
        if apart := [quoted(task) for task, scale in by_task if not Cut.named(mark, scale)]:
            note(f"In {listed(apart)}, every rating of {name} is on one side of --cut {mark}.")
    return marks
