"""Counting the inputs that were empty, or too long to be read whole."""

from dataclasses import dataclass, replace

import numpy as np

from ordinate.arrays import Ints, Mask
from ordinate.inputs.inputs import Inputs, Schema
from ordinate.progress import note


@dataclass(frozen=True)
class Gaps:
    """How many rows had nothing in an input, or more than was read. They add up over batches."""

    schema: Schema
    rows: int = 0
    empty: Ints | int = 0
    cut: Ints | int = 0
    baseless: int = 0
    """The rows whose rated text is blank, where the fit had no rating of such a text."""

    @classmethod
    def of(cls, inputs: Inputs, cut: Mask, baseless: int = 0) -> Gaps:
        empty = inputs.either(inputs.lengths() == 0)
        return cls(inputs.schema, len(empty), empty.sum(axis=0), cut.sum(axis=0), baseless)

    def __add__(self, other: Gaps) -> Gaps:
        counts = ("rows", "empty", "cut", "baseless")
        return replace(self, **{n: getattr(self, n) + getattr(other, n) for n in counts})

    def note(self) -> None:
        kinds = [(f"{name}: ", "texts") for name in self.schema.texts]
        if self.schema.pair:
            kinds[-1] = f"{' or '.join(self.schema.rivals)}: ", "texts"
        kinds += [("", "histories")] * bool(self.schema.log)
        counts = np.ravel(self.empty), np.ravel(self.cut)
        for (name, kind), empty, cut in zip(kinds, *counts, strict=False):
            if empty:
                note(f"{name}{empty:,} of {self.rows:,} {kind} are empty.")
            if cut:
                fate = "were too long, and only part of each was read"
                note(f"{name}{cut:,} of {self.rows:,} {kind} {fate}.")
