"""What moved a row's ratings: each part is taken out in turn, and the row is rated again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.arrays import number
from ordinate.inputs.inputs import Inputs
from ordinate.model.new_rows import read_new_rows, row_ids
from ordinate.model.runtime import Runtime
from ordinate.outputs.columns import RAW
from ordinate.progress import progress
from ordinate.settings.requests import RowsRequest
from ordinate.settings.sections import Output
from ordinate.sources import Source
from ordinate.tables.categories import category_code
from ordinate.tables.mixed import as_text

_MOST_SENTENCES = 40
_MOST_KINDS = 12
_SENTENCE_END = re.compile(
    r"""(?<=[.!?])(?<!\b\w\.)(?<!\b[MD][rs]\.)(?<!\bMrs\.)["')\]]*\s+(?=\S)"""
    r"""|[\u3002\uff01\uff1f]+\s*(?=\S)|\n\s*(?=\S)"""
)
_CLAUSE_END = re.compile(r"[,;:]\s+(?=\S)")


@dataclass(frozen=True)
class Effect:
    kind: str
    column: str
    part: str
    effects: dict[str, float | None]
    """By target: the row's estimate, less its estimate without the part."""


@dataclass(frozen=True)
class ExplainedRow:
    id: str
    ratings: dict[str, dict[str, object]]
    parts: list[Effect]


@dataclass(frozen=True)
class Explanation:
    targets: list[str]
    rows: list[ExplainedRow]


class _Part(NamedTuple):
    kind: str
    column: str
    label: str
    without: Inputs


def explain_rows(runtime: Runtime, table: Source, request: RowsRequest) -> Explanation:
    spec = runtime.spec
    rows: list[ExplainedRow] = []
    remedy = "Explain a sample: each row is rated again for each of its sentences."
    for batch, inputs, log in read_new_rows(spec, table, request):
        limits.refuse_over(limits.EXPLAINED_ROWS, len(rows) + len(batch), "Rows to explain", remedy)
        ids = as_text(row_ids(spec, batch, request, first=len(rows) + 1)).cast(pl.String)
        rated = pl.DataFrame(runtime.rate(batch, inputs, Output(flags=False)).columns)
        cells = {name: batch.keys(name) for name in (*spec.inputs.numbers, *spec.inputs.categories)}
        with progress("Explaining", len(batch)) as advance:
            for place, row in enumerate(rated.iter_rows(named=True)):
                features = {name: column[place] or "" for name, column in cells.items()}
                parts = []
                if any(row[target] is not None for target in spec.targets):
                    one = inputs.take(np.array([place]))
                    parts = _effects(runtime, one, features, log.labels if log else ())
                ratings = {t: {"rating": row[t], "raw": row[t + RAW]} for t in spec.targets}
                rows.append(ExplainedRow(ids[place], ratings, parts))
                advance(1)
    return Explanation(list(spec.targets), rows)


def _effects(
    runtime: Runtime, row: Inputs, features: dict[str, str], labels: Sequence[dict[int, str]]
) -> list[Effect]:
    parts = [*_sentences(row), *_features(row, features), *_kinds_of_event(row, labels)]
    variants = reduce(Inputs.followed_by, (each.without for each in parts), row)
    whole, *others = runtime.predict(runtime.features(variants))[0].raw
    names = runtime.spec.targets
    effects = (dict(zip(names, map(number, whole - each), strict=True)) for each in others)
    return [Effect(p.kind, p.column, p.label, e) for p, e in zip(parts, effects, strict=True)]


def sentences(text: str) -> list[str]:
    """Pieces that join to give the text: sentences, clauses where there is one, or runs of many.

    >>> sentences("It works. Mostly, that is!")
    ['It works. ', 'Mostly, that is!']
    """
    marks = list(_SENTENCE_END.finditer(text)) or _CLAUSE_END.finditer(text)
    ends = [mark.end() for mark in marks]
    step = len(ends) // _MOST_SENTENCES + 1
    edges = [0, *ends[step - 1 :: step], len(text)] if text else []
    return [text[start:stop] for start, stop in pairwise(edges)]


def _sentences(row: Inputs) -> Iterator[_Part]:
    for column, (name, (text,)) in enumerate(zip(row.schema.texts, row.texts, strict=True)):
        pieces = sentences(text)
        for place, piece in enumerate(pieces):
            rest = "".join(pieces[:place] + pieces[place + 1 :]).strip()
            texts = [*row.texts[:column], [rest], *row.texts[column + 1 :]]
            yield _Part("sentence", name, piece, replace(row, texts=texts))


def _features(row: Inputs, values: dict[str, str]) -> Iterator[_Part]:
    for kind, nothing in (("numbers", np.nan), ("categories", category_code("\0"))):
        for column, name in enumerate(getattr(row.schema, kind)):
            changed = getattr(row, kind).copy()
            changed[0, column] = nothing
            yield _Part("feature", name, values[name], replace(row, **{kind: changed}))


def _kinds_of_event(row: Inputs, labels: Sequence[dict[int, str]]) -> Iterator[_Part]:
    if not (row.histories and row.schema.log):
        return
    history = row.histories.trimmed()
    columns = row.schema.log.categories, history.events.categories.T, labels
    for name, codes, spelt in zip(*columns, strict=True):
        kinds, counts = np.unique(codes, return_counts=True)
        for kind in kinds[np.argsort(-counts, kind="stable")[:_MOST_KINDS]]:
            without = replace(row, histories=history.without(codes == kind))
            yield _Part("events", name, spelt[kind], without)
    for name, values in zip(row.schema.log.numbers, history.events.numbers.T, strict=True):
        if 0 < np.isfinite(values).sum() < len(values):
            without = replace(row, histories=history.without(np.isfinite(values)))
            yield _Part("events", name, "any value", without)
