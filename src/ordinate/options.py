"""The keyword arguments of the Python API. Each has the name and meaning of a command's flag."""

from collections.abc import Sequence
from datetime import date
from typing import Any, TypedDict

from ordinate.recipe import DecoderName, Metric

OneOrMore = str | Sequence[str]
AsOf = str | date | float


class ReadingOptions(TypedDict, total=False):
    sheet: str | None
    encoding: str | None
    missing: OneOrMore | float | None
    time_format: str | None
    time_zone: str | None


class NewRowOptions(ReadingOptions, total=False):
    events: Any
    as_of: AsOf | None
    id: str | None


class PredictOptions(NewRowOptions, total=False):
    keep: OneOrMore
    ratings_only: bool
    interval: float | None
    flags: bool


class SummaryOptions(ReadingOptions, total=False):
    targets: OneOrMore
    id: str | None
    rater: str | None
    levels: OneOrMore | Sequence[float] | None
    group: OneOrMore | None


class RatingOptions(SummaryOptions, total=False):
    task: str | None
    subgroup: OneOrMore | None
    weight: str | None
    metric: Metric | None


class DecodeOptions(RatingOptions, total=False):
    decoder: DecoderName | None
    fold: str | None
    folds: int | None
    seed: int | None


class FitOptions(DecodeOptions, total=False):
    text: OneOrMore | None
    feature: OneOrMore | None
    entity: str | None
    time: str | None
    event: OneOrMore | None
    session: str | None
    as_of: AsOf | None
