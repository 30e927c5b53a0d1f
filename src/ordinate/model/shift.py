"""Whether a whole table is unlike the rated one. Flags cannot say, since each sees one row."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ordinate.arrays import Tensors
from ordinate.errors import quoted
from ordinate.inputs.inputs import Inputs, Schema
from ordinate.model.familiarity.units import SizeCounts

_MANY = 0.2
_NO_ACCIDENT = 4
_MOST_CAUSES = 3


@dataclass(frozen=True)
class Shift:
    """What some batches of new rows show."""

    rows: int = 0
    """Those that are not empty."""
    unfamiliar: Counter[str] = field(default_factory=Counter)
    """By cause."""
    sizes: SizeCounts | None = None

    @classmethod
    def of(cls, inputs: Inputs, familiar: Tensors, unfamiliar: Counter[str]) -> Self:
        return cls(int((~inputs.empty()).sum()), unfamiliar, SizeCounts.of(inputs, familiar))

    def __add__(self, other: Self) -> Self:
        sizes = self.sizes + other.sizes if self.sizes and other.sizes else other.sizes
        return type(self)(self.rows + other.rows, self.unfamiliar + other.unfamiliar, sizes)

    def warning(self, schema: Schema) -> str:
        """Empty where nothing is amiss."""
        changes = self.sizes.changes() if self.sizes else np.zeros(len(schema.numbers))
        pairs = zip(map(quoted, schema.numbers), changes, strict=True)
        changed = {name: "larger" if change > 0 else "smaller" for name, change in pairs if change}
        units = [
            f"{name} is mostly far {word} than in the rated rows" for name, word in changed.items()
        ]
        kind = "texts" if schema.pair else "rows"
        causes = [
            f"{count:,} of {self.rows:,} {kind} {cause}"
            for cause, count in self.unfamiliar.most_common()
            if count >= max(_NO_ACCIDENT, _MANY * self.rows) and not cause.endswith(tuple(changed))
        ]
        advice = {
            "If the unit has changed, even rows with no flag are rated wrongly.": units,
            "That was rare in the rated rows, so the model's score may not hold for these.": causes,
        }
        return " ".join(f"{_some(found)} {words}" for words, found in advice.items() if found)


def _some(findings: list[str]) -> str:
    more = len(findings) - _MOST_CAUSES
    return "; ".join(findings[:_MOST_CAUSES]) + f"; and {more} more like these" * (more > 0) + "."
