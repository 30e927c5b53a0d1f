"""A table's rows as frozen encoders summarise them, with one pass for all of an encoder's heads."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cache, partial
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from ordinate.arrays import Floats, Ints, Mask, distinct, evenly
from ordinate.encoders.frozen import FrozenEncoder
from ordinate.encoders.summaries import Query, Summary, Text
from ordinate.features.toolkit import Toolkit
from ordinate.inputs.inputs import Cuts, Inputs

_SAMPLED_TEXTS = 200


class Encoding(NamedTuple):
    """One kind of summary of every row."""

    encoder: str
    tokens: int
    summary: Summary
    columns: tuple[int, ...]
    """One text; for an alignment, the contexts and then the text; for entailment, the pair."""

    @property
    def sequences(self) -> list[tuple[int, ...]]:
        """The columns that the encoder reads together, for each thing that it reads of a row."""
        return [self.columns] if self.summary == "entailment" else [(c,) for c in self.columns]


class Encoded(NamedTuple):
    summaries: Floats
    """[distinct rows, values], in float16."""
    places: Ints
    """Each row's place among those."""
    cuts: Cuts

    def of(self, rows: Ints) -> Floats:
        return self.summaries[self.places[rows]].astype(np.float32)


class _Distinct[T](NamedTuple):
    """The distinct texts or queries of some columns, and each row's place among them."""

    items: list[T]
    places: Ints
    cuts: Cuts


class Encodings:
    def __init__(self, inputs: Inputs, toolkit: Toolkit) -> None:
        self._inputs = inputs
        self._toolkit = toolkit
        self._expected: dict[Encoding, None] = {}
        self.known: dict[Encoding, Encoded] = {}

    def expect(self, encodings: Iterable[Encoding]) -> None:
        """Nothing is encoded yet. The first to be asked for brings the rest of its encoder's."""
        self._expected |= dict.fromkeys(encodings)

    def __getitem__(self, encoding: Encoding) -> Encoded:
        if encoding not in self.known:
            self.expect([encoding])
            alike = (each for each in self._expected if each.encoder == encoding.encoder)
            self._encode([each for each in alike if each not in self.known])
        return self.known[encoding]

    def keep_only(self, encoder: str) -> None:
        """Free the memory of the others' summaries. A vector cache still has them."""
        self.known = {key: each for key, each in self.known.items() if key.encoder == encoder}

    def seconds(self, encodings: Iterable[Encoding]) -> dict[Hashable, float]:
        """How long they will take, by a name for each part that other encodings may share."""
        parts = {(e.encoder, e.tokens, columns) for e in encodings for columns in e.sequences}
        return {part: self._seconds(*part) for part in parts}

    def _seconds(self, encoder: str, tokens: int, columns: tuple[int, ...]) -> float:
        running = self._toolkit.encoders[encoder]
        rows = self._distinct(columns)[0]
        sample = _tokenised(running, rows[evenly(len(rows), _SAMPLED_TEXTS)], tokens)[0]
        usual = np.mean([text.size for text in sample])
        return float(len(rows) * usual * running.seconds_per_token)

    def _encode(self, encodings: Sequence[Encoding]) -> None:
        """They are all of one encoder."""
        name = encodings[0].encoder
        running = self._toolkit.encoders[name]
        read = cache(partial(self._read, running))
        asked = [_asked(e.summary, [read(c, e.tokens) for c in e.sequences]) for e in encodings]
        queries = [query for each in asked for query in each.items]
        owners = [(n, row) for n, each in enumerate(asked) for row in range(len(each.items))]
        matrices: dict[int, Floats] = {}
        what = f"Reading the texts with {PurePath(name).name}"
        for place, summary in running.summaries(queries, what, self._toolkit.vector_cache):
            owner, row = owners[place]
            if owner not in matrices:
                matrices[owner] = np.empty((len(asked[owner].items), len(summary)), np.float16)
            matrices[owner][row] = summary
        for owner, each in enumerate(asked):
            self.known[encodings[owner]] = Encoded(matrices[owner], each.places, each.cuts)

    def _read(
        self, running: FrozenEncoder, columns: tuple[int, ...], tokens: int
    ) -> _Distinct[Text]:
        rows, places = self._distinct(columns)
        texts, cut = _tokenised(running, rows, tokens)
        return _Distinct(texts, places, [(columns[0], cut[places])])

    def _distinct(self, columns: tuple[int, ...]) -> tuple[list[tuple[str, ...]], Ints]:
        return distinct(self._inputs.rows_of(columns))


def _asked(summary: Summary, parts: Sequence[_Distinct[Text]]) -> _Distinct[Query]:
    rows, places = distinct(zip(*(part.places.tolist() for part in parts), strict=True))
    by_row = ([part.items[at] for part, at in zip(parts, row, strict=True)] for row in rows)
    queries = [Query(summary, text, tuple(contexts)) for *contexts, text in by_row]
    return _Distinct(queries, places, [cut for part in parts for cut in part.cuts])


def _tokenised(
    running: FrozenEncoder, rows: Sequence[tuple[str, ...]], tokens: int
) -> tuple[list[Text], Mask]:
    """And which were cut. A pair never counts as that: other members read its texts whole."""
    columns = list(zip(*rows, strict=True))
    if len(columns) == 1:
        return running.texts(columns[0], tokens)
    return running.joined(columns, tokens), np.zeros(len(rows), bool)
