"""The commands that work on any model's predictions."""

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
    prediction: Annotated[
        Many,
        flag(
            "Ratings",
            "TARGET=COL",
            "The column that predicts a target, if not its namesake. Repeats.",
        ),
    ] = None,
    id: flags.Id = None,
    rater: flags.Rater = None,
    levels: flags.Levels = None,
    task: flags.Task = None,
    weight: flags.Weight = None,
    group: flags.Group = None,
    metric: flags.Metric = None,
    json: flags.AsJson = False,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    missing: flags.Missing = None,
    time_format: flags.TimeFormat = None,
) -> None:
    """Score predictions against human ratings, with a confidence interval."""
    _show(ordinate.evaluate(**flags.given(context, but=("json",))), json)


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
    from ordinate.tables.write import check_destination, write_table

    if (apply is None) != (out is None):
        raise OrdinateError("--apply and --out go together.\nGive both, or neither.")
    check_destination(out, [*scores, truth, apply])
    decoded = ordinate.decode(**flags.given(context, but=("apply", "out", "json")))
    if apply:
        write_table([decoded.apply(apply)], out)
    _show(decoded.metrics, json)


def _show(metrics: dict[str, Any], json: bool) -> None:
    from ordinate.report.summary import summary_table

    print(as_json(metrics).rstrip() if json else summary_table(metrics))
