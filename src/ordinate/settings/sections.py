"""Settings for a table, its columns, the way from scores to ratings, and what is written."""

import codecs
from datetime import date
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, field_validator, model_validator

from ordinate.settings.base import OR_SEVERAL, Names, Settings, flag
from ordinate.settings.durations import Duration, seconds_in

Preset = Literal["auto", "fast", "balanced", "best"]
Metric = Literal["spearman", "qwk", "rmse", "accuracy"]
DecoderName = Literal["auto", "optimal", "round", "dbscan", "anchor", "clip", "none"]
_Several = Annotated[str | None, OR_SEVERAL]
AsOf = Annotated[
    str | None,
    BeforeValidator(lambda given: given.isoformat() if isinstance(given, date) else given),
]


class Reading(Settings):
    sheet: str | None = flag("Reading", "NAME", "The sheet of a workbook.")
    encoding: str | None = flag(
        "Reading", "NAME", "The encoding of a file that is not Unicode, such as cp1252."
    )
    missing: Names = flag("Reading", "VALUE", 'A value that means "none", such as -999.', ())
    skip_unreadable: bool = flag(
        "Reading", "", "Count a rating that cannot be read, such as a refusal, as none.", False
    )
    time_format: str | None = flag(
        "Reading",
        "FORMAT",
        "How unclear times are written: day-first, month-first, year-first, a format like "
        "%d/%m/%Y %H:%M, excel, or a unit from days to milliseconds.",
        pattern=r"%|^((day|month|year)-first|excel|days|hours|minutes|seconds|milliseconds)$",
    )
    time_zone: str | None = flag(
        "Reading", "ZONE", "The zone of times that name none, like Europe/Paris."
    )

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
    targets: Names = flag(
        "Ratings", "SPEC", "A column of ratings, first..last, a glob, or NAME=RATER1,RATER2.", ()
    )
    text: Names = flag("Inputs", "COL", "A column of text: context first, the rated text last.", ())
    pair: _Several = flag(
        "Inputs", "A,B", "Two columns of rival texts. --target names the winner; with none, A won."
    )
    feature: Names = flag("Inputs", "COL", "A column of numbers or categories.", ())
    id: _Several = flag("Ratings", "COL", "The column that names each item; or two, as A,B.")
    rater: str | None = flag("Ratings", "COL", "The rater's column, where each row is one rating.")
    criterion: str | None = flag(
        "Ratings", "COL", "The column of what was rated, where each row is one target's rating."
    )
    levels: Names = flag(
        "Ratings", "[TARGET=]A,B,C", "The scale, lowest first: poor,fair,good or 1..5:0.5.", ()
    )
    cut: Names = flag("Ratings", "[TARGET=]LEVEL", "The lowest rating that passes.", ())
    task: str | None = flag("Ratings", "COL", "The column of prompts that have their own scales.")
    subgroup: Names = flag("Ratings", "COL", "A column for fairness figures; never an input.", ())
    weight: str | None = flag("Ratings", "COL", "A column of row weights.")
    group: Names = flag("Folds", "COL|none", "Rows that share this column stay together.", ())
    fold: str | None = flag("Folds", "COL", "A column that gives each row its fold.")
    forward: str | None = flag(
        "Folds",
        "COL[=A,B,C]",
        "A column of cohorts, such as years. Each is scored by models of earlier ones alone.",
    )
    entity: str | None = flag(
        "Events", "COL", "Whose events a row has; TABLE_COL=LOG_COL if the names differ."
    )
    time: str | None = flag("Events", "COL", "The log's column of times.")
    event: Names = flag("Events", "COL", "A column of the log to learn from.", ())
    session: str | None = flag("Events", "COL", "The column of sessions, or TABLE_COL=LOG_COL.")
    as_of: AsOf = flag(
        "Events", "COL|DATE|end", "Each row's moment. Only events strictly before it count."
    )
    start: AsOf = flag(
        "Events", "COL|DATE", "When each row's course began, so that the model knows how far it is."
    )
    every: Duration = flag(
        "Events", "7d", "Learn each row at moments this far apart, from --start."
    )
    until: Duration = flag(
        "Events", "120d", "The last such moment is at most this far from --start."
    )
    idle_minutes: float = flag(
        "Events", "N", "With no column of sessions, a longer pause ends one.", 30, gt=0
    )

    @property
    def rivals(self) -> tuple[str, ...]:
        """The columns that `pair` names."""
        return tuple(name.strip() for name in self.pair.split(",")) if self.pair else ()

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

    def of_a_history(self) -> list[str]:
        """The table's columns that say which events a row has. Times may be dates instead."""
        return [*self.entities[:1], *self.sessions[:1], *filter(None, [self.as_of, self.start])]

    @property
    def schedule(self) -> range:
        """The seconds from the start to each of a fit's moments. Empty without `every`."""
        step, last = (round(seconds_in(each or "")) for each in (self.every, self.until))
        return range(step, last + 1, step) if step else range(0)

    @property
    def cohorts(self) -> tuple[str, ...]:
        """The column that `forward` names, and then any order that it gives their values."""
        column, _, order = (self.forward or "").partition("=")
        return tuple(filter(None, map(str.strip, [column, *order.split(",")])))

    def of_the_log(self) -> list[str]:
        return [*self.entities[1:], *self.sessions[1:], *self.event, *filter(None, [self.time])]

    @field_validator("pair")
    @classmethod
    def _two_columns(cls, pair: str | None) -> str | None:
        names = [name.strip().casefold() for name in (pair or "").split(",")]
        if pair is not None and not len(names) == len(set(names) - {""}) == 2:
            raise ValueError("it must name two different columns, like chosen,rejected")
        return pair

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
        single = filter(None, [self.task, self.weight, self.fold, *self.cohorts[:1]])
        grouping = *self.groups, *self.subgroup, *self.entities[:1]
        return [*self.text, *self.rivals, *self.feature, *grouping, *single]


def _in_both(spec: str | None) -> tuple[str, ...]:
    table, _, log = (spec or "").partition("=")
    return (table, log or table) if spec else ()


class Decoding(Settings):
    metric: Metric | None = flag(
        "Method",
        "NAME",
        "What to maximise: accuracy for pairs; by default qwk on short scales, else spearman.",
    )
    decoder: DecoderName = flag("Method", "NAME", "How scores become ratings.", "auto")
    blend: Literal["stack", "mean"] = Field(
        "stack", description="Weigh members by out-of-fold evidence, or equally."
    )
    dbscan_quantile: float = Field(
        0.95, ge=0, le=1, description="The quantile of the gaps that is dbscan's radius."
    )


class Setup(Settings):
    """How a rated table is read, divided and scored. Recipes and requests both start from this."""

    folds: int = flag("Folds", "N", "The number of cross-validation folds.", 5, ge=2, le=100)
    seed: int = flag("Folds", "N", "The seed of every random choice.", 0, ge=0, lt=2**32)
    columns: Columns = Columns()
    reading: Reading = Reading()
    decoding: Decoding = Decoding()


class Output(Settings):
    """Which columns of predictions are written."""

    ratings_only: bool = flag(
        "Output", "", "Only the id and the ratings: a Kaggle submission.", False
    )
    interval: float | None = flag(
        "Output", "0.9", "Add T_low and T_high, which cover this share of new ratings.", gt=0, lt=1
    )
    probabilities: bool = flag(
        "Output", "", "Add T_p_LEVEL, each level's chance, and T_p_below_CUT.", False
    )
    flags: bool | None = flag(
        "Output", "", "Flag empty, cut, unfamiliar and uncertain rows. Off with ratings only."
    )

    @model_validator(mode="before")
    @classmethod
    def _flags_by_default(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"flags": not given.get("ratings_only")} | given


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
