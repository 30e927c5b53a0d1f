"""What moved a row's ratings: each part is taken out in turn, and the row is rated again."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.arrays import number
from ordinate.inputs.inputs import Inputs
from ordinate.model.new_rows import NewRows, read_new_rows, row_ids, shards_to_rate
from ordinate.model.runtime import Runtime
from ordinate.outputs.columns import RAW
from ordinate.progress import progress
from ordinate.ratings.ids import joined
from ordinate.settings.requests import RowsRequest
from ordinate.settings.sections import Output
from ordinate.sources import Source
from ordinate.tables.categories import category_code
from ordinate.tables.mixed import as_text

_MOST_SENTENCES = 40
_MOST_KINDS = 12
_SIZE_AT_ONCE = 500_000
_SIZE_OF_A_ROW = 500
"""In characters and events: the most that is rated at once, and what even an empty row counts."""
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


class _Variants(NamedTuple):
    """One row as it is, and then without each of its parts."""

    parts: list[_Part]
    inputs: Inputs


def explain_rows(runtime: Runtime, table: Source, request: RowsRequest) -> Explanation:
    spec = runtime.spec
    rows: list[ExplainedRow] = []
    remedy = "Explain a sample: each row is rated again for each of its sentences."
    shards = shards_to_rate(spec, table, request)
    for new in chain.from_iterable(read_new_rows(spec, each.source, request) for each in shards):
        batch = new.table
        limits.refuse_over(limits.EXPLAINED_ROWS, len(rows) + len(batch), "Rows to explain", remedy)
        given = row_ids(spec, batch, request, first=len(rows) + 1)
        ids = joined([as_text(each).cast(pl.String) for each in given], ", ")
        rated = pl.DataFrame(runtime.rate(batch, new.inputs, Output(flags=False)).columns)
        has_rating = rated.select(pl.any_horizontal(rated[t].is_not_null() for t in spec.targets))
        groups = _in_groups(_variants(new, has_rating.to_series()))
        effects = (each for group in groups for each in _effects(runtime, group))
        with progress("Explaining", len(batch)) as advance:
            for name, row, parts in zip(ids, rated.iter_rows(named=True), effects, strict=True):
                ratings = {t: {"rating": row[t], "raw": row[t + RAW]} for t in spec.targets}
                rows.append(ExplainedRow(name, ratings, parts))
                advance(1)
    return Explanation(list(spec.targets), rows)


def _variants(new: NewRows, has_rating: Iterable[bool]) -> Iterator[_Variants]:
    cells = {name: new.table.keys(name) for name in new.inputs.schema.features}
    labels = new.log.labels if new.log else ()
    for place, is_rated in enumerate(has_rating):
        row = new.inputs.take(np.array([place]))
        row = replace(row, histories=row.histories and row.histories.trimmed())
        features = {name: column[place] or "" for name, column in cells.items()}
        found = chain(_sentences(row), _features(row, features), _kinds_of_event(row, labels))
        parts = list(found) if is_rated else []
        yield _Variants(parts, reduce(Inputs.followed_by, (each.without for each in parts), row))


def _in_groups(rows: Iterable[_Variants]) -> Iterator[list[_Variants]]:
    """Rows that are rated together share a model's overhead, and the encoding of a context."""
    group: list[_Variants] = []
    size = 0
    for row in rows:
        group.append(row)
        size += int(row.inputs.lengths().sum()) + _SIZE_OF_A_ROW * len(row.inputs)
        if size > _SIZE_AT_ONCE:
            yield group
            group, size = [], 0
    if group:
        yield group


def _effects(runtime: Runtime, group: Sequence[_Variants]) -> Iterator[list[Effect]]:
    inputs = reduce(Inputs.followed_by, (each.inputs for each in group))
    estimates = iter(runtime.predict(runtime.features(inputs))[0].raw)
    names = runtime.spec.targets
    for parts, _ in group:
        whole = next(estimates)
        moves = (dict(zip(names, map(number, whole - next(estimates)), strict=True)) for _ in parts)
        yield [Effect(p.kind, p.column, p.label, m) for p, m in zip(parts, moves, strict=True)]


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
    history = row.histories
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
