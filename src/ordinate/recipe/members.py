"""Settings for each kind of member. Layouts of networks are data, like everything else here."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from ordinate.errors import OrdinateError
from ordinate.recipe.base import Names, Settings

Crop = Literal["start", "end", "middle", "ends"]
Device = Literal["cpu", "cuda", "mps"]
Places = tuple[PositiveInt, ...]
View = Literal["all", "context", "last"] | Places
"""Text columns: all, all but the last, the last, or those at these places (from 1)."""

_VIEW = '"all", "context" (all but the last), "last", or places such as [1, 2].'


class Member(Settings):
    rank_targets: bool = Field(
        False, description="Learn each rating's average rank instead of its value."
    )
    pseudo_labels: bool = Field(
        False, description="Learn also from the unlabelled rows, as the other members rate them."
    )
    devices: tuple[Device, ...] = Field(
        (), description="Use the member only on these devices; by default on all."
    )


class Head(Member):
    texts: View = Field("all", description=_VIEW)
    per_task: bool = Field(False, description="Train a separate head for each task.")


class Ngrams(Head):
    kind: Literal["ngrams"]


class Frozen(Head):
    kind: Literal["linear", "kernel", "mlp"]
    encoder: str | None = Field(
        None, description="A hub name or a folder. With none, only counts and features are used."
    )
    multilingual: str | None = Field(
        None, description="The encoder to use instead where texts are not English."
    )
    tokens: int = Field(
        1024, ge=16, le=65536, description="Tokens read of each text, in windows of up to 512."
    )


class Training(Settings):
    epochs: int = Field(3, ge=0, description="Passes over the rows with the encoder learning.")
    head_epochs: int = Field(0, ge=0, description="Passes before those, with the encoder frozen.")
    batch: PositiveInt = Field(
        16, description="Rows in memory at once. It shrinks if memory runs out."
    )
    accumulate: PositiveInt = Field(1, description="Batches whose gradients add up to one step.")
    rate: float = Field(
        3e-5, gt=0, description="AdamW's peak learning rate, which then falls linearly to 0."
    )
    head_rate: float = Field(1e-3, gt=0, description="The head's rate.")
    layer_decay: float = Field(
        1, gt=0, le=1, description="Each layer's rate as a share of that of the layer above."
    )
    warmup: float = Field(
        0.1, ge=0, description="Steps of rising rate or, below 1, their share of all steps."
    )
    weight_decay: float = Field(0.01, ge=0, description="AdamW's decay of weight matrices.")
    clip: float = Field(1, gt=0, description="The largest norm of a step's gradient.")
    average_last: float = Field(
        0, ge=0, le=1, description="Keep the mean of the weights over this last share of the steps."
    )
    tuned_layers: int | None = Field(
        None,
        ge=0,
        description="Train only this many top layers. The rest run once, and are cached.",
    )
    tune_embeddings: bool = Field(
        False, description="Train the embeddings too, where all layers are trained."
    )
    encoder_dropout: Literal["all", "hidden", "none"] = Field(
        "none",
        description="Which of the encoder's own dropouts stay on. That on attention is slow.",
    )

    def frozen_of(self, layers: int) -> int:
        """How many of an encoder's layers, from the bottom, do not learn."""
        return 0 if self.tuned_layers is None else max(0, layers - self.tuned_layers)

    @model_validator(mode="after")
    def _trains(self) -> Self:
        if not self.epochs + self.head_epochs:
            raise ValueError("epochs and head_epochs cannot both be 0")
        return self


class Tower(Settings):
    """One sequence of tokens for each row, and the encoder that reads it."""

    texts: View = Field("all", description=_VIEW)
    tokens: int = Field(
        512, ge=16, description="The sequence's length. Its texts share it equally."
    )
    crop: Crop = Field("ends", description="What is kept of a text that is too long.")
    whole: Places = Field(
        (), description="Places of text columns that get all the room they need first."
    )
    weights: str = Field(
        "shared", description="Towers that give the same name here share one encoder."
    )
    targets: Names = Field(
        (),
        description="Globs of the targets it feeds: by default all. All towers feed a target "
        "that none names.",
    )


class Folded(Member):
    """A member that is slow to train, and so ships as the mean of its folds' models."""

    folds: PositiveInt | Places | None = Field(
        None, description="Train only this many of the folds, or those at these places."
    )
    most_rows: PositiveInt | None = Field(
        None,
        description="Train only as many folds as have this many training rows in all, and at "
        "least one.",
    )


class Network(Folded):
    kind: Literal["network"]
    encoder: str = Field(description="A hub name or a folder.")
    multilingual: str | None = Field(
        None, description="The encoder to use instead where texts are not English."
    )
    towers: tuple[Tower, ...] = Field((Tower(),), min_length=1)
    fusion: Literal["concatenate", "product"] = Field(
        "concatenate", description="How the towers' vectors are joined."
    )
    pooling: Literal["first", "mean"] = Field(
        "mean", description="The classification token, or the mean of all tokens."
    )
    pooled_layers: PositiveInt = Field(
        1, description="The number of top layers whose pooled vectors are averaged."
    )
    features: bool = Field(
        True, description="Give the head the --feature columns beside the vectors."
    )
    dropout: float = Field(0, ge=0, lt=1, description="Dropout before the head.")
    loss: Literal["mse", "bce", "both"] = Field(
        "bce", description="Squared error, soft-label cross-entropy, or their sum."
    )
    mask_share: float = Field(
        0, ge=0, lt=1, description="The share of tokens replaced in training."
    )
    mask_with: Literal["padding", "random"] = Field("padding", description="What replaces them.")
    average_crops: tuple[Crop, ...] = Field(
        (), description="Predict with each of these crops, and average."
    )
    math: bool = Field(False, description="Replace each LaTeX formula by one [MATH] token.")
    code: bool = Field(False, description="Replace each block of code by one [CODE] token.")
    training: Training = Training()

    @model_validator(mode="after")
    def _fusion_suits_towers(self) -> Self:
        if self.fusion == "product" and any(tower.targets for tower in self.towers):
            raise ValueError("a product joins all towers, so they cannot have their own targets")
        return self


class Trees(Member):
    kind: Literal["trees"]
    depth: PositiveInt = Field(3, description="The depth of each tree.")
    rate: float = Field(0.025, gt=0, le=1, description="The share of each tree that is kept.")
    most_trees: PositiveInt = Field(
        1500, description="Fewer are grown once more stop helping on groups held out in the fold."
    )


class History(Folded):
    kind: Literal["history"]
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


class Tagger(Settings):
    """The token tagger that finds code for members with `code = true`."""

    posts: str = Field(
        description="A table with a column `html`, in which code stands inside <pre>."
    )
    encoder: str = Field("google-bert/bert-base-uncased", description="A hub name or a folder.")
    most_posts: PositiveInt = Field(1500, description="The number of posts to learn from.")
    threshold: float = Field(
        0.8, gt=0, lt=1, description="The probability above which a token is code."
    )
    shortest: PositiveInt = Field(10, description="The fewest tokens that make a block.")
    training: Training = Training(epochs=1, rate=1e-4)


AnyMember = Annotated[Ngrams | Frozen | Network | Trees | History, Field(discriminator="kind")]


def view_columns(view: View, count: int) -> tuple[int, ...]:
    """The places, from 0, of the text columns in a view."""
    if isinstance(view, str):
        places = tuple(range(count))
        return {"all": places, "context": places[:-1], "last": places[-1:]}[view]
    if max(view, default=0) > count:
        raise OrdinateError(
            f"The recipe reads text column {max(view)}, and {count} are given.\n"
            "Repeat --text for each, in order."
        )
    return tuple(place - 1 for place in view)
