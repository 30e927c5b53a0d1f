"""Folders in the user's cache: each is written once, and checked whenever it is opened."""

import atexit
import errno
import hashlib
import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from ordinate.progress import log
from ordinate.storage.files import atomic, remove, remove_partials

VECTORS = "vectors.sqlite"
MOST_VECTOR_BYTES = 1_000_000_000

_CHECKSUMS = ".checksums.json"
_BLOCK_BYTES = 1 << 18
_NOT_WRITABLE = (errno.EROFS, errno.EACCES, errno.EPERM)

Write = Callable[[Path], None]
"""Fills an empty folder."""


def cache_root() -> Path:
    return Path(os.environ.get("ORDINATE_CACHE") or user_cache_path("ordinate"))


def vectors_folder() -> Path:
    """Where encoded texts are kept from one fit to the next."""
    return Path(os.environ.get("ORDINATE_VECTORS") or cache_root() / "vectors")


def key_of(identity: str) -> str:
    """A folder's name, from a text that holds all that its contents depend on."""
    return hashlib.sha256(identity.encode()).hexdigest()[:24]


def cached_folder(name: str, write: Write) -> Path:
    """The folder `name` in the cache. `write` makes it if it is missing, or has since changed.

    A whole folder is only read, so the cache may be read-only. What such a cache lacks is
    written to a temporary folder, which lasts as long as this process.
    """
    root = cache_root()
    try:
        return _whole_folder(root / name, write)
    except OSError as error:
        if error.errno not in _NOT_WRITABLE:
            raise
    return _whole_folder(_stand_in(root) / name, write)


def _whole_folder(folder: Path, write: Write) -> Path:
    if _is_whole(folder):
        return folder
    from filelock import FileLock  # slow to import, and a prediction seldom needs it

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if _is_whole(folder):  # another process wrote it while this one waited
            return folder
        if folder.exists():
            log.info(f"{folder} is damaged or out of date, so it is made again.")
        remove_partials(folder)
        with atomic(folder) as partial:
            partial.mkdir()
            write(partial)
            (partial / _CHECKSUMS).write_bytes(_checksums(partial))
            remove(folder)
    return folder


def _is_whole(folder: Path) -> bool:
    try:
        return (folder / _CHECKSUMS).read_bytes() == _checksums(folder)
    except OSError:
        return False


def _checksums(folder: Path) -> bytes:
    """Each file's size and CRC. Hidden files do not count: file browsers leave their own."""
    files = filter(Path.is_file, folder.rglob("[!.]*"))
    found = {f.relative_to(folder).as_posix(): (f.stat().st_size, _crc(f)) for f in files}
    return json.dumps(found, sort_keys=True).encode()


def _crc(file: Path) -> int:
    """Enough to notice an accident, and quick on processors that have no SHA instructions."""
    crc = 0
    with file.open("rb") as contents:
        while block := contents.read(_BLOCK_BYTES):
            crc = zlib.crc32(block, crc)
    return crc


@cache
def _stand_in(root: Path) -> Path:
    log.info(
        f"The cache {root} cannot be written, so what it lacks is made anew for each run. "
        "Set ORDINATE_CACHE to a writable folder to keep it."
    )
    folder = tempfile.mkdtemp(prefix="ordinate-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
