"""What each command can be asked. Its flags, keywords, help and reference all follow from here."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, GetPydanticSchema

from ordinate.errors import OrdinateError, quoted, suggestion
from ordinate.settings.base import OR_SEVERAL, Names, argument, flag
from ordinate.settings.options import Option, options_of
from ordinate.settings.sections import Output, Preset, Setup
from ordinate.sources import Source, tables_in

_Table = Annotated[Source, GetPydanticSchema(lambda _, schema_of: schema_of(Any))]
_Tables = Annotated[tuple[_Table, ...], BeforeValidator(tables_in)]
_AS_TEXT = BeforeValidator(lambda v: os.fspath(v) if isinstance(v, os.PathLike) else v)
_Text = Annotated[str, _AS_TEXT]
_Path = Annotated[Path, _AS_TEXT]
_Pairs = Annotated[
    Names,
    BeforeValidator(lambda v: [f"{k}={v[k]}" for k in v] if isinstance(v, Mapping) else v),
]

_RUN = argument("RUN", "A run folder, or its model folder.")
_EVENTS = flag("Events", "LOG", "A table with a row for each event.")
_ENCODER = flag("Method", "NAME_OR_DIR", "A pretrained model to use in place of the recipe's.")
_DEVICE = flag("Machine", "auto|cpu|cuda|mps", "Where the encoder runs.", "auto")
_THREADS = flag("Machine", "N", "The most cores to use. By default, all that are allowed.", ge=1)
_RAY = flag("Machine", "ADDRESS", "Share the work over the Ray cluster at this address.")
_PREDICTION = flag(
    "Ratings", "TARGET=COL", "A target's column of predictions, if named otherwise.", ()
)
_READING = "sheet", "encoding", "missing", "skip_unreadable"
_RATINGS = *_READING, "targets", "id", "rater", "criterion", "levels", "group"
_SCORING = *_RATINGS, "task", "subgroup", "weight", "metric", "cut"


class Request(Setup):
    uses: ClassVar[tuple[str, ...]] = tuple(Setup.model_fields)
    """The settings and whole sections of `Setup` that it offers, besides its own fields."""

    @classmethod
    def options(cls) -> dict[str, Option]:
        """By their keywords."""
        unused = {each.keyword for each in options_of(Setup) if not each.is_among(cls.uses)}
        return {each.keyword: each for each in options_of(cls) if each.keyword not in unused}

    @classmethod
    def of(cls, **keywords: Any) -> Self:
        """Check keywords, and put each into its section. None stands for the default."""
        options = cls.options()
        settings: dict[str, Any] = {}
        for name, value in keywords.items():
            if name not in options:
                raise OrdinateError(
                    f"There is no option {quoted(name)}.\n{suggestion(name, options)}"
                )
            if value is not None:
                section = options[name].section
                (settings.setdefault(section, {}) if section else settings)[name] = value
        request = cls.checked(settings)
        if "folds" in settings and request.columns.fold is not None:
            raise OrdinateError("--fold and --folds both set the folds.\nGive one of them.")
        if request.columns.forward and ("folds" in settings or request.columns.fold):
            raise OrdinateError("--forward sets the folds.\nLeave out --fold and --folds.")
        return request


class FitRequest(Request):
    table: _Tables = argument("TABLE...", "The rated rows: files, a folder or a quoted glob.")
    out: _Path = flag(
        "Output", "RUN", "A new folder for the run, or an unfinished one to resume.", ...
    )
    events: _Table | None = _EVENTS
    preset: Preset | None = flag(
        "Method",
        "NAME",
        "How much time to spend. The default, auto, adds to fast on a small table.",
    )
    recipe: _Text | None = flag(
        "Method", "NAME_OR_FILE", "A recipe, whose settings these override."
    )
    encoder: _Text | None = _ENCODER
    unlabelled: _Table | None = flag(
        "Method", "TABLE", "Unrated rows, to learn from by pseudo-labels."
    )
    code_posts: _Text | None = flag(
        "Method", "TABLE", "HTML posts to train a recipe's code tagger on."
    )
    device: str = _DEVICE
    threads: int | None = _THREADS
    time_limit: float | str | None = flag("Machine", "30m", "Plan the fit to end within this time.")
    ray: str | None = _RAY


class CompressRequest(Request):
    uses = _READING
    run: _Path = argument("RUN", "The run to learn from.")
    table: _Tables = argument("TABLE...", "The table that it was fitted on, or new rated rows.")
    out: _Path = flag("Output", "RUN", "A new folder for the student's run.", ...)
    unlabelled: _Table | None = flag("Method", "TABLE", "Unrated rows for the run to label.")
    share: float = flag(
        "Method",
        "0.99",
        "Ship the smallest student that keeps this much of the score, from 0 to 1.",
        0.99,
        ge=0,
        le=1,
    )
    encoder: _Text | None = flag(
        "Method",
        "NAME_OR_DIR",
        "Train one student only: on this encoder, NAME:6 for its first six layers, or none.",
    )
    device: str = _DEVICE
    threads: int | None = _THREADS


class LoadRequest(Request):
    uses = ()
    threads: int | None = _THREADS


class RowsRequest(Request):
    """How a loaded model is to read new rows."""

    uses = "sheet", "encoding", "missing", "time_format", "time_zone", "id", "as_of", "start"
    events: _Table | None = _EVENTS


class RateRequest(RowsRequest):
    """And what it is to say of them."""

    keep: Names = flag("Output", "COL", "A column to copy into the output, or a glob like '*'.", ())
    output: Output = Output()


class PredictRequest(RateRequest):
    run: _Path = _RUN
    table: _Tables = argument("TABLE...", "The rows to rate: files, a folder, a quoted glob, or -.")
    out: _Text | None = flag("Output", "PATH", "A table or a folder. By default, standard output.")
    where: Names = flag("Output", "'T_raw>=3.5'", "Write only the rows that pass this test.", ())
    device: str = _DEVICE
    threads: int | None = _THREADS
    ray: str | None = _RAY


class ExplainRequest(RowsRequest):
    run: _Path = _RUN
    table: _Table = argument("TABLE", "The rows to explain.")
    out: _Path = flag("Output", "FILE", "A page (.html), or the figures (.json).", ...)
    device: str = _DEVICE
    threads: int | None = _THREADS


class EvaluateRequest(Request):
    uses = *_SCORING, "text", "pair"
    predictions: _Table = argument("PREDICTIONS", "A table of any scorer's predictions.")
    truth: _Table | None = flag("Ratings", "TABLE", "The human ratings, if in another table.")
    prediction: _Pairs = _PREDICTION
    report: _Path | None = flag("Output", "FILE", "Write the full report, as .html.")


class DecodeRequest(Request):
    uses = *_SCORING, "decoder", "fold", "folds", "seed"
    scores: _Tables = argument("OOF...", "Out-of-fold scores. Their mean is decoded.")
    truth: _Table = flag("Ratings", "TABLE", "The human ratings.", ...)
    prediction: _Pairs = _PREDICTION


class CompareRequest(Request):
    uses = *_RATINGS, "task", "weight", "metric", "text", "pair"
    scorers: _Tables = argument(
        "A B...", "Runs, or tables of predictions. Each is compared with the first."
    )
    truth: _Table | None = flag("Ratings", "TABLE", "The human ratings, to compare tables by.")
    prediction: _Pairs = _PREDICTION


class SummariseRequest(Request):
    uses = _RATINGS
    predictions: _Table = argument("PREDICTIONS", "Predictions for several systems' outputs.")
    by: Annotated[str, OR_SEVERAL] = flag(
        "Ratings",
        "COL|A,B",
        "The column of each row's system; for verdicts on pairs, both sides'.",
        ...,
    )
    truth: _Table | None = flag(
        "Ratings", "TABLE", "Ratings of a random sample, to correct the means."
    )
    prediction: _Pairs = _PREDICTION


class ServeRequest(Request):
    uses = ()
    run: _Path = _RUN
    host: str = flag(
        "Server", "HOST", "Any but this machine needs ORDINATE_TOKEN set.", "127.0.0.1"
    )
    port: int = flag("Server", "PORT", "The port to listen on.", 8000)
    max_rows: int = flag("Server", "N", "Rows in a request.", 1000, ge=1)
    max_megabytes: int = flag("Server", "N", "The size of a request.", 16, ge=1)
    max_waiting: int = flag("Server", "N", "Requests in the queue.", 64, ge=1)
    device: str = _DEVICE
    threads: int | None = _THREADS
