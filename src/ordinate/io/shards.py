"""The files that a folder, a glob or a list stands for."""

import glob
import os
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ordinate.errors import OrdinateError, listed
from ordinate.io import documents
from ordinate.io.compression import COMPRESSIONS
from ordinate.io.documents import Documents
from ordinate.io.formats.registry import READABLE, USUAL, format_of
from ordinate.progress import note, quiet
from ordinate.sources import STANDARD_STREAM, Source, tables_in
from ordinate.storage.run_folder import is_a_run

RECORDS = ".ordinate-shards"
"""In a folder of predictions, it holds what each was made from."""
_UNREADABLE = {
    *COMPRESSIONS,
    *(".lz4", ".zip", ".tar", ".tgz", ".7z", ".arrow", ".feather", ".ipc", ".avro", ".orc"),
    *(".xlsb", ".docx", ".doc"),
}
"""Files that hold rows or texts, and so must not be passed over in silence."""
_OTHER_TEXTS = {".odt", ".rtf", ".pdf", ".pages", ".gdoc"}
"""Among texts, these would be somebody's work too."""
_ABOUT_THE_DATA = re.compile(
    r"(?i)(read_?me|licen[cs]e|notes?|(.*[_-])?(info|infos|dict)|meta(data)?|manifest"
    r"|state|stats|config)\.(txt|md|json|docx?)"
)
_ABOUT_THE_TEXTS = re.compile(r"(?i)(read_?me|licen[cs]e)\.\w+")


@dataclass(frozen=True)
class Shard:
    source: Any
    """A path, `Documents`, or a table that is no file."""
    name: Path = Path()
    """Its path below the folder, or below the part of the glob that is no pattern."""

    @property
    def files(self) -> list[Path]:
        if isinstance(self.source, Documents):
            return [self.source.folder / name for name in self.source.names]
        return [self.source] if isinstance(self.source, Path) and self.source.is_file() else []


def find_shards(table: Source, is_text: Callable[[Path], bool] | None = None) -> list[Shard]:
    """The files in order of name, with part-2 before part-10. A file or a frame is one shard.

    Files of one text each are taken only with `is_text`, which says whether a .txt file is one.
    """
    shards = [shard for each in tables_in(table) for shard in _shards_of(each, is_text)]
    counts = Counter(file.resolve() for each in shards for file in each.files)
    for file in (file for file, count in counts.items() if count > 1):
        raise OrdinateError(f"{file} is given twice.\nGive each table once.")
    return shards


def files_in(table: Source | None) -> list[Path]:
    with quiet():
        shards = [] if table is None else find_shards(table)
    return [file for each in shards for file in each.files]


def _shards_of(table: Source, is_text: Callable[[Path], bool] | None) -> list[Shard]:
    if not isinstance(table, str | os.PathLike) or table == STANDARD_STREAM:
        return [Shard(table)]
    path = Path(table)
    if not (path.is_file() or path.is_dir() or glob.has_magic(str(path))):
        return [Shard(path, Path(path.name))]
    root, files = (path.parent, [Path(path.name)]) if path.is_file() else _listing(path)
    if is_text and (texts := _texts_among(root, files, is_text)):
        return [Shard(Documents(root, texts))]
    if not path.is_file():  # Spark's own files start so
        files = [name for name in files if not any(step.startswith("_") for step in name.parts)]
    tables = _tables_among(files, path) if path.is_dir() else files
    if not tables:
        raise OrdinateError(f"{table} holds no table.\nOrdinate reads {listed(USUAL)}.")
    return [Shard(root / name, name) for name in tables]


def _listing(path: Path) -> tuple[Path, list[Path]]:
    """A folder, and the files below it."""
    root = next(each for each in (path, *path.parents) if each.is_dir())
    pattern = "**" if root == path else str(path.relative_to(root))
    # Unlike pathlib's, this glob follows links and leaves out hidden files.
    names = map(Path, glob.glob(pattern, root_dir=root, recursive=True))  # noqa: PTH207
    is_ours = cache(lambda folder: (root / folder / RECORDS).is_dir() or is_a_run(root / folder))

    def is_data(name: Path) -> bool:
        """Office's locks, what macOS adds to an archive, runs and earlier predictions are not."""
        is_marker = any(step.startswith(("__MACOSX", "~$")) for step in name.parts)
        is_made = any(map(is_ours, name.parents[:-1]))
        return (root / name).is_file() and not (is_marker or is_made)

    return root, sorted(filter(is_data, names), key=_natural)


def _texts_among(
    root: Path, files: list[Path], is_text: Callable[[Path], bool]
) -> tuple[Path, ...]:
    """None where there are tables."""
    files = [name for name in files if not _ABOUT_THE_TEXTS.fullmatch(name.name)]
    texts = tuple(name for name in files if name.suffix.lower() in documents.SUFFIXES)
    others = [name for name in files if name.suffix.lower() not in documents.SUFFIXES]
    may_be_tables = [name for name in texts if name.suffix.lower() == ".txt"]
    if not texts or any(format_of(name, READABLE) for name in others):
        return ()
    if may_be_tables and not is_text(root / may_be_tables[0]):
        return ()
    for name in (each for each in others if each.suffix.lower() in _UNREADABLE | _OTHER_TEXTS):
        raise OrdinateError(
            f"{root / name} may hold a text, and Ordinate cannot read {name.suffix} files.\n"
            f"Save it as .docx, or choose the texts with a quoted glob, like '{root / '*.docx'}'."
        )
    if others:
        note(f"Passed over in {root}, as no texts ({len(others):,}): {listed(others, 3)}.")
    return texts


def _tables_among(files: list[Path], folder: Path) -> list[Path]:
    tables, others = [], []
    for name in files:
        if _ABOUT_THE_DATA.fullmatch(name.name):
            others.append(name)
        elif format_of(name, READABLE):
            tables.append(name)
        elif name.suffix.lower() in _UNREADABLE:
            table = next((each for each in files if format_of(each, READABLE)), "TABLE")
            raise OrdinateError(
                f"{folder / name} may hold rows or a text, and is no table that Ordinate reads.\n"
                f"Unpack or convert it, name a table such as {folder / table}, or choose the files "
                "with a quoted glob."
            )
        else:
            others.append(name)
    if others:
        note(f"Passed over in {folder}, as no tables ({len(others):,}): {listed(others, 3)}.")
    return tables


def _natural(name: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.as_posix())
