"""Settings for the table, its columns, and the way from scores to ratings."""

import codecs
from datetime import date
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, field_validator

from ordinate.recipe.base import Names, Settings

Metric = Literal["spearman", "qwk", "rmse"]
DecoderName = Literal["auto", "optimal", "round", "dbscan", "anchor", "clip", "none"]
AsOf = Annotated[
    str | None,
    BeforeValidator(lambda given: given.isoformat() if isinstance(given, date) else given),
]


class Reading(Settings):
    sheet: str | None = Field(None, description="The sheet of a workbook.")
    encoding: str | None = Field(
        None, description="The encoding of a text file that is not Unicode."
    )
    missing: Names = Field((), description='Values that mean "no rating", such as -999.')
    time_format: str | None = Field(
        None,
        pattern=r"%|^((day|month|year)-first|excel|days|hours|minutes|seconds|milliseconds)$",
        description="How unclear times are written: day-first, month-first, year-first, a format "
        "like %d/%m/%Y %H:%M, excel, or a unit from days to milliseconds.",
    )
    time_zone: str | None = Field(None, description="The zone of times that name none.")

    @field_validator("time_format")
    @classmethod
    def _no_zone_names(cls, format: str | None) -> str | None:
        if "%Z" in (format or ""):
            raise ValueError("a name such as EST is no offset; write it out, and give --time-zone")
        return format

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (LookupError, OSError) as error:
            raise ValueError("it is no known zone, such as Europe/Paris or UTC") from error

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return "utf-8-sig" if name and codecs.lookup(name).name == "utf-8" else name
        except LookupError as error:
            raise ValueError("it is no known encoding; Western Windows is cp1252") from error


class Columns(Settings):
    targets: Names = Field((), description="A column, first..last, a glob, or NAME=RATER1,RATER2.")
    text: Names = Field(
        (), description="A column of text. Give the context first, the rated text last."
    )
    feature: Names = Field((), description="A column of numbers or categories to use as an input.")
    id: str | None = Field(None, description="The column that names each item.")
    rater: str | None = Field(None, description="The rater's column, where each row is one rating.")
    levels: Names = Field(
        (), description="The scale, lowest first: poor,fair,good or TARGET=1..5:0.5."
    )
    task: str | None = Field(None, description="The column of prompts that have their own scales.")
    subgroup: Names = Field(
        (), description="A column for the fairness figures. It is never an input."
    )
    weight: str | None = Field(
        None, description="A column of row weights, for training and scoring."
    )
    group: Names = Field((), description='Rows that share this column stay together; or "none".')
    fold: str | None = Field(None, description="A column that gives each row its fold.")
    entity: str | None = Field(
        None, description="Whose events a row has: a column of both files, or TABLE_COL=LOG_COL."
    )
    time: str | None = Field(None, description="The log's column of times.")
    event: Names = Field((), description="A column of the log to use as an input.")
    session: str | None = Field(
        None, description="The log's column of sessions, or TABLE_COL=LOG_COL."
    )
    as_of: AsOf = Field(None, description='Each row\'s moment: a column, a date or "end".')
    idle_minutes: float = Field(30, gt=0, description="With no `session`, a longer pause ends one.")

    @property
    def entities(self) -> tuple[str, ...]:
        """The column of entities in the table, and in the log."""
        return _in_both(self.entity)

    @property
    def sessions(self) -> tuple[str, ...]:
        return _in_both(self.session)

    @property
    def groups(self) -> list[str]:
        """The columns that `group` names."""
        return [name for name in self.group if name != "none"]

    def of_the_log(self) -> list[str]:
        return [*self.entities[1:], *self.sessions[1:], *self.event, *filter(None, [self.time])]

    @field_validator("levels", mode="before")
    @classmethod
    def _one_scale_from_a_list(cls, levels: object) -> object:
        """In Python, ["poor", "fair", "good"] and range(1, 6) each give one scale."""
        if isinstance(levels, list | tuple | range) and len(levels) > 1:
            words = [str(level) for level in levels]
            return words if any("," in word or ".." in word for word in words) else ",".join(words)
        return levels

    def of_an_item(self) -> list[str]:
        """The columns that describe an item, and not one rating of it."""
        return [
            *self.text,
            *self.feature,
            *self.groups,
            *self.subgroup,
            *self.entities[:1],
            *filter(None, [self.task, self.weight, self.fold]),
        ]


def _in_both(spec: str | None) -> tuple[str, ...]:
    table, _, log = (spec or "").partition("=")
    return (table, log or table) if spec else ()


class Decoding(Settings):
    metric: Metric | None = Field(
        None, description="What to maximise. By default qwk on short scales, else spearman."
    )
    decoder: DecoderName = Field("auto", description="How scores become ratings.")
    blend: Literal["stack", "mean"] = Field(
        "stack", description="Weigh members by out-of-fold evidence, or equally."
    )
    dbscan_quantile: float = Field(
        0.95, ge=0, le=1, description="The quantile of the gaps that is dbscan's radius."
    )


class Rule(Settings):
    """Rates a target that is too rare to learn by the value of one column."""

    target: str = Field(
        description="The target that the rule rates. A table without it ignores the rule."
    )
    column: str = Field(description="The column that the rule reads.")
    values: Names = Field(description="The values of the column that give the rating `then`.")
    then: float = Field(
        1, description="The rating where the column has one of the values, kept within the scale."
    )
    otherwise: float = Field(0, description="The rating of all other rows, kept within the scale.")
