"""The keyword arguments of the Python API. Each has the name and meaning of a command's flag."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, TypedDict

from ordinate.errors import OrdinateError, quoted, suggestion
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
    flags: bool | None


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
    idle_minutes: float | None


def only(kind: type, options: Mapping[str, Any]) -> Mapping[str, Any]:
    """Refuse a keyword that is not one of `kind`'s, which would otherwise do nothing."""
    for name in options:
        if name not in kind.__annotations__:
            raise OrdinateError(
                f"There is no option {quoted(name)}.\n{suggestion(name, kind.__annotations__)}"
            )
    return options
