"""Heads on a frozen encoder's vectors, the texts' counts and the feature columns."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ordinate.encoders.frozen import WINDOW
from ordinate.encoders.summaries import Summary
from ordinate.features.blocks import Block, Cells, Counts
from ordinate.features.encoder_blocks import SUMMARIES
from ordinate.inputs.inputs import Inputs, Schema, tokens_in
from ordinate.members.head import Head
from ordinate.members.member import Encoded

_LEAST_TEXTS: dict[Summary, int] = {"means": 0, "peaks": 1, "alignment": 2, "entailment": 2}


class Frozen(Encoded, Head):
    """A head whose encoder does not learn, so that each text is encoded only once."""

    reads: Summary = Field(
        "means",
        description="What it is given of the token vectors: each text's means (with the counts and "
        "features) or peaks, the last text's alignment with the others, or a pair model's verdict "
        "on the last two.",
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
        if self.reads != "means" and not self.encoder:
            raise ValueError(f"to read the {self.reads}, a head needs an encoder")
        return self

    def adapted(self, schema: Schema, targets: Sequence[str]) -> Self | None:
        member = super().adapted(schema, targets)
        if member is None or len(member.text_columns(schema)) < _LEAST_TEXTS[self.reads]:
            return None
        return member if member.texts else member.changed(encoder=None)

    @property
    def takes_any_encoder(self) -> bool:
        return self.reads != "entailment"

    @property
    def can_stand_alone(self) -> bool:
        return self.reads == "means"

    def suits(self, inputs: Inputs) -> bool:
        if self.reads != "entailment":
            return super().suits(inputs)
        pairs = set(inputs.rows_of(self.text_columns(inputs.schema)[-2:]))
        sizes = np.array(list(map(tokens_in, pairs)))
        tokens = sizes.clip(max=min(self.tokens, WINDOW)).sum()
        return bool(np.median(sizes) <= self.tokens and tokens <= (self.most_tokens or np.inf))

    def blocks(self, schema: Schema) -> tuple[Block, ...]:
        columns = self.text_columns(schema)
        read = [SUMMARIES[self.reads](self.encoder, self.tokens, columns)] if self.encoder else []
        # The other summaries measure better alone than joined with anything.
        return (
            (*read, Counts(columns), Cells(with_task=False)) if self.reads == "means" else (*read,)
        )

    def description(self) -> list[str]:
        name, *traits = super().description()
        if self.reads != "means":
            name += f"'s {self.reads}"
        return [f"{self.kind} on features" if self.texts == () else name, *traits]


class Linear(Frozen):
    kind: Literal["linear"]

    @property
    def seeks_key_words(self) -> bool:
        return self.reads == "peaks"
