"""Clusters of similar sets, in time linear in their sizes.

`similar_sets` finds sets that are mostly the same, however many there are. Sorting by MinHash
values brings those side by side (an LSH forest: Bawa, Condie and Ganesan 2005), and only such
neighbours are compared. `overlapping_sets` finds looser copies, by members that few sets have.
"""

from typing import Any

import numpy as np
import scipy

from ordinate.arrays import Floats, Ints, Mask
from ordinate.folds.links import components, connect, only, sizes

Sets = Any
"""A sparse CSR array, whose rows' entries are the sets' members."""

_SIMILARITIES = 0.5, 0.7, 0.85
"""Jaccard's index from which sets are copies. A cluster that is a crowd must meet the next one."""
_HASHES = 32
_SORTED_BY = 4
_SLACK = 0.25
"""How far the share of equal hashes may fall short, before a pair is not worth comparing."""
_PAIRS_AT_ONCE = 20_000
_CROWD_ROWS = 30
_CROWD_SHARE = 0.1
_FEW_ROWS = 5
_TASK_SHARE = 1 / 3
_RARE = 8
_OVERLAP = 0.4
_SETS_AT_ONCE = 5_000
_ONE_EDIT = 4
"""The members that one changed word or event gives a set."""


def sets_of(owner: Ints, member: Ints, count: int) -> Sets:
    """`count` sets, from each member's hash and the set that it is in."""
    known, place = np.unique(member, return_inverse=True)
    return scipy.sparse.csr_array(
        (np.ones(len(place), bool), (owner, place)), (count, len(known) + 1)
    )


def overlapping_sets(sets: Sets, least: int) -> Ints:
    """Joins two sets where `least` rare members, and a good part of the smaller set, are in both.

    So a draft is a copy of its final version. A rare member pairs up only a few sets, which bounds
    the work, and it is never part of a template.
    """
    holders = np.bincount(sets.indices, minlength=sets.shape[1])
    rare = sets[:, np.flatnonzero((holders > 1) & (holders <= _RARE))].astype(np.int32)
    by_member = rare.T.tocsr()
    members = np.diff(sets.indptr)
    pairs = []
    for start in range(0, len(members), _SETS_AT_ONCE):
        shared = (rare[start : start + _SETS_AT_ONCE] @ by_member).tocoo()
        first, second = shared.row + start, shared.col
        needed = np.maximum(least, _OVERLAP * np.minimum(members[first], members[second]))
        pairs.append(np.array([first, second])[:, shared.data >= needed])
    first, second = np.hstack(pairs)
    return components(first, second, len(members))


def similar_sets(sets: Sets, task: Ints, least: int) -> Ints:
    """Each set's cluster. One of under `least` members stands alone.

    Sets that many rows build on one template, such as a prompt or a timetable, are all alike
    without being copies. Such a crowd is looked at again, by what each has of its own.
    """
    rows = np.arange(len(task))
    links = []
    for similarity in _SIMILARITIES:
        enough = np.diff(sets.indptr) >= least
        sets = sets[enough]
        rows = rows[enough]
        if len(rows) < 2:
            break
        cluster = _clusters(sets, similarity)
        crowded, sets = _crowds(sets, cluster, np.bincount(task)[task[rows]], len(task))
        link = np.full(len(task), -1)
        link[rows[~crowded]] = cluster[~crowded]
        links.append(only(link, link >= 0))
        rows = rows[crowded]
    return connect(links, len(task))


def _clusters(sets: Sets, similarity: float) -> Ints:
    signatures = _min_hashes(sets)
    own = np.arange(len(signatures))
    cluster: Ints = own
    for start in range(_HASHES):
        key = signatures.take(range(start, start + _SORTED_BY), axis=1, mode="wrap")
        order = np.argsort(key.astype(">u2", order="C").view(">u8")[:, 0].astype(np.uint64))
        first, second = order[:-1], order[1:]
        likely = (signatures[first] == signatures[second]).mean(axis=1) >= similarity - _SLACK
        likely &= cluster[first] != cluster[second]
        first, second = first[likely], second[likely]
        alike = _jaccard(sets, first, second) >= similarity
        if alike.any():
            cluster = components(cluster[first[alike]], cluster[second[alike]], len(own))[cluster]
    return cluster


def _min_hashes(sets: Sets) -> Ints:
    """[sets, hashes] of 16 bits. Two sets agree in about their Jaccard's index of them."""
    random = np.random.default_rng(0)
    members = random.integers(2**32, size=sets.shape[1], dtype=np.uint32)[sets.indices]
    signatures = np.empty((sets.shape[0], _HASHES), np.uint16)
    for column in signatures.T:
        members *= random.integers(2**32, dtype=np.uint32) | 1  # an odd factor shuffles them
        column[:] = np.minimum.reduceat(members, sets.indptr[:-1]) >> 8
    return signatures


def _jaccard(sets: Sets, first: Ints, second: Ints) -> Floats:
    shared = np.empty(len(first))
    for start in range(0, len(first), _PAIRS_AT_ONCE):
        some = slice(start, start + _PAIRS_AT_ONCE)
        shared[some] = np.diff(sets[first[some]].multiply(sets[second[some]]).indptr)
    members = np.diff(sets.indptr)
    return shared / (members[first] + members[second] - shared)


def _crowds(sets: Sets, cluster: Ints, task_rows: Ints, rows: int) -> tuple[Mask, Sets]:
    """The sets in clusters that are crowds, and those sets without their crowd's template."""
    size = sizes(cluster)
    fills_its_task = size > np.maximum(_FEW_ROWS, _TASK_SHARE * task_rows)
    large = fills_its_task | (size > max(_CROWD_ROWS, _CROWD_SHARE * rows))
    own = sets[large]
    of_large = cluster[large]
    of_entry = np.repeat(of_large, np.diff(own.indptr))
    keys = of_entry * sets.shape[1] + own.indices
    _, place, sharing = np.unique(keys, return_inverse=True, return_counts=True)
    own.data = sharing[place] <= np.bincount(cluster)[of_entry] / 2
    own.eliminate_zeros()
    # However many copies there are, most differ from the others by one edit.
    edited = np.bincount(of_large, np.diff(own.indptr) <= _ONE_EDIT)[of_large] > size[large] / 2
    is_crowd = ~edited | (size[large] > _TASK_SHARE * rows)
    crowded = np.zeros(len(cluster), bool)
    crowded[large] = is_crowd
    return crowded, own[is_crowd]
