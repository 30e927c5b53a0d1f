"""Groups of rows that must stay together, and their assignment to folds."""

import heapq
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ordinate.arrays import Floats, Ints
from ordinate.errors import OrdinateError, listed, quoted
from ordinate.progress import note
from ordinate.tables.ratings import Ratings, codes
from ordinate.tables.table import Table

LONG_TEXT = 40
"""Characters from which two equal texts are taken to be one text, and not a coincidence."""

_TASK_SHARE = 0.1
_TASK_ROWS = 30


def find_groups(ratings: Ratings, columns: Sequence[str], texts: Mapping[str, list[str]]) -> Ints:
    return link_rows(ratings, columns, texts)[0]


def link_rows(
    ratings: Ratings,
    columns: Sequence[str],
    texts: Mapping[str, list[str]],
    entity: Sequence[str] = (),
) -> tuple[Ints, list[pl.Series]]:
    """Each row's group, and the keys that link rows: an entity, and `columns` or else texts."""
    items = ratings.items
    if list(columns) == ["none"] and not items.find("none"):
        return np.arange(len(items)), []
    named = list(dict.fromkeys([*columns, *entity]))
    links = group_keys(items, named)
    shared = [quoted(column) for column in named]
    if texts and not columns:
        links += _shared_texts(texts, ratings.task)
        shared.append("a long text or all their texts")
    rule = f"rows that share {' or '.join(shared)}"
    group = connect(links, len(items))
    sizes = np.bincount(group)
    if sizes.max() > 1:
        note(
            f"Groups: {rule} stay together: {len(items):,} rows in {len(sizes):,} groups, "
            f"the largest of {sizes.max():,}."
        )
    elif shared:
        note(f"Groups: there are no {rule}, so each of the {len(items):,} rows is its own group.")
    return group, links


def group_keys(table: Table, columns: Sequence[str]) -> list[pl.Series]:
    return [table.required_keys(column, "group").str.to_lowercase() for column in columns]


def deal_folds(ratings: Ratings, group: Ints, folds: int, seed: int) -> Ints:
    """Deal whole groups into folds that are alike in size, tasks and mean rating."""
    sizes = np.bincount(group)
    if len(sizes) < folds:
        raise OrdinateError(
            f"There are {len(sizes)} groups of rows, too few for {folds} folds.\n"
            "Add rated rows, lower --folds, or choose finer groups with --group."
        )
    task = np.zeros(len(sizes), np.int64)
    task[group] = ratings.task
    level = np.bincount(group, _standing(ratings.mean)) / sizes
    random = np.random.default_rng(seed)
    luck = random.random(len(sizes))
    fold = np.empty(len(sizes), np.int64)
    loads = [(0, random.random(), place) for place in range(folds)]
    heapq.heapify(loads)
    for each in np.lexsort((random.random(len(sizes)), level, -sizes, task)).tolist():
        load, _, fold[each] = loads[0]
        heapq.heapreplace(loads, (load + int(sizes[each]), luck[each], int(fold[each])))
    return fold[group]


def given_folds(items: Table, column: str) -> tuple[Ints, list[str]]:
    """Each row's fold from the user's column, and the folds' names."""
    keys = items.required_keys(column, "fold")
    names = sorted(keys.unique(), key=lambda name: (len(name), name))
    if not 2 <= len(names) <= 100:
        raise OrdinateError(
            f"--fold {quoted(column)} needs 2 to 100 different values, and has {len(names):,}: "
            f"{listed(names)}.\nTo keep rows together, use --group."
        )
    return keys.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64), names


def split_groups(group: Ints, fold: Ints) -> Ints:
    """The rows whose group also has rows in another fold."""
    pairs = np.unique(np.column_stack([group, fold]), axis=0)
    return np.flatnonzero(np.bincount(pairs[:, 0])[group] > 1)


def _standing(ratings: Floats) -> Floats:
    centred = np.nan_to_num(ratings - np.nanmean(ratings, axis=0))
    standing: Floats = (centred / (centred.std(axis=0) + 1e-12)).mean(axis=1)
    return standing


def _shared_texts(texts: Mapping[str, list[str]], task: Ints) -> list[pl.Series]:
    if not texts:
        return []
    frame = pl.DataFrame(dict(texts)).select(
        pl.all().str.to_lowercase().str.replace_all(r"\s+", " ")
    )
    many = max(_TASK_ROWS, _TASK_SHARE * len(task))
    links = []
    for column in frame if len(texts) > 1 else []:
        long = column.str.len_chars().to_numpy() >= LONG_TEXT
        most_of_a_task = _copies(codes(column) * (task.max() + 1) + task) > _copies(task) / 2
        prompt = (_copies(codes(column)) > many) | (most_of_a_task & task.any())
        if (long & prompt).any():
            note(
                f"{quoted(column.name)} has texts that many rows share, like a prompt. They do not "
                "form groups, so the score holds for these prompts only. See --task and --group."
            )
        links.append(column.set(pl.Series(~long | prompt), None))
    whole = frame.select(pl.concat_str(pl.all(), separator="\n").str.strip_chars()).to_series()
    length = whole.str.len_chars().to_numpy()
    # A short answer that a good part of the rows give, such as "yes", is no copy of anyone's.
    commonplace = (length == 0) | ((length < LONG_TEXT) & (_copies(codes(whole)) > many))
    return [*links, whole.set(pl.Series(commonplace), None)]


def _copies(values: Ints) -> Ints:
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[place]


def connect(links: Sequence[pl.Series], rows: int) -> Ints:
    """Join rows that share a value of any link. A null links nothing."""
    own = np.arange(rows)
    firsts = [own]
    for link in links:
        code = codes(link)
        first = np.unique(code, return_index=True)[1][code]
        firsts.append(np.where(link.is_null().to_numpy(), own, first))
    edges = (np.tile(own, len(firsts)), np.concatenate(firsts))
    graph = sparse.coo_array((np.ones(len(edges[0]), bool), edges), shape=(rows, rows))
    group: Ints = connected_components(graph, directed=False)[1].astype(np.int64)
    return group
