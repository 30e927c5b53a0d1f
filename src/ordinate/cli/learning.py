"""The commands that make and use a model."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import ordinate
from ordinate.cli import flags
from ordinate.cli.flags import Many, One, argument, flag


def fit(
    context: typer.Context,
    table: Annotated[
        Path, argument("TABLE", "The rated rows: CSV, TSV, JSON Lines, Parquet or xlsx.")
    ],
    out: Annotated[
        Path, flag("Output", "RUN", "A new folder for the run, or an unfinished run to resume.")
    ],
    text: Annotated[
        Many,
        flag("Inputs", "COL", "A column of text. Repeats: context first, the rated text last."),
    ] = None,
    feature: Annotated[
        Many, flag("Inputs", "COL", "A column of numbers or categories. Repeats.")
    ] = None,
    events: flags.Events = None,
    entity: Annotated[
        One, flag("Events", "COL", "Whose events a row has; TABLE_COL=LOG_COL if the names differ.")
    ] = None,
    time: Annotated[One, flag("Events", "COL", "The log's column of times.")] = None,
    event: Annotated[
        Many, flag("Events", "COL", "A column of the log to learn from. Repeats.")
    ] = None,
    session: Annotated[
        One,
        flag(
            "Events", "COL", "The column of sessions. Without it, a pause of 30 minutes ends one."
        ),
    ] = None,
    as_of: flags.AsOf = None,
    targets: flags.Targets = None,
    id: flags.Id = None,
    rater: flags.Rater = None,
    levels: flags.Levels = None,
    task: flags.Task = None,
    subgroup: flags.Subgroup = None,
    weight: flags.Weight = None,
    group: flags.Group = None,
    fold: flags.Fold = None,
    folds: flags.Folds = None,
    seed: flags.Seed = None,
    preset: Annotated[
        One, flag("Method", "fast|balanced|best", "How much time to spend: fast by default.")
    ] = None,
    recipe: Annotated[
        One, flag("Method", "NAME_OR_FILE", "A recipe; flags override its settings.")
    ] = None,
    encoder: flags.Encoder = None,
    metric: flags.Metric = None,
    decoder: flags.Decoder = None,
    unlabelled: Annotated[
        Path | None, flag("Method", "TABLE", "Unrated rows, to learn from by pseudo-labels.")
    ] = None,
    code_posts: Annotated[
        Path | None, flag("Method", "TABLE", "HTML posts to train a recipe's code tagger on.")
    ] = None,
    device: flags.Device = "auto",
    time_limit: Annotated[
        One, flag("Machine", "30m", "Plan members and folds to end within this time.")
    ] = None,
    ray: flags.Ray = None,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    missing: flags.Missing = None,
    time_format: flags.TimeFormat = None,
    time_zone: flags.TimeZone = None,
) -> None:
    """Learn a table's ratings, and score the model on rows that it never saw."""
    log = ["--events", "LOG"] if events else []
    show_run(ordinate.fit(**flags.given(context)), "NEW_TABLE", *log)


def predict(
    context: typer.Context,
    run: flags.Run,
    table: Annotated[
        Path, argument("TABLE", "The rows to rate: a file, a folder or a quoted glob.")
    ],
    events: flags.Events = None,
    as_of: flags.AsOf = None,
    out: Annotated[
        One,
        flag(
            "Output",
            "FILE_OR_FOLDER",
            "A table, or a folder for one from each shard. By default, CSV on standard output.",
        ),
    ] = None,
    id: flags.NewId = None,
    keep: Annotated[
        Many, flag("Output", "COL", "A column to copy into the output. Repeats.")
    ] = None,
    ratings_only: Annotated[
        bool,
        flag("Output", None, "Only the id and the ratings: a Kaggle submission.", "--ratings-only"),
    ] = False,
    interval: Annotated[
        float | None,
        flag("Output", "0.9", "Add T_low and T_high, which cover this share of new ratings."),
    ] = None,
    flags_: Annotated[
        bool | None,
        flag(
            "Output",
            None,
            "A column of flags: empty, cut, unfamiliar, uncertain. On, unless --ratings-only.",
            "--flags/--no-flags",
        ),
    ] = None,
    device: flags.Device = "auto",
    ray: flags.Ray = None,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    missing: flags.Missing = None,
    time_format: flags.TimeFormat = None,
    time_zone: flags.TimeZone = None,
) -> None:
    """Rate new rows with a fitted model."""
    ordinate.predict(**flags.given(context, but=("out",)), out=out or "-")


def explain(
    context: typer.Context,
    run: flags.Run,
    table: Annotated[Path, argument("TABLE", "The rows to explain.")],
    out: Annotated[Path, flag("Output", "FILE", "A page (.html), or the figures (.json).")],
    events: flags.Events = None,
    as_of: flags.AsOf = None,
    id: flags.NewId = None,
    device: flags.Device = "auto",
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    missing: flags.Missing = None,
    time_format: flags.TimeFormat = None,
    time_zone: flags.TimeZone = None,
) -> None:
    """Show which sentences, features or kinds of event moved each rating."""
    ordinate.explain(**flags.given(context))


def show_run(run: Any, *inputs: str) -> None:
    command = shlex.join(["ordinate", "predict", str(run.path), *inputs, "--out", "rated.csv"])
    print(
        f"\nAgreement with the ratings, on rows that the model never saw:\n\n{run}\n\n"
        f"Report:        {run.path / 'report.html'}\n"
        f"Rate new rows: {command}"
    )
