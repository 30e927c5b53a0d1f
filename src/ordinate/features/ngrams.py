"""Hashed counts of word and character n-grams, computed on whole arrays of code points.

Hashing keeps the training texts' words out of a saved model, and needs no word list for any
language. The hash is part of the model format: a change to it changes what saved weights mean.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from ordinate.arrays import Ints

BITS = 20
_CHUNK_CHARACTERS = 200_000
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

_Codes = NDArray[np.uint32]
_Hashes = NDArray[np.uint64]
_Grams = Iterator[tuple[Ints, _Hashes]]


def word_counts(texts: Sequence[str], bits: int = BITS) -> Any:
    """Sparse [texts, 2**bits] counts of words, punctuation marks and pairs of them."""
    return _counts(texts, _word_grams, bits)


def character_counts(texts: Sequence[str]) -> Any:
    """Sparse [texts, 2**BITS] counts of runs of three and four characters."""
    return _counts(texts, lambda codes, row: _runs(codes.astype(np.uint64), row, (3, 4)))


def _counts(texts: Sequence[str], grams: Callable[[_Codes, Ints], _Grams], bits: int = BITS) -> Any:
    padded = [f" {' '.join(text.lower().split())} " for text in texts]
    lengths = np.array([len(text) for text in padded])
    chunk_of_text = np.cumsum(lengths) // _CHUNK_CHARACTERS
    edges = [0, *(np.flatnonzero(np.diff(chunk_of_text)) + 1), len(padded)]
    chunks = []
    for start, stop in pairwise(edges):
        codes = np.frombuffer("".join(padded[start:stop]).encode("utf-32-le"), np.uint32)
        row = np.repeat(np.arange(stop - start), lengths[start:stop])
        keys = [rows << bits | _bucket(hashes, bits) for rows, hashes in grams(codes, row)]
        cells, counts = np.unique(np.concatenate(keys), return_counts=True)
        columns = (cells & (2**bits - 1)).astype(np.int32)
        starts = np.searchsorted(cells >> bits, np.arange(stop - start + 1)).astype(np.int32)
        shape = (stop - start, 2**bits)
        chunks.append(
            scipy.sparse.csr_array((counts.astype(np.float32), columns, starts), shape=shape)
        )
    return scipy.sparse.vstack(chunks, format="csr")


def _word_grams(codes: _Codes, row: Ints) -> _Grams:
    """A word is a run of letters or one mark. Chinese and Japanese characters stand alone."""
    letter = np.strings.isalnum(codes.view("<U1")) & ((codes < 0x2E80) | (codes >= 0xA000))
    continues = letter & np.roll(letter, 1)
    starts = np.flatnonzero(~continues)
    place = np.arange(len(codes)) - starts[np.cumsum(~continues) - 1]
    words = np.add.reduceat(_scramble(codes + (place.astype(np.uint64) << np.uint64(32))), starts)
    kept = codes[starts] != ord(" ")
    return _runs(words[kept], row[starts[kept]], (1, 2))


def _runs(symbols: _Hashes, row: Ints, sizes: tuple[int, ...]) -> _Grams:
    hashes = symbols
    for size in range(1, max(sizes) + 1):
        if size > 1:
            hashes = _scramble(hashes[:-1]) + symbols[size - 1 :]
        if size in sizes:
            first = row[: len(hashes)]
            inside = first == row[size - 1 :]
            yield first[inside], hashes[inside]


def _scramble(values: _Hashes) -> _Hashes:
    hashes = values * _MULTIPLIER
    hashes ^= hashes >> np.uint64(29)
    hashes *= _MULTIPLIER
    return hashes


def _bucket(hashes: _Hashes, bits: int = BITS) -> Ints:
    return (_scramble(hashes) >> np.uint64(64 - bits)).astype(np.int64)
