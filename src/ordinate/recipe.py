"""Every setting of a run. Presets and the published systems are files of these settings."""

import codecs
import tomllib
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from ordinate.errors import OrdinateError, quoted, suggestion

Metric = Literal["spearman", "qwk", "rmse"]
DecoderName = Literal["auto", "optimal", "round", "dbscan", "anchor", "clip", "none"]
Crop = Literal["start", "end", "middle", "ends"]
View = Literal["all", "context", "last"] | tuple[Annotated[int, Field(ge=1)], ...]
"""Text columns: all, all but the last, the last, or those at these places (from 1)."""

PRESETS = ("fast",)

Names = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str | int | float) else value),
]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Reading(Settings):
    sheet: str | None = Field(None, description="The sheet of a workbook.")
    encoding: str | None = Field(
        None, description="The encoding of a text file that is not Unicode."
    )
    missing: Names = Field((), description='Values that mean "no rating", such as -999.')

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
    weight: str | None = Field(
        None, description="A column of row weights, for training and scoring."
    )
    group: Names = Field((), description='Rows that share this column stay together; or "none".')
    fold: str | None = Field(None, description="A column that gives each row its fold.")

    def of_an_item(self) -> list[str]:
        """The columns that describe an item, and not one rating of it."""
        groups = [name for name in self.group if name != "none"]
        return [
            *self.text,
            *self.feature,
            *groups,
            *filter(None, [self.task, self.weight, self.fold]),
        ]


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


class Member(Settings):
    texts: View = Field(
        "all", description='"all", "context" (all but the last), "last", or places such as [1, 2].'
    )
    per_task: bool = Field(False, description="Train a separate model for each task.")
    rank_targets: bool = Field(
        False, description="Learn each rating's average rank instead of its value."
    )


class Ngrams(Member):
    kind: Literal["ngrams"]


class Frozen(Member):
    kind: Literal["linear", "kernel"]
    encoder: str | None = Field(
        None, description="A hub name or a folder. With none, only counts and features are used."
    )
    multilingual: str | None = Field(
        None, description="The encoder to use instead where texts are not English."
    )
    tokens: int = Field(
        1024, ge=16, le=65536, description="Tokens read of each text, in windows of up to 512."
    )


AnyMember = Annotated[Ngrams | Frozen, Field(discriminator="kind")]


class Recipe(Settings):
    description: str = Field("", description="One line on what the recipe is for.")
    folds: int = Field(5, ge=2, le=100, description="The number of cross-validation folds.")
    seed: int = Field(0, ge=0, lt=2**32, description="The seed of every random choice.")
    columns: Columns = Columns()
    reading: Reading = Reading()
    decoding: Decoding = Decoding()
    members: tuple[AnyMember, ...] = ()

    def override(self, options: Mapping[str, Any]) -> Self:
        """Apply flags or keyword arguments, each to the section that has it."""
        settings = self.model_dump()
        homes = dict.fromkeys(("folds", "seed"), settings)
        for section in ("columns", "reading", "decoding"):
            homes |= dict.fromkeys(settings[section], settings[section])
        for name, value in options.items():
            if name not in homes:
                raise OrdinateError(
                    f"There is no option {quoted(name)}.\n{suggestion(name, homes)}"
                )
            if value is not None:
                homes[name][name] = value
        if options.get("folds") is not None:
            if options.get("fold") is not None:
                raise OrdinateError("--fold and --folds both set the folds.\nGive one of them.")
            settings["columns"]["fold"] = None
        return self.checked(settings, "")

    @classmethod
    def checked(cls, settings: Mapping[str, Any], origin: str) -> Self:
        try:
            return cls.model_validate(settings)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            path = [str(part + 1) if isinstance(part, int) else part for part in error["loc"]]
            place = f"{origin}, {'.'.join(path)}" if origin else f"--{path[min(1, len(path) - 1)]}"
            if error["type"] == "extra_forbidden":
                problem = (
                    f"there is no such setting.\n{suggestion(path[-1], _setting_names(Settings))}"
                )
            else:
                problem = f"{quoted(error['input'])} is not allowed.\n{error['msg']}."
            raise OrdinateError(f"{place}: {problem}") from None

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(mode="json", exclude_none=True))


def _setting_names(kind: type[BaseModel]) -> list[str]:
    return [
        *kind.model_fields,
        *(name for sub in kind.__subclasses__() for name in _setting_names(sub)),
    ]


def bundled_recipes() -> dict[str, str]:
    """The text of each bundled recipe by its name, presets first."""
    files = {
        f.name.removesuffix(".toml"): f
        for f in resources.files("ordinate").joinpath("recipes").iterdir()
    }
    return {name: files[name].read_text("utf-8") for name in (*PRESETS, *sorted(files))}


def load_recipe(name_or_file: str | Path) -> Recipe:
    name, bundled = str(name_or_file), bundled_recipes()
    if name not in bundled and not Path(name).is_file():
        raise OrdinateError(
            f"{quoted(name, 200)} is neither a recipe's name nor a file.\n"
            f"{suggestion(name, bundled)}"
        )
    try:
        settings = tomllib.loads(bundled.get(name) or Path(name).read_text("utf-8-sig"))
    except ValueError as error:
        raise OrdinateError(f"{name} is not valid TOML in UTF-8: {error}.") from error
    return Recipe.checked(settings, name)


def view_columns(view: View, count: int) -> tuple[int, ...]:
    """The places, from 0, of the text columns in a view."""
    if isinstance(view, str):
        places = tuple(range(count))
        return {"all": places, "context": places[:-1], "last": places[-1:]}[view]
    if max(view, default=0) > count:
        raise OrdinateError(
            f"The recipe reads text column {max(view)}, and {count} are given.\n"
            "Repeat --text for each, in order."
        )
    return tuple(place - 1 for place in view)
