"""A log's `--event` columns: their kinds, and their cells as codes and numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ordinate.arrays import Floats, Ints
from ordinate.errors import listed, quoted
from ordinate.events.histories import LogSchema, event_code
from ordinate.progress import note
from ordinate.ratings.levels import read_names
from ordinate.ratings.ratings import Target
from ordinate.scale import Scale
from ordinate.tables.categories import category_codes, codes, holds_numbers
from ordinate.tables.missing_codes import refuse_feature_codes
from ordinate.tables.names import plain
from ordinate.tables.spelling import Spellings
from ordinate.tables.table import Table

_FEW_VALUES = 50


@dataclass(frozen=True)
class LogColumn:
    """A column as its distinct cells, so that each is parsed once however long the log is."""

    name: str
    distinct: Table
    place: Ints

    @classmethod
    def of(cls, table: Table, name: str) -> Self:
        table.take(np.arange(0)).cells(name)  # refuses lists and objects
        cells = table.frame[name]
        distinct = replace(table, frame=cells.to_frame()).take(cells.arg_unique().to_numpy())
        return cls(name, distinct, codes(cells).astype(np.int32))

    def spelt(self, spellings: Spellings) -> Self:
        return replace(self, distinct=replace(self.distinct, spellings=spellings))

    def codes(self) -> Ints:
        return category_codes(self.distinct, self.name)[self.place]

    def labels(self) -> dict[int, str]:
        hashes = event_code(category_codes(self.distinct, self.name)).tolist()
        return dict(zip(hashes, self.distinct.keys(self.name).fill_null(""), strict=True))

    def numbers(self, outcome: Scale | None) -> Floats:
        """`outcome` is the target's scale, where the column holds earlier outcomes."""
        cells = self.distinct
        name = self.name
        if outcome and outcome.names:
            values = read_names(cells, name, outcome)
        else:
            values = cells.numbers(name)
        if outcome and (off := abs(values - outcome.middle) > outcome.span).any():
            problem = f"is off the scale ({outcome}) of the target that has this column's name"
            raise cells.mistake(off, name, problem, "Unless it holds earlier outcomes, rename it.")
        return values.clip(-1e30, 1e30).astype(np.float32)[self.place]

    def kinds(self) -> list[str]:
        """Whole numbers may be amounts or codes. Where that is unclear, they serve as both."""
        numbers, words = self.distinct.numeric_cells(self.name)
        count = np.isfinite(numbers).sum()
        if words.sum() == 1 and count > 5:
            word = quoted(self.distinct.cells(self.name).filter(words)[0])
            remedy = f'If it means "no number", add --missing={word}. '
            remedy += "If the column is of codes, end its name in _code."
            if holds_numbers(self.distinct, self.name, ~words):
                raise self.distinct.mistake(words, self.name, "is not a number", remedy)
        if not holds_numbers(self.distinct, self.name, np.bincount(self.place)):
            return ["categories"]
        refuse_feature_codes(self.distinct, self.name, np.bincount(self.place))
        few = 2 < count <= _FEW_VALUES and not np.nansum(numbers % 1)
        return ["numbers", "categories"] if few else ["numbers"]


def infer_schema(columns: Mapping[str, LogColumn], targets: Sequence[Target]) -> LogSchema:
    places = {plain(target.name): place for place, target in enumerate(targets)}
    kinds = {n: ["earlier outcomes"] if plain(n) in places else columns[n].kinds() for n in columns}
    described = (f"{name} ({' and '.join(each)})" for name, each in kinds.items())
    note(f"Events: {listed(described, most=40)}.")
    outcomes = []
    for name in (each for each in columns if plain(each) in places):
        target = targets[places[plain(name)]]
        low, high = target.range
        outcomes.append((name, places[plain(name)], replace(target.scales[0], low=low, high=high)))
    categories = tuple(name for name, each in kinds.items() if "categories" in each)
    numbers = tuple(name for name, each in kinds.items() if each != ["categories"])
    spellings = tuple((name, each.distinct.spelling(name)) for name, each in columns.items())
    return LogSchema(categories, numbers, tuple(outcomes), spellings)
