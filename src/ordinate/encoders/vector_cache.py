"""Encoded texts on disk, so that an interrupted or repeated fit does not encode them again."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ordinate.progress import stopwatch

_COMMIT_SECONDS = 2


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise OSError(f"encoded texts cannot be kept in vectors.sqlite: {error}") from error


class VectorCache:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with _as_os_error():
            self._database = sqlite3.connect(folder / "vectors.sqlite", timeout=60)
            self._database.execute(
                "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, value BLOB)"
            )
        self._unsaved: list[tuple[bytes, bytes]] = []
        self._since_saved = stopwatch()

    def get(self, key: bytes) -> bytes | None:
        row = self._database.execute("SELECT value FROM vectors WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def put(self, entries: Iterable[tuple[bytes, bytes]]) -> None:
        self._unsaved.extend(entries)
        if self._since_saved() > _COMMIT_SECONDS:
            self._save()

    def close(self) -> None:
        try:
            self._save()
        finally:
            self._database.close()

    def _save(self) -> None:
        with _as_os_error(), self._database:
            self._database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", self._unsaved)
        self._unsaved, self._since_saved = [], stopwatch()
