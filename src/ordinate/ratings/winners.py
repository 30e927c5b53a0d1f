"""A table's winners: which columns say who won, and in which order each row has the sides."""

import re
from collections.abc import Sequence

import numpy as np

from ordinate.arrays import Floats, Ints, Mask
from ordinate.errors import OrdinateError, quoted
from ordinate.progress import note
from ordinate.ratings.verdicts import Verdicts
from ordinate.scale import A_WINS, B_WINS, TIE, Scale
from ordinate.tables.table import Table

WINNER = "winner"
"""The target of pairs whose first text always won."""

_OF_WINNERS = r"(?i)chosen|prefer|win|better|best|accept|good|positive"
_OF_VERDICTS = r"(?i)winner|verdict|label|prefer|choice|chosen|better|vote"


def read_winners(
    table: Table, name: str, columns: Sequence[str], verdicts: Verdicts
) -> tuple[Floats, Scale]:
    """One target's verdicts, [rows, raters], and their spellings."""
    if not columns:
        _refuse_forgotten_target(table, verdicts.pair[0])
        note(f"There is no --target, so {quoted(verdicts.pair[0])} won every pair.")
        return np.full((len(table), 1), A_WINS), verdicts.scale(table, ())
    if (ticked := _ticked(table, columns, verdicts)) is not None:
        winners, scale = ticked[:, None], verdicts.scale(table, ())
    else:
        winners = np.column_stack([verdicts.read(table, column) for column in columns])
        scale = verdicts.scale(table, columns)
    note(f"{name}: {verdicts.counted(winners)}.")
    return winners, scale


def swapped_rows(table: Table, rows: Ints, other: Table, pair: Sequence[str]) -> Mask:
    """Which rows of `other` have their sides the other way round than these `rows` of `table`."""
    if not (pair and all(map(other.find, pair))):
        return np.zeros(len(other), bool)
    first, second = (table.keys(name, nested=True)[rows] for name in pair)
    own_first, own_second = (other.keys(name, nested=True) for name in pair)
    is_turned = own_first.eq_missing(second) & own_second.eq_missing(first)
    return (is_turned & first.ne_missing(second)).to_numpy()


def _refuse_forgotten_target(table: Table, first: str) -> None:
    if re.search(_OF_WINNERS, first):
        return
    for name in table.frame.columns:
        if re.search(_OF_VERDICTS, name):
            raise OrdinateError(
                f"With no --target, {quoted(first)} won every pair, but {table.name} has a column "
                f"{quoted(name)}.\nAdd --target={quoted(name)} or, if that is no verdict, call the "
                "winners' column chosen."
            )


def _ticked(table: Table, columns: Sequence[str], verdicts: Verdicts) -> Floats | None:
    """Where each verdict has a column of ones and zeros, such as winner_a, winner_b, winner_tie."""
    meanings = [verdicts.of_word(re.split(r"[\W_]+", name)[-1]) for name in columns]
    if len(set(meanings)) < len(columns) or set(meanings) - {TIE} != {A_WINS, B_WINS}:
        return None
    ticks = np.column_stack([table.numeric_cells(name)[0] for name in columns])
    if not np.isin(ticks, [0, 1]).all() or ticks.sum(axis=1).max() > 1:
        return None
    return np.where(
        ticks.any(axis=1), ticks @ np.array(meanings), np.nan if TIE in meanings else TIE
    )
