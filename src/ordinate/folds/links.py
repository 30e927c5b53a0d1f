"""A link gives each row a number, and joins the rows that have the same one.

A link of [rows, sides] gives each row several, as a pair has one for each of its texts.
"""

from collections.abc import Sequence

import numpy as np
import scipy

from ordinate.arrays import Ints, Mask


def connect(links: Sequence[Ints], rows: int) -> Ints:
    """Each row's group, where rows that any link joins are in one."""
    links = [np.arange(rows), *links]
    owners = [np.indices(link.shape)[0].ravel() for link in links]
    firsts = [first_rows(link).ravel() for link in links]
    return components(np.concatenate(owners), np.concatenate(firsts), rows)


def components(first: Ints, second: Ints, rows: int) -> Ints:
    """Each row's group, where each row of `first` is joined to its partner in `second`."""
    graph = scipy.sparse.coo_array((np.ones(len(first), bool), (first, second)), shape=(rows, rows))
    return scipy.sparse.csgraph.connected_components(graph, directed=False)[1].astype(np.int64)


def both(first: Ints, second: Ints) -> Ints:
    """Joins the rows that both links join."""
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def only(link: Ints, among: Mask) -> Ints:
    """The link for some rows. Each other row stands alone."""
    return np.where(among, link, link.max() + 1 + np.arange(link.size).reshape(link.shape))


def sizes(link: Ints) -> Ints:
    """For each row, how many rows have its number."""
    return np.bincount(link.ravel())[link]


def first_rows(link: Ints) -> Ints:
    """For each number, the first row that has it."""
    _, first, place = np.unique(link, return_index=True, return_inverse=True)
    return np.unravel_index(first, link.shape)[0][place]


def variety(link: Ints, of: Ints) -> Ints:
    """For each row, how many different values of `of` the rows with its number have."""
    firsts = np.unique(both(link, of), return_index=True)[1]
    return np.bincount(link[firsts])[link]
