"""Counts that an average of token vectors hides: length, variety, punctuation, shared words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ordinate.arrays import Floats

_MARKS = {
    "sentences": r"[.!?。！？]+(\s|$)",  # noqa: RUF001
    "paragraphs": r"\n\s*\n",
    "lines": r"\n",
    "commas": r"[,、，]",  # noqa: RUF001
    "questions": r"[?？]",  # noqa: RUF001
    "exclamations": r"[!！]",  # noqa: RUF001
    "capitals": r"\p{Lu}",
    "numbers": r"\d+",
    "symbols": r"[\p{S}{}\[\]\\/_#]",
    "long words": r"\p{L}{8,}",
    "uncapitalised sentences": r"(^|[.!?]\s+)\p{Ll}",
    "misplaced spaces": r"\s[,.]|,\p{L}",
}


def surface_counts(texts: Sequence[str]) -> Floats:
    """[texts, counts]: sizes on a log scale, and how often each kind of mark occurs per word."""
    text = pl.col("text")
    words = pl.col("words")
    total = words.list.len() + 1
    distinct = words.list.n_unique() + 1
    marks = [text.str.count_matches(pattern) for pattern in _MARKS.values()]
    columns = [
        text.str.len_chars().log1p(),
        total.log(),
        total.log() ** 2,
        distinct.log(),
        distinct / total.sqrt(),
        (text.str.len_chars() / total).log1p(),
        *(mark.log1p() for mark in marks),
        *((mark / total).sqrt() for mark in marks),
    ]
    return (
        pl.LazyFrame({"text": texts}, schema={"text": pl.String})
        .with_columns(words=text.str.to_lowercase().str.extract_all(r"\w+"))
        .select(column.cast(pl.Float32).alias(str(place)) for place, column in enumerate(columns))
        .collect()
        .to_numpy(order="c")
    )


def overlap(first: Any, second: Any) -> Floats:
    """[rows, 3]: the n-grams that two texts share, as a count and as a share of each text's."""
    shared = np.diff(first.multiply(second).tocsr().indptr)
    shares = [np.sqrt(shared / np.maximum(np.diff(side.indptr), 1)) for side in (first, second)]
    return np.column_stack([np.log1p(shared), *shares]).astype(np.float32)
