"""What moved a row's ratings: each part is taken out in turn, and the row is rated again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from ordinate import limits
from ordinate.inference.engine import Engine
from ordinate.inference.predictor import Predictor
from ordinate.progress import progress
from ordinate.recipe import Output
from ordinate.tables.frames import Source
from ordinate.tables.inputs import Inputs, category_code
from ordinate.tables.mixed import as_text
from ordinate.tables.predictions import RAW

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


def explain_rows(predictor: Predictor, table: Source, output: Output) -> list[dict[str, Any]]:
    """Each row's id, ratings and parts."""
    rows: list[dict[str, Any]] = []
    engine = predictor.engine
    schema, targets = engine.blueprint.inputs, engine.blueprint.targets
    remedy = "Explain a sample: each row is rated again for each of its sentences."
    for batch, inputs, log in predictor.read(table, output):
        limits.refuse_over(limits.EXPLAINED_ROWS, len(rows) + len(batch), "Rows to explain", remedy)
        ids = predictor.given_columns(batch, output, first=len(rows) + 1)[0]
        ids = as_text(ids).cast(pl.String)
        rated = pl.DataFrame(predictor.rate(batch, inputs, output)[0])
        cells = {name: batch.keys(name) for name in (*schema.numbers, *schema.categories)}
        with progress("Explaining", len(batch)) as advance:
            for place, row in enumerate(rated.iter_rows(named=True)):
                features = {name: column[place] or "" for name, column in cells.items()}
                labels = log.labels if log else ()
                parts = []
                if any(row[target] is not None for target in targets):
                    parts = _effects(engine, inputs.take(np.array([place])), features, labels)
                ratings = {t: {"rating": row[t], "raw": row[t + RAW]} for t in targets}
                rows.append({"id": ids[place], "ratings": ratings, "parts": parts})
                advance(1)
    return rows


def _effects(
    engine: Engine, row: Inputs, features: dict[str, str], labels: Sequence[dict[int, str]]
) -> list[dict[str, Any]]:
    """Each part's effect: the row's estimate, less the estimate without the part."""
    parts = [*_sentences(row), *_features(row, features), *_kinds_of_event(row, labels)]
    variants = row
    for part in parts:
        variants = variants.followed_by(part.without)
    whole, *others = engine.predict(engine.featurise(variants)).raw
    return [
        {
            "kind": part.kind,
            "column": part.column,
            "part": part.label,
            "effects": {
                t: None if np.isnan(e) else float(e)
                for t, e in zip(engine.blueprint.targets, whole - other, strict=True)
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
