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
from ordinate.io.compression import suffixes_of
from ordinate.io.formats.registry import WRITABLE
from ordinate.io.input_file import standard_input
from ordinate.io.shards import RECORDS, Shard, files_in
from ordinate.io.write import print_table, write_table
from ordinate.model.new_rows import shards_to_rate
from ordinate.model.runtime import Runtime
from ordinate.model.streaming import RateAll, rated_frames
from ordinate.outputs.destination import check_destination, columns_of, write_predictions
from ordinate.progress import log, note, progress
from ordinate.settings.requests import PredictRequest, RateRequest
from ordinate.sources import STANDARD_STREAM
from ordinate.storage.files import exclusive, file_digest, write_text

_RECORD = ".record"


class _Record(BaseModel, frozen=True):
    """What a shard's output was made from. Each digest is a SHA-256."""

    source: str
    input: str
    settings: str
    output: str | None = None
    """None while it is being written."""


def rate_corpus(runtime: Runtime, request: PredictRequest, rate_all: RateAll) -> None:
    out = request.out or STANDARD_STREAM
    path = None if out == STANDARD_STREAM else Path(out)
    is_folder = out.endswith(("/", os.sep))
    if path and (is_folder or path.is_dir() or not (path.suffix or path.exists())):
        _into_folder(runtime, request, path, rate_all)
        return
    shards = shards_to_rate(runtime.spec, request.table, request)
    check_destination(path, [request.events, *(each.source for each in shards)])
    rated = rated_frames(runtime, [shards], request, rate_all, request.where)
    frames = (frame for frame, _ in rated)
    if path:
        given = partial(columns_of, shards[0].source, request.reading, runtime.spec.columns)
        write_predictions(frames, path, given, runtime.spec.learned_from)
        return
    is_piped = isinstance(shards[0].source, str)
    print_table(frames, ".jsonl" if is_piped and standard_input().suffix == ".json" else ".csv")


def _into_folder(runtime: Runtime, request: PredictRequest, out: Path, rate_all: RateAll) -> None:
    folders = (Path(each) for each in request.table if isinstance(each, str | os.PathLike))
    if out.exists() and out.resolve() in map(Path.resolve, folders):
        raise OrdinateError(f"--out {out} is also the input.\nWrite to another folder.")
    found = shards_to_rate(runtime.spec, request.table, request)
    if not all(isinstance(each.source, Path) for each in found):
        raise OrdinateError(
            f"--out {out} is a folder, which only tables in files have a name in.\n"
            "Give --out a file, such as rated.csv."
        )
    settings = _settings_digest(runtime, request)
    shards = {_output_name(each): each for each in found}
    is_foreign = any((out / n).exists() and not _record_file(out, n).exists() for n in shards)
    if len(shards) < len(found) or is_foreign:
        raise OrdinateError(
            f"A file in {out} would be written over by a shard of its name.\nChoose another --out."
        )
    with exclusive(out / RECORDS, f"Another prediction is writing to {out}."):
        earlier = _records(out)
        wanted = {}
        with progress("Checking the shards", len(shards)) as advance:
            for name, shard in shards.items():
                file = shard.source.resolve()
                wanted[name] = _Record(source=str(file), input=file_digest(file), settings=settings)
                advance(1)
        others = {name: each for name, each in earlier.items() if name not in wanted}
        _check_others(out, others, wanted, settings)
        to_do = [n for n in shards if not _is_finished(out / n, earlier.get(n), wanted[n])]
        if len(to_do) < len(shards):
            log.info(f"{len(shards) - len(to_do):,} of {len(shards):,} shards are already rated.")
        tables = ([shards[name]] for name in to_do)
        frames = rated_frames(runtime, tables, request, rate_all, request.where)
        for name in to_do:
            write_text(_record_file(out, name), wanted[name].model_dump_json())
            write_table(_one_shard(frames), out / name)
            done = wanted[name].model_copy(update={"output": file_digest(out / name)})
            write_text(_record_file(out, name), done.model_dump_json())
        next(frames, None)  # lets it give its closing notes


def _output_name(shard: Shard) -> Path:
    """A .json shard may hold lines or an array, and lines can be read a part at a time."""
    suffix, compression = suffixes_of(shard.name)
    packed = shard.name.suffix if compression else ""
    bare = str(shard.name).removesuffix(packed)
    if suffix == ".json":
        return Path(f"{bare}l{packed}")
    return shard.name if suffix in WRITABLE else Path(f"{bare}.csv{packed}")


def _record_file(out: Path, name: Path) -> Path:
    """Its extension keeps it from tools that read every shard below a folder, hidden or not."""
    return out / RECORDS / f"{name}{_RECORD}"


def _one_shard(frames: Iterator[tuple[pl.DataFrame, bool]]) -> Iterator[pl.DataFrame]:
    for frame, ends in frames:
        yield frame
        if ends:
            return


def _settings_digest(runtime: Runtime, request: PredictRequest) -> str:
    log: object = None
    if request.events is not None:  # a frame may have changed
        log = list(map(file_digest, files_in(request.events))) or os.urandom(16)
    request = request.changed(reading=runtime.spec.reading(request.reading))
    options = request.model_dump(include=RateRequest.model_fields.keys() - {"events"} | {"where"})
    described = version("ordinate"), runtime.saved.fingerprint, log, options
    return hashlib.sha256(repr(described).encode()).hexdigest()


def _records(out: Path) -> dict[Path, _Record]:
    files = (out / RECORDS).rglob(f"*{_RECORD}")
    names = [file.relative_to(out / RECORDS).with_suffix("") for file in files]
    try:
        kept = {name: _record_file(out, name) for name in names if (out / name).is_file()}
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
