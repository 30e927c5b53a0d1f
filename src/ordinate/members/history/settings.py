"""How much of a history its network reads, the network's shape, and how it is trained."""

from typing import Literal

from pydantic import Field, PositiveInt

from ordinate.members.member import Folded

TEACHER_FOLDS = 3
LEAST_STEPS = 40
"""In an epoch. On few rows, batches shrink to leave this many."""


class HistorySettings(Folded):
    sessions: int = Field(80, ge=1, le=1000, description="The sessions read of each history.")
    events: int = Field(100, ge=1, le=1000, description="The last events read of each session.")
    keep: Literal["last", "first", "ends"] = Field(
        "last", description="Which sessions of a longer history are read."
    )
    absent: Literal["mask", "blank"] = Field(
        "mask", description="Absent sessions and events are ignored, or read as a blank category."
    )
    event_attention: bool = Field(False, description="Let a session's events attend to each other.")
    tie_outcomes: bool = Field(
        True, description="Embed earlier outcomes with the vectors that score the output."
    )
    width: int = Field(32, ge=16, le=1024, multiple_of=16, description="The size of every vector.")
    layers: int = Field(1, ge=1, le=24, description="Transformer blocks over the sessions.")
    dropout: float = Field(0.1, ge=0, lt=1, description="Dropout in the blocks and the head.")
    epochs: PositiveInt = Field(10, description="Passes over the rows.")
    batch: int = Field(32, ge=4, description="Rows in a step; fewer on a small table.")
    rate: float = Field(1e-2, gt=0, description="AdamW's peak learning rate.")
    weight_decay: float = Field(0.05, ge=0, description="AdamW's decay of weight matrices.")
    noisy_labels: bool = Field(
        False, description="Blend the labels with a teacher's scores, made inside the fold."
    )
    teacher_epochs: PositiveInt = Field(10, description="The teacher's passes over the rows.")
    mixup: float = Field(
        0, ge=0, description="Blend pairs of rows, by shares from a Beta with this parameter."
    )
