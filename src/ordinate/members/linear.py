"""Heads on a frozen encoder's vectors, the texts' counts and the feature columns."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ordinate.encoders.frozen import WINDOW
from ordinate.encoders.summaries import Summary
from ordinate.features.blocks import Block, Cells, Counts
from ordinate.features.encoder_blocks import SUMMARIES
from ordinate.inputs.inputs import Inputs, Schema, tokens_in
from ordinate.members.head import Head
from ordinate.members.member import Encoded
from ordinate.settings.base import OR_ONE

_LEAST_TEXTS: dict[Summary, int] = {"means": 0, "peaks": 1, "alignment": 2, "entailment": 2}


class Frozen(Encoded, Head):
    """A head whose encoder does not learn, so that each text is encoded only once."""

    reads: Annotated[tuple[Summary, ...], OR_ONE] = Field(
        ("means",),
        min_length=1,
        description="One or more summaries of the token vectors: each text's `means` (with the "
        "counts and features) or `peaks`, the last text's `alignment` with the others, or "
        "`entailment`, a pair model's verdict on the last two.",
    )
    tokens: int = Field(
        8192,
        ge=16,
        le=65536,
        description="Tokens read of each text, in windows of up to 512. For entailment a "
        "pair has one window, and the member is left out where most pairs are longer than this.",
    )

    @model_validator(mode="after")
    def _has_an_encoder(self) -> Self:
        if not self.encoder and (more := [each for each in self.reads if each != "means"]):
            raise ValueError(f"to read the {more[0]}, a head needs an encoder")
        return self

    def adapted(self, schema: Schema, targets: Sequence[str]) -> Self | None:
        texts = len(self.text_columns(schema))
        reads = tuple(name for name, n in _LEAST_TEXTS.items() if name in self.reads and n <= texts)
        member = super().adapted(schema, targets)
        if member is None or not reads:
            return None
        return member.changed(reads=reads, encoder=self.encoder if texts else None)

    @property
    def takes_any_encoder(self) -> bool:
        return "entailment" not in self.reads

    @property
    def can_stand_alone(self) -> bool:
        return "means" in self.reads

    def suits(self, inputs: Inputs) -> bool:
        if "entailment" not in self.reads:
            return super().suits(inputs)
        pairs = set(inputs.rows_of(self.text_columns(inputs.schema)[-2:]))
        sizes = np.array(list(map(tokens_in, pairs)))
        tokens = sizes.clip(max=min(self.tokens, WINDOW)).sum()
        return bool(np.median(sizes) <= self.tokens and tokens <= (self.most_tokens or np.inf))

    def blocks(self, schema: Schema) -> tuple[Block, ...]:
        columns = self.text_columns(schema)
        read = [
            SUMMARIES[n](self.encoder, self.tokens, columns) for n in self.reads if self.encoder
        ]
        # The other summaries measure better without these, unless the means are there too.
        beside = [Counts(columns), Cells(with_task=False)] if "means" in self.reads else []
        return (*read, *beside)

    def description(self) -> list[str]:
        name, *traits = super().description()
        if self.reads != ("means",):
            name += f"'s {' and '.join(self.reads)}"
        return [f"{self.kind} on features" if self.texts == () else name, *traits]


class Linear(Frozen):
    kind: Literal["linear"]

    @property
    def seeks_key_words(self) -> bool:
        return "peaks" in self.reads
