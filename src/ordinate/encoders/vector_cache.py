"""Encoded texts on disk, so that an interrupted or repeated fit does not encode them again.

SQLite notices damage to its own structure but not to the values, so each has a checksum.
Whatever is damaged counts as missing, and is encoded again.
"""

import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ordinate.progress import log, stopwatch
from ordinate.storage.cache import MOST_VECTOR_BYTES, VECTORS, cache_root, vectors_folder

_COMMIT_SECONDS = 2
_ONLY_THE_USER = 0o700
_TRIMMED_TO = 0.9
_CHECKSUM_BYTES = 4
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
"""The last is what a damaged table or column name gives."""


class VectorCache:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(_ONLY_THE_USER, parents=True, exist_ok=True)
        self._file = folder / VECTORS
        self._database: sqlite3.Connection | None = None
        self._unsaved: list[tuple[bytes, bytes]] = []
        self._since_saved = stopwatch()
        self._has_told = False
        self._save()  # a file that cannot be made should fail before the encoding, not after

    def get(self, key: bytes) -> bytes | None:
        query = "SELECT CAST(value AS BLOB) FROM vectors WHERE key = ?"
        row = self._use(lambda database: database.execute(query, (key,)).fetchone())
        if row is None:
            return None
        stored: bytes = row[0] or b""
        value = stored[_CHECKSUM_BYTES:]
        if stored == _with_checksum(key, value):
            return value
        self._tell_of_damage()
        return None

    def put(self, entries: Iterable[tuple[bytes, bytes]]) -> None:
        self._unsaved.extend((key, _with_checksum(key, value)) for key, value in entries)
        if self._since_saved() > _COMMIT_SECONDS:
            self._save()

    def trim(self, most_bytes: int) -> None:
        """Forget the oldest entries, until the file is no larger than this."""
        self._save()
        oldest = "SELECT rowid FROM vectors ORDER BY rowid LIMIT "
        oldest += "(SELECT CAST(COUNT(*) * ? AS INTEGER) + 1 FROM vectors)"
        query = f"DELETE FROM vectors WHERE rowid IN ({oldest})"

        def delete_some(database: sqlite3.Connection) -> int:
            pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            (size,) = database.execute(pages).fetchone()
            share = 1 - _TRIMMED_TO * most_bytes / size
            return size > most_bytes and database.execute(query, (share,)).rowcount

        while self._use(delete_some):
            pass

    def close(self) -> None:
        try:
            self._save()
        finally:
            self._disconnect()

    def _save(self) -> None:
        query = "INSERT OR REPLACE INTO vectors VALUES (?, ?)"
        self._use(lambda database: database.executemany(query, self._unsaved))
        self._unsaved = []
        self._since_saved = stopwatch()

    def _use[T](self, action: Callable[[sqlite3.Connection], T]) -> T:
        """Do `action` as one transaction: in a new file, if this one proves to be damaged."""
        try:
            try:
                with self._connection() as database:
                    return action(database)
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                # A message that quotes damaged bytes cannot be decoded, and has no code.
                code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
                self._disconnect()
                if self._means_damage(code):
                    self._tell_of_damage()
                    self._file.unlink(missing_ok=True)
                elif code != sqlite3.SQLITE_READONLY_DBMOVED:  # another fit replaced the file
                    raise
            with self._connection() as database:
                return action(database)
        except sqlite3.DatabaseError as error:
            raise OSError(f"encoded texts cannot be kept in {self._file}: {error}") from error

    def _means_damage(self, code: int) -> bool:
        if code == sqlite3.SQLITE_READONLY:  # one wrong byte in the header says so too
            return os.access(self._file, os.W_OK)
        return code & 0xFF in _DAMAGE  # the higher bits only give details

    def _connection(self) -> sqlite3.Connection:
        if self._database is None:
            self._database = sqlite3.connect(self._file, timeout=60)
            self._database.execute("PRAGMA auto_vacuum = FULL")  # so that deleting frees the disk
            columns = "key BLOB PRIMARY KEY, value BLOB"
            self._database.execute(f"CREATE TABLE IF NOT EXISTS vectors ({columns})")
        return self._database

    def _disconnect(self) -> None:
        if self._database is not None:
            self._database.close()
        self._database = None

    def _tell_of_damage(self) -> None:
        if not self._has_told:
            log.info(f"{self._file} is damaged or out of date, so some texts are encoded again.")
        self._has_told = True


@contextmanager
def vectors_of_fits(work: Path) -> Iterator[VectorCache]:
    """What all fits share or, where the cache is read-only, this one's own in `work`.

    A fit may need more than the limit, and so may an interrupted one, so that holds only after it.
    """
    folder = vectors_folder()
    is_default = folder == cache_root() / "vectors"
    try:
        cache = VectorCache(folder)
        cache.put([(b"", b"")])
        cache.close()  # only writing shows that it can be written
    except OSError:
        if not is_default:
            raise
        cache = VectorCache(work)
    with closing(cache):
        yield cache
        if is_default:
            cache.trim(MOST_VECTOR_BYTES)


def _with_checksum(key: bytes, value: bytes) -> bytes:
    """It covers the key too, so that a damaged index cannot give one text another's vector."""
    return zlib.crc32(key + value).to_bytes(_CHECKSUM_BYTES) + value
