"""Counting the inputs that were empty, too long to be read whole, or unfamiliar."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from ordinate.arrays import Ints, Mask
from ordinate.errors import listed
from ordinate.inputs.inputs import Inputs, Schema
from ordinate.progress import note

_MANY_UNFAMILIAR = 0.2
_NO_ACCIDENT = 4


@dataclass(frozen=True)
class Gaps:
    """How many rows had nothing in an input, or more than was read. They add up over batches."""

    schema: Schema
    rows: int = 0
    empty: Ints | int = 0
    cut: Ints | int = 0
    baseless: int = 0
    """The rows whose rated text is blank, where the fit had no rating of such a text."""
    unfamiliar: Counter[str] = field(default_factory=Counter)
    """By cause."""

    @classmethod
    def of(cls, inputs: Inputs, cut: Mask, baseless: int = 0) -> "Gaps":
        empty = inputs.lengths() == 0
        return cls(inputs.schema, len(inputs), empty.sum(axis=0), cut.sum(axis=0), baseless)

    def __add__(self, other: "Gaps") -> "Gaps":
        counts = ("rows", "empty", "cut", "baseless", "unfamiliar")
        return replace(self, **{n: getattr(self, n) + getattr(other, n) for n in counts})

    def note(self) -> None:
        kinds = [(f"{name}: ", "texts") for name in self.schema.texts]
        kinds += [("", "histories")] * bool(self.schema.log)
        counts = np.ravel(self.empty), np.ravel(self.cut)
        for (name, kind), empty, cut in zip(kinds, *counts, strict=False):
            if empty:
                note(f"{name}{empty:,} of {self.rows:,} {kind} are empty.")
            if cut:
                fate = "were too long, and only part of each was read"
                note(f"{name}{cut:,} of {self.rows:,} {kind} {fate}.")
        self._note_shift()

    def _note_shift(self) -> None:
        """A wrong unit leaves some values looking ordinary. Only the whole table gives it away."""
        least = max(_NO_ACCIDENT, _MANY_UNFAMILIAR * self.rows)
        if causes := [
            f"{n:,} in {cause}" for cause, n in self.unfamiliar.most_common() if n >= least
        ]:
            note(
                f"Many of the {self.rows:,} rows are unlike the rated ones: {listed(causes, 3)}. "
                "So the model's score does not hold for this table, even in rows with no flag. "
                "Check its columns and their units, or rate some of its rows and fit again."
            )
