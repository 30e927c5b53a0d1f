"""The Python API. It mirrors the commands, whose flags are its keyword arguments."""

import html
import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from ordinate.errors import OrdinateError, quoted, suggestion
from ordinate.extras import require
from ordinate.files import as_json, write_text
from ordinate.options import (
    DecodeOptions,
    FitOptions,
    NewRowOptions,
    OneOrMore,
    PredictOptions,
    RatingOptions,
    ReadingOptions,
    SummaryOptions,
    only,
)
from ordinate.recipe import PRESETS, Recipe, load_recipe
from ordinate.report.figures import Figures
from ordinate.report.summary import comparison_table, headline, summary_table, systems_table
from ordinate.store.destination import check_destination
from ordinate.store.run_folder import read_metrics, run_of
from ordinate.tables.frames import Source

if TYPE_CHECKING:
    from ordinate.cluster.driver import Cluster
    from ordinate.inference.model import Model
    from ordinate.workflow.decode import Decoded

StrPath = str | os.PathLike[str]


class Run:
    """A finished fit: its figures, its out-of-fold predictions and its model."""

    def __init__(self, path: StrPath, device: str = "auto") -> None:
        self.path = run_of(Path(path))
        self.metrics = read_metrics(self.path)
        """The contents of metrics.json."""
        self._device = device

    @cached_property
    def model(self) -> "Model":
        return load(self.path, device=self._device)

    @property
    def oof(self) -> pl.DataFrame:
        """Each rated row's prediction, from models and a decoder that never saw its group."""
        file = self.path / "oof.csv"
        id_name = pl.scan_csv(file, glob=False).collect_schema().names()[0]
        return pl.read_csv(
            file, schema_overrides={id_name: pl.String}, infer_schema_length=None, glob=False
        )

    def predict(self, table: Source, **options: Unpack[PredictOptions]) -> Any:
        """Rate new rows: see `Model.predict`."""
        return self.model.predict(table, **options)

    def explain(self, table: Source, **options: Unpack[NewRowOptions]) -> dict[str, Any]:
        """Say what moved each row's ratings: see `Model.explain`."""
        return self.model.explain(table, **options)

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __repr__(self) -> str:
        return f"<Run {self.path}: {headline(self.metrics)}>"

    def _repr_html_(self) -> str:
        page = html.escape((self.path / "report.html").read_text("utf-8"))
        return f'<iframe sandbox srcdoc="{page}" width="100%" height="600"></iframe>'

    def __str__(self) -> str:
        return summary_table(self.metrics)


def fit(
    table: Source,
    *,
    out: StrPath,
    events: Source | None = None,
    preset: str | None = None,
    recipe: StrPath | None = None,
    encoder: StrPath | None = None,
    unlabelled: Source | None = None,
    code_posts: StrPath | None = None,
    device: str = "auto",
    time_limit: str | float | None = None,
    ray: str | None = None,
    **options: Unpack[FitOptions],
) -> Run:
    """Learn the ratings in `targets` from texts, features or `events`, and write a run folder.

    `table` is a path, or a polars or pandas frame. An interrupted fit resumes when it is called
    again with the same `out`. A mistake in the input raises `OrdinateError`.

        run = fit("marks.xlsx", text=["question", "answer"], targets="mark", out="runs/marks")

    The options are the flags of `ordinate fit --help`. One that repeats there takes a list.

        inputs    text, feature; with `events`: entity, time, event, session, as_of
        ratings   targets, id, rater, levels, task, subgroup, weight
        folds     group, fold, folds, seed
        method    metric, decoder
        reading   sheet, encoding, missing, time_format, time_zone
    """
    from ordinate.workflow.fit import Request, fit_run

    if preset and recipe:
        raise OrdinateError("--preset and --recipe both choose the method.\nGive one of them.")
    if preset and preset not in PRESETS:
        raise OrdinateError(f"There is no preset {quoted(preset)}.\n{suggestion(preset, PRESETS)}")
    settings = load_recipe(os.fspath(recipe or preset or PRESETS[0]))
    settings = settings.override(only(FitOptions, options))
    if code_posts:
        settings = settings.with_posts(os.fspath(code_posts))
    if unlabelled is None:
        unlabelled = settings.unlabelled
    is_path = isinstance(unlabelled, str | os.PathLike)
    settings = settings.model_copy(update={"unlabelled": str(unlabelled) if is_path else None})
    name = os.fspath(encoder) if encoder else None
    with _cluster(ray, device) as workers:
        fit_run(
            Request(
                table, settings, Path(out), name, unlabelled, device, events, time_limit, workers
            )
        )
    return Run(out, device)


def compress(
    run: StrPath,
    table: Source,
    *,
    out: StrPath,
    unlabelled: Source | None = None,
    encoder: StrPath | None = None,
    device: str = "auto",
    **reading: Unpack[ReadingOptions],
) -> Run:
    """Distil a text run into one small student. `metrics["compression"]` says what that kept.

    `table` is the one that the run was fitted on, or rated rows that it never saw.
    """
    from ordinate.workflow.compress import compress_run
    from ordinate.workflow.fit import Request

    name = os.fspath(encoder) if encoder else None
    settings = Recipe().override(only(ReadingOptions, reading))
    compress_run(Path(run), Request(table, settings, Path(out), name, unlabelled, device))
    return Run(out, device)


def predict(
    run: StrPath,
    table: Source,
    *,
    out: StrPath,
    device: str = "auto",
    ray: str | None = None,
    **options: Unpack[PredictOptions],
) -> None:
    """Stream a file, a folder or a glob into `out`: a table, a folder, or "-" for standard output.

    In a folder, shards that are already rated are skipped. For a frame back, see `Model.predict`.
    """
    from ordinate.inference.corpus import rate_corpus
    from ordinate.inference.predictor import rate_here

    predictor = load(run, device="cpu" if ray else device).predictor
    output = predictor.output(only(PredictOptions, options))
    with _cluster(ray, device) as cluster:
        rate_corpus(
            predictor, table, os.fspath(out), output, cluster.rate if cluster else rate_here
        )


def explain(
    run: StrPath,
    table: Source,
    *,
    out: StrPath,
    device: str = "auto",
    **options: Unpack[NewRowOptions],
) -> None:
    """Write what moved each row's ratings, as .html or .json. For a dict, see `Model.explain`."""
    from ordinate.report.page import render

    model, out = load(run, device=device), Path(out)
    check_destination(out, [table, options.get("events")], [".html", ".json"])
    found = model.explain(table, **options)
    is_json = out.suffix.lower() == ".json"
    write_text(out, as_json(found) if is_json else render("explanation", explanation=found))


def _cluster(address: str | None, device: str) -> "AbstractContextManager[Cluster | None]":
    if not address:
        return nullcontext()
    require("ray")
    from ordinate.cluster.driver import connect

    return connect(address, device)


def load(path: StrPath, *, device: str = "auto") -> "Model":
    """Open a run folder or a model folder. This needs no network."""
    from ordinate.inference.model import Model

    return Model(path, device)


def evaluate(
    predictions: Source,
    truth: Source | None = None,
    *,
    prediction: OneOrMore | Mapping[str, str] | None = None,
    text: OneOrMore | None = None,
    report: StrPath | None = None,
    **options: Unpack[RatingOptions],
) -> Figures:
    """Score any scorer's predictions against human ratings, in the shape of metrics.json.

    `prediction` maps a target to the column that predicts it, where their names differ. With no
    `truth`, the ratings are in the same table as the predictions. `text` names the rated texts,
    for the bias by length, and `report` an HTML file to write.
    """
    from ordinate.report.page import render
    from ordinate.workflow.evaluate import evaluate_tables

    if report:
        check_destination(Path(report), [predictions, truth], [".html"], "--report")
    settings = Recipe().override({**only(RatingOptions, options), "text": text})
    metrics = evaluate_tables(predictions, truth, _specs(prediction), settings)
    if report:
        write_text(Path(report), render("report", metrics=metrics))
    return Figures(metrics, summary_table)


def _specs(prediction: OneOrMore | Mapping[str, str] | None) -> Sequence[str]:
    if isinstance(prediction, Mapping):
        return [f"{target}={column}" for target, column in prediction.items()]
    return [prediction] if isinstance(prediction, str) else prediction or []


def compare(*runs: StrPath) -> Figures:
    """Each later run's paired difference from the first, with its interval and a verdict."""
    from ordinate.workflow.compare import compare_runs

    return Figures(compare_runs(list(map(Path, runs))), comparison_table)


def summarise(
    predictions: Source,
    truth: Source | None = None,
    *,
    by: str,
    prediction: OneOrMore | Mapping[str, str] | None = None,
    **options: Unpack[SummaryOptions],
) -> Figures:
    """The mean rating of each system named in `by`, and their differences, with intervals.

    `truth` holds human ratings of a random sample of the rows, which correct the model's bias.
    `prediction` is as in `evaluate`.
    """
    from ordinate.workflow.summarise import summarise_tables

    settings = Recipe().override(only(SummaryOptions, options))
    summary = summarise_tables(predictions, by, truth, _specs(prediction), settings)
    return Figures(summary, systems_table)


def decode(
    scores: Source | Sequence[Source], truth: Source, **options: Unpack[DecodeOptions]
) -> "Decoded":
    """Fit decoders to a table of another model's out-of-fold scores, or to the mean of several."""
    from ordinate.workflow.decode import decode_tables

    sources = scores if isinstance(scores, list | tuple) else [scores]
    return decode_tables(sources, truth, Recipe().override(only(DecodeOptions, options)))
