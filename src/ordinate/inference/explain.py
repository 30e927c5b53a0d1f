"""What moved a row's ratings: each part is taken out in turn, and the row is rated again."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from ordinate.arrays import Floats
from ordinate.tables.inputs import Inputs, category_code

_MOST_SENTENCES = 40
_MOST_KINDS = 12
_SENTENCE_END = re.compile(
    r"""(?<=[.!?])(?<!\b\w\.)(?<!\b[MD][rs]\.)(?<!\bMrs\.)["')\]]*\s+(?=\S)"""
    r"""|[\u3002\uff01\uff1f]+\s*(?=\S)|\n\s*(?=\S)"""
)
_CLAUSE_END = re.compile(r"[,;:]\s+(?=\S)")


@dataclass(frozen=True)
class Part:
    kind: str
    column: str
    label: str
    without: Inputs


def explain_row(
    row: Inputs,
    features: dict[str, str],
    labels: Sequence[dict[int, str]],
    estimate: Callable[[Inputs], Floats],
    targets: Sequence[str],
) -> list[dict[str, Any]]:
    """Each part's effect: the row's estimate, less the estimate without the part."""
    parts = [*_sentences(row), *_features(row, features), *_kinds_of_event(row, labels)]
    variants = row
    for part in parts:
        variants = variants.followed_by(part.without)
    whole, *others = estimate(variants)
    return [
        {
            "kind": part.kind,
            "column": part.column,
            "part": part.label,
            "effects": {
                t: None if np.isnan(e) else float(e)
                for t, e in zip(targets, whole - other, strict=True)
            },
        }
        for part, other in zip(parts, others, strict=True)
    ]


def sentences(text: str) -> list[str]:
    """Pieces that join to give the text: sentences, clauses where there is one, or runs of many.

    >>> sentences("It works. Mostly, that is!")
    ['It works. ', 'Mostly, that is!']
    """
    ends = [m.end() for m in _SENTENCE_END.finditer(text)] or [
        m.end() for m in _CLAUSE_END.finditer(text)
    ]
    step = len(ends) // _MOST_SENTENCES + 1
    return [
        text[start:stop]
        for start, stop in pairwise([0, *ends[step - 1 :: step], len(text)])
        if text
    ]


def _sentences(row: Inputs) -> Iterator[Part]:
    for column, (name, (text,)) in enumerate(zip(row.schema.texts, row.texts, strict=True)):
        pieces = sentences(text)
        for place, piece in enumerate(pieces):
            rest = "".join(pieces[:place] + pieces[place + 1 :]).strip()
            texts = [*row.texts[:column], [rest], *row.texts[column + 1 :]]
            yield Part("sentence", name, piece, replace(row, texts=texts))


def _features(row: Inputs, values: dict[str, str]) -> Iterator[Part]:
    for kind, nothing in (("numbers", np.nan), ("categories", category_code("\0"))):
        for column, name in enumerate(getattr(row.schema, kind)):
            changed = getattr(row, kind).copy()
            changed[0, column] = nothing
            yield Part("feature", name, values[name], replace(row, **{kind: changed}))


def _kinds_of_event(row: Inputs, labels: Sequence[dict[int, str]]) -> Iterator[Part]:
    if not (row.histories and row.schema.log):
        return
    history = row.histories.trimmed()
    for name, codes, spelt in zip(
        row.schema.log.categories, history.events.categories.T, labels, strict=True
    ):
        kinds, counts = np.unique(codes, return_counts=True)
        for kind in kinds[np.argsort(-counts, kind="stable")[:_MOST_KINDS]]:
            yield Part(
                "events", name, spelt[kind], replace(row, histories=history.without(codes == kind))
            )
    for name, values in zip(row.schema.log.numbers, history.events.numbers.T, strict=True):
        if 0 < np.isfinite(values).sum() < len(values):
            yield Part(
                "events",
                name,
                "any value",
                replace(row, histories=history.without(np.isfinite(values))),
            )
