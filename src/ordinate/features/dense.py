"""Blocks as one standardised matrix, whose rows have about unit length."""

import numpy as np

from ordinate.arrays import Floats, Ints, Tensors, batched, evenly
from ordinate.features.blocks import Block, Part
from ordinate.features.store import FeatureStore

_FARTHEST = 6
"""Standard deviations at which a value is capped, so that one odd text cannot run away."""

_ROWS_AT_ONCE = 2048
_ROWS_FOR_SCALING = 20_000


def learn_dense(block: Block, store: FeatureStore, rows: Ints, known: Tensors) -> Tensors:
    """The block's own state beside what is `known`, and the scaling that these rows call for."""
    state = known | block.learn(store, rows)
    sample = rows[evenly(len(rows), _ROWS_FOR_SCALING)]
    scalings = map(_scaling, block.parts(store, sample, state))
    means, spreads, gains, shares = zip(*scalings, strict=True)
    length = np.sqrt(sum(shares)) or 1
    return state | {
        "means": np.concatenate(means, dtype=np.float32),
        "spreads": np.concatenate(spreads, dtype=np.float32),
        "gains": (np.concatenate(gains) / length).astype(np.float32),
    }


def dense_matrix(block: Block, store: FeatureStore, rows: Ints, state: Tensors) -> Floats:
    """An undefined value reads as the mean."""
    matrix = np.empty((len(rows), len(state["means"])), np.float32)
    for some, out in zip(batched(rows, _ROWS_AT_ONCE), batched(matrix, _ROWS_AT_ONCE), strict=True):
        parts = list(block.parts(store, some, state))
        np.concatenate([each.values for each in parts], axis=1, out=out)
        out -= state["means"]
        out /= state["spreads"]
        np.clip(out, -_FARTHEST, _FARTHEST, out=out)
        out *= state["gains"]
        if any(each.has_gaps for each in parts):
            out[np.isnan(out)] = 0
    return matrix


def _scaling(columns: Part) -> tuple[Floats, Floats, Floats, float]:
    """Each column's mean, spread and gain, and what they then add to a row's squared length."""
    values, share, is_scaled, has_gaps, emphasis = columns
    if has_gaps:
        means = np.ma.masked_invalid(values).mean(axis=0).filled(0)
        values = np.where(np.isnan(values), means, values)
    if is_scaled:
        variance = values.var(axis=0).sum()
        gains = np.full(values.shape[1], np.sqrt(share / variance) if variance else 0)
        return values.mean(axis=0), np.ones(len(gains)), gains, share * (variance > 0)
    spreads = values.std(axis=0)
    varies = spreads > 1e-4 * (1 + np.abs(values).max(axis=0))
    sizes = varies * emphasis
    gains = sizes * np.sqrt(share / (sizes @ sizes or 1))
    return values.mean(axis=0), np.where(varies, spreads, np.inf), gains, float(gains @ gains)
