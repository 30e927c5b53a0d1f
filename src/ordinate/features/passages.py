"""A text's words in their order, and the passage in which some of them are densest."""

import zlib
from collections.abc import Sequence

import numpy as np
import polars as pl

from ordinate.arrays import Ints, Mask
from ordinate.features.ngrams import BITS

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_SYLLABIC = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = rf"[{_UNSPACED}]|[{_SYLLABIC}]\p{{M}}*|[\w--[_{_UNSPACED}{_SYLLABIC}]]+"
"""In scripts that have no spaces between words, each character stands alone."""


def word_order(texts: Sequence[str]) -> list[Ints]:
    """Each text's words as hashes below 2**BITS. The hash is part of the model format."""
    words = pl.Series(texts, dtype=pl.String).str.to_lowercase().str.extract_all(_WORD)
    counts = words.list.len().to_numpy()
    flat = words.filter(counts > 0).explode()
    hashes = {word: zlib.crc32(word.encode()) % 2**BITS for word in flat.unique()}
    hashed = flat.replace_strict(hashes, default=0, return_dtype=pl.Int32).to_numpy()
    return np.split(hashed, np.cumsum(counts))[:-1]


def densest_passage(marked: Mask, usual: float) -> float:
    """The most by which the marked words of any one passage exceed their `usual` share.

    >>> densest_passage(np.array([1, 0, 0, 0, 1, 1, 0, 1, 1, 0], bool), 0.5)
    1.5
    """
    excess = np.cumsum(marked - usual)
    return float((excess - np.minimum.accumulate(excess.clip(max=0))).max(initial=0))
