"""The commands that work on any model's predictions."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import ordinate
from ordinate.cli import flags
from ordinate.cli.flags import Many, argument, flag
from ordinate.errors import OrdinateError
from ordinate.files import as_json


def evaluate(
    context: typer.Context,
    predictions: Annotated[Path, argument("PREDICTIONS", "A table of any scorer's predictions.")],
    truth: Annotated[
        Path | None, flag("Ratings", "TABLE", "The human ratings, if they are in another table.")
    ] = None,
    targets: flags.Targets = None,
    prediction: flags.Prediction = None,
    id: flags.Id = None,
    rater: flags.Rater = None,
    levels: flags.Levels = None,
    task: flags.Task = None,
    subgroup: flags.Subgroup = None,
    weight: flags.Weight = None,
    group: flags.Group = None,
    metric: flags.Metric = None,
    text: Annotated[
        Many, flag("Ratings", "COL", "The rated texts, for groups and the bias by length. Repeats.")
    ] = None,
    min: Annotated[
        float | None,
        flag("Output", "VALUE", "Exit 1 unless the whole 95% interval is at least this good."),
    ] = None,
    report: Annotated[
        Path | None, flag("Output", "FILE", "Write the full report, as .html.")
    ] = None,
    json: flags.AsJson = False,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    missing: flags.Missing = None,
    time_format: flags.TimeFormat = None,
) -> None:
    """Score predictions against human ratings, with a confidence interval."""
    from ordinate.trust.verdict import shortfall

    metrics = ordinate.evaluate(**flags.given(context, but=("json", "min")))
    _show(metrics, json)
    if min is not None and (failure := shortfall(metrics, min)):
        print(f"Failed: {failure}.", file=sys.stderr)
        raise typer.Exit(1)


def compare(
    runs: Annotated[
        list[Path], argument("RUN RUN...", "Run folders. Each is compared with the first.")
    ],
    json: flags.AsJson = False,
) -> None:
    """Say whether runs really differ, from paired differences on the same rows."""
    _show(ordinate.compare(*runs), json)


def summarise(
    context: typer.Context,
    predictions: Annotated[
        Path, argument("PREDICTIONS", "Predictions for several systems' outputs.")
    ],
    by: Annotated[str, flag("Ratings", "COL", "The column that names each row's system.")],
    targets: flags.Targets = None,
    truth: Annotated[
        Path | None,
        flag("Ratings", "TABLE", "Human ratings of a random sample, to correct the means."),
    ] = None,
    prediction: flags.Prediction = None,
    id: flags.Id = None,
    rater: flags.Rater = None,
    levels: flags.Levels = None,
    group: flags.Group = None,
    json: flags.AsJson = False,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    missing: flags.Missing = None,
    time_format: flags.TimeFormat = None,
) -> None:
    """Give each system's mean rating, and the differences between systems, with intervals."""
    _show(ordinate.summarise(**flags.given(context, but=("json",))), json)


def decode(
    context: typer.Context,
    scores: Annotated[
        list[Path], argument("OOF...", "Tables of out-of-fold scores. Their mean is decoded.")
    ],
    truth: Annotated[Path, flag("Ratings", "TABLE", "The human ratings.")],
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
    metric: flags.Metric = None,
    decoder: flags.Decoder = None,
    apply: Annotated[
        Path | None, flag("Output", "FILE", "A table of new scores to turn into ratings.")
    ] = None,
    out: Annotated[Path | None, flag("Output", "FILE", "Where the ratings of --apply go.")] = None,
    json: flags.AsJson = False,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    missing: flags.Missing = None,
    time_format: flags.TimeFormat = None,
) -> None:
    """Turn another model's scores into ratings as the metric rewards, and show what that gains."""
    from ordinate.store.destination import check_destination, write_predictions

    if (apply is None) != (out is None):
        raise OrdinateError("--apply and --out go together.\nGive both, or neither.")
    check_destination(out, [*scores, truth, apply])
    decoded = ordinate.decode(**flags.given(context, but=("apply", "out", "json")))
    if apply:
        write_predictions([decoded.apply(apply)], out)
    _show(decoded.metrics, json)


def _show(figures: dict[str, Any], json: bool) -> None:
    print(as_json(figures).rstrip() if json else figures)
