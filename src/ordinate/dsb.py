"""The 2019 Data Science Bowl's files and rules. No other module knows of them."""

import shlex
from pathlib import Path
from typing import Any

import polars as pl

from ordinate.errors import OrdinateError, flag_of, listed
from ordinate.io.write import write_table
from ordinate.progress import note
from ordinate.storage.files import atomic

TRAIN, TEST, LOG = "assessments.csv", "to_predict.csv", "events.parquet"
OPTIONS: dict[str, Any] = {
    "targets": "accuracy_group",
    "levels": "0..3",
    "entity": "installation_id",
    "time": "timestamp",
    "session": "game_session",
    "event": ["title", "type", "event_code", "correct", "accuracy_group"],
    "feature": "title",
    "weight": "weight",
    "id": "id",
}
_RAW = ["installation_id", "game_session", "timestamp", "title", "type", "event_code", "event_data"]
_SPLIT_CODES = ["4020", "4025", "4100", "4110"]
_SESSION = ["installation_id", "game_session"]


def import_files(folder: Path, out: Path) -> None:
    """Write the rated assessments, those to predict, and one log of both files' events."""
    if taken := [name for name in (TRAIN, TEST, LOG) if (out / name).exists()]:
        raise OrdinateError(f"{out} already holds {listed(taken)}.\nChoose another --out.")
    try:
        train, test = (_events(folder / name) for name in ("train.csv", "test.csv"))
    except pl.exceptions.PolarsError as error:
        raise OrdinateError(
            f"{folder} does not hold the competition's files as they were published: "
            f"{str(error).splitlines()[0]}\nDownload train.csv and test.csv again."
        ) from error
    events = pl.concat([train, test])
    outcomes = _outcomes(events)
    last = test.sort("timestamp").group_by("installation_id", maintain_order=True).last()
    known = outcomes.with_columns(event_code=pl.lit("outcome", pl.Categorical))
    rated = outcomes.select(
        pl.concat_str(_SESSION, separator="-").alias("id"),
        *_SESSION,
        "title",
        "accuracy_group",
        # The test holds one assessment of each player, so each player should count once.
        weight=1 / pl.len().over("installation_id"),
    )
    with atomic(out / LOG) as partial:
        pl.concat([events.drop("attempt"), known], how="diagonal").write_parquet(partial)
    to_predict = last.select(*_SESSION, "title").sort(pl.col(_SESSION[0]).cast(pl.String))
    write_table([to_predict], out / TEST)
    write_table([rated], out / TRAIN)
    note(f"{len(events):,} events, {len(rated):,} rated assessments and {len(last):,} to predict.")


def commands(out: Path) -> list[str]:
    """What leads from the imported files to a submission."""
    lists = {name: each if isinstance(each, list) else [each] for name, each in OPTIONS.items()}
    flags = [word for name in lists for value in lists[name] for word in (flag_of(name), value)]
    log = ["--events", str(out / LOG)]
    run = str(out / "run")
    submission = ["--id", "installation_id", "--ratings-only", "--out", str(out / "submission.csv")]
    return [
        shlex.join(["ordinate", "fit", str(out / TRAIN), *log, *flags, "--out", run]),
        shlex.join(["ordinate", "predict", run, str(out / TEST), *log, *submission]),
    ]


def _events(file: Path) -> pl.DataFrame:
    if not file.is_file():
        raise OrdinateError(f"{file} does not exist.\nGive the folder with train.csv and test.csv.")
    code = pl.col("event_code")
    correct = pl.col("event_data").str.extract(r'"correct":\s*(true|false)') == "true"
    bird = pl.col("title") == "Bird Measurer (Assessment)"
    attempt = code == pl.when(bird).then(pl.lit("4110")).otherwise(pl.lit("4100"))
    split = code + correct.cast(pl.Int8).cast(pl.String).fill_null("")
    return (
        pl.scan_csv(file, infer_schema=False, glob=False)
        .select(_RAW)
        .with_columns(
            timestamp=pl.col("timestamp").str.to_datetime(time_unit="us", time_zone="UTC"),
            event_code=pl.when(code.is_in(_SPLIT_CODES)).then(split).otherwise(code),
            correct=correct.cast(pl.Float32),
            attempt=attempt & (pl.col("type") == "Assessment"),
        )
        .drop("event_data")
        .cast({pl.String: pl.Categorical})
        .collect(engine="streaming")
    )


def _outcomes(events: pl.DataFrame) -> pl.DataFrame:
    """Each assessment's accuracy group, at its last attempt: the moment that it became known."""
    wrong = (pl.col("correct") == 0).sum()
    group = pl.when((pl.col("correct") == 1).any()).then(3 - wrong.clip(upper_bound=2)).otherwise(0)
    return (
        events.filter("attempt")
        .group_by(_SESSION, maintain_order=True)
        .agg(
            pl.col("timestamp").max(),
            pl.col("title", "type").first(),
            accuracy_group=group.cast(pl.Int8),
        )
    )
