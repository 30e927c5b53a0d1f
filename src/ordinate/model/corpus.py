"""Rating a corpus into one file, or into a folder that a second run can finish."""

import hashlib
import os
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path

import polars as pl
from pydantic import BaseModel, ValidationError

from ordinate.errors import OrdinateError, listed
from ordinate.io.formats.registry import WRITABLE
from ordinate.io.shards import RECORDS, Shard, find_shards
from ordinate.io.write import write_table
from ordinate.model.runtime import Runtime
from ordinate.model.streaming import RateAll, rated_frames
from ordinate.outputs.destination import check_destination, columns_of, write_predictions
from ordinate.progress import log, note, progress
from ordinate.settings.requests import PredictRequest, RateRequest
from ordinate.storage.files import exclusive, file_digest, write_text


class _Record(BaseModel, frozen=True):
    """What a shard's output was made from. Each digest is a SHA-256."""

    source: str
    input: str
    settings: str
    output: str | None = None
    """None while it is being written."""


def rate_corpus(runtime: Runtime, request: PredictRequest, rate_all: RateAll) -> None:
    out = request.out or "-"
    path = None if out == "-" else Path(out)
    is_folder = out.endswith(("/", os.sep))
    if path and (is_folder or path.is_dir() or not (path.suffix or path.exists())):
        _into_folder(runtime, request, path, rate_all)
        return
    shards = find_shards(request.table)
    check_destination(path, [request.events, *(each.source for each in shards)])
    frames = (frame for frame, _ in rated_frames(runtime, [shards], request, rate_all))
    given = partial(columns_of, shards[0].source, request.reading, runtime.spec.columns)
    write_predictions(frames, path, given, runtime.spec.learned_from)


def _into_folder(runtime: Runtime, request: PredictRequest, out: Path, rate_all: RateAll) -> None:
    table = request.table
    if not isinstance(table, str | os.PathLike):
        raise OrdinateError(
            f"--out {out} is a folder, and a data frame has no name to give its file."
        )
    if out.exists() and Path(table).resolve() == out.resolve():
        raise OrdinateError(f"--out {out} is also the input.\nWrite to another folder.")
    found = find_shards(table)
    settings = _settings_digest(runtime, request)
    shards = {_output_name(each): each for each in found}
    is_foreign = any((out / n).exists() and not (out / RECORDS / n).exists() for n in shards)
    if len(shards) < len(found) or is_foreign:
        raise OrdinateError(
            f"A file in {out} would be written over by a shard of its name.\nChoose another --out."
        )
    with exclusive(out / RECORDS, f"Another prediction is writing to {out}."):
        earlier = _records(out)
        wanted = {}
        with progress("Checking the shards", len(shards)) as advance:
            for name, shard in shards.items():
                file = Path(str(shard.source)).resolve()
                wanted[name] = _Record(source=str(file), input=file_digest(file), settings=settings)
                advance(1)
        others = {name: each for name, each in earlier.items() if name not in wanted}
        _check_others(out, others, wanted, settings)
        to_do = [n for n in shards if not _is_finished(out / n, earlier.get(n), wanted[n])]
        if len(to_do) < len(shards):
            log.info(f"{len(shards) - len(to_do):,} of {len(shards):,} shards are already rated.")
        frames = rated_frames(runtime, ([shards[name]] for name in to_do), request, rate_all)
        for name in to_do:
            write_text(out / RECORDS / name, wanted[name].model_dump_json())
            write_table(_one_shard(frames), out / name)
            done = wanted[name].model_copy(update={"output": file_digest(out / name)})
            write_text(out / RECORDS / name, done.model_dump_json())
        next(frames, None)  # lets it give its closing notes


def _output_name(shard: Shard) -> Path:
    return shard.name if shard.name.suffix.lower() in WRITABLE else Path(f"{shard.name}.csv")


def _one_shard(frames: Iterator[tuple[pl.DataFrame, bool]]) -> Iterator[pl.DataFrame]:
    for frame, ends in frames:
        yield frame
        if ends:
            return


def _settings_digest(runtime: Runtime, request: PredictRequest) -> str:
    log: str | bytes = "" if request.events is None else os.urandom(16)  # a frame may have changed
    if isinstance(request.events, str | os.PathLike) and Path(request.events).is_file():
        log = file_digest(Path(request.events))
    request = request.changed(reading=runtime.spec.reading(request.reading))
    options = request.model_dump(include=RateRequest.model_fields.keys() - {"events"})
    described = version("ordinate"), runtime.saved.fingerprint, log, options
    return hashlib.sha256(repr(described).encode()).hexdigest()


def _records(out: Path) -> dict[Path, _Record]:
    names = [file.relative_to(out / RECORDS) for file in (out / RECORDS).rglob("*.*")]
    try:
        kept = {name: out / RECORDS / name for name in names if (out / name).is_file()}
        return {name: _Record.model_validate_json(file.read_bytes()) for name, file in kept.items()}
    except ValidationError as error:
        raise OrdinateError(
            f"The records in {out / RECORDS} are damaged.\nChoose another --out."
        ) from error


def _check_others(
    out: Path, others: dict[Path, _Record], wanted: dict[Path, _Record], settings: str
) -> None:
    """Whoever reads the folder will read the outputs of earlier runs too."""
    inputs = {each.input for each in wanted.values()}
    renamed = {n for n, r in others.items() if r.input in inputs and not Path(r.source).exists()}
    if stale := [n for n, each in others.items() if each.settings != settings or n in renamed]:
        raise OrdinateError(
            f"{out} holds {listed(stale, 3)} from another model, other options or a renamed "
            "shard.\n"
            "Delete such files, or choose another --out."
        )
    if others:
        examples = listed(others, 3)
        note(f"{out} also holds {len(others):,} shards from earlier runs, such as {examples}.")


def _is_finished(file: Path, earlier: _Record | None, wanted: _Record) -> bool:
    if earlier is None or earlier.output is None:
        return False
    if earlier.output != file_digest(file):
        raise OrdinateError(
            f"{file} has changed since it was rated.\nDelete it to have it rated again."
        )
    if earlier.input != wanted.input and earlier.source != wanted.source:
        raise OrdinateError(
            f"{file} holds the ratings of {earlier.source}, and would be written over.\n"
            "Choose another --out."
        )
    return (earlier.input, earlier.settings) == (wanted.input, wanted.settings)
