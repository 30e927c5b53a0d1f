"""Whether an output may go where it is asked to: nothing that people gave is written over."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from ordinate.errors import OrdinateError, listed
from ordinate.files import file_digest
from ordinate.progress import quiet
from ordinate.recipe import Reading
from ordinate.store.run_folder import is_part_of_a_run
from ordinate.tables.predictions import RAW
from ordinate.tables.read import read_batches
from ordinate.tables.table import plain
from ordinate.tables.write import FORMATS


def check_destination(
    path: Path | None,
    inputs: Iterable[object],
    formats: Sequence[str] = FORMATS,
    flag: str = "--out",
) -> None:
    """Refuse, before any slow work, a place that cannot take the output or that holds an input."""
    if path is None:
        return
    if path.suffix.lower() not in formats or path.is_dir():
        raise OrdinateError(
            f"{flag} {path} must be a file that ends in {listed(formats, separator=' or ')}."
        )
    sources = [Path(source) for source in inputs if isinstance(source, str | os.PathLike)]
    if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
        raise OrdinateError(f"{flag} {path} is also an input.\nWrite to another file.")
    if is_part_of_a_run(path):
        raise OrdinateError(f"{flag} {path} is part of a run.\nWrite to another file.")


def refuse_other_tables(
    path: Path | None, columns: Sequence[str], learned_from: str | None = None
) -> None:
    """Only earlier predictions may be replaced by new ones with these `columns`.

    `learned_from` is the SHA-256 of the model's rated table, which may look just like predictions.
    """
    if path is None or not path.exists() or not path.stat().st_size:
        return
    if not _holds_predictions(path, columns) or file_digest(path) == learned_from:
        raise OrdinateError(
            f"--out {path} holds a table that is not one of earlier predictions.\n"
            "Write to another file, or delete that one."
        )


def _holds_predictions(path: Path, columns: Sequence[str]) -> bool:
    try:
        with quiet():
            earlier = next(read_batches(path, Reading(), columns, batch_rows=1))
    except OrdinateError:
        return False
    names = set(map(plain, earlier.frame.columns))
    has_estimates = any(name + RAW in names for name in names)
    return has_estimates or names == set(map(plain, columns)) or not len(earlier)
