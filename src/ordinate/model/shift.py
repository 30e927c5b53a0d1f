"""Whether a whole table is unlike the rated one. Flags cannot say, since each sees one row."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ordinate.arrays import Tensors
from ordinate.errors import quoted
from ordinate.inputs.inputs import Inputs, Schema
from ordinate.model.familiarity import feature_profile
from ordinate.model.familiarity.units import SizeCounts

_MANY = 0.2
_NO_ACCIDENT = 4
_MOST_CAUSES = 3


@dataclass(frozen=True)
class Shift:
    """What some batches of new rows show. `familiar` is the model's state for `Familiarity`."""

    rows: int = 0
    """Those that are not empty."""
    unfamiliar: Counter[str] = field(default_factory=Counter)
    """By cause."""
    sizes: SizeCounts | None = None

    @classmethod
    def of(cls, inputs: Inputs, familiar: Tensors, unfamiliar: Counter[str]) -> Self:
        profile = feature_profile(familiar)
        sizes = SizeCounts.of(inputs.numbers, profile) if "usual_sizes" in profile else None
        return cls(int((~inputs.empty()).sum()), unfamiliar, sizes)

    def __add__(self, other: Self) -> Self:
        sizes = self.sizes + other.sizes if self.sizes and other.sizes else other.sizes
        return type(self)(self.rows + other.rows, self.unfamiliar + other.unfamiliar, sizes)

    def warning(self, schema: Schema, familiar: Tensors) -> str | None:
        if self.sizes and (changes := self.sizes.changes(feature_profile(familiar))).any():
            found = [
                f"{quoted(schema.numbers[column])} is mostly far "
                f"{'larger' if changes[column] > 0 else 'smaller'} than in the rated rows"
                for column in np.flatnonzero(changes)
            ]
            return (
                f"{_some(found)} If the unit has changed, even rows with no flag are rated wrongly."
            )
        least = max(_NO_ACCIDENT, _MANY * self.rows)
        many = [(count, cause) for cause, count in self.unfamiliar.most_common() if count >= least]
        if not many:
            return None
        found = [f"{count:,} of {self.rows:,} rows {cause}" for count, cause in many]
        return f"{_some(found)} Few rated rows did, so the model's score may not hold for these."


def _some(findings: list[str]) -> str:
    more = len(findings) - _MOST_CAUSES
    return "; ".join(findings[:_MOST_CAUSES]) + f"; and {more} more like these" * (more > 0) + "."
