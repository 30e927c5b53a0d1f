"""The commands that make, use and judge models. Each passes its options to the API."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import ordinate
from ordinate.cli.flags import flags_of, typer_flag
from ordinate.errors import OrdinateError
from ordinate.extras import require
from ordinate.settings.requests import (
    CompareRequest,
    CompressRequest,
    DecodeRequest,
    EvaluateRequest,
    ExplainRequest,
    FitRequest,
    PredictRequest,
    ServeRequest,
    SummariseRequest,
)

# The API has no keywords for these: a program does such things with what a function returns.
Min = Annotated[
    float | None,
    typer_flag("Output", "VALUE", "Exit 1 unless the whole 95% interval is at least this good."),
]
Apply = Annotated[Path | None, typer_flag("Output", "FILE", "New scores to turn into ratings.")]
Out = Annotated[Path | None, typer_flag("Output", "FILE", "Where the ratings of --apply go.")]
AsJson = Annotated[bool, typer_flag("Output", None, "Print all the figures as JSON.", "--json")]


@flags_of(FitRequest)
def fit(**options: Any) -> None:
    """Learn a table's ratings, and score the model on rows that it never saw."""
    from ordinate.recipe import load_recipe

    log = ["--events", "LOG"] if options["events"] else []
    run = ordinate.fit(**options)
    if log and load_recipe(run.path / "recipe.toml").columns.start:
        log += ["--start", "DATE", "--as-of", "DATE"]
    show_run(run, "NEW_TABLE", *log)


@flags_of(CompressRequest)
def compress(**options: Any) -> None:
    """Distil a text run into one small, fast model, and say what that keeps and gains."""
    show_run(ordinate.compress(**options), "NEW_TABLE")


@flags_of(PredictRequest)
def predict(**options: Any) -> None:
    """Rate new rows with a fitted model."""
    ordinate.predict(**options)


@flags_of(ExplainRequest)
def explain(**options: Any) -> None:
    """Show which sentences, features or kinds of event moved each rating."""
    ordinate.explain(**options)


@flags_of(EvaluateRequest)
def evaluate(*, min: Min = None, json: AsJson = False, **options: Any) -> None:
    """Score predictions against human ratings, with a confidence interval."""
    from ordinate.scoring.verdict import shortfall

    figures = ordinate.evaluate(**options)
    _show(figures, json)
    if min is not None and (failure := shortfall(figures.typed, min)):
        print(f"Failed: {failure}.", file=sys.stderr)
        raise typer.Exit(1)


@flags_of(DecodeRequest)
def decode(*, apply: Apply = None, out: Out = None, json: AsJson = False, **options: Any) -> None:
    """Turn another model's scores into ratings as the metric rewards, and show what that gains."""
    from ordinate.outputs.destination import check_destination, write_predictions

    if (apply is None) != (out is None):
        raise OrdinateError("--apply and --out go together.\nGive both, or neither.")
    check_destination(out, [*options["scores"], options["truth"], apply])
    decoded = ordinate.decode(**options)
    if apply and out:
        write_predictions([decoded.apply(apply)], out)
    _show(decoded.metrics, json)


@flags_of(CompareRequest)
def compare(*, json: AsJson = False, **options: Any) -> None:
    """Say whether runs or any scorers really differ, from paired differences on the same rows."""
    _show(ordinate.compare(*options.pop("scorers"), **options), json)


@flags_of(SummariseRequest)
def summarise(*, json: AsJson = False, **options: Any) -> None:
    """Rank systems by their mean rating, or by verdicts on pairs, with intervals."""
    _show(ordinate.summarise(**options), json)


@flags_of(ServeRequest)
def serve(**options: Any) -> None:
    """Rate rows over HTTP, with a page to try the model in."""
    require("serve")
    from ordinate.serve.server import serve

    serve(ServeRequest.of(**options))


ALL = [fit, predict, explain, evaluate, decode, compare, summarise, compress, serve]


def show_run(run: ordinate.Run, *inputs: str) -> None:
    command = shlex.join(["ordinate", "predict", str(run.path), *inputs, "--out", "rated.csv"])
    print(
        f"\nAgreement with the ratings, on rows that the model never saw:\n\n{run}\n\n"
        f"Report:        {run.path / 'report.html'}\n"
        f"Rate new rows: {command}"
    )


def _show(figures: dict[str, Any], json: bool) -> None:
    from ordinate.storage.files import as_json

    print(as_json(figures).rstrip() if json else figures)
