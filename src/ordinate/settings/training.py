"""Settings for running and training a transformer."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from ordinate.settings.base import Settings

Crop = Literal["start", "end", "middle", "ends"]
Device = Literal["cpu", "cuda", "mps"]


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
