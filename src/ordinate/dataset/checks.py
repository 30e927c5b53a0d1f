"""Tables and settings that no model can be learned from."""

import numpy as np

from ordinate import limits
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.events.histories import Histories
from ordinate.events.log import Log
from ordinate.events.moments import END, NEVER
from ordinate.ratings.ratings import Ratings
from ordinate.scale import TIE
from ordinate.settings.sections import Columns
from ordinate.tables.table import Table


def check_sources(columns: Columns, has_log: bool) -> None:
    needed = {
        "--events": has_log,
        "--entity": columns.entity,
        "--time": columns.time,
        "--event": columns.event,
    }
    lacking = [flag for flag, given in needed.items() if not given]
    if lacking and (
        len(lacking) < len(needed) or columns.session or columns.as_of or columns.start
    ):
        raise OrdinateError(
            f"Learning from a log needs {listed(needed)}.\nAdd {' and '.join(lacking)}."
        )
    _check_schedule(columns)
    if columns.pair and has_log:
        raise OrdinateError("--pair compares two texts, and reads no log.\nLeave out --events.")
    if not (columns.text or columns.pair or columns.feature or has_log):
        raise OrdinateError(
            "There is nothing to learn from.\n"
            "Name a column of text with --text, or a log with --events."
        )


def _check_schedule(columns: Columns) -> None:
    if columns.start and (columns.as_of or "").casefold() == END:
        raise OrdinateError(
            f"With --as-of={END}, --start cannot say how far a course is.\nGive dates."
        )
    if not (columns.every or columns.until):
        return
    needed = {"--start": columns.start, "--every": columns.every, "--until": columns.until}
    if lacking := [flag for flag, given in needed.items() if not given]:
        raise OrdinateError(f"Moments need {listed(needed)}.\nAdd {' and '.join(lacking)}.")
    if columns.as_of:
        raise OrdinateError("--every and --as-of both set the moments.\nGive one of them.")
    if columns.task:
        raise OrdinateError(
            "With --every, all rows have one scale.\nGive the column of --task as a --feature."
        )
    if not columns.schedule:
        raise OrdinateError("--until is shorter than --every, so there is no moment.\nRaise it.")
    limits.refuse_over(limits.MOMENTS, len(columns.schedule), "Moments", "Raise --every.")


def check_histories(items: Table, log: Log, histories: Histories, columns: Columns) -> None:
    if not histories.lengths.any():
        raise OrdinateError(
            f"No row of {items.name} has an event in {log.name} before its moment.\n"
            "Check that --entity is spelt alike in both files, and --as-of or --start."
        )
    at_the_end = columns.as_of and (log.moments.given(items) == NEVER).any()
    in_turns = log.schema.outcomes or (columns.session and items.find(columns.sessions[0]))
    if at_the_end and in_turns and not log.moments.entities(items).is_unique().all():
        raise OrdinateError(
            "With --as-of=end, an entity's earlier rows would see its later sessions.\n"
            "Give each row its moment: a column for --as-of, or only the --session column."
        )


def check_ratings(ratings: Ratings) -> None:
    table = ratings.items.name
    for target, rated in zip(ratings.names, np.isfinite(ratings.mean).sum(axis=0), strict=True):
        if rated < limits.LEAST_RATED_ROWS:
            raise OrdinateError(
                f"{table}: the target {quoted(target)} has {rated} rated rows, and "
                f"learning needs at least {limits.LEAST_RATED_ROWS}.\n"
                "Rate more rows; 100 is a useful start."
            )
    lowest, highest = np.nanmin(ratings.mean, axis=0), np.nanmax(ratings.mean, axis=0)
    if ((lowest == highest) & (not ratings.targets[0].verdicts or lowest == TIE)).all():
        raise OrdinateError(
            f"{table}: every row has the same rating, so there is nothing to learn."
        )


def check_subgroups(items: Table, columns: Columns) -> None:
    inputs = map(items.column, (*columns.text, *columns.rivals, *columns.feature))
    for name in set(map(items.column, columns.subgroup)).intersection(inputs):
        raise OrdinateError(
            f"{quoted(name)} is a --subgroup, which the model must not see.\n"
            "Take it out of --feature and --text."
        )
