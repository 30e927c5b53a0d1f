"""Counts of hashed n-grams as a sparse matrix: TF-IDF over the commonest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from ordinate.arrays import Ints, Tensors

_MOST_NGRAMS = 2**14


def learn_tfidf(counts: Sequence[Any], rows: Ints) -> tuple[Tensors, Any]:
    """The state that the training rows call for, and their matrix."""
    state: Tensors = {}
    for place, each in enumerate(counts):
        frequency = np.bincount(each[rows].indices)
        repeated = np.flatnonzero(frequency > 1)
        kept = np.sort(repeated[np.argsort(-frequency[repeated], kind="stable")[:_MOST_NGRAMS]])
        state[f"ngrams_{place}"] = kept.astype(np.int32)
        state[f"idf_{place}"] = 1 + np.log(len(rows) / frequency[kept], dtype=np.float32)
    blocks = _weighted(counts, rows, state)
    state["lengths"] = np.array([_lengths(block).mean() or 1 for block in blocks], np.float32)
    return state, _normalised(blocks, state)


def tfidf_matrix(counts: Sequence[Any], rows: Ints, state: Tensors) -> Any:
    return _normalised(_weighted(counts, rows, state), state)


def _weighted(counts: Sequence[Any], rows: Ints, state: Tensors) -> list[Any]:
    blocks = [each[rows][:, state[f"ngrams_{place}"]] for place, each in enumerate(counts)]
    for place, block in enumerate(blocks):
        block.data = (1 + np.log(block.data)) * state[f"idf_{place}"][block.indices]
    return blocks


def _lengths(block: Any) -> Any:
    squares = scipy.sparse.csr_array((block.data**2, block.indices, block.indptr), block.shape)
    return np.sqrt(squares.sum(axis=1))


def _normalised(blocks: list[Any], state: Tensors) -> Any:
    """Move each row half way to the usual length: a longer answer may well earn more points."""
    for block, usual in zip(blocks, state["lengths"], strict=True):
        divisors = np.sqrt(_lengths(block) * usual * len(blocks))
        block.data /= np.repeat(divisors, np.diff(block.indptr))
    return scipy.sparse.hstack(blocks, format="csr")
