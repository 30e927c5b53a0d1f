"""The flags that several commands share. Their names are the Python API's keyword arguments."""

from pathlib import Path
from typing import Annotated, Any

import typer


def flag(panel: str, metavar: str | None, text: str, *names: str, min: int | None = None) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False, min=min
    )


def argument(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=text, show_default=False)


One = str | None
Many = list[str] | None

Targets = Annotated[
    Many,
    flag(
        "Ratings",
        "SPEC",
        "A column of ratings, first..last, a glob, or NAME=RATER1,RATER2. Repeats.",
        "--target",
    ),
]
Prediction = Annotated[
    Many,
    flag(
        "Ratings", "TARGET=COL", "The column that predicts a target, if not its namesake. Repeats."
    ),
]
Id = Annotated[One, flag("Ratings", "COL", "The column that names each item.")]
Rater = Annotated[
    One, flag("Ratings", "COL", "The rater's column, where each row is one rating of an item.")
]
Levels = Annotated[
    Many,
    flag(
        "Ratings", "[TARGET=]A,B,C", "The scale, lowest first: poor,fair,good or 1..5:0.5. Repeats."
    ),
]
Task = Annotated[
    One, flag("Ratings", "COL", "The column of prompts, each with its own scale and figures.")
]
Subgroup = Annotated[
    Many, flag("Ratings", "COL", "A column for the fairness figures; never an input. Repeats.")
]
Run = Annotated[Path, argument("RUN", "A run folder, or its model folder.")]
NewId = Annotated[
    One, flag("Output", "COL", "The column that names each row, if not that of the fit.")
]
Weight = Annotated[One, flag("Ratings", "COL", "A column of row weights.")]

Group = Annotated[
    Many, flag("Folds", "COL|none", "Rows that share this column stay together. Repeats.")
]
Fold = Annotated[One, flag("Folds", "COL", "A column that gives each row its fold.")]
Folds = Annotated[int | None, flag("Folds", "N", "The number of folds to make: 5 by default.")]
Seed = Annotated[int | None, flag("Folds", "N", "The seed of every random choice: 0 by default.")]

Metric = Annotated[
    One, flag("Method", "spearman|qwk|rmse", "By default qwk on short scales, else spearman.")
]
Decoder = Annotated[
    One, flag("Method", "NAME", "auto (the default), optimal, round, dbscan, anchor, clip or none.")
]
Encoder = Annotated[
    One, flag("Method", "NAME_OR_DIR", "A pretrained model to use in place of the recipe's.")
]
Device = Annotated[
    str, flag("Machine", "auto|cpu|cuda|mps", "Where the encoder runs: auto by default.")
]

Sheet = Annotated[One, flag("Reading", "NAME", "The sheet of a workbook.")]
Encoding = Annotated[
    One, flag("Reading", "NAME", "The encoding of a file that is not Unicode, such as cp1252.")
]
Missing = Annotated[
    Many, flag("Reading", "VALUE", 'A value that means "none", such as -999. Repeats.')
]

TimeFormat = Annotated[
    One,
    flag(
        "Reading",
        "FORMAT",
        "For unclear times: day-first, month-first, year-first, a format like %d/%m/%Y, or a unit "
        "like days.",
    ),
]
TimeZone = Annotated[
    One, flag("Reading", "ZONE", "The zone of times that name none, like Europe/Paris.")
]
Events = Annotated[Path | None, flag("Events", "LOG", "A table with a row for each event.")]
AsOf = Annotated[
    One, flag("Events", "COL|DATE|end", "Each row's moment. Only events strictly before it count.")
]
Ray = Annotated[
    One, flag("Machine", "ADDRESS", "Share the work over the Ray cluster at this address.")
]
AsJson = Annotated[bool, flag("Output", None, "Print all the figures as JSON.", "--json")]


def given(context: typer.Context, but: tuple[str, ...] = ()) -> dict[str, Any]:
    """The command's arguments that the user gave, as keyword arguments for the API."""
    return {
        name.rstrip("_"): v
        for name, v in context.params.items()
        if v not in (None, ()) and name not in but
    }
