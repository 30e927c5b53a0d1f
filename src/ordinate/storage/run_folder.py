"""The run folder: claimed by one fit at a time, resumable until finished, then never changed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from ordinate.arrays import Floats
from ordinate.errors import OrdinateError
from ordinate.storage.files import PARTIAL_PREFIX, exclusive, is_sealed, remove

WORK = ".ordinate-work"
"""Holds finished units of work. It marks the folder as an unfinished run of ours."""

METRICS = "metrics.json"
"""Written last, so it marks the run as finished."""

SCORED = "scored.parquet"
"""What `compare` and `compress` need of each row."""

INHERITED = "inherited.parquet"
"""In a student's run, the hashes of the rows that its teachers learned from."""

_SYSTEM_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}


def is_part_of_a_run(path: Path) -> bool:
    """Whether a file is one that a fit wrote, of any run or model."""
    path = path.resolve()
    names = (METRICS, SCORED, INHERITED, "oof.csv", "review.csv", "report.html")
    if path.name in names and (path.parent / SCORED).exists():
        return True
    models = (folder for folder in path.parents[:3] if (folder / "model.json").exists())
    firsts = (path.relative_to(model).parts[0] for model in models if (model / "members").is_dir())
    return any(name in ("model.json", "encoders") for name in firsts)


def is_a_run(folder: Path) -> bool:
    """Finished or not, or only its model."""
    models = (each for each in (folder, folder / "model") if (each / "model.json").exists())
    return (folder / WORK).is_dir() or any((each / "members").is_dir() for each in models)


def check_free(out: Path) -> None:
    if not out.exists():
        return
    if (out / METRICS).exists() and (out / "model").exists():
        raise OrdinateError(
            f"{out} holds a finished run.\nChoose another --out, or delete that folder."
        )
    is_empty = out.is_dir() and {file.name for file in out.iterdir()} <= _SYSTEM_FILES
    if not (is_empty or (out / WORK).is_dir()):
        raise OrdinateError(
            f"{out} exists, and is not a run of Ordinate's.\n"
            "Choose a new or empty folder for --out."
        )


@contextmanager
def claim(out: Path) -> Iterator[Path]:
    """Yield the folder for work in progress, which is kept only if the fit does not finish."""
    check_free(out)
    work = out / WORK
    with exclusive(work, f"Another fit is writing to {out}."):
        check_free(out)  # the lock's last holder may have finished the run just now
        for leftover in [*out.glob(f"{PARTIAL_PREFIX}*"), *work.glob(f"{PARTIAL_PREFIX}*")]:
            remove(leftover)
        for result in [*work.glob("*.safetensors"), *work.glob("*.checkpoint")]:
            if not is_sealed(result):  # so it is made again
                remove(result)
        yield work
    remove(work)


def read_scored(run: Path) -> pl.DataFrame:
    return _read(run, SCORED)


def _read(run: Path, name: str) -> pl.DataFrame:
    try:
        return pl.read_parquet(run / name, glob=False)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise OrdinateError(
            f"{run.resolve()} has no whole {name}.\n"
            "Give a whole run folder, and not only its model."
        ) from error


def read_known(run: Path, scored: pl.DataFrame) -> pl.Series:
    """The hashes of all the texts and groups in a run's `scored` rows, and those it inherited."""
    records = [scored]
    if (run / INHERITED).exists():
        records.append(_read(run, INHERITED))
    hashes = (column for each in records for column in each.select(pl.col(pl.Binary)))
    return pl.concat(hashes).drop_nulls().unique().sort()


def ratings_in(
    scored: pl.DataFrame, whose: Literal["human", "model"], targets: Sequence[str]
) -> Floats:
    return np.column_stack([scored[f"{whose}:{name}"] for name in targets])


def run_of(path: Path) -> Path:
    """A run folder, given itself or its model folder."""
    return path.parent if (path / "model.json").exists() else path
