"""Writing files so that a half-written one is never taken for a whole one."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from ordinate.arrays import Tensors
from ordinate.errors import OrdinateError

PARTIAL_PREFIX = ".partial-"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a place to write a file or folder, which takes the name `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL_PREFIX}{os.getpid()}-{path.name}")
    try:
        yield partial
        for file in partial.rglob("*") if partial.is_dir() else [partial]:
            if file.is_file():
                with file.open("r+b") as written:
                    os.fsync(written.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(path)
        raise
    finally:
        remove(partial)


@contextmanager
def exclusive(folder: Path, busy: str) -> Iterator[None]:
    """Hold a folder for this process alone. A killed process's hold ends with it."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / "lock").acquire(blocking=False)
    except Timeout:
        raise OrdinateError(f"{busy}\nWait for it, or choose another --out.") from None
    with lock:
        yield


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seal(path: Path) -> None:
    """Record a file's digest beside it, so that later damage is noticed."""
    write_text(path.with_name(f"{path.name}.sha256"), file_digest(path))


def is_sealed(path: Path) -> bool:
    record = path.with_name(f"{path.name}.sha256")
    return record.exists() and record.read_bytes() == file_digest(path).encode()


def remove_partials(path: Path) -> None:
    """Remove what killed processes left while they wrote `path`."""
    for leftover in path.parent.glob(f"{PARTIAL_PREFIX}[0-9]*"):
        if leftover.name.split("-", 2)[2:] in ([path.name], [f"{path.name}-parts"]):
            remove(leftover)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def as_json(value: object) -> str:
    return json.dumps(value, indent=2, allow_nan=False) + "\n"


def write_tensors(path: Path, tensors: Tensors) -> None:
    with atomic(path) as partial:
        partial.write_bytes(save({k: np.ascontiguousarray(v) for k, v in tensors.items()}))
