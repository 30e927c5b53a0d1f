"""Dealing groups of rows into folds, so that rows keep their folds when more are added.

A group takes the fold that a hash of its name picks, unless that fold is well ahead of the others.
Only the rows above it count for that, so rows at a table's end move no others, and rows in its
middle move few. Ratings play no part, so correcting one moves none.
"""

import hashlib
import math
from collections import Counter, defaultdict

import numpy as np
import polars as pl

from ordinate.arrays import Ints
from ordinate.errors import OrdinateError

_SLACK = 2.0
"""How far a fold may run ahead of the smallest, in square roots of the groups in a fold."""


class _Loads:
    """The rows that each fold has so far, of one stratum or of all."""

    def __init__(self, folds: int) -> None:
        self.rows = [0] * folds
        self.groups = 0

    def excess(self, fold: int) -> float:
        """By how many rows a fold is too far ahead. The first groups each get their own."""
        slack = _SLACK * max(math.sqrt(self.groups / len(self.rows)) - 1, 0)
        usual_size = sum(self.rows) / max(self.groups, 1)
        return max(self.rows[fold] - min(self.rows) - slack * usual_size, 0)


def deal_folds(group: Ints, names: pl.Series, strata: Ints, folds: int, seed: int) -> Ints:
    """Each row's fold. A group goes by the name and the stratum of its first row."""
    firsts = np.sort(np.unique(group, return_index=True)[1])
    if len(firsts) < folds:
        raise OrdinateError(
            f"There are {len(firsts)} groups of rows, too few for {folds} folds.\n"
            "Add rated rows, lower --folds, or choose finer groups with --group."
        )
    wishes = iter(_hashes(names[firsts], seed))
    overall = _Loads(folds)
    by_stratum: dict[int, _Loads] = defaultdict(lambda: _Loads(folds))
    fold_of: dict[int, int] = {}
    for each, stratum in zip(group.tolist(), strata.tolist(), strict=True):
        own = by_stratum[stratum]
        if each not in fold_of:
            fold_of[each] = _choice(next(wishes), own, overall)
            own.groups += 1
            overall.groups += 1
        own.rows[fold_of[each]] += 1
        overall.rows[fold_of[each]] += 1
    return np.array([fold_of[each] for each in group.tolist()])


def _choice(wish: int, own: _Loads, overall: _Loads) -> int:
    folds = len(own.rows)
    if not (own.excess(wish % folds) or overall.excess(wish % folds)):
        return wish % folds
    in_turn = ((wish + step) % folds for step in range(folds))
    return min(in_turn, key=lambda fold: (own.excess(fold), overall.excess(fold)))


def _hashes(names: pl.Series, seed: int) -> list[int]:
    """Groups of one name, such as a common short answer, are told apart by their turn."""
    turns = Counter[str]()
    hashes = []
    for name in names:
        turns[name] += 1
        digest = hashlib.blake2b(f"{seed} {turns[name]} {name}".encode(), digest_size=8).digest()
        hashes.append(int.from_bytes(digest))
    return hashes
