"""Heads on a frozen encoder's vectors, the texts' counts and the feature columns."""

import hashlib
from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import Field

from ordinate.arrays import Tensors
from ordinate.features.blocks import Block, Cells, Counts, Vectors
from ordinate.features.store import FeatureStore
from ordinate.features.tabular import learn_relevance
from ordinate.inputs.inputs import Schema
from ordinate.members.head import Head
from ordinate.members.member import Encoded
from ordinate.members.training_set import TrainingSet

_CELLS = Cells(with_task=False)


class Frozen(Encoded, Head):
    """A head whose encoder does not learn, so that each text is encoded only once."""

    tokens: int = Field(
        1024, ge=16, le=65536, description="Tokens read of each text, in windows of up to 512."
    )

    def adapted(self, schema: Schema, targets: Sequence[str]) -> Self | None:
        member = super().adapted(schema, targets)
        return member.changed(encoder=None) if member and not member.texts else member

    def blocks(self, schema: Schema) -> tuple[Block, ...]:
        columns = self.text_columns(schema)
        vectors = [Vectors(self.encoder, self.tokens, columns)] if self.encoder else []
        return *vectors, Counts(columns), _CELLS

    def ahead(self, store: FeatureStore, examples: TrainingSet) -> Tensors:
        if not store.inputs.schema.features:
            return {}
        cells = _CELLS.given(store.inputs, examples.rows)
        rated = examples.targets, examples.weights
        # Several heads learn from the same rows and ratings.
        key = hashlib.sha256(b"".join(each.tobytes() for each in (examples.rows, *rated))).digest()
        chances = store.once(("relevance", key), lambda: learn_relevance(*cells, *rated))
        return {"relevance": chances.astype(np.float32)}

    def description(self) -> list[str]:
        name, *traits = super().description()
        return [f"{self.kind} on features" if self.texts == () else name, *traits]


class Linear(Frozen):
    kind: Literal["linear"]
