"""A log that stops before the rows' moment, as an old export does, makes everyone look absent."""

import numpy as np
import polars as pl

from ordinate.arrays import Ints
from ordinate.events.moments import NEVER
from ordinate.events.times import DAY, Clock
from ordinate.progress import note

_LONG_WEEKEND = 4 * DAY
_ENTITIES = 10
_EVENTS = 30
"""A silence is no accident if it is of so many entities, who would have had so many events."""


def note_silence(name: str, entity: Ints, time: Ints, latest: Ints, clock: Clock) -> None:
    """Entities that have one `latest` moment are taken to be one class."""
    moments, place, sizes = np.unique(latest, return_inverse=True, return_counts=True)
    classes = np.flatnonzero((sizes >= _ENTITIES) & (moments < NEVER))
    if not (len(classes) and len(time)):
        return
    events = pl.DataFrame({"place": place[entity], "time": time})
    spans = events.group_by("place").agg(
        pl.len(), first=pl.col("time").min(), last=pl.col("time").max()
    )
    by_class = spans.rows_by_key("place", unique=True)
    for each in classes.tolist():
        whose = f"the {sizes[each]:,} entities whose moment is {_when(moments[each], clock)}"
        if each not in by_class:
            note(f"{name} has no event of {whose}. Is a part of the log missing?")
            return
        count, first, last = by_class[each]
        silence = int(moments[each]) - last
        if silence > _LONG_WEEKEND and count * silence > _EVENTS * (last - first):
            note(
                f"{name} has nothing from the last {silence // DAY:,} days of {whose}, so they all "
                "look absent. If the export is old or cut short, make it again."
            )
            return


def _when(moment: int, clock: Clock) -> str:
    return clock.span(np.array([moment])).removeprefix(", at ") or f"day {moment / DAY:g}"
