"""A network's layout, which is data like any other setting."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from ordinate.members.member import Encoded, Folded
from ordinate.members.views import VIEWS, Places, View
from ordinate.settings.base import Names, Settings
from ordinate.settings.training import Crop, Training


class Tower(Settings):
    """One sequence of tokens for each row, and the encoder that reads it."""

    texts: View = Field("all", description=VIEWS)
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


class NetworkSettings(Folded, Encoded):
    encoder: str = Field(description="A hub name or a folder.")
    towers: tuple[Tower, ...] = Field((Tower(),), min_length=1)
    fusion: Literal["concatenate", "product"] = Field(
        "concatenate", description="How the towers' vectors are joined."
    )
    depth: float = Field(
        1, gt=0, le=1, description="The share of the encoder's layers, from the bottom, to use."
    )
    pooling: Literal["first", "mean", "learned"] = Field(
        "mean",
        description="The classification token, the mean of all tokens, or the mean and the peak of "
        "what learned detectors find in each token.",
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
    learned_tokens: PositiveInt | None = Field(
        None, description="As `most_rows`, for the tokens that its towers read of those rows."
    )
    training: Training = Training()

    def tuned_of(self, layers: int) -> range:
        """Which of an encoder's layers learn. Those below are frozen, and those above unused."""
        used = max(1, round(self.depth * layers))
        return range(self.training.frozen_of(used), used)

    @model_validator(mode="after")
    def _fusion_suits_towers(self) -> Self:
        if self.fusion == "product" and any(tower.targets for tower in self.towers):
            raise ValueError("a product joins all towers, so they cannot have their own targets")
        return self
