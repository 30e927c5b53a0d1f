"""The values of a log's column that are common enough to learn about."""

import numpy as np
import polars as pl

from ordinate.arrays import Ints

_LEAST_ENTITIES = 3


def commonest(codes: Ints, entity: Ints, most: int) -> Ints:
    """The codes that the most entities have, commonest first."""
    counted = (
        pl.DataFrame({"code": codes, "entity": entity})
        .group_by("code")
        .agg(pl.col("entity").n_unique(), pl.len())
        .filter(pl.col("entity") >= _LEAST_ENTITIES)
        .sort("entity", "len", "code", descending=True)
    )
    return counted["code"].head(most).to_numpy()


def places_in(known: Ints, codes: Ints) -> Ints:
    """Each code's place in `known`; one past the end for any other."""
    order = np.append(np.argsort(known), [len(known)])
    place = order[np.searchsorted(known[order[:-1]], codes)]
    return np.where(np.append(known, [-1])[place] == codes, place, len(known))
