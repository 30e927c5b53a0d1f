"""Rating a corpus into one file, or into a folder that a second run can finish."""

import hashlib
import os
from collections import Counter
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from ordinate.encoders.folder import file_digest
from ordinate.errors import OrdinateError
from ordinate.files import PARTIAL_PREFIX, exclusive, remove, write_text
from ordinate.inference.model import Model, Raters
from ordinate.progress import log
from ordinate.recipe import Output
from ordinate.tables.frames import Source
from ordinate.tables.shards import find_shards
from ordinate.tables.write import FORMATS, check_destination, write_table

_RECORDS = ".ordinate-shards"
"""Holds, for each finished shard, a hash of all that its output depends on."""


def rate_corpus(
    model: Model, table: Source, out: Path | None, output: Output, raters: Raters | None
) -> None:
    if out is not None and (out.is_dir() or not out.suffix):
        _into_folder(model, table, out, output, raters)
        return
    shards = find_shards(table)
    inputs = [output.events, model.folder.parent / "oof.csv", *(each.source for each in shards)]
    check_destination(out, inputs)
    write_table((frame for _, frame in model.rate_shards(shards, output, raters)), out)


def _into_folder(
    model: Model, table: Source, out: Path, output: Output, raters: Raters | None
) -> None:
    if not isinstance(table, str | os.PathLike):
        raise OrdinateError(
            f"--out {out} is a folder, and a data frame has no name to give its file."
        )
    if out.exists() and Path(table).resolve() == out.resolve():
        raise OrdinateError(f"--out {out} is also the input.\nWrite to another folder.")
    inside = not Path(table).resolve().is_relative_to(out.resolve())
    shards = find_shards(table, but=out if inside else None)
    names = [
        each.name if each.name.suffix.lower() in FORMATS else Path(f"{each.name}.csv")
        for each in shards
    ]
    for name, count in Counter(names).items():
        record = out / _RECORDS / name
        if count > 1 or ((out / name).exists() and not record.exists()):
            raise OrdinateError(
                f"{out / name} would be written over, and is not Ordinate's.\nChoose another --out."
            )
    settings = _settings_digest(model, output)
    with exclusive(out / _RECORDS, f"Another prediction is writing to {out}."):
        for leftover in list(out.rglob(f"{PARTIAL_PREFIX}*")):
            remove(leftover)
        keys = [f"{settings} {file_digest(each.source)}" for each in shards]
        to_do = [
            place for place, key in enumerate(keys) if not _is_finished(out, names[place], key)
        ]
        if len(to_do) < len(shards):
            log.info(f"{len(shards) - len(to_do):,} of {len(shards):,} shards are already rated.")
        rated = model.rate_shards(
            [shards[place] for place in to_do], output, raters, count_each=True
        )
        for turn, frames in groupby(rated, itemgetter(0)):
            name, key = names[to_do[turn]], keys[to_do[turn]]
            write_text(out / _RECORDS / name, "")  # claims the name, in case of a stop just after
            write_table((frame for _, frame in frames), out / name)
            write_text(out / _RECORDS / name, f"{key} {file_digest(out / name)}")


def _settings_digest(model: Model, output: Output) -> str:
    events = output.events
    if events is not None:
        is_file = isinstance(events, str | os.PathLike) and Path(events).is_file()
        events = (
            file_digest(Path(events)) if is_file else os.urandom(16)
        )  # a frame is never the same
    described = (model.fingerprint, events, output.model_dump(exclude={"events"}))
    return hashlib.sha256(repr(described).encode()).hexdigest()


def _is_finished(out: Path, name: Path, key: str) -> bool:
    with suppress(FileNotFoundError):
        return (out / _RECORDS / name).read_text("utf-8") == f"{key} {file_digest(out / name)}"
    return False
