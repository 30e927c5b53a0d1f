"""Whether an output may go where it is asked to: nothing that people gave is written over."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

import polars as pl

from ordinate.errors import OrdinateError, listed
from ordinate.io.compression import COMPRESSIONS
from ordinate.io.formats.registry import USUAL, WRITABLE, format_of
from ordinate.io.input_file import InputFile
from ordinate.io.read import read_batches
from ordinate.io.shards import files_in
from ordinate.io.write import write_table
from ordinate.outputs.columns import OF_THE_ROW, RAW, is_beside
from ordinate.progress import quiet
from ordinate.ratings.ids import ROW
from ordinate.settings.sections import Reading
from ordinate.sources import Source
from ordinate.storage.cache import cache_root
from ordinate.storage.files import file_digest, write_text
from ordinate.storage.run_folder import is_part_of_a_run
from ordinate.tables.names import plain


def check_destination(
    path: Path | None,
    inputs: Iterable[Source | None],
    suffixes: Collection[str] = (),
    flag: str = "--out",
) -> None:
    """Refuse, before any slow work, a place that cannot take the output or that holds an input.

    With no `suffixes`, the output is a table.
    """
    if path is None:
        return
    is_known = path.suffix.lower() in suffixes if suffixes else format_of(path, WRITABLE)
    if not is_known or path.is_dir():
        ends = listed(suffixes or USUAL, separator=" or ")
        packed = "" if suffixes else f"\nA text format may be followed by {listed(COMPRESSIONS)}."
        raise OrdinateError(f"{flag} {path} must be a file that ends in {ends}.{packed}")
    if path.exists() and any(path.samefile(file) for each in inputs for file in files_in(each)):
        raise OrdinateError(f"{flag} {path} is also an input.\nWrite to another file.")
    if is_part_of_a_run(path):
        raise OrdinateError(f"{flag} {path} is part of a run.\nWrite to another file.")


def write_predictions(
    frames: Iterable[pl.DataFrame],
    path: Path,
    given: Callable[[], Sequence[str]] = list,
    learned_from: str | None = None,
) -> None:
    """Write a table of predictions, over nothing but earlier ones.

    `given` finds the columns of the rows that were rated, of which earlier predictions may have
    kept some. `learned_from` is the SHA-256 of the model's rated table, which may be predictions
    that somebody corrected.
    """
    frames = iter(frames)
    first = next(frames)
    if path.exists() and path.stat().st_size:
        digest = file_digest(path)
        record = _record(path)
        if record.exists():
            is_ours = record.read_bytes() == digest.encode()
        else:  # written on another machine, perhaps
            is_ours = _has_only_predictions(path, lambda: [*first.columns, *given()])
        if not is_ours or digest == learned_from:
            raise OrdinateError(
                f"--out {path} holds more than earlier predictions, or other ratings.\n"
                "Write to another file, or delete that one."
            )
    write_table(chain([first], frames), path)
    with suppress(OSError):  # the cache may be read-only
        write_text(_record(path), file_digest(path))


def columns_of(source: Source, reading: Reading, expected: Sequence[str]) -> list[str]:
    with quiet():
        return next(read_batches(source, reading, expected, batch_rows=1)).frame.columns


def _has_only_predictions(path: Path, known: Callable[[], Sequence[str]]) -> bool:
    """Whether a file has estimates beside its ratings, and no column that would be lost."""
    try:
        names = set(map(plain, columns_of(path, Reading(), ())))
    except OrdinateError:
        return False
    targets = {name for name in names if name + RAW in names}
    others = {name for name in names - targets if not any(is_beside(name, t) for t in targets)}
    file = InputFile.at(path)
    if not targets or WRITABLE[file.suffix].has_other_tables(file):
        return False
    return others <= {ROW, *(each.name for each in OF_THE_ROW), *map(plain, known())}


def _record(path: Path) -> Path:
    """Holds the SHA-256 of what was last written to `path`, so that any correction shows."""
    return cache_root() / "written" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:24]
