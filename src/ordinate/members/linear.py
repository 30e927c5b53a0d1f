"""Heads on a frozen encoder's vectors, the texts' counts and the feature columns."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field

from ordinate.features.blocks import Block, Cells, Counts, Vectors
from ordinate.inputs.inputs import Schema
from ordinate.members.head import Head
from ordinate.members.member import Encoded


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
        return *vectors, Counts(columns), Cells(with_task=False)


class Linear(Frozen):
    kind: Literal["linear"]
