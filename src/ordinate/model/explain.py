"""What moved a row's ratings: each part is taken out in turn, and the row is rated again."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import batched, chain, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.arrays import Mask, number
from ordinate.inputs.inputs import Inputs, Schema
from ordinate.inputs.pairs import of_each_side
from ordinate.model.new_rows import NewRows, read_new_rows, row_ids, shards_to_rate
from ordinate.model.runtime import Runtime
from ordinate.outputs.columns import RAW, score_names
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
    """By target: the row's estimate, less its estimate without the part. In a pair, it is the
    score of the text that the part belongs to."""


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
        groups = _in_groups(_variants(new, _has_figures(rated, new.inputs, spec.targets)))
        effects = (each for group in groups for each in _effects(runtime, group))
        by_row = batched(effects, new.inputs.schema.sides, strict=True)
        with progress("Explaining", len(batch)) as advance:
            for name, row, parts in zip(ids, rated.iter_rows(named=True), by_row, strict=True):
                ratings = _ratings(row, spec.targets, new.inputs.schema.rivals)
                rows.append(ExplainedRow(name, ratings, list(chain(*parts))))
                advance(1)
    return Explanation(list(spec.targets), rows)


def _ratings(
    row: dict[str, object], targets: Sequence[str], rivals: Sequence[str]
) -> dict[str, dict[str, object]]:
    scores: dict[str, dict[str, object]] = {target: {} for target in targets}
    for name, (side, place) in score_names(targets, rivals).items():
        scores[targets[place]][rivals[side]] = row[name]
    return {
        t: {"rating": row.get(t), "raw": row.get(t + RAW)} | ({"scores": own} if own else {})
        for t, own in scores.items()
    }


def _has_figures(rated: pl.DataFrame, inputs: Inputs, targets: Sequence[str]) -> Mask:
    """For each row or, in pairs, each side."""
    names = list(score_names(targets, inputs.schema.rivals)) or targets
    given = rated.select(rated[name].is_not_null() for name in names).to_numpy()
    return given.reshape(len(rated), len(targets), inputs.schema.sides).any(axis=1).ravel()


def _variants(new: NewRows, has_rating: Mask) -> Iterator[_Variants]:
    schema = new.inputs.schema
    sides = of_each_side(schema) if schema.pair else [schema]
    given = set(schema.columns).intersection(name for each in sides for name in each.features)
    cells = {name: new.table.keys(name) for name in given}
    labels = new.log.labels if new.log else ()
    for place, is_rated in enumerate(has_rating):
        at, side = divmod(place, len(sides))
        row = new.inputs.take(np.array([place]))
        row = replace(row, schema=schema.alone, histories=row.histories and row.histories.trimmed())
        features = {name: column[at] or "" for name, column in cells.items()}
        found = chain(
            _sentences(row, sides[side]),
            _features(row, sides[side], features),
            _kinds_of_event(row, labels),
        )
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
    predictions, _ = runtime.predict(runtime.features(inputs))
    estimates = iter(predictions.raw if predictions.scores is None else predictions.scores[:, 0])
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


def _sentences(row: Inputs, names: Schema) -> Iterator[_Part]:
    """A pair's context is the same for both sides, and is left alone."""
    for column, (name, (text,)) in enumerate(zip(names.texts, row.texts, strict=True)):
        pieces = [] if row.schema.pair and column < len(row.texts) - 1 else sentences(text)
        for place, piece in enumerate(pieces):
            rest = "".join(pieces[:place] + pieces[place + 1 :]).strip()
            texts = [*row.texts[:column], [rest], *row.texts[column + 1 :]]
            yield _Part("sentence", name, piece, replace(row, texts=texts))


def _features(row: Inputs, names: Schema, values: dict[str, str]) -> Iterator[_Part]:
    for kind, nothing in (("numbers", np.nan), ("categories", category_code("\0"))):
        for column, name in enumerate(getattr(names, kind)):
            if name not in values:  # a judge's verdict, where there is only one text
                continue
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
