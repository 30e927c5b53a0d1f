"""The kinds of compressed file, by their extensions."""

from importlib import import_module
from pathlib import PurePath
from typing import BinaryIO, cast

COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd", ".bz2": "bz2", ".xz": "lzma"}
"""Each one's module. It is imported on use, since a build of Python may lack some."""

_GZIP_LEVEL = 6
"""The gzip command's. Python's default takes several times as long, to save a hundredth."""


def suffixes_of(path: PurePath) -> tuple[str, str]:
    """That of the format, and that of any compression.

    >>> suffixes_of(PurePath("0.JSONL.gz")), suffixes_of(PurePath("marks.v2.csv"))
    (('.jsonl', '.gz'), ('.csv', ''))
    """
    last = path.suffix.lower()
    return (PurePath(path.stem).suffix.lower(), last) if last in COMPRESSIONS else (last, "")


def unpacking(path: PurePath, suffix: str) -> BinaryIO:
    return import_module(f"compression.{COMPRESSIONS[suffix]}").open(path, "rb")


def packing(file: BinaryIO, suffix: str) -> BinaryIO:
    module = import_module(f"compression.{COMPRESSIONS[suffix]}")
    if suffix == ".gz":  # its header would keep the time, and the name of the unfinished file
        return cast(BinaryIO, module.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0))
    return module.open(file, "wb")
