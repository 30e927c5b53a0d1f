"""A folder or a glob as the files of a corpus."""

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path

from ordinate.errors import OrdinateError, listed
from ordinate.io.formats.registry import READABLE
from ordinate.progress import note
from ordinate.sources import Source

RECORDS = ".ordinate-shards"
"""In a folder of predictions, it holds what each was made from."""
_UNREADABLE = {
    *(".gz", ".zst", ".zstd", ".bz2", ".xz", ".lz4", ".zip", ".tar", ".tgz", ".7z"),
    *(".json", ".arrow", ".feather", ".ipc", ".avro", ".orc", ".xlsb", ".docx", ".doc"),
}
"""Files that hold rows or texts, and so must not be passed over in silence."""
_ABOUT_THE_DATA = re.compile(
    r"(?i)(read_?me|licen[cs]e|notes?|.*(info|infos|dict)|meta(data)?|manifest|state|stats|config)"
    r"\.(txt|json|docx?)"
)


@dataclass(frozen=True)
class Shard:
    source: Source
    name: Path = Path()
    """Its path below the folder, or below the part of the glob that is no pattern."""


def find_shards(table: Source) -> list[Shard]:
    """The files in order of name, with part-2 before part-10. A file or a frame is one shard."""
    if not isinstance(table, str | os.PathLike):
        return [Shard(table)]
    path = root = Path(table)
    if path.is_file() or not (path.is_dir() or glob.has_magic(str(path))):
        return [Shard(path, Path(path.name))]
    pattern = "**"
    if not path.is_dir():
        root = next(each for each in path.parents if each.is_dir())
        pattern = str(path.relative_to(root))
    # Unlike pathlib's, this glob follows links and leaves out hidden files.
    names = map(Path, glob.glob(pattern, root_dir=root, recursive=True))  # noqa: PTH207
    files = sorted((name for name in names if _is_data(root, name)), key=_natural)
    tables = _tables_among(files, path) if path.is_dir() else files
    if not tables:
        raise OrdinateError(f"{table} holds no table to rate.\nOrdinate reads {listed(READABLE)}.")
    return [Shard(root / name, name) for name in tables]


def _tables_among(files: list[Path], folder: Path) -> list[Path]:
    tables, others = [], []
    for name in files:
        suffix = name.suffix.lower()
        if _ABOUT_THE_DATA.fullmatch(name.name) or suffix not in {*READABLE, *_UNREADABLE}:
            others.append(name)
        elif suffix in READABLE:
            tables.append(name)
        else:
            raise OrdinateError(
                f"{folder / name} may hold rows, and Ordinate cannot read {suffix} files.\n"
                "Unpack or convert it, or choose the shards with a quoted glob, like "
                f"'{folder / '*.jsonl'}'."
            )
    if others:
        note(f"Passed over in {folder}, as no tables ({len(others):,}): {listed(others, 3)}.")
    return tables


def _is_data(root: Path, name: Path) -> bool:
    """Spark's markers, Excel's locks and the outputs of earlier predictions are not."""
    rated = any((root / folder / RECORDS).is_dir() for folder in name.parents[:-1])
    is_marker = any(step.startswith(("_", "~$")) for step in name.parts)
    return (root / name).is_file() and not (rated or is_marker)


def _natural(name: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.as_posix())
