"""The keyword arguments of the Python API. Each has the name and meaning of a command's flag."""

from collections.abc import Sequence
from typing import TypedDict

from ordinate.recipe import DecoderName, Metric

OneOrMore = str | Sequence[str]


class ReadingOptions(TypedDict, total=False):
    sheet: str | None
    encoding: str | None
    missing: OneOrMore | float | None


class RatingOptions(ReadingOptions, total=False):
    targets: OneOrMore
    id: str | None
    rater: str | None
    levels: OneOrMore | Sequence[float] | None
    task: str | None
    weight: str | None
    group: OneOrMore | None
    metric: Metric | None


class DecodeOptions(RatingOptions, total=False):
    decoder: DecoderName | None
    fold: str | None
    folds: int | None
    seed: int | None


class FitOptions(DecodeOptions, total=False):
    text: OneOrMore | None
    feature: OneOrMore | None
