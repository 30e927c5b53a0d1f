"""The stored form of every decoder: a non-decreasing map that rates one score alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ordinate.arrays import Floats
from ordinate.scale import Scale


@dataclass(frozen=True)
class Decoder:
    scale: Scale
    method: str = "none"
    edges: tuple[float, ...] = ()
    """Rising scores that divide the line into stretches. An edge belongs to the stretch above."""
    values: tuple[float | None, ...] = (None,)
    """The rating for each stretch; None where scores stay as they are."""
    snaps: bool = False
    """Whether ratings then move to the nearest level."""

    def __post_init__(self) -> None:
        if len(self.values) != len(self.edges) + 1:
            raise ValueError("a decoder needs one value more than it has edges")

    @classmethod
    def of_stretches(cls, scale: Scale, edges: Floats, values: Floats) -> Self:
        """NaN in `values` leaves a stretch's scores as they are."""
        kept = tuple(None if np.isnan(value) else value for value in values.tolist())
        return cls(scale, edges=tuple(edges.tolist()), values=kept)

    def __call__(self, scores: Floats) -> Floats:
        flat = np.array(self.values, float)[np.searchsorted(self.edges, scores, side="right")]
        ratings = np.where(np.isnan(flat) | np.isnan(scores), scores, flat)
        return self.scale.snap(ratings) if self.snaps else ratings
